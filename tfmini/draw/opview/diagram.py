"""Choosing what to draw: a vertex for each node or collapsed scope, and the links between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from tfmini.errors import ArgumentError, GraphError
from tfmini.graph import Node, topological_order
from tfmini.layers.call import Call
from tfmini.train.losses import LOSS_NAMES

Scope = tuple[str, ...]
Vertex = Node | Scope
Collapse = bool | str | Iterable[str] | None

MOST_VERTICES, MOST_LINKS = 500, 1000
_READABLE = 60  # past this many vertices, scopes collapse by themselves
_LEAST_PLUMBING = 4
APART: Scope = ("not needed", "by this run")  # stands for a scope around the unused nodes
DIFFERENTIATED = -1  # the position of a link from a loss to its collapsed gradients


class Plumbing(str):
    """The name of a scope that a picture puts around ops that only work with shapes."""


class Link(NamedTuple):
    """An arrow. It carries the value of `node` into input `position` of `user`, or out of the picture."""

    start: Vertex
    end: Vertex | None
    node: Node
    user: Node | None = None
    position: int = 0

    @property
    def is_control(self) -> bool:
        """Whether it only says what must run first."""
        return self.user is not None and self.position >= len(self.user.inputs)

    @property
    def is_shape_only(self) -> bool:
        """Whether it only gives its user's result a shape."""
        user, is_plumbing = self.user, isinstance(self.end, tuple) and isinstance(self.end[-1], Plumbing)
        return (
            user is not None
            and (self.end is user or is_plumbing)
            and self.position in user.op.shape_inputs
            and not self.is_control
        )


def is_drawn(node: Node) -> bool:
    return not node.op.hidden


def drawn_needs(node: Node) -> list[Node]:
    return [needed for needed in node.needs if is_drawn(needed)]


def path_of(scope: Scope) -> str:
    return "/".join(scope)


def loss_name(scope: Scope) -> str | None:
    """The name of the loss, or the penalty, that built this scope, if one did."""
    name = re.sub(r"_\d+$", "", scope[-1])
    return name if name in LOSS_NAMES else "l2_penalty" if name == "l2" else None


def is_plain_number(node: Node) -> bool:
    return node.is_constant and not node.label and node.shape == ()


def minimised_losses(outputs: Sequence[Node]) -> list[Node]:
    """What the training steps among `outputs` minimise. A step need not compute its loss, but its picture shows it."""
    nodes = topological_order(outputs, drawn_needs)
    if not any(node.op.writes for node in nodes):
        return []
    differentiated = dict.fromkeys(
        node.forward for node in nodes if node.forward is not None and node.forward.context.listed
    )
    inner = set(topological_order([source for node in differentiated for source in node.inputs]))
    return [node for node in differentiated if node not in inner]


