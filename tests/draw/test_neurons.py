import base64
import math
import re

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tests.draw.pictures import centres, elements, numbers, words, worked_neuron
from tfmini.draw.scene import Arrow, Box, leaves
from tfmini.draw.scene.placement import cuts

neurons = tf.draw.neurons
THREE, FOUR = (141, 218, 295), (105, 178, 251, 325)
SLIDE = [(x, y) for x, ys in ((198, THREE), (302, FOUR), (406, FOUR), (514, THREE)) for y in ys]
CLASSICAL = [(260, 178), (260, 254), (260, 330), (438, 254)]


@pytest.fixture(autouse=True)
def own_graph():
    with tf.Graph().as_default():
        yield


def assert_at(figure, expected):
    assert max(math.dist(a, b) for a, b in zip(centres(figure), sorted(expected), strict=True)) < 1


@pytest.mark.parametrize(
    "annotate", [[], ["activations", "weights"], ["layers", "net_inputs", "activations", "weights"]]
)
def test_the_network_is_the_slides(annotate):
    figure = neurons(tf.Network([3, 4, 4, 3], activation="sigmoid"), annotate=annotate)
    assert_at(figure, SLIDE)
    circles = elements(figure, "circle")
    assert [circle.get("fill") for circle in circles] == ["#84AEAD"] * 3 + ["#D06930"] * 8 + ["#344C5E"] * 3
    assert {circle.get("r") for circle in circles} == {"30.5"}
    assert [(line.get("stroke"), line.get("stroke-width")) for line in elements(figure, "line")] == [
        ("#9AB803", "1")
    ] * 46
    assert words(figure)[:14] == ["x1", "x2", "x3", *"σ" * 8, "ŷ1", "ŷ2", "ŷ3"]


def test_a_single_layer_stays_orange():
    assert [circle.get("fill") for circle in elements(neurons([3, 4]), "circle")][3:] == ["#D06930"] * 4


def test_the_classical_neuron_is_the_slides():
    figure = neurons(worked_neuron(), bias=True)
    assert_at(figure, CLASSICAL)
    assert words(figure) == ["x1", "x2", "+1", "a"]
    assert len(elements(figure, "line")) == 6  # no arrow enters +1
    assert_at(neurons([2, 2], bias=True), [*CLASSICAL[:3], (438, 214), (438, 287)])


def test_the_worked_neuron():
    a = worked_neuron()
    figure = neurons(a, tf.Session(a.graph), inputs=[0.5, 1.0])
    assert_at(figure, CLASSICAL)
    the_sum = "z = (0.5 · −40) + (1.0 · 5) + (1.0 · 5) = −10"
    assert words(figure) == ["x1", "x2", "+1", "σ", "0.5", "1.0", "1.0", "≈ 0.0", "−40", "5", "5", the_sum]


def test_the_observation_may_come_as_a_feed():
    a = worked_neuron()
    feeds = {a.graph.nodes["Inputs"]: [[0.5, 1.0]]}
    assert neurons(a, feed_dict=feeds).svg == neurons(a, inputs=feeds).svg == neurons(a, inputs=[0.5, 1]).svg


def test_the_worked_neuron_builds_up_without_moving():
    a = worked_neuron()
    first = neurons(a, inputs=[0.5, 1], values=["inputs"], weights="none")
    last = neurons(a, inputs=[0.5, 1], values=["inputs", "sums", "functions", "activations"])
    assert words(first) == ["x1", "x2", "+1", "σ", "0.5", "1.0", "1.0"]
    assert "a = σ(−10) ≈ 0.0" in words(last)
    assert centres(first) == centres(last)


def test_the_basic_neuron():
    figure = (
        neurons([3, 1], style="basic").callout("input", "in").callout("activation", "body").callout("output", "out")
    )
    (circle,) = elements(figure, "circle")
    assert (circle.get("r"), circle.get("fill")) == ("94.5", "#9BB808")
    assert [group[0].get("stroke") for group in elements(figure, "g") if group.get("opacity") == "0.75"] == [
        "#D06930"
    ] * 4
    assert words(figure) == ["activation", "function", "in", "body", "out"]


