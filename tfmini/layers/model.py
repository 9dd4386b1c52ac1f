"""A Model is a DAG of layers and plain ops, with a graph and a session of its own."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from tfmini.errors import ArgumentError, GraphError, ShapeError
from tfmini.formula import Formula, structure
from tfmini.graph import Graph, Node, as_node, as_nodes, building, building_apart, is_node
from tfmini.layers.call import Call, steps_to
from tfmini.layers.layer import Layer
from tfmini.layers.parameter import ModelSession, Parameter, assign
from tfmini.layers.rebuilding import called_again, checked_steps, rebuild
from tfmini.ops import placeholder

# What each layer came after in its first model: the input (as its dtype, shape and name), "a layer", or None for plain
# ops or a branch. With this, `net.layers[:-1]` can start a new chain.
_came_after: WeakKeyDictionary[Layer, Any] = WeakKeyDictionary()


class Model:
    """What lies between `inputs` and `outputs`, built again in a new graph, as it is when it predicts.

    Layers keep their weights, so models that share a layer share those. `seed` draws the ones that are still missing,
    unless `values` gives all of them.
    """

    def __init__(
        self, inputs: Any, outputs: Any, seed: int | None = None, tier: str = "auto", values: Any = None
    ) -> None:
        inputs, outputs = as_nodes(inputs), as_nodes(outputs)
        steps = checked_steps(inputs, outputs)
        with building_apart(Graph(seed)):
            own = [placeholder(node.dtype, ["n", *(node.shape or ())[1:]], node.label or "Inputs") for node in inputs]
            copies = rebuild(steps, dict(zip(inputs, own, strict=True)))
        self._take(own, [copies[node] for node in outputs], tier, values)

    @classmethod
    def of_graph(cls, x: Node, output: Node, tier: str) -> Self:
        """The model of a graph that was made for it, and so need not be built again."""
        model = cls.__new__(cls)
        model._take([x], [output], tier, None)
        return model

    def _take(self, inputs: list[Node], outputs: list[Node], tier: str, values: Any) -> None:
        self.graph, self.inputs, self.outputs = inputs[0].graph, inputs, outputs
        self.steps = steps_to(outputs, inputs)
        self.calls = [step for step in self.steps if isinstance(step, Call)]
        self.parameters: dict[Parameter, Node] = {
            call.layer.parameters[key]: variable for call in self.calls for key, variable in call.parameters.items()
        }
        self._check_graph()
        for call in self.calls:
            call.layer.name = call.layer.name or call.scope[-1]
            call.layer.fix_settings(call.output)
            _came_after.setdefault(call.layer, self._source_of(call))
        self._attributes = {call.layer: dict(vars(call.layer)) for call in self.graph.layer_calls.values()}

        self.is_new = all(parameter.value is None for parameter in self.parameters)
        self.session = ModelSession(self.graph, tier, self.parameters)
        self.set_values(self.session.run([*self.parameters.values()]) if values is None else values)
        self.session.restore({variable: parameter.value for parameter, variable in self.parameters.items()})
        for parameter in self.parameters:
            parameter.sessions.add(self.session)

    def _source_of(self, call: Call) -> Any:
        if len(call.inputs) != 1:
            return None
        if (x := call.input) in self.inputs:
            return x.dtype, x.shape, x.label
        return "a layer" if x in self.graph.layer_calls else None

    def _check_graph(self) -> None:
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
        for node in self.outputs:
            if not node.shape or isinstance(node.shape[0], int):
                raise ShapeError(f"{node} must have a row for each observation; a network takes and gives them in rows")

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
        self,
        inputs: Sequence[Node],
        training: bool | Node = False,
        after: Callable[[Call, Node], Node] | None = None,
        for_good: bool = False,
    ) -> list[Node]:
        """The model's outputs for the inputs of another graph. `parameter.variable(graph)` finds its variables there.

        `after` may change what a call of a layer gives, as `fit(dropout=...)` does.
        With `for_good`, the calls keep this value of `training` in any network that is made of them.
        """
        self._check_unchanged()
        latest: dict[Layer, list[Node]] = {}

        def call_layer(call: Call, args: Any, kwargs: Any) -> list[Node]:
            # A shared layer that updates its own state must do so in a fixed order.
            has_state = training is not False and not all(one.learnt for one in call.layer.parameters.values())
            kwargs = {"training": training} | kwargs if for_good else kwargs
            with building(controls=tuple(latest.get(call.layer, ())) if has_state else ()):
                outputs = latest[call.layer] = called_again(call, args, kwargs, training)
            return [after(call, node) for node in outputs] if after else outputs

        with building(graph=inputs[0].graph):
            copies = rebuild(self.steps, dict(zip(self.inputs, inputs, strict=True)), call_layer)
        return [copies[node] for node in self.outputs]

    def _check_unchanged(self) -> None:
        """A layer that built something else each time would be trained as one function and predict with another."""
        if all(_surely_as_before(*pair) for pair in self._attributes.items()):
            return
        with building_apart(Graph()):
            given = {node: placeholder(node.dtype, node.shape) for node in self.inputs}
            copies = rebuild(self.steps, given)
        if structure([copies[node] for node in self.outputs]) != structure(self.outputs):
            raise GraphError(
                "a layer now builds another graph than when its network was made; its `call` must not read what "
                "changes, such as NumPy's random numbers, and new settings need a new network"
            )

    def copy(self, seed: int | None, afresh: bool = False, memo: Any = None) -> Self:
        """An equal model with layers of its own. With `afresh`, their weights are drawn anew. `memo` is deepcopy's."""
        layers = deepcopy([call.layer for call in self.calls], memo)
        if afresh:
            for layer in layers:
                for parameter in layer.parameters.values():
                    parameter.reset()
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


