"""Layered layout, step 5: the x of each column, and with that the bounds of the frames."""

from typing import NamedTuple

from tfmini.draw.opview.diagram import Scope, Vertex
from tfmini.draw.opview.glyphs import Glyph
from tfmini.draw.opview.layered import PAGE, LayeredGraph, Piece
from tfmini.draw.opview.layout import FRAME_MARGIN, Room, title_of
from tfmini.draw.scene import Bounds

_BETWEEN_COLUMNS, _BETWEEN_FRAMES = 50, 26
_STEEPEST = 4  # the slope of an edge past which its gap widens


class Column(NamedTuple):
    left: float
    right: float
    glyphs: list[Glyph]
    frames: list[Bounds]  # those that start or end here, whose corners an arrow can go round


def place_columns(
    graph: LayeredGraph, glyphs: dict[Vertex, Glyph], ys: dict[Piece, float], room: Room, spread: float
) -> tuple[list[Column], dict[Scope, Bounds]]:
    """Also moves each glyph to its place."""
    standing: list[list[Glyph]] = [[] for _ in graph.columns]
    for vertex, piece in graph.vertices.items():
        standing[piece.first].append(glyphs[vertex])
    widths = [max((glyph.bounds.width for glyph in column), default=0) for column in standing]
    gaps = _gaps(graph, ys, room, spread)
    overhangs = _overhangs(graph, widths, gaps, FRAME_MARGIN + min(room.under, 36) / 2)
    before, after = [0.0] * len(widths), [0.0] * len(widths)
    for top, (left, right) in overhangs.items():
        before[top.first], after[top.last] = max(before[top.first], left), max(after[top.last], right)

    columns, x = [], 0.0
    for at, width in enumerate(widths):
        x += max(gaps[at], after[at - 1] + _BETWEEN_FRAMES + before[at])
        columns.append(Column(x, x + width, standing[at], []))
        x += width
    for vertex, piece in graph.vertices.items():
        glyphs[vertex].x, glyphs[vertex].y = columns[piece.first].left + widths[piece.first] / 2, ys[piece]
    frames = {}
    for top, (left, right) in overhangs.items():
        frame, first, last = top.frames[-1], columns[top.first], columns[top.last]
        frames[frame] = Bounds(first.left - left, ys[top], last.right + right, ys[graph.sides[frame][1]])
        first.frames.append(frames[frame])
        last.frames.append(frames[frame])
    return columns, frames


def _gaps(graph: LayeredGraph, ys: dict[Piece, float], room: Room, spread: float) -> list[float]:
    """The gap before each column, wide enough for its labels and its steep edges."""
    least = (30 + min(room.under, 80) / 2 if room.links else _BETWEEN_COLUMNS) * spread**1.5
    gaps = [least] * len(graph.columns)
    for (left, right), links in graph.edges.items():
        label = max(room.links.get(link, (0, 0))[0] for link in links)
        climb = abs(ys[left] - ys[right]) if left.kind == right.kind == "vertex" else 0
        gaps[right.first] = max(gaps[right.first], least + label, min(climb / _STEEPEST, 2 * least))
    return gaps


def _overhangs(
    graph: LayeredGraph, widths: list[float], gaps: list[float], margin: float
) -> dict[Piece, tuple[float, float]]:
    """How far the top of each frame reaches before and after its columns, to hold its inner frames and its title."""
    overhangs: dict[Piece, tuple[float, float]] = {}
    for frame in sorted((frame for frame in graph.sides if frame != PAGE), key=len, reverse=True):
        top, _ = graph.sides[frame]
        inner = [other for other in overhangs if frame in other.frames]
        left = max([margin, *(overhangs[other][0] + FRAME_MARGIN for other in inner if other.first == top.first)])
        right = max([margin, *(overhangs[other][1] + FRAME_MARGIN for other in inner if other.last == top.last)])
        width = left + sum(widths[top.first : top.last + 1]) + sum(gaps[top.first + 1 : top.last + 1])
        overhangs[top] = left, max(right, title_of(frame).width + 2 * FRAME_MARGIN - width)
    return overhangs
