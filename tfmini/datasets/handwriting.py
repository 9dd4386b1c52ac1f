"""MNIST, the handwritten digits of Yann LeCun, Corinna Cortes and Christopher Burges, downloaded once."""

import gzip
import hashlib
import os
import sys
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from tfmini.datasets.seeding import Data
from tfmini.errors import ArgumentError, FileError
from tfmini.io.atomic import FilePath, reading, replacing

SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
SHA256 = {
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}


def mnist(folder: FilePath | None = None, *, source_url: str | None = None) -> tuple[Data, Data]:
    """`(X, y), (X_test, y_test)`: 60,000 and 10,000 handwritten digits, [n × 28 × 28] in uint8, and their labels.

    The four files are kept in `folder`, by default in Keras's cache, and missing ones are downloaded (11 MB).
    Another `source_url`, such as Fashion-MNIST's, needs a folder of its own.
    """
    if folder is None and source_url is not None:
        raise ArgumentError("another source_url needs a folder of its own, or its files would be taken for MNIST's")
    X, y, X_test, y_test = cached_arrays() if folder is None else read_arrays(Path(folder).expanduser(), source_url)
    if (len(X), len(X_test)) != (len(y), len(y_test)):
        raise FileError(f"there are {len(X)} and {len(X_test)} images, but {len(y)} and {len(y_test)} labels")
    return (X, y), (X_test, y_test)


def cached_arrays(archive_name: str = "mnist.npz") -> list[np.ndarray]:
    """The four arrays from Keras's cache: from its own archive, if that is there."""
    folder = Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras") / "datasets"
    if not (folder / archive_name).exists():
        return read_arrays(folder / "mnist", None)
    try:
        with reading(folder / archive_name) as file, np.load(file) as archive:
            return [archive[name] for name in ("x_train", "y_train", "x_test", "y_test")]
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise FileError(f"{folder / archive_name} is not whole ({error}); without it, MNIST is fetched anew") from None


def read_arrays(folder: Path, source_url: str | None) -> list[np.ndarray]:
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
