"""The same values, spelt as each tier does them fastest."""

from collections.abc import Callable

import numpy as np

from tfmini.runtime.compiler.tape import VIEWS, Size, Tape, Value
from tfmini.runtime.compiler.tracing import Trace

SMALL = 40_000  # elements: several such arrays fit in a core's cache together
WITHOUT_SCALAR_LOOP = ("maximum", "minimum")  # against a scalar, they take three times as long as against an array
Rule = Callable[[Tape, Value, list[Value]], Value | None]


def respell(trace: Trace, rule: Rule) -> Trace:
    """The trace on a new tape, where `rule` may give another spelling for each value from its new arguments."""
    tape, new = Tape(), dict[object, Value]()
    results = [result for result in trace.results if isinstance(result, Value)]
    for value in trace.tape.needed_for([*trace.feeds, *trace.stores, *trace.stores.values(), *results]):
        tape.node, args = value.node, [new[arg] for arg in value.args]
        if value.op == "constant":
            new[value] = tape.table(value.detail)
        elif value.op in VIEWS:
            new[value] = tape.view(value.op, args[0], value.detail)
        else:
            new[value] = rule(tape, value, args) or tape.add(value.op, args, value.detail, value.shape, value.dtype)
    stores = {new[target]: new[value] for target, value in trace.stores.items()}
    return Trace(tape, [new[feed] for feed in trace.feeds], stores, [new.get(item, item) for item in trace.results])


def for_loops(tape: Tape, value: Value, args: list[Value]) -> Value | None:
    """A long sum that was spelt as a product of widened numbers and ones: a loop widens them as it adds."""
    if value.op != "dot" or len(value.shape) != 2:
        return None
    for axis, (ones, terms) in enumerate([args, args[::-1]]):
        is_sum = ones.op == "constant" and value.shape[axis] == 1 and (ones.detail == 1).all()
        if is_sum and terms.contiguous and terms.base.op == "copy":
            narrow = terms.base.args[0]
            if narrow.dtype == np.float32 != value.dtype and terms.size == terms.base.size == narrow.size:
                return tape.reduce("add", tape.view("reshape", narrow, terms.shape), [axis], value.dtype)
    return None


def for_numpy(tape: Tape, value: Value, args: list[Value]) -> Value | None:
    """The same value, to the last bit, by the calls that NumPy does fastest."""
    if value.op == "reduce" and value.detail in ("maximum", "minimum") and value.shape[1] == 1 < value.size:
        return _row_extremes(tape, value, args[0])
    if value.op == "scatter":
        return _flat_scatter(tape, value, *args)
    if value.op == "where" and 1 < value.size <= SMALL:
        mask, chosen = _stretched(tape, args[0], value.shape), _operand(tape, args[1], value)
        return tape.add("putmask", [mask, chosen, args[2]], None, value.shape, value.dtype)
    if value.elementwise and value.op != "copy" and 1 < value.size <= SMALL:
        return tape.add(value.op, [_operand(tape, arg, value) for arg in args], None, value.shape, value.dtype)
    return None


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
    (outer, n, inner), places = value.shape, positions
    if value.size > n:
        starts = tape.take(tape.table(np.arange(n).reshape(1, n, 1) * inner), positions)
        offsets = tape.table(np.arange(outer)[:, None, None] * n * inner + np.arange(inner))
        summands = [tape.contiguous(tape.stretch(part, terms.shape)) for part in (starts, offsets)]
        places = tape.add("add", summands, None, terms.shape, positions.dtype)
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
