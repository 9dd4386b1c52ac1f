"""From a plan to IR, by calling each op's own forward with symbols."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from tfmini.graph import Node, Op, Variable
from tfmini.ops.loops import LoopValue, every_step, final_state, is_output
from tfmini.runtime.compiler.abstract import NeedsExample, abstract_example
from tfmini.runtime.compiler.ir import IR, IRValue
from tfmini.runtime.compiler.loops.primitive import Loop
from tfmini.runtime.compiler.symbols import Symbol, as_value, attempt
from tfmini.runtime.interpreter import Steps, Values
from tfmini.runtime.loops import pure_loop
from tfmini.runtime.plan import Plan


class IRFunction(NamedTuple):
    """A whole run: from feeds and variables to results, and the next values of the variables."""

    ir: IR
    feeds: list[IRValue]
    stores: dict[IRValue, IRValue]  # from a state to its next value
    results: list[IRValue | Variable | None]  # a Variable is read when the stores are done

    @property
    def roots(self) -> list[IRValue]:
        results = [result for result in self.results if isinstance(result, IRValue)]
        return [*self.feeds, *self.stores, *self.stores.values(), *results]

    def copied_to(self, ir: IR, new: Mapping[Any, IRValue]) -> "IRFunction":
        """The same function, once each of its values has a `new` one in another IR."""
        stores = {new[target]: new[value] for target, value in self.stores.items()}
        return IRFunction(ir, [new[feed] for feed in self.feeds], stores, [new.get(one, one) for one in self.results])


def trace(plan: Plan, example: Values) -> IRFunction:
    """`example` is an interpreted run with the same shapes: it gives every node's shape, and the constants.

    It may hold only the feeds. Then `abstract_example` works out the rest, or raises NeedsExample.
    """
    ir = IR()
    known: dict[Node, Any] = {}  # a Symbol, or an array for a node that is the same in every such run
    fed = set(plan.feeds)
    for node in [*plan.feeds, *plan.reads]:
        ir.node = node
        value = ir.add("feed", (), node, example[node].shape, node.dtype) if node in fed else state(ir, node)
        known[node] = Symbol(ir, value)

    with np.errstate(all="ignore"):
        _trace_steps(ir, plan.steps, known, example, plan.results)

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
        return node if isinstance(node, Variable) and node not in fed else held(node)

    return IRFunction(ir, [known[node].value for node in plan.feeds], stores, [result(node) for node in plan.results])


def state(ir: IR, variable: Any) -> IRValue:
    return ir.add("state", (), (variable,), variable.shape, variable.dtype)


def _trace_steps(ir: IR, steps: Steps, known: dict[Node, Any], example: Values, fetched: Collection[Node]) -> None:
    for node, inputs in steps.items():
        ir.node = node
        arguments = [known[source] for source in inputs]
        if node.op is pure_loop and node not in fetched and _can_trace_loop(node, arguments, example):
            known[node] = _trace_loop(ir, node, arguments, example[node].item().example if node in example else {})
        elif is_output(node) and isinstance(arguments[0], dict):
            known[node] = Symbol(ir, arguments[0][node.op, node.attrs["position"]])
        else:
            own = example[node] if node in example else abstract_example(node, arguments)
            known[node] = _trace_node(ir, node, arguments, own)
        if node.op.writes and node.context.guard is not None:
            known[node] = np.where(known[node.context.guard], known[node], arguments[0])


def _can_trace_loop(node: Node, arguments: list[Any], example: Values) -> bool:
    """Like an op, a loop is called if it has empty arrays or text. So is one with branches, which may not fail."""
    if any(one.context.guard is not None for one in (node, *node.attrs["plan"].steps)):
        return False
    if node not in example:
        lengths = {one.shape[:1] for one in node.attrs["body"].split(arguments)[1]}
        return len(lengths) == 1 and () not in lengths and all(map(_has_numbers, arguments))
    done: LoopValue = example[node].item()
    is_numeric = all(_has_numbers(value) for inner, value in done.example.items() if inner.op is not pure_loop)
    return bool(done.steps) and is_numeric and any(isinstance(one, Symbol) for one in arguments)


def _has_numbers(array: Any) -> bool:
    return array.size > 0 and array.dtype != object


def _trace_loop(ir: IR, node: Node, arguments: list[Any], example: Values) -> dict[tuple[Op, int], IRValue]:
    """Trace one step, of which `example` is the first. Gives a value for each output, by its op and position."""
    body, plan = node.attrs["body"], node.attrs["plan"]
    initial, sequences, captured = body.split(arguments)
    loop = Loop(ir, len(sequences[0]), node.attrs["reverse"])
    known = dict(zip(body.captured, captured, strict=True))
    for own, given in zip([*body.states, *body.items], [*initial, *sequences], strict=True):
        loop.node, leaf = own, loop.state if own in body.states else loop.item
        known[own] = Symbol(loop, leaf(as_value(ir, given)))
    known |= {own: Symbol(loop, one.value) for own, one in known.items() if isinstance(one, Symbol)}
    _trace_steps(loop, plan.steps, known, example, ())
    nexts = {known[own].value: as_value(loop, known[new]) for own, new in zip(body.states, plan.results, strict=True)}
    if any(before.shape != after.shape for before, after in nexts.items()):
        raise NeedsExample
    loop.node = node
    loop.close(nexts, [as_value(loop, known[kept]) for kept in plan.kept.values()], histories=())
    outputs = {(final_state, at): ir.view("index", trail, (0,)) for at, trail in enumerate(loop.trails.values())}
    return outputs | {(every_step, at): rows for at, (_, rows) in zip(plan.kept, loop.stacked, strict=True)}


def _trace_node(ir: IR, node: Node, arguments: list[Any], example: np.ndarray) -> Any:
    """A Symbol for the node's value, or an array if it is a constant. Failing those, the program will call the op."""
    symbols: list[Any] = [item for item in arguments if isinstance(item, Symbol)]
    if node.op.pure and not symbols and node.context.guard is None:
        return example
    if node.op.pure and all(map(_has_numbers, [*symbols, example])):
        result = attempt(node, arguments)
        if result is None and symbols and type(arguments[0]) is np.ndarray and arguments[0].size:
            arguments = [Symbol(ir, as_value(ir, arguments[0])), *arguments[1:]]  # for constant[symbol]
            result = attempt(node, arguments)
        if result is not None and result.shape == example.shape:
            return result
    values = [as_value(ir, item) for item in arguments]
    return Symbol(ir, ir.add("call", values, node, example.shape, node.dtype))
