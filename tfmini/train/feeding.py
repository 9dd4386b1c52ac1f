"""How batches enter the graphs that train and score. Bytes stay bytes until then, and padding brings its mask."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import DataError, ShapeError
from tfmini.graph import Graph, Node, building_apart, topological_order
from tfmini.graph.dtypes import bool_, float64
from tfmini.layers.masks import mask_of, with_mask
from tfmini.layers.model import Model
from tfmini.runtime import Session
from tfmini.train.data import BYTE, Examples
from tfmini.train.scalers import Scaler


class Feeding(NamedTuple):
    """What is still to be done to the batches of one input or one target."""

    is_bytes: bool = False
    offset: tuple[float, ...] = ()  # of the scaler that bytes go through, if any
    spread: tuple[float, ...] = ()
    has_mask: bool = False

    @classmethod
    def of(cls, array: Array, dtype: np.dtype, scaler: Scaler | None, has_mask: bool = False) -> Self:
        if array.dtype != BYTE or dtype == BYTE:
            return cls(has_mask=has_mask)
        if scaler is None:
            return cls(True, has_mask=has_mask)
        return cls(True, tuple(scaler.offset.tolist()), tuple(scaler.spread.tolist()), has_mask)

    def placeholder(self, dtype: np.dtype, shape: Any, name: str) -> Node:
        return ops.placeholder(BYTE if self.is_bytes else dtype, shape, name)

    def converted(self, batch: Node, dtype: np.dtype) -> Node:
        """The same arithmetic as for data that is converted as a whole, and so the same numbers."""
        if self.spread:
            return ops.cast((ops.cast(batch, float64) - np.array(self.offset)) / np.array(self.spread), dtype)
        return ops.cast(batch, dtype) if self.is_bytes else batch


def fed_inputs(model: Model, feedings: Sequence[Feeding]) -> tuple[list[Node], list[Node]]:
    """A placeholder for each of `Examples.inputs`, and what the model's inputs become."""
    batches, masks, inputs = [], [], []
    for node, feeding in zip(model.inputs, feedings, strict=True):
        batches.append(feeding.placeholder(node.dtype, node.shape, "X"))
        inputs.append(feeding.converted(batches[-1], node.dtype))
        if feeding.has_mask:
            masks.append(ops.placeholder(bool_, (node.shape or ())[:2], "mask"))
            inputs[-1] = with_mask(inputs[-1], masks[-1])
    return [*batches, *masks], inputs


def follow_padding(model: Model, feedings: Sequence[Feeding], examples: Examples, title: str) -> list[list[Array]]:
    """For each output, the masks of the padded inputs whose steps it has. The answers must not depend on padding."""
    with building_apart(graph := Graph()):
        placeholders, inputs = fed_inputs(model, feedings)
        outputs = model.apply(inputs)
        found = [[] if (mask := mask_of(output)) is None else topological_order(mask) for output in outputs]
    _refuse_if_padding_counts(Session(graph, "interpreter"), placeholders, outputs, examples, title)
    masks = dict(zip(placeholders[len(inputs) :], examples.masks.values(), strict=True))
    return [[mask for node, mask in masks.items() if node in sources or len(inputs) == 1] for sources in found]


def _refuse_if_padding_counts(
    session: Session, placeholders: list[Node], outputs: list[Node], examples: Examples, title: str
) -> None:
    """Batches are padded, and `predict` takes each sequence as it is. The shortest ones show whether both agree."""
    for row in dict.fromkeys(row for mask in examples.masks.values() for row in mask.sum(1).argsort()[:2]):
        results = []
        for padding in (0, 8):
            ends = {at: mask[row].sum() + padding for at, mask in examples.masks.items()}
            x = [array[[row], : ends[at]] if at in ends else array[[row]] for at, array in enumerate(examples.x)]
            masks = [mask[[row], : ends[at]] for at, mask in examples.masks.items()]
            try:
                results.append(session.run(outputs, dict(zip(placeholders, [*x, *masks], strict=True))))
            except ShapeError as error:
                raise DataError(
                    f"row {row} of {title}, one of the shortest sequences, does not fit the network by itself; "
                    f"tf.datasets.pad gives all of them one length. The cause: {error}"
                ) from None
        for alone, with_padding in zip(*results, strict=True):
            difference = with_padding[tuple(map(slice, alone.shape))] - alone
            if np.abs(difference).max() > 1e-4 * np.abs(alone).max() + 1e-7:
                raise DataError(
                    f"the sequences of {title} differ in length, and this network has a layer or an op that cannot "
                    "skip padding; give them one length with tf.datasets.pad, also to predict"
                )
