"""The little that a graph can do with text, which it holds as bytes."""

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import op
from tfmini.graph.dtypes import Kind

TEXT = Kind("text", "O")


def as_bytes(value: str | bytes) -> bytes:
    """Text in UTF-8."""
    return value.encode() if isinstance(value, str) else value


@op(takes=TEXT, family="sum", notation="#1 + #2")
def join(a: Array, b: Array) -> Array:
    """The text a, followed by the text b."""
    return np.frompyfunc(lambda first, second: as_bytes(first) + as_bytes(second), 2, 1)(a, b)