class Diagram:
    """The vertices and links for `outputs`, `losses` and all that they need. The nodes in `unused` are set apart.

    It is refused if it is too large for a figure, unless it may have `any_size`. With `fold_constants`, a plain number
    that an op of two inputs takes has no vertex: it is `folded` into that op.
    """

    def __init__(
        self,
        outputs: Sequence[Node],
        collapse: Collapse = None,
        losses: Sequence[Node] = (),
        unused: Sequence[Node] = (),
        any_size: bool = False,
        fold_constants: bool = False,
    ) -> None:
        self.outputs, self.losses, self.unused = list(dict.fromkeys(outputs)), set(losses), set(unused)
        self.nodes = topological_order([*losses, *outputs, *unused], drawn_needs)
        self.scopes = _unnumbered({node: APART if node in self.unused else node.scope for node in self.nodes})
        plumbing = _shape_plumbing([node for node in self.nodes if node not in self.unused]) if collapse is None else {}
        self.scopes |= plumbing
        backward = {node for node in self.nodes if node.forward is not None}
        sizes = Counter(scope[:depth] for scope in self.scopes.values() for depth in range(1, len(scope) + 1))
        del sizes[APART], sizes[APART[:1]]
        self.gradient_scopes = set(sizes) - _enclosing(self.scopes[n] for n in self.nodes if n not in backward)
        self.optimiser_scopes = self._optimiser_scopes(backward)
        self._plumbing = set(plumbing.values())
        self.loss_scopes = {scope for scope in sizes if loss_name(scope)} - self.gradient_scopes
        self.collapsed = self._collapsed(collapse, sizes) | (set() if collapse is False else self.loss_scopes)

        self.vertex_of = {node: self._vertex(node, self.collapsed) for node in self.nodes}
        # A collapsed scope takes its turn when the last of its nodes has run.
        self.members: dict[Vertex, list[Node]] = {}
        for node, vertex in self.vertex_of.items():
            self.members[vertex] = self.members.pop(vertex, [])
            self.members[vertex].append(node)
        # The open scopes that hold each vertex, outermost first.
        self.frames = {vertex: self._frames_around(vertex) for vertex in self.members}
        self.links = self._links()
        self.fold_constants, self.folded = fold_constants, dict[Node, int]()  # with the position of the number
        if fold_constants:
            self._fold()
        if not any_size:
            self._refuse_past(MOST_VERTICES, len(self.members), "nodes", sizes)
            self._refuse_past(MOST_LINKS, len(self.links), "arrows", sizes)
        self.into: dict[Vertex | None, list[Link]] = defaultdict(list)
        self.out_of: dict[Vertex, list[Link]] = defaultdict(list)
        for link in self.links:
            self.into[link.end].append(link)
            self.out_of[link.start].append(link)

    def _fold(self) -> None:
        for link in self.links:
            if isinstance(user := link.end, Node) and user.op.elementwise and user.op.notation and not link.is_control:
                numbers = [is_plain_number(source) for source in user.inputs]
                if link.start is link.node and sorted(numbers) == [False, True] and numbers[link.position]:
                    self.folded[user] = link.position
        before = {link.start for link in self.links}
        self.links = [link for link in self.links if self.folded.get(link.end) != link.position]  # type: ignore[arg-type]
        for vertex in before - {link.start for link in self.links}:
            del self.members[vertex], self.frames[vertex]
        self.links = [link for link in self.links if link.end is None or link.end in self.members]

    def layer_in(self, scope: Scope) -> Call | None:
        """The record of the layer that a collapsed scope holds, if it holds one and nothing else."""
        inner = [node.scope for node in self.members[scope]]
        for depth in range(len(scope), len(inner[0]) + 1):
            if all(other[:depth] == inner[0][:depth] for other in inner) and inner[0][:depth] in self.layer_calls:
                return self.layer_calls[inner[0][:depth]]
        return None

    @cached_property
    def layer_calls(self) -> dict[Scope, Call]:
        return {call.scope: call for call in self.nodes[0].graph.layer_calls.values()}

    def _frames_around(self, vertex: Vertex) -> list[Scope]:
        scope = self.scopes[vertex] if isinstance(vertex, Node) else vertex[:-1]
        return [APART] if scope == APART else [scope[:depth] for depth in range(1, len(scope) + 1)]

    def _optimiser_scopes(self, backward: set[Node]) -> set[Scope]:
        """The scopes in which gradients change variables."""
        after_gradients = set(backward)
        for node in self.nodes if backward else ():
            if not after_gradients.isdisjoint(node.inputs):
                after_gradients.add(node)
        return {self.scopes[node] for node in after_gradients if node.op.writes} - {(), APART}

    def _collapsed(self, collapse: Collapse, sizes: Counter[Scope]) -> set[Scope]:
        if collapse is None:
            return self._readable(sizes)
        if isinstance(collapse, bool):
            return set(sizes) if collapse else set()
        paths = {path_of(scope): scope for scope in sizes}
        names = [collapse] if isinstance(collapse, str) or not isinstance(collapse, Iterable) else list(collapse)
        for name in names:
            if not isinstance(name, str) or name.removesuffix("/") not in paths:
                known = f"its scopes are {', '.join(map(repr, list(paths)[:12]))}" if paths else "it has no name scopes"
                raise ArgumentError(f"cannot collapse {name!r} in this picture: {known}")
        return {paths[name.removesuffix("/")] for name in names}

    def _readable(self, sizes: Counter[Scope]) -> set[Scope]:
        """A training step hides its gradients and optimiser. A large graph then hides more, innermost scopes first."""
        chosen = self.gradient_scopes | self.optimiser_scopes if self.optimiser_scopes else set()
        chosen |= self.loss_scopes | self._plumbing
        parts = [
            scope for scope, size in sizes.items() if size < 0.9 * len(self.nodes) or len(self.nodes) > MOST_VERTICES
        ]
        levels = [{scope for scope in parts if len(scope) == depth} for depth in sorted(set(map(len, parts)))]
        for more in [self.gradient_scopes, *reversed(levels)]:
            if len({self._vertex(node, chosen) for node in self.nodes}) <= _READABLE:
                break
            chosen |= more
        return chosen

    def _vertex(self, node: Node, collapsed: set[Scope]) -> Vertex:
        scope = self.scopes[node]
        if not (scope and collapsed):
            return node
        return next((scope[:depth] for depth in range(1, len(scope) + 1) if scope[:depth] in collapsed), node)

    def _links(self) -> list[Link]:
        links: dict[object, Link] = {}
        for user, end in self.vertex_of.items():
            # A block of control dependencies orders all its nodes; an arrow to the first of them says so.
            ops = [source for source in user.inputs if is_drawn(source) and not source.is_constant]
            inherited = {control for source in ops for control in source.needs[len(source.inputs) :]}
            sources = list(enumerate(user.needs))
            if end is not user and user.forward in self.losses:
                sources.append((DIFFERENTIATED, user.forward))
            for position, node in sources:
                if not is_drawn(node) or self.vertex_of[node] == end:
                    continue
                link = Link(self.vertex_of[node], end, node, user, position)
                if not link.is_control or not (node in inherited or user.is_constant):
                    links.setdefault(link if end is user else (link.start, end, link.is_control), link)
        implied = {scope: self._implied(scope) for scope in self.gradient_scopes | self.optimiser_scopes}
        inner = [link for link in links.values() if link.start not in implied.get(link.end, ())]  # type: ignore[arg-type]
        exits = {self.vertex_of[node]: node for node in self.outputs if not node.is_group}
        return [*inner, *(Link(vertex, None, node) for vertex, node in exits.items())]

    def _implied(self, scope: Scope) -> set[Vertex]:
        """Gradients read nearly every node. Collapsed, they get no arrow that a longer path to them implies."""
        members = set(self.members.get(scope, ()))

        def earlier(node: Node) -> list[Node]:
            loss = [node.forward] if node.forward in self.losses else []
            return [needed for needed in (*drawn_needs(node), *loss) if needed not in members]

        sources = {needed for node in members for needed in earlier(node)}
        ancestors = set(topological_order([needed for node in sources for needed in earlier(node)], earlier))
        return {self.vertex_of[node] for node in ancestors} - {self.vertex_of[node] for node in sources - ancestors}

    def _refuse_past(self, limit: int, count: int, things: str, sizes: Counter[Scope]) -> None:
        if count <= limit:
            return
        largest = [path_of(scope) for scope, _ in sizes.most_common() if len(scope) == 1][:3]
        if largest and not self.collapsed.issuperset(scope for scope in sizes if len(scope) == 1):
            advice = f"Draw each name scope as one box with collapse=True, or only some: collapse={largest!r}"
        else:
            advice = 'Build its parts inside `with tf.name_scope("part"):`, and collapse=True draws each as one box'
        raise GraphError(
            f"this picture would have {count:,} {things}, and the limit is {limit:,}. {advice}. "
            "tf.to_graphviz has no limit"
        )


