"""A Model is a DAG of layers and plain ops, with a graph and a session of its own."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from tfmini.errors import ArgumentError, GraphError, ShapeError
from tfmini.formula import structure
from tfmini.graph import Graph, Node, Variable, as_node, as_nodes, building, building_apart, is_node, substitute
from tfmini.layers.call import Call, map_nodes, nodes_in, steps_to
from tfmini.layers.layer import Layer
from tfmini.layers.parameter import Parameter, assign
from tfmini.layers.variable import BareVariable
from tfmini.ops import placeholder
from tfmini.ops.random import new_keys
from tfmini.runtime import Session


class Model:
    """What lies between `inputs` and `outputs`, built again in a new graph, as it is when it predicts.

    Layers keep their weights, so models that share a layer share those. `seed` draws the ones that are still missing,
    unless `values` gives all of them.
    """

    def __init__(
        self, inputs: Any, outputs: Any, seed: int | None = None, tier: str = "auto", values: Any = None
    ) -> None:
        inputs, outputs = as_nodes(inputs), as_nodes(outputs)
        steps = _checked_steps(inputs, outputs)
        with building_apart(Graph(seed)):
            self.inputs = [
                placeholder(node.dtype, ["n", *(node.shape or ())[1:]], node.label or "Inputs") for node in inputs
            ]
            copies = rebuild(steps, dict(zip(inputs, self.inputs, strict=True)), called_again)
        self.graph, self.outputs = self.inputs[0].graph, [copies[node] for node in outputs]
        self.steps = steps_to(self.outputs, self.inputs)
        self.calls = [step for step in self.steps if isinstance(step, Call)]
        self.parameters: dict[Parameter, Node] = {
            call.layer.parameters[key]: variable for call in self.calls for key, variable in call.parameters.items()
        }
        if writes := [node for node in self.graph if node.op.writes]:
            raise GraphError(
                f"{writes[0]} would change a variable in every prediction; leave `training` to the network, "
                "and in a layer of your own, assign only if it is true"
            )
        if strays := set(self.graph.variables) - set(self.parameters.values()):
            raise GraphError(
                f"{min(node.name for node in strays)!r} is a variable that a layer or an activation makes with tf.var, "
                "so training would lose it; in a layer of your own, use self.parameter"
            )
        for call in self.calls:
            call.layer.name = call.layer.name or call.scope[-1]
            call.layer.fix_settings(call.output)
        self.session = Session(self.graph, tier)
        self.set_values(self.session.run([*self.parameters.values()]) if values is None else values)
        self.session.restore({variable: parameter.value for parameter, variable in self.parameters.items()})
        for parameter in self.parameters:
            parameter.sessions.add(self.session)

    @property
    def layers(self) -> list[Layer]:
        """Each layer once, from the inputs to the outputs."""
        return list(dict.fromkeys(call.layer for call in self.calls if call.inputs))

    def get_values(self) -> list[np.ndarray]:
        """The value of each of `parameters`. They cannot be written to."""
        return [np.asarray(parameter.value) for parameter in self.parameters]

    def set_values(self, values: Sequence[Any]) -> None:
        """Set all of `parameters`, here and in each model that shares them."""
        if len(values) != len(self.parameters):
            raise ShapeError(f"the layers have {len(self.parameters)} arrays of parameters, not {len(values)}")
        assign(dict(zip(self.parameters, values, strict=True)), [node.name for node in self.parameters.values()])

    def apply(
        self, inputs: Sequence[Node], training: bool = False, after: Callable[[Call, Node], Node] | None = None
    ) -> list[Node]:
        """The model's outputs for the inputs of another graph. `parameter.variable(graph)` finds its variables there.

        `after` may change what a call of a layer gives, as `fit(dropout=...)` does.
        """
        self._check_unchanged()
        latest: dict[Layer, list[Node]] = {}

        def call_layer(call: Call, args: Any, kwargs: Any) -> list[Node]:
            # A shared layer that updates its own state must do so in a fixed order.
            has_state = training and not all(parameter.learnt for parameter in call.layer.parameters.values())
            with building(controls=tuple(latest.get(call.layer, ())) if has_state else ()):
                outputs = latest[call.layer] = called_again(call, args, kwargs, training)
            return [after(call, node) for node in outputs] if after else outputs

        with building(graph=inputs[0].graph):
            copies = rebuild(self.steps, dict(zip(self.inputs, inputs, strict=True)), call_layer)
        return [copies[node] for node in self.outputs]

    def _check_unchanged(self) -> None:
        """A layer that built something else each time would be trained as one function and predict with another."""
        with building_apart(Graph()):
            given = {node: placeholder(node.dtype, node.shape) for node in self.inputs}
            copies = rebuild(self.steps, given, called_again)
        if structure([copies[node] for node in self.outputs]) != structure(self.outputs):
            raise GraphError(
                "a layer now builds another graph than when its network was made; its `call` must not read what "
                "changes, such as NumPy's random numbers, and new settings need a new network"
            )

    def copy(self, seed: int | None, afresh: bool = False) -> Self:
        """An equal model with layers of its own. With `afresh`, their weights are drawn anew."""
        layers = deepcopy([call.layer for call in self.calls])
        for parameter in (one for layer in layers for one in layer.parameters.values() if afresh):
            parameter.value = None
        copies = dict(zip(self.calls, layers, strict=True))
        inputs, outputs, calls = self.outline()
        for call, original in zip(calls, self.calls, strict=True):
            outputs[0].graph.layer_calls |= dict.fromkeys(call.outputs, replace(call, layer=copies[original]))
        return type(self)(inputs, outputs, seed, self.session.tier)

    def outline(self) -> tuple[list[Node], list[Node], list[Call]]:
        """Inputs, outputs and calls in a graph of the plain ops alone, where placeholders stand for layers."""
        self._check_unchanged()
        calls: list[Call] = []

        def stand_in(call: Call, args: Any, kwargs: Any) -> list[Node]:
            outputs = [placeholder(node.dtype, node.shape) for node in call.outputs]
            calls.append(replace(call, args=args, kwargs=kwargs, outputs=tuple(outputs), parameters={}))
            return outputs

        with building_apart(Graph(self.graph.seed)):
            inputs = [placeholder(node.dtype, node.shape, node.label) for node in self.inputs]
            copies = rebuild(self.steps, dict(zip(self.inputs, inputs, strict=True)), stand_in)
        return inputs, [copies[node] for node in self.outputs], calls


def new_model(inputs: Any, outputs: Any, seed: int, tier: str, seed_was_given: bool) -> Model:
    """The model of a new Network.

    A seed asks for new weights. So if these very steps already make up a model, as when a cell is run again or several
    seeds are tried, the new one gets copies of the layers.
    """
    model = Model(inputs, outputs, seed, tier)
    signature = tuple(id(step.layer) if isinstance(step, Call) else step.op.key for step in model.steps)
    is_repeated = all(call.layer.first_model == signature for call in model.calls)
    for call in model.calls:
        call.layer.first_model = call.layer.first_model or signature
    return model.copy(seed, afresh=True) if seed_was_given and is_repeated else model


def chained(layers: Any, dtype: Any = None) -> tuple[Node, Node]:
    """The input and the output of a list of layers, in a graph of their own. `dtype` replaces the input's."""
    first, *rest = layers if isinstance(layers, list | tuple) and layers else [None]
    if not is_node(first) or not rest:
        raise ArgumentError("give a list that starts with the shape of one observation: [L.Input([4]), L.Dense(3)]")
    given = as_node(first)
    with building_apart(Graph()):
        x = a = placeholder(given.dtype if dtype is None else dtype, given.shape, given.label)
        for place, layer in enumerate(rest, 1):
            if isinstance(layer, type) or not callable(layer):
                raise ArgumentError(f"item {place} of the list must be a layer, such as L.Dense(3), not {layer!r:.60}")
            a = layer(a)
    return x, a


