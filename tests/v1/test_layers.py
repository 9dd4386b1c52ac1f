"""What today's TensorFlow no longer has, against values worked out with NumPy."""

import numpy as np
import pytest

import tfmini
import tfmini.v1 as tf
from tfmini.ops import grouping, spectra
from tfmini.v1 import sampling

ROWS = np.array([[1.0, 2.0], [3.0, 8.0], [5.0, -1.0]], np.float32)


def names(variables):
    return [variable.op.name for variable in variables]


def test_dense_is_an_affine_map_with_tensorflows_names(started):
    with tf.name_scope("net"):
        hidden = tf.layers.dense(ROWS, 4, tf.nn.relu, bias_initializer=tf.ones_initializer())
        output = tf.layers.dense(hidden, 1, use_bias=False)
    assert names(tf.trainable_variables()) == ["dense/kernel", "dense/bias", "dense_1/kernel"]
    assert (hidden.name, output.name) == ("net/dense/Relu:0", "net/dense_1/MatMul:0")
    result, (first, _, second) = started().run([output, tf.trainable_variables()])
    np.testing.assert_allclose(result, np.maximum(ROWS @ first + 1, 0) @ second, rtol=1e-5)


def test_layers_share_variables_only_when_asked():
    for reuse in (False, True):
        with tf.variable_scope("D", reuse=reuse):
            tf.layers.dense(tf.layers.dense(ROWS, 2), 1, name="out")
    layer = tf.layers.Dense(3)
    layer(ROWS), layer(ROWS)
    assert names(tf.global_variables())[::2] == ["D/dense/kernel", "D/out/kernel", "dense/kernel"]
    assert layer.kernel is tf.global_variables()[4]
    with pytest.raises(ValueError, match="D/out/kernel already exists"), tf.variable_scope("D"):
        tf.layers.dense(ROWS, 1, name="out")
    with pytest.raises(ValueError, match="does not exist"):
        tf.layers.dense(ROWS, 1, name="new", reuse=True)


def test_regularisers_and_constraints(started):
    penalty, start = tf.contrib.layers.l1_l2_regularizer(0.5, 0.1), tf.constant_initializer([1.0, -3.0])
    tf.layers.dense(ROWS, 1, kernel_initializer=start, kernel_regularizer=penalty, kernel_constraint=tf.nn.relu)
    loss = tf.losses.get_regularization_loss()
    train, session = tf.train.GradientDescentOptimizer(0.5).minimize(loss), started()
    assert session.run([loss, train])[0] == pytest.approx(0.5 * 4 + 0.1 * 5)
    np.testing.assert_allclose(session.run("dense/kernel:0"), [[0.7], [0]], rtol=1e-6)


def test_batch_normalisation_uses_the_batch_or_its_averages(started):
    training = tf.placeholder(tf.bool)
    output = tf.layers.batch_normalization(ROWS, momentum=0.75, training=training)
    updates, session = tf.get_collection(tf.GraphKeys.UPDATE_OPS), started()
    result, _ = session.run([output, updates], {training: True})
    np.testing.assert_allclose(result, (ROWS - ROWS.mean(0)) / np.sqrt(ROWS.var(0) + 1e-3), atol=1e-6)
    expected = (ROWS - ROWS.mean(0) / 4) / np.sqrt(0.75 + ROWS.var(0) / 4 + 1e-3)
    for _ in range(3):
        np.testing.assert_allclose(session.run([output, updates], {training: False})[0], expected, rtol=1e-5)
    assert output.shape == ROWS.shape


