"""From a plan to IR, by calling each op's own forward with symbols."""

from typing import Any, NamedTuple

import numpy as np

from tfmini.graph import Node, Variable
from tfmini.runtime.compiler.ir import IR, IRValue, Untraceable
from tfmini.runtime.compiler.symbols import Symbol, as_value
from tfmini.runtime.interpreter import Values
from tfmini.runtime.plan import Plan


class IRFunction(NamedTuple):
    """A whole run: from feeds and variables to results, and the next values of the variables."""

    ir: IR
    feeds: list[IRValue]
    stores: dict[IRValue, IRValue]  # from a state to its next value
    results: list[IRValue | Variable | None]  # a Variable is read when the stores are done


def trace(plan: Plan, example: Values) -> IRFunction:
    """`example` is an interpreted run with the same shapes: it gives every node's shape, and the constants."""
    ir = IR()
    known: dict[Node, Any] = {}  # a Symbol, or an array for a node that is the same in every such run
    for node in [*plan.feeds, *plan.reads]:
        ir.node = node
        is_fed = node in plan.feeds
        value = ir.add("feed", (), node, example[node].shape, node.dtype) if is_fed else state(ir, node)
        known[node] = Symbol(ir, value)

    with np.errstate(all="ignore"):
        for node, inputs in plan.steps.items():
            ir.node = node
            arguments = [known[source] for source in inputs]
            known[node] = _trace_node(ir, node, arguments, example[node])
            if node.op.writes and node.context.guard is not None:
                known[node] = np.where(known[node.context.guard], known[node], arguments[0])

    def held(node: Node) -> IRValue:
        """A node's value, in memory that no store will change."""
        ir.node = node
        value = as_value(ir, known[node])
        return ir.copy(value) if value.base.op == "state" else value

    written = {node: variable for variable, node in plan.writes.items()}
    stores = {state(ir, variable): held(node) for variable, node in plan.writes.items()}

    def result(node: Node) -> IRValue | Variable | None:
        if node.is_group:
            return None
        if node in written:
            return written[node]
        return node if isinstance(node, Variable) and node not in plan.feeds else held(node)

    return IRFunction(ir, [known[node].value for node in plan.feeds], stores, [result(node) for node in plan.results])


def state(ir: IR, variable: Any) -> IRValue:
    return ir.add("state", (), (variable,), variable.shape, variable.dtype)


def _trace_node(ir: IR, node: Node, arguments: list[Any], example: np.ndarray) -> Any:
    """A Symbol for the node's value, or an array if it is a constant. Failing those, the program will call the op."""
    symbols: list[Any] = [item for item in arguments if isinstance(item, Symbol)]
    if node.op.pure and not symbols and node.context.guard is None:
        return example
    if node.op.pure and all(item.size and item.dtype != object for item in (*symbols, example)):
        result = _attempt(node, arguments)
        if result is None and symbols and isinstance(arguments[0], np.ndarray) and arguments[0].size:
            arguments = [Symbol(ir, as_value(ir, arguments[0])), *arguments[1:]]  # for constant[symbol]
            result = _attempt(node, arguments)
        if result is not None and result.shape == example.shape:
            return result
    values = [as_value(ir, item) for item in arguments]
    return Symbol(ir, ir.add("call", values, node, example.shape, node.dtype))


def _attempt(node: Node, arguments: list[Any]) -> Any:
    try:
        result = node.op.forward(*arguments, **node.attrs)
        return result.astype(node.dtype) if isinstance(result, Symbol) else np.asarray(result, node.dtype)
    except (Untraceable, Exception):  # it has just run on arrays, so the symbols are to blame
        return None
