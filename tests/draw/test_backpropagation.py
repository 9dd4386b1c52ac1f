"""Backpropagation on the neuron diagram, against Matt Mazur's example, finite differences, PyTorch and a student."""

import re
from decimal import Decimal
from itertools import combinations

import numpy as np
import pytest

import tfmini as tf
from tests.draw.pictures import AWKWARD_NAMES, elements, words
from tests.draw.test_answer_keys import FUNCTIONS, read, rounded, with_biases
from tfmini import layers as L
from tfmini.draw.scene import Arrow, Circle, Group, Image, Label, leaves
from tfmini.draw.scene.placement import cuts
from tfmini.draw.scene.worksheet import INCOMPLETE

neurons = tf.draw.neurons
STEP = {"inputs": [0.05, 0.1], "target": [0.01, 0.99], "gradients": True, "learning_rate": 0.5}
X = np.random.default_rng(0).normal(3, 2, (12, 3))
KINDS = np.array(["ant", "bee", "cat"] * 4)


def mazur(dtype=tf.float32):
    net = tf.Network([2, 2, 2], "sigmoid", "sigmoid", dtype=dtype)
    net.weights, net.biases = [[[0.15, 0.25], [0.2, 0.3]], [[0.4, 0.5], [0.45, 0.55]]], [[0.35, 0.35], [0.6, 0.6]]
    return net


def groups(figure, name):
    found, waiting = [], list(figure.scene.items)
    while waiting:
        if isinstance(item := waiting.pop(0), Group):
            found += [item] * item.name.startswith(name)
            waiting += item.items
    return found


def tags(figure):
    """The numbers of each tag, under the one edge that passes through it."""
    edges = [item for item in leaves(figure.scene.items) if isinstance(item, Arrow) and item.key]
    found = {}
    for box, *labels in (tag.items for tag in groups(figure, "tag")):
        (edge,) = (edge for edge in edges if cuts(edge.points, 0.5, box.bounds))
        found[edge.key] = [number for label in labels for number in read(str(label.text))]
    return found


def printed(figure, kind, column):
    labels = [item for item in leaves(figure.scene.items) if isinstance(item, Label) and item.key == (kind, column)]
    return [read(str(label.text))[-1] for label in sorted(labels, key=lambda label: (label.y, label.x))]


def test_matt_mazurs_example_gives_his_numbers():
    figure = neurons(mazur(), **STEP)
    assert {"0.5933", "0.5969", "0.7514", "0.7729", "J = 0.2984", "δ = 0.1385"} <= set(words(figure))
    assert [*map(float, tags(figure)[(1, 0), (2, 0)])] == [0.4, 0.3589, 0.0822]
    assert [*map(float, tags(figure)[(0, 0), (1, 0)])] == [0.15, 0.1498, 0.000439]
    said = " ".join(words(neurons(mazur(tf.float64), **STEP, loss="squared_error", decimals=9)))
    shown = np.array(read(said), float)
    his = [0.593269992, 0.75136507, 0.298371109, 0.138498562, 0.082167041, 0.000438568, 0.35891648, 0.408666186]
    his += [0.511301270, 0.561370121, 0.149780716, 0.19956143, 0.24975114, 0.29950229]
    assert all(abs(shown - number).min() < 1e-8 for number in his)


def test_one_bias_for_a_whole_layer_gets_the_sum_of_the_deltas():
    x, (W1, W2) = tf.placeholder(tf.float32, [2, "m"]), (tf.var(W.T) for W in mazur().weights)
    output = tf.sigmoid(W2 @ tf.sigmoid(W1 @ x + tf.var(0.35)) + tf.var(0.6))
    before = len(x.graph.nodes)
    found = tags(neurons(output, **STEP, notation="ng"))
    assert found[(1, -1), (2, 0)][-1] == found[(1, -1), (2, 1)][-1] == Decimal("0.1385") - Decimal("0.0381")
    assert found[(1, 0), (2, 0)][-1] == Decimal("0.0822")
    assert len(x.graph.nodes) == before


def chain(*layers, **options):
    return tf.Network.from_layers([L.Input([3]), *layers], seed=0, dtype=tf.float64, **options)


def branching(build):
    x = L.Input([3], dtype=tf.float64)
    return tf.Network.from_nodes(x, build(x), seed=0)


