"""Symbols stand in for arrays while an op's forward is traced. A forward that they cannot follow is called."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from tfmini.graph import Node
from tfmini.ops.windows import at_first_maximum, contract, overlap_add, windows
from tfmini.runtime.compiler import layouts, loop_nests
from tfmini.runtime.compiler.indexing import added_to_zeros, among_zeros, pick
from tfmini.runtime.compiler.ir import ALL, IR, IRValue, Untraceable


class Symbol(NDArrayOperatorsMixin):
    """It looks like an array to NumPy, and adds whatever is done with it to the IR."""

    def __init__(self, ir: IR, value: IRValue) -> None:
        self.ir, self.value = ir, value
        self.shape, self.dtype, self.size, self.ndim = value.shape, value.dtype, value.size, len(value.shape)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray  # so that a forward that asks `isinstance` takes the same branch as it does for an array

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable

    __array__ = __bool__ = __iter__ = __index__ = __float__ = __str__ = __repr__ = __format__ = _refuse

    def __len__(self) -> int:
        return self.shape[0]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> "Symbol":
        if ufunc is np.matmul and method == "__call__" and not options:
            return Symbol(self.ir, _matmul(self.ir, *operands))
        is_elementwise = method == "__call__" and ufunc.nout == 1 and not ufunc.signature
        if options or not is_elementwise or getattr(np, ufunc.__name__, None) is not ufunc:
            raise Untraceable
        # Python's numbers have no dtype of their own: they take that of the array beside them.
        kinds = [type(item) if type(item) in (int, float) else _dtype(item) for item in operands]
        *dtypes, result = ufunc.resolve_dtypes((*kinds, None))
        args = [as_value(self.ir, item, dtype) for item, dtype in zip(operands, dtypes, strict=True)]
        return Symbol(self.ir, layouts.apply(self.ir, ufunc.__name__, args, result))

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        if function in (np.zeros_like, np.ones_like, np.full_like, np.shape, np.ndim, np.size):
            return function(_like(args[0]), *args[1:], **kwargs)
        if function is np.zeros:
            return Zeros(self.ir, *args, **kwargs)
        if function not in _FUNCTIONS:
            raise Untraceable
        return Symbol(self.ir, _FUNCTIONS[function](self.ir, *args, **kwargs))

    def __getattr__(self, name: str) -> Any:
        if name not in ("sum", "mean", "max", "min", "prod", "any", "all", "argmax", "dot", "squeeze", "clip", "take"):
            raise AttributeError(name)
        return partial(getattr(np, name), self)

    def __getitem__(self, key: Any) -> "Symbol":
        return Symbol(self.ir, pick(self.ir, self.value, self._normalised(key)))

    def _normalised(self, key: Any) -> list[Any]:
        parts = [part if part is ... else _index(self.ir, part) for part in (key if isinstance(key, tuple) else (key,))]
        if ... in parts:
            at, spare = parts.index(...), self.ndim - sum(part is not None for part in parts) + 1
            if not spare and any(isinstance(part, IRValue) for part in parts):
                raise Untraceable  # an empty `...` between two arrays of indices changes NumPy's order of axes
            parts[at : at + 1] = [ALL] * spare
        return parts

    @property
    def T(self) -> Any:
        return np.transpose(self)

    def reshape(self, *shape: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape)

    def assume_none(self) -> None:
        """Have each run stop here if any element is true, so that the interpreter can say what is wrong."""
        self.ir.check(self.value)

    def astype(self, dtype: Any) -> "Symbol":
        return Symbol(self.ir, layouts.cast(self.ir, self.value, np.dtype(dtype)))


class Zeros(Symbol):
    """np.zeros(..., like=symbol). It can be written to once, and read only after that, as IR values never change."""

    def __init__(self, ir: IR, shape: tuple[int, ...], dtype: Any = float) -> None:
        self.ir, self.shape, self.dtype, self.ndim = ir, shape, np.dtype(dtype), len(shape)

    def __setitem__(self, key: Any, part: Any) -> None:
        self._write(among_zeros, key, part)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Symbol:
        if (ufunc, method) != (np.add, "at") or operands[0] is not self:
            return super().__array_ufunc__(ufunc, method, *operands, **options)
        self._write(added_to_zeros, *operands[1:])
        return self

    def _write(self, how: Callable[..., IRValue], key: Any, part: Any) -> None:
        if hasattr(self, "value") or _dtype(part) != self.dtype:
            raise Untraceable
        super().__init__(self.ir, how(self.ir, self.shape, self._normalised(key), as_value(self.ir, part)))


def attempt(node: Node, arguments: list[Any]) -> Any:
    """What a node's forward gives for symbols, or None. The program then calls it on arrays, where any error shows."""
    try:
        result = node.op.forward(*arguments, **node.attrs)
        return result.astype(node.dtype) if isinstance(result, Symbol) else np.asarray(result, node.dtype)
    except (Untraceable, Exception):
        return None


