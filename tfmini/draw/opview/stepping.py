"""`draw.steps` in the op view: a run, one node at a time, and then its gradients on the way back."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from tfmini.draw.arguments import check_shapes, checked_decimals, one_of
from tfmini.draw.figure import Figure
from tfmini.draw.opview.annotations import annotate
from tfmini.draw.opview.diagram import Collapse, Diagram, drawn_needs, is_drawn
from tfmini.draw.opview.glyphs import Glyph
from tfmini.draw.opview.goals import set_goal
from tfmini.draw.opview.moments import Moment, backward_moments, forward_moments
from tfmini.draw.opview.numbers import work_out
from tfmini.draw.opview.scenario import Scenario, read_scenario
from tfmini.draw.opview.turning import TURNS
from tfmini.draw.opview.view import OpView
from tfmini.draw.player import Frame, Player
from tfmini.draw.scene import DOTTED, Arrow, Bounds, Box, Circle, Group, Item, Label, Note, Scene, leaves
from tfmini.draw.scene.placement import beside, place_notes
from tfmini.draw.text import typeset
from tfmini.draw.themes import Theme
from tfmini.errors import GraphError
from tfmini.graph import Node, topological_order
from tfmini.runtime import Session

_MOST_STEPPED, _MOST_UNUSED = 100, 20
_RING, _SUM_HEIGHT = 6, 22


def op_steps(
    model: Any,
    session: Session | None = None,
    inputs: Any = None,
    *,
    feed_dict: Mapping[Any, Any] | None = None,
    shapes: bool | str = False,
    gradients: bool = True,
    target: Any = None,
    output: Any = None,
    loss: Any = None,
    derivatives: bool = True,
    decimals: int | None = None,
    fold_constants: bool = False,
    direction: str = "right",
    unused: bool = True,
    collapse: Collapse = None,
    theme: str | Theme = "lecture",
) -> Player:
    """A node at a time, in topological order. `draw.steps` and `draw.graph` tell what the arguments mean."""
    check_shapes(shapes)
    one_of("direction", direction, TURNS)
    decimals = checked_decimals(decimals)
    scenario = read_scenario(model, session, feed_dict, inputs)
    set_goal(scenario, target, output, loss)
    apart = _unused(scenario, with_neighbours=unused)
    diagram = Diagram(scenario.outputs, collapse, unused=apart, fold_constants=fold_constants)
    if len(diagram.members) > _MOST_STEPPED:
        raise GraphError(
            f"this run has {len(diagram.members)} nodes to step through, and the limit is {_MOST_STEPPED}. "
            "Build its parts inside tf.name_scope, and collapse=True makes each one step"
        )
    numbers = work_out(diagram, scenario, gradients, decimals)
    moments = list(forward_moments(diagram, numbers, scenario))
    if numbers.backprop and numbers.backprop.vjps:
        moments += backward_moments(diagram, numbers.backprop, moments[-1])

    annotations = annotate(diagram, shapes, numbers, derivatives)
    room = annotations.room
    view = _Ringed(diagram, annotations, replace(room, under=room.under + _SUM_HEIGHT, apart=True), direction)
    stage = _Stage(view)
    return Player.of_scenes(map(stage.at, moments), theme, f"{stage.scene.title}, step by step")


def _unused(scenario: Scenario, with_neighbours: bool) -> list[Node]:
    """What a feed cuts off, and the rest of the forward computation that these nodes are part of."""
    needed, ancestors = set(scenario.needed), topological_order(scenario.outputs, drawn_needs)
    neighbours: dict[Node, list[Node]] = {}
    for node in scenario.outputs[0].graph.nodes.values() if with_neighbours else ():
        needs = drawn_needs(node)
        is_forward = node.forward is None and not (node.op.writes or node.is_group) and is_drawn(node)
        if is_forward and all(other in neighbours or not other.context.listed for other in needs):
            neighbours[node] = needs
            for other in needs:
                neighbours.setdefault(other, []).append(node)
    joined = [
        node for node in topological_order(ancestors, lambda node: neighbours.get(node, ())) if node not in needed
    ]
    return joined if len(joined) <= _MOST_UNUSED else [node for node in ancestors if node not in needed]


class _Ringed(OpView):
    """Every node has its ring, so that labels keep clear of them all."""

    def scene(self, spread: float) -> Scene:
        scene = super().scene(spread)
        glyphs = [item for item in leaves(scene.items) if isinstance(item, Circle | Box)]
        scene.items += [_ring(glyph) for glyph in glyphs if glyph.key in self.diagram.members]
        return scene


class _Stage:
    """The finished picture, of which each moment shows a part; so nothing moves from frame to frame."""

    def __init__(self, view: _Ringed) -> None:
        self.scene, notes, self.diagram = Figure(view).scene, view.annotations, view.diagram
        owners: dict[int, Hashable] = {id(text): link for link, text in notes.over.items()}
        owners |= {id(text): ("back", link) for link, text in notes.gradients.items()}
        owners |= {id(text): ("under", vertex) for vertex, text in notes.under.items()}
        # Each item, with the key under which a moment shows it; None if it is always there.
        self.parts: list[tuple[Item, Hashable]] = []
        for item in self.scene.items:
            owner: Hashable = None
            if isinstance(item, Label):
                owner = owners.get(id(item.text))
            elif isinstance(item, Arrow) and item.key is None:  # the line from the label before to its place
                owner = self.parts[-1][1]
            elif isinstance(item, Arrow | Circle | Box) and item.role in ("gradient", "mark"):
                owner = item.key
            self.parts.append((item, owner))

    def at(self, moment: Moment) -> Frame:
        scene = Scene(self.scene.title, moment.caption)
        roles = moment.roles | {("ring", moment.working): "mark"}
        reached = {key[1].start for key in roles if type(key) is tuple and key[0] == "back"} | {moment.working}
        for item, owner in self.parts:
            if owner is not None and owner not in roles:
                continue
            if isinstance(item, Arrow) and item.key in roles:
                item = replace(item, role=roles[item.key], width=item.width + 0.7 * (roles[item.key] == "mark"))
            elif isinstance(item, Group) and moment.is_going_back:
                item = _greyed_unless(item, reached)
            elif isinstance(item, Label) and roles.get(owner) == "mark":
                item = replace(item, role="mark")
            elif owner == ("ring", moment.working) and moment.sum:
                text = typeset(moment.sum, size=16, wrap=260)
                above = (beside(item.bounds, text, ["above"], gap) for gap in (4, 36))
                scene.notes.append(Note(text, chain(*above, beside(item.bounds, text)), "mark"))
            scene.items.append(item)
        placed = len(scene.items)
        place_notes(scene)
        return Frame(scene, moment.caption, self._focus(moment, scene.items[placed:]))

    def _focus(self, moment: Moment, written_sum: list[Item]) -> tuple[Bounds, ...]:
        """The working node with the numbers that come and go; then, should those be far apart, with its sum alone."""
        vertex = moment.subject if moment.working is None else moment.working
        assert vertex is not None
        links = [*self.diagram.into[vertex], *self.diagram.out_of[vertex]]
        keys = {("under", vertex), *links, *(("back", link) for link in links)} & moment.roles.keys()
        numbers = [item for item, owner in self.parts if isinstance(item, Label) and owner in keys]
        node = [*(item for item, owner in self.parts if owner == ("ring", vertex)), *written_sum]
        return Group([*node, *numbers]).bounds, Group(node).bounds


def _greyed_unless(group: Group, reached: set[Hashable]) -> Group:
    match group.items:
        case [Circle() | Box() as glyph] if glyph.key not in reached and glyph.role != "unused":
            return Group([replace(glyph, role="waiting")], group.name)
    return group


def _ring(glyph: Glyph) -> Glyph:
    style: dict[str, Any] = {"role": "mark", "text": None, "key": ("ring", glyph.key), "line": 2.28, "dash": DOTTED}
    if isinstance(glyph, Circle):
        return replace(glyph, radius=glyph.radius + _RING, **style)
    width, height = glyph.width + 2 * _RING, glyph.height + 2 * _RING
    return replace(glyph, width=width, height=height, corner=glyph.corner + _RING, **style)
