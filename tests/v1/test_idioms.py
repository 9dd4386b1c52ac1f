"""What courses do beside the main path, checked against values worked out by hand or with NumPy."""

import io
import pickle
import sys

import numpy as np
import pytest

import tfmini.v1 as tf


def test_dropout_shares_its_mask_along_a_noise_shape():
    rows = tf.Session().run(tf.nn.dropout(tf.ones([40, 5]), 0.5, noise_shape=[None, 1], seed=0))
    assert {tuple(row) for row in rows.tolist()} == {(0,) * 5, (2,) * 5}


@pytest.mark.parametrize("shape", [(5, 3), (3, 5), (4, 4)])
def test_orthogonal_weights(shape, started):
    w = tf.get_variable("w", shape, initializer=tf.orthogonal_initializer(2.0, seed=1))
    np.testing.assert_allclose(np.linalg.svdvals(started().run(w)), 2, rtol=1e-5)


def test_a_layer_takes_initialisers_by_name(started):
    outputs = tf.layers.dense([[1.0, 2.0]], 1, kernel_initializer="ones", bias_initializer="ones")
    assert started().run(outputs) == 4


def test_zeros_like_a_variable_needs_no_value():
    assert tf.Session().run(tf.zeros_like(tf.Variable([1, 2]))).tolist() == [0, 0]


def test_argument_orders_from_before_version_1(started):
    table, rows, labels = tf.constant([[1.0, 2.0], [3.0, -4.0]]), [[0.5, 1.0]], [[1]]
    orders = (labels, rows), (rows, labels)
    new, old = started().run([tf.nn.nce_loss(table, [0.0, 0.0], *order, 1, 2, seed=4) for order in orders])
    assert new == old > 0
    assert np.array(started().run(tf.split(1, 2, table))).tolist() == [[[1], [3]], [[2], [-4]]]


def test_a_factorisation_refuses_a_gradient():
    w = tf.Variable(np.eye(2))
    with pytest.raises(NotImplementedError, match="no gradient through svd"):
        tf.gradients(tf.svd(w)[0], w)


@pytest.mark.parametrize("equation", ["ii->i", "ij,jk->ik", "ij->ik", "ijk->i", "...j->j"])
def test_einsum_refuses_what_it_cannot_read(equation):
    with pytest.raises(ValueError, match="letter"):
        tf.einsum(equation, tf.eye(2))


def test_texts_become_word_numbers():
    texts = ["b a, b c", "c b don't"]
    every = tf.contrib.learn.preprocessing.VocabularyProcessor(3)
    assert np.array(list(every.fit_transform(texts))).tolist() == [[1, 2, 1], [3, 1, 4]]
    common = tf.contrib.learn.preprocessing.VocabularyProcessor(5, min_frequency=1).fit(texts)
    assert list(common.reverse(common.transform(["c a b"]))) == ["c <UNK> b <UNK> <UNK>"]
    assert len(common.fit(["x x"]).vocabulary_) == 3


def test_summaries_join_like_bytes_and_are_read_back(tmp_path):
    first, second = tf.Session().run([tf.summary.scalar("a", 1.0), tf.summary.scalar("b", 2.0)])
    with tf.summary.FileWriter(tmp_path) as writer:
        writer.add_summary(b"" + first + second.SerializeToString(), 7)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes() + b"\xff" * 20)  # as if the next event were being written
    *_, event = tf.train.summary_iterator(path)
    assert [(event.step, value.tag, value.simple_value) for value in event.summary.value] == [(7, "a", 1), (7, "b", 2)]


def test_a_histogram_counts_as_numpy_does():
    values = np.random.default_rng(0).normal(size=(9, 7))
    fields = tf.Session().run(tf.summary.histogram("h", values)).value[0].histo
    assert np.histogram(values, [values.min(), *fields["bucket_limit"][:-1], np.inf])[0].tolist() == fields["bucket"]


def test_a_plot_is_decoded():
    from PIL import Image

    pixels, file = np.arange(18, dtype=np.uint8).reshape(2, 3, 3), io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    decoded = tf.Session().run(tf.image.decode_png(file.getvalue(), channels=4))
    assert (decoded[..., :3] == pixels).all() and (decoded[..., 3] == 255).all()


def test_the_projector_gets_its_settings(tmp_path):
    projector = tf.contrib.tensorboard.plugins.projector
    config = projector.ProjectorConfig()
    config.embeddings.add().tensor_name = "words:0"
    with pytest.warns(UserWarning, match="tensor_path"):
        projector.visualize_embeddings(tf.summary.FileWriter(tmp_path), config)
    assert 'tensor_name: "words:0"' in (tmp_path / "projector_config.pbtxt").read_text("utf-8")


