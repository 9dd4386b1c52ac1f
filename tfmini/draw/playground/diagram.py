"""The lecture's neuron diagram, taken apart into what stays and what training changes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.figure import Figure
from tfmini.draw.neuronview import neurons
from tfmini.draw.neuronview.diagram import BIAS, Edge, Unit
from tfmini.draw.neuronview.wiring import Wiring, read_wiring
from tfmini.draw.playground.script import Edit
from tfmini.draw.scene import Arrow, Circle, Group, Item, Label, Leaf, Polygon, Scene, leaves
from tfmini.draw.text import Name, typeset
from tfmini.errors import ArgumentError, GraphError
from tfmini.network import Network

MOST_DRAWN = 16  # units in a layer; a wider one is folded
MOST_PARAMETERS = 200_000
HALF_STRENGTH = 1.5  # the weight whose edge has half of the full width
_STUB = 28  # the length of the arrows into the inputs and out of the outputs
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def wiring_of(network: Any) -> Wiring:
    """The network's layers as columns of units, or the reason why a playground cannot show it."""
    if not isinstance(network, Network):
        raise ArgumentError(
            f"network must be a tf.Network, not {network!r:.60}; tf.Network.from_model converts other libraries' models"
        )
    ends = [*network.model.inputs, *network.model.outputs]
    if [len(node.shape or ()) for node in ends] != [2, 2] or network.input_ends[0].vocabulary:
        raise GraphError(
            "a playground shows a network from one table of numbers to one output, and this one takes pictures, "
            "sequences or several tables, or has several outputs; tf.draw.layers draws any network"
        )
    if network.parameter_count > MOST_PARAMETERS:
        raise ArgumentError(
            f"a playground takes {MOST_PARAMETERS:,} parameters at most, and this network has "
            f"{network.parameter_count:,}"
        )
    wiring = read_wiring(network, None, None)
    if any(stage.neurons and stage.neurons.weights not in network.parameters for stage in wiring.stages):
        raise GraphError("in a playground, each layer must have weights of its own, as L.Dense has")
    return wiring


def subscripted(letter: str, place: int, count: int) -> str:
    """As in x₂, or plain x if there is only one."""
    return letter + str(place + 1).translate(_SUBSCRIPTS) * (count > 1)


