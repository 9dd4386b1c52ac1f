"""`tf.gradients`: plain reverse mode, wrapped in checks and in what keeps its answers finite."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial, reduce
from operator import attrgetter
from typing import Any

from tfmini.autodiff.batches import stacked_vjps, summed_to_inputs
from tfmini.autodiff.loops import loop_terms
from tfmini.autodiff.masking import masked_vjps, needing_masks
from tfmini.autodiff.reverse import Inputs, Terms, backpropagate, chain_rule, vjps
from tfmini.autodiff.rewrites import stabilise, stabilise_gradients
from tfmini.autodiff.user_rules import checked_vjps
from tfmini.errors import ArgumentError, GraphError
from tfmini.graph import Node, as_nodes, building, name_scope, topological_order
from tfmini.graph.checks import leaked
from tfmini.graph.guesses import has_guessed_rank
from tfmini.graph.mistakes import GradientList
from tfmini.graph.shapes import is_known
from tfmini.ops import add, broadcast_to, constant, matmul
from tfmini.ops.broadcasting import broadcast_like
from tfmini.ops.loops import is_output
from tfmini.ops.sources import convert


def gradients(ys: Node | Iterable[Node], xs: Node | Iterable[Node], grad_ys: Any = None) -> list[Node | None]:
    """For each x, a node for the derivative of the sum of all `ys`, in the shape of x. Always a list, also for one x.

    ys:      a node, or a list of nodes.
    xs:      the nodes to differentiate by. One that no gradient reaches gets None.
    grad_ys: for each y, a weight that broadcasts to its shape. By default ones.

    The results are ordinary nodes: run them, draw them, or differentiate them again.
    """
    if grad_ys is not None and not (isinstance(ys, list | tuple) and isinstance(grad_ys, list | tuple)):
        grad_ys = grad_ys if isinstance(grad_ys, list | tuple) and len(grad_ys) == 1 else [grad_ys]
    ys, xs = as_nodes(ys), as_nodes(xs)
    grad_ys = [None] * len(ys) if grad_ys is None else grad_ys
    if not ys or len(grad_ys) != len(ys):
        raise ArgumentError(f"gradients needs some ys, and one of grad_ys for each, not {len(ys)} and {len(grad_ys)}")
    if strangers := [node for node in ys + xs if node.graph is not ys[0].graph]:
        raise GraphError(f"{strangers[0]} and {ys[0]} belong to different graphs")
    if inner := [node for node in ys + xs if node in node.graph.inside_loops]:
        raise leaked(inner[0])
    weights: dict[Node, list[Any]] = {}  # a y may be given twice
    for y, weight in zip(ys, grad_ys, strict=True):
        weights.setdefault(y, []).append(weight)
    with name_scope("gradients", ys[0].graph), building(graph=ys[0].graph):
        written = _differentiate(weights, xs, {})
        stabilise_gradients(ys, xs, written, partial(_differentiate, weights))
    for x, gradient in zip(xs, written, strict=True):
        if gradient is not None:
            x.graph.derivatives.setdefault(gradient, []).append(x)
    return GradientList(written)


def _differentiate(weights: dict[Node, list[Any]], xs: list[Node], rewrites: Mapping[Node, Node]) -> list[Node | None]:
    def seed(y: Node) -> Node:
        has_known_shape = is_known(y.shape) and y not in backward.guessed
        return reduce(add, [_seed(y, weight, has_known_shape) for weight in weights[y]])

    backward = _BackwardPass(list(weights), rewrites)
    return backward.to(xs, seed)


class _BackwardPass:
    """One backward pass. A node that has a stable rewrite hands its gradient to that rewrite.

    Reverse mode knows one gradient for each node, but a loop has one for each of its outputs. So it is shown a
    junction in the loop's place: a float whose turn comes after those of all the outputs.
    """

    def __init__(self, ys: list[Node], rewrites: Mapping[Node, Node], masked: set[Node] | None = None) -> None:
        self.ys, self.rewrites = ys, rewrites
        self.junctions: dict[Node, Node] = {}  # for each loop
        self.loops: dict[Node, tuple[Node, dict[Node, Node]]] = {}  # for each junction, with its outputs' gradients
        order = topological_order(ys, self.inputs)
        self.masked = needing_masks(order, rewrites) if masked is None else masked
        self.guessed = set(filter(has_guessed_rank, order)) if any(node.shape is None for node in order) else set()

    def to(self, xs: list[Node], seed: Callable[[Node], Node]) -> list[Node | None]:
        inputs: Inputs = self.inputs if self.rewrites or self.loops else attrgetter("inputs")
        return backpropagate(self.ys, xs, seed, inputs, self.rule)

    def inputs(self, node: Node) -> Sequence[Node]:
        if node in self.rewrites:
            return (self.rewrites[node],)
        if is_output(node):
            return (self.junction(node.inputs[0]),)
        return self.loops[node][0].inputs if node in self.loops else node.inputs

    def junction(self, loop: Node) -> Node:
        if loop not in self.junctions:
            with building(graph=loop.graph, listed=False):
                junction = self.junctions[loop] = constant(0.0)
            self.loops[junction] = loop, {}
        return self.junctions[loop]

    def rule(self, node: Node, grad: Node, wanted: Collection[Node]) -> Terms:
        if node in self.rewrites:
            return [(self.rewrites[node], grad)]
        if node.op.gradient is None:
            return self.through_loops(node, grad, wanted)
        own: Callable[..., list] = vjps if node.op.built_in else checked_vjps
        if node.op is matmul and node not in self.guessed:
            own = stacked_vjps
        terms = chain_rule(node, grad, wanted, partial(masked_vjps, own) if node in self.masked else own)
        return summed_to_inputs(node, terms) if node in self.guessed else terms

    def through_loops(self, node: Node, grad: Node, wanted: Collection[Node]) -> Terms:
        if is_output(node):
            junction = self.junction(node.inputs[0])
            _, grads = self.loops[junction]
            grads[node] = grad
            return [(junction, junction)] if len(grads) == 1 else []  # any one term gives it a turn
        if node not in self.loops:
            return []
        loop, grads = self.loops[node]
        with building(forward=loop):
            return loop_terms(loop, grads, wanted, self.through_step)

    def through_step(self, seeds: Mapping[Node, Node], xs: list[Node]) -> list[Node | None]:
        return _BackwardPass(list(seeds), stabilise(seeds), self.masked).to(xs, seeds.__getitem__)


def _seed(y: Node, weight: Any, has_known_shape: bool) -> Node:
    """dy/dy = 1 in every place, or a weight broadcast to the shape of y."""
    seed = convert(1 if weight is None else weight, y.dtype)
    if not has_known_shape:
        return broadcast_like(seed, y)
    return seed if weight is None and y.shape == () else broadcast_to(seed, y.shape)