def _shape_plumbing(nodes: list[Node]) -> dict[Node, Scope]:
    """A scope for each run of ops that only works with shapes, such as one that makes a mask or an initial state."""
    found: dict[Node, None] = {}
    for node in nodes:
        uses_shape = len(node.value_inputs) < len(node.inputs) or any(source in found for source in node.inputs)
        is_settled = all(source in found or is_plain_number(source) for source in node.value_inputs)
        if uses_shape and is_settled and node.forward is None and not node.op.random:
            found[node] = None
    ends = dict.fromkeys(source for node in nodes if node not in found for source in node.inputs if source in found)
    scopes: dict[Node, Scope] = {}

    def unclaimed(node: Node) -> list[Node]:
        return [one for one in node.inputs if (one in found or is_plain_number(one)) and one not in scopes]

    for count, end in enumerate(ends):
        members = topological_order(end, unclaimed)
        if len(members) >= _LEAST_PLUMBING and end not in scopes and all(node.scope == end.scope for node in members):
            # Spaces tell such scopes apart, and are not shown.
            name = Plumbing((end.label or "from shapes") + " " * count)
            scopes.update(dict.fromkeys(members, (*end.scope, name)))
    return scopes


def _unnumbered(scopes: dict[Node, Scope]) -> dict[Node, Scope]:
    """A cell that is run twice makes "gradients_1". The only such scope in a picture goes without its number."""
    found = {name for scope in set(scopes.values()) for name in scope if re.fullmatch(r"gradients(_\d+)?", name)}
    if len(found) != 1:
        return scopes
    return {node: tuple("gradients" if name in found else name for name in scope) for node, scope in scopes.items()}


def _enclosing(scopes: Iterable[Scope]) -> set[Scope]:
    return {scope[:depth] for scope in set(scopes) for depth in range(1, len(scope) + 1)}
