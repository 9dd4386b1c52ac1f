"""`draw.steps(view="neurons")`: forward a layer at a time, the cost, and back again with the chain rule written out."""

from collections.abc import Hashable, Iterator
from copy import copy
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from tfmini.draw.neuronview import chainrule, neurons, numbers, workings
from tfmini.draw.neuronview.diagram import BIAS, COST, Diagram, Edge, Unit
from tfmini.draw.neuronview.view import NeuronView
from tfmini.draw.player import Frame, Player
from tfmini.draw.player.reflowing import narrow
from tfmini.draw.scene import Arrow, Bounds, Box, Circle, Group, Item, Label, Scene, leaves
from tfmini.draw.text import Text, typeset
from tfmini.errors import ArgumentError
from tfmini.runtime import Session

_MOST_LINES = 3
_STAGED = ("value", "target", COST, "delta", "gradient", "updated")  # the kinds of key that wait for their moment
Key = tuple[str, int]


class Moment(NamedTuple):
    caption: str
    new: list[Key]  # what appears now
    lit: set[int]  # the columns that are not grey
    formula: str = ""
    lines: tuple[Text, ...] = ()
    edges: tuple[int, ...] = ()  # the columns whose arriving edges are in use
    arrow: tuple[int | str, int | str] | None = None  # the direction: from a column or the cost, to another


def neuron_steps(model: Any, session: Session | None, inputs: Any, **options: Any) -> Player:
    """Each frame is a part of the finished figure, so nothing moves from one to the next."""
    if inputs is not None and options["target"] is None and options.get("learning_rate") is None:
        options["gradients"] = False  # there is no cost to go back from
    figure = neurons(model, session, inputs, **options)
    if not isinstance(figure.view, NeuronView):
        raise ArgumentError('style="basic" has no steps; use style="classical"')
    diagram, footnotes = figure.view.diagram, figure.remarks.footnotes  # which would tell the end, so they wait for it
    whole = replace(figure, remarks=figure.remarks._replace(footnotes=())).scene
    if figure.view.run:
        numbers.add_z_decimals(diagram, figure.view.run)
    *moments, last = *_forward(diagram), *_backward(diagram)
    moments.append(last._replace(caption=" ".join([last.caption, *footnotes])))
    room = Group([item for item in whole.items if getattr(item, "name", "") != "key"]).bounds
    room = room._replace(top=whole.bounds.top - 20)  # for the arrow of the direction
    frames, shown = [], set[Hashable]()
    for moment in moments:
        shown.update(moment.new)
        items, lines = (
            [*_staged(whole.items, diagram, moment, shown), *_direction(whole, moment)],
            [*_workings(room, moment)],
        )
        network = Frame(Scene(whole.title, moment.caption, items, canvas=room), focus=_focus(items, moment))
        scene = Scene(whole.title, moment.caption, [*items, *lines])
        frames.append(Frame(scene, moment.caption, parts=(network, *map(narrow, lines))))
    return Player.of_scenes(frames, figure.theme, f"{whole.title}, step by step", seconds=2.5)


def _forward(diagram: Diagram) -> Iterator[Moment]:
    lit, has_numbers = set(diagram.inputs), diagram.columns[0].values is not None
    is_scaled = any("scaling" in diagram.columns[at].afterwards for at in diagram.inputs)
    yield Moment(
        "The inputs go in" + ", and are scaled" * is_scaled + ".", [("value", at) for at in diagram.inputs], set(lit)
    )
    for at in diagram.layers:
        lit.add(at)
        lines = [workings.sum_and_function(diagram, unit) for unit in _working(diagram, at)] if has_numbers else []
        action = "weights its inputs, adds them up" if diagram.columns[at].kind == "dense" else "takes each value on"
        caption = f"Forward: layer {diagram.number(at)} {action}, and applies its activation."
        caption += " Scaling then brings the result back to your units." * ("scaling" in diagram.columns[at].afterwards)
        formula = chainrule.forward_formula(diagram, at)
        yield Moment(caption, [("value", at)], set(lit), formula, tuple(lines[:_MOST_LINES]), (at,), (0, at))
    if diagram.costs:
        lines = [typeset(chainrule.cost_with_numbers(diagram), size=16)] if has_numbers else []
        caption, formula = (
            "The cost J says how far the outputs are from their targets.",
            chainrule.cost_formula(diagram),
        )
        yield Moment(caption, [("target", 0), (COST, 0)], lit, formula, tuple(lines), arrow=(0, COST))


