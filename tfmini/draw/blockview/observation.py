"""The values that models compute for the one observation that a picture shows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.graph import Node, topological_order
from tfmini.io.subject import Subject


class Observation:
    def __init__(self, models: list[Subject | None], inputs: Any) -> None:
        """None stands for a model that is only described."""
        subjects = [subject for subject in models if subject]
        if inputs is not None and len(subjects) < len(models):
            raise ArgumentError("tfmini cannot compute this model, so it has no values to show; leave out `inputs`")
        if any(node.is_group or node.op.writes for subject in subjects for node in subject.outputs):
            raise ArgumentError("give the network's output, not a step of training; tf.draw.graph draws those")
        self.is_given = inputs is not None or any(subject.feeds for subject in subjects)
        self._runs = [(one.session, one.feeds if inputs is None else one.feeds_for(inputs)) for one in subjects]
        self._scalers = {}
        self.classes: dict[Node, Sequence[Any]] = {}  # the labels of an output's units
        for subject in subjects:
            for node, encoding in zip(subject.outputs, subject.output_encodings, strict=False):
                self._scalers[node] = encoding.scaler
                if encoding.classes is not None:
                    self.classes[node] = list(encoding.classes)

    def values(self, nodes: Mapping[str, Node]) -> dict[str, Array]:
        """Each without the axis of the batch. A prediction is in the user's units. Without an observation, none."""
        values = {}
        for session, feeds in self._runs if self.is_given else ():
            if (rows := _rows(feeds)) != 1:
                raise ArgumentError(f"the picture shows one observation, not {rows}; give one, such as X[0]")
            own = {name: n for name, n in nodes.items() if n.graph is session.graph and n.dtype.kind in "fiub"}
            for name, value in session.run(own, feeds).items():
                node = own[name]
                if scaler := self._scalers.get(node):
                    value = scaler.unscaled(value)
                has_batch = np.shape(value)[:1] == (1,) and not node.is_variable
                values[name] = np.atleast_1d(value[0] if has_batch else value).astype(float)
        return values

    def sequences(self, nodes: Mapping[str, Node]) -> dict[str, Array]:
        """As `values`, for the items and states of a scan. Their steps come first, and then the batch, if any."""
        values = {}
        needs_feeds = any(node.is_placeholder for node in topological_order(list(nodes.values())))
        for session, feeds in self._runs if self.is_given or not needs_feeds else ():
            own = {name: node for name, node in nodes.items() if node.graph is session.graph}
            for name, value in session.run(own, feeds).items():
                if not len(value) or (value.ndim > 2 and value.shape[1] != 1):
                    raise ArgumentError(f"the picture shows the steps of one observation, not {list(value.shape)}")
                values[name] = value.reshape(len(value), -1).astype(float)
        return values


def _rows(feeds: Mapping[Node, Any]) -> int:
    """How many observations are fed. An inner node does not tell: its first axis may count steps."""
    batches = (value for node, value in feeds.items() if not node.shape or not isinstance(node.shape[0], int))
    return max((len(value) for value in batches if np.ndim(value)), default=1)
