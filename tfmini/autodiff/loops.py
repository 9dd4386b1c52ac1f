"""Backpropagation through time: the gradient of a loop is another loop, which takes the steps in the opposite order.

Its body is the backward pass through one step. Its states are the gradients of the first loop's states, and the running
sums of the gradients of what that captured. Its items are the values that the first loop had in each step.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce

from tfmini.autodiff.reverse import Terms
from tfmini.graph import OPS, Node, building, building_apart, topological_order
from tfmini.graph.body import Binding, Body, cut_out, row_shape, sure_shape
from tfmini.graph.shapes import is_known
from tfmini.ops import add, placeholder, reshape, shape, zeros_like
from tfmini.ops.loops import body_node, every_step, final_state, is_impure, is_output, loop, values_of

Backward = Callable[[Mapping[Node, Node], list[Node]], list[Node | None]]  # from each y's seed, and xs, to gradients


def loop_terms(node: Node, grads: Mapping[Node, Node], wanted: Collection[Node], backward: Backward) -> Terms:
    """What a loop hands back to its wanted inputs, given the gradients of its outputs."""
    body: Body = node.attrs["body"]
    given = dict(zip(body.inputs, node.inputs, strict=True))
    ends = [body_node(output) if output.op is every_step else body.states[output.attrs["position"]] for output in grads]
    active = _between(body, [own for own in body.inputs if given[own] in wanted], ends)
    states, items, captured = ([own for own in part if own in active] for part in body.split(body.inputs))
    at_end, sequences = _output_gradients(body, grads)
    starts = [at_end[own] if own in at_end else zeros_like(given[own]) for own in states]

    # The backward step is built in the body's own graph, where the values of the forward step are at hand.
    nexts = dict(zip(body.states, body.results, strict=True))
    with building_apart(body.graph), building(listed=False, forward=body.inputs[0]):
        carried = [placeholder(own.dtype, sure_shape(given[own]), f"d {own.label}") for own in states]
        incoming = [placeholder(grad.dtype, row_shape(grad), f"d {inner.name}") for inner, grad in sequences.items()]
        ys = [*(nexts[own] for own in states), *sequences]
        xs = [*states, *items, *captured]
        gradients = backward(_added_up(zip(ys, [*carried, *incoming], strict=True)), xs)
        found = {x: gradient for x, gradient in zip(xs, gradients, strict=True) if gradient is not None}
        items, captured = ([own for own in part if own in found] for part in (items, captured))
        sums = [placeholder(own.dtype, own.shape, f"d {own.label}") for own in captured]
        results = [found[own] if own in found else zeros_like(seed) for own, seed in zip(states, carried, strict=True)]
        results += [add(total, found[own]) for total, own in zip(sums, captured, strict=True)]
    if not results and not items:
        return []

    starts += [zeros_like(given[own]) for own in captured]
    back, inner = _backward_loop(
        node,
        list(zip([*carried, *sums], starts, strict=True)),
        list(zip(incoming, sequences.values(), strict=True)),
        results,
        [found[own] for own in items],
    )
    terms = [(given[own], final_state(back, position=at)) for at, own in enumerate([*states, *captured])]
    terms += [(given[own], _shaped_as(values_of(back, one), given[own])) for own, one in zip(items, inner, strict=True)]
    return [(source, term) for source, term in terms if source in wanted]


def _output_gradients(body: Body, grads: Mapping[Node, Node]) -> tuple[dict[Node, Node], dict[Node, Node]]:
    """The gradients of the states after the last step, and those of the body's nodes in every step."""
    at_end = [(body.states[one.attrs["position"]], grad) for one, grad in grads.items() if one.op is final_state]
    in_steps = [(body_node(one), grad) for one, grad in grads.items() if one.op is every_step]
    return _added_up(at_end), _added_up(in_steps)


def _added_up(terms: Iterable[tuple[Node, Node]]) -> dict[Node, Node]:
    """For each node, the sum of its terms."""
    of_each = defaultdict(list)
    for node, term in terms:
        of_each[node].append(term)
    return {node: reduce(add, own) for node, own in of_each.items()}


def _between(body: Body, xs: list[Node], ys: list[Node]) -> set[Node]:
    """The floats in a body that lie on a path from an x to a y, which may go through any number of steps."""
    nexts = dict(zip(body.states, body.results, strict=True))

    def sources(node: Node) -> Sequence[Node]:
        if node in nexts:
            return [nexts[node]]
        passes = is_output(node) or node.op is loop or node.op.gradient is not None
        return [source for source in node.value_inputs if passes and (source.dtype.kind == "f" or source.op is loop)]

    users = defaultdict(list)
    for node in (before := topological_order(ys, sources)):
        for source in sources(node):
            users[source].append(node)
    return set(topological_order(xs, users.__getitem__)).intersection(before)


def _backward_loop(
    node: Node, states: list[Binding], items: list[Binding], results: list[Node], outputs: list[Node]
) -> tuple[Node, list[Node]]:
    """The loop that computes these nodes, and the `outputs` as they are in its body."""
    body: Body = node.attrs["body"]
    given = dict(zip(body.inputs, node.inputs, strict=True))
    ragged = _of_changing_shape(body)

    def is_kept(inner: Node) -> bool:
        """The forward loop keeps what it has computed, so that no op is called twice and no number drawn again."""
        source = inner.inputs[0] if is_output(inner) else inner
        return source in body.positions and source not in ragged and inner.op is not loop and not inner.is_constant

    bound = {own for own, _ in [*states, *items]}
    order = topological_order([*results, *outputs], lambda inner: () if is_kept(inner) else inner.needs)
    captured = [(inner, given[inner]) for inner in order if inner in body.captured]
    read = dict.fromkeys([body.items[0], *(inner for inner in order if is_kept(inner) and inner not in body.captured)])
    items = [*((inner, given[inner] if inner in body.items else values_of(node, inner)) for inner in read), *items]
    steps = [inner for inner in order if inner not in bound and not is_kept(inner)]
    made, copies = cut_out(states, items, captured, steps, results)
    inputs = [source for _, source in [*states, *items, *captured]]
    back = loop(*inputs, body=made, reverse=not node.attrs["reverse"], name=node.label)
    return back, [copies[output] for output in outputs]


def _of_changing_shape(body: Body) -> set[Node]:
    """The nodes whose shape may differ from step to step, as that of x[:t] does. They cannot be stacked.

    So the backward step computes them again. That would not do for an impure op, whose shape must stay the same.
    """
    changing, ragged = {*body.states, *body.items}, set[Node]()
    for node in body.nodes:
        sources = [source for source in node.inputs if source in changing]
        if sources and (node.op is not OPS["shape"] or sources[0] in ragged):
            changing.add(node)
        keeps_shapes = node.op.elementwise or node.op is loop
        sized_by_values = not keeps_shapes and any(source.dtype.kind in "ib" for source in sources)
        is_open = not is_impure(node) and (node.op is loop or node.shape is None or None in node.shape)
        if is_open and (not ragged.isdisjoint(sources) or sized_by_values):
            ragged.add(node)
    return ragged


def _shaped_as(grad: Node, sequence: Node) -> Node:
    """After no steps at all, only the sequence itself knows the shape of its rows."""
    return grad if is_known(row_shape(sequence)) else reshape(grad, shape(sequence))
