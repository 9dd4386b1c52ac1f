"""The style "blocks": a card for each layer, with its activation, normalisation and dropout as strips under it."""

from collections.abc import Mapping

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.blockview.flow import Glyph
from tfmini.draw.blockview.folding import Folded
from tfmini.draw.blockview.layout import arrow
from tfmini.draw.blockview.style import LINE_HEIGHT, TEXT_SIZE, Style, line, outline, scale_for, stacked
from tfmini.draw.blockview.wording import settings_of, shapes_of, title_of
from tfmini.draw.scene import Bounds, Box, Group, Item, Label, raster
from tfmini.draw.text import Name, Text, number, typeset
from tfmini.io.architecture.description import Block

_LEAST_WIDTH, _HEADER, _STRIP, _MARGIN, _CORNER = 84, 26, 20, 7, 6
_PREVIEW, _MOST_NUMBERS = 40, 3  # the height of the values, and how many of those are written out


class Cards(Style):
    """All cards have room for as many lines, so that their titles, shapes and counts stand level."""

    def __init__(self, folded: Folded, values: Mapping[str, Array], is_compact: bool, is_flat: bool) -> None:
        """A compact card lists its activation among its settings, and a flat one has them all in one line."""
        super().__init__(folded, values)
        self.is_compact = is_compact
        self.line_count = 2 + (1 if is_flat else max(1, *(len(self.facts(block)) for block in folded.blocks)))

    def picture(self, block: Block) -> Glyph:
        if "concat" in block.kind and not self.values:
            return self._label(block)
        role, title = self.role(block), typeset(Name(title_of(block)), size=14, bold=True)
        phrases, strips = self.facts(block), self._strips(block)
        if self.is_compact and [key for _, _, key in strips] == [block.name]:
            phrases, strips = [*phrases, block.activation], []
        last = self.line_count - 3  # the last line of settings takes all that are left
        phrases[last:] = [", ".join(phrases[last:])] if phrases[last:] else []
        facts = [line(words) for words in phrases]
        results = [line(shapes_of(block, with_noun=True), bold=True, is_answer=self.is_worked_out(block))]
        results += [line(self.parameters(block), is_answer=True)] * bool(block.weights)
        values = self.values.get(block.name)
        numbers = []
        if values is not None and values.size <= _MOST_NUMBERS:
            numbers = [line(", ".join(number(float(value), 2) for value in values.ravel()))]
        texts = [title, *(label.text for label in (*facts, *results, *numbers)), *(text for text, _, _ in strips)]
        width = max(_LEAST_WIDTH + 16 * bool(self.values), *(text.width + 2 * _MARGIN for text in texts))
        height = _HEADER + LINE_HEIGHT * self.line_count + 2 * _MARGIN + 3 + (_PREVIEW + 4) * bool(self.values)
        card = Box(0, 0, width, height, role, key=block.name, line=1.5, strength=0.14, corner=_CORNER)
        top, bottom = -height / 2, height / 2
        items: list[Item] = [
            card,
            Box(0, top + _HEADER / 2, width, _HEADER, role, title, block.name, 1.5, corner=_CORNER),
        ]
        items += stacked(facts, top + _HEADER + _MARGIN)
        items += stacked(results, top + _HEADER + _MARGIN + 3 + LINE_HEIGHT * (self.line_count - 2))
        if values is not None:
            room = Bounds.at(0, bottom - _MARGIN - _PREVIEW / 2, width - 2 * _MARGIN, _PREVIEW)
            items += stacked(numbers, room.centre[1] - LINE_HEIGHT / 2) or _preview(
                values, room, block.family == "input"
            )
        for text, strip_role, key in strips:
            tall = max(_STRIP, text.height + 5)
            items.append(Box(0, bottom + 2 + tall / 2, width, tall, strip_role, text, key, 1.2, None, 0.5, _CORNER))
            bottom += tall + 2
        if block.family == "recurrent":
            items += _loop(width, top)
        core = Bounds(-width / 2, top, width / 2, bottom)
        return Glyph(Group(items, block.name), core, takes_upright=block.family != "recurrent")

    def _label(self, block: Block) -> Glyph:
        """A step that only joins paths needs no whole card."""
        lines = [line("Concat"), line(shapes_of(block, with_noun=True), bold=True, is_answer=True)]
        width, height = max(one.text.width for one in lines) + 2 * _MARGIN, 2 * LINE_HEIGHT + _MARGIN
        box = Box(0, 0, width, height, self.role(block), key=block.name, line=1.5, strength=0.5, corner=_CORNER)
        return Glyph(Group([box, *stacked(lines, -LINE_HEIGHT)], block.name), box.bounds, takes_upright=True)

    def _strips(self, block: Block) -> list[tuple[Text, str, str]]:
        """The text, role and key of each step that follows the layer's own."""
        strips = []
        for one in (block, *self.folded.followers.get(block.name, ())):
            is_frozen = one.name in self.frozen
            if one is not block and one.family != "activation":
                words = " ".join([title_of(one), *(phrase.removeprefix("rate ") for phrase in settings_of(one))])
                strips.append(("\n".join(filter(None, [words, self.parameters(one)])), self.role(one), one.name))
            elif one.activation not in ("", "linear") and (
                one is not block or block.family not in ("activation", "recurrent")
            ):
                strips.append((one.activation, "frozen" if is_frozen else "activation", one.name))
            elif one is not block:
                strips.append((title_of(one), self.role(one), one.name))
        return [(typeset(Name(words), size=TEXT_SIZE), role, key) for words, role, key in strips]


def _loop(width: float, top: float) -> list[Item]:
    """The state, which comes back at the next step."""
    x, y = width / 2 - 16, top - 22
    return [arrow([(x, top - 1), (x, y), (-x, y), (-x, top - 2)]), Label(0, y + 11, typeset("state", size=TEXT_SIZE))]


def _preview(values: Array, room: Bounds, is_input: bool) -> list[Item]:
    """The first maps of an image; or else a heat map, with a column for each step of a sequence."""
    if values.ndim != 3:
        table = np.atleast_2d(values.reshape(len(values), -1).T)
        bounds = Bounds.at(*room.centre, room.width, room.height if len(table) > 1 else 16)
        return [raster.image(table, bounds, scale_for(values)), outline(bounds)]
    is_picture = is_input and values.shape[2] in (1, 3)
    maps = [values] if is_picture else np.moveaxis(values, 2, 0)[: int(room.width // (room.height + 2))]
    scale = "grey" if is_picture else scale_for(values)
    (x, y), items = room.centre, list[Item]()
    width, height = (room.height * size / max(values.shape[:2]) for size in values.shape[1::-1])
    for at, one in enumerate(maps):
        bounds = Bounds.at(x + (at - (len(maps) - 1) / 2) * (room.height + 2), y, width, height)
        items += [raster.image(one, bounds, scale), outline(bounds)]
    return items
