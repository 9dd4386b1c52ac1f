"""The same values, to the last bit, by the calls that NumPy does fastest."""

import numpy as np

from tfmini.runtime.compiler.tape import VIEWS, Size, Tape, Value
from tfmini.runtime.compiler.tracing import Trace

SMALL = 40_000  # elements: several such arrays fit in a core's cache together
WITHOUT_SCALAR_LOOP = ("maximum", "minimum")  # against a scalar, they take three times as long as against an array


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
    if value.op == "scatter":
        return _flat_scatter(tape, value, *args)
    if value.op == "where" and 1 < value.size <= SMALL:
        mask, chosen = _stretched(tape, args[0], value.shape), _operand(tape, args[1], value)
        return tape.add("putmask", [mask, chosen, args[2]], None, value.shape, value.dtype)
    if value.elementwise and value.op != "copy" and 1 < value.size <= SMALL:
        args = [_operand(tape, arg, value) for arg in args]
    return tape.add(value.op, args, value.detail, value.shape, value.dtype)


def _operand(tape: Tape, arg: Value, user: Value) -> Value:
    """A ufunc that broadcasts takes longer than a stretching copy and a ufunc that does not."""
    if arg.shape == () and user.op not in WITHOUT_SCALAR_LOOP:
        return arg
    return _stretched(tape, arg, user.shape)


def _stretched(tape: Tape, source: Value, shape: Size) -> Value:
    """`source` written out in this shape. A copy starts afresh on each short row, where `take` does not."""
    view = tape.stretch(source, shape)
    if view.op == "broadcast" and view.layout is not None and source.contiguous and source.base.op != "constant":
        row = len(np.nditer(view.layout, ["external_loop"], order="C").value)
        if row <= 6 and view.size >= 64 * row:
            places = np.broadcast_to(np.arange(source.size).reshape(source.shape), shape)
            return tape.add("spread", [source, tape.table(places.copy())], None, shape, source.dtype)
    return tape.contiguous(view)


def _flat_scatter(tape: Tape, value: Value, terms: Value, positions: Value) -> Value:
    """`add.at` has a fast loop only for vectors, so each term is given its own place."""
    (outer, n, inner), whole = value.shape, positions.dtype
    places = positions
    if value.size > n:
        starts = tape.take(tape.table(np.arange(n).reshape(1, n, 1) * inner), positions)
        offsets = tape.table(np.arange(outer)[:, None, None] * n * inner + np.arange(inner))
        places = tape.add(
            "add", [tape.contiguous(tape.stretch(x, terms.shape)) for x in (starts, offsets)], None, terms.shape, whole
        )
    args = [tape.view("reshape", x, -1) for x in (places, terms)]
    return tape.view("reshape", tape.add("add_at", args, None, (value.size,), value.dtype), value.shape)


def _row_extremes(tape: Tape, value: Value, block: Value) -> Value:
    """`reduce` starts afresh on each short row. Across rows, or with `reduceat`, it goes through them all at once."""
    rows, n, _ = block.shape
    if rows > 6 * n and block.size <= SMALL:
        columns = tape.copy(tape.view("transpose", block, (2, 1, 0)))
        return tape.view("reshape", tape.add("reduce", [columns], value.detail, (1, rows), value.dtype), value.shape)
    args = [tape.view("reshape", block, -1), tape.table(np.arange(rows) * n)]
    return tape.view("reshape", tape.add("reduceat", args, value.detail, (rows,), value.dtype), value.shape)
