"""Where grids and plots of a model's insides get their values: a node or a network, with its feeds."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.graph import Node, topological_order
from tfmini.io.subject import as_subject
from tfmini.layers.call import Call, steps_to
from tfmini.runtime import Session


class Source:
    def __init__(self, model: Any, session: Session | None, feed_dict: Mapping[Any, Any] | None, inputs: Any) -> None:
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
        """The call that a layer, its name, or its place among the layers stands for."""
        if isinstance(layer, Integral):
            layers = self.predictor.layers if self.predictor else [call.layer for call in self.calls]
            layer = layers[index("layer", layer, len(layers))]
        for call in self.calls:
            if call.layer is layer or (isinstance(layer, str) and layer in (call.name, call.layer.name)):
                return call
        raise ArgumentError.unknown("layer", layer, [call.name for call in self.calls])

    def nodes_of(self, call: Call) -> dict[Node, None]:
        """The nodes inside a layer, in order."""
        inside = topological_order(call.outputs, lambda node: [one for one in node.inputs if one not in call.inputs])
        return dict.fromkeys(node for node in inside if node.name.startswith(f"{call.name}/") or node in call.outputs)


def index(name: str, value: Any, count: int) -> int:
    """A place among `count`, from 0; a negative one counts from the end."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not -count <= int(value) < count:
        raise ArgumentError(f"{name} must be a whole number from 0 to {count - 1}, not {value!r:.60}")
    return int(value) % count


def token_names(tokens: Any, queries: int, keys: int) -> tuple[list[str], list[str]]:
    """Names for the queries and the keys: from a sentence, a list, or a pair of those."""
    if tokens is None:
        return [], []
    if not np.iterable(tokens):
        raise ArgumentError(f"tokens is a list of names, or a sentence, not {tokens!r:.60}")
    tokens = tokens.split() if isinstance(tokens, str) else list(tokens)
    are_lists = all(np.iterable(one) and not isinstance(one, str) for one in tokens)
    pair = tokens if len(tokens) == 2 and (are_lists or (queries, keys) != (2, 2)) else [tokens, tokens]
    rows, columns = ([*map(str, one.split() if isinstance(one, str) else np.ravel(one))] for one in pair)
    if (len(rows), len(columns)) != (queries, keys):
        raise ArgumentError(
            f"there are {queries} queries and {keys} keys, but tokens names {len(rows)} and {len(columns)}; "
            "give a list, or a pair of lists"
        )
    return rows, columns
