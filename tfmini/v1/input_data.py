"""`tensorflow.examples.tutorials.mnist.input_data`: LeCun, Cortes and Burges's handwritten digits, in batches."""

import math
import os
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfmini.datasets.handwriting import cached_arrays, read_arrays
from tfmini.errors import ArgumentError, FileError
from tfmini.v1.framework.dtypes import as_dtype, float32, uint8
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.namespaces import missing


class DataSet:
    """Images with their labels. Like TensorFlow's, it shuffles with NumPy's global generator."""

    def __init__(
        self,
        images: np.ndarray,
        labels: np.ndarray,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        refuse_options("DataSet", fake_data=fake_data or None)
        if as_dtype(dtype) not in (float32, uint8):
            raise ArgumentError(f"images are tf.float32 or tf.uint8, not {dtype!r}")
        if len(images) != len(labels):
            raise FileError(f"there are {len(images)} images but {len(labels)} labels")
        if seed is not None:
            np.random.seed(seed)
        images = images.reshape(len(images), math.prod(images.shape[1:])) if reshape else images
        self._images = images * np.float32(1 / 255) if as_dtype(dtype) is float32 else images
        self._labels, self._num_examples, self.epochs_completed = labels, len(images), 0
        self._order, self._position = np.arange(len(images)), 0

    # Programs replace the private ones, as TensorFlow's class lets them. The order is always that of the file.
    images, labels, num_examples = (property(attrgetter(name)) for name in ("_images", "_labels", "_num_examples"))

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        """The next images and their labels. A batch that crosses the end of an epoch is filled from the next."""
        refuse_options("next_batch", fake_data=fake_data or None)
        if not self._num_examples:
            raise ArgumentError("this data set is empty")
        parts = [self._order[:0]]
        while batch_size > 0:
            if self._position == self._num_examples:
                self._position, self.epochs_completed = 0, self.epochs_completed + 1
            if self._position == 0 and shuffle:
                self._order = self._order[np.random.permutation(self._num_examples)]
            parts.append(self._order[self._position : self._position + batch_size])
            self._position, batch_size = self._position + len(parts[-1]), batch_size - len(parts[-1])
        rows = np.concatenate(parts)
        return self._images.take(rows, 0), self._labels.take(rows, 0)


class Datasets(NamedTuple):
    train: DataSet
    validation: DataSet
    test: DataSet


def read_data_sets(
    train_dir: str | os.PathLike[str],
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Datasets:
    """MNIST from its four files in `train_dir`; missing ones are downloaded. Pixels are floats from 0 to 1.

    Files from the usual address must match their SHA-256. Those from another `source_url`, such as Fashion-MNIST's,
    must pass gzip's own checksum.
    """
    if fake_data:
        raise ArgumentError("tfmini.v1's read_data_sets gives no fake data")
    images, labels, test_images, test_labels = read_arrays(Path(train_dir), source_url)
    if not 0 <= validation_size <= len(images):
        raise ArgumentError(f"validation_size must be from 0 to {len(images)}, not {validation_size}")

    def data_set(images: np.ndarray, labels: np.ndarray) -> DataSet:
        labels = dense_to_one_hot(labels) if one_hot else labels
        return DataSet(images[..., None], labels, dtype=dtype, reshape=reshape, seed=seed)

    train, validation = slice(validation_size, None), slice(validation_size)
    parts = (images[train], labels[train]), (images[validation], labels[validation]), (test_images, test_labels)
    return Datasets(*(data_set(*part) for part in parts))


def dense_to_one_hot(labels_dense: np.ndarray, num_classes: int = 10) -> np.ndarray:
    """For each label, a row of zeros with a 1 at its position."""
    return np.eye(num_classes)[np.ravel(labels_dense)]


def load_data(path: str = "mnist.npz") -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """`tf.keras.datasets.mnist.load_data`: (images, labels) to train on and to test on, from Keras's own cache."""
    images, labels, test_images, test_labels = cached_arrays(path)
    return (images, labels), (test_images, test_labels)


__getattr__ = missing("input_data")
