"""What the pictures of recurrent layers share: their real states and gates, and the boxes that show those."""

import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.blockview.style import LINE_HEIGHT, line, outline, stacked
from tfmini.draw.scene import Bounds, Box, Group, Item, Label, raster
from tfmini.draw.text import Text, number, typeset, with_minus
from tfmini.draw.themes import Scale
from tfmini.errors import ArgumentError
from tfmini.graph import Node, building, topological_order
from tfmini.io.architecture.description import Architecture, Block
from tfmini.layers.call import Call
from tfmini.layers.recurrent import Recurrent, at_each_step
from tfmini.ops import transpose
from tfmini.ops.loops import loop

MOST_NUMBERS = 4  # a longer vector is a strip of colours
_STRIP_WIDTH, _LEAST_WIDTH, _MARGIN = 64, 52, 6
Ends = tuple[float, float]
Entry = Array | str  # a vector, or words


def recurrent_calls(block: Block) -> list[Call]:
    """The block's own call; for a bidirectional layer, the forward one and the backward one; or else none."""
    call = block.call
    if block.family != "recurrent" or call is None or call.layer is None:
        return []
    if isinstance(call.layer, Recurrent):
        return [call]
    outer = call.output.graph.layer_calls.values()
    every = dict.fromkeys(inner for one in outer for inner in (one, *one.covers.values()))
    inside = [one for one in every if one.scope[:-1] == call.scope and isinstance(one.layer, Recurrent)]
    return sorted(inside, key=lambda one: one.layer.go_backwards)


def scan_of(block: Block) -> Node | None:
    """The loop that a block is, or that a layer of the user's own holds."""
    if block.call is None or recurrent_calls(block):
        return None
    inside = topological_order(block.call.outputs, lambda node: () if node in block.call.inputs else node.inputs)
    return next((node for node in inside if node.op is loop), None)


def first_recurrent(blocks: Sequence[Block], architecture: Architecture, takes_scan: bool) -> Block:
    for block in blocks:
        if recurrent_calls(block) or (takes_scan and scan_of(block) is not None):
            return block
    kinds = ", ".join(dict.fromkeys(block.title for block in blocks))
    where = "this model has" if blocks == architecture.blocks else "`layer` names"
    known = "a SimpleRNN, a GRU, an LSTM or a tf.scan" if takes_scan else "a SimpleRNN, a GRU or an LSTM"
    raise ArgumentError(f"this style draws {known}, and {where} only {kinds:.200}")


def step_nodes(call: Call) -> dict[str, Node]:
    """Each gate and state, [n, steps, units], and each initial state under a name such as "h0", [n, units]."""
    with building(graph=call.output.graph, listed=False):
        nodes = at_each_step(call)
    scan = next(node for node in reversed(topological_order(nodes["h"])) if node.op is loop)
    return nodes | {f"{name}0": start for name, start in zip(call.layer.states, scan.inputs, strict=False)}


def step_mask(call: Call) -> dict[str, Node]:
    """{"mask": [n, steps]}, which is false at padded steps, if the layer's loop was given one."""
    scan = next(node for node in reversed(topological_order(call.output)) if node.op is loop)
    masks = [node for node in scan.inputs if node.dtype.kind == "b" and len(node.shape or ()) == 3]
    with building(graph=call.output.graph, listed=False):
        return {"mask": transpose(masks[0][..., 0])} if masks else {}


def value_box(
    title: Text,
    role: str,
    entries: Mapping[str, Entry],
    key: Hashable,
    ends: Ends | None = None,
    scale: Scale = "signed",
) -> tuple[Group, Box]:
    """A box around (0, 0). Short vectors stand side by side; long ones are strips, whose colours have these `ends`."""
    parts: list[Item] = []
    named = len(entries) > 1
    y = x = 0.0
    for name, entry in entries.items():
        heading = [Label(0, 0, typeset(f"${name}$", size=14))] * named
        if isinstance(entry, str) or entry.size <= MOST_NUMBERS:
            words = entry.split("\n") if isinstance(entry, str) else [_decimal(value) for value in entry.ravel()]
            column = Group(stacked([*heading, *map(line, words)], 0))
            column.move(x, 0)
            parts.append(column)
            x += 46
        else:
            strip = Bounds.at(0, y + LINE_HEIGHT / 2, _STRIP_WIDTH, 13)
            for label in heading:
                label.x, label.y = strip.left - 3 - label.text.width / 2, strip.centre[1] - 1
            parts += [*heading, raster.image(entry.reshape(1, -1), strip, scale, ends), outline(strip)]
            y += LINE_HEIGHT
    content = Group(parts)
    size = content.bounds if parts else Bounds(0, 0, 0, 0)
    width = max(_LEAST_WIDTH, size.width + 2 * _MARGIN, title.width + 2 * _MARGIN + 4)
    height = max(34, title.height + size.height + 2 * _MARGIN + 4 * bool(parts))
    if not parts:
        box = Box(0, 0, width, height + 4, role, title, key, 1.5)
        return Group([box]), box
    box = Box(0, 0, width, height, role, typeset(""), key, 1.5, strength=0.2)
    content.move(-size.centre[0], height / 2 - _MARGIN - size.bottom)
    return Group([box, Label(0, _MARGIN + (title.height - height) / 2, title), content]), box


def ends_of(vectors: Sequence[Entry]) -> Ends | None:
    """Where the colours of the strips among `vectors` end, if there are any."""
    long = [one for one in vectors if not isinstance(one, str) and one.size > MOST_NUMBERS]
    return raster.limits(np.concatenate([one.ravel() for one in long]), "signed") if long else None


def _decimal(value: float) -> str:
    """Two decimals, or fewer if those are exact: 1.00 has been rounded, and 1 has not."""
    if not abs(value) < 100 or math.isclose(value, round(value, 1), rel_tol=1e-7):
        return number(value)
    return with_minus(f"{round(value, 2) + 0.0:.2f}")
