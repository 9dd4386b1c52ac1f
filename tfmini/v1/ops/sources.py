"""Constants, placeholders and conversions."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.errors import ArgumentError, DTypeError, ShapeError
from tfmini.graph import Node, is_node, op
from tfmini.graph.dtypes import ANY, NUMBER, text
from tfmini.graph.operands import holds_nodes
from tfmini.graph.shapes import Shape, is_known, same
from tfmini.v1.framework.dtypes import as_array, float32, float64, int32, int64, numpy_dtype
from tfmini.v1.framework.graph import graph_of, lowered
from tfmini.v1.framework.shapes import static_shape
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.wrapping import cast_to, fixed, known_value, node_of, sizes_of, tensor_op
from tfmini.v1.ops.checks import PASSES_ON


def _constant(value: Any, dtype: Any, shape: Any) -> Node:
    array = as_array(fixed(value, "value of a constant") if holds_nodes(value) else value, dtype)
    if shape is not None:
        sizes = sizes_of(shape)
        if array.size > (size := math.prod(sizes)):
            raise ShapeError(f"{array.size} values are too many for a constant of shape {sizes}")
        array = np.concatenate([array.ravel(), np.repeat(array.ravel()[-1:], size - array.size)]).reshape(sizes)
    return node_of(array, array.dtype)


def constant(value: Any, dtype: Any = None, shape: Any = None, name: Any = None, verify_shape: Any = False) -> Tensor:
    """A fixed value. With `shape`, the last of the values given fills what they leave."""
    if verify_shape and np.shape(value) != static_shape(shape):
        raise ShapeError(f"the value has shape {np.shape(value)}, not {shape}")
    return graph_of(()).apply("Const", name, _constant, value, dtype, shape)


def convert_to_tensor(value: Any, dtype: Any = None, name: str | None = None, preferred_dtype: Any = None) -> Tensor:
    """`value` itself if it is a tensor, and else a constant."""
    graph = graph_of([value])
    if dtype is None and preferred_dtype is not None and not holds_nodes(value):
        with suppress(DTypeError):
            value = as_array(np.asarray(value).tolist(), preferred_dtype)
    return graph.call(node_of, value, dtype) if is_node(value) else graph.apply("Const", name, node_of, value, dtype)


@tensor_op("Placeholder")
def placeholder(dtype: Any, shape: Any = None) -> Node:
    """A tensor whose value is fed to each run. None in its shape stands for any size."""
    return ops.placeholder(numpy_dtype(dtype), static_shape(shape))


def _declared_shape(default: Shape, shape: Shape) -> Shape:
    same(default, shape)
    return shape


@op(takes=ANY, shape=_declared_shape, gradient=lambda grad, out, default, shape: grad, **PASSES_ON)
def _placeholder_with_default(default: np.ndarray, *, shape: Any) -> np.ndarray:
    return default


@tensor_op("PlaceholderWithDefault")
def placeholder_with_default(input: Any, shape: Any) -> Node:
    """A tensor that is `input` in the runs that do not feed it."""
    return _placeholder_with_default(node_of(input), shape=static_shape(shape))


def _zero(dtype: Any) -> np.ndarray:
    return np.array(b"", text) if numpy_dtype(dtype) == text else np.zeros((), numpy_dtype(dtype))


@tensor_op("zeros")
def zeros(shape: Any, dtype: Any = float32) -> Node:
    """A tensor of zeros."""
    return ops.fill(sizes_of(shape), _zero(dtype))


@tensor_op("ones")
def ones(shape: Any, dtype: Any = float32) -> Node:
    """A tensor of ones."""
    return ops.ones(sizes_of(shape), numpy_dtype(dtype))


def _filled_like(kind: str, element: Any) -> Any:
    def filled(tensor: Any, dtype: Any = None) -> Node:
        """Zeros or ones in the shape of `tensor`. If that is known, the tensor itself is not needed in a run."""
        like = node_of(tensor)
        value = element(numpy_dtype(like.dtype if dtype is None else dtype))
        return ops.fill(like.shape, value) if is_known(like.shape) else ops.broadcasting.broadcast_like(value, like)

    return tensor_op(kind)(filled)


zeros_like, ones_like = _filled_like("zeros_like", _zero), _filled_like("ones_like", lambda dtype: np.ones((), dtype))


@tensor_op("Fill")
def fill(dims: Any, value: Any) -> Node:
    """A tensor of shape `dims` with `value` everywhere."""
    value = value if is_node(value) else as_array(value)
    same(value.shape, ())
    return ops.fill(sizes_of(dims), value)


def _settled(*values: Any) -> list[Any]:
    """Numbers where they are known, so that the result's shape is too."""
    return [value if (known := known_value(value)) is None else known for value in values]


