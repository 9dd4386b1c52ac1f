import re

import numpy as np
import pytest

import tfmini as tf
from tfmini.draw.opview.backprop import BackwardPass
from tfmini.draw.opview.diagram import Diagram
from tfmini.draw.scene import Arrow, Box, Circle, Label, leaves


def labels(figure, role):
    return [str(item.text) for item in figure.scene.items if isinstance(item, Label) and item.role == role]


def test_a_worked_example(expression):
    figure = tf.draw.graph(expression, gradients=True)
    assert labels(figure, "note") == ["−2", "5", "3", "−4", "−12", "∂q/∂x = 1\n∂q/∂y = 1", "∂f/∂q = −4\n∂f/∂z = 3"]
    assert labels(figure, "gradient") == ["−4", "−4", "−4", "3", "1"]
    back = [item for item in figure.scene.items if isinstance(item, Arrow) and item.role == "gradient"]
    assert len(back) == 5 and all(arrow.points[-1][0] < arrow.points[0][0] for arrow in back)


def test_gradients_add_up_where_a_node_is_used_twice():
    x = tf.var(3.0, name="x")
    figure = tf.draw.graph(x * x - x, gradients=True)
    assert "total: 3 + 3 + (−1) = 5" in labels(figure, "note")


def test_local_derivatives_of_arrays():
    X, W = tf.var(np.eye(2), name="X"), tf.var(np.zeros((2, 2)), name="W")
    notes = labels(tf.draw.graph(tf.reduce_mean(tf.sigmoid(X @ W)), gradients=True), "note")
    assert notes[-3] == "∂out/∂X = Wᵀ\n∂out/∂W = Xᵀ"
    assert notes[-2:] == ["∂out/∂in = 0.25 each", "∂out/∂in = 0.25 each"]
    jacobian = labels(tf.draw.graph(tf.softmax(tf.var([0.0, 0.0], name="z")), gradients=True), "note")[-1]
    assert jacobian.split() == ["∂out/∂z", "=", "[0.25,", "−0.25]", "[−0.25,", "0.25]"]


def test_the_gradient_of_a_source_is_the_engines_stable_one():
    z = tf.var(-200.0, name="z")
    assert labels(tf.draw.graph(tf.log(tf.sigmoid(z)), gradients=True), "gradient")[0] == "1"


def test_no_gradient_passes_a_stop_and_a_fed_node_is_a_source():
    x = tf.var(2.0, name="x")
    assert labels(tf.draw.graph(tf.stop_gradient(x) * x, gradients=True), "gradient") == ["2", "2", "1"]
    inner = tf.exp(x)
    assert labels(tf.draw.graph(inner * 3, feed_dict={inner: 7}, gradients=True), "gradient") == ["3", "1"]


@pytest.mark.parametrize("seed", range(8))
def test_what_flows_back_from_a_node_sums_to_its_finite_difference(random_graph, seed):
    output, session = random_graph(seed), tf.Session(tier="interpreter")
    diagram, values = Diagram([output], collapse=False), session.evaluate(output)
    backprop = BackwardPass(diagram, values, [n for n in diagram.nodes if n.inputs], ()).run(values)
    for node in (node for node in diagram.nodes if node.op.key != "constant"):
        up, down = (session.run(output, {node: values[node] + step}) for step in (1e-6, -1e-6))
        arriving = sum(backprop.vjps[link].sum() for link in diagram.out_of[node])
        assert arriving == pytest.approx((up - down) / 2e-6, rel=1e-4, abs=1e-7)


def test_the_worksheet_keeps_what_is_given_and_the_layout_of_its_key(expression):
    figure = tf.draw.graph(expression, gradients=True)
    sheet, key = figure.worksheet(), figure.answer_key()
    assert labels(sheet, "note") + labels(sheet, "gradient") == ["−2", "5", "−4", "1"]
    assert "12" not in "".join(str(item.text) for item in leaves(sheet.scene.items) if isinstance(item, Label))
    boxes = [item for item in leaves(sheet.scene.items) if isinstance(item, Box)]
    # Two values, four gradients, and a box for each of the four local derivatives.
    assert sorted(box.role for box in boxes) == ["blank"] * 6 + ["blank gradient"] * 4
    assert len("\n".join(labels(key, "mark")).splitlines()) == 10
    assert all(box.width >= 39.9 and box.height >= 19.9 for box in boxes)
    assert {"q\n+", "f\n×"} < {str(item.text) for item in leaves(sheet.scene.items) if isinstance(item, Circle)}
    places = [[(c.x, c.y) for c in leaves(one.scene.items) if isinstance(c, Circle)] for one in (sheet, key)]
    assert places[0] == places[1]


