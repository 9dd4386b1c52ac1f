"""Single machine instructions, and calls by address, that Numba has no function for."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_ADDRESS = ir.IntType(8).as_pointer()


def _emitting(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    return result(*arguments), lambda context, builder, signature, values: emit(builder, *values)


@intrinsic
def select(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, without a branch."""
    return _emitting(a, (types.boolean, a, a), ir.IRBuilder.select)


@intrinsic
def accumulate(_: Any, total: Any, term: Any) -> Any:
    """total + term, where the terms may be taken in any order. This assumes nothing about NaN or infinity."""
    return _emitting(total, (total, total), lambda builder, a, b: builder.fadd(a, b, flags=["reassoc"]))


def emit_fma(builder: Any, a: Any, b: Any, c: Any, flags: tuple[str, ...] = ("contract",)) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=flags), c, flags=flags)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, in one instruction where there is one."""
    return _emitting(a, (a, a, a), emit_fma)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, total: Any) -> Any:
    """As `fma`, for a sum whose terms may be taken in any order."""
    return _emitting(a, (a, a, a), partial(emit_fma, flags=("contract", "reassoc")))


@intrinsic
def recast(_: Any, x: Any) -> Any:
    """The bits of a float as an integer of the same width, and back."""
    other = {
        types.float32: types.int32,
        types.float64: types.int64,
        types.int32: types.float32,
        types.int64: types.float64,
    }[x]
    return other(x), lambda context, builder, _, values: builder.bitcast(values[0], context.get_value_type(other))


@intrinsic
def advanced(_: Any, pointer: Any, elements: Any) -> Any:
    return _emitting(
        pointer, (pointer, types.int64), lambda builder, at, count: builder.gep(at, [count], inbounds=True)
    )


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    def emit(builder: Any, target: Any, source: Any, count: Any) -> None:
        cgutils.raw_memcpy(builder, builder.inttoptr(target, _ADDRESS), builder.inttoptr(source, _ADDRESS), count, 1)

    return _emitting(types.void, (types.int64,) * 3, emit)


def _call(builder: Any, address: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(_WORD, [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)


@intrinsic
def call_at(_: Any, address: Any, argument: Any) -> Any:
    return _emitting(
        types.int64, (types.int64,) * 2, lambda builder, address, argument: _call(builder, address, [argument])
    )


def table_caller(count: int) -> Any:
    """An intrinsic that takes a table's address, and calls its first entry with the next `count` as arguments."""

    def emit(builder: Any, table: Any) -> Any:
        entries = builder.inttoptr(table, _WORD.as_pointer())
        function, *addresses = [builder.load(builder.gep(entries, [_WORD(at)])) for at in range(count + 1)]
        return _call(builder, function, [builder.inttoptr(address, _ADDRESS) for address in addresses])

    return intrinsic(lambda _, table: _emitting(types.int64, (types.int64,), emit))
