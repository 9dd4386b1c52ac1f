"""A student reads the numbers off a figure and redoes the arithmetic, in decimals and with no help from tfmini."""

import math
import re
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest

import tfmini as tf
from tests.draw.pictures import elements, numbers, words
from tfmini.draw.scene.worksheet import INCOMPLETE

FUNCTIONS = {
    "linear": lambda zs: zs,
    "relu": lambda zs: [max(z, Decimal(0)) for z in zs],
    "tanh": lambda zs: [Decimal(math.tanh(z)) for z in zs],
    "sigmoid": lambda zs: [1 / (1 + (-z).exp()) for z in zs],
    "softmax": lambda zs: [z.exp() / sum(other.exp() for other in zs) for z in zs],
}
NUMBER = r"−?\d[\d.]*(?:e−?\d+)?"


def read(text):
    return [Decimal(found.replace("−", "-")) for found in re.findall(NUMBER, text)]


def rounded(value, decimals):
    return value.quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)


def on_the_page(figure):
    """For each column, the numbers over its circles; and for each gap, {(from, to): the weight on that edge}."""
    circles = [numbers(circle, "cx", "cy") for circle in elements(figure, "circle")]
    columns = [sorted(one for one in circles if one[0] == x) for x in sorted({x for x, _ in circles})]
    values, weights = [{} for _ in columns], [{} for _ in columns[1:]]
    for text in elements(figure, "text"):
        if not re.fullmatch(f"(≈ )?{NUMBER}( → {NUMBER})?", text.text or ""):
            continue
        x, y = numbers(text, "x", "y")
        at = min(range(len(columns)), key=lambda at: abs(columns[at][0][0] - x))
        if abs(columns[at][0][0] - x) < 25:
            values[at][min(range(len(columns[at])), key=lambda row: abs(columns[at][row][1] - 40 - y))] = read(
                text.text
            )
            continue
        gap = at - (x < columns[at][0][0])
        heights = {
            (i, j): np.interp(x, [a[0] + 30.5, b[0] - 30.5], [a[1], b[1]])
            for i, a in enumerate(columns[gap])
            for j, b in enumerate(columns[gap + 1][: len(columns[gap + 1]) - (gap + 2 < len(columns))])
        }
        (weights[gap][min(heights, key=lambda edge: abs(heights[edge] + 4 - y))],) = read(text.text)
    return values, weights


def assert_follows(figure, activations, scalings=None):
    values, weights = on_the_page(figure)
    decimals = int(re.search(r"Round each activation to (\d+)", " ".join(words(figure)))[1])
    for at, function in enumerate(activations):
        before = {row: shown[-1] for row, shown in values[at].items()}
        units = sorted({j for _, j in weights[at]})
        zs = [sum(before[i] * weights[at][i, j] for i in before) for j in units]
        for j, a in zip(units, FUNCTIONS[function](zs), strict=True):
            expected = [rounded(a, decimals)]
            if scaling := (scalings or {}).get(at + 1):
                expected.append(rounded(scaling(j, expected[0]), decimals))
            assert values[at + 1][j] == expected


def with_biases(net, seed):
    net.biases = [np.random.default_rng(seed).normal(size=b.shape) for b in net.biases]
    return net


@pytest.mark.parametrize("seed", range(30))
def test_the_key_of_a_relu_network_follows_from_its_printed_weights(seed):
    assert_follows(tf.draw.neurons(tf.Network([2, 2, 1], seed=seed), inputs=[2, 3]).answer_key(), ["relu", "linear"])


