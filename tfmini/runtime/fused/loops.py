"""Each primitive as loops over pointers, with every size and stride a constant."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from tfmini.runtime.compiler.ir import IRValue, index_view
from tfmini.runtime.compiler.schedule import Group, is_flat
from tfmini.runtime.fused.formulas import formula, is_supported
from tfmini.runtime.fused.pointers import Pointers

_WIDE = 32  # a row this long fills the vector registers by itself


def can_fuse(group: Group) -> bool:
    return group.values[0].op != "call" and is_supported(group.values[0])


def loop_of(value: IRValue) -> Hashable:
    """Broadcasting over short rows does not vectorise well, so it gets a loop apart from the flat work."""
    if not is_supported(value):
        return None
    return value.shape, value.shape[-1:] >= (_WIDE,) or is_flat(value)


def loops_for(group: Group, array_of: Callable[[IRValue], np.ndarray], pointers: Pointers) -> list[str]:
    value = group.values[0]
    if value.elementwise:
        return _elementwise(group, array_of, pointers)
    if value.op == "check":
        ranges, (mistakes,) = _common_loops(value.args[0].shape, [array_of(value.args[0])])
        return _nest(ranges, [f"if {pointers.load(mistakes, *ranges)}: return 1"])
    return _WRITERS[value.op](value, pointers, *map(array_of, value.args if value.writes else (value, *value.args)))


def _nest(ranges: dict[str, Any], body: Sequence[str]) -> list[str]:
    for index, count in reversed(ranges.items()):
        if count != 1:  # `Pointers` leaves out the index of such an axis
            body = [f"for {index} in range({count}):", *(f"    {line}" for line in body)]
    return list(body)


def _common_loops(shape: tuple[int, ...], arrays: list[np.ndarray]) -> tuple[dict[str, int], list[np.ndarray]]:
    """The arrays broadcast to `shape`, with neighbouring axes merged wherever all of them allow it."""
    arrays = [np.broadcast_to(array, shape).squeeze() for array in arrays]
    counts: list[int] = []
    for axis, count in enumerate(arrays[0].shape):
        if axis and all(array.strides[axis - 1] == array.strides[axis] * count for array in arrays):
            counts[-1] *= count
        else:
            counts.append(count)
    return {f"i{axis}": count for axis, count in enumerate(counts)}, [array.reshape(counts) for array in arrays]


def _elementwise(group: Group, array_of: Callable[[IRValue], np.ndarray], pointers: Pointers) -> list[str]:
    stores = [value.args for value in group.values if value.op == "store"]
    read = {arg for value in group.values for arg in (value.args[1:] if value.op == "store" else value.args)}
    inputs = [arg for arg in group.inputs if arg in read]
    writes = [*((output, output) for output in group.outputs), *stores]
    touched = [*inputs, *(target for target, _ in writes)]
    ranges, arrays = _common_loops(group.values[0].shape, [array_of(value) for value in touched])
    places = dict(zip(touched, arrays, strict=True))

    names: dict[IRValue, str] = {}
    own = set(group.values)
    body = []
    for value in [*inputs, *(value for value in group.values if value.op != "store")]:
        if value not in own:
            code = pointers.load(places[value], *ranges)
        else:
            code = formula(value.op, [names[arg] for arg in value.args], value.dtype)
        names[value] = pointers.new_local()
        body.append(f"{names[value]} = {code}")
    return _nest(
        ranges, body + [f"{pointers.at(places[target], *ranges)} = {names[value]}" for target, value in writes]
    )


def _assemble(value: IRValue, pointers: Pointers, out: np.ndarray, *parts: np.ndarray) -> list[str]:
    lines = []
    for key, part in zip(value.detail, parts, strict=True):
        slot = index_view(out, key)
        if slot.ctypes.data != part.ctypes.data:  # else it was computed in place
            ranges, (target, source) = _common_loops(slot.shape, [slot, part])
            lines += _nest(ranges, [f"{pointers.at(target, *ranges)} = {pointers.at(source, *ranges)}"])
    return lines


def _at_each_position(pointers: Pointers, positions: np.ndarray, n: int, body: list[str]) -> list[str]:
    """A loop in which `row` is the k-th position. As in NumPy, a negative one counts from the end."""
    found = [f"row = {pointers.at(positions, 'k')}", f"if (row < {-n}) | (row >= {n}): return 1"]
    return _nest({"k": len(positions)}, [*found, f"row = select(row < 0, row + {n}, row)", *body])


def _take(value: IRValue, pointers: Pointers, out: np.ndarray, block: np.ndarray, positions: np.ndarray) -> list[str]:
    outer, n, inner = block.shape
    move = f"{pointers.at(out, 'i', 'k', 'j')} = {pointers.at(block, 'i', 'row', 'j')}"
    return _nest({"i": outer}, _at_each_position(pointers, positions, n, _nest({"j": inner}, [move])))


def _put(value: IRValue, pointers: Pointers, out: np.ndarray, rows: np.ndarray, positions: np.ndarray) -> list[str]:
    outer, n, inner = out.shape
    sign = "+=" if value.op == "scatter" else "="
    move = f"{pointers.at(out, 'i', 'row', 'j')} {sign} {pointers.at(rows, 'i', 'k', 'j')}"
    return _nest({"i": outer}, _at_each_position(pointers, positions, n, _nest({"j": inner}, [move])))


def _scatter(
    value: IRValue, pointers: Pointers, out: np.ndarray, terms: np.ndarray, positions: np.ndarray
) -> list[str]:
    clear = _nest({"i": out.size}, [f"{pointers.at(out.reshape(-1), 'i')} = 0"])
    return clear + _put(value, pointers, out, terms, positions)


def _reduce(value: IRValue, pointers: Pointers, out: np.ndarray, block: np.ndarray) -> list[str]:
    outer, n, inner = block.shape
    total, term = pointers.new_local(), pointers.new_local()

    def element(*indices: str) -> str:
        return formula("copy", [pointers.load(block, *indices)], value.dtype)

    is_sum = value.detail == "add" and value.dtype.kind == "f"
    step = f"accumulate({total}, {term})" if is_sum else formula(value.detail, [total, term], value.dtype)
    first = f"{value.dtype}(0)" if is_sum else element("i", "0", "j")
    along: dict[str, Any] = {"k": n if is_sum else f"1, {n}"}
    if inner == 1:
        fold = _nest(along, [f"{term} = {element('i', 'k', 'j')}", f"{total} = {step}"])
        return _nest({"i": outer}, [f"{total} = {first}", *fold, f"{pointers.at(out, 'i', 'j')} = {total}"])
    target = pointers.at(out, "i", "j")
    fold = [f"{total} = {pointers.load(out, 'i', 'j')}", f"{term} = {element('i', 'k', 'j')}", f"{target} = {step}"]
    return _nest({"i": outer}, [*_nest({"j": inner}, [f"{target} = {first}"]), *_nest(along | {"j": inner}, fold)])


def _argmax(value: IRValue, pointers: Pointers, out: np.ndarray, block: np.ndarray) -> list[str]:
    outer, n, inner = block.shape
    best, term, place = pointers.new_local(), pointers.new_local(), pointers.at(out, "i", "j")
    search = [
        f"{term} = {pointers.at(block, 'i', 'k', 'j')}",
        f"if ({best} == {best}) & (not {term} <= {best}):",  # the first NaN wins, as in NumPy
        f"    {best} = {term}",
        f"    {place} = k",
    ]
    start = [f"{best} = {pointers.at(block, 'i', '0', 'j')}", f"{place} = 0"]
    return _nest({"i": outer, "j": inner}, [*start, *_nest({"k": f"1, {n}"}, search)])


def _dot(value: IRValue, pointers: Pointers, out: np.ndarray, a: np.ndarray, b: np.ndarray) -> list[str]:
    batch = {f"b{axis}": count for axis, count in enumerate(out.shape[:-2])}
    a, b = (np.broadcast_to(x, out.shape[:-2] + x.shape[-2:]) for x in (a, b))
    first = (0,) * len(batch)
    if out.shape[-1] == 1 and not a[first].flags.c_contiguous:  # as a row, the result fills the vector registers
        a, b, out = b.mT, a.mT, out.mT
    (m, k), n = a.shape[-2:], b.shape[-1]
    if a[first].flags.c_contiguous and b[first].flags.f_contiguous and min(m, n) == 1 and k >= 8:
        total, factors = pointers.new_local(), (pointers.at(a, *batch, "i", "k"), pointers.at(b, *batch, "k", "j"))
        fold = _nest({"k": k}, [f"{total} = multiply_add({', '.join(factors)}, {total})"])
        body = [f"{total} = {value.dtype}(0)", *fold, f"{pointers.at(out, *batch, 'i', 'j')} = {total}"]
        return _nest(batch | {"i": m, "j": n}, body)
    left, right, result = (pointers.towards(x, *batch) for x in (a, b, out))
    numbers = [m, k, n, *(step // x.itemsize for x in (a, b, out) for step in x.strides[-2:])]
    return _nest(batch, [f"product({left}, {right}, {result}, {' '.join(map(str, numbers))!r})"])


_WRITERS: dict[str, Callable[..., list[str]]] = {
    "dot": _dot,
    "reduce": _reduce,
    "argmax": _argmax,
    "assemble": _assemble,
    "take": _take,
    "scatter": _scatter,
    "mark": _put,
    "put": _put,
}
