"""Comparing, choosing and converting."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import NonFiniteError, OutOfRangeError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import ANY, CONDITION, NUMBER, as_dtype, bool_
from tfmini.ops.corners import any_mistake

COMPARISON: dict[str, Any] = {"takes": NUMBER, "returns": bool_, "family": "logic"}


@op(**COMPARISON, notation="#1 < #2", onnx="Less")
def less(a: Array, b: Array) -> Array:
    """Whether a < b, as booleans. The shapes of a and b broadcast."""
    return a < b


@op(**COMPARISON, notation=r"#1 \le #2", onnx="LessOrEqual")
def less_equal(a: Array, b: Array) -> Array:
    """Whether a ≤ b, as booleans. The shapes of a and b broadcast."""
    return a <= b


@op(**COMPARISON, notation="#1 > #2", onnx="Greater")
def greater(a: Array, b: Array) -> Array:
    """Whether a > b, as booleans. The shapes of a and b broadcast."""
    return a > b


@op(**COMPARISON, notation=r"#1 \ge #2", onnx="GreaterOrEqual")
def greater_equal(a: Array, b: Array) -> Array:
    """Whether a ≥ b, as booleans. The shapes of a and b broadcast."""
    return a >= b


@op(takes=ANY, returns=bool_, family="logic", notation="#1 = #2", onnx="Equal", commutative=True)
def equal(a: Array, b: Array) -> Array:
    """Whether a = b, as booleans. The shapes of a and b broadcast.

    Python's == on nodes asks only whether they are the same node.
    """
    return a == b


@op(takes=ANY, returns=bool_, family="logic", notation=r"#1 \ne #2", commutative=True)
def not_equal(a: Array, b: Array) -> Array:
    """Whether a ≠ b, as booleans. The shapes of a and b broadcast."""
    return a != b


@op(**COMPARISON, onnx="IsNaN")
def is_nan(x: Array) -> Array:
    """Whether each element of x is NaN."""
    return np.isnan(x)


@op(**COMPARISON, onnx="IsInf")
def is_inf(x: Array) -> Array:
    """Whether each element of x is infinite."""
    return np.isinf(x)


@op(**COMPARISON)
def is_finite(x: Array) -> Array:
    """Whether each element of x is neither NaN nor infinite."""
    return np.isfinite(x)


@op(takes=CONDITION, family="logic", notation=r"#1 \land #2", onnx="And", commutative=True)
def logical_and(a: Array, b: Array) -> Array:
    """Whether the booleans a and b are both true, also written `a & b`. Their shapes broadcast."""
    return np.logical_and(a, b)


@op(takes=CONDITION, family="logic", notation=r"#1 \lor #2", onnx="Or", commutative=True)
def logical_or(a: Array, b: Array) -> Array:
    """Whether either of the booleans a and b is true, also written `a | b`. Their shapes broadcast."""
    return np.logical_or(a, b)


@op(takes=CONDITION, family="logic", notation=r"\lnot #1", onnx="Not")
def logical_not(x: Array) -> Array:
    """The opposite of each boolean in x, also written `~x`."""
    return np.logical_not(x)


@op(
    takes=[CONDITION, ANY],
    family="logic",
    linear=True,
    masks=True,
    onnx="Where",
    gradient=[
        None,
        lambda grad, out, condition, a, b: where(condition, grad, 0),
        lambda grad, out, condition, a, b: where(condition, 0, grad),
    ],
)
def where(condition: Array, a: Array, b: Array) -> Array:
    """a where the boolean `condition` holds, and b elsewhere. The three shapes broadcast.

    What is not chosen adds nothing to a gradient, not even a NaN.
    """
    return np.where(condition, a, b)


@op(
    takes=ANY,
    returns=lambda _, dtype: dtype,
    family="shape",
    linear=True,
    gradient=lambda grad, out, x, dtype: cast(grad, x.dtype),
)
def _cast(x: Array, *, dtype: np.dtype) -> Array:
    if x.dtype.kind == "f" and dtype.kind in "iu":
        if any_mistake(~np.isfinite(x)):
            raise NonFiniteError(f"{dtype} has no NaN or infinity")
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        if any_mistake((np.ceil(x) < float(low)) | (x >= float(high + 1))):
            raise OutOfRangeError(f"{dtype} holds only the numbers from {low} to {high}")
    if x.dtype.kind == "f" and dtype.kind == "b" and any_mistake(np.isnan(x)):
        raise NonFiniteError("NaN is neither true nor false")
    return x.astype(dtype)


def cast(x: Any, dtype: Any, name: str | None = None) -> Node:
    """x in another `dtype`. Floats become integers by rounding towards 0, and booleans become 0 and 1."""
    return _cast(x, dtype=as_dtype(dtype), name=name)


@op(takes=ANY, family="shape", notation="#1", reshapes=True, onnx="Identity", gradient=lambda grad, out, x: grad)
def identity(x: Array) -> Array:
    """x itself, under another name or after a control dependency."""
    return x


@op(
    takes=[ANY, CONDITION],
    family="shape",
    notation="#1",
    shape=lambda x, mask: x,
    reshapes=True,
    shape_inputs=[1],
    gradient=[lambda grad, out, x, mask: grad, None],
)
def with_mask(x: Array, mask: Array) -> Array:
    """x itself. It tells later layers that x's steps are padding where `mask`, [n, steps], is false."""
    return x


@op(takes=ANY, family="shape", notation="#1", reshapes=True, onnx="Identity")
def stop_gradient(x: Array) -> Array:
    """x itself, treated as a constant by `gradients`."""
    return x
