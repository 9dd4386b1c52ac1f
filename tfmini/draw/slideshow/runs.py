"""Typeset text as a word processor holds it: runs that follow each other, some raised or lowered.

What cannot be said so, such as a superscript that stands over a subscript, starts another strand.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from tfmini.draw.text.fonts import Face, advance
from tfmini.draw.text.mathtext.rows import Row, Run

_LEAST_SPACE, _WIDEST_SPACE = 0.15, 1.2
_SUBSCRIPT_DEPTH, _SHALLOW = 0.75, 0.08  # LibreOffice lifts a whole line to make room for a deep subscript


class Span(NamedTuple):
    """Lengths are in units of the text's size. A script has a `rise`; `spacing` follows each character."""

    text: str
    face: Face
    scale: float
    rise: float = 0
    spacing: float = 0
    colour: str | None = None


@dataclass
class Strand:
    """Runs on the baseline `y`, where what is not a script has the size `scale`."""

    y: float = 0
    scale: float = 1
    runs: list[Run] = field(default_factory=list)

    def carries(self, run: Run) -> bool:
        """Whether the run stands on this baseline, or is a script of it. The limits of a large Σ are not."""
        height = abs(run.y - self.y) / self.scale
        if run.scale < 0.75 * self.scale:
            return height < 0.6 and self.scale <= 1
        return height < 0.01

    def spans(self) -> Iterator[Span]:
        """A wide gap after a run becomes a space, and a hair's breadth the spacing of its last character."""
        for run, following in zip_longest(self.runs, self.runs[1:]):
            rise = (self.y - run.y) * (_SUBSCRIPT_DEPTH if run.y > self.y else 1)
            span = Span(run.text, run.face, run.scale, rise, colour=run.colour)
            gap = following.x - run.end if following else 0
            if gap >= _LEAST_SPACE:
                yield from (span, Span(" ", "serif", self.scale, spacing=gap - self.scale * advance(" ", "serif")))
            elif gap > 0.01:
                yield from [span._replace(text=run.text[:-1])] * (len(run.text) > 1)
                yield span._replace(text=run.text[-1:], spacing=gap)
            else:
                yield span


def strands(row: Row, stacks: bool = True) -> list[Strand]:
    """Without `stacks`, a superscript follows its subscript, which keeps the line in one piece."""
    found, last, has_stack = list[Strand](), Strand(), False
    for run in row.runs:
        under = [one for one in last.runs if one.y > last.y > run.y and one.end > run.x]
        if stacks and under and last.carries(run) and len(under) < len(last.runs):
            found.append(Strand(under[0].y - _SHALLOW * last.scale, last.scale, under))
            last.runs, has_stack = last.runs[: -len(under)], True
        gap = run.x - last.runs[-1].end if last.runs else 0
        if not last.carries(run):
            last, has_stack = Strand(run.y, run.scale), False
        elif stacks and (not -0.05 < gap < _WIDEST_SPACE or (has_stack and run.y == last.y)):
            last, has_stack = Strand(last.y, last.scale), False  # from its own place, so that errors do not add up
        found += [last] * (not last.runs)
        last.runs.append(run)
    return found
