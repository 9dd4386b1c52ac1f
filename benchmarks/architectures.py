"""Convolutional, recurrent and attention networks, as lists of parts that each engine builds in its own idiom."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Shape = tuple[int, ...]
GATES = {"rnn": 1, "gru": 3, "lstm": 4}


class Part(NamedTuple):
    """conv (with relu), pool (the maximum), dense (with relu), logits; rnn, gru, lstm (the last state); embedding
    (of tokens and their positions), block (of a transformer, which normalises first and is four times as wide inside).
    """

    kind: str
    size: int  # filters, units or features; a pool's side; a block's heads
    window: int = 0
    stride: int = 1
    same: bool = False  # padding

    def __str__(self) -> str:
        window = f"k{self.window}{f's{self.stride}' * (self.stride > 1)}{'p' * self.same}" if self.window else ""
        return f"{self.kind}{self.size}{window}"


class Architecture(NamedTuple):
    inputs: Shape  # of one observation
    parts: tuple[Part, ...]
    batch: int
    name: str = ""

    def __str__(self) -> str:
        return f"{self.name or ' '.join(['×'.join(map(str, self.inputs)), *map(str, self.parts[:-1])])}/{self.batch}"

    @property
    def family(self) -> str:
        return {"conv": "convolutional", "embedding": "attention"}.get(self.parts[0].kind, "recurrent")

    @property
    def classes(self) -> int:
        """Also the number of tokens, for a network that reads them."""
        return self.parts[-1].size

    def weight_shapes(self) -> Iterator[list[Shape]]:
        """For each part, in Keras's order and layout."""
        shape = self.inputs
        for kind, size, window, stride, same in self.parts:
            width = shape[-1]
            if kind == "conv":
                yield [(window, window, width, size), (size,)]
                shape = (*((side - (1 if same else window)) // stride + 1 for side in shape[:2]), size)
            elif kind == "pool":
                yield []
                shape = (shape[0] // size, shape[1] // size, width)
            elif kind in GATES:
                gates = GATES[kind] * size
                yield [(width, gates), (size, gates), (2, gates) if kind == "gru" else (gates,)]
                shape = (size,)
            elif kind == "embedding":
                yield [(self.classes, size), (shape[0], size)]
                shape = (shape[0], size)
            elif kind == "block":
                heads, norm = (size, width // size), [(width,), (width,)]
                attention = [*[(width, *heads), heads] * 3, (*heads, width), (width,)]
                yield [*norm, *attention, *norm, (width, 4 * width), (4 * width,), (4 * width, width), (width,)]
            else:
                yield [(math.prod(shape) if len(shape) == 3 else width, size), (size,)]
                shape = (size,)


def _convolutional(
    inputs: Shape, convolutions: Sequence[Part], units: Sequence[int], batch: int, name: str = ""
) -> Architecture:
    parts = [part for conv in convolutions for part in ([conv, Part("pool", 2)] if conv.stride == 1 else [conv])]
    return Architecture(inputs, (*parts, *(Part("dense", size) for size in units), Part("logits", 10)), batch, name)


def _recurrent(kind: str, units: int, steps: int, features: int, batch: int) -> Architecture:
    return Architecture((steps, features), (Part(kind, units), Part("logits", 10)), batch)


def _transformer(blocks: int, width: int, heads: int, tokens: int, words: int, batch: int) -> Architecture:
    parts = (Part("embedding", width), *[Part("block", heads)] * blocks, Part("logits", words))
    return Architecture((tokens,), parts, batch)


LENET = _convolutional((28, 28, 1), [Part("conv", 6, 5, same=True), Part("conv", 16, 5)], [120, 84], 64, "LeNet-5")
WIDE_CONVOLUTIONAL = _convolutional((28, 28, 1), [Part("conv", size, 5, same=True) for size in (32, 64)], [1024], 50)
LSTM = _recurrent("lstm", 64, 28, 28, 32)
LONG_LSTM = _recurrent("lstm", 64, 280, 28, 32)
TRANSFORMER = _transformer(2, 32, 4, 16, 32, 32)


def drawn(draw: random.Random) -> list[Architecture]:
    """Two more of each family, of sizes that a course might use."""
    pick, between = draw.choice, draw.randint

    def convolutional(stride: int) -> Architecture:
        side, filters = between(20, 32), between(4, 16)
        first = Part("conv", filters, pick([3, 5]), stride, same=stride == 1)
        second = Part("conv", between(filters, 32), 3, same=pick([False, True]))
        return _convolutional((side, side, pick([1, 3])), [first, second], [between(32, 128)], between(16, 96))

    def recurrent(kind: str) -> Architecture:
        return _recurrent(kind, between(16, 96), between(10, 50), between(4, 40), between(16, 64))

    def transformer() -> Architecture:
        heads = pick([2, 4])
        return _transformer(
            between(1, 3), heads * pick([6, 8, 12, 16]), heads, between(8, 32), between(10, 70), between(8, 48)
        )

    return [
        convolutional(1),
        convolutional(2),
        recurrent("gru"),
        recurrent(pick(["rnn", "lstm"])),
        transformer(),
        transformer(),
    ]
