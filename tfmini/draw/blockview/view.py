"""A folded architecture as a scene."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from numpy import ndarray as Array

from tfmini.draw.blockview.cards import Cards
from tfmini.draw.blockview.flow import vertices_of
from tfmini.draw.blockview.folding import Folded
from tfmini.draw.blockview.layout import Layout, lay_out
from tfmini.draw.blockview.style import Style, frozen_legend
from tfmini.draw.blockview.targets import blocks_for
from tfmini.draw.blockview.u_shape import lay_out_as_u
from tfmini.draw.blockview.volumes import Solids, Volumes
from tfmini.draw.blockview.wording import shapes_of, title_of
from tfmini.draw.scene import Arrow, Item, Scene
from tfmini.draw.text import counted
from tfmini.errors import ArgumentError
from tfmini.io.architecture.description import Architecture

# Volumes shrink until they fit a slide: (width, height). One row is best, even if its maps are narrower.
_IN_ONE_ROW = [(1, 1), (0.8, 1.1), (0.62, 1.2)]
_WRAPPED = [(0.9, 0.62), (0.7, 0.45), (0.5, 0.3), (0.3, 0.2)]
_IN_A_U = [(0.8, 0.62), (0.6, 0.35), (0.45, 0.3)]
_ROOMY = 1.15  # at this scale, small print is 16 pixels high
_HOPELESS = 0.5  # a figure that is this far from fitting a slide gains nothing from smaller glyphs


@dataclass(frozen=True)
class BlockView:
    architecture: Architecture
    folded: Folded
    style: str
    rows: int | None
    values: Mapping[str, Array]
    classes: Mapping[str, Sequence[Any]]

    def scene(self, spread: float) -> Scene:
        style, layout = self._laid_out(spread)
        items = layout.items()
        if isinstance(style, Volumes) and not style.is_flat:
            items = _with_windows(items, style)
        steps = "; ".join(f"{title_of(block)} gives {shapes_of(block)}" for block in self.folded.blocks)
        layers = sum(block.family != "input" for block in self.architecture.blocks)
        scene = Scene(f"A network of {counted(layers, 'layer')}", f"{steps}.", items, suits_slide=True)
        if not self.folded.is_u:
            scene.rows = [{one.name for one in row.vertices if one.kind == "block"} for row in layout.rows]
        if style.frozen and not style.says_frozen:
            scene.panels.append(("below", frozen_legend()))
        return scene

    def _laid_out(self, spread: float) -> tuple[Style, Layout]:
        """The first of ever smaller styles that fits a slide, or else the one that comes nearest."""
        if self.folded.is_u and not self.rows:
            for style in self._styles(_IN_A_U, is_flat=True):
                layout = lay_out_as_u(vertices_of(self.folded, style.glyph, style.exits), style.gap * spread)
                if layout.scale >= 1:
                    return style, layout
        tried: list[tuple[Style, Layout]] = []
        rounds = [(_WRAPPED, None, 1.0)] if self.style == "blocks" else [(_IN_ONE_ROW, 1, _ROOMY), (_WRAPPED, None, 1)]
        for sizes, rows, enough in rounds:
            for style in self._styles(sizes):
                layout = lay_out(
                    vertices_of(self.folded, style.glyph, style.exits), style.gap * spread, self.rows or rows
                )
                tried.append((style, layout))
                if layout.scale >= enough or layout.scale < _HOPELESS:
                    break
            if any(layout.scale >= 1 for _, layout in tried):
                break
        return max(tried, key=lambda attempt: attempt[1].scale)

    def _styles(self, sizes: list[tuple[float, float]], is_flat: bool = False) -> Iterator[Style]:
        """From large to small. Flat glyphs are for the many rows of a U."""
        if self.style == "blocks":
            return (Cards(self.folded, self.values, is_compact, is_flat and is_compact) for is_compact in (False, True))
        kind = Volumes if self.style == "volumes" else Solids
        return (kind(self.folded, self.values, self.classes, width, height, is_flat) for width, height in sizes)

    def select(self, target: object) -> Iterable[Hashable]:
        """A pair of targets is the arrow between them."""
        if not (isinstance(target, tuple) and len(target) == 2):
            blocks = blocks_for(target, self.architecture)
            return list(dict.fromkeys(self.folded.shown_as[block.name] for block in blocks))
        leaders = {one.name: name for name, followers in self.folded.followers.items() for one in followers}
        starts, ends = ({leaders.get(str(name), name) for name in self.select(end)} for end in target)
        edges = [(one, b.name) for b in self.folded.blocks for one in b.sources if one in starts and b.name in ends]
        if not edges:
            raise ArgumentError(f"no arrow leads from {target[0]!r:.60} to {target[1]!r:.60}")
        return edges


def _with_windows(items: list[Item], style: Volumes) -> list[Item]:
    """Where a convolution or a pooling stands level beside its source, its window takes the place of the arrow."""
    level = {item.key for item in items if isinstance(item, Arrow) and not item.curved}
    users, windows = style.folded.users(), {}
    for at, (before, block) in enumerate(pairwise(style.folded.blocks)):
        is_next = (before.name, block.name) in level and len(users[before.name]) == 1
        if is_next and (window := style.window(block, place=0.2 if at % 2 else 0.75)):
            windows[before.name, block.name] = window
    kept = [item for item in items if not (isinstance(item, Arrow) and item.key in windows)]
    return [*kept, *(item for window in windows.values() for item in window)]