@pytest.mark.parametrize(
    ("notation", "expected"),
    [
        ("round", "l(1) l(2) l(3) a(1) a(2) a(3) z(2) z(3) W(1) W(2)"),
        ("square", "l[0] l[1] l[2] a[0] a[1] a[2] z[1] z[2] W[1] W[2]"),
    ],
)
def test_each_notation_has_its_index_shift(notation, expected):
    figure = neurons([2, 2, 1], annotate=["layers", "activations", "weights", "net_inputs"], notation=notation)
    assert sorted(words(figure)[5:]) == sorted(expected.split())


def test_the_notes_name_units_in_their_circles():
    assert words(neurons([2, 2, 1], notation="square")) == ["x1", "x2", "a1[1]", "a2[1]", "a1[2]"]


def test_symbols_on_edges():
    assert words(neurons([2, 1], weights="symbols"))[-3:] == ["W1", "W2", "b"]
    assert words(neurons([1, 2], weights="symbols"))[-4:] == ["W11", "b1", "W12", "b2"]
    assert words(neurons([1, 2], weights="symbols", notation="square"))[-4:] == ["w11[1]", "b1[1]", "w21[1]", "b2[1]"]


def test_each_number_lies_on_its_own_edge():
    W = np.arange(11.0, 23.0).reshape(3, 4)
    figure = neurons(tf.placeholder(tf.float64, [None, 3]) @ tf.var(W), weights="numbers")
    at = centres(figure)
    labels = {text.text: numbers(text, "x", "y") for text in elements(figure, "text")}
    for (i, j), weight in np.ndenumerate(W):
        (x, y), (ax, ay), (bx, by) = labels[f"{weight:.0f}"], at[i], at[3 + j]
        assert y - 4 == pytest.approx(np.interp(x, [ax + 30.5, bx - 30.5], [ay, by]), abs=1)


def test_rows_and_columns_draw_alike():
    W, b = np.array([[1.0, 2, 3], [4, 5, 6]]), np.array([7.0, 8, 9])
    rows = tf.tanh(tf.placeholder(tf.float64, [None, 2]) @ tf.var(W) + tf.var(b))
    columns = tf.tanh(tf.var(b[:, None]) + tf.var(W).T @ tf.placeholder(tf.float64, [2, None]))
    assert neurons(rows, inputs=[1, -2]).svg == neurons(columns, inputs=[1, -2]).svg


def test_dropout_is_named_and_a_missing_bias_is_not_drawn():
    hidden = tf.relu(tf.placeholder(tf.float32, [None, 2]) @ tf.var(np.ones((2, 3), "float32")))
    figure = neurons(tf.dense(tf.dropout(hidden, 0.5), 1), bias=True)
    assert words(figure).count("+1") == 1
    assert "then dropout" in words(figure)


def test_a_graph_that_neurons_cannot_show_names_the_node_in_the_way():
    x = tf.placeholder(tf.float32, [None, 2])
    with pytest.raises(tf.Error, match=r"gate.*tf\.draw\.layers"):
        neurons(tf.dense(tf.multiply(tf.dense(x, 2, "relu"), x, name="gate"), 1))


def test_wide_layers_fold():
    figure = neurons([784, 300, 100, 10])
    assert len(centres(figure)) == 20
    assert words(figure).count("⋮") == 4
    assert {"x1", "x784", "ŷ10", "784 inputs", "300 units", "100 units", "10 outputs"} <= set(words(figure))
    assert len(centres(neurons([12, 10], max_units=12))) == 22


def test_a_folded_layer_is_as_tall_as_a_whole_one():
    at = centres(neurons([16, 8]))
    assert (len(at), at[0][1], at[6][1]) == (7 + 8, at[7][1], at[-1][1])


