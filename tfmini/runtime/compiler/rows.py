"""A step of descent on a large table changes only the rows that were looked up, so the rest need not be touched."""

from functools import cache

import numpy as np

from tfmini.runtime.compiler.idioms import SMALL
from tfmini.runtime.compiler.ir import ASSUMPTION, IR, IRValue
from tfmini.runtime.compiler.tracing import IRFunction

_FEW = 4  # rows are few if the table has this many times more
_BOOL = np.dtype(bool)


def update_by_rows(function: IRFunction) -> IRFunction:
    """Rewrite each update `table ± change`, where the change is 0 outside a few rows, as an update of those."""
    stores = dict(function.stores)
    read = {arg.base for value in function.ir.values.values() for arg in value.args}
    for table, value in function.stores.items():
        if table.size <= SMALL or table.dtype.kind != "f" or value in read:
            continue
        if value.op not in ("add", "subtract") or value.args[0] is not table:
            continue
        scatters = _scatters_in(value.args[1], table.size)
        shapes = {scatter.shape for scatter in scatters}
        if len(shapes) == 1 and _FEW * sum(scatter.args[0].size for scatter in scatters) <= table.size:
            function.ir.node = value.node
            stores[table] = _new_rows(function.ir, value, scatters)
    return function._replace(stores=stores)


def _scatters_in(change: IRValue, size: int) -> list[IRValue]:
    """The scatters of rows of which `change` is made, if it is 0 wherever they all are. Otherwise none."""
    found, seen, waiting = [], {change}, [change]
    for value in waiting:
        if value.size != size or len(seen) > 100:  # which also bounds the recursion that follows
            return []
        if value.op == "scatter" and value.shape[0] == 1:
            found.append(value)
        elif value.op in ("reshape", "copy", "negative", "add", "subtract", "multiply"):
            arrays = [arg for arg in dict.fromkeys(value.args) if arg.shape or value.op != "multiply"]
            waiting += [arg for arg in arrays if arg not in seen]
            seen.update(arrays)
        else:
            return []
    return found


def _new_rows(ir: IR, update: IRValue, scatters: list[IRValue]) -> IRValue:
    """The same arithmetic on a short table, with a line for each lookup. Lookups of the same row share one line."""
    _, n, inner = scatters[0].shape
    positions = ir.concatenate([scatter.args[1] for scatter in scatters], 0)
    numbers = ir.table(np.arange(positions.size).reshape(1, -1, 1))
    lines = ir.add("mark", [numbers, positions], None, (1, n, 1), numbers.dtype)

    @cache
    def shortened(value: IRValue) -> IRValue:
        if value.op == "scatter":
            terms, own = value.args[0], ir.view("reshape", ir.take(lines, value.args[1]), -1)
            return ir.add("scatter", [terms, own], None, (1, positions.size, inner), value.dtype)
        if value.shape == ():  # an infinite or NaN factor would reach every row
            ir.check(ir.apply("logical_not", [ir.apply("isfinite", [value], _BOOL)], _BOOL), ASSUMPTION)
            return value
        args = [shortened(arg) for arg in value.args]
        return args[0] if value.op == "reshape" else ir.apply(value.op, args, value.dtype)

    table = ir.view("reshape", update.args[0], (1, n, inner))
    changed = ir.apply(update.op, [ir.take(table, positions), shortened(update.args[1])], update.dtype)
    rows = ir.take(changed, ir.take(lines, positions))
    return ir.add("new_rows", [table, rows, positions], None, update.shape, update.dtype)
