"""`tf.scan`: the step function is called once, on placeholders, and the nodes that it makes become a loop's body."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, Error, GraphError
from tfmini.graph import OPS, Node, as_node, building, current_context, get_default_graph, is_node, op
from tfmini.graph.body import Binding, cut_out, row_shape, sure_shape
from tfmini.graph.checks import leaked
from tfmini.graph.dtypes import INDEX, OTHER, to_array, uint64
from tfmini.graph.nests import describe, leaves, map_nest
from tfmini.graph.operands import holds_nodes
from tfmini.graph.order import topological_order
from tfmini.graph.origin import caller, located
from tfmini.graph.shapes import Shape
from tfmini.ops.logic import identity
from tfmini.ops.loops import body_node, common_length, every_step, final_state, is_impure, loop, values_of
from tfmini.ops.sources import constant, convert, placeholder


def scan(
    step: Callable[[Any, Any], Any], items: Any, initial: Any, *, reverse: bool = False, name: str = "scan"
) -> Any:
    """Every state of the loop `for item in items: state = step(state, item)`, stacked along axis 0.

    >>> tf.scan(lambda total, x: total + x, [1, 2, 3], 0)              # 1, 3, 6
    >>> tf.scan(lambda h, x: tf.tanh(x @ W + h @ U), sequence, h0)     # [steps, n, units]

    step:    it is called once, now, and may use any other node or layer. It must keep the state's shapes and dtypes.
    items:   a node with a row for each step, or a tuple, list or dict of those. Their number may differ between runs.
    initial: the state before the first step: a node, or a tuple, list or dict of nodes. The result is nested likewise.
    reverse: start at the last item. Row t of the result still belongs to item t.
    """
    given = [as_node(leaf) for leaf in leaves((items, initial)) if is_node(leaf)]
    if not callable(step):
        raise ArgumentError(f"scan takes a function step(state, item) first, not {step!r:.60}")
    with building(graph=given[0].graph if given else get_default_graph()):
        try:
            items = map_nest(lambda _, leaf: convert(leaf), "", items)
            initial = map_nest(lambda _, leaf: _as_state(leaf, leaves(items)), "", initial)
            if not leaves(items) or not leaves(initial):
                raise ArgumentError("it needs some items and a state; for a number of steps, the items are tf.range(n)")
            common_length([sure_shape(sequence) for sequence in leaves(items)])
        except Error as error:
            raise _about_scan(error, given) from None
        recording = _Recording()
        with recording.context():
            state = map_nest(partial(_stand_in, recording.states, sure_shape), "state", initial)
            returned = step(state, map_nest(partial(_stand_in, recording.items, row_shape), "item", items))
        try:
            with recording.context():
                map_nest(recording.add_result, "state", initial, returned)
            node, _ = recording.as_loop(bool(reverse), name)
        except Error as error:
            raise _about_scan(error) from None
        stacked = iter(node.attrs["body"].results)
        return map_nest(lambda path, _: values_of(node, next(stacked), path), "states", initial)


def scan_with_outputs(
    step: Callable[[list[Node], list[Node]], tuple[list[Node], list[Node]]],
    items: list[Node],
    initial: list[Node],
    reverse: bool = False,
) -> tuple[list[Node], list[Node]]:
    """For `states, outputs = step(states, rows)`: the last states, and the outputs of all steps, stacked."""
    common_length([sure_shape(sequence) for sequence in items])
    recording = _Recording()
    with recording.context():
        states = [_stand_in(recording.states, sure_shape, f"state[{at}]", one) for at, one in enumerate(initial)]
        nexts, outputs = step(states, [_stand_in(recording.items, row_shape, "item", one) for one in items])
        for start, result in zip(initial, nexts, strict=True):
            recording.add_result("state", start, result)
    node, inner = recording.as_loop(reverse, "scan", outputs)
    return [final_state(node, position=at) for at in range(len(initial))], [values_of(node, one) for one in inner]


def last_state(states: Any) -> Any:
    """For what `scan` returned, the state after the last step that it took, or the initial state if it took none."""

    def last(_: str, stacked: Node) -> Node:
        if stacked.op is not every_step:
            raise ArgumentError(f"last_state takes what scan returned, not {stacked}")
        (source,) = stacked.inputs
        return final_state(source, position=source.attrs["body"].results.index(body_node(stacked)))

    return map_nest(last, "", states)


def _about_scan(error: Error, inputs: Sequence[Node] = ()) -> Error:
    return error if "\n  at " in str(error) else located(error, "scan", caller(), inputs)


def _as_state(value: Any, sequences: list[Node]) -> Node:
    """Plain numbers take the dtype of items of their kind, as an operand takes that of the node beside it."""
    if holds_nodes(value) or hasattr(value, "dtype"):
        return convert(value)
    kind = to_array(value).dtype.kind
    return constant(value, next((one.dtype for one in sequences if one.dtype.kind == kind), None))


def _stand_in(bindings: list[Binding], shape_of: Callable[[Node], Shape], path: str, given: Node) -> Node:
    bindings.append((placeholder(given.dtype, shape_of(given), path), given))
    return bindings[-1][0]


class _Recording:
    """One call of a step function. It makes its nodes in the ordinary graph, from which they are then cut out."""

    def __init__(self) -> None:
        self.graph, self.outer = get_default_graph(), current_context()
        self.listed_before, self.variables_before = len(self.graph.nodes), len(self.graph.variables)
        self.states: list[Binding] = []
        self.items: list[Binding] = []
        self.results: list[Node] = []

    def context(self) -> building:
        return building(loops=(*self.outer.loops, self))

    def add_result(self, path: str, initial: Node, value: Any) -> None:
        if value is None or isinstance(value, tuple | Mapping):
            raise ArgumentError(f"{path} is one value, but the step gives {describe(value)} for it")
        node = convert(value) if holds_nodes(value) else constant(value, initial.dtype)
        self.results.append(identity(node) if node in self.results else node)  # so that it tells which state it is

    def as_loop(self, reverse: bool, name: str, outputs: Sequence[Node] = ()) -> tuple[Node, list[Node]]:
        """The loop, and the outputs as they are in its body. What is the same in every step stays outside that."""
        results = [*self.results, *outputs]
        listed = [*islice(reversed(self.graph.nodes.values()), len(self.graph.nodes) - self.listed_before)][::-1]
        made = [node for node in topological_order([*listed, *results], self._needs) if self._made(node)]
        varying = self._varying(made, set(topological_order(results, self._needs)))
        self._check(made, varying, results)

        # The body gets what varies. What that reads from outside is captured, but a random op needs a key a step.
        order = topological_order(results, lambda node: self._needs(node) if node in varying else ())
        inside = varying | {node for node in made if node.is_constant and node.shape == ()}
        steps = [node for node in order if node in inside and not node.is_placeholder]
        aliases = {node: stable for node in steps if (stable := self._stable_gradient(node)) is not None}
        read = {*results, *aliases.values(), *(one for node in steps for one in (*node.inputs, self._guard(node)))}
        outside = [node for node in order if node not in inside]
        keys = [node for node in outside if _is_key(node) and self._made(node)]
        items = [*self.items, *((key, step_keys(key, self.items[0][1])) for key in keys)]
        captured = [(node, node) for node in outside if node in read and node not in keys]
        body, copies = cut_out(self.states, items, captured, steps, self.results, self.outer, aliases)

        # One node takes the place of the step's in the graph, and waits for all that those waited for.
        self._unlist(inside - {source for node in made if node not in varying for source in node.inputs})
        awaited = [node for node in outside if node not in read and node is not self.outer.guard]
        with building(controls=tuple(dict.fromkeys([*self.outer.controls, *awaited]))):
            inputs = [given for _, given in [*self.states, *items, *captured]]
            node = loop(*inputs, body=body, reverse=reverse, name=name)
        self.graph.inside_loops |= dict.fromkeys(varying, node)
        return node, [copies[output] for output in outputs]

    def _made(self, node: Node) -> bool:
        """Whether the step function made this node."""
        return self in node.context.loops

    def _guard(self, node: Node) -> Node | None:
        return None if node.context.guard is self.outer.guard else node.context.guard

    def _stable_gradient(self, node: Node) -> Node | None:
        """Other stable rewrites are found again in the body, but that of a gradient is known only here."""
        known = self.graph.rewrites.get(node) if node.forward is not None else None
        return known[0].stable if known else None

    def _needs(self, node: Node) -> Sequence[Node]:
        if not self._made(node):
            return ()
        stable = self._stable_gradient(node)
        return node.needs if stable is None else [stable]

    def _varying(self, made: list[Node], used: set[Node]) -> set[Node]:
        """The nodes that may have another value in each step. A variable's random start is not `used` by the step."""
        varying = {node for node, _ in [*self.states, *self.items]}
        for node in made:
            if (node in used and (node.op.random or is_impure(node))) or not varying.isdisjoint(self._needs(node)):
                varying.add(node)
        return varying

    def _check(self, made: list[Node], varying: set[Node], results: list[Node]) -> None:
        for node in results:
            if node in self.graph.inside_loops:
                raise leaked(node)
            if node.graph is not self.graph:
                raise GraphError(f"the step gives {node}, which belongs to another graph")
        for node in made:
            if node.op.writes and not _is_key(node):
                error = GraphError("a step cannot assign to a variable; carry the value in the state, and assign after")
                raise located(error, f"{node.op.name} in a scan", node.origin, node.inputs)
        for variable in self.graph.variables[self.variables_before :]:
            if not varying.isdisjoint(topological_order(variable.initial, self._needs)):
                raise GraphError(f"{variable} lives outside the loop, so it cannot start from a value inside a step")

    def _unlist(self, nodes: set[Node]) -> None:
        for node in nodes:
            if node.context.listed:
                del self.graph.nodes[node.name]
                node.context = node.context._replace(listed=False)


def _is_key(node: Node) -> bool:
    return node.op is OPS["next_key"]


@op(
    takes=[INDEX, OTHER],
    returns=uint64,
    shape=lambda key, items: (items[0] if items else None,),
    family="plumbing",
    random=True,
    hidden=True,
    shape_inputs=[1],
)
def step_keys(key: Array, items: Array) -> Array:
    """From a random op's key for this run, one for each step. They are mixed as in MurmurHash3."""
    bits = np.arange(1, len(items) + 1, dtype=uint64) * np.uint64(0xD1B54A32D192ED03) + key
    bits = (bits ^ (bits >> 33)) * np.uint64(0xFF51AFD7ED558CCD)
    bits = (bits ^ (bits >> 33)) * np.uint64(0xC4CEB9FE1A85EC53)
    return bits ^ (bits >> 33)
