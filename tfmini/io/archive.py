"""tfmini's file: a .npz of plain arrays, one of which is a JSON header. docs/file-format.md describes it."""

import json
import math
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from tfmini.errors import ArgumentError, Error, FileError, UnsupportedError
from tfmini.graph.dtypes import as_dtype
from tfmini.io.atomic import FilePath, reading, replacing
from tfmini.io.limits import MAX_BYTES, MAX_HEADER_BYTES
from tfmini.io.migrations import VERSION, migrated

_HEADER = "tfmini"


def is_onnx_path(path: Any) -> bool:
    """Whether this is a path that ends in .onnx."""
    return isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(".onnx")


def write_archive(path: FilePath, kind: str, content: dict[str, Any]) -> None:
    """Write `content` atomically: nested dicts, lists and tuples of arrays, numbers, text, bytes, dtypes and slices."""
    if is_onnx_path(path):
        raise ArgumentError(f"{os.fspath(path)!r} would not be an ONNX model: write that with to_onnx, or end in .npz")
    with replacing(path) as file:
        write_content(file, kind, content)


def write_content(file: IO[bytes], kind: str, content: dict[str, Any]) -> None:
    arrays: dict[str, np.ndarray] = {}
    header = {"version": VERSION, "kind": kind, "content": _encoded(content, "", arrays)}
    arrays[_HEADER] = np.frombuffer(json.dumps(header, separators=(",", ":")).encode(), np.uint8)
    _check_sizes({name: array.nbytes + 256 for name, array in arrays.items()})
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def read_archive(path: FilePath, *kinds: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A file's kind and content. If the `with` block cannot make sense of them, its error names the file too."""
    with reading(path) as file, blaming(path):
        starts_as_zip = file.read(2) == b"PK"
        if not zipfile.is_zipfile(file):
            mend = "; tf.Network.from_model reads ONNX models" if is_onnx_path(path) else ""
            raise FileError("it is cut short" if starts_as_zip else f"it is not a .npz file{mend}")
        kind, content = read_content(file, *kinds)
    with blaming(path):
        yield kind, content


def read_content(file: IO[bytes], *kinds: str) -> tuple[str, dict[str, Any]]:
    with zipfile.ZipFile(file) as archive:
        sizes = {member.filename.removesuffix(".npy"): member.file_size for member in archive.infolist()}
        if _HEADER not in sizes:
            raise FileError("it is an archive that tfmini did not write")
        _check_sizes(sizes)
        header = json.loads(_read_array(archive, _HEADER).tobytes())
        if header["version"] > VERSION:
            raise FileError(f"it has format version {header['version']}, and needs a newer tfmini than this one")
        if type(header["version"]) is not int or header["version"] < 1:
            raise FileError(f"there is no format version {header['version']!r}")
        if header["kind"] not in kinds:
            raise FileError(f"it holds a {header['kind']!s:.40}, not a {' or a '.join(kinds)}")
        content = _decoded(header["content"], archive, set())
    return header["kind"], migrated(header["kind"], content, header["version"])


@contextmanager
def blaming(path: FilePath) -> Iterator[None]:
    """Whatever goes wrong in making sense of a file is that file's fault."""
    try:
        yield
    except Error as error:
        raise FileError(f"cannot load {os.fspath(path)!r}: {error}") from None
    except Exception as error:
        cause = f"{type(error).__name__}: {error!s:.200}"
        raise FileError(f"cannot load {os.fspath(path)!r}: it is damaged ({cause})") from error


def _check_sizes(sizes: dict[str, int]) -> None:
    for what, size, limit in (("header", sizes[_HEADER], MAX_HEADER_BYTES), ("arrays", sum(sizes.values()), MAX_BYTES)):
        if size > limit:
            raise FileError(f"its {what} would take {size:,} bytes, past the limit of {limit:,}")


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Check what the array declares before making room for it."""
    info = archive.getinfo(f"{name}.npy")
    with archive.open(info) as member:
        if np.lib.format.read_magic(member) != (1, 0):
            raise FileError(f"its array {name!r} is not in version 1.0 of the .npy format")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.hasobject:
            raise FileError(f"its array {name!r} is a pickle, which tfmini never reads")
        if math.prod(max(dim, 1) for dim in shape) * max(dtype.itemsize, 1) > MAX_BYTES:
            raise FileError(
                f"its array {name!r} declares the shape {list(shape)}, past the limit of {MAX_BYTES:,} bytes"
            )
        if math.prod(shape) * dtype.itemsize != info.file_size - member.tell():
            raise FileError(f"its array {name!r} does not hold the {list(shape)} values that it declares")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _encoded(value: Any, place: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON. What JSON lacks is an object with one key that starts with $; an array's name is its place."""

    def each(items: Any) -> list[Any]:
        return [_encoded(item, f"{place}{at}/", arrays) for at, item in enumerate(items)]

    if value is None or type(value) in (bool, int, str):
        return value
    match value:
        case np.ndarray() if value.dtype.hasobject:
            return {"$objects": [list(value.shape), each(value.flat)]}
        case np.ndarray() if not value.ndim and value.dtype.kind in "fiub" and value.itemsize <= 8:
            return {"$scalar": [value.dtype.name, *each([value.item()])]}
        case np.ndarray():
            name = re.sub(r"[^\w/]", "_", place, flags=re.ASCII).strip("/")[:200]
            while name in arrays or name in (_HEADER, ""):
                name += f"_{len(arrays)}"
            arrays[name] = value
            return {"$array": name}
        case np.generic() if value.dtype.kind in "biufSU" and value.dtype.char != "g":
            return _encoded(value.item(), place, arrays)
        case float():
            return value if math.isfinite(value) else {"$float": str(value)}
        case list():
            return each(value)
        case dict() if all(type(key) is str and not key.startswith("$") for key in value):
            return {key: _encoded(item, f"{place}{key}/", arrays) for key, item in value.items()}
        case dict():
            return {"$dict": each(map(list, value.items()))}
        case tuple():
            return {"$tuple": each(value)}
        case slice():
            return {"$slice": each([value.start, value.stop, value.step])}
        case bytes():
            return {"$bytes": value.hex()}
        case np.dtype():
            return {"$dtype": value.name}
        case _ if value is ...:
            return {"$ellipsis": None}
    raise UnsupportedError(f"a file holds only numbers, text and arrays, but {place.strip('/')} is {value!r:.80}")


def _decoded(value: Any, archive: zipfile.ZipFile, used: set[str]) -> Any:
    if type(value) is list:
        return [_decoded(item, archive, used) for item in value]
    if type(value) is not dict:
        return value
    if len(value) != 1 or not (tag := next(iter(value))).startswith("$"):
        return {key: _decoded(item, archive, used) for key, item in value.items()}
    match tag, _decoded(value[tag], archive, used):
        case "$array", str(name) if name not in used:  # once each, or the limit on sizes would mean nothing
            used.add(name)
            return _read_array(archive, name)
        case "$scalar", [str(dtype), bool() | int() | float() as number]:
            return np.array(number, as_dtype(dtype))
        case "$objects", [list(shape), list(items)]:
            return np.fromiter(items, object, len(items)).reshape(shape)
        case "$float", str(text):
            return float(text)
        case "$tuple", list(items):
            return tuple(items)
        case "$dict", list(pairs):
            return dict(pairs)
        case "$slice", [start, stop, step]:
            return slice(start, stop, step)
        case "$bytes", str(text):
            return bytes.fromhex(text)
        case "$dtype", str(name):
            return as_dtype(name)
        case "$ellipsis", None:
            return ...
    raise FileError(f"it is damaged: its header has {value!r:.80}")