def as_value(ir: IR, item: Any, dtype: np.dtype | None = None) -> IRValue:
    if item is None:  # as in np.clip(x, None, 1)
        raise Untraceable
    if not isinstance(item, Symbol):
        return ir.constant(np.asarray(item, dtype))
    return item.value if dtype is None else layouts.cast(ir, item.value, dtype)


def _dtype(item: Any) -> np.dtype:
    return item.dtype if isinstance(item, Symbol) else np.asarray(item).dtype


def _like(item: Any) -> np.ndarray:
    """An array with the shape and dtype of `item`, on which NumPy can work out a result's."""
    return np.broadcast_to(np.zeros((), item.dtype), item.shape) if isinstance(item, Symbol) else np.asarray(item)


def _index(ir: IR, part: Any) -> Any:
    """One part of a key, in a form that can be hashed and printed."""
    if isinstance(part, slice):
        return tuple(None if end is None else operator.index(end) for end in (part.start, part.stop, part.step))
    if part is not None and _dtype(part).kind not in "iu":
        raise Untraceable
    if isinstance(part, Symbol) or np.ndim(part):
        return as_value(ir, part)
    return None if part is None else int(part)


def _common(ir: IR, *items: Any) -> list[IRValue]:
    dtype = np.result_type(*(item if type(item) in (int, float) else _dtype(item) for item in items))
    return [as_value(ir, item, dtype) for item in items]


def _dot(ir: IR, a: Any, b: Any) -> IRValue:
    if np.ndim(a) != 2 or np.ndim(b) != 2:
        raise Untraceable
    return _matmul(ir, a, b)


def _matmul(ir: IR, a: Any, b: Any) -> IRValue:
    if min(np.ndim(a), np.ndim(b)) < 2:
        raise Untraceable
    return ir.dot(*_common(ir, a, b))


def _contract(ir: IR, equation: str, a: Any, b: Any) -> IRValue:
    if not isinstance(a, Symbol):
        raise Untraceable  # the windows of constant images would be stored one by one; as a symbol, they stay a view
    return loop_nests.contract(ir, equation, *_common(ir, a, b))


def _take(ir: IR, x: Symbol, indices: Any, axis: int) -> IRValue:
    return pick(ir, x.value, [*[ALL] * normalize_axis_index(axis, x.ndim), _index(ir, indices)])


def _pad(ir: IR, x: Symbol, margins: Any, *, constant_values: Any = 0) -> IRValue:
    if np.ndim(constant_values) or np.shape(margins) != (x.ndim, 2):
        raise Untraceable
    return layouts.pad(ir, x.value, [(int(before), int(after)) for before, after in margins], constant_values)


def _tile(ir: IR, x: Symbol, multiples: Any) -> IRValue:
    pairs = list(zip(map(int, multiples), x.shape, strict=True))
    once = ir.view("reshape", x.value, [size for n in x.shape for size in (1, n)])
    grid = ir.broadcast(once, tuple(size for pair in pairs for size in pair))
    return ir.view("reshape", ir.contiguous(grid), [times * n for times, n in pairs])


def _where(ir: IR, condition: Any, a: Any, b: Any) -> IRValue:
    choices = _common(ir, a, b)
    return layouts.apply(ir, "where", [as_value(ir, condition, np.dtype(bool)), *choices], choices[0].dtype)


