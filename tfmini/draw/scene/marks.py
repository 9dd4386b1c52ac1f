"""Pointing things out, in the same way in every view: frames, red arrows, callouts and captions."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from math import dist
from typing import Literal

from tfmini.draw.scene import (
    DASHED,
    DOTTED,
    Arrow,
    Bounds,
    Box,
    Circle,
    Group,
    Image,
    Label,
    Note,
    Point,
    Polygon,
    Scene,
    Side,
    leaves,
)
from tfmini.draw.scene.placement import SIDES, along, beside
from tfmini.draw.text import Text

MarkStyle = Literal["mark", "callout", "brace"]
_MARGINS = (10, 7)
_PANEL_GAP = 14
_FURTHEST_BRACE = 110
_OUTWARDS = {"above": (0, -1), "below": (0, 1), "left": (-1, 0), "right": (1, 0)}


@dataclass(frozen=True)
class Mark:
    """The things with these `keys`, pointed out. A callout or a brace leaves them as they are."""

    keys: tuple[Hashable, ...]
    text: Text | None
    side: Side | None
    style: MarkStyle = "mark"

    def apply(self, scene: Scene) -> None:
        keys = set(self.keys)
        found = [item for item in leaves(scene.items) if getattr(item, "key", None) in keys]
        arrows = [item for item in found if isinstance(item, Arrow)]
        nodes = [_outline(item) for item in found if not isinstance(item, Arrow | Label)]
        frames = [scene.regions[key] for key in self.keys if key in scene.regions]
        if self.style == "brace":
            whole = Bounds.around(item.bounds for item in [*frames, *nodes] or arrows)
            sides: tuple[Side, ...] = (self.side,) if self.side else ("below", "above")
            by_row = ([item.bounds for item in found if getattr(item, "key", None) in row] for row in scene.rows)
            rows = [Bounds.around(row) for row in by_row if row]
            for spanned in rows if len(rows) > 1 and self.side not in ("left", "right") else [whole]:
                braces = [_clear_brace(scene, spanned, side, self.text) for side in sides]
                # One that had to pass a whole row would seem to span that row.
                near = (one for one in braces if one.items[0].bounds.meets(spanned.grown(_FURTHEST_BRACE)))
                scene.items.append(next(near, braces[0]))
            return
        frames += _frames(scene, nodes)
        if self.style == "mark":
            scene.items += frames
            for arrow in arrows:
                arrow.role, arrow.opacity, arrow.width = "mark", 1, max(arrow.width, min(3, 2 * arrow.width))
            # Arrows can share a lane, where the red one must lie on top.
            scene.items.sort(key=lambda item: isinstance(item, Arrow) and item.curved and item.role == "mark")
        if self.text is None:
            return
        text = replace(self.text, width=self.text.width + 8)  # a caption that brushes a node reads as its name
        sides = (self.side,) if self.side else SIDES
        bounds = Bounds.around(item.bounds for item in frames or arrows)
        spots: Iterable[Point]
        if self.style == "callout":
            target = nodes[0] if len(nodes) == len(frames) == 1 else _pointed_at(frames, arrows, self.side)
            spots = chain.from_iterable(beside(target.bounds, text, sides, gap) for gap in (34, 70, 110, 160))
            scene.notes.append(Note(text, spots, "mark", leader=target))
            return
        spots = chain.from_iterable(beside(bounds, text, sides, gap) for gap in (7, 40))
        if len(arrows) == 1 and not frames and self.side not in ("left", "right"):
            spots = along(arrows[0], text, (0.4, 0.5, 0.65, 0.25, 0.8), below=self.side == "below", gap=5)
        scene.notes.append(Note(text, spots, "mark"))


def brace(start: Point, end: Point, side: Side, text: Text | None = None, role: str = "note") -> Group:
    """A curly brace between two points, level or upright. Its tip, and then `text`, are on that `side` of them."""
    (ax, ay), (bx, by), length = start, end, dist(start, end) or 1
    nx, ny = _OUTWARDS[side]
    bend = min(7, length / 4)
    # One half, as (along, out): a quarter turn, a straight piece, and a quarter turn to the tip.
    half = [(0, 0), (0, bend), (0, bend), (bend, bend), (bend, bend), *[(length / 2 - bend, bend)] * 2]
    half += [(length / 2, bend), (length / 2, bend), (length / 2, 2 * bend)]
    whole = half + [(length - along, out) for along, out in half[-2::-1]]
    points = [(ax + (bx - ax) * at / length + nx * out, ay + (by - ay) * at / length + ny * out) for at, out in whole]
    group = Group([Arrow(points, role, 1.5, head=0, curved=True)], "brace")
    if text:
        x, y = points[len(half) - 1]
        group.items.append(Label(x + nx * (text.width / 2 + 5), y + ny * (text.height / 2 + 4), text, role))
    return group


def _clear_brace(scene: Scene, spanned: Bounds, side: Side, text: Text | None) -> Group:
    """A brace along one side of `spanned`, moved outwards until it is past whatever was in its way."""
    left, top, right, bottom = spanned
    x, y = left if side == "left" else right, top if side == "above" else bottom
    group = brace(*(((left, y), (right, y)) if side in ("above", "below") else ((x, top), (x, bottom))), side, text)
    others = [item.bounds for item in leaves(scene.items) if not (isinstance(item, Box) and item.frame)]
    step = [6 * way for way in _OUTWARDS[side]]
    group.move(*step)
    while any(part.bounds.meets(other) for part in group.items for other in others):
        group.move(*step)
    return group


def _outline(item: Circle | Box | Polygon | Image) -> Circle | Box:
    return item if isinstance(item, Circle | Box) else Box.of(item.bounds, "mark")


def capsule(bounds: Bounds) -> Box:
    corner = min(bounds.width, bounds.height) / 2
    return Box.of(bounds, "mark", line=2.28, dash=DASHED, corner=corner, frame=True)


def dotted_box(bounds: Bounds) -> Box:
    return Box.of(bounds, "mark", line=2.28, dash=DOTTED, corner=12, frame=True)


def _frames(scene: Scene, nodes: list[Circle | Box]) -> list[Box]:
    """One dotted box around `nodes`, or several if one would take in other nodes; tighter where neighbours are near."""
    marked = set(map(id, nodes))
    shapes = (item for item in leaves(scene.items) if isinstance(item, Circle | Box) and id(item) not in marked)
    others = [shape.bounds for shape in shapes if shape.text]
    groups = [node.bounds for node in nodes]
    if groups and not any(map(Bounds.around(groups).meets, others)):
        groups = [Bounds.around(groups)]
    joined: list[Bounds] = []
    for group in sorted(groups):
        if joined and not any(map(Bounds.around([joined[-1], group]).meets, others)):
            group = Bounds.around([joined.pop(), group])
        joined.append(group)
    margins = (next((m for m in _MARGINS if not any(map(one.grown(m + 4).meets, others))), 5) for one in joined)
    return [dotted_box(group.grown(margin)) for group, margin in zip(joined, margins, strict=True)]


def _pointed_at(frames: list[Box], arrows: list[Arrow], side: Side | None) -> Box:
    """What a callout aims at: the frames together, or the middle of the arrow nearest to its side."""
    if frames:
        return Box.of(Bounds.around(frame.bounds for frame in frames), "mark")
    arrow = (max if side == "below" else min)(arrows, key=lambda arrow: arrow.at(0.5)[0][1])
    return Box(*arrow.at(0.5)[0], arrow.width + 2, arrow.width + 2, "mark")


def attach_panels(scene: Scene) -> None:
    """Set each panel on its side of everything drawn before it, centred on the picture itself."""
    x, y = scene.bounds.centre if scene.panels else (0, 0)
    for side, panel in scene.panels:
        _attach(panel, side, scene.bounds.grown(_PANEL_GAP), x, y)
        scene.items.append(panel)
    scene.panels = []


def _attach(panel: Group, side: Side, taken: Bounds, x: float, y: float) -> None:
    own = panel.bounds
    dx, dy = x - own.centre[0], y - own.centre[1]
    shifts = {
        "above": (dx, taken.top - own.bottom),
        "below": (dx, taken.bottom - own.top),
        "left": (taken.left - own.right, dy),
        "right": (taken.right - own.left, dy),
    }
    panel.move(*shifts[side])
