"""Rewrites in saved graphs."""

from pathlib import Path

import numpy as np
import pytest

import tfmini as tf
from tests.tiers import assert_close
from tfmini.io.nodes import all_nodes, to_records

# Saved by 0.2.0: 1 / (e^z + e²), whose rewrite was wrong, and log σ(z), each with its slope; and ["n"] + [None].
VERSION_1 = Path(__file__).with_name("version_1.npz")


def test_a_file_of_version_1_loses_its_wrong_rewrites_and_keeps_the_rest(tmp_path):
    tf.save(tmp_path / "again.npz", tf.load(VERSION_1))
    z = np.array([-1e9, -200, -20])
    right = [1 / (np.exp(z) + np.exp(2)), -np.exp(z) / (np.exp(z) + np.exp(2)) ** 2, z, 1]
    for path in (VERSION_1, tmp_path / "again.npz"):
        got = tf.load(path).run(["over two", "slope of over two", "log sigmoid", "slope of log sigmoid"], {"z": z})
        assert_close(got, right, atol=1e-30)


def test_a_letter_that_version_1_guessed_is_not_trusted():
    session = tf.load(VERSION_1)
    (slope,) = tf.gradients(session.graph["sum"], session.graph["row"])
    assert session.graph["sum"].shape == (None,)
    assert session.run(slope, {"row": [0], "z": [1, 2, 3]}).tolist() == [3]


def test_only_the_rewrites_of_gradients_are_saved():
    z = tf.placeholder()
    (slope,) = tf.gradients(tf.log(tf.sigmoid(z)), z)
    records = to_records(all_nodes(z.graph))
    assert [record["name"] for record in records if "rewrites" in record] == [slope.name]


def test_the_log_of_a_softmax_by_hand_exports_with_its_gradient(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    z = tf.placeholder(tf.float32, [None, 2], name="z")
    log_p = tf.log(tf.exp(z) / tf.reduce_sum(tf.exp(z), 1, keepdims=True))
    tf.to_onnx([log_p, *tf.gradients(log_p, z)], tmp_path / "model.onnx", session=tf.Session())
    got = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"z": np.float32([[200, -200]])})
    assert_close(got, [[[0, -400]], [[-1, 1]]])
