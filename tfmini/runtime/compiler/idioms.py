"""The same values by the calls that NumPy does fastest. On small arrays, the choice of call is most of the cost."""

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
    if value.op == "reduce" and (result := _reduction(tape, value, args[0])):
        return result
    if value.elementwise and value.op not in ("copy", "where") and 1 < value.size <= SMALL:
        args = [_operand(tape, arg, value) for arg in args]
    return tape.add(value.op, args, value.detail, value.shape, value.dtype)


def _operand(tape: Tape, arg: Value, user: Value) -> Value:
    """A ufunc that broadcasts takes longer than a stretching copy and a ufunc that does not."""
    if arg.shape == () and user.op not in ("maximum", "minimum"):  # these two have no fast loop for a scalar
        return arg
    if arg.op == "constant":
        return tape.table(np.ascontiguousarray(np.broadcast_to(arg.detail, user.shape)))
    stretched = tape.stretch(arg, user.shape)
    return stretched if stretched.contiguous else tape.copy(stretched)


def _reduction(tape: Tape, value: Value, block: Value) -> Value | None:
    outer, n, inner = block.shape
    if value.detail in ("maximum", "minimum") and inner == 1 < outer:
        starts = tape.table(np.arange(outer) * n)
        rows = tape.add("reduceat", [tape.view("reshape", block, -1), starts], value.detail, (outer,), value.dtype)
        return tape.view("reshape", rows, value.shape)
    if value.detail != "add" or value.dtype not in (np.float32, np.float64) or 1 not in (outer, inner):
        return None
    if block.dtype != value.dtype and block.size > SMALL:
        # Short sums keep their digits in the narrow dtype, and leave little to be widened.
        short = max(length for length in range(1, 129) if n % length == 0)
        if block.dtype != np.float32 or inner > 1 or short < 8:
            return None
        partial = _sum_by_product(tape, tape.view("reshape", block, (-1, short, 1)))
        block = tape.view("reshape", partial, (outer, -1, 1))
    return _sum_by_product(tape, tape.cast(block, value.dtype))


def _sum_by_product(tape: Tape, block: Value) -> Value:
    """A sum is a product with ones."""
    outer, n, inner = block.shape
    terms = block.args[0] if block.op == "reshape" else block
    if terms.op == "multiply" and all(item.size == n for item in (block, terms, *terms.args)):
        return tape.dot(tape.view("reshape", terms.args[0], (1, n)), tape.view("reshape", terms.args[1], (n, 1)))
    ones = tape.table(np.ones(n, block.dtype))
    if inner == 1:
        return tape.dot(tape.view("reshape", block, (outer, n)), tape.view("reshape", ones, (n, 1)))
    return tape.dot(tape.view("reshape", ones, (1, n)), tape.view("reshape", block, (n, inner)))
