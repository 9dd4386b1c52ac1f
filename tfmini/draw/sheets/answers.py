"""The answers that a key prints, by name, and a table of them for a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal

from tfmini.draw.figure import Figure
from tfmini.draw.scene import Group, Item, Label
from tfmini.draw.scene.worksheet import INCOMPLETE
from tfmini.draw.text import Name, printable
from tfmini.errors import ArgumentError

_ORDER = {"cost": 1, "delta": 2, "gradient": 3, "updated": 4}  # the kinds of key that follow the forward pass
_SIGNS = {r"\hat y": "ŷ", r"\delta": "δ", r"\partial ": "∂", "{": "", "}": ""}
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")


def answers_of(key: Figure) -> dict[str, str]:
    """Read from the picture itself, so that the table cannot differ from it."""
    if key.remarks.rule == INCOMPLETE:
        raise ArgumentError("nobody could work this worksheet out: its answers need numbers that it does not print")
    found = sorted(_labels(key.scene.items, ""), key=lambda pair: _stage(pair[1]))
    answers, uses = {}, Counter[str]()
    for name, words in (answer for group, label in found for answer in _read(label, group)):
        uses[name] += 1
        answers[name + f" #{uses[name]}" * (uses[name] > 1)] = words
    if not answers:
        raise ArgumentError("this figure shows no computed values to blank: draw it with inputs=...")
    return answers


def _labels(items: list[Item], group: str) -> Iterator[tuple[str, Label]]:
    for item in items:
        if isinstance(item, Group):
            yield from _labels(item.items, item.name or group)
        elif isinstance(item, Label) and (item.prompt is not None or item.asks):
            yield group, item


def _stage(label: Label) -> int:
    return _ORDER.get(label.key[0], 0) if isinstance(label.key, tuple) else 0


def _read(label: Label, group: str) -> Iterator[tuple[str, str]]:
    """An answer for each box of the worksheet: one, or one for each line of the prompt."""
    lines, prompts = str(label.text).split("\n"), (label.prompt or "").split("\n")
    name = label.asks or re.sub(" ?=", "", prompts[0]) or Name(group or "answer")
    if not isinstance(name, Name):
        name = re.sub("|".join(map(re.escape, _SIGNS)), lambda match: _SIGNS[match[0]], name).replace("$", "")
    if not (prompts[0] and lines[0].startswith(prompts[0])):
        yield name, _result(" ".join(lines))
        return
    starts = [at for at, prompt in enumerate(prompts) if prompt]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        yield f"{name}: {prompts[start].rstrip(' =:')}", _result(" ".join(lines[start:stop])[len(prompts[start]) :])


def _result(working: str) -> str:
    return " ".join(re.split("[=≈]", working)[-1].replace("−", "-").split())


def to_csv(names: Sequence[str], answers: Sequence[dict[str, str]]) -> bytes:
    """A row for each sheet. It starts with the mark by which Excel knows UTF-8."""
    columns = list(dict.fromkeys(name for row in answers for name in row))
    writer = csv.writer(file := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_text, ["sheet", *["name"] * any(names), *columns]))
    for number, (name, row) in enumerate(zip(names, answers, strict=True), 1):
        cells = (row.get(column, "") for column in columns)
        values = [Decimal(cell) if _NUMBER.fullmatch(cell) else _text(cell) for cell in cells]
        writer.writerow([number, *[_text(name)] * any(names), *values])
    return file.getvalue().encode("utf-8-sig")


def _text(words: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.

    Where columns are separated by semicolons, what follows one starts a cell too.
    """
    return re.sub(r"(^|;)(?=[\s\"]*[-=+@＝＋－＠])", r"\1'", printable(words).replace("\n", " "))