class LiveDiagram:
    """`circles` and `edges` are the units and the weights, and `backdrop` is all the rest."""

    def __init__(self, network: Network, target_names: list[str] | None) -> None:
        self.network, self.wiring = network, wiring_of(network)
        inputs, outputs = self.wiring.stages[0].size, network.heads[0].units
        self.features = network.feature_names or [subscripted("x", at, inputs) for at in range(inputs)]
        self.outputs = target_names or [subscripted("ŷ", at, outputs) for at in range(outputs)]
        if network.classes is not None:  # which for several outputs of numbers are the names of y's columns
            is_chance = network.heads[0].kind in ("sigmoid", "softmax")
            words = "P({})" if is_chance else "{}" if target_names else "score({})"
            self.outputs = [words.format(label) for label in network.classes[-outputs:]]
        figure = self.drawn(weights="lines", features=[], classes=[])
        self.diagram = diagram_of(figure)

        self.circles: dict[Unit, Circle] = {}
        arrows: dict[Edge, Arrow] = {}
        backdrop: list[Item] = []
        for item in _narrowed(figure.scene):
            key: Any = item.key
            if isinstance(item, Circle) and key.place != BIAS:
                self.circles[key] = item
            elif isinstance(item, Arrow) and key and isinstance(key[1], Unit) and key[1].column in self.diagram.dense:
                arrows[key] = item
            elif not isinstance(item, Label) or str(item.text) == "⋮":
                backdrop.append(item)
        self.arrows = {edge: arrows[edge] for at in self.diagram.dense for edge in self.diagram.edges(at)}
        self.units, self.edges = list(self.circles), list(self.arrows)
        backdrop += self._end_names()
        whole = Group([*backdrop, *self.circles.values()]).bounds
        self.backdrop = Scene(figure.scene.title, figure.scene.description, backdrop, canvas=whole)

        # Where each edge's weight lies, among all of the network's numbers in a row.
        sizes = [np.prod(parameter.shape, dtype=int) for parameter in network.model.parameters]
        starts = dict(zip(network.parameters, np.cumsum([0, *sizes]).tolist(), strict=False))
        places = [self._variable_and_place(edge) for edge in self.edges]
        self._places = [starts[node] + np.ravel_multi_index(place, node.shape) for node, place in places]

    def drawn(self, **options: Any) -> Figure:
        return neurons(self.network, max_units=MOST_DRAWN, bias=True, style="layers", **options)

    def _end_names(self) -> Iterator[Label]:
        """A large diagram is shown small, so its names are larger. Each has one line, or it would touch the next."""
        whole = Group([*self.circles.values()]).bounds
        size = round(max(16, whole.height / 27, whole.width / 40))
        for unit, circle in self.circles.items():
            if side := {0: -1, self.diagram.last: 1}.get(unit.column):
                text = typeset(Name(shortened(self.name(unit), 20)), size=size)
                yield Label(circle.x + side * (circle.radius + _STUB + 6 + text.width / 2), circle.y, text)

    def _variable_and_place(self, edge: Edge) -> tuple[Any, tuple[int, ...]]:
        source, target = edge
        layer: Any = self.wiring.stages[target.column].neurons
        if source.place == BIAS:
            return layer.bias, (target.place,)
        return layer.weights, (self.diagram.row(source, target.column), target.place)

    def weights(self) -> Array:
        """That of each edge."""
        return np.concatenate([values.ravel() for values in self.network.model.get_values()])[self._places]

    def edit(self, edge: int, value: float) -> Edit:
        """What gives an edge this weight."""
        node, place = self._variable_and_place(self.edges[edge])
        is_weight = len(place) == 2
        alike = [own for one, own in self.network.model.parameters.items() if one.is_weight == is_weight]
        return Edit("weights" if is_weight else "biases", alike.index(node), place, value)

    def name(self, unit: Unit) -> str:
        if unit.place == BIAS:
            return "+1"
        if unit.column in (0, self.diagram.last):
            return (self.outputs if unit.column else self.features)[unit.place]
        return f"unit {unit.place + 1} of hidden layer {unit.column}"


def _narrowed(scene: Scene) -> list[Leaf]:
    """The scene without its legend, and with its columns closer together, since it shares the screen with the plot."""
    items = list(leaves(item for item in scene.items if not (isinstance(item, Group) and item.name == "legend")))
    sides = sorted({x for item in items if isinstance(item, Circle) for x in (item.bounds.left, item.bounds.right)})
    lengths = np.diff(sides)
    lengths[1::2] = np.minimum(lengths[1::2], 50 + 0.4 * lengths[1::2])
    stub = sides[0] - min(item.bounds.left for item in items if isinstance(item, Arrow))
    old, new = [sides[0] - stub, *sides, sides[-1] + stub], np.cumsum([0, _STUB, *lengths, _STUB])
    for item in items:
        if isinstance(item, Arrow | Polygon):
            item.points = [(float(np.interp(x, old, new)), y) for x, y in item.points]
        else:
            item.x = float(np.interp(item.x, old, new))
    return items


def shortened(name: str, most: int) -> str:
    name = " ".join(name.split())
    return name if len(name) <= most else name[: most - 1] + "…"


def strengths(weights: Array) -> Array:
    """From −1 to 1, on a scale that stays the same while the weights grow."""
    return weights / (abs(weights) + HALF_STRENGTH)


def diagram_of(figure: Figure) -> Any:
    return figure.view.diagram  # type: ignore[attr-defined]
