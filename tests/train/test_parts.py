import numpy as np
import pytest

import tfmini as tf


def run(fetches, feeds=None):
    return tf.Session().run(fetches, feeds)


def test_dense_is_a_named_subgraph_that_keeps_the_dtype():
    x = tf.placeholder(tf.float64, ["n", 2])
    a = tf.dense(x, 3, "relu", name="hidden", weights=[[1, 0, -1], [2, 1, 0]], biases=[0, 1, 0])
    assert [node.name for node in x.graph][1:] == [
        f"hidden/{name}" for name in ("W", "b", "matmul", "add", "activation")
    ]
    assert (a.shape, a.dtype) == (("n", 3), tf.float64)
    np.testing.assert_array_equal(run(a, {x: [[1, 2]]}), [[5, 3, 0]])


def test_dense_starts_from_numbers_and_from_any_function_of_a_shape():
    assert run(tf.dense([[1, 2]], 2, weights=np.ones, biases=0.5)).tolist() == [[3.5, 3.5]]
    tf.set_random_seed(0)
    assert run(tf.dense([[1]], 5000, weights=tf.random_normal)).std() == pytest.approx(1, abs=0.05)


def test_dense_joins_the_graph_of_its_input():
    with tf.Graph().as_default() as graph:
        x = tf.ones([1, 2])
    assert tf.Session(graph).run(tf.dropout(tf.dense(x, 3, tf.tanh), 0.5)).shape == (1, 3)


@pytest.mark.parametrize(("activation", "variance"), [("relu", 2 / 300), (tf.relu, 2 / 300), ("tanh", 2 / 400)])
def test_initial_weights_suit_the_activation(activation, variance):
    tf.set_random_seed(0)
    weights, biases = run(tf.trainable_variables(tf.dense(tf.placeholder(shape=[None, 300]), 100, activation)))
    assert weights.var() == pytest.approx(variance, rel=0.03)
    assert not biases.any()


@pytest.mark.parametrize("distribution", ["uniform", "normal", "truncated_normal"])
def test_variance_scaling(distribution):
    weights = run(tf.variance_scaling([300, 100], scale=3, mode="fan_out", distribution=distribution, seed=1))
    assert weights.var() == pytest.approx(0.03, rel=0.03)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: tf.dense(tf.placeholder(shape=[None]), 2), "known width"),
        (lambda: tf.dense(tf.ones([1, 3]), 0), "units"),
        (lambda: tf.dense(tf.ones([1, 3]), 2, "rellu"), "choose from"),
        (lambda: tf.dense(tf.ones([1, 3]), 2, weights=np.ones((2, 3))), "transpose would fit"),
        (lambda: tf.dense(tf.constant([[1, 2]]), 2), "rows of floats"),
        (lambda: tf.softmax_cross_entropy(Y, tf.softmax(Z)), "applies softmax itself"),
        (lambda: tf.sigmoid_cross_entropy(tf.dense(Z, 3), Y), "labels come first"),
        (lambda: tf.softmax_cross_entropy(tf.constant([0, 2]), Z), "one_hot"),
        (lambda: tf.dropout(tf.ones([3]), 1.0), "below 1"),
        (lambda: tf.l2_penalty(tf.ones([3]), 0.1), "no weights"),
    ],
)
def test_mistakes_are_named(make, words):
    with pytest.raises(tf.Error, match=words):
        make()


Y = np.array([[1.0, 0, 0], [0, 0, 1]])
Z = np.array([[2.0, -1, 0], [0.5, 0.5, -3]])
A, P = 1 / (1 + np.exp(-Z)), np.exp(Z) / np.exp(Z).sum(1, keepdims=True)


@pytest.mark.parametrize(
    ("loss", "value", "slope"),
    [
        (tf.squared_error, ((Z - Y) ** 2).sum() / 4, (Z - Y) / 2),
        (tf.sigmoid_cross_entropy, -(Y * np.log(A) + (1 - Y) * np.log(1 - A)).sum() / 2, (A - Y) / 2),
        (tf.softmax_cross_entropy, -(Y * np.log(P)).sum() / 2, (P - Y) / 2),
    ],
)
def test_losses_in_rows_and_in_columns(loss, value, slope):
    z = tf.constant(Z)
    for cost in (loss(Y, z), loss(Y.T, z.T, axis=0)):
        assert run(cost) == pytest.approx(value)
        np.testing.assert_allclose(run(tf.gradients(cost, z))[0], slope)


def test_losses_on_vectors_and_at_extreme_logits():
    unknown = tf.placeholder()
    assert run(tf.squared_error([1.0, 2.0], unknown), {unknown: [2, 5]}) == 2.5
    assert run(tf.mean_squared_error([[1.0, 2.0]], [[2.0, 5.0]])) == 5
    assert run(tf.sigmoid_cross_entropy([1.0, 0.0], [-1e4, -1e4])) == 5000
    assert run(tf.softmax_cross_entropy([[0.0, 1.0]], [[1e4, -1e4]])) == 20000


@pytest.mark.parametrize(
    "loss", [tf.squared_error, tf.mean_squared_error, tf.sigmoid_cross_entropy, tf.softmax_cross_entropy]
)
def test_no_loss_lets_a_vector_meet_a_column(loss):
    with pytest.raises(tf.Error, match="reshape"):
        loss(tf.placeholder(shape=[None]), tf.placeholder(shape=[None, 1]))
    y, z = tf.placeholder(), tf.placeholder()
    for fetch in (loss(y, z), tf.gradients(loss(y, z), z)):
        with pytest.raises(tf.Error, match="reshape"):
            run(fetch, {y: [1, 0, 1], z: [[1], [2], [3]]})


def test_l2_finds_the_weights_in_rows_and_in_columns():
    W, column_bias = tf.var([[1.0, 2.0]]), tf.var([[10.0], [10.0]])
    hidden = tf.transpose(W) @ tf.ones([1, 4]) + column_bias
    loss = tf.reduce_sum(tf.dense(tf.dropout(hidden.T, 0.5), 1, weights=[[3], [4]], biases=[10]))
    assert run(tf.l2_penalty(loss, 0.5)) == 15
    assert run(tf.l2_penalty([column_bias], 0.5)) == 100


def test_running_a_cell_twice_neither_doubles_a_penalty_nor_trains_stale_variables():
    def cell():
        loss = tf.reduce_sum(tf.dense(tf.ones([1, 1]), 1, weights=[[3]]))
        cost = loss + tf.l2_penalty(loss, 1.0)
        return cost, tf.SGD(0.25).minimize(cost), tf.trainable_variables(cost)[0]

    (_, _, stale), (cost, train, W) = cell(), cell()
    assert run([cost, train, stale, W]) == [12, None, 3, 1.25]
    with pytest.raises(tf.Error, match="already has one"):
        tf.l2_penalty(cost, 1.0)


def test_dropout_keeps_the_mean_draws_anew_and_acts_only_in_training():
    x, training = tf.ones([200, 100]), tf.placeholder(tf.bool)
    dropped, session = tf.dropout(x, 0.2, training, seed=0), tf.Session()
    first, slope = session.run([dropped, tf.gradients(dropped, x)[0]], {training: True})
    assert set(first.flat) == {0, 1.25}
    assert first.mean() == pytest.approx(1, abs=0.01)
    np.testing.assert_array_equal(slope, first)
    assert (session.run(dropped, {training: True}) != first).any()
    assert (session.run(dropped, {training: False}) == 1).all()
    assert tf.dropout(x, 0.2, training=False) is x
