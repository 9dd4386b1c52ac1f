"""The blocks of a graph: one for each layer's record, and one for each formula of plain ops between them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tfmini import ops
from tfmini.graph import Graph, Node, Variable, building_apart, topological_order
from tfmini.io.architecture.description import SIGNS, Architecture, Block, Module, Weights, unused_name
from tfmini.io.architecture.plain_layers import plain_layer
from tfmini.layers.activation import Activated
from tfmini.layers.call import Call
from tfmini.layers.layer import Layer
from tfmini.layers.neurons import Neurons
from tfmini.layers.recognise.activations import activation_name


class BlockReader:
    """Plain ops gather into a formula, which becomes a block where a layer takes it or another path meets it."""

    def __init__(self, inputs: list[Node], outputs: list[Node]) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.blocks: dict[str, Block] = {}
        self.block_of: dict[Node, str] = {}
        self.formulas: dict[Node, tuple[str, list[Node]]] = {}  # the block that each starts from, and its ops so far
        self.holders: dict[tuple[str, ...], Call] = {}  # by scope, the layers that were opened
        self.parameters: dict[Node, Any] = {}  # the Parameter of each variable that a layer owns
        for node in inputs:
            self._add_node(node, "input", node.label or "input", title="Input")

    def read(self) -> Architecture:
        steps = list(self._opened_steps())
        users: dict[Node, list[Call | Node]] = defaultdict(list)
        for step in [*steps, Call("outputs", None, (), tuple(self.outputs), {}, (), {})]:
            for node in step.inputs if isinstance(step, Call) else step.value_inputs:
                users[node].append(step)
        inside: set[Node] = set()  # of a layer that was written in plain ops
        for x in self.inputs:  # images that come with their channels first are shown as the layers see them
            match users[x]:
                case [Node(attrs={"perm": (0, 2, 3, 1)}) as turned]:
                    block = self.blocks[name := self.block_of[x]]
                    self.blocks[name] = replace(block, call=replace(block.call, outputs=(turned,)), channels_first=True)
                    self.block_of[turned] = name
                    inside.add(turned)
        for step in steps:
            if isinstance(step, Call) and step.layer is None:  # an outline, whose keywords are its title and settings
                name = self.add_call(step, self._sources(step.inputs), **step.kwargs)
                self.block_of |= {node: name for node, call in step.output.graph.outlines.items() if call is step}
            elif isinstance(step, Call) and step.inputs:
                self.add_call(step, self._sources(step.inputs))
            elif isinstance(step, Node) and step not in inside:
                if found := plain_layer(step, users, self._is_data):
                    inside.update(found.nodes)
                    more = {"title": found.title, "settings": found.settings, "activation": found.activation}
                    self.add_call(found.call, self._sources(found.call.inputs), **more)
                else:
                    self._add_op(step)
        outputs = self._sources(self.outputs)
        return Architecture(list(self.blocks.values()), outputs)

    def _opened_steps(self) -> Iterator[Call | Node]:
        """The steps, with a user's layer that holds layers replaced by the steps inside it."""
        calls = self.outputs[0].graph.layer_calls | self.outputs[0].graph.outlines

        def sources(node: Node) -> Iterable[Node]:
            return () if node in seen else calls[node].inputs if node in calls else node.needs

        def steps_before(ends: Sequence[Node]) -> list[Call | Node]:
            order = [calls.get(node, node) for node in topological_order(ends, sources) if node not in seen]
            return list(dict.fromkeys(order))[::-1]

        seen: set[Call | Node] = set(self.inputs)
        stack = steps_before(self.outputs)
        while stack:
            step = stack.pop()
            if isinstance(step, Node) or step.layer is None:
                if step not in seen:
                    seen.add(step)
                    yield step
                continue
            self.parameters.update((node, step.layer.parameters[key]) for key, node in step.parameters.items())
            if step.inputs and step.layer.key.startswith("user."):
                for node in step.outputs:
                    calls.pop(node, None)
                calls |= step.covers
                inside = steps_before(step.outputs)
                if any(isinstance(one, Call) for one in inside):
                    self.holders[step.scope] = step
                    stack += inside
                    continue
            seen.update(step.outputs)
            yield step

    def _is_data(self, node: Node) -> bool:
        return node in self.formulas or (node in self.block_of and not node.is_variable)

    def _add_op(self, node: Node) -> None:
        given = () if node.op.hidden or node.op.random else node.value_inputs
        if not any(map(self._is_data, given)):
            return  # a constant, a size or a mask of noise; a variable among those appears where it is used
        data = [one for one in given if self._is_data(one)]
        starts = {self.formulas[one][0] if one in self.formulas else self.block_of[one] for one in data}
        if len(starts) > 1 or any(variables_in(one) for one in given if one not in data):
            self._add_node(node, node.op.name, node.label or node.op.name, self._sources(given))
        else:
            earlier = [op for one in data if one in self.formulas for op in self.formulas[one][1]]
            self.formulas[node] = (starts.pop(), [*dict.fromkeys(earlier), node])

    def _sources(self, nodes: Iterable[Node]) -> list[str]:
        """The blocks that give these nodes, which are made now if they were still formulas or variables."""
        names = []
        for node in nodes:
            if node in self.formulas:
                self._end_formula(node)
            for one in [node] if node in self.block_of else variables_in(node):
                if one not in self.block_of:
                    weights = (self._weights("value", one),)
                    self._add_node(one, "bare_variable", one.label or "var", title="Variable", weights=weights)
                names.append(self.block_of[one])
        return list(dict.fromkeys(names))

    def _end_formula(self, node: Node) -> None:
        start, nodes = self.formulas.pop(node)
        nodes = [one for one in nodes if one.op is not ops.identity]
        if not nodes:
            self.block_of[node] = start
        elif len(nodes) == 1 and nodes[0].op.activation:
            name = nodes[0].op.name
            self._add_node(node, "activation", node.label or name, [start], title="Activation", activation=name)
        else:
            name, settings = nodes[-1].op.name, {"formula": tuple(map(_in_words, nodes))}
            self._add_node(node, name, node.label or name, [start], settings=settings)

    def _add_node(self, node: Node, kind: str, name: str, sources: Sequence[str] = (), **more: Any) -> None:
        scope = () if kind == "input" else node.scope
        frozen = any(not weights.trainable for weights in more.get("weights", ()))
        call = Call(kind, None, (*scope, name), (), {}, (node,), {})
        self._add(call, call.name, sources, **{"title": kind, "frozen": frozen, **more})

    def add_call(self, call: Call, sources: Sequence[str], **known: Any) -> str:
        layer, weights = call.layer, tuple(self._weights_of(call))
        settings: dict[str, Any] = {"units": call.units} if isinstance(call, Neurons) else {}
        if layer is None:
            name = call.name or (f"layer {1 + sum(bool(b.weights) for b in self.blocks.values())}" if weights else "")
            title, frozen = call.kind.capitalize(), not any(one.trainable for one in weights)
        else:
            name, title, frozen = call.name, type(layer).__name__, not layer.trainable
            given = layer.settings | call.kwargs
            if isinstance(wrapped := given.get("layer"), Layer):
                given |= wrapped.settings | {"layer": type(wrapped).__name__}
            settings = {key: value for key, value in given.items() if _is_plain(value)}
        found = {"title": title, "settings": settings, "activation": _activation(call), **known}
        return self._add(call, name or call.kind, sources, weights=weights, frozen=bool(weights) and frozen, **found)

    def _add(self, call: Call, name: str, sources: Sequence[str], **more: Any) -> str:
        name, shapes = unused_name(name, self.blocks), tuple(node.shape for node in call.outputs)
        within = tuple(self._module(call.scope[:depth]) for depth in range(1, len(call.scope)))
        self.blocks[name] = Block(
            name, call.kind, shapes=shapes, sources=tuple(sources), within=within, call=call, **more
        )
        self.block_of |= dict.fromkeys(call.outputs, name)
        return name

    def _module(self, scope: tuple[str, ...]) -> Module:
        layer = self.holders[scope].layer if scope in self.holders else None
        return Module("/".join(scope), scope[-1] if layer is None else type(layer).__name__, layer)

    def _weights_of(self, call: Call) -> Iterator[Weights]:
        for key, node in call.parameters.items():
            if call.layer is not None:
                parameter = call.layer.parameters[key]
                yield Weights(key, node.shape, parameter.trainable, parameter)
            else:  # by hand, weights may be made from several variables or from none
                yield from (self._weights(key, one) for one in variables_in(node) or [node])
        if isinstance(call, Neurons) and call.layer is None:
            yield from (self._weights("activation", one) for one in variables_in(call.output, call.net_input))

    def _weights(self, name: str, node: Node) -> Weights:
        if parameter := self.parameters.get(node):
            return Weights(name, node.shape, parameter.trainable, parameter)
        return Weights(name, node.shape, isinstance(node, Variable) and node.trainable, node)


def variables_in(end: Node, start: Node | None = None) -> list[Node]:
    """The variables that a node's value is made of, without those before `start`."""
    ancestors = topological_order(end, lambda node: () if node is start or node.op.random else node.value_inputs)
    return [node for node in ancestors if node.is_variable]


def _activation(call: Call) -> str:
    if isinstance(call, Neurons):
        return call.activation
    if not isinstance(call.layer, Activated):
        return ""
    if isinstance(call.layer.activation, str):
        return call.layer.activation
    with building_apart(Graph()):
        z = ops.placeholder(call.output.dtype, call.output.shape)
        return activation_name(z, call.layer.activate(z))


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list | tuple) else isinstance(value, int | float | str)


def _in_words(node: Node) -> str:
    """An op's name, or its sign and number, as in "÷ 255"."""
    sign = SIGNS.get(node.op)
    constants = [one for one in (node.inputs if node.op.commutative else node.inputs[1:]) if one.is_constant]
    if sign and any(one.op.random or any(source.op.random for source in one.inputs) for one in node.inputs):
        return f"{sign} noise"
    if not sign or not constants:
        return node.op.name
    return f"{sign} {constants[0].attrs['value']:.4g}" if constants[0].shape == () else f"{sign} constant"
