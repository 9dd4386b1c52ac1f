import numpy as np
import pytest

import tfmini as tf
from tests.draw.blockview import zoo
from tests.draw.pictures import words
from tfmini import layers as L


def test_lenets_table():
    table = tf.summary(zoo.lenet())
    assert [row[-1] for row in table.rows] == ["", "156", "", "2,416", "", "", "48,120", "10,164", "850"]
    assert table.rows[1] == (
        "conv2d",
        "[n × 28 × 28 × 6]",
        "6 filters 5 × 5, same",
        "relu",
        "[5 × 5 × 1 × 6]",
        "[6]",
        "156",
    )
    assert table.parameters == 61_706
    assert words(table.figure().mark("dense"))[-2:] == ["Total", "61,706"]


def test_layers_inside_layers_are_listed_to_any_depth():
    model = zoo.transformer(2)
    opened, closed = tf.summary(model), tf.summary(model, depth=0)
    assert (len(opened.rows), len(closed.rows)) == (18, 6)
    block = 4 * (64 * 64 + 64) + 2 * 128 + (64 * 256 + 256) + (256 * 64 + 64)
    assert opened.parameters == closed.parameters == 100 * 64 + 32 * 64 + 2 * block + 65 * 100


def test_an_open_length_is_not_called_n():
    assert tf.summary(zoo.character_model()).rows[2][:2] == ("lstm", "[n × T × 16]")


def test_windows_are_written_with_their_strides_and_margins():
    conv, _, transposed, pool, mean = tf.equations(zoo.upsampler()).lines
    assert r"\sum_{c=0}^{1} \text{Inputs}[2r + i, 2s + j, 2 \lfloor o / 2 \rfloor + c]" in conv
    assert r"\sum_{2u + i = r} \sum_{2v + j = s}" in transposed and "[i, j, o, c]" in transposed
    assert r"\frac{1}{4} \sum_{i=0}^{1} \sum_{j=0}^{1}" in pool and r"{mean}_{r, s}" in mean
    assert "[r + i - 2, s + j - 2, 0]" in tf.equations(zoo.lenet()).lines[0]
    causal = L.Conv1D(1, 3, padding="causal", dilation_rate=2)(L.Input([9, 1]))
    assert "[r + 2i - 4, 0]" in tf.equations(causal).lines[0]


def test_the_cells():
    def lines(layer):
        return tf.equations(layer(L.Input([5, 2], name="x"))).lines

    assert lines(L.SimpleRNN(3, name="rnn")) == [
        "h_{0} = 0",
        r"h_{t} = \tanh(x[t] \, W + h_{t-1} U + b)",
        r"a_{\text{rnn}} = h_{T}",
    ]
    lstm = lines(L.LSTM(3, go_backwards=True))
    assert r"c_{t} = f_{t} \odot c_{t+1} + i_{t} \odot g_{t}" in lstm and lstm[-1].endswith("h_{1}")
    assert r"r_{t} \odot (h_{t-1} U_{g} + b_{U})" in lines(L.GRU(3))[3]
    assert r"(r_{t} \odot h_{t-1}) U_{g}" in lines(L.GRU(3, reset_after=False))[3]


def test_attention_inside_a_users_layer():
    latex = tf.equations(zoo.transformer(1)).latex
    assert r"\frac{Q_h {K_h}^T}{\sqrt{16}} + M" in latex and "later keys" in latex
    assert latex.count(r"\operatorname{var}") == 2


def test_a_layer_derived_from_ours_is_written_by_its_own_ops():
    class Doubled(L.Embedding):
        def call(self, ids):
            return 2 * super().call(ids)

    assert r"2 \cdot" in tf.equations(Doubled(5, 2)(L.Input([3], dtype=tf.int32))).latex


def test_a_loop_and_backpropagation_through_it():
    x, w = tf.placeholder(tf.float32, ["T"], name="x"), tf.var(0.5, name="w")
    states = tf.scan(lambda h, item: w * h + item, x, tf.constant(1.0))
    cost = tf.reduce_sum(states, name="J")
    assert tf.equations(cost).lines[:2] == ["h_{0} = 1", r"h_{t} = w \cdot h_{t-1} + x_{t}"]
    backward = tf.equations(cost, gradients=True).lines
    assert r"\delta^{h}_{T} = 0" in backward
    assert r"\delta^{h}_{t-1} = \frac{\partial J}{\partial v_{1}[t]} \cdot w" in backward
    assert r"\frac{\partial J}{\partial w} = \sum_{t} \frac{\partial J}{\partial v_{1}[t]} \cdot h_{t-1}" in backward


def test_ngs_notation_has_a_row_of_weights_for_each_unit():
    net = tf.Network([3, 2], scale=None)
    net.weights = [np.arange(6).reshape(3, 2)]
    latex = tf.equations(net, notation="ng", form="matrix", weights="numbers", gradients=True).latex
    assert r"W^{[1]} a^{[0]} + b^{[1]}" in latex and r"0 & 2 & 4 \\ 1 & 3 & 5" in latex
    assert r"\delta^{[1]} a^{[0]T}" in latex


def test_equations_are_saved_as_pictures(tmp_path):
    equations = tf.equations(zoo.small_rnn())
    equations.save(tmp_path / "rnn.svg")
    assert (tmp_path / "rnn.svg").read_text(encoding="utf-8") == equations.figure().svg
    assert "the step" in words(equations.figure().mark(1, "the step"))
    with pytest.raises(tf.Error, match="from 0 to 3"):
        equations.figure().mark(4)
