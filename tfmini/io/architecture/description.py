"""An architecture is a list of blocks. It is plain data, so it can also describe a model that tfmini cannot run."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from tfmini import ops
from tfmini.graph.shapes import Shape

SIGNS: dict[Any, str] = {ops.add: "+", ops.subtract: "−", ops.multiply: "×", ops.divide: "÷"}  # in a block's formula
# A kind belongs to the first family whose pattern it matches. Libraries agree on these words, if not on whole names.
_FAMILIES = {
    "input": "^input$",
    "variable": "^bare_variable$",
    "attention": "attention",
    "convolution": "conv",
    "pooling": "pool",
    "normalization": "norm",
    "dropout": "dropout",
    "embedding": "embedding",
    "recurrent": "rnn|gru|lstm|bidirectional|^scan$",
    "dense": "dense|^matmul$",
    "activation": "^activation$",
    "reshaping": "flatten|reshape|transpose|concat",
}


class Weights(NamedTuple):
    """One array of parameters. Blocks that share it give it the same `identity`."""

    name: str
    shape: Shape
    trainable: bool
    identity: Hashable

    @property
    def size(self) -> int:
        return math.prod(dim for dim in self.shape or () if isinstance(dim, int))


@dataclass(frozen=True)
class Module:
    """What holds several blocks: a layer of layers, or a name scope. In a picture it may stand for `times` copies."""

    name: str
    title: str
    layer: Any = None
    times: int = 1


@dataclass(frozen=True, eq=False)
class Block:
    """An input, a layer, or a formula between layers. A size that is not a number, on the first axis, is the batch."""

    name: str  # no other block has it
    kind: str  # such as "conv2d"
    title: str  # such as "Conv2D"
    shapes: tuple[Shape, ...]  # of its outputs
    sources: tuple[str, ...] = ()  # the earlier blocks that feed it
    settings: Mapping[str, Any] = field(default_factory=dict)  # under Keras's names
    activation: str = ""
    weights: tuple[Weights, ...] = ()
    frozen: bool = False
    within: tuple[Module, ...] = ()  # outermost first
    channels_first: bool = False  # in its shapes, as PyTorch has them
    call: Any = None  # the record that it was read from, if the model is tfmini's

    @property
    def family(self) -> str:
        return _family(self.kind)


class Architecture(NamedTuple):
    """Each block comes after its sources, and the blocks of a module come together."""

    blocks: list[Block]
    outputs: list[str]
    unused: tuple[Weights, ...] = ()  # the model's parameters that no output depends on

    def count_parameters(self, only_trainable: bool = False) -> int:
        unused = sum(weights.size for weights in self.unused if weights.trainable or not only_trainable)
        return count_parameters(self.blocks, only_trainable) + unused


def count_parameters(blocks: Iterable[Block], only_trainable: bool = False) -> int:
    """Shared weights count once."""
    arrays = {weights.identity: weights for block in blocks for weights in block.weights}
    return sum(weights.size for weights in arrays.values() if weights.trainable or not only_trainable)


def sharers(blocks: Iterable[Block]) -> set[str]:
    """The blocks that use weights of an earlier one."""
    owners: dict[Hashable, str] = {}
    return {b.name for b in blocks for weights in b.weights if owners.setdefault(weights.identity, b.name) != b.name}


def unused_name(name: str, taken: Mapping[str, Any]) -> str:
    return next(one for at in range(len(taken) + 1) if (one := f"{name}_{at}" if at else name) not in taken)


@cache
def _family(kind: str) -> str:
    return next((family for family, pattern in _FAMILIES.items() if re.search(pattern, kind)), "other")
