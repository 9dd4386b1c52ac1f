"""Circuits: signs in the gates, folded constants, losses as one node, decimals, directions, and loops."""

import numpy as np
import pytest

import tfmini as tf
from tests.draw.pictures import words
from tfmini.draw.scene import Box, Circle, leaves
from tfmini.draw.scene.worksheet import INCOMPLETE


def sigmoid_circuit():
    w0, x0, w1, x1, w2 = map(
        lambda v, name: tf.var(v, name=name), [2.0, -1.0, -3.0, -2.0, -3.0], ["w0", "x0", "w1", "x1", "w2"]
    )
    return 1 / (1 + tf.exp(-(w0 * x0 + w1 * x1 + w2)))


def glyphs(figure):
    return [item for item in leaves(figure.scene.items) if isinstance(item, Circle | Box) and item.text]


def gradient_of(figure, node):
    (text,) = (text for link, text in figure.view.annotations.gradients.items() if link.node is node)
    return str(text)


def test_the_sigmoid_circuit_of_cs231n():
    figure = tf.draw.graph(sigmoid_circuit(), gradients=True, fold_constants=True, decimals=2, derivatives=False)
    gates = [str(glyph.text) for glyph in sorted(glyphs(figure), key=lambda one: one.x) if "var" not in str(glyph.text)]
    assert gates == ["×", "×", "+", "+", "×−1", "exp", "+1", "1/x"]
    assert {"0.37", "1.37", "0.73", "−0.53", "−0.2", "0.4", "−0.4", "−0.6"} <= set(words(figure))
    assert not any("∂" in word for word in words(figure))
    assert "Round each answer to 2 decimals" in " ".join(words(figure.worksheet()))


def test_local_derivatives_name_no_op():
    said = " ".join(words(tf.draw.graph(sigmoid_circuit(), gradients=True)))
    assert "∂out/∂in = 0.368" in said and "∂out/∂(w0×x0) = 1" in said
    assert not any(name in said for name in ("multiply", "negative", "divide", "add"))


@pytest.mark.parametrize(
    ("formula", "sign"),
    [
        (lambda x: x - 2, "−2"),
        (lambda x: x - -2, "+2"),
        (lambda x: 2 - x, "2 − x"),
        (lambda x: x / 2, "÷2"),
        (lambda x: 2 / x, "2/x"),
        (lambda x: x**3, "x³"),
        (lambda x: 3**x, "3^x"),
        (lambda x: tf.less(2.0, x), "> 2"),
        (lambda x: tf.maximum(x, 0), "maximum(x, 0)"),
    ],
)
def test_a_folded_constant_keeps_its_side(formula, sign):
    output = formula(tf.var(5.0, name="x"))
    assert [str(glyph.text) for glyph in glyphs(tf.draw.graph(output, fold_constants=True))] == ["x\nvar", sign]
    assert len(tf.draw.steps(output, fold_constants=True, gradients=False).frames) == 4


def test_more_decimals_are_printed():
    assert "0.731059" in words(tf.draw.graph(tf.sigmoid(tf.var(1.0)), tf.Session(), decimals=6))
    with pytest.raises(tf.Error, match="at least 0"):
        tf.draw.graph(tf.var(1.0), decimals=-1)


def test_a_loss_is_one_node():
    x, y = (tf.placeholder(tf.float32, ["n"], name=name) for name in "xy")
    loss = tf.squared_error(y, (w := tf.var(2.0, name="w")) * x)
    figure = tf.draw.graph(loss, feed_dict={x: [1, 2], y: [2, 7]}, gradients=True)
    assert sorted(str(glyph.text) for glyph in glyphs(figure)) == ["squared error", "w\nvar", "x", "y", "×"]
    assert gradient_of(figure, w) == "−3" and INCOMPLETE not in words(figure.worksheet())
    assert "cast" in words(tf.draw.graph(loss, collapse=False))


@pytest.mark.parametrize(
    ("direction", "way"), {"down": (0, 1), "up": (0, -1), "left": (-1, 0), "right": (1, 0)}.items()
)
def test_values_flow_in_the_direction_given(direction, way):
    figure = tf.draw.graph(sigmoid_circuit(), gradients=True, direction=direction)
    along = {glyph.key: np.dot((glyph.x, glyph.y), way) for glyph in glyphs(figure)}
    assert all(along[source] < along[node] for node in along for source in node.inputs)


def test_a_loop_shows_its_step_and_passes_gradients():
    w = tf.var(2.0, name="w")
    total = tf.reduce_sum(tf.scan(lambda h, x: w * h + x, tf.constant([1.0, 2, 3], name="xs"), 0.0))
    figure = tf.draw.graph(total, gradients=True)
    assert gradient_of(figure, w) == "7"  # the states are 1, w + 2 and w² + 2w + 3
    assert {"each step of scan", "next state", "[1, 4, 11]", "[7, 3, 1]"} <= set(words(figure))
    captions = " ".join(frame.caption for frame in tf.draw.steps(total).frames)
    assert "7 for w" in captions and "LoopValue" not in captions + figure.svg


def test_windows_say_their_settings_and_masks_are_one_box():
    images = tf.placeholder(tf.float32, ["n", 8, 8, 1])
    figure = tf.draw.graph(tf.max_pool(tf.conv2d(images, tf.var(tf.ones([3, 3, 1, 2])), strides=2), 2))
    assert {"convolution\n3 × 3\nstride 2", "max_pool\n2 × 2"} <= {str(glyph.text) for glyph in glyphs(figure)}
    q = tf.placeholder(tf.float32, ["T", 4])
    said = words(tf.draw.graph(tf.attention(q, q, q, causal=True)))
    assert "from shapes" in said and "slice" not in said


def test_going_back_the_part_not_yet_reached_is_grey():
    frames = tf.draw.steps(sigmoid_circuit(), fold_constants=True).frames
    start = next(at for at, frame in enumerate(frames) if frame.caption.startswith("Now backwards"))
    grey = [frame.svg.count('fill="#B9B9B9"') for frame in frames]
    assert not any(grey[:start]) and grey[start:] == sorted(grey[start:], reverse=True)
    assert (grey[start], grey[-1]) == (12, 0)