@pytest.mark.parametrize(
    ("layer", "rank", "options", "variance"),
    [
        *[("layers", 2, {}, 1), ("layers", 3, {}, 1), ("layers", 4, {}, 2), ("layers", 5, {}, 2)],
        *[("layers", 4, {"fused": False}, 1), ("layers", 4, {"axis": 2}, 1), ("layers", 4, {"trainable": False}, 7)],
        *[("contrib", 2, {}, 2), ("contrib", 3, {}, 1), ("contrib", 4, {}, 2), ("contrib", 2, {"fused": False}, 1)],
        *[("contrib", 2, {"trainable": False}, 2), ("contrib", 4, {"trainable": False}, 7)],
    ],
)
def test_the_moving_variance_is_the_samples_where_tensorflow_fuses(layer, rank, options, variance, started):
    rows = np.float32([0, 2]).reshape([2] + [1] * (rank - 1))
    if layer == "contrib":
        output = tf.contrib.layers.batch_norm(rows, decay=0.0, **options)
    else:
        output = tf.layers.batch_normalization(rows, momentum=0.0, training=True, **options)
    session, moving = started(), tf.global_variables()[-1]
    moving.load([7], session)
    result, _ = session.run([output, tf.get_collection(tf.GraphKeys.UPDATE_OPS)])
    assert session.run(moving) == variance and result.ravel() == pytest.approx([-1, 1], rel=1e-3)


def test_a_layers_penalty_joins_that_of_its_scope_once():
    for reuse in (False, True):
        with tf.name_scope("tower"), tf.variable_scope("net", regularizer=tf.nn.l2_loss, reuse=reuse):
            tf.layers.batch_normalization(tf.layers.dense(ROWS, 1, kernel_regularizer=tf.nn.l2_loss))
    assert [len(tf.losses.get_regularization_losses(scope)) for scope in ("net", "tower")] == [6, 1]


def test_unit_scaling_counts_all_dimensions_but_the_last_as_inputs(started):
    tf.set_random_seed(0)
    starts = [tf.uniform_unit_scaling_initializer(2.0)(shape) for shape in ([10000], [5, 20, 100])]
    assert [start.var() for start in started().run(starts)] == pytest.approx([4, 0.04], rel=0.04)


def test_sampled_classes_are_distinct_and_come_as_often_as_tensorflows():
    sample, session = sampling.log_uniform_sample(tfmini.constant(np.arange(8)), 4, 8, seed=0), tfmini.Session()
    drawn, expected, _ = map(np.array, zip(*(session.run(sample) for _ in range(1000)), strict=True))
    assert all(len(set(classes)) == 4 for classes in drawn)
    # The means of 20,000 runs of TensorFlow's log_uniform_candidate_sampler.
    assert np.bincount(drawn.ravel())[::2] / 1000 == pytest.approx([0.864, 0.580, 0.405, 0.321], abs=0.04)
    assert expected.mean(0)[::2] == pytest.approx([1.005, 0.573, 0.401, 0.309], abs=0.02)


def test_contrib_layers_take_defaults_from_an_arg_scope(started):
    layers = tf.contrib.layers
    norm = {"normalizer_fn": layers.batch_norm, "normalizer_params": {"decay": 0.5, "updates_collections": None}}
    with tf.contrib.framework.arg_scope([layers.fully_connected], weights_initializer=tf.ones_initializer, **norm):
        output = layers.fully_connected(ROWS, 1, scope="h")
    assert names(tf.trainable_variables()) == ["h/weights", "h/BatchNorm/beta"]
    session, sums = started(), ROWS.sum(1, keepdims=True)
    np.testing.assert_allclose(session.run(output), np.maximum(sums - 6, 0) / np.sqrt(sums.var() + 1e-3), rtol=1e-5)
    assert session.run("h/BatchNorm/moving_mean:0") == 3


def test_dropout_keeps_its_share_its_mean_and_the_static_shape():
    tf.set_random_seed(0)
    x, keep, training = tf.ones([200, 100]), tf.placeholder(tf.float32), tf.placeholder(tf.bool)
    outputs = [tf.nn.dropout(x, keep), tf.layers.dropout(x, 0.2, training=training), tf.contrib.layers.dropout(x, keep)]
    assert [output.shape for output in outputs] == [x.shape] * 3
    for result in tf.Session().run(outputs, {keep: 0.8, training: True}):
        assert np.unique(result) == pytest.approx([0, 1.25]) and result.mean() == pytest.approx(1, abs=0.02)
    assert tf.Session().run(outputs[1], {training: False}).min() == 1


