"""Ops that call Python: to print, to check, or to compute what the graph cannot."""

import builtins
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import RunError, UnsupportedError
from tfmini.graph import Node, building, current_context, op
from tfmini.graph.dtypes import ANY, OTHER, text, to_array
from tfmini.v1.framework.dtypes import as_array, numpy_dtype
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.nests import as_list
from tfmini.v1.framework.tensor import compared
from tfmini.v1.framework.wrapping import node_of, tensor_op
from tfmini.v1.ops.checks import checked


@op(takes=OTHER, returns=text, pure=False, shape=lambda *_, **__: ())
def _python(*inputs: Array, function: Callable[..., Any]) -> Array:
    """All the results of a Python function, as one object."""
    results = np.empty((), text)
    results[()] = function(*map(np.array, inputs))
    return results


@op(takes=OTHER, returns=lambda _, dtype, **__: dtype, family="shape", shape=lambda *_, shape, **__: shape)
def _result(results: Array, *, place: int, dtype: np.dtype, shape: Any) -> Array:
    return (as_array if dtype == text else to_array)(results.item()[place], dtype).copy()


def call_python(function: Callable[..., Any], inputs: Iterable[Any], results: Iterable[tuple[Any, Any]]) -> list[Node]:
    """A node for each (dtype, shape) of the function's results, or else one that only calls it."""
    called = _python(*map(node_of, inputs), function=function)
    nodes = [_result(called, place=at, dtype=dtype, shape=shape) for at, (dtype, shape) in enumerate(results)]
    return nodes or [ops.group(called)]


def _no_gradient(grad: Node, out: Node, *_: Any, what: str) -> NoReturn:
    raise UnsupportedError(f"tfmini.v1 has no gradient through {what} (at {out.origin})")


@op(takes=[ANY, OTHER], family="shape", shape=lambda x, *_, what: x, gradient=_no_gradient)
def underivable(x: Array, *sources: Array, what: str) -> Array:
    """A result that Python made from `sources`. Taking them makes a gradient be refused, and not silently lost."""
    return x


@tensor_op("PyFunc")
def py_func(func: Callable[..., Any], inp: Iterable[Any], Tout: Any, stateful: bool = True) -> Any:
    """What a Python function gives for the arrays of `inp` in each run. No gradient passes."""
    dtypes = Tout if isinstance(Tout, list | tuple) else [Tout]

    def call(*arrays: Array) -> Any:
        results = func(*(array[()] for array in arrays))
        return results if len(dtypes) > 1 or (dtypes is Tout and isinstance(results, tuple | list)) else [results]

    outputs = call_python(call, inp, [(numpy_dtype(dtype), None) for dtype in dtypes])
    return outputs if dtypes is Tout and dtypes else outputs[0]


def _when_run(effect: Callable[..., Any], inputs: Iterable[Any]) -> Node:
    """An operation that calls `effect` on the inputs' values, unless it is in a branch not taken."""
    taken = True if current_context().guard is None else current_context().guard
    return call_python(lambda is_taken, *arrays: is_taken and effect(*arrays), [taken, *inputs], [])[0]


def _shown(array: Array) -> str:
    return array.item().decode() if isinstance(array[()], bytes) else str(array)


@tensor_op("PrintV2")
def print(*inputs: Any, output_stream: Any = None, summarize: Any = None, sep: str = " ", end: str = "\n") -> Node:
    """An operation that prints its inputs, to stderr by default."""
    show = partial(builtins.print, sep=sep, end=end)
    return _when_run(lambda *arrays: show(*map(_shown, arrays), file=output_stream or sys.stderr), inputs)


@tensor_op("Print")
def Print(input_: Any, data: Any, message: Any = None, first_n: int | None = None, summarize: Any = None) -> Node:
    """`input_`, which prints `message` and `data` to stderr whenever it is computed, or the `first_n` times."""
    left = [np.inf if first_n is None or first_n < 0 else first_n]

    def show(*arrays: Array) -> None:
        if left[0] > 0:
            left[0] -= 1
            builtins.print(message or "", *map(_shown, arrays), file=sys.stderr)

    with building(controls=(*current_context().controls, _when_run(show, as_list(data)))):
        return ops.identity(node_of(input_))


@tensor_op("Assert")
def Assert(condition: Any, data: Any, summarize: Any = None) -> Node:
    """An operation that fails, and shows `data`, unless `condition` holds."""

    def check(holds: Array, *arrays: Array) -> None:
        if not holds.all():
            raise RunError(f"assertion failed: {' '.join(map(_shown, arrays))}")

    return _when_run(check, [condition, *data])


@tensor_op("CheckNumerics")
def check_numerics(tensor: Any, message: str) -> Node:
    """`tensor`, which fails with `message` if it holds NaN or infinity."""
    x = node_of(tensor)
    return checked(x, ops.is_finite(x), message=f"{message}: the tensor holds NaN or infinity")


def _assertion(compare: Any) -> Callable[..., Any]:
    def check(x: Any, y: Any, data: Any = None, summarize: Any = None, message: str = "", name: Any = None) -> Any:
        """An operation that fails unless all elements of x and y compare as its name says."""
        holds = graph_of([x, y]).call(compared, compare, x, y)
        return Assert(holds, data or [message or f"not {compare.name}:", x, y], name=name)

    return check


assert_equal, assert_less, assert_greater = map(_assertion, (ops.equal, ops.less, ops.greater))
assert_less_equal, assert_greater_equal = map(_assertion, (ops.less_equal, ops.greater_equal))
verify_tensor_all_finite = check_numerics

__all__ = [
    "Assert", "Print", "assert_equal", "assert_greater", "assert_greater_equal", "assert_less", "assert_less_equal",
    "check_numerics", "print", "py_func", "verify_tensor_all_finite",
]  # fmt: skip
