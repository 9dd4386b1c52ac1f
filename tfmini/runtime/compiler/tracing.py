"""From a plan to values on a tape, by calling each op's own forward with symbols."""

from typing import Any, NamedTuple

import numpy as np

from tfmini.graph import Node, Variable
from tfmini.runtime.compiler.symbols import Symbol, as_value
from tfmini.runtime.compiler.tape import Tape, Untraceable, Value
from tfmini.runtime.interpreter import Values
from tfmini.runtime.plan import Plan


class Trace(NamedTuple):
    tape: Tape
    feeds: list[Value]
    stores: dict[Value, Value]  # from a state to its next value
    results: list[Value | Variable | None]  # a Variable is read when the stores are done


def trace(plan: Plan, example: Values) -> Trace:
    """`example` is an interpreted run with the same shapes: it gives every node's shape, and the constants."""
    tape = Tape()
    known: dict[Node, Any] = {}  # a Symbol, or an array for a node that is the same in every such run
    for node in [*plan.feeds, *plan.reads]:
        tape.node = node
        is_fed = node in plan.feeds
        value = tape.add("feed", (), node, example[node].shape, node.dtype) if is_fed else state(tape, node)
        known[node] = Symbol(tape, value)

    with np.errstate(all="ignore"):
        for node, inputs in plan.steps.items():
            tape.node = node
            arguments = [known[source] for source in inputs]
            known[node] = _trace_node(tape, node, arguments, example[node])
            if node.op.writes and node.context.guard is not None:
                known[node] = np.where(known[node.context.guard], known[node], arguments[0])

    def held(node: Node) -> Value:
        """A node's value, in memory that no store will change."""
        tape.node = node
        value = as_value(tape, known[node])
        return tape.copy(value) if value.base.op == "state" else value

    written = {node: variable for variable, node in plan.writes.items()}
    stores = {state(tape, variable): held(node) for variable, node in plan.writes.items()}

    def result(node: Node) -> Value | Variable | None:
        if node.op.key == "group":
            return None
        if node in written:
            return written[node]
        return node if isinstance(node, Variable) and node not in plan.feeds else held(node)

    return Trace(tape, [known[node].value for node in plan.feeds], stores, [result(node) for node in plan.results])


def state(tape: Tape, variable: Any) -> Value:
    return tape.add("state", (), (variable,), variable.shape, variable.dtype)


def _trace_node(tape: Tape, node: Node, arguments: list[Any], example: np.ndarray) -> Any:
    symbols: list[Any] = [item for item in arguments if isinstance(item, Symbol)]
    is_source = not arguments and node.op.key not in ("constant", "group")
    if node.op.built_in and not symbols and not is_source and node.context.guard is None:
        return example
    if not is_source and all(item.size and item.dtype != object for item in (*symbols, example)):
        result = _attempt(node, arguments)
        if result is None and symbols and isinstance(arguments[0], np.ndarray) and arguments[0].size:
            arguments = [Symbol(tape, as_value(tape, arguments[0])), *arguments[1:]]  # no array takes a symbol as index
            result = _attempt(node, arguments)
        if result is not None and result.shape == example.shape:
            # A user's forward that draws its own random numbers gives another trace each time.
            again = result if node.op.built_in else _attempt(node, arguments)
            if result is again or (again is not None and as_value(tape, again) is as_value(tape, result)):
                return result
    values = [as_value(tape, item) for item in arguments]
    return Symbol(tape, tape.add("call", values, node, example.shape, node.dtype))


def _attempt(node: Node, arguments: list[Any]) -> Any:
    try:
        result = node.op.forward(*arguments, **node.attrs)
        return result.astype(node.dtype) if isinstance(result, Symbol) else np.asarray(result, node.dtype)
    except (Untraceable, Exception):
        return None
