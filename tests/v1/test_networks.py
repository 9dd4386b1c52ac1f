"""What networks.py cannot compare with TensorFlow: its processor lacks channels first, and contrib is gone."""

import numpy as np
import pytest

import tfmini.v1 as tf

rnn = tf.contrib.rnn
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 4, 3)).astype("f")


def names():
    return [variable.op.name for variable in tf.global_variables()]


@pytest.mark.parametrize(
    "layer",
    [
        lambda x, form, steps: tf.nn.conv2d(x, np.arange(24.0).reshape(2, 2, 3, 2), steps, "SAME", data_format=form),
        lambda x, form, steps: tf.nn.conv2d_transpose(
            tf.nn.max_pool(x, steps, steps, "SAME", form), np.ones((2, 2, 3, 3)), tf.shape(x), steps, "SAME", form
        ),
        lambda x, form, steps: tf.nn.bias_add(tf.nn.avg_pool(x, 2, steps, "SAME", form), [1.0, 2, 3], form),
        lambda x, form, steps: tf.contrib.slim.batch_norm(x, data_format=form),
        lambda x, form, steps: tf.contrib.slim.conv2d_transpose(
            x, 2, 3, 2, data_format=form, scope="a", reuse=tf.AUTO_REUSE
        ),
    ],
)
def test_channels_first_is_the_transpose_of_channels_last(layer, started):
    x = RANDOM.normal(size=(2, 5, 6, 3)).astype("f")
    last, first = layer(x, "NHWC", [1, 2, 3, 1]), layer(x.transpose(0, 3, 1, 2), "NCHW", [1, 1, 2, 3])
    last, first = started().run([last, first])
    np.testing.assert_allclose(first.transpose(0, 2, 3, 1), last, rtol=1e-4, atol=1e-5)


def test_an_output_shape_that_does_not_fit_is_refused():
    y, kernel, sizes = tf.ones([1, 2, 2, 1]), tf.ones([2, 2, 1, 1]), tf.placeholder(tf.int32, [4])
    with pytest.raises(ValueError):
        tf.nn.conv2d_transpose(y, kernel, [1, 5, 4, 1], 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="output_shape"):
        tf.Session().run(tf.nn.conv2d_transpose(y, kernel, sizes, 2), {sizes: [1, 5, 4, 1]})
    assert tf.nn.conv2d_transpose(y, kernel, [-1, 3, 4, 1], 2).shape == (1, 3, 4, 1)


def test_a_state_that_is_fed_back_carries_on_the_sequence(started):
    x, cell = tf.placeholder(tf.float32, [None, None, 3]), rnn.MultiRNNCell([rnn.LSTMCell(3), rnn.GRUCell(2)])
    start = cell.zero_state(tf.shape(x)[0], tf.float32)
    (outputs, last), session = tf.nn.dynamic_rnn(cell, x, initial_state=start), started()
    state = session.run(last, {x: X[:, :3]})
    assert isinstance(state[0], rnn.LSTMStateTuple) and outputs.shape.as_list() == [None, None, 2]
    whole = session.run(outputs, {x: X})
    np.testing.assert_allclose(session.run(outputs, {x: X[:, 3:], start: state}), whole[:, 3:], atol=1e-6)


def test_a_projection_is_a_dense_layer_in_each_step(started):
    cell = rnn.OutputProjectionWrapper(rnn.BasicRNNCell(2), 1, tf.abs)
    outputs, session = tf.nn.dynamic_rnn(cell, X, dtype=tf.float32)[0], started()
    assert names()[::2] == [f"rnn/output_projection_wrapper{scope}/kernel" for scope in ("/basic_rnn_cell", "")]
    (kernel, after), h = session.run(cell.variables[::2]), np.zeros((2, 2))
    for t in range(4):
        h = np.tanh(np.c_[X[:, t], h] @ kernel)
    np.testing.assert_allclose(session.run(outputs)[:, -1], abs(h @ after), atol=1e-6)


def test_an_encoder_and_its_decoder_have_weights_of_their_own(started):
    outputs, _ = tf.nn.seq2seq.basic_rnn_seq2seq([X[:, 0]], [X[:, 1]], rnn.BasicRNNCell(2))
    assert names()[::2] == [f"basic_rnn_seq2seq/{part}/basic_rnn_cell/kernel" for part in ("rnn", "rnn_decoder")]
    output, (encoder, decoder) = started().run([outputs[0], tf.global_variables()[::2]])
    np.testing.assert_allclose(output, np.tanh(np.c_[X[:, 1], np.tanh(X[:, 0] @ encoder[:3])] @ decoder), atol=1e-6)


