"""Reading files and lines of text, as the functions that `tf.data` maps over them do."""

import csv
import re
from collections import namedtuple
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, RunError
from tfmini.graph import Node
from tfmini.graph.dtypes import float32, int64, text
from tfmini.ops.text import as_bytes
from tfmini.v1.framework.dtypes import numpy_dtype
from tfmini.v1.framework.wrapping import Function, node_of, tensor_op
from tfmini.v1.ops.effects import call_python

Words = namedtuple("Words", "indices values dense_shape")


def _of_each(function: Function, dtype: Any, strings: Any) -> Node:
    """`function` of the bytes of each element."""
    x, each = node_of(strings), np.frompyfunc(lambda item: function(as_bytes(item)), 1, 1)
    return call_python(lambda array: [np.asarray(each(array), dtype)], [x], [(dtype, x.shape)])[0]


def _parsed(field: bytes, dtype: np.dtype) -> Any:
    return field if dtype == text else float(field) if dtype.kind == "f" else int(field)


@tensor_op("ReadFile")
def read_file(filename: Any) -> Node:
    """The bytes of a file."""
    return _of_each(lambda path: Path(path.decode()).read_bytes(), text, filename)


@tensor_op("StringToNumber")
def string_to_number(string_tensor: Any, out_type: Any = float32) -> Node:
    """The number that each text spells."""
    return _of_each(lambda item: _parsed(item, numpy_dtype(out_type)), numpy_dtype(out_type), string_tensor)


@tensor_op("Substr")
def substr(input: Any, pos: int, len: int) -> Node:
    """From each text, `len` bytes from `pos` on."""
    return _of_each(lambda item: item[pos:][: None if len < 0 else len], text, input)


@tensor_op("StringSplit", then="delimiter result_type")
def string_split(source: Any, sep: Any = None, skip_empty: bool = True) -> Words:
    """Each text of a vector cut at any of the characters in `sep`: the `values`, and their rows and places."""
    marks = as_bytes(" " if sep is None else sep)

    def split(texts: Array) -> list[Array]:
        parts = [re.split(b"[%s]" % re.escape(marks) if marks else b"(?s)(?<=.)(?=.)", as_bytes(one)) for one in texts]
        rows = [[word for word in row if word or (not skip_empty and row != [b""])] for row in parts]
        places = np.reshape([(at, place) for at, row in enumerate(rows) for place in range(len(row))], (-1, 2))
        words = np.array([word for row in rows for word in row], text)
        return [places, words, np.array([len(rows), max(map(len, rows), default=0)])]

    return Words(*call_python(split, [source], [(int64, (None, 2)), (text, (None,)), (int64, (2,))]))


@tensor_op("DecodeCSV")
def decode_csv(
    records: Any, record_defaults: Any, field_delim: str = ",", use_quote_delim: bool = True, name: Any = None,
    na_value: str = "", select_cols: Any = None,
) -> list[Node]:  # fmt: skip
    """A tensor for each column of lines of CSV. Its default gives its dtype; an empty one makes the field required."""
    lines = node_of(records)
    defaults = [node_of(np.zeros(0, one) if isinstance(one, np.dtype) else one) for one in record_defaults]
    if select_cols is not None and list(select_cols) != sorted(set(select_cols)):
        raise ArgumentError(f"select_cols must rise, unlike {select_cols}")

    def parsed(field: str, default: Array) -> Any:
        if field not in ("", na_value):
            return _parsed(field.encode(), default.dtype)
        if not default.size:
            raise RunError("a field of a line of CSV is empty, and has no default")
        return default.item()

    def decode(lines: Array, *defaults: Array) -> list[Array]:
        quoting: Any = csv.QUOTE_MINIMAL if use_quote_delim else csv.QUOTE_NONE
        texts = [as_bytes(line).decode() for line in lines.flat]
        rows = [next(csv.reader([line], delimiter=field_delim, quoting=quoting)) for line in texts]
        rows = rows if select_cols is None else [[row[column] for column in select_cols] for row in rows]
        if wrong := [row for row in rows if len(row) != len(defaults)]:
            raise RunError(f"expected {len(defaults)} fields in a line of CSV, but found {wrong[0]!r:.200}")
        columns = [np.array([parsed(row[at], one) for row in rows], one.dtype) for at, one in enumerate(defaults)]
        return [column.reshape(lines.shape) for column in columns]

    return call_python(decode, [lines, *defaults], [(default.dtype, lines.shape) for default in defaults])


__all__ = ["decode_csv", "read_file", "string_split", "string_to_number", "substr"]
