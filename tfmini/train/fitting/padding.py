"""What becomes of the padding that `fit` and `evaluate` add to sequences of unequal lengths.

`predict` takes each sequence as it is. So a network may train on padded ones only if its answers are the same.
"""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import DataError, ShapeError
from tfmini.graph import Graph, Node, building_apart, topological_order
from tfmini.layers.masks import mask_of
from tfmini.layers.model import Model
from tfmini.runtime import Session
from tfmini.train.data.examples import Examples
from tfmini.train.fitting.feeding import Feeding, fed_inputs

PADDINGS = (1, 2, 8)  # steps to try. Several, since a stride hides any multiple of itself


def follow_padding(model: Model, feedings: Sequence[Feeding], examples: Examples, title: str) -> list[list[Array]]:
    """For each output, the masks of the padded inputs whose steps it has."""
    with building_apart(graph := Graph()):
        placeholders, inputs = fed_inputs(model, feedings)
        outputs = model.apply(inputs)
        found = [[] if (mask := mask_of(output)) is None else topological_order(mask) for output in outputs]
    _refuse_if_padding_counts(_session_without_zeros(model, graph), placeholders, outputs, examples, title)
    masks = dict(zip(placeholders[len(inputs) :], examples.masks.values(), strict=True))
    return [[mask for node, mask in masks.items() if node in sources or len(inputs) == 1] for sources in found]


def _session_without_zeros(model: Model, graph: Graph) -> Session:
    """A bias that starts at 0 would hide what padding adds once it has been trained."""
    session, random = Session(graph, "interpreter"), np.random.default_rng(0)
    for parameter, value in zip(model.parameters, model.get_values(), strict=True):
        if parameter.trainable and not value.all():
            nudged = value.copy()
            nudged[value == 0] = random.normal(0, 0.05, np.count_nonzero(value == 0))
            session.restore({parameter.variable(graph): nudged})
    return session


def _refuse_if_padding_counts(
    session: Session, placeholders: list[Node], outputs: list[Node], examples: Examples, title: str
) -> None:
    """Compare the answers for the shortest sequences, alone and with padding."""

    def answers(row: int, padding: int) -> list[Array]:
        ends = {at: mask[row].sum() + padding for at, mask in examples.masks.items()}
        x = [array[[row], : ends[at]] if at in ends else array[[row]] for at, array in enumerate(examples.x)]
        masks = [mask[[row], : ends[at]] for at, mask in examples.masks.items()]
        return session.run(outputs, dict(zip(placeholders, [*x, *masks], strict=True)))

    for row in dict.fromkeys(row for mask in examples.masks.values() for row in mask.sum(1).argsort()[:2]):
        try:
            alone = answers(row, 0)
        except ShapeError as error:
            raise DataError(
                f"row {row} of {title}, one of the shortest sequences, does not fit the network by itself; "
                f"tf.datasets.pad gives all of them one length. The cause: {error}"
            ) from None
        if any(any(map(_differ, alone, answers(row, padding))) for padding in PADDINGS):
            raise DataError(
                f"the sequences of {title} differ in length, and this network has a layer or an op that cannot "
                'skip padding, such as a sum over the steps, or strides with padding="same"; give the sequences '
                "one length with tf.datasets.pad, also to predict"
            )


def _differ(alone: Array, padded: Array) -> bool:
    difference = padded[tuple(map(slice, alone.shape))] - alone
    return np.abs(difference).max() > 1e-4 * np.abs(alone).max() + 1e-7
