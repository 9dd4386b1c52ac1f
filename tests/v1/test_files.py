"""Checkpoints, event files and MNIST."""

import hashlib
import json
import os
import shutil
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest

import tfmini
import tfmini.v1 as tf
from tests.io.runtime import inference_session
from tests.v1.kept import program
from tfmini.datasets import handwriting
from tfmini.v1 import input_data


def test_a_restored_run_goes_on_exactly(tmp_path, started):
    w = tf.Variable([1.0, -2.0])
    train = tf.train.AdamOptimizer(0.1).minimize(w * w, tf.train.get_or_create_global_step())
    saver, first, second = tf.train.Saver(), started(), tf.Session()
    first.run(train)
    assert saver.save(first, tmp_path / "new" / "m", tf.train.get_global_step()).endswith("m-1")
    shutil.move(tmp_path / "new", tmp_path / "moved")
    saver.restore(second, tf.train.get_checkpoint_state(tmp_path / "moved").model_checkpoint_path)
    assert first.run([train, w])[1].tolist() == second.run([train, w])[1].tolist()


def test_only_the_newest_checkpoints_stay(tmp_path, started):
    tf.Variable(1.0)
    saver, session = tf.train.Saver(max_to_keep=2), started()
    assert tf.train.latest_checkpoint(tmp_path) is None and tf.train.get_checkpoint_state(tmp_path) is None
    paths = [saver.save(session, tmp_path / "m", step, write_meta_graph=step == 2) for step in range(3)]
    assert sorted(os.listdir(tmp_path)) == ["checkpoint", "m-1.index", "m-2.index", "m-2.meta"]
    assert tf.train.get_checkpoint_state(tmp_path).all_model_checkpoint_paths == paths[1:]
    assert list(map(tf.train.checkpoint_exists, paths)) == [False, True, True]


def test_a_restore_that_does_not_fit_changes_nothing(tmp_path, started):
    a, b, text = tf.Variable(1.0, name="a"), tf.Variable([1.0, 2.0], name="b"), tf.Variable("é", name="text")
    session = started()
    path = tf.train.Saver().save(session, tmp_path / "m")
    assert tf.train.list_variables(tmp_path) == [("a", []), ("b", [2]), ("text", [])]
    a.load(5, session)
    with pytest.raises(tf.errors.NotFoundError, match="Key other not found"):
        tf.train.Saver({"a": a, "other": b}).restore(session, path)
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not fit"):
        tf.train.Saver({"a": a, "text": b}).restore(session, path)
    with pytest.raises(ValueError, match="not a valid checkpoint"):
        tf.train.Saver().restore(session, tmp_path / "absent")
    assert session.run(a) == 5
    tf.train.Saver().restore(session, path)
    assert session.run([a, text]) == [1, "é".encode()]


def test_a_damaged_checkpoint_is_named(tmp_path, started):
    tf.Variable(np.ones(100))
    saver, session = tf.train.Saver(), started()
    index = tmp_path / "m.index"
    saver.save(session, tmp_path / "m")
    index.write_bytes(index.read_bytes()[:200])
    with pytest.raises(tf.errors.DataLossError, match=r"m\.index.*cut short"):
        saver.restore(session, tmp_path / "m")


def test_an_imported_graph_has_its_names_and_collections(tmp_path, started):
    x = tf.placeholder_with_default([[1.0, 2.0]], [None, 2], name="x")
    y = tf.layers.dense(tf.layers.dropout(x, 0.0, training=True), 1, tf.tanh, name="out")
    tf.add_to_collection("mine", y)
    tf.add_to_collection("mine", 3)
    tf.summary.histogram("y", y)
    tf.train.MomentumOptimizer(0.1, 0.9).minimize(y)
    session = started()
    path = tf.train.Saver().save(session, tmp_path / "m")
    expected = [session.run(fetch) for fetch in ("Momentum", y)]
    with tf.Session(graph=tf.Graph()) as other:
        tf.train.import_meta_graph(f"{path}.meta").restore(other, path)
        assert [variable.name for variable in tf.trainable_variables()] == ["out/kernel:0", "out/bias:0"]
        assert tf.get_collection("mine") == [other.graph.get_tensor_by_name("out/Tanh:0"), 3]
        assert [other.run(fetch) for fetch in ("Momentum", "out/Tanh:0")] == expected
        assert other.run(tf.summary.merge_all()).value[0].tag == "y"