@pytest.mark.parametrize("seed", range(12))
def test_so_does_any_other_at_any_decimals(seed):
    random = np.random.default_rng(seed)
    hidden, output = random.choice(["tanh", "sigmoid", "relu"]), ["softmax", "sigmoid", "linear"][seed % 3]
    net = tf.Network([2, *[2] * (1 + seed % 2), 2], str(hidden), output, "standard" if seed % 3 < 2 else None, seed)
    X = random.normal(50, 9, (8, 2)) if net.scale else random.normal(size=(8, 2))
    net.fit(X, np.arange(8) % 2 if net.scale else X, epochs=1, verbose=False)
    figure = tf.draw.neurons(with_biases(net, seed), inputs=X[0], decimals=[None, 0, 1, 3, 6][seed % 5], classes=[])
    assert_follows(figure.answer_key(), net.activations)
    assert on_the_page(figure) == on_the_page(figure.answer_key())


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("function", ["sigmoid", "tanh"])
def test_each_written_sum_and_function_comes_out(seed, function):
    net = with_biases(tf.Network([3, 2, 2], function, function, seed=seed), seed)
    lines = words(tf.draw.neurons(net, inputs=[0.123456, -2, 1 / 3], values=["sums", "functions"], weights="none"))
    sums, functions = ([read(line.split("=", 1)[1]) for line in lines if re.match(f"{x}.* =", line)] for x in "za")
    assert len(sums) == len(functions) == 4
    for (*terms, z), (argument, a) in zip(sums, functions, strict=True):
        exact = sum(x * w for x, w in zip(terms[::2], terms[1::2], strict=True))
        assert z == argument == rounded(exact, max(2, -z.as_tuple().exponent))
        assert [a, a] == [rounded(one, 2) for one in FUNCTIONS[function]([z, exact])]


def test_dropout_and_scaling_between_layers_are_spelled_out():
    with tf.Graph(seed=1).as_default():
        hidden = tf.dropout(tf.dense(tf.placeholder(tf.float32, [None, 2]), 3, "tanh"), 0.3, seed=2)
        key = tf.draw.neurons(tf.dense(hidden, 2, "sigmoid") * [10, 3] - 1, inputs=[1, 2]).answer_key()
    grey = [circle.get("fill") == "#F2F2F2" for circle in elements(key, "circle")][3:6]
    assert 0 < sum(grey) < 3
    assert sum(line.get("stroke") == "#B5B5B5" for line in elements(key, "line")) == 2 * sum(grey)
    assert {"Dropout after layer 2: × 1.43", "Scaling after layer 3: × 10 − 1; × 3 − 1"} <= set(words(key.worksheet()))
    steps = {1: lambda j, a: a * Decimal("1.43") * (not grey[j]), 2: lambda j, a: a * [10, 3][j] - 1}
    assert_follows(key, ["tanh", "sigmoid"], steps)


def test_a_figure_says_when_rounding_has_moved_its_output():
    net = tf.Network([1, 1], seed=0)
    net.weights = [[[0.123456]]]
    assert {"0.36", "Worked from the rounded numbers. Unrounded, the network gives 0.37."} <= set(
        words(tf.draw.neurons(net, inputs=[3]))
    )
    assert "0.37" not in tf.draw.neurons(net, inputs=[3]).worksheet().svg.split("</desc>")[1].replace('"', " ").split()
    assert "0.37" in words(tf.draw.neurons(net, inputs=[3], weights="lines"))


def test_decimals_are_added_unasked_where_two_would_mislead():
    net = tf.Network([1, 1], seed=0)
    net.weights = [[[0.0144444]]]
    assert {"0.0144", "14.4"} <= set(words(tf.draw.neurons(net, inputs=[1000])))
    assert {"0.01", "10.0"} <= set(words(tf.draw.neurons(net, inputs=[1000], decimals=2)))


@pytest.mark.parametrize("options", [{"weights": "lines"}, {"bias": False}, {"values": "activations"}])
def test_a_worksheet_that_lacks_numbers_says_so(options):
    net = with_biases(tf.Network([2, 3, 1], seed=0), 0)
    assert INCOMPLETE in " ".join(words(tf.draw.neurons(net, inputs=[1, 2], **options).worksheet()))


@pytest.mark.parametrize("sheet", ["worksheet", "answer_key"])
@pytest.mark.parametrize(
    ("draw", "sizes", "cause"),
    [
        (tf.draw.neurons, [2, 9, 1], "9 units is folded"),
        (tf.draw.neurons, [5, 5, 1], 'weights="numbers"'),
        (tf.draw.graph, [5, 1], "Inputs is too large"),
    ],
)
def test_a_worksheet_is_refused_if_numbers_were_left_out_unasked(sheet, draw, sizes, cause):
    figure = draw(tf.Network(sizes, seed=0), inputs=np.ones(sizes[0]))
    with pytest.raises(tf.Error, match=cause):
        getattr(figure, sheet)()