def two_heads(x):
    h = L.Dense(3, "tanh")(x)
    return [L.Dense(3, "softmax")(h), L.Dense(1)(L.Dense(2, "elu")(h))]


def tied(x):
    shared = L.Dense(3, "tanh")
    return shared(shared(x))


CASES = {
    "labels": (
        lambda: chain(L.Dense(4, "tanh"), L.Dense(4, "sigmoid"), L.Dense(3, "softmax"), scale="standard"),
        KINDS,
    ),
    "logits": (lambda: chain(L.Dense(2, "softplus"), L.Dense(3)), KINDS),
    "two classes": (lambda: chain(L.Dense(2, "leaky_relu"), L.Dense(1, "sigmoid")), KINDS == "ant"),
    "scaled targets": (lambda: chain(L.Dense(2, "tanh"), L.Dense(2), scale="standard"), 50 + 9 * X[:, :2]),
    "no biases": (lambda: chain(L.Dense(2, "relu", False), L.Dense(1, None, False)), X[:, 0]),
    "softmax, squared": (lambda: chain(L.Dense(3, "softmax")), KINDS, "squared_error"),
    "mse": (lambda: chain(L.Dense(2, "gelu"), L.Dense(2)), X[:, :2], "mse"),
    "mae": (lambda: chain(L.Dense(2, "tanh"), L.Dense(2)), X[:, :2], "mae"),
    "own loss": (lambda: chain(L.Dense(2, "tanh"), L.Dense(1)), X[:, 0], lambda y, a: (a - y) ** 4),
    "wide": (lambda: chain(L.Dense(20, "tanh"), L.Dense(3, "softmax")), KINDS),
    "batch norm": (lambda: chain(L.Dense(3), L.BatchNormalization(), L.Activation("tanh"), L.Dense(1)), X[:, 0]),
    "skip": (lambda: branching(lambda x: L.Dense(1)(tf.tanh((h := L.Dense(2)(x)) + L.Dense(2, "tanh")(h)))), X[:, 0]),
    "concatenated": (lambda: branching(lambda x: L.Dense(1)(L.Concatenate()([L.Dense(2, "tanh")(x), x]))), X[:, 0]),
    "two heads": (lambda: branching(two_heads), [KINDS, X[:, 0]]),
    "shared": (lambda: branching(tied), np.tanh(X)),
}


def fitted(name):
    build, y, *loss = CASES[name]
    (net := build()).fit(X, y, 2, loss=(*loss, None)[0], verbose=False)
    is_list = isinstance(y, list)
    return net, [one[0] for one in y] if is_list else y[0], [one[:1] for one in y] if is_list else y[:1]


@pytest.mark.parametrize("name", CASES)
def test_gradients_are_the_slopes_of_the_networks_own_loss(name):
    net, target, rows = fitted(name)
    diagram = neurons(net, inputs=X[0], target=target, learning_rate=0.1, decimals=7).view.diagram
    cost = net.evaluate(X[:1], rows)["loss"]
    assert diagram.cost == pytest.approx(cost, rel=1e-4)
    dense = [call.layer for call in net.model.calls if isinstance(call.layer, L.Dense)]
    values, places = net.model.get_values(), list(net.model.parameters)
    for at, layer in zip(diagram.dense, dense, strict=True):
        for key, parameter in layer.parameters.items():
            direction = np.random.default_rng(at).normal(size=parameter.shape)
            net.model.set_values(
                [v + 1e-7 * direction if p is parameter else v for p, v in zip(places, values, strict=True)]
            )
            slope = (net.evaluate(X[:1], rows)["loss"] - cost) / 1e-7
            shown = diagram.columns[at].gradients[-1 if key == "b" else slice(-1)]
            assert (shown * direction).sum() == pytest.approx(slope, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    "settings", [{}, {"center": False}, {"scale": False}, {"gamma_initializer": "zeros"}, {"trainable": False}], ids=str
)
def test_batch_normalisation_has_gradients_and_takes_its_step(settings):
    net = chain(L.Dense(2), layer := L.BatchNormalization(**settings), L.Activation("tanh"), L.Dense(1))
    if "gamma_initializer" not in settings:
        net.fit(X, X[:, 0], 2, loss="squared_error", optimizer=tf.SGD(0.1), verbose=False)
    figure = neurons(net, inputs=X[0], target=3, learning_rate=0.5, decimals=6)
    column, cost = figure.view.diagram.columns[2], net.evaluate(X[:1], [3])["loss"]
    values, places = net.model.get_values(), list(net.model.parameters)
    names = [name for name in ("gamma", "beta") if name in layer.parameters]
    assert len(column.gradients) == len(names) and (column.updated is None) == (not layer.trainable)
    for row, name in enumerate(names):
        for unit, nudge in enumerate(1e-7 * np.eye(2)):
            at = places.index(layer.parameters[name])
            net.model.set_values([*values[:at], values[at] + nudge, *values[at + 1 :]])
            slope = (net.evaluate(X[:1], [3])["loss"] - cost) / 1e-7
            assert column.gradients[row, unit] == pytest.approx(slope, rel=1e-3, abs=1e-5)
            if layer.trainable:
                assert column.updated[row, unit] == pytest.approx(values[at][unit] - 0.5 * slope, abs=1e-3)
    assert ("γ" in words(figure)) == layer.scale


