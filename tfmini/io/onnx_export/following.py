"""An op that says nothing about ONNX is exported by calling its NumPy forward with symbols that build nodes."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from tfmini import ops
from tfmini.errors import Error, UnsupportedError
from tfmini.graph import Node
from tfmini.graph.dtypes import bool_, float64, int64
from tfmini.layers.call import map_nodes
from tfmini.ops.broadcasting import broadcast_like
from tfmini.ops.corners import step
from tfmini.ops.shaping import length


def followed(node: Node, *inputs: Node) -> Node:
    """What the forward of the node's op computes from `inputs`, in built-in ops."""
    arguments = [
        source.attrs["value"] if source.is_constant and not node.op.built_in else NodeArray(new)
        for source, new in zip(node.inputs, inputs, strict=True)
    ]
    try:
        with np.errstate(all="ignore"):
            return _node(node.op.forward(*arguments, **node.attrs), node.dtype)
    except Exception as error:
        reason = str(error).partition("\n")[0] if isinstance(error, Error) else f"it fails with {error!r:.200}"
        mend = "" if node.op.built_in else "; give it an ONNX form, with tf.op(onnx=...)"
        raise UnsupportedError(f"the forward of its op, {node.op.name}, cannot be followed: {reason}{mend}") from error


class NodeArray(NDArrayOperatorsMixin):
    """A node that NumPy takes for an array. A size that is still open is such a symbol too."""

    def __init__(self, node: Node) -> None:
        self.node, self.dtype = node, node.dtype

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError("it needs the numbers themselves, as `if`, float() and np.array() do")

    __array__ = __bool__ = __index__ = __float__ = _refuse

    @property
    def ndim(self) -> int:
        if self.node.shape is None:
            raise UnsupportedError("the number of its input's dimensions must be known")
        return len(self.node.shape)

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(_symbols([length(self.node, axis) for axis in range(self.ndim)]))

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    @property
    def T(self) -> Any:
        return np.transpose(self)

    def __len__(self) -> Any:
        if not isinstance(self.shape[0], int):
            raise UnsupportedError("len() and loops need a fixed size, where x.shape[0] does not")
        return self.shape[0]

    def __iter__(self) -> Any:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> "NodeArray":
        return NodeArray(self.node[_nodes(key)])

    def __setitem__(self, mask: Any, value: Any) -> None:
        if _dtype(mask) != bool_ or np.ndim(mask) != self.ndim or np.ndim(value):
            raise UnsupportedError("it writes into an array; np.where and np.concatenate make new ones")
        self.node = ops.where(_node(mask), _node(value, self.dtype), self.node)

    def astype(self, dtype: Any, copy: bool = True) -> "NodeArray":
        return NodeArray(_node(self, np.dtype(dtype)))

    def reshape(self, *shape: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape)

    def __getattr__(self, name: str) -> Any:
        """x.sum(1) is np.sum(x, 1)."""
        if getattr(np, name, None) not in _FUNCTIONS:
            raise AttributeError(f"arrays have no ONNX form for {name}")
        return lambda *args, **kwargs: _symbols(_FUNCTIONS[getattr(np, name)](self, *args, **kwargs))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = (), **options: Any) -> Any:
        name = ufunc.__name__
        if method != "__call__" or options or name not in _UFUNCS or not all(isinstance(one, NodeArray) for one in out):
            raise UnsupportedError(f"it uses NumPy's {name} in a way that has no ONNX form")
        # Python's numbers have no dtype of their own: they take that of the array beside them.
        kinds = [type(item) if type(item) in (int, float) else _dtype(item) for item in operands]
        *dtypes, _ = ufunc.resolve_dtypes((*kinds, None))
        if dtypes[0] == bool_:
            name = {"multiply": "logical_and", "add": "logical_or"}.get(name, name)
        if name.startswith("logical"):
            dtypes = [bool_] * ufunc.nin
        result = NodeArray(_UFUNCS[name](*map(_node, operands, dtypes)))
        for target in out:  # y += 1
            target.node, result = _node(result, target.dtype), target
        return result

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        if function not in _FUNCTIONS:
            raise UnsupportedError(f"it uses NumPy's {function.__name__}, which has no ONNX form")
        return _symbols(_FUNCTIONS[function](*args, **kwargs))


def _dtype(item: Any) -> np.dtype:
    return item.dtype if isinstance(item, NodeArray) else np.asarray(item).dtype


def _node(item: Any, dtype: Any = None) -> Node:
    if not isinstance(item, NodeArray):
        return ops.constant(np.asarray(item, dtype))
    return item.node if dtype is None or dtype == item.dtype else ops.cast(item.node, dtype)


def _nodes(item: Any) -> Any:
    """A key or a shape, with nodes for its symbols."""
    if isinstance(item, slice):
        return slice(*_nodes((item.start, item.stop, item.step)))
    if isinstance(item, list | tuple):
        return type(item)(map(_nodes, item))
    return item.node if isinstance(item, NodeArray) else item


def _symbols(value: Any) -> Any:
    return map_nodes(NodeArray, value)


def _common(*items: Any) -> list[Node]:
    dtype = np.result_type(*(item if type(item) in (int, float) else _dtype(item) for item in items))
    return [_node(item, dtype) for item in items]