def significant(value, digits):
    return rounded(value, max(0, digits - 1 - value.adjusted())) if value else value


@pytest.mark.parametrize("seed", range(12))
def test_the_key_of_an_op_graph_follows_forward_and_back(seed):
    with tf.Graph().as_default():
        start = np.random.default_rng(seed).normal(size=3).astype("float32")
        x, w, b = (tf.var(value, name=name) for name, value in zip("xwb", start, strict=True))
        f = tf.multiply(tf.tanh(tf.add(tf.multiply(x, w, name="p"), b, name="z"), name="a"), x, name="f")
    key = tf.draw.graph(f, gradients=True).answer_key()
    said = words(key)
    digits = int(re.search(r"to (\d) significant", " ".join(said))[1])
    given = [
        text.text for text in elements(key, "text") if text.get("fill") == "#344C5E" and re.fullmatch(NUMBER, text.text)
    ]
    x, w, b = (min(read(" ".join(given)), key=lambda shown: abs(float(shown) - value)) for value in start)

    def r(value):
        return significant(Decimal(value), digits)

    z = r((p := r(x * w)) + b)
    a, slope = r(math.tanh(z)), r(1 - math.tanh(z) ** 2)
    dz = r(x * slope)
    red = [text.text for text in elements(key, "text") if text.get("fill") == "#C00000"]
    on_edges = read(" ".join(text for text in red if re.fullmatch(NUMBER, text)))
    assert sorted(on_edges) == sorted([p, z, a, r(a * x), x, a, dz, dz, dz, r(dz * w), r(dz * x)])
    assert [read(text)[-1] for text in red if text.startswith(("total", "∂a/"))] == [r(a + r(dz * w)), slope]


@pytest.mark.parametrize("seed", range(6))
def test_so_does_that_of_a_layer_with_its_cost(seed):
    net = with_biases(tf.Network([2, 3], output="softmax", seed=seed), seed)
    view = tf.draw.graph(net, inputs=[0.7, -1.2], target=1, gradients=True, collapse=False).view
    notes = view.annotations
    value, gradient = (
        {link.node.label or link.node.op.name: np.array(read(str(text))) for link, text in texts.items()}
        for texts in (notes.over, notes.gradients)
    )
    digits = max(len(number.as_tuple().digits) for number in value["W"])

    def agree(shown, worked):
        assert list(shown) == [significant(number, digits) for number in np.ravel(worked)]

    agree(value["matmul"], value["Inputs"] @ value["W"].reshape(2, 3))
    agree(value["add"], value["matmul"] + value["b"])
    agree(value["activation"], FUNCTIONS["softmax"](value["add"]))
    agree(value["J"], -significant(value["activation"][1].ln(), digits))
    jacobian = np.reshape(read(str(notes.under[net.outputs]).split("=")[1]), (3, 3))
    agree(gradient["add"], gradient["activation"] @ jacobian)
    agree(gradient["W"], np.outer(value["Inputs"], gradient["matmul"]))
    agree(gradient["Inputs"], value["W"].reshape(2, 3) @ gradient["matmul"])
    np.testing.assert_allclose(gradient["b"].astype(float), net.predict([0.7, -1.2])[0] - [0, 1, 0], atol=0.01)


def test_a_sum_that_is_0_on_paper_does_not_fire_a_step():
    z = tf.placeholder(tf.float64, [None, 2]) @ tf.var(np.array([[0.1], [0.2]])) + tf.var(np.array([-0.3]))
    said = words(tf.draw.neurons(tf.cast(z > 0, tf.float64), inputs=[1, 1], values=["sums", "functions"]))
    assert [line.split("=")[-1] for line in said if "=" in line] == [" 0", " 0.0"]
