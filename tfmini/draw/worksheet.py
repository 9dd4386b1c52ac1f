"""Worksheets and answer keys. Both have the same layout; the answers are the labels that have a prompt."""

from dataclasses import replace

from tfmini.draw.scene import Box, Circle, Group, Item, Label, Scene, leaves
from tfmini.draw.text import typeset
from tfmini.errors import ArgumentError

_HANDWRITING = 38  # the narrowest box that a number can be written in


def widen_answers(scene: Scene) -> None:
    panels = leaves(panel for _, panel in scene.panels)
    if not any(getattr(part, "prompt", None) is not None for part in (*scene.notes, *panels, *leaves(scene.items))):
        raise ArgumentError("this figure shows no computed values to blank: draw it with inputs=...")
    for note in scene.notes:
        if note.prompt is not None:
            least = typeset(note.prompt, size=note.text.size).width + 4 * bool(note.prompt) + _HANDWRITING
            note.text = replace(note.text, width=max(note.text.width, least))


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
            prompt = typeset(item.prompt, size=item.text.size)
            used = prompt.width + 4 * bool(item.prompt)
            box = Box(item.x + used / 2, item.y, item.text.width - used, item.text.height, "blank", line=0.75, corner=2)
            items[index] = Group([Label(item.bounds.left + prompt.width / 2, item.y, prompt), box], "blank")
