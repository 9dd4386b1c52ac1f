"""A step of descent on a large table changes only the rows that were looked up, so the rest need not be touched."""

from functools import cache

import numpy as np

from tfmini.runtime.compiler.idioms import SMALL
from tfmini.runtime.compiler.tape import Tape, Value
from tfmini.runtime.compiler.tracing import Trace

_FEW = 4  # rows are few if the table has this many times more
_BOOL = np.dtype(bool)


def update_by_rows(trace: Trace) -> Trace:
    """Respell each update `table ± change`, where the change is 0 outside a few rows, as an update of those."""
    stores = dict(trace.stores)
    read = {arg.base for value in trace.tape.values.values() for arg in value.args}
    for table, value in trace.stores.items():
        if table.size <= SMALL or table.dtype.kind != "f" or value in read:
            continue
        if value.op not in ("add", "subtract") or value.args[0] is not table:
            continue
        scatters = _scatters_behind(value.args[1], table.size)
        shapes = {scatter.shape for scatter in scatters}
        if len(shapes) == 1 and _FEW * sum(scatter.args[0].size for scatter in scatters) <= table.size:
            trace.tape.node = value.node
            stores[table] = _new_rows(trace.tape, value, scatters)
    return trace._replace(stores=stores)


def _scatters_behind(change: Value, size: int) -> list[Value]:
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


def _new_rows(tape: Tape, update: Value, scatters: list[Value]) -> Value:
    """The same arithmetic on a short table with a line for each lookup. Lookups of one row agree on one of theirs."""
    _, n, inner = scatters[0].shape
    positions = tape.concatenate([scatter.args[1] for scatter in scatters], 0)
    numbers = tape.table(np.arange(positions.size).reshape(1, -1, 1))
    lines = tape.add("mark", [numbers, positions], None, (1, n, 1), numbers.dtype)

    @cache
    def shortened(value: Value) -> Value:
        if value.op == "scatter":
            terms, own = value.args[0], tape.view("reshape", tape.take(lines, value.args[1]), -1)
            return tape.add("scatter", [terms, own], None, (1, positions.size, inner), value.dtype)
        if value.shape == ():  # an infinite or NaN factor would reach every row
            tape.check(tape.apply("logical_not", [tape.apply("isfinite", [value], _BOOL)], _BOOL))
            return value
        args = [shortened(arg) for arg in value.args]
        return args[0] if value.op == "reshape" else tape.apply(value.op, args, value.dtype)

    table = tape.view("reshape", update.args[0], (1, n, inner))
    changed = tape.apply(update.op, [tape.take(table, positions), shortened(update.args[1])], update.dtype)
    rows = tape.take(changed, tape.take(lines, positions))
    return tape.add("new_rows", [table, rows, positions], None, update.shape, update.dtype)