def _reduction(reduce: Callable[..., Node], like: Callable[..., Any]) -> Callable[..., Node]:
    """NumPy's function `like` says in which dtype to work: a sum of booleans counts them, for example."""

    def reduced(x: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Node:
        return reduce(_node(x, dtype or like(np.ones(1, x.dtype)).dtype), axis=axis, keepdims=keepdims)

    return reduced


def _variance(x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.mean(np.square(x - np.mean(x, axis, keepdims=True)), axis, keepdims=keepdims)


def _matmul(a: Node, b: Node) -> Node:
    """A vector counts as a row on the left, and as a column on the right."""
    left, right = (len(one.shape or ()) == 1 for one in (a, b))
    product = ops.matmul(a[None] if left else a, b[:, None] if right else b)
    return ops.squeeze(product, [-2] * left + [-1] * right) if left or right else product


def _full_like(x: Any, value: Any, dtype: Any = None) -> Node:
    return broadcast_like(_node(value, dtype or x.dtype), _node(x))


def _swapaxes(x: Any, first: int, second: int) -> Node:
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return ops.transpose(x.node, order)


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _on_node(function: Callable[..., Node]) -> Callable[..., Node]:
    return lambda x, *args, **kwargs: function(_node(x), *_nodes(args), **kwargs)


# By name, so that SciPy's special functions need not be imported. ONNX has an operator or a form for each.
# fmt: off
_UFUNCS: dict[str, Callable[..., Node]] = {
    "add": ops.add, "subtract": ops.subtract, "multiply": ops.multiply, "divide": ops.divide, "matmul": _matmul,
    "negative": ops.negative, "positive": ops.identity, "reciprocal": ops.reciprocal, "square": lambda x: x * x,
    "floor_divide": ops.floordiv, "remainder": ops.mod, "power": ops.pow, "sqrt": ops.sqrt,
    "exp": ops.exp, "expm1": ops.expm1, "log": ops.log, "log1p": ops.log1p, "exp2": lambda x: 2**x,
    "log2": lambda x: ops.log(x) / math.log(2), "log10": lambda x: ops.log(x) / math.log(10),
    "logaddexp": lambda a, b: ops.maximum(a, b) + ops.softplus(ops.where(ops.equal(a, b), 0, -abs(a - b))),
    "sin": ops.sin, "cos": ops.cos, "tan": ops.tan, "arcsin": ops.asin, "arccos": ops.acos, "arctan": ops.atan,
    "sinh": ops.sinh, "cosh": ops.cosh, "tanh": ops.tanh, "erf": ops.erf, "expit": ops.sigmoid,
    "absolute": ops.abs, "fabs": ops.abs, "sign": ops.sign, "floor": ops.floor, "ceil": ops.ceil, "rint": ops.round,
    "maximum": ops.maximum, "minimum": ops.minimum, "heaviside": lambda x, at: ops.where(ops.equal(x, 0), at, step(x)),
    "less": ops.less, "less_equal": ops.less_equal, "greater": ops.greater, "greater_equal": ops.greater_equal,
    "equal": ops.equal, "not_equal": lambda a, b: ~ops.equal(a, b),
    "isnan": ops.is_nan, "isinf": ops.is_inf, "isfinite": lambda x: ~(ops.is_nan(x) | ops.is_inf(x)),
    "logical_and": ops.logical_and, "logical_or": ops.logical_or, "logical_not": ops.logical_not,
    "bitwise_and": ops.logical_and, "bitwise_or": ops.logical_or, "invert": ops.logical_not,
}
# fmt: on

_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: lambda condition, a, b: ops.where(_node(condition, bool_), *_common(a, b)),
    np.clip: _clip,
    **dict.fromkeys([np.round, np.around], lambda x, decimals=0: np.rint(x * 10.0**decimals) / 10.0**decimals),
    np.dot: lambda a, b: (np.matmul if np.ndim(a) and np.ndim(b) else np.multiply)(a, b),
    np.sum: _reduction(ops.reduce_sum, np.sum),
    np.prod: _reduction(ops.reduce_prod, np.prod),
    np.mean: _reduction(ops.reduce_mean, np.mean),
    **dict.fromkeys([np.max, np.amax], _reduction(ops.reduce_max, np.max)),
    **dict.fromkeys([np.min, np.amin], _reduction(ops.reduce_min, np.min)),
    np.any: _reduction(ops.reduce_any, np.any),
    np.all: _reduction(ops.reduce_all, np.all),
    np.linalg.norm: lambda x, *, axis=None, keepdims=False: ops.norm(x.node, 2, axis, keepdims),
    np.var: _variance,
    np.std: lambda *args, **kwargs: np.sqrt(_variance(*args, **kwargs)),
    np.argmax: lambda x, axis: ops.argmax(x.node, axis),
    np.argmin: lambda x, axis: ops.argmin(x.node, axis),
    np.cumsum: lambda x, axis: ops.cumsum(_node(x, float64 if x.dtype.kind == "f" else int64), axis),
    np.concatenate: lambda parts, axis=0: ops.concat(_common(*parts), axis),
    np.stack: lambda parts, axis=0: ops.stack(_common(*parts), axis),
    np.reshape: _on_node(ops.reshape),
    np.ravel: lambda x: ops.reshape(x.node, [-1]),
    np.expand_dims: _on_node(ops.expand_dims),
    np.squeeze: _on_node(ops.squeeze),
    np.transpose: lambda x, axes=None: ops.transpose(x.node, axes),
    np.swapaxes: _swapaxes,
    np.broadcast_to: _on_node(ops.broadcast_to),
    np.full_like: _full_like,
    np.zeros_like: lambda x, dtype=None: _full_like(x, 0, dtype),
    np.ones_like: lambda x, dtype=None: _full_like(x, 1, dtype),
    np.copy: lambda x: x.node,
    np.ndim: lambda x: x.ndim,
    np.shape: lambda x: x.shape,
}
