import math
import re
import xml.etree.ElementTree as ET
from itertools import pairwise

import numpy as np
import pytest

import tfmini as tf
from tfmini import layers as L
from tfmini.draw.scene import Arrow, Box, Circle, Label, leaves


def parts(figure, kind):
    return [item for item in leaves(figure.scene.items) if isinstance(item, kind)]


def words(figure, kind=(Circle, Box, Label)):
    return [str(item.text) for item in parts(figure, kind) if item.text]


def tags(figure, name):
    return list(ET.fromstring(figure.svg).iter(f"{{http://www.w3.org/2000/svg}}{name}"))


def training_step():
    x, y = tf.placeholder(tf.float32, [None, 2], name="x"), tf.placeholder(tf.float32, [None, 1], name="y")
    output = tf.dense(tf.dense(x, 4, "tanh", name="hidden"), 1, "sigmoid", name="output")
    with tf.name_scope("loss"):
        loss = -tf.reduce_mean(y * tf.log(output) + (1 - y) * tf.log(1 - output))
    return tf.Adam(0.01).minimize(loss)


def test_one_neuron_is_the_lectures_figure(neuron):
    figure = tf.draw.graph(neuron.a)
    circles = {(float(c.get("cx")), float(c.get("cy"))): (c.get("fill"), c.get("r")) for c in tags(figure, "circle")}
    assert circles == {
        (167, 280): ("#84AEAD", "32.35"),
        (327, 150): ("#E1ECEC", "32.35"),
        (332, 281): ("#84AEAD", "32.35"),
        (443, 206): ("#D06930", "32.35"),
        (557, 206): ("#9BB808", "32.35"),
    }
    (box,) = parts(figure, Box)
    assert (box.x, box.y, box.width, box.height, box.role) == (174, 150, 113, 48, "placeholder")
    assert words(figure) == ["Inputs", "W\nvar", "matmul", "b\nvar", "add", "activation"]
    tips = [arrow.points[-1] for arrow in parts(figure, Arrow)]
    assert np.allclose(tips, [(290, 150), (299, 173), (409, 189), (411, 227), (516, 206), (632, 206)], atol=1.5)


def test_a_chain_of_layers_repeats_the_motif():
    figure = tf.draw.graph(tf.Network([3, 4, 4, 3], output="softmax"))
    centres = np.array([(c.x, c.y) for c in parts(figure, Circle)]).reshape(3, 5, 2)
    assert np.allclose(centres - centres[:, :1], [(0, 0), (160, -130), (165, 1), (276, -74), (390, -74)])
    assert sum(box.frame for box in parts(figure, Box)) == 3


def ordinals(figure, user):
    """For each input of `user`, the words of the label that is nearest to the head of its arrow."""
    labels = [label for label in parts(figure, Label) if re.fullmatch(r"\d+(st|nd|rd|th)ᵀ?", str(label.text))]
    heads = {arrow.ends[0]: arrow.at(0.75)[0] for arrow in parts(figure, Arrow) if arrow.ends[1] is user}
    nearest = (min(labels, key=lambda label: math.dist((label.x, label.y), heads[node])) for node in user.inputs)
    return [str(label.text) for label in nearest] if labels else []


ORDERED = [tf.subtract, tf.divide, tf.pow, tf.mod, tf.less, tf.matmul, tf.xlogy, tf.matrix_solve, tf.assign]
ORDERED += [tf.greater_equal, lambda a, b: tf.concat([a, b], 0), tf.op()(lambda a, b: a + 2 * b)]


@pytest.mark.parametrize("op", ORDERED)
@pytest.mark.parametrize("options", [{}, {"shapes": True}])
def test_inputs_are_numbered_where_their_order_matters(op, options):
    a, b = (tf.var(np.eye(2), name=name) for name in "ab")
    for node in (op(a, b), op(b, a)):
        assert ordinals(tf.draw.graph([a, b, node], **options), node) == ["1st", "2nd"]


