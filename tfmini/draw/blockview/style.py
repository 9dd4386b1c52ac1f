"""What the styles of block diagram share: colours, the small circles where paths meet, and lines of text."""

from collections.abc import Iterable, Mapping
from itertools import accumulate

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.blockview.flow import Glyph
from tfmini.draw.blockview.folding import Folded
from tfmini.draw.blockview.wording import given_name, parameters_of, settings_of, shapes_of, title_of
from tfmini.draw.scene import Arrow, Bounds, Box, Circle, Group, Item, Label
from tfmini.draw.text import Name, typeset
from tfmini.draw.themes import Scale
from tfmini.io.architecture.description import Block

TEXT_SIZE, LINE_HEIGHT = 13, 17
_ROLES = {
    "input": "input",
    "variable": "input",
    "convolution": "neuron",
    "dense": "neuron",
    "pooling": "reduction",
    "activation": "activation",
    "normalization": "function",
    "attention": "update",
    "recurrent": "update",
    "embedding": "reduction",
    "dropout": "structure",
    "reshaping": "structure",
}
# The strokes inside the circle of an op that only joins paths, in a circle of radius 1.
_SIGNS = {
    "add": [((-0.6, 0), (0.6, 0)), ((0, -0.6), (0, 0.6))],
    "multiply": [((-0.45, -0.45), (0.45, 0.45)), ((-0.45, 0.45), (0.45, -0.45))],
}


class Style:
    """Makes the glyph of each block. `values` holds what they give for one observation."""

    gap = 28.0  # between columns
    exits = True  # whether an arrow leaves each output
    says_frozen = True  # on each frozen layer; or else a legend does

    def __init__(self, folded: Folded, values: Mapping[str, Array]) -> None:
        self.folded, self.values = folded, values
        self.frozen = _frozen_part(folded)

    def glyph(self, block: Block) -> Glyph:
        if block.kind in _SIGNS and len(block.sources) > 1 and not block.weights:
            sign = sign_circle(block.kind, key=block.name)
            return Glyph(sign, sign.bounds, takes_upright=True)
        return self.picture(block)

    def picture(self, block: Block) -> Glyph:
        raise NotImplementedError

    def role(self, block: Block) -> str:
        return "frozen" if block.name in self.frozen else role_of(block, block.name in self.folded.outputs)

    def facts(self, block: Block) -> list[str]:
        """Its name and its settings. Where it stands for several copies, the name would be right for one only."""
        name = "" if any(module.times > 1 for module in block.within) else given_name(block)
        evident = ("", title_of(block), shapes_of(block, with_noun=True))
        frozen = "frozen" * (block.frozen and self.says_frozen)
        return [words for words in (name, *settings_of(block), frozen) if words not in evident]

    def is_worked_out(self, block: Block) -> bool:
        """Whether a worksheet asks for the block's shape. Those of inputs and of dense layers are given."""
        return bool(block.sources) and not shapes_of(block, with_noun=True).endswith(("unit", "units"))

    def parameters(self, block: Block) -> str:
        return parameters_of(block, block.name in self.folded.shared)


def role_of(block: Block, is_output: bool) -> str:
    if block.frozen:
        return "frozen"
    if is_output and block.family == "dense" and block.weights:
        return "output"
    if "formula" in block.settings:
        return "structure"
    return _ROLES.get(block.family, "update" if block.weights else "function")


def _frozen_part(folded: Folded) -> set[str]:
    """Frozen layers, and those without weights that only such layers lead to."""
    frozen = set[str]()
    for block in folded.blocks:
        follows = bool(block.sources) and frozen.issuperset(block.sources)
        for one in (block, *folded.followers.get(block.name, ())):
            follows = one.frozen if one.weights else follows
            frozen.update([one.name] * follows)
    return frozen


def frozen_legend() -> Group:
    words = line("frozen: not trained")
    return Group([Box(-words.text.width / 2 - 14, 0, 16, 12, "frozen", line=1, corner=0), words], "legend")


def sign_circle(kind: str, x: float = 0, y: float = 0, key: object = None, radius: float = 14) -> Group:
    circle = Circle(x, y, radius, "weight", typeset(""), key)
    strokes = [[(x + radius * dx, y + radius * dy) for dx, dy in stroke] for stroke in _SIGNS[kind]]
    return Group([circle, *(Arrow(points, "note", 2, head=0) for points in strokes)], kind)


def line(words: str, y: float = 0, bold: bool = False, is_answer: bool = False) -> Label:
    """A worksheet leaves out the answers, which are shapes and numbers of parameters."""
    return Label(0, y, typeset(Name(words), size=TEXT_SIZE, bold=bold), prompt="" if is_answer else None)


def stacked(lines: Iterable[Label], top: float) -> list[Item]:
    """Set `lines` under each other, from `top` down."""
    lines = list(lines)
    for label, y in zip(lines, accumulate([top + LINE_HEIGHT / 2, *[LINE_HEIGHT] * len(lines)]), strict=False):
        label.y = y
    return list(lines)


def outline(bounds: Bounds, key: object = None, width: float = 0.6) -> Box:
    return Box.of(bounds, "note", key=key, line=width, corner=0)


def scale_for(values: Array) -> Scale:
    return "signed" if np.any(values < 0) else "heat"