def test_a_graph_with_python_in_it_still_saves_its_values(tmp_path, started):
    tf.Print(tf.Variable(4.0, name="w"), [])
    with pytest.warns(UserWarning, match="not the graph"):
        tf.train.Saver().save(started(), tmp_path / "m")
    assert tf.train.load_variable(tmp_path, "w") == 4


def test_tensorboard_reads_the_events(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)  # TensorBoard's own reader, and not TensorFlow's
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    x = tf.placeholder(tf.float32, [4], name="Inputs")
    with tf.name_scope("stats"):
        tf.summary.scalar("level", tf.reduce_mean(x))
    tf.summary.histogram("x:0", x)
    tf.summary.image("picture", tf.reshape(x, [1, 2, 2, 1]))
    tf.summary.text("note", tf.constant("hello"))
    merged, session = tf.summary.merge_all(), tf.Session()
    writer = tf.summary.FileWriter(tmp_path, session.graph)
    for step, summary in enumerate([session.run(merged, {x: [0, 0, 1, 3 + 4 * step]}) for step in range(4)]):
        writer.add_summary(summary, step)
    writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="own", simple_value=0.5)]), np.int64(9))

    events = EventAccumulator(str(tmp_path), {"histograms": 0}).Reload()
    assert [(event.step, event.value) for event in events.Scalars("stats/level")] == [(0, 1), (1, 2), (2, 3), (3, 4)]
    assert [(event.step, event.value) for event in events.Scalars("own")] == [(9, 0.5)]
    histogram = events.Histograms("x_0")[0].histogram_value
    assert (histogram.min, histogram.max, histogram.num, histogram.sum, histogram.sum_squares) == (0, 3, 4, 4, 10)
    filled = [(limit, count) for limit, count in zip(histogram.bucket_limit, histogram.bucket, strict=True) if count]
    np.testing.assert_allclose(filled, [(0.1, 2), (1.1, 1), (3, 1)])
    assert events.Images("picture/image/0")[0].encoded_image_string.startswith(b"\x89PNG")
    assert events.Tensors("note")[0].tensor_proto.string_val == [b"hello"]
    assert [list(node.input) for node in events.Graph().node if node.op == "Mean"] == [["Inputs"]]
    assert "Inputs" in (tmp_path / "graph.svg").read_text("utf-8")


