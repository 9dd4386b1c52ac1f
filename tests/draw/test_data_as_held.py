"""Pictures of models whose data has dates, named columns or padding."""

import re
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

import tfmini as tf
from tfmini import layers as L
from tfmini.errors import DataError


def test_one_row_as_a_dict_may_hold_dates_and_decimals():
    net = tf.Network([2, 1], scale="standard", seed=0)
    columns = {"day": [date(2020, 1, 1), date(2021, 1, 1)], "price": [1.5, 4]}
    net.fit(columns, [1, 2], steps=1, verbose=False)
    row = {"day": date(2020, 1, 1), "price": Decimal("1.5")}
    assert net.predict(row)[0] == pytest.approx(net.predict(columns)[0])
    assert tf.draw.neurons(net, inputs=row).svg == tf.draw.neurons(net, inputs=[1577836800, 1.5]).svg
    with pytest.raises(DataError, match="None in row 0, column 'price'"):
        net.predict(row | {"price": None})


def test_named_features_label_the_weights_and_are_no_image():
    names = [f"feature {at}" for at in range(16)]
    net = tf.Network([16, 2, 1], scale="standard", seed=0)
    net.fit(dict(zip(names, np.eye(16), strict=True)), np.arange(16), steps=1, verbose=False)
    assert [label.get_text() for label in tf.plot.weights(net).get_yticklabels()] == names
    assert "feature 0" not in [label.get_text() for label in tf.plot.weights(net, 1).get_yticklabels()]


def test_a_large_array_on_an_arrow_has_few_digits():
    figure = tf.draw.graph(tf.Network([5, 3], seed=0), inputs=np.arange(5) / 7)
    shown = " ".join(re.findall(r">([^<]+)<", figure.svg))
    assert "0.143" in shown and not re.search(r"\.\d{6}", shown)


def reader(**settings):
    words = [L.Input([None], dtype=tf.int32), L.Embedding(5, 3, mask_zero=True, name="words")]
    return tf.Network.from_layers([*words, L.GRU(2, return_sequences=True, **settings), L.Dense(1)], seed=0)


def test_padding_is_in_no_histogram_of_activations():
    net = reader()
    plain, padded = (tf.plot.activations(net, rows) for rows in ([[1, 2, 3]], [[0, 0, 1, 2, 3, 0, 0, 0]]))
    assert [bar.get_width() for bar in padded.patches] == pytest.approx([bar.get_width() for bar in plain.patches])


@pytest.mark.parametrize(("go_backwards", "last"), [(False, 3), (True, 2)])
def test_a_cell_shows_a_real_step_or_says_that_it_is_padding(go_backwards, last):
    net = reader(go_backwards=go_backwards)
    default, real, padded = (
        tf.draw.layers(net, inputs=[0, 1, 2, 0], style="cell", step=at).svg for at in (None, last, 4)
    )
    assert default == real and "padding" not in real
    assert "Step 4 is padding" in padded


def test_unequal_strides_are_written_as_a_window_is():
    assert "stride 2 × 3" in str(
        tf.summary(tf.Network.from_layers([L.Input([6, 6, 1]), L.Conv2D(1, 2, strides=(2, 3))]))
    )
