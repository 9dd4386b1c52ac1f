"""The numbers of one run: weights on the edges, values at the circles, and the sums written out."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from tfmini.draw.neuronview import symbols
from tfmini.draw.neuronview.diagram import BIAS, Column, Diagram, Unit
from tfmini.draw.neuronview.layout import Layout
from tfmini.draw.placement import along, beside
from tfmini.draw.scene import Arrow, Bounds, Group, Item, Label, Note, Point, Scene
from tfmini.draw.text import Text, typeset

_TERMS_A_LINE = 4
_MOST_UNTAGGED = 4  # in a wider fan, a number between two edges could belong to either
_ROOM_ENOUGH = 16  # between a tag and the next edge


def weight_notes(diagram: Diagram, arrows: dict[tuple[Unit, Unit], Arrow], at: int) -> list[Note]:
    """The weights of one gap. Each stands above its edge if there are few and none cross, or else on it, as a tag."""
    sources, targets = diagram.fan(at)
    fewer, texts = min(sources, targets), []
    for source, target in arrows:
        if diagram.weights == "symbols":
            texts.append(typeset(f"${symbols.of_edge(diagram, source, target)}$", size=16 if fewer == 1 else 14))
        else:
            weight = diagram.columns[at].weight(source.place, target.place)
            texts.append(typeset(symbols.given(weight, diagram.decimals), size=14 if fewer < 3 else 12))
    if fewer > 1 or max(sources, targets) > _MOST_UNTAGGED:
        return list(_tags([*arrows.values()], [replace(text, width=text.width + 8) for text in texts]))
    fractions = (0.67, 0.55, 0.4) if targets > 1 or diagram.is_slide_sized else (0.35, 0.25, 0.45)
    return [Note(text, _above(arrow, text, fractions)) for arrow, text in zip(arrows.values(), texts, strict=True)]


def _tags(arrows: list[Arrow], texts: list[Text]) -> Iterator[Note]:
    """Each tag goes where its edge is furthest from the other edges and tags. Those with the least room go first."""
    starts, ends = (np.array([arrow.points[end] for arrow in arrows]) for end in (0, -1))
    fractions = np.linspace(0.15, 0.85, 36)[:, None]
    spots = starts[:, None] + (ends - starts)[:, None] * fractions  # [edge, fraction, x or y]
    sizes = np.array([(text.width, text.height) for text in texts])
    slopes = abs((ends - starts)[:, 1] / (ends - starts)[:, 0])
    reaches = (sizes[:, 1:] + sizes[:, :1] * slopes) / 2  # [tag, edge]: how near that edge may pass the tag's centre
    gaps = abs(spots[:, None, :, 1] - spots[:, :, 1]) - reaches[..., None]
    gaps[np.diag_indices(len(arrows))] = _ROOM_ENOUGH
    room = gaps.min(axis=1)
    for at in np.argsort(room.max(axis=1), kind="stable"):
        choices = spots[at, np.argsort(-room[at].round(), kind="stable")]
        yield Note(texts[at], [(x, y) for x, y in choices.tolist()], "weight", on_lines=True)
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
            given = at == 0 or unit.place == BIAS
            if column.values is None or ("inputs" if given else "activations") not in diagram.values:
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
            if given and diagram.is_slide_sized:
                corners = [(x + side * (radius + text.width / 2), y - 27) for side in (1, -1)]
                spots = chain(corners, spots)
            scene.notes.append(Note(text, spots, prompt=None if given else ""))


def _passing(diagram: Diagram, at: int, value: float) -> str:
    """A value as it leaves column `at`."""
    return symbols.signal((symbols.computed if at else symbols.given)(value, diagram.decimals))


def _net_input(column: Column, place: int) -> str:
    assert column.net_inputs is not None and column.z_decimals is not None
    return symbols.computed(float(column.net_inputs[place]), int(column.z_decimals[place]))


def write_sums(scene: Scene, diagram: Diagram, layout: Layout) -> None:
    """Beside a lone neuron, as on the slide; for more neurons, in a list under the figure."""
    lines = [
        (kind, *write(diagram, unit))
        for at in range(1, diagram.last + 1)
        for unit in diagram.neurons(at)
        for kind, write in (("sums", _sum), ("functions", _function))
        if kind in diagram.values
    ]
    if diagram.is_one_neuron:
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


def _sum(diagram: Diagram, unit: Unit) -> tuple[Text, str]:
    column, before, decimals = diagram.columns[unit.column], diagram.columns[unit.column - 1], diagram.decimals
    assert before.passed_on is not None and column.net_inputs is not None
    rows = [row for row in before.rows if row != BIAS] + [BIAS] * column.biased
    terms, exact = [], True
    for row in rows:
        if row is None:
            terms.append("…")
            continue
        value, weight = 1.0 if row == BIAS else float(before.passed_on[row]), column.weight(row, unit.place)
        left, right = _passing(diagram, unit.column - 1, value), symbols.given(weight, decimals)
        exact = exact and (column.is_worked or (symbols.is_exact(left, value) and symbols.is_exact(right, weight)))
        terms.append(rf"(\text{{{left}}} \cdot \text{{{right}}})")
    z, total = float(column.net_inputs[unit.place]), _net_input(column, unit.place)
    chunks = [" + ".join(terms[start : start + _TERMS_A_LINE]) for start in range(0, len(terms), _TERMS_A_LINE)]
    name = symbols.of_unit(diagram, "z", unit)
    ending = (
        rf"{'=' if exact and symbols.is_exact(total, z, 1e-12 if column.is_worked else 3e-7) else '≈'} \text{{{total}}}"
    )
    return typeset(f"${name} = " + "$\n$\\quad +\\,".join(chunks) + f" {ending}$"), f"${name} =$"


def _function(diagram: Diagram, unit: Unit) -> tuple[Text, str]:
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
    return typeset(f"${name} =$", function, argument + ending), f"${name} =$"