def test_numbers_follow_the_inputs_with_gradients_and_in_every_step():
    a, b = tf.var(5.0, name="a"), tf.var(3.0, name="b")
    chosen = tf.where(tf.constant(True), b, a)
    assert ordinals(tf.draw.graph(chosen), chosen) == ["1st", "2nd", "3rd"]
    difference = b - a
    assert ordinals(tf.draw.graph(difference, gradients=True).worksheet(), difference) == ["1st", "2nd"]
    assert all(">2nd<" in frame.svg for frame in tf.draw.steps(difference).frames)
    assert {"11th", "12th", "13th", "21st", "22nd"} < set(words(tf.draw.graph(tf.stack([a] * 21 + [b]))))


def test_many_inputs_are_numbered_where_their_arrows_start():
    states = [tf.var(1.0)]
    for _ in range(5):
        states.append(tf.tanh(states[-1]))
    numbers = ["1st", "2nd", "3rd", "4th", "5th", "6th"]
    labels = parts(tf.draw.graph(tf.stack(states[::-1])), Label)
    assert [str(label.text) for label in sorted(labels, key=lambda label: -label.x)] == numbers
    assert not any(label.backed for label in labels)


def test_inputs_are_not_numbered_where_the_picture_is_clear():
    x, W = tf.placeholder(tf.float64, [2, 2]), tf.var(np.eye(2))
    clear = [x + W, x * W, tf.maximum(x, W), x - x, tf.assign_sub(W, x), x @ W, W.T @ x]
    clear.append(tf.matmul(W, x, transpose_a=True))
    assert not words(tf.draw.graph(clear), Label)
    turned, transposed = W @ x, tf.matmul(x, W, transpose_b=True)
    assert ordinals(tf.draw.graph(turned), turned) == ["1st", "2nd"]
    assert ordinals(tf.draw.graph(transposed), transposed) == ["1st", "2ndᵀ"]


def test_a_collapsed_layer_says_what_it_is():
    class Repeat(L.Layer):
        def __init__(self, times, gentle=True):
            super().__init__()

        def call(self, x):
            return x * x

    hidden = tf.dense(tf.placeholder(tf.float32, [None, 2], name="x"), 3, "tanh", name="hidden")
    with tf.name_scope("one layer"):
        x = tf.dense(Repeat(2)(tf.dropout(hidden, 0.25)), 1)
    with tf.name_scope("wrapped"):
        x = L.Dense(1, tf.sin, use_bias=False)(x)
    inner = ["hidden", "one layer/dropout", "one layer/repeat", "one layer/dense", "wrapped"]
    assert words(tf.draw.graph(x, collapse=inner), Box)[1:] == [
        "hidden\ndense, 3 units\ntanh",
        "dropout\nrate 0.25",
        "repeat\ntimes 2",
        "dense\n1 unit",
        "wrapped\ndense, 1 unit\nown activation\nuse_bias False",
    ]
    assert re.fullmatch(r"one layer\n\d+ ops", words(tf.draw.graph(x, collapse=True), Box)[2])
    assert words(tf.draw.graph(hidden.inputs[0], collapse=True), Box)[1] == "hidden\ndense, 3 units"


def test_a_square_has_two_edges_and_constants_show_their_values():
    x = tf.var(3.0, name="x")
    figure = tf.draw.graph(x * x * -2.5 + tf.constant([1.0, 2.0], name="c") + np.ones((9, 2), "float32"))
    upper, lower = (arrow.at(0.5)[0] for arrow in parts(figure, Arrow) if arrow.ends[0] is x)
    assert math.dist(upper, lower) > 15
    assert {"−2.5", "c\n[1, 2]", "const\n[9 × 2]"} <= set(words(figure))


def test_control_edges_are_dashed_and_lead_to_the_first_op_they_order():
    count, x = tf.var(0), tf.placeholder(name="x")
    bump = tf.assign_add(count, 1)
    with tf.control_dependencies([bump]):
        doubled = x * 2
        y = tf.exp(doubled)
    figure = tf.draw.graph(y)
    assert [arrow.ends for arrow in parts(figure, Arrow) if arrow.dash and arrow.key] == [(bump, doubled)]
    assert "must run first" in words(figure)


def test_random_streams_are_not_drawn():
    assert words(tf.draw.graph(tf.random_normal([2], name="noise"))) == ["noise"]


