"""Batch normalisation's statistics, measured for the weights that will predict with them.

Running averages lag behind the weights, and after a short fit they lag far. So whenever weights leave training, the
statistics are measured afresh on the training rows, with no dropout.
"""

import zlib
from collections.abc import Collection, Sequence

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Graph, building_apart
from tfmini.layers.batch_normalization import measuring
from tfmini.layers.model import Model
from tfmini.layers.parameter import Parameter
from tfmini.runtime import Session
from tfmini.train.data.examples import Examples
from tfmini.train.fitting.feeding import Feeding, fed_inputs
from tfmini.train.fitting.shuffling import shuffled

FEW_ROWS, MOST_ROWS, MOST_VALUES = 256, 1 << 14, 1 << 25  # in the sample, and in all layers for it


class Statistics:
    """A graph in which each layer that `updated` its averages normalises a block of rows by that block's moments."""

    def __init__(self, model: Model, feedings: Sequence[Feeding], updated: Collection[Parameter], tier: str) -> None:
        with building_apart(graph := Graph()), measuring(graph, updated) as self.moments:
            self.placeholders, inputs = fed_inputs(model, feedings)
            model.apply(inputs)
        self.variables = {parameter: parameter.variable(graph) for parameter in model.parameters}
        self.averages = [parameter for pair in self.moments for parameter in pair]
        # One fixed tier, so that the result does not depend on how often it has been asked for.
        self.session = Session(graph, "interpreter" if tier == "interpreter" else "numpy")

    def measured(self, values: Sequence[Array], blocks: Sequence[list[Array]]) -> list[Array]:
        """The values of all parameters, with new statistics among them."""
        result = dict(zip(self.variables, values, strict=True))
        self.session.restore(dict(zip(self.variables.values(), values, strict=True)))
        fetches = [*self.moments.values()]
        runs = [self.session.run(fetches, dict(zip(self.placeholders, block, strict=True))) for block in blocks]
        for at, (mean, variance) in enumerate(self.moments):
            means, variances = np.array([pair for run in runs for pair in run[at]], float).swapaxes(0, 1)
            rows = np.repeat([len(block[0]) for block in blocks], len(means) // len(blocks))
            pooled = np.average(means, 0, rows)
            with np.errstate(over="ignore"):
                spread = np.average(variances + (means - pooled) ** 2, 0, rows).astype(variance.dtype)
            if np.isfinite(spread).all():
                result[mean], result[variance] = pooled.astype(mean.dtype), spread
        return list(result.values())


def sample_blocks(examples: Examples, values_in_a_row: int, block_rows: int) -> list[list[Array]]:
    """The inputs of some rows, well mixed, and the same in every fit on these examples."""
    count = int(np.clip(MOST_VALUES // values_in_a_row, FEW_ROWS, MOST_ROWS))
    rows = shuffled(0, 0, 1, examples.rows)[0, :count]
    blocks = np.array_split(rows, -(-len(rows) // max(block_rows, 4)))
    return [[array[block] for array in examples.inputs] for block in blocks]


def fingerprint(examples: Examples) -> int:
    """Tells one set of rows from another."""
    return zlib.crc32(examples.x[0][:8].tobytes())
