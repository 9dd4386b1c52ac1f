"""The end of a figure that has a cost: the red box, the targets that lead into it, δ at the units, and the key."""

from collections.abc import Iterator

import numpy as np

from tfmini.draw.neuronview import chainrule, symbols
from tfmini.draw.neuronview.diagram import COST, Diagram, Unit
from tfmini.draw.neuronview.layout import Layout
from tfmini.draw.neuronview.shading import side_by_side
from tfmini.draw.scene import Arrow, Bounds, Box, Group, Label, Note, Scene
from tfmini.draw.scene.placement import beside
from tfmini.draw.text import Name, Text, typeset

_WIDTH = 58


def add_cost(scene: Scene, diagram: Diagram, layout: Layout, line: float) -> None:
    units = [unit for at in diagram.ends for unit in diagram.neurons(at) if not diagram.users(at)]
    words = {unit: _beside_arrow(diagram, unit) for unit in units}
    widest = max((text.width for texts in words.values() for text in texts if text), default=0)
    left = layout.bounds.right + max(50, widest + 20)
    ends = Bounds.around(map(layout.column, diagram.ends))
    name = typeset("Cost\n$J$", size=20)
    box = Box(left + _WIDTH / 2, ends.centre[1], _WIDTH, max(ends.height, 76), "cost", name, COST, corner=10)
    for unit in units:
        x, y = layout.centres[unit]
        scene.items.append(Arrow([(x + layout.radius, y), (left - 2, y)], width=line, ends=(unit, COST)))
        for text, sign, key in zip(words[unit], (-1, 1), (("target", 0), None), strict=True):
            if text:
                scene.items.append(Label(left - 10 - widest / 2, y + sign * (text.height / 2 + 4), text, key=key))
    scene.items.append(box)
    if diagram.cost is not None:
        text = typeset("$J$ = ", symbols.gradient(diagram.cost, diagram.decimals), size=16)
        spots = beside(box.bounds, text, ["below", "above"], gap=6)
        scene.notes.append(Note(text, spots, "mark", prompt="$J$ =", key=(COST, 0)))
        scene.panels.append(("below", side_by_side(list(_key(diagram)), 30, "key")))


def _beside_arrow(diagram: Diagram, unit: Unit) -> tuple[Text | None, Text | None]:
    """The target over an output's arrow, and its class under it."""
    wanted, names = diagram.costs[unit.column].wanted, diagram.columns[unit.column].names
    is_numbered = diagram.columns[unit.column].class_numbers is not None  # then the subscript says it
    name = typeset(symbols.wrapped(names[unit.place], 14)) if names and not is_numbered else None
    if wanted is None:
        return None, name
    y = symbols.given(float(np.ravel(wanted)[unit.place]), diagram.decimals)
    return typeset(f"${symbols.of_target(diagram, unit)}$ = ", y), name


def _key(diagram: Diagram) -> Iterator[Group]:
    """What J is, and what the colours mean."""
    entries = [(chainrule.cost_formula(diagram), "mark")]
    if diagram.gradients:
        entries.append((r"$\delta = \partial J / \partial z$", "gradient"))
    if diagram.gradients == "edges":
        entries.append((rf"on each edge: $\partial J / \partial {symbols.weight_letter(diagram)}$", "gradient"))
    if diagram.learning_rate is not None:
        entries.append((chainrule.update_formula(diagram), "note"))
    return (Group([Label(0, 0, typeset(words, size=16), role)]) for words, role in entries)


def write_deltas(scene: Scene, diagram: Diagram, layout: Layout) -> None:
    for at in diagram.layers:
        column = diagram.columns[at]
        if column.deltas is None or column.kind == "copy":
            continue
        for unit in diagram.neurons(at):
            if not diagram.is_dropped(unit):
                text = typeset(r"$\delta$ = ", Name(symbols.gradient(column.deltas[unit.place], diagram.decimals)))
                x, y = layout.centres[unit]
                spots = [(x, y + layout.radius + 3 + text.height / 2)]
                asks = f"${symbols.of_unit(diagram, symbols.DELTA, unit)}$"
                scene.notes.append(Note(text, spots, "gradient", prompt=r"$\delta$ =", key=("delta", at), asks=asks))


def write_symbols(scene: Scene, diagram: Diagram, layout: Layout) -> None:
    """Without numbers: ∂J/∂W over each gap, with an arrow into it, and δ under each layer."""
    top = layout.bounds.top - 24 * ("activations" in diagram.annotate)
    for at in diagram.dense:
        own, before = layout.column(at), layout.column(diagram.neighbours(at)[0])
        text, x = typeset(f"${chainrule.by_weights(diagram, at)}$", size=20), (before.right + own.left) / 2
        if own.centre[1] > layout.bounds.centre[1] + layout.radius:  # in a lower branch
            start, sign, tip = layout.bounds.bottom + 30, 1, (own.bottom + before.bottom) / 2 - 12
        else:
            start, sign, tip = top - 14, -1, (own.top + before.top) / 2 + 16
        scene.items.append(Label(x, start + sign * (text.height / 2 + 4), text, "mark", key=("gradient", at)))
        scene.items.append(Arrow([(x, start), (x, tip)], "mark", 1.6, key=("gradient", at), head=7))
        text = typeset(f"${symbols.of_layer(diagram, symbols.DELTA, at)}$", size=16)
        scene.notes.append(Note(text, beside(own, text, ["below"]), "gradient", key=("delta", at)))
