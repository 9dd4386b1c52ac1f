"""Grids are read back from their SVG, and worked out again from the numbers that are printed there."""

import math
import re
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

import tfmini as tf
from tests.draw.pictures import elements, words
from tfmini import layers as L
from tfmini.draw.scene import Box, leaves

IMAGE = np.float32([[3, 2, 1, 0], [1, 2, 3, 1], [1, 1, 1, 2], [0, 4, 2, 1]])[None, :, :, None]
KERNEL = np.float32([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])[:, :, None, None]
SVG = "{http://www.w3.org/2000/svg}"


def printed(figure):
    """Each grid's title with its numbers, in which an empty cell is NaN."""
    grids = []
    for group in ElementTree.fromstring(figure.svg).iter(SVG + "g"):
        cells = {}
        for part in group:
            if part.tag == SVG + "rect" and part.get("fill") != "none":
                cells[place := (float(part.get("y")), float(part.get("x")))] = math.nan
            elif part.tag == SVG + "text" and cells:
                cells[place] = float("".join(part.itertext()).replace("−", "-").replace("∞", "inf"))
        if cells:
            grids.append((group.get("aria-label"), np.reshape([*cells.values()], (len({y for y, _ in cells}), -1))))
    return grids


def named(figure):
    return dict(printed(figure))


def assert_rounds_to(shown, exact, figure):
    places = re.search(r"to (\d) decimal", " ".join(words(figure)))
    assert np.abs(shown - exact).max() <= (0.5 * 10.0 ** -int(places[1]) if places else 0) + 1e-9


def test_a_convolution_worked_by_hand():
    figure = tf.draw.grid(tf.conv2d(IMAGE, KERNEL))
    assert named(figure)["Output"].tolist() == [[2, -3], [4, -2]]
    assert "3×(−1) + 2×0 + 1×1 + 1×(−2) + 2×0 + 3×2 + 1×(−1) + 1×0 + 1×1 = 2" in " ".join(words(figure))


@pytest.mark.parametrize("seed", range(12))
def test_a_convolutions_key_follows_from_its_worksheet(seed):
    random = np.random.default_rng(seed)
    stride, gap, depth = (int(one) for one in random.integers(1, 3, 3))
    x, kernel, bias = (random.normal(size=shape) for shape in [(1, 4, 5, depth), (2, 2, depth, 1), (1,)])
    node = tf.conv2d(x, kernel, stride, ["valid", "same"][seed % 2], gap) + bias
    figure = tf.draw.grid(node, cell=(-1, -1))
    *given, (_, blank) = printed(figure.worksheet())
    images, kernels = (np.stack([values for _, values in part]) for part in (given[:depth], given[depth:]))
    b = float(given[depth][0].split("bias ")[1].replace("−", "-"))
    key = printed(figure.answer_key())[-1][1]
    assert np.isnan(blank).all() and key.tolist() == printed(figure)[-1][1].tolist()
    for row, column in np.ndindex(key.shape):
        window = images[:, row * stride :: gap, column * stride :: gap][:, :2, :2]
        assert_rounds_to(key[row, column], (window * kernels).sum() + b, figure.worksheet())
    assert key == pytest.approx(tf.Session().run(node)[0, :, :, 0], abs=0.08)


@pytest.mark.parametrize("padding", ["valid", "same"])
@pytest.mark.parametrize("convolve", [tf.conv2d, tf.conv2d_transpose])
def test_the_written_sum_of_every_cell_is_its_value(convolve, padding):
    node = convolve(IMAGE[:, :3], KERNEL + np.arange(9, dtype="float32").reshape(3, 3, 1, 1), 2, padding)
    for cell, value in np.ndenumerate(tf.Session().run(node)[0, :, :, 0]):
        terms, result = tf.draw.grid(node, cell=cell).scene.description.split(". ")[1].replace("−", "-").split(" = ")
        products = [[float(factor.strip("()")) for factor in term.split("×")] for term in terms.split(" + ")]
        assert sum(map(math.prod, products)) == float(result) == value


def test_pooling():
    assert named(tf.draw.grid(tf.max_pool(IMAGE)))["Output"].tolist() == [[3, 3], [4, 2]]
    assert named(tf.draw.grid(tf.reduce_mean(IMAGE, [1, 2])))["Output"].tolist() == [[1.5625]]
    border = tf.draw.grid(tf.avg_pool(IMAGE, 3, 1, "same"))
    assert "(3 + 2 + 1 + 2) / 4 = 2" in words(border) and np.isnan(named(border)["Input"][0]).all()


def test_each_window_has_a_colour_and_a_worksheet_does_not_show_its_maximum():
    def fills(figure):
        return {cell.get("fill") for cell in elements(figure, "rect")} - {"none", "#FFFFFF"}

    figure = tf.draw.grid(tf.max_pool(IMAGE))
    assert (len(fills(figure)), len(fills(figure.worksheet()))) == (8, 4)
    assert "max(" not in figure.worksheet().svg


def test_a_dense_layer_is_a_product_with_its_bias_and_activation():
    net = tf.Network([3, 2], output="sigmoid", scale=None, seed=0)
    net.weights, net.biases = [[[1, -1], [0.5, 2], [0, 1]]], [[1, -2]]
    grids = named(tf.draw.grid(net, inputs=[1, 2, -1]))
    assert (grids["Sums"].tolist(), grids["sigmoid"].tolist()) == ([[3, 0]], [[0.95, 0.5]])


