import numpy as np
import pytest

import tfmini as tf
from tfmini.draw.opview.backprop import backpropagate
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
    assert notes[-3] == "∂matmul/∂X = Wᵀ\n∂matmul/∂W = Xᵀ"
    assert notes[-2:] == ["∂sigmoid/∂matmul = 0.25 each", "∂reduce_mean/∂sigmoid = 0.25 each"]
    jacobian = labels(tf.draw.graph(tf.softmax(tf.var([0.0, 0.0], name="z")), gradients=True), "note")[-1]
    assert jacobian.split() == ["∂softmax/∂z", "=", "[0.25,", "−0.25]", "[−0.25,", "0.25]"]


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
    backprop = backpropagate(diagram, values)
    for node in (node for node in diagram.nodes if node.op.key != "constant"):
        up, down = (session.run(output, {node: values[node] + step}) for step in (1e-6, -1e-6))
        arriving = sum(backprop.shares[link].sum() for link in diagram.out_of[node])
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
