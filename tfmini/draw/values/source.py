"""Where grids and plots of a model's insides get their values: a node or a network, with its feeds."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.arguments import index, read_model
from tfmini.errors import ArgumentError
from tfmini.graph import Node, topological_order
from tfmini.io.subject import as_subject
from tfmini.layers.call import Call, steps_to
from tfmini.runtime import Session


class Source:
    """A model's `outputs`, the `calls` of its layers, and the `session` and `feeds` to run them with."""

    def __init__(self, model: Any, session: Session | None, feed_dict: Mapping[Any, Any] | None, inputs: Any) -> None:
        model, inputs, feed_dict = read_model(model, session, inputs, feed_dict)
        subject = as_subject(model, session, feed_dict)
        self.outputs, self.session, self.predictor = subject.outputs, subject.session, subject.predictor
        self.feeds = subject.feeds if inputs is None else subject.feeds_for(inputs)
        self.calls = [step for step in steps_to(self.outputs) if isinstance(step, Call) and step.inputs]

    def run(self, nodes: Sequence[Node]) -> list[Array]:
        if self.predictor and not self.feeds and any(node.is_placeholder for node in topological_order(nodes)):
            raise ArgumentError("this needs values to show: give inputs=, with one observation")
        return [np.asarray(value) for value in self.session.run(list(nodes), self.feeds)]

    def keep_one(self, observation: int) -> None:
        """Of a network's rows, only this one is run from now on."""
        if self.predictor:
            self.feeds = {x: rows[[index("observation", observation, len(rows))]] for x, rows in self.feeds.items()}

    def call(self, layer: Any) -> Call:
        """The call that a layer, its name or its place among the layers stands for; or the first of a kind."""
        if isinstance(layer, Integral):
            layers = self.predictor.layers if self.predictor else [call.layer for call in self.calls]
            layer = layers[index("layer", layer, len(layers))]
        if isinstance(layer, str):
            found = [call for call in self.calls if layer in (call.name, call.layer.name)]
            found += [call for call in self.calls if layer in (call.kind, type(call.layer).__name__)]
        else:
            found = [call for call in self.calls if call.layer is layer]
        if not found:
            raise ArgumentError.unknown("layer", layer, [call.name for call in self.calls])
        return found[0]

    def nodes_of(self, call: Call) -> dict[Node, None]:
        """The nodes inside a layer, in order."""
        inside = topological_order(call.outputs, lambda node: [one for one in node.inputs if one not in call.inputs])
        return dict.fromkeys(node for node in inside if node.name.startswith(f"{call.name}/") or node in call.outputs)
