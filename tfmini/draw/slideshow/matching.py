"""Finding the build-ups in a list of figures, and lining each up so that what its figures share stands still."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from tfmini.draw.figure import Figure, View
from tfmini.draw.neuronview.view import NeuronView
from tfmini.draw.opview.layout import Room
from tfmini.draw.opview.view import OpView
from tfmini.draw.scene import Bounds, Box, Circle, Point, Scene, leaves
from tfmini.draw.slideshow.slide import SIZE
from tfmini.draw.writers.pages import Fit

_LEAST_SHARE = 0.8  # of the size that figures would have alone


def continues(before: Figure, after: Figure) -> bool:
    """Whether one figure shows the same as the other, or a part of it, and they can share a canvas and stay large."""
    if type(before.view) is not type(after.view):
        return False
    first, second = map(_landmarks, pair := _on_one_layout([before, after]))
    still = max(_shifts(first, second).values(), default=0)
    together, apart = (min(map(_zoom, figures)) for figures in (pair, [before, after]))
    return 3 * still >= 2 * max(min(len(first), len(second)), 2) and together >= _LEAST_SHARE * apart


def lined_up(figures: Sequence[Figure]) -> list[tuple[Scene, Point]]:
    """The scene of each figure on a canvas for them all, and how far it must move."""
    figures = _on_one_layout(figures)
    moves = [_commonest(_shifts(*pair)) for pair in pairwise(map(_landmarks, figures))]
    shifts = [*accumulate(moves, lambda a, b: (a[0] + b[0], a[1] + b[1]), initial=(0.0, 0.0))]
    placed = [(figure.scene, shift) for figure, shift in zip(figures, shifts, strict=True)]
    canvas = Bounds.around(Fit(1, *shift).bounds(scene.bounds) for scene, shift in placed)
    return [(replace(scene, canvas=Fit(1, -dx, -dy).bounds(canvas)), (dx, dy)) for scene, (dx, dy) in placed]


def _on_one_layout(figures: Sequence[Figure]) -> Sequence[Figure]:
    """Each with room for the labels of all, and as spread out as the one that needs it most."""
    if len(figures) == 1:
        return figures
    figures = [replace(figure, view=_among(figure.view, [one.view for one in figures])) for figure in figures]
    spread = max(figure.layout[0] for figure in figures)
    return [figure if figure.layout[0] == spread else replace(figure, spread=spread) for figure in figures]


def _among(view: View, views: list[View]) -> View:
    if isinstance(view, NeuronView):
        return replace(view, peers=tuple(one.diagram for one in views if isinstance(one, NeuronView)))
    if isinstance(view, OpView):
        rooms = [one.room for one in views if isinstance(one, OpView)]
        needs = {link: [room.links[link] for room in rooms if link in room.links] for link in view.diagram.links}
        links = {link: (max(w for w, _ in sizes), max(h for _, h in sizes)) for link, sizes in needs.items() if sizes}
        return replace(view, room=Room(links, max(room.under for room in rooms), any(room.apart for room in rooms)))
    return view


def _zoom(figure: Figure) -> float:
    """On a slide, up to the size at which all its text is easily read."""
    return Fit.of(figure.scene.page, Bounds(0, 0, *SIZE), most=1).zoom


def _landmarks(figure: Figure) -> dict[Hashable, Point]:
    shapes = (item for item in leaves(figure.scene.items) if isinstance(item, Circle | Box))
    return {(one.key, round(one.bounds.width)): (one.x, one.y) for one in shapes if one.key is not None}


def _shifts(before: dict[Hashable, Point], after: dict[Hashable, Point]) -> Counter[Point]:
    """The moves that would bring a landmark back to where it was, and how many each would bring."""
    pairs = ((before[key], place) for key, place in after.items() if key in before)
    return Counter((round(a[0] - b[0], 2), round(a[1] - b[1], 2)) for a, b in pairs)


def _commonest(shifts: Counter[Point]) -> Point:
    """If no two landmarks agree, the view's own origin is the best guide."""
    return max([(0.0, 0.0), *shifts], key=lambda shift: max(1, shifts[shift]))