def test_letters_stand_for_sizes():
    figure = neurons([5, 4], letters=["p", "K"], notation="square", annotate=["shapes"])
    assert {"xp", "aK[1]", "K outputs", "X is [p × m]", "W[1] is [p × K]"} <= set(words(figure))


def test_a_trained_network_shows_its_names_and_its_own_numbers():
    frame = pd.DataFrame({"height": [150, 160, 180, 190], "age": [10, 30, 20, 40]})
    network = tf.Network([2, 3, 2], output="softmax", scale="standard", seed=0)
    network.fit(frame, ["short", "short", "tall", "tall"], epochs=3, verbose=False)
    shown = words(neurons(network, inputs=frame.iloc[0]))
    assert {"height", "age", "short", "tall", "150 → −1.26", "10.0 → −1.34"} <= set(shown)
    assert {f"{p:.2f}" for p in network.predict(frame[:1])[0]} <= set(shown)
    assert "height" not in words(neurons(network, features=[]))


def test_lines_and_fill_follow_the_numbers():
    a = tf.tanh(tf.placeholder(tf.float32, [None, 1]) @ tf.var([[-4.0, 2.0, 0.0]]))
    figure = neurons(a, inputs=[9], weights="lines")
    groups = {group.get("aria-label"): group for group in elements(figure, "g")}
    edges = [(float(edge[0].get("stroke-width")), edge[0].get("stroke")) for edge in groups["weights 1"]]
    assert edges == [(0.4, "#D06930"), (2.7, "#D06930"), (5, "#2F6C99")]
    assert [circle.get("fill") for circle in elements(figure, "circle")][1:] == ["#2F6C99", "#D06930", "#FFFFFF"]
    assert {"weight", "activation", "−4", "4", "−1", "1"} <= set(words(figure))


