"""The Graph that holds nodes, and the context in which new nodes are made."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

from tfmini.errors import DTypeError, GraphError

if TYPE_CHECKING:
    from tfmini.graph.node import Node, Variable


class Graph:
    """A set of nodes with unique names. With a `seed`, its random ops repeat in every session.

    >>> with tf.Graph().as_default() as graph:
    ...     x = tf.constant(1.0, name="x")
    >>> graph["x"]

    seed:      a whole number, or None for other random numbers in each session.
    nodes:     a dict from each name to its node. Iterating over the graph gives the nodes.
    variables: its variables, in the order in which they were made.
    """

    # Two likely mistakes, which TensorFlow lets pass, and so do the graphs of tfmini.v1.
    refuses_vector_against_column = True
    refuses_unordered_writes = True

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed
        self.nodes: dict[str, Node] = {}
        self.variables: list[Variable] = []
        self.random_op_count = 0
        self.derivatives: dict[Node, list[Node]] = {}  # for each result of `gradients`, the xs that it is taken by
        self.rewrites: dict[Node, Any] = {}  # the stable rewrites that have been found for these nodes
        self.guessed_ranks: dict[Node, bool] = {}  # what `has_guessed_rank` has found so far
        self.layer_calls: dict[Node, Any] = {}  # for each output of a layer, the call that made it
        self.outlines: dict[Node, Any] = {}  # likewise, for plain ops that block diagrams show as one layer
        self.inside_loops: dict[Node, Node] = {}  # what a `scan`'s step made, and is of no use outside that loop
        self._name_uses: dict[str, int] = {}

    @contextmanager
    def as_default(self) -> Iterator[Graph]:
        """Put the nodes made inside a `with` block in this graph."""
        outer = current_context() if get_default_graph() is self else Context()
        with building(**outer._replace(graph=self)._asdict()):
            yield self

    def add(self, node: Node) -> str:
        """Take a new node in, unless it is unlisted. Returns its full name."""
        name, context = node.label or node.op.name, node.context
        if not isinstance(node.label, str | None):  # as in tf.log(x, 2)
            raise DTypeError(f"{node.op.name} has an argument too many, or a name that is not text: {node.label!r:.60}")
        if context.scope:
            name = f"{'/'.join(context.scope)}/{name}"
        if context.listed:
            name = self.unique_name(name)
            self.nodes[name] = node
        return name

    def unique_name(self, wanted: str) -> str:
        """`wanted`, or the first of wanted_1, wanted_2, ... that is free."""
        name, uses = wanted, self._name_uses.get(wanted, 0)
        while name in self._name_uses:
            name, uses = f"{wanted}_{uses}", uses + 1
        self._name_uses[name] = 1
        self._name_uses[wanted] = uses or 1
        return name

    def __getitem__(self, name: str) -> Node:
        if name not in self.nodes:
            raise GraphError(f"the graph has no node named {name!r}")
        return self.nodes[name]

    def __iter__(self) -> Iterator[Node]:
        return iter(list(self.nodes.values()))

    def __repr__(self) -> str:
        return f"<Graph of {len(self.nodes)} nodes>"


class Context(NamedTuple):
    """What the enclosing `with` blocks say about a new node."""

    graph: Graph | None = None
    scope: tuple[str, ...] = ()
    controls: tuple[Node, ...] = ()  # nodes that must run first
    guard: Node | None = None  # the condition of a v1.cond branch; while it is false, the node neither writes nor fails
    forward: Node | None = None  # the node that this one helps to differentiate
    listed: bool = True  # the engine's own nodes stay out of `graph.nodes`
    loops: tuple[object, ...] = ()  # a mark for each `scan` whose step function is running

    @property
    def waits_for(self) -> tuple[Node, ...]:
        return self.controls if self.guard is None else (*self.controls, self.guard)


_context = ContextVar("tfmini.context", default=Context())  # noqa: B039 (a Context is immutable)
current_context = _context.get
_global_graph = Graph()


class building:
    """Change fields of the `Context` inside a `with` block."""

    def __init__(self, **changes: Any) -> None:
        self._changes = changes

    def __enter__(self) -> None:
        self._token = _context.set(current_context()._replace(**self._changes))

    def __exit__(self, *_: object) -> None:
        _context.reset(self._token)


def building_apart(graph: Graph) -> building:
    """Make nodes in `graph`, whatever the enclosing `with` blocks say."""
    return building(**Context(graph)._asdict())


def get_default_graph() -> Graph:
    """The graph that new placeholders, variables and constants join."""
    return current_context().graph or _global_graph


def reset_default_graph(graph: Graph | None = None) -> None:
    """Start again with an empty default graph, or with the one given. Existing nodes and sessions keep the old one."""
    global _global_graph
    _global_graph = graph or Graph()


@contextmanager
def name_scope(name: str, graph: Graph | None = None) -> Iterator[str]:
    """Group the nodes made inside a `with` block: their names begin with `name/`, and they are drawn in one box."""
    outer = current_context().scope
    prefix = "".join(f"{part}/" for part in outer)
    unique = (graph or get_default_graph()).unique_name(prefix + str(name))
    with building(scope=(*outer, unique.removeprefix(prefix))):
        yield unique


def control_dependencies(nodes: Iterable[Node]) -> AbstractContextManager[None]:
    """Make the ops built inside a `with` block run after `nodes`, and see what those wrote to variables."""
    return building(controls=(*current_context().controls, *nodes))
