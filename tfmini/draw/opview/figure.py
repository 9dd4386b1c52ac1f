"""`draw.graph`: the graph as it was written, one circle for each op."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

from tfmini.draw.arguments import check_shapes, checked_decimals, one_of
from tfmini.draw.figure import Figure
from tfmini.draw.opview.annotations import annotate
from tfmini.draw.opview.diagram import Collapse, Diagram, Link, minimised_losses
from tfmini.draw.opview.goals import set_goal
from tfmini.draw.opview.letters import lettered_shapes
from tfmini.draw.opview.numbers import NO_NUMBERS, work_out
from tfmini.draw.opview.scenario import read_scenario
from tfmini.draw.opview.turning import TURNS
from tfmini.draw.opview.view import OpView
from tfmini.draw.scene import Side
from tfmini.draw.scene.marks import MarkStyle
from tfmini.draw.text import shape_text
from tfmini.draw.themes import Theme
from tfmini.errors import ArgumentError
from tfmini.graph import Node
from tfmini.graph.shapes import Shape
from tfmini.runtime import Session


def graph(
    model: Any,
    session: Session | None = None,
    inputs: Any = None,
    *,
    feed_dict: Mapping[Any, Any] | None = None,
    shapes: bool | Literal["numbers", "letters"] = False,
    gradients: bool = False,
    target: Any = None,
    output: Any = None,
    loss: Any = None,
    derivatives: bool = True,
    decimals: int | None = None,
    fold_constants: bool = False,
    direction: str = "right",
    collapse: Collapse = None,
    theme: str | Theme = "lecture",
) -> Figure:
    """Draw a graph as it was written, one circle for each op.

    >>> tf.draw.graph(a).mark((x, None), "X: {letters}").mark(a, "$a = f(z)$")

    model:     a node or several, with all that they need; a whole Graph; or whatever `draw.neurons` takes.
    session:   holds the variables. With it, or with anything fed, each edge shows its value; nothing in it changes.
    inputs:    one observation for the only placeholder that `feed_dict` leaves unfed, or else a dict of feeds.
    feed_dict: values for placeholders, as for `Session.run`.
    shapes:    write each edge's shape, in "numbers" (or True) or in "letters", as [n × m].
    gradients: backpropagation: gradients run back under the edges, and local derivatives stand under the nodes.
    target:    the right answer for `inputs`, as a class or as numbers. The graph then ends in the cost J.
    output:    a class, or a position from 0. The graph then ends in that one output. With neither of these, the
               gradients of several outputs are those of their sum.
    loss:      for `target`: a name or a function, as for `fit`.
    derivatives: False leaves out the local derivatives.
    decimals:  round each number to so many, up to 8. By default each has 3 significant digits, or more if need be.
    fold_constants: write a plain number in the gate that takes it, as in +1 or 1/x.
    direction: in which values flow: "right", "down", "up" or "left".
    collapse:  the name scopes to draw as one box each: their names, True for all, or False for none. By default these
               are losses, the gradients and optimiser of a training step, and more as a picture passes 60 nodes.
               The most that can be drawn is 500 nodes and 1,000 arrows.
    theme:     "lecture", "high_contrast", "dark", "transparent" or a tf.draw.Theme.

    An op with no name shows its sign, if it has one. The step of a `tf.scan` is drawn under the graph.
    Where the order of an op's inputs matters, their arrows say 1st and 2nd.

    `mark` and `callout` take a node, a layer, the name of a node or scope, a list for a group, or a pair (from, to)
    for an edge, in which None means any node. In the caption of an edge, {letters} and {numbers} stand for its shape.
    """
    check_shapes(shapes)
    one_of("direction", direction, TURNS)
    decimals = checked_decimals(decimals)
    scenario = read_scenario(model, session, feed_dict, inputs)
    set_goal(scenario, target, output, loss)
    losses = minimised_losses(scenario.outputs)
    diagram = Diagram(scenario.outputs, collapse, losses, fold_constants=fold_constants)
    scenario.outputs += losses
    wants_values = gradients or bool(scenario.feeds) or (session is not None and not scenario.unfed)
    numbers = work_out(diagram, scenario, gradients, decimals) if wants_values else NO_NUMBERS
    if numbers.backprop and not numbers.backprop.vjps:
        raise ArgumentError(f"{scenario.outputs[0]} has no gradient to draw; give a loss or another node of floats")
    annotations = annotate(diagram, shapes, numbers, derivatives)
    view = OpView(diagram, annotations, annotations.room, direction)
    return OpFigure(view, theme, numbers.remarks, sizes=numbers.shapes(diagram.nodes))


@dataclass(frozen=True, repr=False, eq=False)
class OpFigure(Figure):
    __doc__ = Figure.__doc__
    view: OpView
    _: KW_ONLY
    sizes: dict[Node, Shape]

    def _marked(self, target: object, caption: str | None, side: Side | None, style: MarkStyle) -> Self:
        if caption is not None and any(field in str(caption) for field in ("{letters}", "{numbers}")):
            nodes = {key.node if isinstance(key, Link) else key for key in self._keys(target)}
            if len(nodes) > 1 or not isinstance(node := nodes.pop(), Node):
                raise ArgumentError(f"{caption!r} asks for a shape, so mark one node, or the edges that leave one")
            caption = caption.replace("{numbers}", shape_text(self.sizes[node]))
            caption = caption.replace("{letters}", shape_text(lettered_shapes(self.view.diagram.nodes)[node]))
        return super()._marked(target, caption, side, style)