@pytest.mark.parametrize("name", ['<b>"a:b"</b>', "a\\n & $x$", "}; x -> y", "\x00\x1b", " ", "权重"])
def test_any_name_stays_text(name):
    with tf.name_scope(name):
        y = tf.sin(tf.var(1.0, name=name), name=name)
    figure = tf.draw.graph(y, gradients=True)
    shown = "".join(text for element in tags(figure, "text") for text in element.itertext())
    assert "".join(filter(str.isprintable, name)).replace(" ", "") in shown.replace(" ", "")


def test_letters_follow_the_ops_and_not_the_sizes():
    x = tf.placeholder(tf.float32, [None, 2])
    shapes = words(
        tf.draw.graph(tf.sigmoid(x @ tf.var(np.eye(2, dtype="f")) + tf.var([0.0, 0.0])), shapes="letters"), Label
    )
    assert shapes == ["[n × m]", "[m × h]", "[n × h]", "[h]", "[n × h]", "[n × h]"]


def test_letters_for_observations_in_columns():
    X, W = tf.placeholder(tf.float32, [3, "m"]), tf.var(np.ones((3, 3), "float32"))
    shapes = words(tf.draw.graph(tf.reduce_sum(W.T @ X, axis=0), shapes="letters"), Label)
    assert shapes == ["[p × h]", "[h × p]", "[p × m]", "[h × m]", "[m]"]


def test_shapes_in_numbers_come_from_the_run_if_there_is_one(neuron):
    assert words(tf.draw.graph(neuron.a, shapes=True), Label)[:4] == ["[? × 2]", "[2 × 1]", "[? × 1]", "scalar"]
    fed = tf.draw.graph(neuron.a, feed_dict={neuron.x: np.zeros((7, 2))}, shapes="numbers")
    assert words(fed, Label)[0] == "[7 × 2]\n[0, 0]\n[0, 0]\n…\n[0, 0]"


def test_values_for_one_input_however_it_is_given(neuron):
    figure = tf.draw.graph(neuron.a, inputs=[0.5, 1.0])
    assert words(figure, Label) == ["[0.5, 1]", "[−40]\n[5]", "−15", "5", "−10", "4.54e−5"]
    assert tf.draw.graph(neuron.a, tf.Session(), {neuron.x: [[0.5, 1]]}).svg == figure.svg
    assert tf.draw.graph("activation", tf.Session(), feed_dict={"Inputs": [[0.5, 1]]}).svg == figure.svg


def test_a_network_scales_its_input_first():
    net = tf.Network([1, 1], scale="standard", seed=0)
    net.fit([[10.0], [30.0]], [0.0, 1.0], epochs=1, verbose=False)
    values = [str(label.text) for label in parts(tf.draw.graph(net, inputs=[30]), Label) if label.role == "note"]
    assert values[0] == "1"
    assert float(values[-1].replace("−", "-")) == pytest.approx(net.predict([[30]]).item(), rel=0.01)


def test_drawing_changes_neither_the_graph_nor_the_session():
    v, session = tf.var(1.0), tf.Session()
    y = tf.assign_add(v, 1.0) * v
    names = list(y.graph.nodes)
    tf.draw.graph(y, session, gradients=True), tf.draw.steps(y, session)
    assert (session.run(v), list(y.graph.nodes)) == (1, names)
    assert tf.gradients(y, v)[0].scope == ("gradients",)


def test_marks_on_edges_nodes_and_groups(neuron):
    plain = tf.draw.graph(neuron.a)
    figure = plain.mark((neuron.x, None), "X: {letters}").mark(("W", "matmul"), "W: {numbers}").mark(neuron.a, "$f$")
    assert words(figure, Label) == ["X: [n × m]", "W: [2 × 1]", "f"]
    assert [(a.ends[0], a.width) for a in parts(figure, Arrow) if a.role == "mark"] == [(neuron.x, 3), (neuron.W, 3)]
    assert [(c.x, c.y) for c in parts(figure, Circle)] == [(c.x, c.y) for c in parts(plain, Circle)]
    (frame,) = (box.bounds for box in parts(plain.mark(["matmul", neuron.z]), Box) if box.frame)
    assert frame.left < 327 - 32 and 443 + 32 < frame.right < 557 - 32