def _surely_as_before(layer: Layer, attributes: dict[str, Any]) -> bool:
    """What one of tfmini's own layers builds follows from its attributes. A user's code can read anything."""
    now = vars(layer)
    return not layer.key.startswith("user.") and all(
        now.get(name) is value
        and (name.endswith("initializer") or not callable(value) or isinstance(value, Layer | Formula))
        and not isinstance(value, list)
        for name, value in attributes.items()
        if name != "_trainable"
    )


def new_model(inputs: Any, outputs: Any, seed: int, tier: str, seed_was_given: bool) -> Model:
    """The model of a new Network.

    A seed asks for new weights. So if the weights were first drawn for these very steps, as when a cell is run again or
    several seeds are tried, the new model gets copies of the layers.
    """
    model = Model(inputs, outputs, seed, tier)
    steps = tuple(id(step.layer) if isinstance(step, Call) else step.op.key for step in model.steps)
    if model.is_new:
        for call in model.calls:
            call.layer.drawn_for = steps
    elif seed_was_given and all(call.layer.drawn_for == steps for call in model.calls):
        return model.copy(seed, afresh=True)
    return model


def chained(layers: Any, dtype: Any = None) -> tuple[Node, Node]:
    """The input and the output of a list of layers, in a graph of their own. `dtype` replaces the input's."""
    listed = list(layers) if isinstance(layers, list | tuple) else []
    first, *rest = [*_earlier_input(listed), *listed] or [None]
    if not is_node(first) or not rest:
        raise ArgumentError("give a list that starts with the shape of one observation: [L.Input([4]), L.Dense(3)]")
    given = as_node(first)
    if dtype is not None and given.dtype.kind != "f":
        raise ArgumentError(
            f"dtype replaces that of an Input of floats, and this one takes {given.dtype}; "
            "token ids may be floats, so leave out the Input's dtype"
        )
    with building_apart(Graph()):
        x = a = placeholder(given.dtype if dtype is None else dtype, given.shape, given.label)
        for place, layer in enumerate(rest, 1):
            if isinstance(layer, type) or not callable(layer):
                raise ArgumentError(f"item {place} of the list must be a layer, such as L.Dense(3), not {layer!r:.60}")
            a = layer(a)
    return x, a


def _earlier_input(layers: list[Any]) -> list[Node]:
    """For a list that starts with a network, or with the first layers of one, the input that those had."""
    first = layers[0] if layers else None
    if isinstance(model := getattr(first, "model", None), Model):
        return model.inputs[:1]
    if not isinstance(first, Layer) or first not in _came_after:
        return []
    for layer in layers:
        if isinstance(layer, Layer) and _came_after.get(layer, layer) is None:
            raise ArgumentError(
                f"plain ops or a branch came before the layer {layer.name!r}, and a list of layers leaves those out; "
                "cut the network with net.up_to(layer), or start the list with an L.Input"
            )
    with building_apart(Graph()):
        return [placeholder(*_came_after[first])] if isinstance(_came_after[first], tuple) else []
