"""The neuron view: columns of circles, joined by their weights."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from tfmini.draw.neuronview import cost, shading, symbols, tables, targets, workings
from tfmini.draw.neuronview.annotations import annotate, end_name
from tfmini.draw.neuronview.buildups import lay_out_among
from tfmini.draw.neuronview.diagram import BIAS, Diagram, Unit
from tfmini.draw.neuronview.layout import Layout, arc, edge_ends
from tfmini.draw.neuronview.running import Run
from tfmini.draw.scene import Arrow, Bounds, Box, Circle, Group, Item, Label, Note, Scene, raster
from tfmini.draw.scene.marks import brace, capsule, dotted_box
from tfmini.draw.scene.placement import along
from tfmini.draw.text import Name, counted, fitted, times, typeset

_CAPSULE_WIDTH, _PICTURE = 63, 130
_LOOKS = {"sum": ("reduction", "+"), "batch norm": ("function", "BN"), "copy": ("structure", "=")}  # role and label


@dataclass
class NeuronView:
    diagram: Diagram
    run: Run | None = None  # that the numbers come from
    peers: tuple[Diagram, ...] = ()  # all those of its build-up

    def select(self, target: object) -> list[Hashable]:
        return targets.select(self.diagram, target)

    def scene(self, spread: float) -> Scene:
        diagram, layout = self.diagram, lay_out_among(self.diagram, self.peers, spread)
        scene = Scene(*describe(diagram))
        self._add_stubs(scene, layout)
        workings.write_values(scene, diagram, layout)
        if diagram.costs:
            cost.add_cost(scene, diagram, layout, self._line)
            (cost.write_deltas if diagram.gradients != "symbols" else cost.write_symbols)(scene, diagram, layout)
        for at in diagram.layers:
            self._add_edges(scene, layout, at)
        for source, target in diagram.skips:
            self._add_skip(scene, layout, source, target)
        for at in range(diagram.last + 1):
            self._add_column(scene, layout, at)
            self._add_regions(scene, layout, at)
        annotate(scene, diagram, layout)
        self._add_legend(scene)
        if diagram.weights == "table" or diagram.has_gradients_aside:
            scene.panels.insert(0, tables.panel(diagram))
        workings.write_sums(scene, diagram, layout)
        return scene

    @property
    def _line(self) -> float:
        return 2.3 if self.diagram.style == "classical" else 1.6 if self.diagram.gradients == "edges" else 1

    @cached_property
    def _largest_weight(self) -> float:
        diagram = self.diagram
        return shading.extent(diagram.weight(*edge) for at in diagram.dense for edge in diagram.edges(at))

    @cached_property
    def _fills(self) -> dict[Unit, float]:
        return {
            unit: float(column.values[unit.place])
            for at, column in enumerate(self.diagram.columns)
            if column.sources and column.values is not None and "fill" in self.diagram.values
            for unit in self.diagram.neurons(at)
            if not column.is_dropped(unit.place)
        }

    @cached_property
    def _largest_value(self) -> float:
        return shading.extent([1, *self._fills.values()])

    def _full_fill(self, at: int) -> float:
        """Probabilities have a scale of their own, or a large relu would make the winning class look faint."""
        is_probability = at in self.diagram.ends and self.diagram.columns[at].activation in ("softmax", "sigmoid")
        return 1 if is_probability else self._largest_value

    def _add_stubs(self, scene: Scene, layout: Layout) -> None:
        diagram = self.diagram
        before, after = (56.5, 75.5) if diagram.style == "classical" else (59.5, 59.5)
        ends = [] if diagram.costs else [at for at in diagram.ends if not diagram.users(at)]
        for at in (*diagram.inputs, *ends):
            column, direction = diagram.columns[at], 1 if at in ends else -1
            if column.image is not None:
                self._add_picture(scene, layout, at)
                continue
            length = after if at in ends else 0 if diagram.has_gradient_numbers else before
            for unit in diagram.neurons(at):
                x, y = layout.centres[unit]
                near, far = (x + direction * layout.radius, y), (x + direction * (layout.radius + length), y)
                if length:
                    joins = (unit, None) if at in ends else (None, unit)
                    scene.items.append(Arrow([near, far][::direction], width=self._line, ends=joins))
                if column.names:
                    scene.notes.append(end_name(column.names[unit.place], far, direction))

    def _add_picture(self, scene: Scene, layout: Layout, at: int) -> None:
        """The image whose pixels are these inputs, with a brace that spans them."""
        pixels, ys = self.diagram.columns[at].image, [layout.centres[unit][1] for unit in self.diagram.neurons(at)]
        assert pixels is not None
        x, (rows, columns) = layout.xs[at] - layout.radius - 12, pixels.shape[:2]
        spanning = brace((x, ys[0] - layout.radius), (x, ys[-1] + layout.radius), "left")
        width, height = (_PICTURE * side / max(rows, columns) for side in (columns, rows))
        frame = Bounds.at(spanning.bounds.left - 8 - width / 2, (ys[0] + ys[-1]) / 2, width, height)
        size = typeset(times(pixels.shape))
        outline = Box(*frame.centre, width, height, "note", line=0.5, corner=0)
        label = Label(frame.centre[0], frame.bottom + 14, size)
        scene.items.append(Group([raster.image(pixels, frame), outline, label, spanning], "image"))

    def _add_edges(self, scene: Scene, layout: Layout, at: int) -> None:
        diagram = self.diagram
        arrows = {
            edge: Arrow(edge_ends(diagram, layout, *edge), width=self._line, key=edge, ends=edge)
            for edge in diagram.edges(at)
        }
        is_weighted, tags = bool(arrows) and at in diagram.dense, []
        if is_weighted and diagram.gradients == "edges":
            tags = workings.gradient_tags(diagram, arrows, at)
        elif is_weighted and diagram.weights == "lines":
            for edge, arrow in arrows.items():
                shading.weigh(arrow, diagram.weight(*edge), self._largest_weight)
        elif is_weighted and diagram.labels_weights:
            scene.notes += workings.weight_notes(diagram, arrows, at)
        if arrows:
            strongest_last = sorted(arrows.values(), key=lambda arrow: arrow.width)
            scene.items += [Group([*strongest_last], f"weights {diagram.index(at)}"), *tags]

    def _add_skip(self, scene: Scene, layout: Layout, source: int, target: int) -> None:
        """One arc stands for all the values of a column."""
        diagram = self.diagram
        ends = diagram.neurons(source)[0], diagram.neurons(target)[0]
        points = arc(diagram, layout, source, target)
        scene.items.append(arrow := Arrow(points, key=("skip", source, target), ends=ends, head=9, curved=True))
        text = typeset("skip, to all units" if target in diagram.dense else "skip")
        scene.notes.append(Note(text, along(arrow, text, below=points[3][1] > points[0][1])))

    def _add_column(self, scene: Scene, layout: Layout, at: int) -> None:
        items: list[Item] = []
        for row, y in zip(self.diagram.columns[at].rows, layout.rows[at], strict=True):
            x = layout.xs[at]
            if row is None:
                items.append(Label(x, y, typeset("⋮", size=32)))
            elif self.diagram.is_dropped(unit := Unit(at, row)):
                reach = 0.707 * layout.radius
                items.append(Circle(x, y, layout.radius, "unused", key=unit))
                items += [
                    Arrow([(x - dx, y - reach), (x + dx, y + reach)], "unused", 2, head=0) for dx in (-reach, reach)
                ]
            else:
                role, label = self._role_and_label(unit)
                size = 16 if isinstance(label, Name) else 20
                text = fitted(label, diameter=2 * layout.radius, size=size, wrap=2 * layout.radius - 12)
                circle = Circle(x, y, layout.radius, role, text, unit)
                fill = self._fills.get(unit)
                items.append(circle if fill is None else shading.fill(circle, fill, self._full_fill(at)))
        scene.items.append(Group(items, f"layer {self.diagram.number(at)}"))

    def _role_and_label(self, unit: Unit) -> tuple[str, str]:
        diagram, column = self.diagram, self.diagram.columns[unit.column]
        if unit.place == BIAS or column.kind == "input":
            return "input", "+1" if unit.place == BIAS else f"${symbols.of_value(diagram, unit)}$"
        role, label = _LOOKS.get(column.kind) or ("neuron", symbols.function(column.activation))
        if diagram.label_of(unit.column) != "function":
            label = f"${symbols.of_value(diagram, unit)}$"
        return "output" if diagram.is_output(unit.column) else role, label

    def _add_regions(self, scene: Scene, layout: Layout, at: int) -> None:
        """The frames for marking this column and the weights before it."""
        if self.diagram.style == "classical":
            neurons = [layout.centres[unit] for unit in self.diagram.neurons(at)]
            scene.regions["layer", at] = dotted_box(Bounds.of_points(neurons).grown(layout.radius + 7))
        else:
            bounds = _upright(layout, layout.xs[at], [at])
            if self.diagram.values & {"inputs", "activations"}:  # take in the value over the first circle
                bounds = bounds._replace(top=min(bounds.top, layout.column(at).top - 36))
            scene.regions["layer", at] = capsule(bounds)
        if at in self.diagram.dense:
            before = self.diagram.neighbours(at)[0]
            x, gap = (layout.xs[before] + layout.xs[at]) / 2, layout.xs[at] - layout.xs[before] - 2 * layout.radius
            if self.diagram.style == "classical" or self.diagram.labels_weights:
                both = Bounds.around([layout.column(before), layout.column(at)])
                scene.regions["weights", at] = dotted_box(Bounds.at(x, both.centre[1], gap - 16, both.height - 10))
            else:
                scene.regions["weights", at] = capsule(_upright(layout, x, [before, at]))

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
    tall, stands_alone = Bounds.around(map(layout.column, columns)), len(set(layout.xs)) == len(layout.xs)
    if max(len(layout.rows[at]) for at in columns) == 3 and max(map(len, layout.rows)) == 4 and stands_alone:
        tall = layout.bounds
    return Bounds.at(x, tall.centre[1], _CAPSULE_WIDTH, max(tall.height, _CAPSULE_WIDTH))


def describe(diagram: Diagram) -> tuple[str, str]:
    """The title and description that a screen reader speaks."""
    sizes = [column.letter or column.size for column in diagram.columns]
    inputs = counted(sizes[0], "input")
    if diagram.is_one_neuron:
        return "A neuron", f"One {diagram.columns[1].activation} neuron with {inputs}."
    layers = [
        counted(size, f"{column.activation if column.kind == 'dense' else column.kind} unit")
        for size, column in zip(sizes[1:], diagram.columns[1:], strict=True)
    ]
    if not diagram.is_chain:
        return "A neural network that branches or normalises", f"In order: {', '.join([inputs, *layers])}."
    return (
        f"A {'-'.join(map(str, sizes))} neural network",
        f"Fully connected, left to right: {', '.join([inputs, *layers])}.",
    )