def test_a_checkpoint_is_printed(tmp_path, started, capsys):
    tf.Variable([1, 2], name="w")
    path = tf.train.Saver().save(started(), tmp_path / "model")
    tf.python.tools.inspect_checkpoint.print_tensors_in_checkpoint_file(path, "", all_tensors=True)
    assert capsys.readouterr().out == "tensor_name:  w\n[1 2]\n"


def test_activations_can_be_pickled():
    assert pickle.loads(pickle.dumps([tf.nn.elu, tf.tanh, tf.nn.relu])) == [tf.nn.elu, tf.tanh, tf.nn.relu]


@pytest.fixture
def flags(monkeypatch):
    """`tf.flags`, with the flags that a test defines removed afterwards."""
    earlier, unparse = set(tf.flags.FLAGS), tf.flags.FLAGS.unparse_flags
    monkeypatch.delitem(sys.modules, "IPython", raising=False)
    unparse()
    yield tf.flags
    for name in set(tf.flags.FLAGS) - earlier:
        delattr(tf.flags.FLAGS, name)
    unparse()


def test_flags_in_their_older_form(flags, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["p.py", "--steps=3"])
    flags.DEFINE_integer(flag_name="steps", default_value=1, docstring="how many")
    flags.FLAGS._parse_flags()
    assert flags.FLAGS.__flags["steps"] == 3


def test_flags_are_read_as_absl_reads_them(flags, monkeypatch, tmp_path):
    (tmp_path / "more").write_text("--rate=0.5\n")
    monkeypatch.setattr(sys, "argv", ["p.py", "-steps", "3", f"--flagfile={tmp_path / 'more'}", "--name=given"])
    for _ in range(2):  # as in a cell that is run again
        flags.DEFINE_integer("steps", 1, "", lower_bound=0)
    flags.DEFINE_float("rate", 1, ""), flags.DEFINE_list("sizes", "4, 5", ""), flags.DEFINE_string("name", "", "")
    flags.FLAGS.name = "set"
    assert [flags.FLAGS.steps, flags.FLAGS.rate, flags.FLAGS.sizes, flags.FLAGS.name] == [3, 0.5, ["4", "5"], "set"]
    assert flags.FLAGS["steps"].default == 1


def test_flags_are_as_lenient_as_in_release_1_4(flags, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["p.py", "--given=7"])
    flags.DEFINE_integer("steps", 1e6), flags.DEFINE_integer("given", np.inf, ""), flags.DEFINE_string("size", 3, "")
    flags.FLAGS.extra = [1]
    assert [flags.FLAGS.steps, flags.FLAGS.given, flags.FLAGS.size, flags.FLAGS.extra] == [1e6, 7, 3, [1]]
    with pytest.raises(flags.IllegalFlagValueError, match="many"):
        flags.DEFINE_integer("count", "many", "")


def test_a_mistyped_flag_is_refused(flags, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["p.py", "--stpes=3"])
    flags.DEFINE_integer("steps", 1, "")
    with pytest.raises(flags.UnrecognizedFlagError, match="stpes"):
        print(flags.FLAGS.steps)


def test_dropout_written_with_the_inner_modules():
    inner, training = tf.python, tf.placeholder(tf.bool)
    x = inner.framework.ops.convert_to_tensor(1.0)
    x.shape.assert_is_compatible_with(inner.framework.tensor_shape.scalar())
    assert inner.framework.tensor_util.constant_value(x) == 1
    results = [inner.layers.utils.smart_cond(test, lambda: x * 2, lambda: x) for test in (training, False)]
    assert tf.Session().run(results, {training: True}) == [2, 1]


def test_a_contrib_layer_joins_collections():
    outputs = tf.contrib.layers.fully_connected([[1.0]], 2, variables_collections=["v"], outputs_collections="o")
    assert tf.get_collection("v") == tf.global_variables() and tf.get_collection("o") == [outputs]


@pytest.mark.parametrize(("penalty", "by_rows"), [(0, True), (1, False)])
def test_descent_steps_a_table_by_its_rows_only_where_that_is_the_whole_gradient(started, penalty, by_rows):
    table = tf.Variable(np.ones((9000, 8)))
    loss = tf.reduce_sum(tf.gather(table, [0, 0, 2])) + (tf.nn.l2_loss(table) if penalty else 0)
    step = tf.train.GradientDescentOptimizer(0.25).minimize(loss)
    assert ("for start in" not in started().source(step)) == by_rows


def test_two_steps_of_descent_on_a_table_both_count(started):
    plain, penalised = tf.Variable([1.0, 2.0, 3.0]), tf.Variable([1.0, 2.0, 3.0])
    loss = sum(tf.reduce_sum(tf.gather(table, [0, 0, 2])) for table in (plain, penalised)) + tf.nn.l2_loss(penalised)
    steps = [tf.train.GradientDescentOptimizer(0.25).minimize(loss) for _ in range(2)]
    session = started()
    session.run(steps)
    assert np.array(session.run([plain, penalised])).tolist() == [[0, 2, 2.5], [-0.5, 1, 1]]
