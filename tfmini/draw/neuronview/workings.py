"""The numbers of one run: weights on the edges, values at the circles, and the sums written out."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from tfmini.draw.neuronview import symbols
from tfmini.draw.neuronview.diagram import BIAS, Column, Diagram, Edge, Unit
from tfmini.draw.neuronview.layout import Layout
from tfmini.draw.scene import Arrow, Bounds, Box, Group, Item, Label, Note, Point, Scene
from tfmini.draw.scene.placement import along, beside
from tfmini.draw.text import Name, Text, typeset

_TERMS_A_LINE = 4
_MOST_UNTAGGED = 4  # in a wider fan, a number between two edges could belong to either
_ROOM_ENOUGH = 16  # between a tag and the next edge


def weight_notes(diagram: Diagram, arrows: dict[Edge, Arrow], at: int) -> list[Note]:
    """The weights of one gap. Each stands above its edge if there are few and none cross, or else on it, as a tag."""
    sources, targets = diagram.fan(at)
    fewer, texts = min(sources, targets), []
    for source, target in arrows:
        if diagram.weights == "symbols":
            texts.append(typeset(f"${symbols.of_edge(diagram, source, target)}$", size=16 if fewer == 1 else 14))
        else:
            weight = diagram.weight(source, target)
            texts.append(typeset(symbols.given(weight, diagram.decimals), size=14))
    if fewer > 1 or max(sources, targets) > _MOST_UNTAGGED:
        texts = [replace(text, width=text.width + 8) for text in texts]
        tags = _tag_spots([*arrows.values()], [(text.width, text.height) for text in texts])
        return [Note(texts[place], spots, "weight", on_lines=True) for place, spots in tags]
    fractions = (0.67, 0.55, 0.4) if targets > 1 or diagram.is_slide_sized else (0.35, 0.25, 0.45)
    return [Note(text, _above(arrow, text, fractions)) for arrow, text in zip(arrows.values(), texts, strict=True)]


def gradient_tags(diagram: Diagram, arrows: dict[Edge, Arrow], at: int) -> list[Group]:
    """On each edge: its weight, under that its gradient, and → its new value."""
    tags = [_gradient_tag(diagram, edge) for edge in arrows]
    sizes = [(tag.bounds.width, tag.bounds.height) for tag in tags]
    for place, spots in _tag_spots([*arrows.values()], sizes, 0.28 if min(diagram.fan(at)) > 1 else 0.45):
        tags[place].move(*spots[0])
    return tags


def _gradient_tag(diagram: Diagram, edge: Edge) -> Group:
    source, (at, place) = edge
    column, row, decimals = diagram.columns[at], diagram.row(source, at), diagram.decimals
    assert column.gradients is not None

    def answer(digits: str, role: str, kind: str) -> Label:
        text, asks = typeset(Name(digits)), symbols.of_answer(kind, symbols.of_edge(diagram, *edge))
        return Label(0, 0, replace(text, width=max(44, text.width + 4)), role, prompt="", key=(kind, at), asks=asks)

    upper, lower = [], answer(symbols.gradient(column.gradients[row, place], decimals), "gradient", "gradient")
    if diagram.weights == "symbols":
        upper.append(Label(0, 0, typeset(f"${symbols.of_edge(diagram, *edge)}$", size=16)))
    elif diagram.weights:
        upper.append(Label(0, 0, typeset(symbols.given(diagram.weight(*edge), decimals))))
    lines, step = [upper] * bool(upper) + [[lower]], []
    if column.updated is not None:
        new = answer(symbols.computed(column.updated[row, place], decimals), "note", "updated")
        step = [Label(0, 0, typeset("→"), key=("updated", at)), new]
        # Where edges cross, a narrow tag lets the layers stand closer; a fan has more room along its edges.
        lines = [*lines, step] if min(diagram.fan(at)) > 1 else [[*upper, *step], [lower]]
    for count, line in enumerate(lines):
        left = -sum(label.text.width + 2 for label in line) / 2
        for label in line:
            label.x, label.y = left + label.text.width / 2 + 1, 18 * count - 9 * (len(lines) - 1)
            left += label.text.width + 2
    words = Group([*upper, *step, lower])
    box = Box(0, 0, words.bounds.width + 8, words.bounds.height + 5, "weight", line=1, corner=6)
    return Group([box, *words.items], "tag")


def _tag_spots(arrows: list[Arrow], extents: list[Point], best: float = 0) -> Iterator[tuple[int, list[Point]]]:
    """Each tag goes where its edge is furthest from the other edges and tags. Those with the least room go first.

    Among spots with room enough, it takes the one nearest to the fraction `best` of the way along.
    """
    starts, ends = (np.array([arrow.points[end] for arrow in arrows]) for end in (0, -1))
    fractions = np.linspace(0.15, 0.85, 36)[:, None]
    spots = starts[:, None] + (ends - starts)[:, None] * fractions  # [edge, fraction, x or y]
    sizes = np.array(extents)
    slopes = abs((ends - starts)[:, 1] / (ends - starts)[:, 0])
    reaches = (sizes[:, 1:] + sizes[:, :1] * slopes) / 2  # [tag, edge]: how near that edge may pass the tag's centre
    gaps = abs(spots[:, None, :, 1] - spots[:, :, 1]) - reaches[..., None]
    gaps[np.diag_indices(len(arrows))] = _ROOM_ENOUGH
    room = gaps.min(axis=1)
    for at in np.argsort(room.max(axis=1), kind="stable"):
        choices = spots[at, np.lexsort([abs(fractions[:, 0] - best), -room[at].round()])]
        yield at, [(x, y) for x, y in choices.tolist()]
        apart = (abs(spots - choices[0]) - (sizes + sizes[at])[:, None] / 2).max(axis=2)
        room = np.minimum(room, np.where(apart < 2, -np.inf, apart / 2 - 4))


def _above(arrow: Arrow, text: Text, fractions: tuple[float, ...]) -> Iterator[Point]:
    """Straight above the edge, so that the labels of one neuron line up."""
    for fraction in fractions:
        (x, y), (dx, dy) = arrow.at(fraction)
        yield x, y - (text.height + abs(dy / dx) * text.width) / 2 - 3
    yield from along(arrow, text, fractions)


def write_values(scene: Scene, diagram: Diagram, layout: Layout) -> None:
    for at, column in enumerate(diagram.columns):
        for unit in diagram.units[at]:
            given = at in diagram.inputs or unit.place == BIAS
            if column.values is None or ("inputs" if given else "activations") not in diagram.values:
                continue
            if diagram.is_dropped(unit) or (unit.place == BIAS and diagram.gradients):
                continue
            value = 1.0 if unit.place == BIAS else float(column.values[unit.place])
            words = _passing(diagram, 0, value) if given else symbols.output(value, diagram.decimals)
            if unit.place != BIAS and (changed := column.changed_values) is not None:
                words += " → " + _passing(diagram, at, float(changed[unit.place]))
            text = typeset(words)
            (x, y), radius = layout.centres[unit], layout.radius
            spots = beside(
                Bounds.at(x, y, 2 * radius, 2 * radius), text, ["above"], gap=3 if len(column.rows) > 1 else 5
            )
            if diagram.gradients:  # a number that slid aside would be taken for another unit's
                spots = islice(spots, 1)
            elif given and diagram.is_slide_sized:
                corners = [(x + side * (radius + text.width / 2), y - 27) for side in (1, -1)]
                spots = chain(corners, spots)
            asks = "" if given else f"${symbols.of_value(diagram, unit)}$"
            scene.notes.append(Note(text, spots, prompt=None if given else "", key=("value", at), asks=asks))


def _passing(diagram: Diagram, at: int, value: float) -> str:
    """A value as it leaves column `at`."""
    return symbols.signal((symbols.given if at in diagram.inputs else symbols.computed)(value, diagram.decimals))


def _net_input(column: Column, place: int) -> str:
    assert column.net_inputs is not None and column.z_decimals is not None
    return symbols.computed(float(column.net_inputs[place]), int(column.z_decimals[place]))


def write_sums(scene: Scene, diagram: Diagram, layout: Layout) -> None:
    """Beside a lone neuron, as on the slide; for more neurons, in a list under the figure."""
    lines = [
        (kind, *write(diagram, unit))
        for at in diagram.layers
        for unit in diagram.neurons(at)
        for kind, write in (("sums", _sum), ("functions", _function))
        if kind in diagram.values and not diagram.is_dropped(unit)
    ]
    if diagram.is_one_neuron and not diagram.costs:
        x, y = layout.centres[Unit(1, 0)]
        for kind, text, prompt in lines:
            sign, start = (-1, 90) if kind == "sums" else (1, 55)
            left, middle = x - 18 + text.width / 2, y + sign * (start + text.height / 2)
            spots = [(left + 8 * step, middle + sign * 6 * step) for step in range(12)]
            scene.notes.append(Note(text, spots, "mark", align="left", prompt=prompt))
    elif lines:
        labels: list[Item] = []
        top = 0.0
        for _, text, prompt in lines:
            labels.append(Label(text.width / 2, top + text.height / 2, text, align="left", prompt=prompt))
            top += text.height + 4
        scene.panels.append(("below", Group(labels, "sums")))


def sum_and_function(diagram: Diagram, unit: Unit) -> Text:
    """Both on one line."""
    return typeset(_sum_tex(diagram, unit, " + ") + ",    ", *_function_parts(diagram, unit), size=16)


def _sum(diagram: Diagram, unit: Unit) -> tuple[Text, str]:
    return typeset(_sum_tex(diagram, unit, "$\n$\\quad +\\,")), f"${symbols.of_unit(diagram, 'z', unit)} =$"


def _sum_tex(diagram: Diagram, unit: Unit, line_break: str) -> str:
    column, decimals = diagram.columns[unit.column], diagram.decimals
    assert column.net_inputs is not None
    terms, exact, earlier = [], True, None
    for source in diagram.feeding(unit):
        if earlier and earlier.column == source.column and source.place > earlier.place + 1 and column.kind == "dense":
            terms.append("…")
        passed, weight, earlier = diagram.columns[source.column].passed_on, diagram.weight(source, unit), source
        value = 1.0 if source.place == BIAS else float(np.asarray(passed)[source.place])
        left, right = _passing(diagram, source.column, value), symbols.given(weight, decimals)
        exact = exact and (column.is_worked or (symbols.is_exact(left, value) and symbols.is_exact(right, weight)))
        is_plain = column.kind in ("sum", "copy")
        terms.append(rf"(\text{{{left}}})" if is_plain else rf"(\text{{{left}}} \cdot \text{{{right}}})")
    z, total = float(column.net_inputs[unit.place]), _net_input(column, unit.place)
    chunks = [" + ".join(terms[start : start + _TERMS_A_LINE]) for start in range(0, len(terms), _TERMS_A_LINE)]
    sign = "=" if exact and symbols.is_exact(total, z, 1e-12 if column.is_worked else 3e-7) else "≈"
    return rf"${symbols.of_unit(diagram, 'z', unit)} = {line_break.join(chunks) or '…'} {sign} \text{{{total}}}$"


def _function(diagram: Diagram, unit: Unit) -> tuple[Text, str]:
    parts = _function_parts(diagram, unit)
    return typeset(*parts), parts[0]


def _function_parts(diagram: Diagram, unit: Unit) -> tuple[str, str, str]:
    column = diagram.columns[unit.column]
    assert column.values is not None
    a = float(column.values[unit.place])
    shown, name = symbols.output(a, diagram.decimals).removeprefix("≈ "), symbols.of_unit(diagram, "a", unit)
    ending = rf"{'=' if symbols.is_exact(shown, a) else '≈'} \text{{{shown}}}$"
    function, argument = symbols.function(column.activation), rf"$(\text{{{_net_input(column, unit.place)}}}) "
    if function.isascii() and function.isalpha():
        function = rf"$\text{{{function}}}$"
    if column.activation == "linear":
        function, argument = "", f"${symbols.of_unit(diagram, 'z', unit)} "
    elif "softmax" in column.activation:  # it takes the whole layer's z
        argument = f"$({symbols.of_layer(diagram, 'z', unit.column)})_{{{symbols.subscript(diagram, unit)}}} "
    return f"${name} =$", function, argument + ending