@pytest.mark.parametrize(
    "build",
    [
        lambda x: tf.concat([x, x], 0)[1:, ::-1],
        lambda x: tf.gather(x, [1, 1]) * tf.one_hot(tf.argmax(x, 1), 2),
        lambda x: tf.reshape(x, tf.shape(x)[:1] * 2),
        lambda x: tf.stack([x, x.T]) ** 2,
        lambda x: tf.where(x > 2, tf.log(x - 2), 1 / (x - 1)),
        lambda x: tf.dropout(x, 0.5, seed=0),
        lambda x: tf.reduce_sum(x[:0] * 2),
        lambda x: tf.gradients(tf.reduce_sum(tf.tanh(x)), x)[0],
        lambda x: [tf.reduce_max(x), x > 0, x, tf.identity(tf.constant("a $}"))],
        lambda x: tf.cast(tf.cast(x, tf.int32) * 2, tf.float32) + tf.assign(tf.var(0.0), tf.reduce_mean(x)) * x,
    ],
)
@pytest.mark.parametrize("collapse", [False, True])
@pytest.mark.filterwarnings("error")
def test_ops_of_every_kind_go_forward_and_back(build, collapse):
    x = tf.var([[1.0, 2.0], [3.0, 4.0]], name="x")
    with tf.name_scope("part"):
        outputs = build(x)
    figure = tf.draw.graph(outputs, shapes="letters", gradients=True, collapse=collapse)
    assert labels(figure, "gradient") and "[1, 2]" in figure.worksheet().svg
    assert tf.draw.steps(outputs, collapse=collapse).frames[-1].caption.startswith("The gradient")


def test_the_only_gradients_of_a_picture_go_without_their_number(expression):
    variables = tf.topological_order(expression)[:2]
    first, second = (tf.gradients(expression, variables) for _ in range(2))
    assert ">gradients<" in tf.draw.graph(second).svg and ">gradients_1<" in tf.draw.graph([first, second]).svg


def test_each_exit_of_a_gradient_graph_names_its_variable(neuron):
    by_W, by_b = tf.gradients(neuron.a, [neuron.W, neuron.b])
    items = tf.draw.graph([by_W, by_b]).scene.items
    tips = {item.ends[0]: item.points[-1] for item in items if isinstance(item, Arrow) and item.ends[1] is None}
    heights = {str(item.text): item.y for item in items if isinstance(item, Label) and item.role == "gradient"}
    assert heights == {"∂/∂W": tips[by_W][1], "∂/∂b": tips[by_b][1]}
    assert labels(tf.draw.graph([by_W, by_b], collapse=True), "gradient") == ["∂/∂W\n∂/∂b"]


def test_a_local_derivative_that_is_not_the_total_one_says_what_it_holds_fixed():
    u, v = tf.var(3.0, name="u"), tf.var(4.0, name="v")
    notes = labels(tf.draw.graph(tf.multiply(u, tf.add(u, v, name="sum"), name="g"), gradients=True), "note")
    assert {"∂g/∂u (sum fixed) = 7\n∂g/∂sum = 3", "total: 3 + 7 = 10"} <= set(notes)


def test_an_arrow_into_a_collapsed_scope_carries_the_gradient_of_all_its_uses():
    x = tf.var(3.0, name="x")
    with tf.name_scope("part"):
        y = x * x + x
    assert labels(tf.draw.graph(y, gradients=True, collapse=True), "gradient") == ["7", "1"]


@pytest.mark.parametrize("draw", [tf.draw.graph, tf.draw.steps])
@pytest.mark.parametrize(
    "build",
    [
        lambda z: tf.softmax(z + 1),
        lambda z: tf.softmax(z * 20),
        lambda z: 100 * tf.softmax(tf.tile(z, [3])),
        lambda z: tf.exp(z) / tf.reduce_sum(tf.exp(z)),
        lambda z: z - tf.reduce_mean(z),
        lambda z: [tf.softmax(z), tf.reduce_sum(z)],
    ],
)
def test_outputs_whose_sum_is_constant_ask_for_a_target_or_an_output(draw, build):
    with pytest.raises(tf.Error, match=r"target=.*output="):
        draw(build(tf.var([0.3, -1.1, 0.7])), gradients=True)


