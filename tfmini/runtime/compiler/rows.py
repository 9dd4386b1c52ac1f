"""A step of descent on a large table changes only the rows that were looked up, so the rest need not be touched.

The gradient of a lookup is a scatter, which is 0 outside those rows. This follows what each later value is out there.
If a variable's new value is its old one, the same arithmetic is done on the few rows alone.
"""

from typing import Any, NamedTuple

import numpy as np

from tfmini.runtime.compiler.costs import SMALL
from tfmini.runtime.compiler.ir import ASSUMPTION, IR, IRValue
from tfmini.runtime.compiler.tracing import IRFunction

_FEW = 4  # rows are few if the table has this many times more
_BOOL = np.dtype(bool)


class _Rowwise(NamedTuple):
    """A value that is made element by element from scatters, variables of their size, and single numbers."""

    scatters: tuple[IRValue, ...]
    elsewhere: Any  # what it is outside their rows: 0 (or false), a variable, or None if that is not known


def update_by_rows(function: IRFunction) -> IRFunction:
    """Rewrite each update that leaves all but a few rows of a variable as they are, as an update of those."""
    if not any(map(_is_scatter_of_rows, function.ir.values.values())):
        return function
    known, stores = _rowwise_values(function.ir), dict(function.stores)
    for table, value in function.stores.items():
        if value not in known or known[value].elsewhere is not table:
            continue
        scatters = known[value].scatters
        shapes = {scatter.shape for scatter in scatters}
        if len(shapes) == 1 and _FEW * sum(scatter.args[0].size for scatter in scatters) <= table.size:
            function.ir.node = value.node
            stores[table] = _new_rows(function.ir, table, value, known)
    return function._replace(stores=stores)


def _is_scatter_of_rows(value: IRValue) -> bool:
    return value.op == "scatter" and value.shape[0] == 1 and value.size > SMALL and value.dtype.kind == "f"


def _rowwise_values(ir: IR) -> dict[IRValue, _Rowwise]:
    """Each one comes after its arguments."""
    known: dict[IRValue, _Rowwise] = {}
    for value in ir.values.values():
        arrays, is_by_element = [arg for arg in value.args if arg.shape], value.elementwise or value.op == "reshape"
        if _is_scatter_of_rows(value):
            known[value] = _Rowwise((value,), 0)
        elif value.op == "state" and value.size > SMALL:
            known[value] = _Rowwise((), value)
        elif is_by_element and arrays and all(arg in known and arg.size == value.size for arg in arrays):
            scatters = dict.fromkeys(scatter for arg in arrays for scatter in known[arg].scatters)
            args = [known[arg].elsewhere if arg.shape else 0 if arg.equals(0) else None for arg in value.args]
            known[value] = _Rowwise(tuple(scatters), _elsewhere(value, args))
    return known


def _elsewhere(value: IRValue, args: list[Any]) -> Any:
    first, last = args[0], args[-1]
    match value.op:
        case "reshape":
            return first
        case "copy" | "negative" if first == 0:
            return 0
        case "add" | "subtract" if last == 0:
            return first
        case "not_equal" if first == last == 0:
            return 0
        case "multiply" if all(each == 0 or not arg.shape for each, arg in zip(args, value.args, strict=True)):
            return 0
        case "where" if first == 0:
            return last
    return None


def _new_rows(ir: IR, table: IRValue, update: IRValue, known: dict[IRValue, _Rowwise]) -> IRValue:
    """The same arithmetic on a short table, with a line for each lookup. Lookups of the same row share one line."""
    scatters = known[update].scatters
    _, n, inner = scatters[0].shape
    positions = ir.concatenate([scatter.args[1] for scatter in scatters], 0)
    numbers = ir.table(np.arange(positions.size).reshape(1, -1, 1))
    lines = ir.add("mark", [numbers, positions], None, (1, n, 1), numbers.dtype)

    needed = {update}
    for value in reversed(known):
        needed.update(value.args if value in needed and value.op != "scatter" else ())
    short: dict[IRValue, IRValue] = {}
    for value in filter(needed.__contains__, known):
        args = [short.get(arg, arg) for arg in value.args]
        if value.op == "scatter":
            own = ir.view("reshape", ir.take(lines, value.args[1]), -1)
            short[value] = ir.add("scatter", [value.args[0], own], None, (1, positions.size, inner), value.dtype)
        elif value.op == "state":
            short[value] = ir.take(ir.view("reshape", value, (1, n, inner)), positions)
        else:
            short[value] = args[0] if value.op == "reshape" else ir.apply(value.op, args, value.dtype)
        if value.op == "multiply" and known[value].elsewhere == 0:
            for factor in (arg for arg in args if not arg.shape):  # an infinite or NaN one would reach every row
                ir.check(ir.apply("logical_not", [ir.apply("isfinite", [factor], _BOOL)], _BOOL), ASSUMPTION)
    rows = ir.take(short[update], ir.take(lines, positions))
    whole = ir.view("reshape", table, (1, n, inner))
    return ir.add("new_rows", [whole, rows, positions], None, update.shape, update.dtype)