def _reduce(
    ufunc: np.ufunc,
    ir: IR,
    x: Symbol,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
) -> IRValue:
    if initial is not None:
        limits = (-np.inf, np.inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
        if initial != {"maximum": limits[0], "minimum": limits[1]}.get(ufunc.__name__):
            raise Untraceable
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    dtype = ufunc.reduce(np.zeros(1, x.dtype), dtype=dtype).dtype
    if x.value.op == "windows" and ufunc in (np.add, np.maximum) and dtype == x.dtype:
        kept = loop_nests.pool(ir, ufunc.__name__, x.value, axes)
    else:
        kept = layouts.reduce(ir, ufunc.__name__, x.value, axes, dtype)
    return kept if keepdims else ir.view("reshape", kept, [n for at, n in enumerate(x.shape) if at not in axes])


def _mean(ir: IR, x: Symbol, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> IRValue:
    dtype = np.dtype(x.dtype if dtype is None else dtype)
    if dtype not in (np.float32, np.float64):  # NumPy adds the others in another dtype
        raise Untraceable
    total = Symbol(ir, _reduce(np.add, ir, x, axis, dtype, keepdims=keepdims))
    return (total / (x.size // total.size)).value


def _argmax(ir: IR, x: Symbol, axis: int) -> IRValue:
    axis = normalize_axis_index(axis, x.ndim)
    block = ir.blocks(x.value, axis, axis)
    found = ir.add("argmax", [block], None, block.shape[::2], np.dtype(np.intp))
    return ir.view("reshape", found, x.shape[:axis] + x.shape[axis + 1 :])


def _transpose(ir: IR, x: Symbol, axes: Any = None) -> IRValue:
    order = tuple(reversed(range(x.ndim))) if axes is None else normalize_axis_tuple(axes, x.ndim)
    if x.value.op == "transpose":
        return _transpose(ir, Symbol(ir, x.value.args[0]), [x.value.detail[axis] for axis in order])
    return ir.view("transpose", x.value, order)


def _swapaxes(ir: IR, x: Symbol, first: int, second: int) -> IRValue:
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return _transpose(ir, x, order)


def _reshaping(function: Callable[..., np.ndarray]) -> Callable[..., IRValue]:
    def reshape(ir: IR, x: Symbol, *args: Any, **options: Any) -> IRValue:
        if any(isinstance(one, str) and one != "C" for one in (*args, *options.values())):
            raise Untraceable  # another order of elements, such as "F"
        return ir.view("reshape", x.value, function(_like(x), *args, **options).shape)

    return reshape


def _whole_numbers(*sequences: Any) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(map(int, sequence)) for sequence in sequences)


_FUNCTIONS: dict[Any, Callable[..., IRValue]] = {
    windows: lambda ir, x, *geometry: ir.view("windows", x.value, _whole_numbers(*geometry)),
    overlap_add: lambda ir, x, *geometry: loop_nests.overlap_add(ir, x.value, *_whole_numbers(*geometry)),
    contract: _contract,
    at_first_maximum: lambda ir, *arrays: loop_nests.at_first_maximum(ir, *_common(ir, *arrays)),
    np.dot: _dot,
    np.where: _where,
    np.take: _take,
    np.pad: _pad,
    np.tile: _tile,
    np.clip: lambda ir, x, low, high: as_value(ir, np.minimum(np.maximum(x, low), high)),
    np.sum: partial(_reduce, np.add),
    np.prod: partial(_reduce, np.multiply),
    np.max: partial(_reduce, np.maximum),
    np.min: partial(_reduce, np.minimum),
    np.any: partial(_reduce, np.logical_or),
    np.all: partial(_reduce, np.logical_and),
    np.mean: _mean,
    np.argmax: _argmax,
    np.transpose: _transpose,
    np.swapaxes: _swapaxes,
    np.broadcast_to: lambda ir, x, shape: ir.broadcast(x.value, np.broadcast_to(_like(x), shape).shape),
    np.concatenate: lambda ir, parts, axis=0: ir.concatenate(_common(ir, *parts), axis % np.ndim(parts[0])),
    **{function: _reshaping(function) for function in (np.reshape, np.ravel, np.expand_dims, np.squeeze)},
}