def test_a_drawn_dropout_says_its_rate():
    assert {"30% dropout", "12.5% dropout"} <= set(words(neurons([3, 4, 3], dropout=[0.3, 0.125], seed=0)))


@pytest.mark.parametrize("name", CASES)
def test_every_network_steps_forward_and_back_on_one_canvas(name):
    net, target, _ = fitted(name)
    notation = ["round", "square", "ng"][len(name) % 3]
    frames = tf.draw.steps(net, inputs=X[0], target=target, view="neurons", learning_rate=0.1, notation=notation).frames
    assert len({re.search('viewBox="(.*?)"', frame.svg)[1] for frame in frames}) == 1
    deltas = [sum(word.startswith("δ = ") and "∂" not in word for word in words(frame)) for frame in frames]
    assert deltas == sorted(deltas) and deltas[0] == 0 < deltas[-1]


@pytest.mark.peers
def test_gradients_agree_with_pytorch():
    torch = pytest.importorskip("torch")
    nn = torch.nn
    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 4), nn.Sigmoid(), nn.Linear(4, 3))
    nn.functional.cross_entropy(model(torch.tensor([[1.0, -2, 0.5]])), torch.tensor([2])).backward()
    figure = neurons(model, inputs=[1, -2, 0.5], target=2, gradients=True, decimals=6)
    for at, layer in enumerate(model[::2], 1):
        expected = torch.vstack([layer.weight.grad.T, layer.bias.grad]).ravel()
        np.testing.assert_allclose(np.array(printed(figure, "gradient", at), float), expected, atol=5e-6)


def small(value, decimals):
    digits = 3 if decimals > 3 else 2
    return rounded(value, max(decimals, digits - 1 - value.adjusted())) if value else value


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("sizes", [[2, 2, 1], [2, 2, 2], [3, 4, 4, 3]])
def test_the_key_follows_from_the_printed_numbers(sizes, seed):
    hidden = ["sigmoid", "tanh", "relu"][seed % 3]
    output = "linear" if seed % 4 == 0 else "softmax" if sizes[-1] > 1 else "sigmoid"
    net, y = with_biases(tf.Network(sizes, hidden, output, seed=seed), seed), [1, 0, 0][: sizes[-1]]
    key = neurons(net, inputs=[0.5, -1, 2][: sizes[0]], target=y, learning_rate=0.5, classes=[]).answer_key()
    decimals, layers = int(re.search(r"each answer to (\d)", " ".join(words(key)))[1]), range(1, len(sizes))
    if on_edges := tags(key):
        cells = [[[on_edges[(at - 1, i), (at, j)] for j in range(sizes[at])] for i in (0, 1, -1)] for at in layers]
        W, new, gradients = ([np.array(one)[..., part] for one in cells] for part in range(3))
    else:
        texts = [[str(one.text) for one in table.items if isinstance(one, Label)] for table in groups(key, "table of")]
        cells = [[read(text)[0] for text in table if re.match(r"−?\d", text)] for table in texts]
        W, gradients, new = (
            [np.reshape(one, (-1, sizes[at])) for at, one in enumerate(cells[part::3], 1)] for part in range(3)
        )
    a = [np.array([*printed(key, "value", at), 1]) for at in range(len(sizes))]
    for at in layers:
        exact = FUNCTIONS[net.activations[at - 1]](list(a[at - 1] @ W[at - 1]))
        assert [rounded(one, decimals) for one in exact] == list(a[at][:-1])
    delta = a[-1][:-1] - y
    for at in reversed(layers):
        delta = np.array([small(one, decimals) for one in delta])
        assert printed(key, "delta", at) == list(delta)
        assert [small(one, decimals) for one in np.outer(a[at - 1], delta).flat] == list(gradients[at - 1].flat)
        assert [rounded(one, decimals) for one in (W[at - 1] - gradients[at - 1] / 2).flat] == list(new[at - 1].flat)
        h = a[at - 1][:-1]
        delta = W[at - 1][:-1] @ delta * {"sigmoid": h * (1 - h), "tanh": 1 - h * h, "relu": (h > 0) * 1}[hidden]