@pytest.mark.parametrize("weights", ["numbers", "lines"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_diverged_network_still_draws(weights):
    a = tf.placeholder(tf.float32, [None, 2]) @ tf.var([[np.nan, 1.0], [np.inf, np.inf]])
    figure = neurons(a, inputs=[1, 1], weights=weights, values=["activations", "sums", "functions", "fill"])
    assert {"NaN", "∞"} <= set(words(figure))
    assert not re.search(r'"[^"]*\b(nan|inf)\b', figure.svg)


def test_a_worksheet_hides_what_its_key_shows():
    figure = neurons(worked_neuron(), inputs=[0.5, 1])
    sheet, key = figure.worksheet(), figure.answer_key()
    assert "−10" not in "".join(words(sheet))
    assert set(words(key)) - set(words(sheet)) == {"≈ 0.0", "z = (0.5 · −40) + (1.0 · 5) + (1.0 · 5) = −10"}
    assert centres(sheet) == centres(key)
    assert [text.get("fill") for text in elements(key, "text") if text.text == "≈ 0.0"] == ["#C00000"]
    with pytest.raises(tf.Error, match="inputs"):
        neurons([2, 1]).worksheet().save("never.svg")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"annotate": ["activation"]}, "'activations'"),
        ({"session": [1, 2, 3]}, "inputs="),
        ({"notation": "curly"}, "'round', 'square'"),
        ({"weights": True}, "'numbers'"),
        ({"theme": "sepia"}, "high_contrast"),
        ({"values": ["sums"]}, "inputs="),
        ({"inputs": [1, 2]}, "3 numbers"),
        ({"features": ["a", "b"]}, "2 names"),
        ({"letters": ["p"]}, "3 columns"),
        ({"max_units": 1}, "at least 2"),
        ({"style": "basic"}, "one neuron"),
        ({"max_units": 500}, "lower max_units"),
        ({"max_units": 40, "weights": "numbers"}, "lines"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(tf.Error, match=cause):
        neurons([3, 300, 200], **options)


@pytest.mark.parametrize("weights", ["symbols", "numbers"])
@pytest.mark.parametrize("sizes", [[2, 2, 1], [2, 3, 2], [3, 2]])
def test_each_tag_lies_on_one_edge_and_no_other(sizes, weights):
    items = list(leaves(tf.draw.neurons(tf.Network(sizes, seed=0), weights=weights).scene.items))
    edges = [tuple(item.points) for item in items if isinstance(item, Arrow)]
    under = [[edge for edge in edges if cuts(edge, 0, tag.bounds)] for tag in items if isinstance(tag, Box)]
    assert all(len(found) == 1 for found in under) and len({found[0] for found in under}) == len(under) >= 6


def test_a_layers_function_is_not_written_under_the_bias_node():
    figure = tf.draw.neurons(tf.Network([2, 2, 1], activation="tanh"), inputs=[1, 0], notation="square")
    (name,) = (text for text in elements(figure, "text") if text.text == "tanh")
    assert float(name.get("y")) < min(y for _, y in centres(figure))


def test_a_notebook_gets_an_image_that_survives_its_sanitiser():
    figure = tf.draw.neurons([2, 1])
    assert figure._repr_html_().startswith('<img alt="A neuron"')
    assert base64.b64encode(figure.svg.encode()).decode() in figure._repr_html_()


def test_values_that_dropout_changes_are_shown_before_and_after():
    x = tf.placeholder(tf.float32, [None, 1])
    hidden = tf.dropout(tf.relu(x @ tf.var([[3.0] * 6])), 0.5, seed=0)
    said = words(figure := tf.draw.neurons(hidden @ tf.var([[1.0]] * 6), inputs=[1]))
    kept, dropped = said.count("3.0 → 6.0"), [one.get("fill") for one in elements(figure, "circle")].count("#F2F2F2")
    assert kept + dropped == 6 and f"{6 * kept}.0" in said


@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize("digit", [0, 3, 6, 9])
def test_a_folded_layer_shows_the_digit_that_won_under_its_own_number(digit, one_hot):
    net = tf.Network([1, 2, 10], output="softmax", seed=0)
    net.fit(np.zeros((10, 1)), np.eye(10) if one_hot else range(10), epochs=1, verbose=False)
    net.biases = [np.zeros(2), 9 * np.eye(10)[digit]]
    figure = neurons(net, inputs=[0], weights="none").mark(f"y{digit}")
    heights = {word: numbers(text, "y")[0] for word, text in zip(words(figure), elements(figure, "text"), strict=True)}
    assert net.classify([0]) == [digit] and "ŷ10" not in heights
    assert heights[f"ŷ{digit}"] == pytest.approx(heights[str(digit)], abs=5)
    assert 0 < heights[f"ŷ{digit}"] - heights["≈ 1.0"] < 70


def test_a_folded_layer_of_sigmoids_shows_each_that_says_yes():
    a = tf.sigmoid(tf.placeholder(tf.float32, [None, 1]) @ tf.var([[2.0 * (j in (4, 11)) - 1 for j in range(20)]]))
    said = words(neurons(a, inputs=[1], labels="activations"))
    assert " ".join(word for word in said if word[0] in "a⋮") == "a1(2) a2(2) ⋮ a5(2) ⋮ a12(2) ⋮ a20(2)"


def test_a_sure_class_has_the_full_colour_beside_a_large_relu():
    hidden = tf.relu(tf.placeholder(tf.float32, [None, 1]) @ tf.var([[50.0]]))
    figure = neurons(tf.softmax(hidden @ tf.var([[1.0, -1.0]])), inputs=[1], weights="lines")
    assert [circle.get("fill") for circle in elements(figure, "circle")][1:] == ["#D06930", "#D06930", "#FFFFFF"]


def test_ten_outputs_with_no_classes_are_numbered_as_the_digits():
    net = tf.Network([2, 10], output="softmax", seed=0)
    net.weights, net.biases = [np.zeros((2, 10))], [9 * np.eye(10)[6]]
    assert "ŷ6" in words(tf.draw.neurons(net, inputs=[1, 2]))
    assert "ŷ7" in words(tf.draw.neurons(net, inputs=[1, 2], classes=[]))
