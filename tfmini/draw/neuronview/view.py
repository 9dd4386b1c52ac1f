"""The neuron view: columns of circles, joined by their weights."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from tfmini.draw.marks import capsule, dotted_box
from tfmini.draw.neuronview import shading, symbols, targets, workings
from tfmini.draw.neuronview.annotations import annotate, end_name
from tfmini.draw.neuronview.diagram import BIAS, Diagram, Unit
from tfmini.draw.neuronview.layout import Layout, edge_ends, lay_out
from tfmini.draw.scene import DOTTED, Arrow, Bounds, Circle, Group, Item, Label, Scene
from tfmini.draw.text import Name, fitted, typeset

_CAPSULE_WIDTH = 63


@dataclass
class NeuronView:
    diagram: Diagram

    def select(self, target: object) -> list[Hashable]:
        return targets.select(self.diagram, target)

    def scene(self, spread: float) -> Scene:
        diagram, layout = self.diagram, lay_out(self.diagram, spread)
        scene = Scene(*describe(diagram))
        self._add_stubs(scene, layout)
        workings.write_values(scene, diagram, layout)
        for at in range(1, diagram.last + 1):
            self._add_edges(scene, layout, at)
        for at in range(diagram.last + 1):
            self._add_column(scene, layout, at)
            self._add_regions(scene, layout, at)
        annotate(scene, diagram, layout)
        self._add_legend(scene)
        workings.write_sums(scene, diagram, layout)
        return scene

    @property
    def _line(self) -> float:
        return 2.3 if self.diagram.style == "classical" else 1

    @cached_property
    def _largest_weight(self) -> float:
        edges = (edge for at in range(1, self.diagram.last + 1) for edge in self.diagram.edges(at))
        return shading.extent(self.diagram.columns[b.column].weight(a.place, b.place) for a, b in edges)

    @cached_property
    def _fills(self) -> dict[Unit, float]:
        return {
            unit: float(column.values[unit.place])
            for at, column in enumerate(self.diagram.columns)
            if at and column.values is not None and "fill" in self.diagram.values
            for unit in self.diagram.neurons(at)
            if not column.is_dropped(unit.place)
        }

    @cached_property
    def _largest_value(self) -> float:
        return shading.extent([1, *self._fills.values()])

    def _full_fill(self, at: int) -> float:
        """Probabilities have a scale of their own, or a large relu would make the winning class look faint."""
        is_probability = at == self.diagram.last and self.diagram.columns[at].activation in ("softmax", "sigmoid")
        return 1 if is_probability else self._largest_value

    def _add_stubs(self, scene: Scene, layout: Layout) -> None:
        lengths = (56.5, 75.5) if self.diagram.style == "classical" else (59.5, 59.5)
        for at, direction, length in zip((0, self.diagram.last), (-1, 1), lengths, strict=True):
            names = self.diagram.columns[at].names
            for unit in self.diagram.neurons(at):
                x, y = layout.centres[unit]
                near, far = (x + direction * layout.radius, y), (x + direction * (layout.radius + length), y)
                ends = (unit, None) if at else (None, unit)
                scene.items.append(Arrow([near, far][::direction], width=self._line, ends=ends))
                if names:
                    scene.notes.append(end_name(names[unit.place], far, direction))

    def _add_edges(self, scene: Scene, layout: Layout, at: int) -> None:
        diagram = self.diagram
        arrows = {
            edge: Arrow(edge_ends(diagram, layout, *edge), width=self._line, key=edge, ends=edge)
            for edge in diagram.edges(at)
        }
        if diagram.weights == "lines":
            for (source, target), arrow in arrows.items():
                shading.weigh(arrow, diagram.columns[at].weight(source.place, target.place), self._largest_weight)
        elif diagram.weights:
            scene.notes += workings.weight_notes(diagram, arrows, at)
        for (source, _), arrow in arrows.items():
            if diagram.columns[at - 1].is_dropped(source.place):
                arrow.role, arrow.dash, arrow.width = "unused", DOTTED, self._line
        strongest_last = sorted(arrows.values(), key=lambda arrow: arrow.width)
        scene.items.append(Group([*strongest_last], f"weights {at}"))

    def _add_column(self, scene: Scene, layout: Layout, at: int) -> None:
        items: list[Item] = []
        for row, y in zip(self.diagram.columns[at].rows, layout.rows[at], strict=True):
            if row is None:
                items.append(Label(layout.xs[at], y, typeset("⋮", size=32)))
                continue
            unit = Unit(at, row)
            role, label = self._role_and_label(unit)
            role = "unused" if self.diagram.columns[at].is_dropped(row) else role
            size = 16 if isinstance(label, Name) else 20
            text = fitted(label, diameter=2 * layout.radius, size=size, wrap=2 * layout.radius - 12)
            circle = Circle(layout.xs[at], y, layout.radius, role, text, unit)
            items.append(
                shading.fill(circle, self._fills[unit], self._full_fill(at)) if unit in self._fills else circle
            )
        scene.items.append(Group(items, f"layer {self.diagram.number(at)}"))

    def _role_and_label(self, unit: Unit) -> tuple[str, str]:
        diagram = self.diagram
        if unit.place == BIAS:
            return "input", "+1"
        index = f"_{{{symbols.subscript(diagram, unit)}}}"
        if unit.column == 0:
            return "input", f"$x{index}$"
        labels = {
            "activation": f"${symbols.of_unit(diagram, 'a', unit)}$",
            "prediction": rf"$\hat y{index if diagram.columns[-1].size > 1 else ''}$",
            "function": symbols.function(diagram.columns[unit.column].activation),
        }
        return "output" if diagram.is_output(unit.column) else "neuron", labels[diagram.label_of(unit.column)]

    def _add_regions(self, scene: Scene, layout: Layout, at: int) -> None:
        """The frames for marking this column and the weights before it."""
        if self.diagram.style == "classical":
            neurons = [Bounds.at(*layout.centres[unit], 0, 0) for unit in self.diagram.neurons(at)]
            scene.regions["layer", at] = dotted_box(Bounds.around(neurons).grown(layout.radius + 7))
        else:
            bounds = _upright(layout, layout.xs[at], [at])
            if self.diagram.values & {"inputs", "activations"}:  # take in the value over the first circle
                bounds = bounds._replace(top=min(bounds.top, layout.column(at).top - 36))
            scene.regions["layer", at] = capsule(bounds)
        if at:
            x, gap = (layout.xs[at - 1] + layout.xs[at]) / 2, layout.xs[at] - layout.xs[at - 1] - 2 * layout.radius
            if self.diagram.style == "classical" or self.diagram.labels_weights:
                both = Bounds.around([layout.column(at - 1), layout.column(at)])
                scene.regions["weights", at] = dotted_box(Bounds.at(x, both.centre[1], gap - 16, both.height - 10))
            else:
                scene.regions["weights", at] = capsule(_upright(layout, x, [at - 1, at]))

    def _add_legend(self, scene: Scene) -> None:
        legends = [shading.weight_legend(self._largest_weight)] if self.diagram.weights == "lines" else []
        if self._fills:
            is_signed = any(value < 0 for value in self._fills.values())
            legends.append(shading.fill_legend("activation", self._largest_value, is_signed))
            if self._full_fill(self.diagram.last) != self._largest_value:
                legends.append(shading.fill_legend("output", 1, signed=False))
        for row in filter(None, [legends[:2], legends[2:]]):
            scene.panels.append(("below", shading.side_by_side(row, 24, "legend")))


def _upright(layout: Layout, x: float, columns: list[int]) -> Bounds:
    """As tall as `columns`. The slides give three units the capsule of the four beside them."""
    tall = Bounds.around(map(layout.column, columns))
    whole = Bounds.around(map(layout.column, range(len(layout.xs))))
    if max(len(layout.rows[at]) for at in columns) == 3 and max(map(len, layout.rows)) == 4:
        tall = whole
    return Bounds.at(x, tall.centre[1], _CAPSULE_WIDTH, max(tall.height, _CAPSULE_WIDTH))


def describe(diagram: Diagram) -> tuple[str, str]:
    """The title and description that a screen reader speaks."""
    sizes = [column.letter or str(column.size) for column in diagram.columns]
    inputs = f"{sizes[0]} input{'s' * (sizes[0] != '1')}"
    if diagram.is_one_neuron:
        return "A neuron", f"One {diagram.columns[1].activation} neuron with {inputs}."
    layers = [
        f"{size} {column.activation} unit{'s' * (size != '1')}"
        for size, column in zip(sizes[1:], diagram.columns[1:], strict=True)
    ]
    return f"A {'-'.join(sizes)} neural network", f"Fully connected, left to right: {', '.join([inputs, *layers])}."