def test_a_worksheet_keeps_the_givens_and_blanks_the_rest():
    said = set(words(neurons(mazur(), **STEP).worksheet()))
    assert {"0.05", "0.15", "0.6", "y1 = 0.01", "δ =", "J ="} <= said and INCOMPLETE not in said
    assert not any(answer in word for word in said for answer in ("0.5933", "0.2984", "0.1385", "0.0822", "0.3589"))


@pytest.mark.parametrize(
    "sizes", [[1, 1], [2, 1], [5, 1], [1, 1, 1, 1], [2, 2], [1, 3], [1, 2, 1], [2, 2, 1], [2, 2, 2]]
)
def test_each_tag_is_on_its_own_edge_alone(sizes):
    net = with_biases(tf.Network(sizes, "tanh", seed=0), 0)
    figure = neurons(net, inputs=X[0].tolist()[:1] * sizes[0], target=[1.5] * sizes[-1], learning_rate=0.1)
    assert len(tags(figure)) == net.parameter_count
    assert not any(one.bounds.meets(other.bounds) for one, other in combinations(groups(figure, "tag"), 2))


def test_a_large_network_shows_its_image_and_its_gradients_as_colours():
    net, x = tf.Network([784, 30, 10], "sigmoid", "softmax", seed=0), np.random.default_rng(0).random(784)
    figure = neurons(net, inputs=x, target=6, gradients=True)
    picture, _, last = (item.levels for item in leaves(figure.scene.items) if isinstance(item, Image))
    assert np.corrcoef(picture.ravel(), x)[0, 1] > 0.999 and picture.shape == (28, 28)
    assert last.shape == (30, 10) and (last[:, 6] < 0.5).all() and (np.delete(last, 6, 1) > 0.5).all()
    assert "y6 = 1" in words(figure)
    with pytest.raises(tf.Error, match="folded"):
        figure.worksheet()


def test_a_frozen_layer_takes_no_step():
    net = mazur()
    net.layers[0].trainable = False
    assert {edge[1].column: len(numbers) for edge, numbers in tags(neurons(net, **STEP)).items()} == {1: 2, 2: 3}


def test_the_steps_write_the_chain_rule_out():
    frames = tf.draw.steps(mazur(), inputs=[0.05, 0.1], target=[0.01, 0.99], view="neurons").frames
    said = ["\n".join(words(frame)) for frame in frames]
    assert "0.5933" not in said[0] and "0.5933" in said[1] and "0.2984" not in said[2] and "0.2984" in said[3]
    assert "= (0.7514 − 0.01) · 0.7514 · (1 − 0.7514) ≈ 0.1385" in said[4]
    assert "= 0.5933 · 0.1385 ≈ 0.0822" in said[5]
    assert "= (0.1385 · 0.4 + (−0.0381) · 0.5) · 0.5933 · (1 − 0.5933) ≈ 0.00877" in said[6]
    assert len(tf.draw.steps([3, 4, 4, 3], view="neurons").frames) == 12


def crossed_out(figure):
    return {item.key for item in leaves(figure.scene.items) if isinstance(item, Circle) and item.role == "unused"}


