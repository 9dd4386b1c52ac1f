"""The same values, to the last bit, by the calls that NumPy does fastest."""

import numpy as np

from tfmini.runtime.compiler.tape import VIEWS, Tape, Value
from tfmini.runtime.compiler.tracing import Trace

SMALL = 40_000  # elements: several such arrays fit in a core's cache together


def respell(trace: Trace) -> Trace:
    tape, new = Tape(), dict[object, Value]()
    results = [result for result in trace.results if isinstance(result, Value)]
    for value in trace.tape.needed_for([*trace.feeds, *trace.stores, *trace.stores.values(), *results]):
        tape.node = value.node
        new[value] = _respelt(tape, value, [new[arg] for arg in value.args])
    stores = {new[target]: new[value] for target, value in trace.stores.items()}
    return Trace(tape, [new[feed] for feed in trace.feeds], stores, [new.get(item, item) for item in trace.results])


def _respelt(tape: Tape, value: Value, args: list[Value]) -> Value:
    if value.op == "constant":
        return tape.table(value.detail)
    if value.op in VIEWS:
        return tape.view(value.op, args[0], value.detail)
    if value.op == "reduce" and value.detail in ("maximum", "minimum") and value.shape[1] == 1 < value.size:
        return _row_extremes(tape, value, args[0])
    if value.elementwise and value.op not in ("copy", "where") and 1 < value.size <= SMALL:
        args = [_operand(tape, arg, value) for arg in args]
    return tape.add(value.op, args, value.detail, value.shape, value.dtype)


def _operand(tape: Tape, arg: Value, user: Value) -> Value:
    """A ufunc that broadcasts takes longer than a stretching copy and a ufunc that does not."""
    if arg.shape == () and user.op not in ("maximum", "minimum"):  # these two have no fast loop for a scalar
        return arg
    stretched = tape.stretch(arg, user.shape)
    return stretched if stretched.contiguous else tape.copy(stretched)


def _row_extremes(tape: Tape, value: Value, block: Value) -> Value:
    """`reduce` starts afresh on each short row; `reduceat` goes through them all at once."""
    rows, n, _ = block.shape
    args = [tape.view("reshape", block, -1), tape.table(np.arange(rows) * n)]
    return tape.view("reshape", tape.add("reduceat", args, value.detail, (rows,), value.dtype), value.shape)
