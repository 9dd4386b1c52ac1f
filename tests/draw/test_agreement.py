"""The views take the same arguments, and mean the same by them."""

import inspect
from functools import partial

import numpy as np
import pytest

import tfmini as tf
from tfmini import layers as L
from tfmini.errors import ArgumentError

VIEWS = [tf.draw.graph, tf.draw.neurons, tf.draw.layers, tf.draw.grid]


@pytest.mark.parametrize("draw", [*VIEWS, tf.draw.steps])
def test_all_start_with_the_same_arguments(draw):
    names = list(inspect.signature(draw).parameters)
    assert names[:3] == ["model", "session", "inputs"]
    assert {"feed_dict", "theme"} <= set(names)


@pytest.mark.parametrize("draw", VIEWS)
def test_a_node_and_its_observation_can_be_given_in_several_ways(draw):
    x = tf.placeholder(tf.float32, ["n", 2], name="x")
    a, session = tf.dense(x, 3, "tanh"), tf.Session()
    expected = draw(a, session, [1, 2]).svg
    assert draw(a, session, [1, 3]).svg != expected
    assert draw(a, session, {x: [[1, 2]]}).svg == expected
    assert draw(a.name, session, feed_dict={x: [[1, 2]]}, theme=None).svg == expected
    with pytest.raises(ArgumentError, match="values go in inputs="):
        draw(tf.Network([2, 3]), [1, 2])


@pytest.mark.parametrize("draw", VIEWS)
def test_a_list_of_layers_is_a_model_and_a_group_is_any_collection(draw):
    figure = draw([L.Input([2]), L.Dense(3, name="output")], inputs=[1, 2])
    expected = figure.mark("output").svg
    assert expected != figure.svg
    for group in (["output"], {"output"}, np.array(["output"]), [["output"], "output"]):
        assert figure.mark(group).svg == expected
    with pytest.raises(ArgumentError, match="nothing to mark"):
        figure.mark([])


@pytest.mark.parametrize("draw", VIEWS[:3])
def test_a_layer_and_its_name_are_targets(draw):
    net = tf.Network([2, 3, 1], seed=0)
    figure, (hidden, output) = draw(net), net.layers
    assert figure.mark(hidden).svg == figure.mark(hidden.name).svg != figure.mark(output).svg
    assert figure.mark((hidden, output)).svg != figure.svg
    with pytest.raises(ArgumentError):
        figure.mark(L.Dense(3))


@pytest.mark.parametrize(("draw", "most"), [(tf.draw.graph, 8), (tf.draw.neurons, 15), (tf.draw.grid, 8)])
def test_too_many_decimals_count_as_the_most(draw, most):
    net = tf.Network([2, 1], seed=0)
    many, allowed, few = (draw(net, inputs=[1, 2], decimals=count).svg for count in (30, most, 2))
    assert many == allowed != few


def test_a_layer_can_be_chosen_by_its_kind():
    net = tf.Network.from_layers([L.Input([4, 4, 1]), L.Conv2D(1, 3), L.MaxPool2D(2)], seed=0)
    grid = partial(tf.draw.grid, net, inputs=np.eye(4))
    assert grid(layer="MaxPool2D").svg == grid(layer=1).svg != grid(layer="Conv2D").svg


def test_steps_take_the_arguments_of_their_view_and_name_any_other():
    net = tf.Network([2, 3], seed=0)
    assert "[1 × 3]" in tf.draw.steps(net, inputs=[1, 2], shapes=True).frames[-1].svg
    assert len(tf.draw.steps(net, inputs=[1, 2], view="grid", decimals=1).frames) == 3
    for view, option in [("graph", "learning_rate"), ("neurons", "shapes"), ("grid", "bias")]:
        with pytest.raises(ArgumentError, match=f'{option}= does not go with view="{view}"'):
            tf.draw.steps(net, inputs=[1, 2], view=view, **{option: 1})


def test_saving_makes_the_folder(tmp_path):
    tf.equations([2, 1]).save(tmp_path / "new" / "equations.tex")
    assert r"\begin{aligned}" in (tmp_path / "new" / "equations.tex").read_text()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tf.draw.neurons([2, 1], letters=3), "letters needs"),
        (lambda: tf.draw.neurons([2, 1], inputs=[1, 2], image=3), "image is True"),
        (lambda: tf.draw.neurons([2, 1]).mark(np.array(1)), "has no 1 to mark"),
        (lambda: tf.plot.descent(tf.square, 1, []), "empty list"),
        (lambda: tf.plot.descent(tf.square, 1, between="ab"), "lowest, highest"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(mistake, message):
    with pytest.raises(ArgumentError, match=message):
        mistake()
