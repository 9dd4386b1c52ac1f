"""Numbers that stand for tokens."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import OutOfRangeError
from tfmini.graph import op
from tfmini.graph.dtypes import NUMBER, int64
from tfmini.ops.corners import any_mistake


def _onnx_ids(g: Any, ids: Any, count: int) -> Any:
    whole = ids.to(int64)
    mistakes = (whole < 0) | (whole >= count) | ~whole.to(ids.dtype).equals(ids)
    return g.checked(whole, mistakes, f"a token id is a whole number from 0 to {count - 1}")


@op(takes=NUMBER, returns=int64, family="shape", notation="#1", onnx=_onnx_ids)
def token_ids(ids: Array, *, count: int) -> Array:
    """The ids as integers. They may be held as floats, but each must be a whole number from 0 to count − 1."""
    whole = ids.astype(np.int64)
    if any_mistake(wrong := (whole != ids) | (whole < 0) | (whole >= count)):
        first = np.asarray(ids)[wrong][0]
        cure = "an Embedding's input_dim must be above the largest id" if first >= count else "ids are never scaled"
        raise OutOfRangeError(f"a token id is a whole number from 0 to {count - 1}, not {first}; {cure}")
    return whole