def test_dropout_crosses_units_out_and_takes_their_edges_and_gradients():
    net = chain(L.Dense(4, "tanh"), L.Dropout(0.5), L.Dense(1))
    draws = [crossed_out(neurons(net, dropout=True, seed=seed)) for seed in range(20)]
    assert len({frozenset(draw) for draw in draws}) > 5 and 25 < sum(map(len, draws)) < 55
    seed, out = next((seed, draw) for seed, draw in enumerate(draws) if len(draw) == 2)
    figure = neurons(net, inputs=X[0], target=1, gradients=True, dropout=True, seed=seed, decimals=6)
    assert crossed_out(figure) == out
    assert not any(set(item.ends) & out for item in leaves(figure.scene.items) if isinstance(item, Arrow))
    h = np.tanh(X[0] @ net.weights[0]) * [2 * ((1, place) not in out) for place in range(4)]
    expected = (h @ net.weights[1] - 1) * [*h, 1]
    np.testing.assert_allclose(np.array(printed(figure, "gradient", 2), float), expected, atol=1e-4)


def test_dropout_comes_from_the_last_fit_too():
    (net := tf.Network([3, 8, 8, 1], seed=0)).fit(X, X[:, 0], 1, dropout=[0, 0.9], verbose=False)
    assert {unit.column for unit in crossed_out(neurons(net, dropout=True))} == {2}


def test_skips_are_arcs_that_can_be_marked():
    figure = neurons(CASES["skip"][0]()).mark("skip")
    (arc,) = (item for item in leaves(figure.scene.items) if isinstance(item, Arrow) and item.curved)
    assert arc.role == "mark" and words(figure).count("+") == 2
    assert arc.bounds.top < min(float(circle.get("cy")) for circle in elements(figure, "circle"))


def test_ngs_weights_have_a_row_for_each_unit():
    net = tf.Network([3, 2], seed=0)
    assert "W[1] is [2 × 3]" in words(neurons(net, notation="ng", annotate=["shapes"]))
    figure = neurons(net, inputs=[1, 2, 4], target=[0, 0], gradients=True, notation="ng", weights="table")
    first_row = np.array(printed(figure, "gradient", 1)[:4], float)
    np.testing.assert_allclose(first_row / first_row[-1], [1, 2, 4, 1], rtol=0.01)


def test_class_names_stay_text():
    figure = neurons(tf.Network([1, 5], output="softmax"), inputs=[1], target=0, classes=AWKWARD_NAMES)
    assert "größe σ 名前" in words(figure)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inputs": X[0], "gradients": True}, "target="),
        ({"target": "ant"}, "inputs="),
        ({"inputs": X[0], "target": "dog"}, "ant.*dog"),
        ({"inputs": X[0], "target": [1, 0]}, "the target is"),
        ({"inputs": X[0], "target": [1, 1, 0]}, "sum to 1"),
        ({"inputs": X[0], "target": [np.nan, 1, 0]}, "missing"),
        ({"inputs": X[0], "target": "ant", "learning_rate": -1}, "learning_rate"),
        ({"inputs": X[0], "target": "ant", "loss": "hinge"}, "hinge"),
        ({"inputs": X[0], "image": True}, "image"),
        ({"dropout": True}, "no dropout"),
        ({"dropout": [0.5] * 5}, "2 hidden layers"),
        ({"dropout": 1}, "dropout"),
    ],
)
def test_bad_arguments_name_the_cause(options, cause):
    net = CASES["labels"][0]()
    net.classes = np.unique(KINDS)
    with pytest.raises(tf.Error, match=cause):
        neurons(net, **options)


def test_other_layers_point_to_the_block_view():
    with pytest.raises(tf.Error, match=r"'norm'.*tf\.draw\.layers"):
        neurons(chain(L.Dense(2), L.LayerNormalization(name="norm"), L.Dense(1)))


@pytest.mark.browser
@pytest.mark.parametrize("name", CASES)
def test_nothing_overlaps_in_a_browser(name, layout_faults):
    net, target, _ = fitted(name)
    options = {"inputs": X[0], "target": target, "learning_rate": 0.1}
    figure, frames = neurons(net, **options), tf.draw.steps(net, view="neurons", **options).frames
    for picture in (figure, *frames[1::3], *([] if figure.remarks.obstacle else [figure.worksheet()])):
        assert layout_faults(picture.svg) == []
