"""The body of a loop: one step of it, as a small graph of its own."""

from collections.abc import Iterable, Mapping, Sequence

from tfmini.graph.graph import Context, Graph, building, building_apart
from tfmini.graph.guesses import has_guessed_rank
from tfmini.graph.node import OPS, Node
from tfmini.graph.order import topological_order
from tfmini.graph.shapes import Shape

Binding = tuple[Node, Node]  # a node in a step, and the input of the loop that gives it its values


class Body:
    """A function from three kinds of placeholder to the `results`, which are the next states.

    states:   what the step before gave. The first step gets the loop's initial values.
    items:    one row of each sequence.
    captured: what is the same in every step, such as weights.

    A loop's node has its inputs in that order. Other nodes name a node of the body by its position in `nodes`.
    """

    def __init__(self, nodes: Sequence[Node], counts: Sequence[int], results: Sequence[Node]) -> None:
        self.nodes, self.counts, self.results = list(nodes), tuple(counts), list(results)
        self.inputs = self.nodes[: sum(counts)]
        self.states, self.items, self.captured = self.split(self.inputs)
        self.graph = self.inputs[0].graph
        self.positions = {node: at for at, node in enumerate(self.nodes)}

    def __repr__(self) -> str:
        return f"<body of {len(self.nodes) - len(self.inputs)} ops>"

    def split(self, inputs: Sequence) -> tuple[list, list, list]:
        """A list with something for each input, cut into those for the states, the items and the captured values."""
        states, items, _ = self.counts
        return list(inputs[:states]), list(inputs[states : states + items]), list(inputs[states + items :])

    def position(self, node: Node) -> int:
        """Where a node of the body's graph is in `nodes`. A gradient may ask for one that is not there yet."""
        for new in topological_order(node, lambda one: () if one in self.positions else one.needs):
            if new not in self.positions:
                self.positions[new] = len(self.nodes)
                self.nodes.append(new)
        return self.positions[node]

    def fitted_to(self, inputs: Sequence[Node]) -> "Body":
        """This body, or a copy of it if the loop's inputs now have other shapes or dtypes."""
        states, items, captured = self.split(list(zip(self.inputs, inputs, strict=True)))
        shapes = _step_shapes(states, items, captured)
        pairs = zip(self.inputs, inputs, shapes, strict=True)
        if all((own.shape, own.dtype) == (shape, given.dtype) for own, given, shape in pairs):
            return self
        return cut_out(states, items, captured, self.nodes[len(self.inputs) :], self.results)[0]


def cut_out(
    states: Sequence[Binding],
    items: Sequence[Binding],
    captured: Sequence[Binding],
    steps: Iterable[Node],
    results: Sequence[Node],
    outer: Context = Context(),  # noqa: B008 (a Context is immutable)
    aliases: Mapping[Node, Node] | None = None,
) -> tuple[Body, dict[Node, Node]]:
    """A body with a placeholder for each bound node and a copy of each of the `steps`, and which node became which.

    The steps come in topological order.
    What the `outer` context says is left to the loop's own node. A node among `aliases` is read as that other node.
    """
    bindings, graph, aliases = [*states, *items, *captured], Graph(), aliases or {}
    graph.refuses_vector_against_column = bindings[0][1].graph.refuses_vector_against_column
    copies: dict[Node, Node] = {}
    with building_apart(graph):
        for (node, given), shape in zip(bindings, _step_shapes(states, items, captured), strict=True):
            copies[node] = Node(graph, OPS["placeholder"], (), {}, shape, given.dtype, node.label or node.op.name)
            copies[node].origin = node.origin
    for node in steps:
        if node in aliases:
            copies[node] = copies[aliases[node]]
            continue
        own = node.context
        context = Context(
            graph,
            scope=own.scope[len(outer.scope) :],
            controls=tuple(copies[control] for control in own.controls if control in copies),
            guard=None if own.guard is None or own.guard is outer.guard else copies[own.guard],
            forward=own.forward,  # it lies in another graph
        )
        with building(**context._asdict()):
            copies[node] = applied_again(node, tuple(copies[source] for source in node.inputs), graph)
    counts = len(states), len(items), len(captured)
    return Body(list(dict.fromkeys(copies.values())), counts, [copies[result] for result in results]), copies


def applied_again(node: Node, inputs: tuple[Node, ...], graph: Graph) -> Node:
    """A node like this one, on other inputs. Its shape is worked out anew only if theirs have changed."""
    pairs = zip(inputs, node.inputs, strict=True)
    # The shapes of a loop's outputs do not show in that of its node.
    if all((new.shape, new.dtype) == (old.shape, old.dtype) and "body" not in old.attrs for new, old in pairs):
        copy = type(node)(graph, node.op, inputs, node.attrs, node.shape, node.dtype, node.label)
    else:
        copy = node.op(*inputs, name=node.label, **node.attrs)
    copy.origin = node.origin
    return copy


def sure_shape(node: Node) -> Shape:
    return None if has_guessed_rank(node) else node.shape


def row_shape(sequence: Node) -> Shape:
    shape = sure_shape(sequence)
    return None if shape is None else shape[1:]


def _step_shapes(states: Sequence[Binding], items: Sequence[Binding], captured: Sequence[Binding]) -> list[Shape]:
    return [
        *(sure_shape(initial) for _, initial in states),
        *(row_shape(sequence) for _, sequence in items),
        *(sure_shape(value) for _, value in captured),
    ]