def test_a_gradient_that_would_miss_the_later_steps_is_refused(started):
    outputs, _ = rnn.static_rnn(rnn.GRUCell(2), tf.unstack(X, axis=1), dtype=tf.float32)
    loss = 3 * outputs[-1] + outputs[0]
    assert (started().run(tf.gradients(loss, outputs[-1]))[0] == 3).all()
    with pytest.raises(NotImplementedError, match="later steps"):
        tf.gradients(loss, outputs[0])


def test_integers_can_be_pooled():
    pooled = tf.nn.max_pool(tf.reshape(tf.range(16), [1, 4, 4, 1]), 2, 2, "VALID")
    assert pooled.dtype == tf.int32 and tf.Session().run(pooled).ravel().tolist() == [5, 7, 13, 15]


def test_embed_sequence_looks_up_a_table_that_can_be_shared(started):
    embed = tf.contrib.layers.embed_sequence
    both = [embed([[2, 0]], 4, 3), embed([1], scope="EmbedSequence", reuse=True)]
    assert names() == ["EmbedSequence/embeddings"]
    (first, second), (table,) = started().run([both, tf.global_variables()])
    assert table.shape == (4, 3) and np.array_equal([*first[0], *second], table[[2, 0, 1]])


def test_a_cell_may_start_with_call(started):
    cell = rnn.BasicRNNCell(2)
    output, _ = cell.call(X[:, 0], cell.zero_state(2, tf.float32))
    output, kernel = started().run([output, cell.variables[0]])
    np.testing.assert_allclose(output, np.tanh(X[:, 0] @ kernel[:3]), atol=1e-6)


def test_a_step_that_assigns_runs_row_after_row_on_one_set_of_weights(started):
    total, rows = tf.Variable(0.0), tf.constant([1.0, 2, 3])

    def step(last, x):
        with tf.control_dependencies([total.assign(total * 2 + x), tf.layers.dense([[x]], 1)]):
            return last + total

    sums, digits = tf.map_fn(total.assign_add, rows), tf.scan(step, rows, 0.0, reverse=True)
    tf.layers.dense(X, 1)
    assert names()[1::2] == ["dense/kernel", "dense_1/kernel"]
    session = started()
    assert session.run(digits).tolist() == [28, 11, 3] and session.run(sums).tolist() == [18, 20, 23]
    with pytest.raises(ValueError, match="cannot assign"):
        tf.map_fn(total.assign_add, tf.placeholder(tf.float32, [None]))


@pytest.mark.parametrize(("units", "kernels"), [(3, 1), (4, 3)])
def test_one_cell_three_times_shares_its_weights_if_they_fit(units, kernels):
    cell = rnn.DropoutWrapper(rnn.BasicLSTMCell(units), tf.placeholder(tf.float32))
    tf.nn.dynamic_rnn(rnn.MultiRNNCell([cell] * 3), X, dtype=tf.float32)
    assert names()[::2] == [f"rnn/multi_rnn_cell/cell_{at}/basic_lstm_cell/kernel" for at in range(kernels)]


@pytest.mark.parametrize("is_variational", [False, True])
def test_dropout_differs_from_step_to_step_unless_variational_and_spares_the_memory(is_variational, started):
    cell = rnn.DropoutWrapper(rnn.LSTMCell(200), 1.0, 0.8, 0.5, is_variational, dtype=tf.float32, seed=1)
    results = tf.nn.dynamic_rnn(cell, X, dtype=tf.float32)
    outputs, state = started().run(results)
    assert [np.mean(one != 0) for one in (outputs, state.h, state.c)] == pytest.approx([0.8, 0.5, 1], abs=0.1)
    assert np.array_equal(outputs[:, 0] == 0, outputs[:, 1] == 0) == is_variational


def test_stacked_bidirectional_layers_and_a_decoder_that_reads_its_outputs(started):
    cells = [[rnn.GRUCell(2), rnn.GRUCell(3)] for _ in range(2)]
    outputs, forward, backward = rnn.stack_bidirectional_dynamic_rnn(*cells, X, dtype=tf.float32)
    assert names()[-1] == "stack_bidirectional_rnn/cell_1/bidirectional_rnn/bw/gru_cell/candidate/bias"
    decode, cell = tf.contrib.legacy_seq2seq.rnn_decoder, rnn.BasicRNNCell(3)
    free, _ = decode([X[:, 0], None], forward[1], cell, lambda output, number: output * (number + 1))
    taught, _ = decode([X[:, 0], free[0] * 2], forward[1], cell)
    outputs, forward, backward, free, taught = started().run([outputs, forward[1], backward[1], free, taught])
    np.testing.assert_allclose([outputs[:, -1, :3], outputs[:, 0, 3:]], [forward, backward])
    np.testing.assert_allclose(free, taught, atol=1e-6)