def test_a_training_step_hides_its_gradients_and_optimiser():
    train = training_step()
    boxes = [word.split("\n")[0] for word in words(tf.draw.graph(train), Box)]
    assert sorted(boxes) == ["Adam", "gradients", "x", "y"]
    overview = tf.draw.graph(train, collapse=True)
    pairs = {tuple(getattr(end, "name", None) or end[0] for end in arrow.ends) for arrow in parts(overview, Arrow)}
    chain = ["x", "hidden", "output", "loss", "gradients", "Adam"]
    assert pairs == {*pairwise(chain), ("y", "loss")}
    assert "×−1" in words(tf.draw.graph(train))
    assert "assign" in " ".join(words(tf.draw.graph(train, collapse="gradients")))
    assert len([a for a in parts(overview.mark(("loss", None)), Arrow) if a.role == "mark"]) == 1


def test_a_whole_graph_and_nested_fetches():
    a, b = tf.var(1.0, name="a"), tf.var(2.0, name="b")
    y = tf.exp(a)
    expected = ["a\nvar", "b\nvar", "exp"]
    assert (
        sorted(words(tf.draw.graph(a.graph))) == sorted(words(tf.draw.graph({"y": y, "more": [b, None]}))) == expected
    )


def test_v1_tensors_and_sessions():
    import tfmini.v1 as v1

    v1.reset_default_graph()
    x = v1.placeholder(v1.float32, [2], name="x")
    y = v1.reduce_sum(x * v1.Variable([[1.0], [2.0]], name="W"))
    with v1.Session() as session, pytest.warns(match="vector"):
        session.run(v1.global_variables_initializer())
        figure = tf.draw.graph(y, session, {x: [1, 2]}, gradients=True).mark(x, "fed")
    assert {"9", "[3, 3]", "fed"} <= set(words(figure, Label))


def test_a_large_graph_collapses_or_says_how_to():
    y = flat = tf.var(1.0)
    for _ in range(6):
        with tf.name_scope("block"):
            for _ in range(100):
                y = tf.tanh(y)
    assert len(parts(tf.draw.graph(y), Box)) == 6
    with pytest.raises(tf.Error, match=r"601 nodes, and the limit is 500.*collapse=\['block'"):
        tf.draw.graph(y, collapse=False)
    for _ in range(600):
        flat = tf.tanh(flat)
    with pytest.raises(tf.Error, match="name_scope"):
        tf.draw.graph(flat)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda n: tf.draw.graph([]), "nothing to draw"),
        (lambda n: tf.draw.graph(tf.Graph()), "nothing to draw"),
        (lambda n: tf.draw.graph(None), "cannot draw None"),
        (lambda n: tf.draw.graph(n.a, {n.x: [[1, 2]]}), "expected a Session"),
        (lambda n: tf.draw.graph(n.a, inputs=[1, 2, 3]), "3 numbers"),
        (lambda n: tf.draw.graph(n.a * tf.placeholder(name="k"), inputs=[1, 2]), "'Inputs', 'k'"),
        (lambda n: tf.draw.graph(n.a, gradients=True), "Inputs"),
        (lambda n: tf.draw.graph(n.a > 0, inputs=[1, 2], gradients=True), "no gradient"),
        (lambda n: tf.draw.graph(n.a, shapes="words"), "letters"),
        (lambda n: tf.draw.graph(n.a, collapse="layer"), "no name scopes"),
        (lambda n: tf.draw.graph(n.z).mark(n.a), "not in this picture"),
        (lambda n: tf.draw.graph(n.a).mark("sum"), "choose from 'Inputs'"),
        (lambda n: tf.draw.graph(n.a + n.z).mark((n.x, n.b)), "no arrow"),
        (lambda n: tf.draw.graph(n.a).mark([n.x, n.b], "{letters}"), "mark one node"),
    ],
)
def test_mistakes_are_named(neuron, draw, message):
    with pytest.raises(tf.Error, match=message):
        draw(neuron)