def called_again(call: Call, args: Any, kwargs: Any, training: bool = False) -> list[Node]:
    return nodes_in(call.layer.add_to_graph(args, kwargs, kwargs.get("training", training)))


def rebuild(
    steps: Sequence[Call | Node], given: Mapping[Node, Node], call_layer: Callable[[Call, Any, Any], list[Node]]
) -> dict[Node, Node]:
    """Build the steps in the graph of the `given` nodes: plain ops are copied, and layers go to `call_layer`."""
    graph = next(iter(given.values())).graph
    copies = {**given, **new_keys([step for step in steps if isinstance(step, Node)], graph)}
    for step in steps:
        if isinstance(step, Call):
            with building(scope=step.scope[:-1]):
                outputs = call_layer(step, *map_nodes(copies.__getitem__, (step.args, step.kwargs)))
            copies |= zip(step.outputs, outputs, strict=True)
        elif step not in copies and not isinstance(step, Variable):  # what variables are left are random streams
            with building(scope=step.scope):
                copies |= substitute(step, copies, into=graph)
    return copies


def _checked_steps(inputs: list[Node], outputs: list[Node]) -> list[Call | Node]:
    if not inputs or not outputs or len(set(inputs)) < len(inputs):
        raise ArgumentError("a network needs at least one input and one output, and each input once")
    for node in [*inputs, *outputs]:
        if not node.shape:
            raise ShapeError(f"{node} must have a row for each observation, and a known rank, as [None, 3] has")
    steps, calls = steps_to(outputs, inputs), outputs[0].graph.layer_calls
    used = {*outputs, *(source for step in steps for source in step.inputs)}
    if unused := [node for node in inputs if node not in used]:
        raise GraphError(f"no output depends on the input {unused[0]}")
    owners = {variable: call for call in calls.values() for variable in call.parameters.values()}
    for step in steps:
        if isinstance(step, Node) and step in owners:
            raise GraphError(
                f"{step} belongs to the layer {owners[step].name!r}, and is used outside it; use that layer's output, "
                "with an Activation layer if you need its net input, or tie weights inside a layer of your own"
            )
        if isinstance(step, Variable) and step.is_variable:
            calls[step] = BareVariable.call_for(step)
        elif isinstance(step, Node) and step.is_placeholder:
            raise GraphError(f"the outputs also need {step}, from {step.origin}; list it among the inputs")
    return steps_to(outputs, inputs)
