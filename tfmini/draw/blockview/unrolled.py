"""The style "unrolled": a recurrent network with its loop, and beside that once for each step of a sequence."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.blockview.layout import arrow
from tfmini.draw.blockview.observation import Observation
from tfmini.draw.blockview.states import (
    MOST_NUMBERS,
    Ends,
    Entry,
    ends_of,
    recurrent_calls,
    scan_of,
    step_nodes,
    value_box,
)
from tfmini.draw.blockview.style import role_of
from tfmini.draw.blockview.targets import blocks_for
from tfmini.draw.blockview.wording import settings_of, title_of
from tfmini.draw.scene import Box, Group, Item, Label, Scene, raster
from tfmini.draw.text import Name, Text, typeset
from tfmini.errors import ArgumentError
from tfmini.graph import Node, building
from tfmini.io.architecture.description import Architecture, Block
from tfmini.layers.call import Call
from tfmini.ops.loops import values_of

_MOST_STEPS, _ROW_GAP, _STEP_GAP = 6, 48, 44
_STEPWISE = ("input", "embedding", "dense", "normalization", "dropout", "activation", "recurrent")
Step = int | str | None  # counted from 1; or a letter; or None for the steps that are left out


@dataclass
class Level:
    """A layer, as a row of boxes. `values` holds [steps, ...] for each of its states, or for its output."""

    block: Block
    letter: str
    is_stepwise: bool  # or else it works once, on what the steps gave
    directions: list[int]  # 1 and −1, for each way in which a state runs
    values: dict[str, Array]
    classes: Sequence[Any] | None = None
    number: int = 0  # among several recurrent layers
    has_matrices: bool = True  # W and U. Nothing is known of a step that the user has written

    def symbol(self, letter: str, size: float = 15) -> Text:
        return typeset(f"${letter}{f'^{{({self.number})}}' * bool(self.number)}$", size=size)


def levels_through(block: Block, architecture: Architecture, observation: Observation) -> list[Level]:
    """The layers on the way through a recurrent `block`, from where steps are treated one by one to an output."""
    if (scan := scan_of(block)) is not None:
        return _scan_levels(block, scan, observation)
    blocks, path = {one.name: one for one in architecture.blocks}, [block]
    while path[0].sources and (path[0].family in _STEPWISE or path[0].kind == "masking"):
        path.insert(0, blocks[path[0].sources[0]])
    while users := [one for one in architecture.blocks if one.sources == (path[-1].name,)]:
        path.append(users[0])
    path = [path[0], *(one for one in path[1:] if one.family != "dropout" and one.kind != "masking")]
    levels, has_steps = list[Level](), True
    for one in path:
        calls = recurrent_calls(one)
        keeps_steps = len(one.shapes[0] or ()) == 3 and one.family in _STEPWISE
        is_stepwise = has_steps and (one is path[0] or bool(calls) or keeps_steps)
        has_steps = is_stepwise and (one is path[0] or keeps_steps)
        letter = "x" if one is path[0] else "h" if calls else r"\hat{y}" if one.name in architecture.outputs else ""
        if not (calls and is_stepwise):
            values = observation.values({letter: one.call.output})
            if is_stepwise and any(level.directions == [-1] for level in levels):  # they come in the order of reading
                values = {name: value[::-1] for name, value in values.items()}
        else:
            ways = [_states(call, observation) for call in calls]
            values = {name: np.concatenate([way[name] for way in ways], -1) for name in ways[0]}
        directions = [-1 if call.layer.go_backwards else 1 for call in calls if is_stepwise]
        levels.append(Level(one, letter, is_stepwise, directions, values, observation.classes.get(one.call.output)))
        if directions == [-1] and has_steps and any(map(recurrent_calls, path[path.index(one) + 1 :])):
            break  # the next layer's steps would not stand over this one's
    if len(recurrent := [level for level in levels if level.directions]) > 1:
        for number, level in enumerate(recurrent, 1):
            level.number = number
    return levels


def _scan_levels(block: Block, scan: Node, observation: Observation) -> list[Level]:
    """The first sequence that a loop goes along, and its states."""
    body = scan.attrs["body"]
    items = body.split(scan.inputs)[1][0]
    letters = ["h"] if len(body.results) == 1 else [f"h^{{({at + 1})}}" for at in range(len(body.results))]
    with building(graph=scan.graph, listed=False):
        states = {letter: values_of(scan, result) for letter, result in zip(letters, body.results, strict=True)}
    given = Block(f"items of {block.name}", "input", "Input", ((None, (items.shape or (None,))[0]),))
    way = -1 if scan.attrs["reverse"] else 1
    return [
        Level(given, "x", True, [], observation.sequences({"x": items})),
        Level(
            replace(block, kind="scan", title=block.title if block.sources else "Scan"),
            "h",
            True,
            [way],
            observation.sequences(states),
            has_matrices=False,
        ),
    ]


def _states(call: Call, observation: Observation) -> dict[str, Array]:
    nodes = step_nodes(call) if observation.is_given else {}
    return observation.values({name: node for name, node in nodes.items() if name in call.layer.states})


@dataclass(frozen=True)
class UnrolledView:
    architecture: Architecture
    levels: list[Level]

    @property
    def steps(self) -> list[Step]:
        first = self.levels[0]
        count = next((len(value) for value in first.values.values()), (first.block.shapes[0] or (None,) * 2)[1])
        if not isinstance(count, int):
            return [1, 2, 3, None, "T"]
        return [*range(1, count + 1)] if count <= _MOST_STEPS else [*range(1, _MOST_STEPS - 1), None, count]

    def scene(self, spread: float) -> Scene:
        steps, items = self.steps, list[Item]()
        entries: dict[tuple[int, Step], dict[str, Entry]]
        entries = {(at, step): _entries(level, step) for at, level in enumerate(self.levels) for step in steps if step}
        ends = ends_of([entry for (at, _), own in entries.items() if at for entry in own.values()])
        rows = [
            {step: self._box(at, step, entries[at, step], ends) for step in self._steps_of(at)}
            for at in range(len(self.levels))
        ]
        looped = [self._looped_box(level) for level in self.levels]
        stepwise = (row for row, level in zip(rows, self.levels, strict=True) if level.is_stepwise)
        pitch = (max(box.width for row in stepwise for _, box in row.values()) + _STEP_GAP) * spread
        left = max(box.width for _, box in looped) / 2 + 150 + pitch / 2 - _STEP_GAP / 2
        xs = {step: left + at * pitch - 0.5 * pitch * (None in steps[:at]) for at, step in enumerate(steps)}
        xs[None] = xs.get(None, 0) - 0.25 * pitch
        y = 0.0
        for row, (group, box) in zip(rows, looped, strict=True):
            half = max(box.height, *(own.height for _, own in row.values())) / 2
            group.move(0, y - half)
            for step, (own, _) in row.items():
                own.move(xs[step], y - half)
            items += [group, *(own for own, _ in row.values())]
            y -= 2 * half + _ROW_GAP * spread * (1.5 if len(rows) < 4 and not self.levels[0].values else 1)
        boxes = [{step: box for step, (_, box) in row.items()} for row in rows]
        for at, level in enumerate(self.levels):
            items += self._upwards(at, boxes, [box for _, box in looped]) if at else []
            items += _along(level, boxes[at], looped[at][1], xs[None] if None in steps else None)
        middle = np.mean([box.y for (_, box), level in zip(looped, self.levels, strict=True) if level.directions])
        items.append(Label(max(box.width for _, box in looped) / 2 + 70, float(middle), typeset("=", size=30)))
        names = ", ".join(title_of(level.block) for level in self.levels)
        scene = Scene("A recurrent network, unrolled", f"From the bottom up: {names}. Steps run to the right.", items)
        scene.suits_slide = True
        scene.panels += [("below", raster.colour_bar("signed", ends))] if ends else []
        return scene

    def _steps_of(self, at: int) -> list[Step]:
        """What works only once stands over the step that was taken last."""
        if self.levels[at].is_stepwise:
            return [step for step in self.steps if step]
        last = next(level for level in reversed(self.levels[:at]) if level.is_stepwise)
        return self.steps[:1] if last.directions == [-1] else self.steps[-1:]

    def _box(self, at: int, step: Step, entries: Mapping[str, Entry], ends: Ends | None) -> tuple[Group, Box]:
        level = self.levels[at]
        index = f"_{{{step}}}" if level.is_stepwise else ""
        title = level.symbol(level.letter + index, 17) if level.letter else _words(title_of(level.block))
        if len(entries) > 1:  # each state then has its own letter
            title = _words(title_of(level.block))
            entries = {name + index: entry for name, entry in entries.items()}
        box = title, self._role(level), entries, (level.block.name, step)
        if not at and entries:  # the input has a range of its own
            return value_box(*box, raster.limits(level.values["x"], "grey"), "grey")
        return value_box(*box, ends)

    def _looped_box(self, level: Level) -> tuple[Group, Box]:
        words = "\n".join([title_of(level.block), *settings_of(level.block)[:2]])
        title = typeset("$x_t$", size=17) if level.block.family == "input" else _words(words)
        return value_box(title, self._role(level), {}, (level.block.name, "t"))

    def _role(self, level: Level) -> str:
        return (
            "input" if level is self.levels[0] else role_of(level.block, level.block.name in self.architecture.outputs)
        )

    def _upwards(self, at: int, boxes: list[dict[Step, Box]], looped: list[Box]) -> list[Item]:
        """The arrows into a level. The same letter on each says that all steps share their weights."""
        level, below, items = self.levels[at], self.levels[at - 1], list[Item]()
        pairs = [(looped[at - 1], looped[at]), *((boxes[at - 1][step], box) for step, box in boxes[at].items())]
        for start, end in pairs:
            top, bottom = end.bounds.bottom + 2, start.bounds.top
            items.append(arrow([(start.x, bottom), (end.x, top)], (start.key, end.key)))
            if level.directions and level.has_matrices:
                items.append(Label(end.x + 7 + level.symbol("W").width / 2, (top + bottom) / 2, level.symbol("W")))
        gives_all = below.is_stepwise and len(below.block.shapes[0] or ()) == 3
        if not level.is_stepwise and (gives_all or len(below.directions) > 1):  # it gathers from other steps too
            ((step, end),), others = boxes[at].items(), list(boxes[at - 1].items())
            for _, start in (one for one in (others if gives_all else others[:1]) if one[0] != step):
                side = end.bounds.left - 2 if start.x < end.x else end.bounds.right + 2
                items.append(
                    arrow([(start.x, start.bounds.top), (start.x, end.y), (side, end.y)], (start.key, end.key))
                )
        return items

    def select(self, target: object) -> Iterable[Hashable]:
        keys = [(level.block.name, step) for at, level in enumerate(self.levels) for step in self._steps_of(at)]
        if match := re.fullmatch(r"step (\w+)", target if isinstance(target, str) else ""):
            found = [key for key in keys if str(key[1]) == match[1]]
        else:
            names = {block.name for block in blocks_for(target, self.architecture)}
            found = [key for key in keys if key[0] in names]
        if not found:
            steps = ", ".join(f"'step {step}'" for step in self.steps if step)
            raise ArgumentError(f"{target!r:.60} is not in this picture; give one of its layers, or {steps}")
        return found


def _along(level: Level, boxes: Mapping[Step, Box], looped: Box, gap_x: float | None) -> list[Item]:
    """The state from step to step, the loop that stands for that, and dots for the steps that are left out."""
    row, items = list(boxes.values()), list[Item]()
    y = row[0].y
    stops: list[Box] = list(row)
    if gap_x is not None and level.is_stepwise:
        stops.insert(-1, Box(gap_x, y, 26, 20, "note", typeset("…", size=18), line=0))
        items.append(stops[-2])
    for way in level.directions:
        dy = -9 * way * (len(level.directions) > 1)
        ordered = stops[::way]
        start_x = ordered[0].x - way * (ordered[0].width / 2 + 46)
        first = Box(start_x, y + dy, 26, 20, "note", typeset("$h_0$" if way > 0 else "$h_{T+1}$", size=16), line=0)
        first.width = first.text.width + 8 if first.text else 0
        items.append(first)
        for start, end in pairwise([first, *ordered]):
            ends = start.x + way * start.width / 2, end.x - way * (end.width / 2 + 2)
            items.append(arrow([(x, y + dy) for x in ends], (start.key, end.key)))
            if end.key and start is not first and level.has_matrices:
                letter = level.symbol(r"\tilde{U}" if dy > 0 else "U")  # the backward layer has its own
                items.append(Label(sum(ends) / 2 - 2 * way, y + dy + (15 if dy > 0 else -13), letter))
    if level.directions:
        right = looped.bounds.right
        loop = [(right, y - 11), (right + 26, y - 11), (right + 26, y + 11), (right + 2, y + 11)]
        items.append(arrow(loop, (looped.key, looped.key)))
        items += [Label(right + 31 + level.symbol("U").width / 2, y, level.symbol("U"))] * level.has_matrices
    return items


def _entries(level: Level, step: Step) -> dict[str, Entry]:
    """Many probabilities are given as the likeliest class."""
    entries: dict[str, Entry] = {}
    for name, values in level.values.items():
        vector = entries[name] = np.atleast_1d(values[int(step or 0) - 1] if level.is_stepwise else values)
        if level.block.activation == "softmax" and (vector.size > MOST_NUMBERS or level.classes is not None):
            best = int(vector.argmax())
            entries[name] = (
                f"{f'class {best}' if level.classes is None else level.classes[best]!s:.12}\n{vector[best]:.2f}"
            )
    return entries


def _words(words: str) -> Text:
    return typeset(Name(words), size=13, bold=True)
