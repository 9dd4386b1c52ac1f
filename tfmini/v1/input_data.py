"""`tensorflow.examples.tutorials.mnist.input_data`: LeCun, Cortes and Burges's handwritten digits, in batches."""

import gzip
import hashlib
import math
import os
import sys
import zlib
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfmini.errors import ArgumentError, FileError
from tfmini.io.atomic import replacing
from tfmini.v1.framework.dtypes import as_dtype, float32, uint8
from tfmini.v1.framework.namespaces import missing

SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
SHA256 = {
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}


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
    images, labels, test_images, test_labels = _arrays(Path(train_dir), source_url)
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
    folder = Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras") / "datasets"
    if (folder / path).exists():
        with np.load(folder / path) as archive:
            return (archive["x_train"], archive["y_train"]), (archive["x_test"], archive["y_test"])
    images, labels, test_images, test_labels = _arrays(folder / "mnist", None)
    return (images, labels), (test_images, test_labels)


def _arrays(folder: Path, source_url: str | None) -> list[np.ndarray]:
    arrays = []
    for name in SHA256:
        plain = name.removesuffix(".gz")
        present = [folder / each for each in (name, plain, plain.replace("-idx", ".idx")) if (folder / each).is_file()]
        path = present[0] if present else folder / name
        arrays.append(_decoded(path.read_bytes(), path) if present else _download(path, source_url))
    return arrays


def _decoded(content: bytes, source: Any) -> np.ndarray:
    """An IDX file of bytes: 0, 0, 8, the rank, each size in four bytes, and the elements."""
    try:
        content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
        if content[:4] != bytes([0, 0, 8, rank := 3 if "idx3" in os.path.basename(source) else 1]):
            raise ValueError("it does not begin as one")
        shape = np.frombuffer(content, ">u4", rank, 4)
        return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape).copy()
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise FileError(f"{source} is not a whole MNIST file ({error}); without it, a new one is fetched") from None


def _download(path: Path, source_url: str | None) -> np.ndarray:
    from http.client import HTTPException
    from urllib.request import urlopen

    url = f"{(source_url or SOURCE_URL).rstrip('/')}/{path.name}"
    print(f"Downloading {url}", file=sys.stderr)
    try:
        with urlopen(url, timeout=30) as response:
            content = response.read()
    except (OSError, HTTPException) as error:
        raise FileError(f"cannot download {url} ({error}); put {path.name} in {path.parent} by hand") from None
    if source_url in (None, SOURCE_URL) and hashlib.sha256(content).hexdigest() != SHA256[path.name]:
        raise FileError(f"{url} does not match its SHA-256 checksum, and was not kept")
    array = _decoded(content, url)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)
    return array


__getattr__ = missing("input_data")