def test_sequence_losses_are_weighted_means_of_cross_entropies():
    targets, weights, run = RANDOM.integers(0, 3, (2, 4)), np.float32([[1, 2, 0, 1], [3, 1, 0, 0]]), tf.Session().run
    losses = (np.log(np.exp(X).sum(2)) - np.take_along_axis(X, targets[..., None], 2)[..., 0]) * weights
    means = {axes: losses.sum(axes) / (weights.sum(axes) + 1e-12) for axes in [(0, 1), (0,), (1,)]} | {(): losses}
    for axes, expected in means.items():
        loss = tf.contrib.seq2seq.sequence_loss(X, targets, weights, 1 in axes, 0 in axes)
        np.testing.assert_allclose(run(loss), expected, rtol=1e-5)
    legacy, lists = tf.contrib.legacy_seq2seq, [list(one.swapaxes(0, 1)) for one in (X, targets, weights)]
    np.testing.assert_allclose(run(legacy.sequence_loss_by_example(*lists)), means[1,], rtol=1e-5)
    own = legacy.sequence_loss(*lists, False, softmax_loss_function=lambda labels, logits: logits[:, 0])
    assert run(own) == pytest.approx((X[..., 0] * weights).sum() / 2)


def test_loops_train_on_every_tier_and_come_back_from_a_file(started, tmp_path):
    x, w = tf.placeholder(tf.float32, [None, 4, 3], "x"), tf.Variable(0.5)
    h = tf.nn.dynamic_rnn(rnn.LSTMCell(2), tf.map_fn(lambda rows: rows * w, x), [4, 2], dtype=tf.float32)[1].h
    _, h = tf.while_loop(lambda i, h: i < tf.shape(x)[0], lambda i, h: (i + 1, tf.tanh(h * w + 1)), (0, h))
    tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(h, name="loss"), name="train")
    path, losses = tf.train.Saver().save(started(), tmp_path / "model"), []
    for tier in "interpreter", "numpy":
        with tf.Session(graph=tf.Graph()) as session:
            session.tier = tier
            tf.train.import_meta_graph(f"{path}.meta").restore(session, path)
            losses.append([session.run(["loss:0", "train"], {"x:0": rows})[0] for rows in (X, X, -X, X)])
    assert losses[0] == pytest.approx(losses[1]) and losses[0][3] < losses[0][1] < losses[0][0]


@pytest.mark.parametrize("is_on_the_counter", [False, True])
def test_an_effect_in_a_while_loop_happens_once_in_each_step(is_on_the_counter, capsys):
    def body(i, total):
        return (tf.Print(i + 1, [i]), total + i) if is_on_the_counter else (i + 1, tf.Print(total + i, [i]))

    assert tf.Session().run(tf.while_loop(lambda i, _: i < 3, body, [0, 0])) == [3, 3]
    assert capsys.readouterr().err.split() == ["0", "1", "2"]


def test_a_random_condition_sees_the_numbers_that_the_loop_does():
    tf.set_random_seed(0)
    ends = tf.while_loop(lambda n, x: x < 0.9, lambda n, x: (n + 1, tf.random_uniform([])), [0, 0.0])
    session = tf.Session()
    counts, lasts = np.transpose([session.run(ends) for _ in range(60)])
    assert lasts.min() >= 0.9 and 6 < counts.mean() < 14


def test_what_a_while_loop_cannot_do_is_refused():
    w, array = tf.Variable([2.0]), tf.TensorArray(tf.float32, 3)
    grown = tf.while_loop(lambda x: tf.size(x) < 3, lambda x: tf.concat([x, w], 0), [w], [tf.TensorShape([None])])
    with pytest.raises(NotImplementedError, match="no gradient through a while_loop whose shapes change"):
        tf.gradients(grown, w)
    with pytest.raises(ValueError, match="cannot assign"):
        tf.while_loop(lambda x: x[0] < 9, lambda x: w.assign_add(x), [w + 0])
    with pytest.raises(NotImplementedError, match="a row before it"):
        tf.while_loop(lambda i, a: i < 3, lambda i, a: (i + 1, a.write(i, a.read(i - 1))), [0, array])