@op(takes=NUMBER, family="shape", onnx="Range", shape=lambda *ends: (None,))
def _counted_range(start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """Unlike NumPy, TensorFlow counts the steps in the precision of the ends, and refuses to go the wrong way."""
    if delta == 0 or (limit != start and (limit < start) != (delta < 0)):
        raise ArgumentError(f"steps of {delta.item()} never lead from {start.item()} to {limit.item()}")
    return start + np.arange(math.ceil(((limit - start) / delta).item()), dtype=start.dtype) * delta


@tensor_op("range")
def range(start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None) -> Node:
    """The numbers from `start` up to, but without, `limit`, in steps of `delta`, in the widest of their dtypes."""
    ends: Any = (0, start, delta) if limit is None else (start, limit, delta)
    dtypes = [(end if is_node(end) else as_array(end)).dtype for end in ends]
    dtype = max(dtypes, key=lambda each: (each.kind == "f", each.itemsize)) if dtype is None else dtype
    numbers = [cast_to(end, dtype) if is_node(end) else as_array(end, dtype) for end in _settled(*ends)]
    return _counted_range(*numbers) if holds_nodes(numbers) else node_of(_counted_range.forward(*numbers))


@tensor_op("LinSpace")
def linspace(start: Any, stop: Any, num: Any) -> Node:
    """`num` evenly spaced numbers from `start` to `stop`, both included."""
    return ops.linspace(start, stop, *_settled(num))


@tensor_op("eye", then="batch_shape dtype")
def eye(num_rows: Any, num_columns: Any = None, *, dtype: Any = float32) -> Node:
    """The identity matrix."""
    return ops.eye(*_settled(num_rows, num_columns), dtype=numpy_dtype(dtype))  # type: ignore[misc]


@tensor_op("Cast")
def cast(x: Any, dtype: Any) -> Node:
    """x in another dtype. Floats become integers by rounding towards 0."""
    return ops.cast(node_of(x), numpy_dtype(dtype))


def _converter(kind: str, dtype: Any) -> Any:
    def convert(x: Any, name: str = kind) -> Tensor:
        """x in the dtype that this function is named after."""
        return graph_of([x]).apply(kind, None if name == kind else name, cast.__wrapped__, x, dtype)  # type: ignore[attr-defined]

    return convert


to_float, to_double = _converter("ToFloat", float32), _converter("ToDouble", float64)
to_int32, to_int64 = _converter("ToInt32", int32), _converter("ToInt64", int64)
lin_space = linspace


def is_tensor(x: Any) -> bool:
    """Whether x is a tensor or a variable."""
    return isinstance(x, Tensor)


def get_static_value(tensor: Any) -> Any:
    """A tensor's value if constants and static shapes settle it, and else None."""
    known = known_value(lowered(tensor))
    return None if known is None else np.array(known, tensor.dtype.dtype if is_tensor(tensor) else None)[()]


__all__ = [
    "cast", "constant", "convert_to_tensor", "eye", "fill", "get_static_value", "is_tensor", "lin_space", "linspace",
    "ones", "ones_like", "placeholder", "placeholder_with_default", "range", "to_double", "to_float", "to_int32",
    "to_int64", "zeros", "zeros_like",
]  # fmt: skip