def _backward(diagram: Diagram) -> Iterator[Moment]:
    lit, has_numbers = set[int](), diagram.cost is not None
    for at in reversed(diagram.layers) if diagram.gradients else ():
        column, layer, users = diagram.columns[at], f"layer {diagram.number(at)}", tuple(diagram.users(at))
        lit.add(at)
        lines = [chainrule.delta_with_numbers(diagram, unit) for unit in _working(diagram, at) if has_numbers]
        source = "comes back from the layer after it, along the same weights" if users else "follows from the cost"
        formula = chainrule.delta_formula(diagram, at)
        caption = f"Back: δ of {layer} {source}."
        yield Moment(caption, [("delta", at)], set(lit), formula, _set(lines[:_MOST_LINES]), users, (COST, at))
        if column.kind == "dense":
            lines = [chainrule.gradient_with_numbers(diagram, edge) for edge in _edges(diagram, at) if has_numbers]
            caption = f"The gradient of a weight into {layer} is the value at its start times δ at its end."
            formula, way = chainrule.gradient_formula(diagram, at), (COST, column.sources[0])
            yield Moment(caption, [("gradient", at)], lit | set(column.sources), formula, _set(lines), (at,), way)
        elif column.learnt:
            caption = f"In {layer}, γ multiplies the normalised value, and β is added to it."
            yield Moment(caption, [("gradient", at)], set(lit), chainrule.learnt_gradients_formula(column), edges=(at,))
    everything = set(range(len(diagram.columns)))
    for at in reversed(diagram.with_parameters):
        if diagram.columns[at].updated is None:
            continue
        if letters := chainrule.learnt_letters(diagram.columns[at]):
            caption = f"The batch normalisation in layer {diagram.number(at)} takes its step too."
            yield Moment(
                caption, [("updated", at)], everything, chainrule.update_formula(diagram, letters), edges=(at,)
            )
        else:
            lines = [chainrule.update_with_numbers(diagram, edge) for edge in _edges(diagram, at)]
            caption = f"Each weight into layer {diagram.number(at)} takes a step against its gradient."
            yield Moment(caption, [("updated", at)], everything, chainrule.update_formula(diagram), _set(lines), (at,))
    if diagram.gradients:
        has_stepped = diagram.learning_rate is not None and has_numbers
        caption = "That was one step of gradient descent." if has_stepped else "Each weight now has its gradient."
        yield Moment(caption, [], everything, chainrule.update_formula(diagram))


def _working(diagram: Diagram, at: int) -> list[Unit]:
    return [unit for unit in diagram.neurons(at) if not diagram.is_dropped(unit)]


def _edges(diagram: Diagram, at: int) -> list[Edge]:
    """As many as there is room to work out."""
    edges = [(source, target) for target in _working(diagram, at) for source in diagram.feeding(target)]
    return [edge for edge in edges if not diagram.is_dropped(edge[0])][: 2 * _MOST_LINES]


def _set(lines: list[str]) -> tuple[Text, ...]:
    return tuple(typeset(line, size=16) for line in lines)