def test_without_the_extra_a_writer_warns_and_still_draws(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard.compat.proto.event_pb2", None)
    summary = tf.summary.scalar("s", tf.add(1.0, 2.0))
    with pytest.warns(UserWarning, match=r"no summaries will be written.*\.\[v1\]"):
        writer = tf.summary.FileWriter(tmp_path, summary.graph)
    writer.add_summary(tf.Session().run(summary))
    writer.close()
    assert os.listdir(tmp_path) == ["graph.svg"]


def test_digits_come_scaled_and_in_whole_epochs(digits):
    data = input_data.read_data_sets(digits, one_hot=True, validation_size=10)
    assert [part.images.shape for part in data] == [(20, 784), (10, 784), (7, 784)]
    assert data.test.images.dtype == np.float32 and data.test.images[5, 0] == pytest.approx(5 / 255)
    images, labels = map(np.concatenate, zip(*[data.train.next_batch(8) for _ in range(5)], strict=True))
    numbers = np.rint(images[:, 0] * 255).astype(int)
    assert sorted(numbers[:20]) == sorted(numbers[20:]) == list(range(10, 30)) != list(numbers[:20])
    assert labels.argmax(1).tolist() == (numbers % 10).tolist() and data.train.epochs_completed == 1
    plain = input_data.read_data_sets(digits, dtype=tf.uint8, reshape=False, validation_size=0).test
    assert plain.images.shape == (7, 28, 28, 1) and plain.labels.tolist() == list(range(7))


@pytest.fixture
def served(digits, monkeypatch):
    """The address of the small files on loopback, standing for the usual one, with their checksums for the real."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=digits))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    sums = {name: hashlib.sha256((digits / name).read_bytes()).hexdigest() for name in handwriting.SHA256}
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(handwriting, "SOURCE_URL", url)
    monkeypatch.setattr(handwriting, "SHA256", sums)
    yield url
    server.shutdown()
    server.server_close()


def test_missing_files_are_downloaded_once(served, digits, tmp_path, monkeypatch):
    assert input_data.read_data_sets(tmp_path / "new", validation_size=0).train.num_examples == 30
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    assert tf.keras.datasets.mnist.load_data()[1][0].shape == (7, 28, 28)
    shutil.rmtree(digits)
    assert input_data.read_data_sets(tmp_path / "new", validation_size=0).test.num_examples == 7
    with pytest.raises(tfmini.Error, match=r"cannot download .*404.*by hand"):
        input_data.read_data_sets(tmp_path / "other")


def test_a_wrong_download_is_not_kept(served, digits, tmp_path):
    first = digits / "train-images-idx3-ubyte.gz"
    first.write_bytes(first.read_bytes()[:-9])
    with pytest.raises(tfmini.Error, match="SHA-256"):
        input_data.read_data_sets(tmp_path / "new")
    with pytest.raises(tfmini.Error, match="not a whole MNIST file"):
        input_data.read_data_sets(tmp_path / "new", source_url=f"{served}./")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("graph", ["built", "imported"])
def test_a_checkpoint_of_version_0_2_restores_whole_and_trains_on(graph):
    kept = Path(program.__file__).parent
    if graph == "built":
        program.build(tf)
    saver = tf.train.Saver() if graph == "built" else tf.train.import_meta_graph(kept / "model.meta")
    session, variables = tf.Session(), {variable.op.name: variable for variable in tf.global_variables()}
    saver.restore(session, kept / "model")
    assert sorted(variables) == [name for name, _ in tf.train.list_variables(kept / "model")]
    for _ in range(5):
        session.run("step", program.FEEDS)
    for name, value in json.loads((kept / "after_five_more_steps.json").read_text()).items():
        np.testing.assert_allclose(session.run(variables[name]), value, rtol=1e-4, atol=1e-6, err_msg=name)


def test_checked_and_reshaped_tensors_export_to_onnx(tmp_path):

    x, rows = tf.placeholder(tf.float32, [None, 3], "x"), np.float32([[1, -2, 3], [-4, 5, 6]])
    part = tf.where(x[:, 0] > 0, tf.slice(x, [0, 1], [2, -1]), -x[:, :2])
    total = tf.losses.compute_weighted_loss(part, x[:, :1], reduction="none") + tf.range(x[0, 0], 3)[None]
    total += tf.losses.compute_weighted_loss(x)
    tfmini.to_onnx(total, tmp_path / "m.onnx", tf.Session())
    [result] = inference_session(tmp_path / "m.onnx").run(None, {"x": rows})
    assert result.tolist() == [[0.5, 6.5], [-13.5, 23.5]]


def test_a_saved_graph_keeps_its_checks_and_its_steps_by_rows(tmp_path, started):
    table, ids = tf.Variable([[1.0], [1.0]], name="table"), tf.placeholder(tf.int32, [None], "ids")
    loss = tf.losses.compute_weighted_loss(tf.gather(table, tf.slice(ids, [0], [1])), [[2.0]])
    tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss, name="step")
    path = tf.train.Saver().save(started(), tmp_path / "m")
    with tf.Session(graph=tf.Graph()) as session:
        tf.train.import_meta_graph(f"{path}.meta").restore(session, path)
        for row in (0, 1, 1):
            session.run("step", {"ids:0": [row]})
        assert session.run("table:0").ravel() == pytest.approx([0.8, 1 - 0.2 - 0.38])
        with pytest.raises(tf.errors.InvalidArgumentError, match="leaves its input"):
            session.run("step", {"ids:0": []})
