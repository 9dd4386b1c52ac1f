"""The styles "volumes" and "solids": what each layer gives, drawn to scale, over a caption that says what it is."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.blockview.flow import Glyph
from tfmini.draw.blockview.folding import Folded
from tfmini.draw.blockview.style import LINE_HEIGHT, Style, line, outline, scale_for, stacked
from tfmini.draw.blockview.wording import parameter_noun, shapes_of, title_of, without_batch
from tfmini.draw.scene import Arrow, Bounds, Box, Group, Item, Label, Polygon, raster
from tfmini.draw.text import number
from tfmini.io.architecture.description import Block, count_parameters

_SIDE, _LEAST_SIDE, _BAR, _BAR_WIDTH, _STACK = 112, 34, 260, 18, 280  # at full size, and for the largest of each
_MOST_SHEETS, MOST_MAPS, _MOST_UNITS = 16, 4, 12  # that are drawn one by one
_USUAL_LENGTH = 32  # of an axis whose length is open


class Volumes(Style):
    """Stacks of feature maps, and then bars. `width` and `height` are fractions of their full size.

    A flat glyph has its caption beside it.
    """

    gap, exits = 12.0, False

    def __init__(
        self,
        folded: Folded,
        values: Mapping[str, Array],
        classes: Mapping[str, Sequence[Any]],
        width: float,
        height: float,
        is_flat: bool,
    ) -> None:
        super().__init__(folded, values)
        self.classes, self.width, self.height, self.is_flat = classes, width, height, is_flat
        self.says_frozen = bool(values)  # which then take the place of the colour
        self.sizes = {block.name: self._sizes(block) for block in folded.blocks}
        lengths = [max(sizes[:-1]) for sizes in self.sizes.values() if len(sizes) > 1] or [1]
        self.longest = max(lengths)
        # Small maps are drawn larger than they are, so that even the smallest can be seen.
        self.power = min(
            0.3 if values else 0.55, math.log(_SIDE / _LEAST_SIDE) / math.log(1 + self.longest / min(lengths))
        )
        self.deepest = max((sizes[-1] for sizes in self.sizes.values() if len(sizes) > 1), default=1)
        self.widest = max((sizes[0] for sizes in self.sizes.values() if len(sizes) == 1), default=1)
        self.fronts: dict[str, Box] = {}  # the nearest map of each stack
        self.gap = self.gap if all(len(block.sources) < 2 for block in folded.blocks) else Style.gap

    def _sizes(self, block: Block) -> tuple[int, ...]:
        shape = self.values[block.name].shape if block.name in self.values else without_batch(block.shapes[0])
        shape = (*shape[1:], *shape[:1]) if block.channels_first and block.name not in self.values else shape
        return tuple(max(1, dim) if isinstance(dim, int) else _USUAL_LENGTH for dim in shape) or (1,)

    def picture(self, block: Block) -> Glyph:
        sizes = self.sizes[block.name]
        items, core = (self._bar, self._sheet, self.stack)[min(len(sizes), 3) - 1](block, sizes)
        drawn = Group(items).bounds
        shapes = shapes_of(block) if self.width == 1 else shapes_of(block).replace(" × ", "×")
        over = line(shapes, drawn.top - LINE_HEIGHT / 2 - 2, bold=True, is_answer=self.is_worked_out(block))
        title, *lines = self._caption(block)
        if self.is_flat:
            words = Group(stacked([title, over, *lines], -LINE_HEIGHT * (len(lines) + 2) / 2))
            words.move(drawn.right + 6 + words.bounds.width / 2, 0)
            body = Group([*items, *words.items], block.name)
            body.move(middle := -body.bounds.centre[0], 0)
            return Glyph(self._findable(body, block), body.bounds.grown(2), takes_upright=True, middle=middle)
        body, caption = Group([*items, over], block.name), Group(stacked([title, *lines], 0), block.name)
        return Glyph(self._findable(body, block), core, self._findable(caption, block))

    def _findable(self, group: Group, block: Block) -> Group:
        """With a box for the block, and one for each of its followers, that marks and braces go by."""
        bounds = group.bounds
        for one in (block, *self.folded.followers.get(block.name, ())):
            group.items.append(Box.unseen(bounds, one.name))
        return group

    def _caption(self, block: Block) -> list[Label]:
        members, is_narrow = [block, *self.folded.followers.get(block.name, ())], self.width < 1
        facts = [re.sub(r"^\S+ filters? ", "", part) for words in self.facts(block) for part in words.split(", ")]
        steps = self.folded.ending(block).split(", ")[block.family == "activation" :]
        is_tall = self.height > 1  # there is more room below than beside
        longest = 15 if self.is_flat else 7 if is_tall else 12
        packed: list[str] = []
        for words in filter(None, [*facts, *steps]):
            is_short = packed and len(packed[-1] + words) <= longest
            packed.append(f"{packed.pop()}, {words}" if is_short else words)
        title = title_of(block).replace("2D", "").replace("Concatenate", "Concat") if is_narrow else title_of(block)
        lines = [line(title, bold=True), *map(line, packed)]
        if count := count_parameters(members):
            figure = f"{count:,}" if count < (1e4 if is_narrow else 1e6) else _rounded(count)
            noun = parameter_noun(block, count, block.name in self.folded.shared)
            if is_tall:
                return [*lines, line(figure, is_answer=True), line(noun)]
            lines.append(line(f"{figure} {noun}", is_answer=True))
        return lines

    def side(self, length: int) -> float:
        return _SIDE * self.width * (length / self.longest) ** self.power

    def stack(self, block: Block, sizes: tuple[int, ...]) -> tuple[list[Item], Bounds]:
        """Maps run from the far top left to the near bottom right."""
        (rows, columns), channels, values = sizes[-3:-1], sizes[-1], self.values.get(block.name)
        height, width = (self.side(max(rows, columns)) * max(0.15, n / max(rows, columns)) for n in (rows, columns))
        values = values if values is not None and values.ndim == 3 else None
        is_picture = values is not None and block.family == "input" and channels in (1, 3)
        if values is not None:
            count = 1 if is_picture else min(channels, MOST_MAPS)
            if count > 1:  # these must not hide each other
                height, width = 0.85 * height, 0.85 * width
            dx, dy = 4.0, min(height + 3, (1.45 * _STACK * self.height - height) / max(1, count - 1))
        else:
            count = min(channels, max(4, round(_MOST_SHEETS * math.sqrt(channels / self.deepest))))
            dy = min(14 * self.height, max(20, _STACK * self.height - height) / max(1, count - 1))
            dx = min(0.5 * dy, 46 * self.width**2 / count)
        items = list[Item]()
        for at in range(count):
            x, y = (step * (at - (count - 1) / 2) for step in (dx, dy))
            sheet = Box(
                x, y, width, height, self.role(block), line=1, strength=0.3 + 0.25 * ((count - at) % 2), corner=0
            )
            if values is not None:
                scale = "grey" if is_picture else scale_for(values)
                one = values if is_picture else values[..., count - 1 - at]
                items.append(raster.image(one, sheet.bounds, scale))
                sheet = outline(sheet.bounds, width=0.8)
            items.append(sheet)
        self.fronts[block.name] = sheet
        level = [item.bounds for item in items if abs(item.bounds.centre[1]) <= height / 2 + 2]
        return items, Bounds.around(level)

    def _sheet(self, block: Block, sizes: tuple[int, ...]) -> tuple[list[Item], Bounds]:
        """A sequence: a row for each step, and a column for each feature."""
        steps, features = sizes
        bounds = Bounds.at(
            0,
            0,
            max(8, 70 * self.width * (features / self.deepest) ** 0.55),
            1.7 * self.side(steps) * self.height / self.width,
        )
        if (values := self.values.get(block.name)) is not None:
            return [raster.image(values, bounds, scale_for(values)), outline(bounds)], bounds
        box = Box(0, 0, bounds.width, bounds.height, self.role(block), line=1.2, strength=0.55, corner=0)
        return [box, *self._rules(bounds, steps)], bounds

    def _bar(self, block: Block, sizes: tuple[int, ...]) -> tuple[list[Item], Bounds]:
        (units,), values = sizes, self.values.get(block.name)
        height = max(_BAR_WIDTH, _BAR * self.height * (units / self.widest) ** (0.3 if units > 3 else 0.6))
        is_written = values is not None and units <= _MOST_UNITS and block.name in self.folded.outputs
        bounds = Bounds.at(0, 0, _BAR_WIDTH, units * (LINE_HEIGHT + 1) if is_written else height)
        if values is None:
            bar = Box(0, 0, _BAR_WIDTH, height, self.role(block), line=1.2, corner=0)
            return [bar, *self._rules(bounds, units)], bounds
        items: list[Item] = [raster.image(values.reshape(-1, 1), bounds, scale_for(values)), outline(bounds)]
        if is_written:
            names = self.classes.get(block.name, range(units) if block.activation == "softmax" else ())
            for at, value in enumerate(values.ravel()):
                words = f"{value:.2f}" if 0 <= value <= 1 else number(float(value))
                named = f"{names[at]!s:.12}: {words}" if len(names) == units else words
                label = line(named, bounds.top + (at + 0.5) * (LINE_HEIGHT + 1), bold=at == int(values.argmax()))
                label.x = bounds.right + 5 + label.text.width / 2
                items.append(label)
        return [*items, *self._rules(bounds, units)], bounds

    def _rules(self, bounds: Bounds, count: int) -> list[Item]:
        """Lines between rows, if there are so few that they can be counted."""
        ys = np.linspace(bounds.top, bounds.bottom, count + 1)[1:-1] if count <= _MOST_UNITS else ()
        return [Arrow([(bounds.left, y), (bounds.right, y)], "product", 0.6, head=0) for y in ys]

    def window(self, block: Block, place: float) -> list[Item]:
        """A window on the map before `block`, with lines to the cell that it gives, once both are in their places.

        It lies so far along the map's diagonal.
        """
        size = block.settings.get("kernel_size") or block.settings.get("pool_size")
        ends = [self.fronts.get(name) for name in (*block.sources, block.name)]
        if not isinstance(size, list | tuple) or len(size) != 2 or len(ends) != 2 or not ends[0] or not ends[1]:
            return []
        if ends[1].x < ends[0].x:
            return []  # it is in the next row
        spreads = "transpose" in block.kind  # each cell then gives a window
        cells = [(1, 1), size] if spreads else [size, (1, 1)]
        boxes, role = [], "edge" if self.values else "note"
        for name, front, cell in zip((*block.sources, block.name), ends, cells, strict=True):
            assert front is not None
            lengths = zip((front.height, front.width), cell, self.sizes[name][-3:-1], strict=True)
            height, width = (min(length, max(3.0 + 4 * (n > 1), length * n / count)) for length, n, count in lengths)
            x, y = front.x + (place - 0.5) * (front.width - width), front.y + (place - 0.5) * (front.height - height)
            boxes.append(Box(x, y, width, height, role, line=1.5, corner=0))
        start, end = (box.bounds for box in boxes)
        key = block.sources[0], block.name
        rays = [[(start.right, start.top), (end.left, end.top)], [(start.right, start.bottom), (end.left, end.bottom)]]
        return [*boxes, *(Arrow(ray, role, 1, key, key, head=0) for ray in rays)]


def _rounded(count: int) -> str:
    unit, letter = next(
        (unit, letter) for unit, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if count >= 0.9995 * unit
    )
    return f"{count / unit:.3g}{letter}"


class Solids(Volumes):
    """Each stack is one solid, as long as it has channels."""

    gap = 16

    def stack(self, block: Block, sizes: tuple[int, ...]) -> tuple[list[Item], Bounds]:
        if block.name in self.values:
            return super().stack(block, sizes)
        height, back = 1.6 * self.side(sizes[-3]) * self.height / self.width, 0.4 * self.side(sizes[-2])
        length = max(3, 72 * self.width * (sizes[-1] / self.deepest) ** 0.6)
        left, top, right, bottom = Bounds.at(-back / 2, back / 2, length, height)
        faces = {
            0.8: [(left, top), (right, top), (right, bottom), (left, bottom)],
            0.5: [(left, top), (left + back, top - back), (right + back, top - back), (right, top)],
            1.1: [(right, top), (right + back, top - back), (right + back, bottom - back), (right, bottom)],
        }
        items: list[Item] = [Polygon(points, self.role(block), strength=shade) for shade, points in faces.items()]
        return items, Bounds(left, top, right + back, bottom)