@pytest.mark.parametrize("causal", [False, True])
def test_attention_follows_from_the_printed_numbers(causal):
    node = tf.attention(*np.random.default_rng(0).normal(size=(3, 3, 2)), causal=causal)
    figure = tf.draw.grid(node, tokens=["<a>", "$b$", "c"])
    q, k, scores, weights, v, output = (values for _, values in printed(figure))
    allowed = np.tri(3, dtype=bool) | (not causal)
    assert_rounds_to(scores[allowed], (q @ k.T / 2**0.5)[allowed], figure.worksheet())
    assert_rounds_to(weights, np.exp(scores) / np.exp(scores).sum(1, keepdims=True), figure.worksheet())
    assert_rounds_to(output, weights @ v, figure.worksheet())
    assert output == pytest.approx(tf.Session().run(node), abs=0.03) and {"<a>", "$b$"} <= set(words(figure))


def test_one_head_of_a_layer():
    x = tf.placeholder(tf.float32, ["n", 3, 4])
    net = tf.Network.from_nodes(x, L.MultiHeadAttention(2, 2, dropout=0.1, name="look")(x), seed=0)
    rows = np.random.default_rng(0).normal(size=(2, 3, 4))
    true = net.session.run("look/attention/weights", net.feeds(rows))[1, 1]
    shown = named(tf.draw.grid(net, inputs=rows, head=1, observation=1))["Weights = softmax"]
    assert shown == pytest.approx(true, abs=0.02)


def test_the_receptive_field_is_where_the_gradient_is_not_zero():
    x = tf.placeholder(tf.float32, [1, 17, 15, 1])
    first = tf.conv2d(x, np.ones((3, 2, 1, 1), "float32"), padding="same", dilation=2)
    last = tf.conv2d(tf.avg_pool(first + x, 2), np.ones((2, 2, 1, 1), "float32"), strides=2)
    slope = tf.Session().run(tf.gradients(last[0, 1, 2, 0], [x])[0], {x: np.ones(x.shape)})[0, :, :, 0]
    figure = tf.draw.grid(last, cell=(1, 2), receptive_field=True)
    assert ((figure.view.layout().grids[0][0].values > 0) == (slope > 0)).all()
    assert "8 × 6 of 17 × 15" in words(figure)


def test_the_player_fills_a_cell_a_frame_on_one_canvas():
    frames = tf.draw.grid(tf.conv2d(IMAGE, KERNEL)).steps().frames
    assert [int(np.isfinite(named(frame)["Output"]).sum()) for frame in frames] == [1, 2, 3, 4]
    assert len({re.search('viewBox="(.*?)"', frame.svg)[1] for frame in frames}) == 1


def test_a_large_layer_shows_images_and_the_numbers_of_one_window():
    net = tf.Network.from_layers([L.Input([28, 28, 1]), L.Conv2D(4, 3), L.MaxPool2D(2)], seed=0)
    image = np.random.default_rng(0).integers(0, 9, (28, 28))
    figure = tf.draw.grid(net, inputs=image, cell=(5, 7), channel=2)
    assert len(elements(figure, "image")) == 2 and (named(figure)["Window"] == image[5:8, 7:10]).all()
    with pytest.raises(tf.Error, match="too large"):
        figure.worksheet()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"cell": (2, 0)}, "row must be.*0 to 1"), ({"cell": 1}, "row, column"), ({"channel": 1}, "channel")],
)
def test_mistakes_name_their_cause(arguments, cause):
    with pytest.raises(tf.Error, match=cause):
        tf.draw.grid(tf.conv2d(IMAGE, KERNEL), **arguments)


def test_what_has_no_grid_is_refused():
    with pytest.raises(tf.Error, match="none of these"):
        tf.draw.grid(tf.exp(IMAGE))
    with pytest.raises(tf.Error, match="printed as 0"):
        tf.draw.grid(tf.conv2d(IMAGE, 1e-20 * KERNEL))
    with pytest.raises(tf.Error, match="inputs="):
        tf.draw.grid(tf.Network([2, 2]))
    with pytest.raises(tf.Error, match="'kernel'"):
        tf.draw.grid(tf.conv2d(IMAGE, KERNEL)).mark("filter")


def test_ninths_stay_ninths_so_that_a_blur_is_exact():
    image, blur = np.full((1, 3, 3, 1), 100, "f"), np.ones((3, 3, 1, 1), "f") / 9
    said = words(tf.draw.grid(tf.conv2d(image, blur)))
    assert said.count("1/9") == 9 and said[-1].endswith("100×(1/9) = 100")


@pytest.mark.parametrize("value", [np.nan, -np.inf, -123456789, 3e20, -0.125])
def test_every_number_fits_its_cell(value):
    figure = tf.draw.grid(tf.constant([[1.0, value]], "float64") @ np.ones((2, 2)))
    cells = [item for item in leaves(figure.scene.items) if isinstance(item, Box) and item.text]
    assert len(cells) == 8 and all(cell.text.width < cell.width - 4 for cell in cells)