def _staged(items: list[Item], diagram: Diagram, moment: Moment, shown: set[Hashable]) -> Iterator[Item]:
    for item in items:
        key = getattr(item, "key", None)
        if isinstance(item, Group):
            # The workings take the place of the key.
            parts = [] if item.name == "key" else list(_staged(item.items, diagram, moment, shown))
            if len(parts) > (item.name == "tag"):
                yield _shrunk(Group(parts, item.name)) if item.name == "tag" else Group(parts, item.name)
        elif isinstance(key, tuple) and key[0] in _STAGED:
            if key in shown:
                yield replace(item, role="mark") if key in moment.new and isinstance(item, Label) else item
        elif isinstance(item, Circle) and isinstance(key, Unit) and not diagram.is_dropped(key):
            is_lit = key.column in moment.lit or (
                key.place == BIAS and not moment.lit.isdisjoint(diagram.users(key.column))
            )
            yield item if is_lit else replace(item, role="waiting", strength=None)
        elif isinstance(item, Box) and key == COST and (COST, 0) not in shown:
            yield replace(item, role="waiting")
        elif isinstance(item, Arrow) and key is not None and _leads_to(item) in moment.edges and item.role == "edge":
            yield replace(item, role="mark")
        else:
            yield item


def _leads_to(arrow: Arrow) -> int | None:
    return arrow.ends[1].column if isinstance(arrow.ends[1], Unit) else None


def _shrunk(tag: Group) -> Group:
    """A tag fits the numbers that it has so far, and stays on its edge."""
    box, *labels = tag.items
    assert isinstance(box, Box)
    words = Group([copy(label) for label in labels])
    for _, labels_in_line in groupby(words.items, lambda label: label.bounds.centre[1]):
        line = Group([*labels_in_line])
        line.move(box.x - line.bounds.centre[0], 0)
    bounds = words.bounds
    words.move(0, box.y - bounds.centre[1])
    return Group([replace(box, width=bounds.width + 6, height=bounds.height + 2), *words.items], "tag")


def _direction(whole: Scene, moment: Moment) -> Iterator[Arrow]:
    """A red arrow over the network, as far as the run has come."""
    if moment.arrow:
        shapes = [item for item in leaves(whole.items) if isinstance(item, Circle | Box) and item.key is not None]
        xs = {item.key.column if isinstance(item.key, Unit) else item.key: item.x for item in shapes}
        y = whole.bounds.top - 14
        yield Arrow([(xs[end], y) for end in moment.arrow], "mark", 3, head=12)


def _focus(items: list[Item], moment: Moment) -> tuple[Bounds, ...]:
    """The edges in use; and within those, the units at work with their new numbers."""
    drawn, columns = list(leaves(items)), {at for kind, at in moment.new if kind in ("value", "delta")}
    edges: list[Item] = [item for item in drawn if isinstance(item, Arrow) and _leads_to(item) in moment.edges]
    new: list[Item] = [
        item
        for item in drawn
        if (item.key.column in columns if isinstance(item.key, Unit) else item.key in moment.new)
        or (item.key == COST and (COST, 0) in moment.new)
    ]
    return tuple(Group(part).bounds for part in (edges + new, new) if part) or (drawn[0].bounds,)


def _workings(content: Bounds, moment: Moment) -> Iterator[Label]:
    """Under the figure: the formula, and then its numbers in one column or two."""
    x, top = content.centre[0], content.bottom + 10
    if moment.formula:
        text = typeset(moment.formula, size=18)
        yield Label(x, top + text.height / 2, text, "mark")
        top += text.height + 6
    rows = len(moment.lines) if len(moment.lines) <= _MOST_LINES else (len(moment.lines) + 1) // 2
    blocks = [moment.lines[start : start + rows] for start in range(0, len(moment.lines), rows or 1)]
    widths = [max(text.width for text in block) + 40 for block in blocks]
    pitch = 3 + max((text.height for text in moment.lines), default=0)
    left = x - sum(widths) / 2 + 20
    for block, width in zip(blocks, widths, strict=True):
        for row, text in enumerate(block):
            yield Label(left + text.width / 2, top + pitch * (row + 0.5), text, align="left")
        left += width
