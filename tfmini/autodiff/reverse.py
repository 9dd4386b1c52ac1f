"""Reverse-mode differentiation. It computes no numbers: it adds the backward pass to the graph, as more nodes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from operator import attrgetter

from tfmini.graph import Node, building, topological_order
from tfmini.ops import add
from tfmini.ops.broadcasting import unbroadcast

Inputs = Callable[[Node], Sequence[Node]]
Terms = list[tuple[Node, Node]]  # inputs of one node, each with a term of its gradient
Rule = Callable[[Node, Node, Collection[Node]], Terms]


def vjps(node: Node, grad: Node, wanted: Collection[Node]) -> list[Node | None]:
    """For each wanted input, the vector-Jacobian product: `grad` times the derivative of `node` by that input."""
    rules, arguments = node.op.gradient or (), (grad, node, *node.inputs)
    if callable(rules):  # one rule for all inputs
        result = rules(*arguments, **node.attrs)
        return list(result) if isinstance(result, list | tuple) else [result]
    pairs = zip(rules, node.inputs, strict=False)
    return [rule(*arguments, **node.attrs) if rule and source in wanted else None for rule, source in pairs]


def chain_rule(node: Node, grad: Node, wanted: Collection[Node], vjps: Callable[..., list] = vjps) -> Terms:
    """What a node hands back to its wanted inputs. An input that was broadcast gets the sum over its copies."""
    terms = []
    for source, vjp in zip(node.inputs, vjps(node, grad, wanted), strict=False):
        if vjp is not None and source in wanted:
            terms.append((source, unbroadcast(vjp, source, node.inputs) if node.op.elementwise else vjp))
    return terms


def backpropagate(
    ys: Sequence[Node],
    xs: Sequence[Node],
    seed: Callable[[Node], Node],
    inputs: Inputs = attrgetter("inputs"),
    rule: Rule = chain_rule,
) -> list[Node | None]:
    """The gradient of the ys for each x, or None. `seed(y)` is the gradient that y starts with: ones, as a rule."""
    order = topological_order(ys, inputs)
    wanted = depending_on(xs, order, inputs)
    terms: dict[Node, list[Node]] = defaultdict(list)  # one for each use of a node
    for y in ys:
        if y in wanted:
            with building(forward=y):
                terms[y].append(seed(y))
    grads: dict[Node, Node] = {}
    for node in reversed(order):  # so a node's turn comes after that of all its users
        if node in terms:
            with building(forward=node):  # new nodes remember which node they differentiate
                grads[node] = reduce(add, terms.pop(node))  # where paths meet, gradients add
                if not wanted.isdisjoint(inputs(node)):
                    for source, term in rule(node, grads[node], wanted):
                        terms[source].append(term)
    return [grads.get(x) for x in xs]


def depending_on(xs: Iterable[Node], order: Sequence[Node], inputs: Inputs) -> set[Node]:
    """The xs and all that depends on them. Only floats have gradients."""
    found = {x for x in xs if x.dtype.kind == "f"}
    for node in order:
        if node.dtype.kind == "f" and not found.isdisjoint(inputs(node)):
            found.add(node)
    return found
