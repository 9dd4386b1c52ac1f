import pytest

import tfmini as tf
from tfmini.errors import GraphError
from tfmini.io.chain import as_chain


def scalars(*names, shape=()):
    return [tf.placeholder(tf.float32, shape, name) for name in names]


def variables(**values):
    return [tf.var(value, name=name) for name, value in values.items()]


INPUTS = {
    "scalars": lambda: scalars("x1", "x2"),
    "unnamed": lambda: scalars(None, None),
    "no shape": lambda: scalars("x1", "x2", shape=None),
    "vectors": lambda: scalars("x1", "x2", shape=[None]),
    "columns": lambda: scalars("x1", "x2", shape=[None, 1]),
    "slices": lambda: [(X := tf.placeholder(tf.float32, [None, 2]))[:, 0], X[:, 1]],
    "variables": lambda: variables(x1=0.5, x2=1.0),
    "constants": lambda: [tf.constant(0.5, name="x1"), tf.constant(1.0, name="x2")],
}
SUMS = {
    "plain": lambda x1, x2: tf.var(-40.0, name="w1") * x1 + tf.var(5.0, name="w2") * x2 + tf.var(5.0, name="b"),
    "turned": lambda x1, x2: tf.var(5.0) + x2 * tf.var(5.0) + x1 * tf.var(-40.0),
    "numbers": lambda x1, x2: -40 * x1 + 5 * x2 + 5,
    "subtracted": lambda x1, x2: 5 * x2 - (tf.var(40.0) * x1 - 5),
    "indexed": lambda x1, x2: (W := tf.var([-40.0, 5.0]))[0] * x1 + W[1] * x2 + tf.var([5.0]),
    "negated": lambda x1, x2: -tf.var(40.0) * x1 + tf.var(5.0) * x2 + 5,
    "add_n": lambda x1, x2: tf.add_n([-40 * x1, 5 * x2]) + 5,
}


@pytest.mark.parametrize("total", SUMS.values(), ids=SUMS)
@pytest.mark.parametrize("inputs", INPUTS.values(), ids=INPUTS)
def test_the_worked_neuron_term_by_term(inputs, total):
    a = 1 / (1 + tf.exp(-total(*inputs())))
    nodes = list(a.graph)
    model = as_chain(a)
    assert (model.sizes, model.layers[0].activation, model.feature_names) == ([2, 1], "sigmoid", None)
    assert (model.weights[0].tolist(), model.biases[0].tolist()) == ([[-40], [5]], [5])
    assert model.trace([0.5, 1]).activations[0] == pytest.approx([4.5398e-5], rel=1e-4)
    assert list(a.graph) == nodes


def xor():
    p, q = scalars("p", "q")
    either, both = tf.relu(tf.var(1.0) * p + tf.var(1.0) * q), tf.relu(tf.var(1.0) * p + tf.var(1.0) * q - 1)
    return p, q, tf.var(1.0) * either + tf.var(-2.0) * both


def test_a_network_of_such_neurons_shows_the_sessions_values(tmp_path):
    p, q, out = xor()
    session = tf.Session()
    session.run(tf.SGD(0.1).minimize(tf.square(out - 1)), {p: 1, q: 1})
    tf.save(tmp_path / "xor.npz", session)
    for model in (as_chain(out, session), as_chain(tmp_path / "xor.npz")):
        assert (model.sizes, model.feature_names) == ([2, 2, 1], ["p", "q"])
        assert model.trace([1, 0.5]).activations[1] == pytest.approx(session.run(out, {p: 1, q: 0.5}))


def test_it_is_drawn_written_and_summarised():
    p, q, out = xor()
    session = tf.Session()
    assert tf.draw.neurons(out, session, {p: 1, q: 0}).svg == tf.draw.neurons(out, session, [1, 0]).svg
    assert r"= 1 \, a_1^{(2)} - 2 \, a_2^{(2)}" in tf.equations(out, weights="numbers").latex
    assert tf.summary(out).trainable == 6


@pytest.mark.parametrize(
    "build",
    [
        lambda x, y: tf.sin(2 * x + 3 * y),
        lambda x, y: tf.var(1.0) * tf.var(2.0) + tf.var(3.0) * tf.var(4.0),
        lambda x, y: tf.square(tf.var(1.0) * x + tf.var(1.0) * y - scalars("target")[0]),
        lambda x, y: tf.var(1.0) * tf.tanh(2 * x + 3 * y) + tf.var(1.0) * x,
        lambda x, y: tf.var(1.0) * tf.tanh(2 * x + 3 * y) + tf.var(1.0) * tf.relu(2 * x + 3 * y),
        lambda x, y: tf.sigmoid(x * y + x * x),
    ],
    ids=["arithmetic", "only variables", "a loss", "a skip", "two activations", "no weights"],
)
def test_other_sums_are_not_taken_for_layers(build):
    with pytest.raises(GraphError):
        as_chain(build(*scalars("x", "y")))


def test_everything_may_be_fed_and_relu_written_with_where():
    x1, x2, w1, w2, b = scalars("x1", "x2", "w1", "w2", "b", shape=None)
    z = x1 * w1 + x2 * w2 + b
    model = as_chain(tf.where(z > 0, z, tf.zeros_like(z)), feed_dict={w1: 1, w2: 2, b: 3})
    assert (model.layers[0].activation, model.trace([10, 100]).activations[0].tolist()) == ("relu", [213])


def test_a_sum_that_doubles_at_each_level_is_not_unfolded():
    x, y = scalars("x", "y")
    total = tf.var(1.0) * x + tf.var(1.0) * y
    for _ in range(100):
        total += total
    with pytest.raises(GraphError):
        as_chain(total)
