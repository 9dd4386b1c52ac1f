"""Pointing things out, in the same way in every view: frames, red arrows, callouts and captions."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import chain

from tfmini.draw.placement import SIDES, along, beside
from tfmini.draw.scene import DASHED, DOTTED, Arrow, Bounds, Box, Circle, Group, Note, Point, Scene, Side, leaves
from tfmini.draw.text import Text

_MARGINS = (10, 7)
_PANEL_GAP = 14


@dataclass(frozen=True)
class Mark:
    """The things with these `keys`, pointed out. A `callout` points at them and leaves them as they are."""

    keys: tuple[Hashable, ...]
    text: Text | None
    side: Side | None
    callout: bool = False

    def apply(self, scene: Scene) -> None:
        keys = set(self.keys)
        found = [item for item in leaves(scene.items) if getattr(item, "key", None) in keys]
        arrows = [item for item in found if isinstance(item, Arrow)]
        nodes = [item for item in found if isinstance(item, Circle | Box)]
        frames = [scene.regions[key] for key in self.keys if key in scene.regions]
        frames += _frames(scene, nodes)
        if not self.callout:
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
        if self.callout:
            target = nodes[0] if len(nodes) == len(frames) == 1 else _pointed_at(frames, arrows, self.side)
            spots = chain.from_iterable(beside(target.bounds, text, sides, gap) for gap in (34, 70, 110, 160))
            scene.notes.append(Note(text, spots, "mark", leader=target))
            return
        spots = chain.from_iterable(beside(bounds, text, sides, gap) for gap in (7, 40))
        if len(arrows) == 1 and not frames and self.side not in ("left", "right"):
            spots = along(arrows[0], text, (0.4, 0.5, 0.65, 0.25, 0.8), below=self.side == "below", gap=5)
        scene.notes.append(Note(text, spots, "mark"))


def capsule(bounds: Bounds) -> Box:
    corner = min(bounds.width, bounds.height) / 2
    return Box(*bounds.centre, bounds.width, bounds.height, "mark", line=2.28, dash=DASHED, corner=corner, frame=True)


def dotted_box(bounds: Bounds) -> Box:
    return Box(*bounds.centre, bounds.width, bounds.height, "mark", line=2.28, dash=DOTTED, corner=12, frame=True)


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
        bounds = Bounds.around(frame.bounds for frame in frames)
        return Box(*bounds.centre, bounds.width, bounds.height, "mark")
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
