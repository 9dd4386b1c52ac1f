"""Words around the columns: l, a, W and z, the names at both ends, sizes, and the list of shapes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from tfmini.draw.neuronview import symbols
from tfmini.draw.neuronview.diagram import BIAS, Diagram
from tfmini.draw.neuronview.layout import Layout
from tfmini.draw.scene import Group, Label, Note, Point, Scene
from tfmini.draw.scene.placement import beside
from tfmini.draw.text import Name, counted, number, times, typeset

ANNOTATIONS = ("layers", "activations", "weights", "net_inputs", "functions", "sizes", "shapes")


def annotate(scene: Scene, diagram: Diagram, layout: Layout) -> None:
    def write(tex: str, spots: Iterator[Point]) -> None:
        scene.notes.append(Note(typeset(f"${tex}$", size=16), spots))

    for at, (x, ys) in enumerate(zip(layout.xs, layout.rows, strict=True)):
        if "activations" in diagram.annotate:
            write(symbols.of_layer(diagram, "a", at), _drifting(x, ys[0] - layout.radius - 14, 0, -5))
        if "net_inputs" in diagram.annotate and at in diagram.layers:
            write(symbols.of_layer(diagram, "z", at), _at_corner(x, ys[0] - 30, -1))
        if "layers" in diagram.annotate:
            write(symbols.of_layer(diagram, "l", at), _at_corner(x, ys[-1] + 35, 1))
    for at in diagram.dense if "weights" in diagram.annotate else ():
        before = diagram.neighbours(at)[0]
        left, right = layout.rows[before][0], layout.rows[at][0]
        x = (layout.xs[before] + layout.xs[at]) / 2 + 9 * ((right > left) - (right < left))
        y = max((left + right) / 2 - 38 - abs(left - right) / 8 * (abs(left - right) > 40), min(left, right) - 20)
        write(symbols.of_weights(diagram, at), _drifting(x, y, 0, -5))
    for at in range(diagram.last + 1):
        _heading(scene, diagram, layout, at)
    if "shapes" in diagram.annotate:
        text = typeset("\n".join(_shapes(diagram)), size=16)
        scene.panels.append(("right", Group([Label(0, 0, text, align="left")], "shapes")))


def end_name(name: str, stub_end: Point, direction: int) -> Note:
    """A feature's name before its arrow (`direction` −1), or a class's after its arrow (1)."""
    text = typeset(symbols.wrapped(name, 24))
    return Note(text, _drifting(stub_end[0] + direction * (text.width / 2 + 7), stub_end[1], 6 * direction, 0))


def _drifting(x: float, y: float, dx: float, dy: float, steps: int = 24) -> Iterator[Point]:
    return ((x + step * dx, y + step * dy) for step in range(steps))


def _at_corner(x: float, y: float, outwards: int) -> Iterator[Point]:
    """Left of a column's end, as on the slides; or right of it, where steep edges leave no room on the left."""
    yield from _drifting(x - 38, y, 0.5, 3 * outwards, steps=5)
    yield from _drifting(x + 41, y, -0.5, 3 * outwards, steps=5)
    yield from _drifting(x - 38, y, 2, 5 * outwards, steps=14)


def _heading(scene: Scene, diagram: Diagram, layout: Layout, at: int) -> None:
    """How many units a column has, their function, and what is done to their values on the way out.

    It stands under the column; or over it where there are +1 nodes, which it would seem to name.
    """
    column = diagram.columns[at]
    lines: list[str] = [symbols.wrapped(column.title, 14)] if column.title else []
    if column.folded or "sizes" in diagram.annotate:
        count = f"${column.letter}$" if column.letter else column.size
        noun = "input" if at in diagram.inputs else "output" if column.is_end else "unit"
        lines.append(counted(count, noun))
    # Numbers cannot be followed without the function, so it is named here if the circles do not name it.
    is_named = "functions" in diagram.annotate or (diagram.values and diagram.label_of(at) != "function")
    if column.kind == "batch norm" or (column.kind == "sum" and diagram.label_of(at) != "function"):
        lines.append(column.kind)
    if is_named if column.kind == "dense" else column.activation != "linear":
        lines.append(Name("then " * (column.kind != "dense") + column.activation.replace("_", " ")))
    lines += ["frozen"] * (column.frozen and diagram.learning_rate is not None)
    for step in column.afterwards:
        is_drawn = step == "dropout" and column.dropout_rate
        lines.append(f"{number(100 * column.dropout_rate)}% dropout" if is_drawn else f"then {step}")
    if lines:
        text = typeset(*[part for line in lines for part in ("\n", line)][1:])
        text, bounds = replace(text, width=text.width + 10), layout.column(at)
        is_over = any(BIAS in one.rows for one in diagram.columns) or diagram.cost is not None or layout.has_below(at)
        sign, end = (-1, bounds.top) if is_over else (1, bounds.bottom)
        spots = _drifting(layout.xs[at], end + sign * (text.height / 2 + 6), 0, 4 * sign, steps=24 if is_over else 9)
        scene.notes.append(Note(text, chain(spots, beside(bounds, text, ["above" if is_over else "below"]))))


def _shapes(diagram: Diagram) -> Iterator[str]:
    sizes = [f"${column.letter}$" if column.letter else str(column.size) for column in diagram.columns]
    in_rows = diagram.notation == "round"
    for at in diagram.inputs:
        yield f"$X$ is [$n$ × {sizes[at]}]" if in_rows else f"$X$ is [{sizes[at]} × $m$]"
    for at in diagram.dense:
        index, bias = symbols.raised(diagram, diagram.index(at)), diagram.bias_of(at)
        shape = [" + ".join(sizes[source] for source in diagram.columns[at].sources), sizes[at]]
        yield f"$W{index}$ is [{times(shape[::-1] if diagram.notation == 'ng' else shape)}]"
        if diagram.columns[at].biased and bias in diagram.units[bias.column]:
            yield f"$b{index}$ is [{sizes[at]}{'' if in_rows else ' × 1'}]"
