import gzip
import struct

import numpy as np
import pytest

import tfmini.v1 as tf


@pytest.fixture(autouse=True)
def fresh_v1_graph():
    tf.reset_default_graph()


@pytest.fixture(autouse=True)
def never_the_real_mnist(monkeypatch):
    monkeypatch.setattr("tfmini.datasets.handwriting.SOURCE_URL", "file:///no-such-folder/")


@pytest.fixture
def digits(tmp_path):
    """A folder of small files in MNIST's format. Every pixel of image i is i, and its label is i % 10."""
    folder = tmp_path / "digits"
    folder.mkdir()
    for part, count in (("train", 30), ("t10k", 7)):
        numbers = np.arange(count, dtype=np.uint8)
        images = struct.pack(">4I", 2051, count, 28, 28) + numbers.repeat(784).tobytes()
        labels = struct.pack(">2I", 2049, count) + (numbers % 10).tobytes()
        (folder / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        (folder / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))
    return folder


@pytest.fixture
def started():
    """A function that gives a session in which the variables made so far have their initial values."""

    def start():
        session = tf.Session()
        session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        return session

    return start
