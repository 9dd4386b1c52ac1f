"""Worksheets and answer keys. Both have the same layout; the answers are the labels that have a prompt."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

from tfmini.draw.scene import Bounds, Box, Circle, Group, Item, Label, Point, Scene, leaves
from tfmini.draw.text import Text, typeset
from tfmini.errors import ArgumentError

SheetKind = Literal["questions", "answers"]  # a worksheet, or its key

INCOMPLETE = "These answers need numbers, or digits, that are not printed here."
_BOX_WIDTH, _BOX_HEIGHT, _BOX_GAP = 40, 20, 3  # the least that a number can be written in


class Remarks(NamedTuple):
    """What a reader must be told about a figure's numbers."""

    rule: str = ""  # under a worksheet and its key: how to round, or that it is INCOMPLETE
    footnotes: tuple[str, ...] = ()  # under the figure itself: they may give answers away
    givens: tuple[str, ...] = ()  # under all three: facts that the arithmetic needs
    obstacle: str = ""  # why no worksheet can be made, if the figure has left out numbers unasked


def writable(text: Text, prompt: str) -> Text:
    """`text` with the room for a box to write in, after each line of `prompt`."""
    width = max(text.width, _taken(prompt, text.size) + _BOX_WIDTH)
    rows = len(text.lines) if "\n" in prompt else 1
    more = max(0, _BOX_HEIGHT + _BOX_GAP - text.height / rows)
    lines = tuple(
        replace(line, baseline=line.baseline + more * (min(row, rows - 1) + 0.5) / text.size)
        for row, line in enumerate(text.lines)
    )
    return replace(text, lines=lines, width=width, height=text.height + rows * more)


def widen_answers(scene: Scene) -> None:
    panels = leaves(panel for _, panel in scene.panels)
    if not any(getattr(part, "prompt", None) is not None for part in (*scene.notes, *panels, *leaves(scene.items))):
        raise ArgumentError("this figure shows no computed values to blank: draw it with inputs=...")
    for note in scene.notes:
        if note.prompt is not None:
            text = writable(note.text, note.prompt)
            note.text, note.spots = text, _nudged(note.spots, (text.height - note.text.height) / 2)


def _nudged(spots: Iterable[Point], dy: float) -> Iterator[Point]:
    """Each spot, then a little above and below it, for a label that has grown."""
    return ((x, y + shift) for x, y in spots for shift in (0, -dy, dy))


def highlight_answers(items: list[Item]) -> None:
    for item in leaves(items):
        if isinstance(item, Label) and item.prompt is not None:
            item.role = "mark"


def blank_answers(items: list[Item]) -> None:
    for index, item in enumerate(items):
        if isinstance(item, Group):
            blank_answers(item.items)
        elif isinstance(item, Circle) and item.strength is not None:
            item.role, item.strength = "blank", None  # the fill would give the answer away
        elif isinstance(item, Label) and item.prompt is not None:
            items[index] = Group(list(_boxes(item, item.prompt)), "blank")


def _boxes(label: Label, prompt: str) -> Iterator[Item]:
    """A box for each line of `prompt`, after its words. An empty line makes the box before it taller."""
    bounds, size, rows = label.bounds, label.text.size, prompt.split("\n")
    pitch, left = bounds.height / len(rows), bounds.left + _taken(prompt, size)
    starts = [at for at, words in enumerate(rows) if words or at == 0]
    for start, stop in pairwise([*starts, len(rows)]):
        box = Bounds(left, bounds.top + start * pitch, bounds.right, bounds.top + stop * pitch)
        if rows[start]:
            words = typeset(type(prompt)(rows[start]), size=size)
            yield Label(left - 4 - words.width / 2, box.centre[1], words)
        role = "blank gradient" if label.role == "gradient" else "blank"
        yield Box(*box.centre, box.width, box.height - _BOX_GAP, role, line=1, corner=2)


def _taken(prompt: str, size: float) -> float:
    return typeset(prompt, size=size).width + 10 * bool(prompt)
