"""How users' data is encoded for a model's inputs and outputs, as the first `fit` settles it.

Weights are right only for the encodings that they were trained with. So an input's encoding is kept with the first
parameters that the input meets, and an output's with the last one, and models that share those share it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import GraphError
from tfmini.graph import OPS, Node, topological_order
from tfmini.graph.dtypes import float64
from tfmini.graph.shapes import is_known
from tfmini.layers import Flatten
from tfmini.layers.model import Model
from tfmini.layers.parameter import Parameter
from tfmini.ops.tokens import token_ids
from tfmini.train.data.tables import width_of
from tfmini.train.scalers import Scaler


class InputEncoding(NamedTuple):
    scaler: Scaler | None = None  # the model gets scaler.transform(X)
    feature_names: list[str] | None = None


class OutputEncoding(NamedTuple):
    classes: Array | None = None  # one for each unit; for a single sigmoid unit two, the second meaning 1
    multilabel: bool = False
    scaler: Scaler | None = None  # predictions are scaler.inverse_transform(output)

    def unscaled_dtype(self, dtype: np.dtype) -> np.dtype:
        """A dtype for y in the user's units. Far from 0, as timestamps are, float32 cannot tell targets apart."""
        return float64 if self.scaler and (np.abs(self.scaler.offset) > 1000 * self.scaler.spread).any() else dtype


Contact = tuple[Parameter, str]  # a parameter, and the ops between it and an end, as text


class End:
    """One input or output of a model, with its encoding."""

    vocabulary: int | None = None  # for an input of token ids, how many there are
    padding: float | None = None  # for sequences, the value by which the model knows their padded steps
    is_flattened = False  # whether the model turns this input into flat rows before it does anything with its shape

    def __init__(self, node: Node, blank: Any, contacts: list[Contact], earlier: Sequence["End"]) -> None:
        self.node, self.contacts = node, contacts
        self._own = blank  # for an end that meets no parameter, and until one has an encoding
        # Two ends can meet a shared layer in the same way. Until the second has an encoding, it takes the first's.
        self._repeat = "'" * sum(not set(end.contacts).isdisjoint(contacts) for end in earlier)

    @property
    def encoding(self) -> Any:
        first = None
        for parameter, route in self.contacts:
            found = parameter.encodings.get(route + self._repeat) or parameter.encodings.get(route)
            if found and first and found is not first and _disagree(first, found):
                raise GraphError(
                    f"{self.node} goes to layers that were trained on differently scaled or named columns; "
                    "give each of them an Input of its own"
                )
            first = first or found
        return first or self._own

    @encoding.setter
    def encoding(self, encoding: Any) -> None:
        self._own = encoding
        for parameter, route in self.contacts:
            parameter.encodings[route + self._repeat] = encoding

    @property
    def takes_a_scaler(self) -> bool:
        """A new scaler would change the meaning of weights that have been trained."""
        if self.vocabulary or self.node.dtype.kind != "f":
            return False
        return self.encoding.scaler is None and not any(parameter.fitted for parameter, _ in self.contacts)


def ends_of(model: Model) -> tuple[list[End], list[End]]:
    """The model's inputs, and its outputs."""
    order = topological_order(model.outputs, lambda node: node.value_inputs)
    nearest, data = _nearest_parameters(model, order), set(model.inputs)
    for node in order:
        if not data.isdisjoint(node.value_inputs):
            data.add(node)
    weights = {node: parameter for node, (parameter, _) in nearest.items() if node not in data}
    inputs: list[End] = []
    outputs: list[End] = []
    for node in model.inputs:
        inputs.append(End(node, InputEncoding(), _first_parameters(node, order, weights), inputs))
        same = _same_values(node, order)
        counts = [one.attrs["count"] for one in order if one.op is token_ids and one.inputs[0] in same]
        inputs[-1].vocabulary = min(counts, default=None)
        inputs[-1].padding = _padding_value(same, order)
        inputs[-1].is_flattened = is_known((node.shape or ())[1:]) and _only_reaches_flatten(node, model, order)
    for node in model.outputs:
        outputs.append(End(node, OutputEncoding(), [nearest[node]] if node in nearest else [], outputs))
    return inputs, outputs


def _same_values(x: Node, order: list[Node]) -> set[Node]:
    """x in any other shape or dtype."""
    same = {x}
    for node in order:
        if (node.op.reshapes or node.op is OPS["cast"]) and node.inputs[0] in same:
            same.add(node)
    return same


def _padding_value(same: set[Node], order: list[Node]) -> float | None:
    """The number that a mask compares sequences with, as `Masking` does. `same` holds them in all their shapes."""
    for node in order:
        if node.inputs and node.inputs[0] in same and len(node.inputs[0].shape or ()) == 3:
            if node.op is OPS["is_nan"]:
                return np.nan
            value = node.inputs[1].attrs.get("value") if node.op in (OPS["equal"], OPS["not_equal"]) else None
            if value is not None and np.ndim(value) == 0:
                return float(value)
    return None


def _only_reaches_flatten(x: Node, model: Model, order: list[Node]) -> bool:
    """Directly, or through ops that treat all its values alike, as x / 255 does."""
    flattened = {call.output for call in model.calls if isinstance(call.layer, Flatten)}
    while len(users := [node for node in order if x in node.inputs]) == 1:
        if users[0] in flattened:
            return True
        if not users[0].op.elementwise or any(other is not x and other.shape != () for other in users[0].inputs):
            break
        x = users[0]
    return False


def _nearest_parameters(model: Model, order: list[Node]) -> dict[Node, Contact]:
    """For each node that depends on parameters, the one that is the fewest ops away."""
    nearest = {variable: (parameter, "") for parameter, variable in model.parameters.items()}
    distance = dict.fromkeys(nearest, 0)
    for node in order:
        if sources := [source for source in node.value_inputs if source in nearest]:
            source = min(sources, key=distance.__getitem__)
            parameter, route = nearest[source]
            nearest[node] = (parameter, route + _step(source, node))
            distance[node] = distance[source] + (node.op is not ops.identity)
    return nearest


def _first_parameters(x: Node, order: list[Node], weights: dict[Node, Parameter]) -> list[Contact]:
    """Where an input first meets `weights`, the nodes that are made of parameters and no data."""
    routes, contacts = {x: f"{width_of(x.shape or ())} columns"}, []
    for node in order:
        met = [weights[source] for source in node.value_inputs if source in weights]
        for route in [routes[source] + _step(source, node) for source in node.value_inputs if source in routes]:
            if met:
                contacts.append((met[0], route))
            else:
                routes.setdefault(node, route)
    return contacts


def _step(source: Node, node: Node) -> str:
    """The op, and which of its inputs `source` is. Dropout is an identity outside training, and does not count."""
    if node.op is ops.identity:
        return ""
    return f" {node.op.key}{node.attrs or ''}{node.inputs.index(source)}"


def _disagree(a: InputEncoding, b: InputEncoding) -> bool:
    scalings = [one.scaler and (one.scaler.offset.tolist(), one.scaler.spread.tolist()) for one in (a, b)]
    return scalings[0] != scalings[1] or bool(a.feature_names and b.feature_names not in (None, a.feature_names))