def test_what_cancels_is_shown_as_0():
    z = tf.var([0.3, -1.1, 0.7], name="z")
    assert labels(tf.draw.graph(tf.reduce_sum(tf.softmax(z)), gradients=True), "gradient")[0] == "[0, 0, 0]"
    assert labels(tf.draw.graph(tf.var(0.1) + 0.6 - 0.7, tf.Session()), "note")[-1] == "0"
    assert labels(tf.draw.graph(tf.relu(z - 5), gradients=True), "gradient")[0] == "[0, 0, 0]"
    shifted = z + tf.var(0.37, name="b")
    figure = tf.draw.graph(tf.reduce_sum(tf.square(shifted - tf.reduce_mean(shifted))), gradients=True)
    assert labels(figure, "gradient")[1] == "0"


def test_digits_are_added_where_three_would_lose_the_result():
    assert labels(tf.draw.graph(tf.var(1.00412345) - 1, tf.Session()), "note") == ["1.004", "0.004"]
    figure = tf.draw.graph(1 - tf.sigmoid(tf.var(10.0)), tf.Session())
    assert labels(figure, "note") == ["10", "0.99995", "4.5398e−5"] and "more digits" in figure.svg


def numbers_in(text):
    return [float(number) for number in re.findall(r"-?[\d.]+(?:e-?\d+)?", text.replace("−", "-"))]


@pytest.mark.parametrize(
    ("output", "y", "options", "by_bias"),
    [
        ("softmax", ["a", "b", "c"], {"target": "b"}, lambda p: p - [0, 1, 0]),
        ("softmax", [5, 6, 7], {"target": [0, 0, 1]}, lambda p: p - [0, 0, 1]),
        ("softmax", [5, 6, 7], {"output": 5}, lambda p: p[0] * ([1, 0, 0] - p)),
        ("softmax", np.eye(3), {"output": 2}, lambda p: p[2] * ([0, 0, 1] - p)),
        ("sigmoid", ["no", "yes", "no"], {"target": "no"}, lambda p: p),
        ("sigmoid", [0, 1, 1], {"target": 1}, lambda p: p - 1),
        ("sigmoid", [[1, 1], [0, 1], [0, 0]], {"target": [1, 0]}, lambda p: p - [1, 0]),
        ("linear", [0.5, 2.0, 3.5], {"target": 2.5}, lambda p: p - 2.5),
    ],
)
def test_a_target_gives_the_gradients_of_the_cost_and_an_output_its_own(output, y, options, by_bias):
    net = tf.Network([2, 3 if output == "softmax" else np.ndim(y)], output=output, seed=0)
    net.fit([[0, 1], [1, 0], [1, 1]], y, epochs=1, verbose=False)
    names = list(net.graph.nodes)
    caption = tf.draw.steps(net, inputs=[1, 2], **options).frames[-1].caption
    shown = numbers_in(re.search(r"(\[[^][]*\]|\S+) for b", caption)[1])
    np.testing.assert_allclose(shown, by_bias(net.predict([1, 2])[0]), rtol=0.03, atol=0.002)
    assert list(net.graph.nodes) == names


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": 3}, "0 to 2"),
        ({"output": "cat"}, "0 to 2"),
        ({"target": [1, 0]}, r"target is \[2\]"),
        ({"target": [0, 7, 0]}, "from 0 to 1"),
        ({"target": 0, "output": 0}, "not both"),
        ({"target": 0, "inputs": None}, "feed"),
    ],
)
def test_a_bad_target_or_output_names_the_cause(options, cause):
    with pytest.raises(tf.Error, match=cause):
        tf.draw.graph(tf.Network([2, 3], output="softmax"), **{"inputs": [1, 2]} | options)


def test_a_shortened_array_keeps_its_largest_number():
    said = labels(tf.draw.graph(tf.softmax(tf.var(9 * np.eye(10)[6])), output=6, gradients=True), "note")
    assert said[:2] == ["[0, …, 9 at 6, …, 0]", "[0.000123, …, 0.999 at 6, …, 0.000123]"]


@pytest.mark.parametrize("gap", [20, 40, 80, 120, 2000])
def test_a_softmax_that_is_sure_and_wrong_has_its_gradient(gap):
    z = tf.var([0.0, gap, 1.0], name="z")
    by_z = numbers_in(labels(tf.draw.graph(tf.softmax(z), target=0, gradients=True), "gradient")[0])
    np.testing.assert_allclose(by_z, [-1, 1, 0], atol=0.01)


def test_a_file_has_the_cost_that_its_network_was_trained_on(tmp_path):
    net = tf.Network([2, 3], output="softmax", seed=0)
    net.fit([[0, 1], [1, 0], [1, 1]], [0, 1, 2], loss="squared_error", epochs=1, verbose=False)
    net.save(tmp_path / "net.npz")
    of_file, of_net = (tf.draw.graph(one, inputs=[1, 2], target=1).svg for one in (tmp_path / "net.npz", net))
    assert of_file == of_net and ">x²<" in of_file