@pytest.mark.parametrize(
    ("initializer", "variance"),
    [
        (None, 2 / 300),
        (tf.contrib.layers.xavier_initializer(), 2 / 300),
        (tf.contrib.layers.xavier_initializer(uniform=False), 2 / 300),
        (tf.contrib.layers.variance_scaling_initializer(), 2 / 200),
        (tf.variance_scaling_initializer(mode="fan_out"), 1 / 100),
        (tf.initializers.he_uniform(), 2 / 200),
        (tf.random_normal_initializer(stddev=0.1), 0.01),
        (tf.truncated_normal_initializer(stddev=0.1), 0.00774),
        (tf.random_uniform_initializer(-3, 3), 3),
        (lambda shape, dtype, partition_info: tf.random_normal(shape, stddev=1 / tf.sqrt(4.0)), 0.25),
    ],
)
def test_initialisers_have_their_variance(initializer, variance, started):
    tf.set_random_seed(1)
    w = tf.get_variable("w", [200, 100], initializer=initializer)
    assert started().run(w).var() == pytest.approx(variance, rel=0.04)


def test_unnamed_cross_entropy_arguments_are_taken_only_without_doubt(started):
    logits, labels = tf.Variable([[0.0, np.log(3.0)]]), [[0.0, 1.0]]
    assert started().run(tf.nn.softmax_cross_entropy_with_logits(logits, labels)) == pytest.approx(np.log(4 / 3))
    with pytest.raises(ValueError, match="name the arguments"):
        tf.nn.softmax_cross_entropy_with_logits(labels, logits)


@pytest.mark.parametrize("loss", [tf.nn.nce_loss, tf.nn.sampled_softmax_loss])
def test_sampled_losses_teach_each_word_its_partner(loss, started):
    tf.set_random_seed(0)
    vectors, weights = tf.Variable(tf.random_normal([8, 6])), tf.Variable(tf.zeros([8, 6]))
    biases, partners = tf.Variable(tf.zeros([8])), np.arange(8)[::-1, None]
    train = tf.train.AdamOptimizer(0.05).minimize(loss(weights, biases, partners, vectors, 6, 8))
    session = started()
    for _ in range(150):
        session.run(train)
    scores = session.run(tf.matmul(vectors, weights, transpose_b=True) + biases)
    assert scores.argmax(1).tolist() == partners.ravel().tolist()


def test_metrics_gather_batches(started):
    labels = tf.placeholder(tf.int64, [None, 1])
    (value, update), session = tf.metrics.accuracy(labels, [1, 1]), started()
    assert session.run(value) == 0
    assert [session.run(update, {labels: batch}) for batch in ([[1], [1]], [[1], [0]])] == [1, 0.75]
    assert session.run(value) == 0.75


@pytest.mark.parametrize(
    "function",
    [
        lambda x: grouping.segment_sum(x, [2, 0, 2], 4),
        lambda x: grouping.with_rows(x, x[:1] * 3, [1]),
        lambda x: spectra.eigenvalues(x @ x.T),
        lambda x: spectra.eigenvectors(x @ x.T) ** 2,
        lambda x: spectra.cross(x, x.T),
    ],
)
def test_gradients_of_the_added_ops(function):
    random = np.random.default_rng(0)
    x = tfmini.var(random.normal(size=(3, 3)))
    y = function(x)
    loss, session = tfmini.reduce_sum(y * random.normal(size=y.shape)), tfmini.Session()
    start, direction = session.run(x), random.normal(size=(3, 3))
    ahead, behind = (session.run(loss, {x: start + step * direction}) for step in (1e-6, -1e-6))
    slope = np.sum(session.run(tfmini.gradients(loss, x)[0]) * direction)
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)
