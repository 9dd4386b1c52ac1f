"""How data flows through a graph: the questions that recognising layers rests on."""

import math
import re
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from tfmini.graph import Node, Variable, topological_order
from tfmini.graph.shapes import is_known
from tfmini.runtime import Session

_REARRANGING = {"identity", "stop_gradient", "reshape", "squeeze", "expand_dims", "transpose", "matrix_transpose"}
_SHAPED_BY_THE_REST = {
    "reshape",
    "tile",
    "untile",
    "broadcast_to",
    "broadcast_like",
    "sum_like",
    "one_hot_like",
    "check_share",
}


def value_inputs(node: Node) -> tuple[Node, ...]:
    """The inputs whose values count, leaving out those that only lend their shape."""
    if node.op.key in ("shape", "size") or node.op.family == "random":
        return ()
    return node.inputs[:1] if node.op.key in _SHAPED_BY_THE_REST else node.inputs


class Traits(NamedTuple):
    """What lies behind a node."""

    batch: bool = False  # a placeholder of an open size; one without any shape may well be a rate
    fed: bool = False  # any placeholder but a scalar
    product: bool = False
    variable: bool = False
    random: bool = False

    @property
    def likeness_to_data(self) -> tuple[bool, ...]:
        return self.batch, self.fed, self.product, not self.variable


class Stretch(NamedTuple):
    """The nodes between two points that all the data passes through."""

    kind: Literal["rearranging", "scaling", "dropout", "function"]
    start: Node
    nodes: list[Node]
    sides: list[tuple[Node, Node]]  # what comes in from elsewhere: a node of the stretch, and that input of it

    @property
    def end(self) -> Node:
        return self.nodes[-1]


class Flow:
    """All that lies behind one output."""

    def __init__(self, output: Node) -> None:
        self.order = topological_order(output, value_inputs)
        self.traits: dict[Node, Traits] = {}
        self.last_product: dict[Node, Node | None] = {}
        position = {node: at for at, node in enumerate(self.order)}
        for node in self.order:
            inputs = value_inputs(node)
            fed = node.op.key == "placeholder" and node.shape != ()
            own = Traits(
                batch=fed and node.shape is not None and not is_known(node.shape),
                fed=fed,
                product=is_product(node),
                variable=isinstance(node, Variable),
                random=node.op.family == "random",
            )
            self.traits[node] = Traits(*map(any, zip(own, *map(self.traits.__getitem__, inputs), strict=True)))
            earlier = [product for source in inputs if (product := self.last_product[source]) is not None]
            best = max(earlier, key=lambda one: (self.traits[one][:2], position[one]), default=None)
            self.last_product[node] = node if own.product else best

    def origin(self, node: Node) -> Node:
        """The placeholder or constant that the data in `node` most likely comes from."""
        leaves = [leaf for leaf in topological_order(node, value_inputs) if not value_inputs(leaf)]
        return max(leaves, key=lambda leaf: (*self.traits[leaf][:2], len(leaf.shape or ())))

    def downstream(self, start: Node) -> set[Node]:
        """`start`, and the nodes whose values depend on it."""
        reached = {start}
        for node in self.order:
            if not reached.isdisjoint(value_inputs(node)):
                reached.add(node)
        return reached

    def stretches(self, start: Node, end: Node) -> list[Stretch]:
        """The way from `start` to `end`, cut at every node that all paths pass through."""
        way, place = [start], {start: 0}
        for node in topological_order(end, lambda node: () if node is start else self._onward(node, start)):
            if any(source in place for source in value_inputs(node)):
                place[node] = len(way)
                way.append(node)
        last_use = {source: at for at, node in enumerate(way) for source in value_inputs(node) if source in place}
        result, begun, reach = [], 0, 0
        for at, node in enumerate(way):
            if at and reach == at:
                nodes = way[begun + 1 : at + 1]
                sides = [(one, side) for one in nodes for side in value_inputs(one) if side not in place]
                result.append(Stretch(self._kind(nodes, sides), way[begun], nodes, sides))
                begun = at
            reach = max(reach, last_use.get(node, 0))
        return result

    def _onward(self, node: Node, start: Node) -> list[Node]:
        return [source for source in value_inputs(node) if self.last_product[source] is self.last_product[start]]

    def _kind(
        self, nodes: list[Node], sides: list[tuple[Node, Node]]
    ) -> Literal["rearranging", "scaling", "dropout", "function"]:
        last, key = nodes[-1], nodes[-1].op.key
        masks = all(node.op.key in ("multiply", "divide", "where", "identity") for node in nodes)
        if masks and any(self.traits[side].random for _, side in sides):
            return "dropout"
        if len(nodes) > 1 or _reorders_values(last):
            return "function"
        if key in _REARRANGING or (key == "cast" and last.dtype.kind == "f" and last.inputs[0].dtype.kind != "b"):
            return "rearranging"
        by_one_side = key in ("add", "subtract", "multiply") and len(sides) == 1
        if key == "negative" or by_one_side or (key == "divide" and sides == [(last, last.inputs[1])]):
            return "scaling"
        return "function"


def _reorders_values(node: Node) -> bool:
    """Whether this transpose changes the order of one observation's values, such as the pixels of an image."""
    if node.op.key not in ("transpose", "matrix_transpose") or (rank := len(shape := node.inputs[0].shape or ())) < 3:
        return False
    last_two = (*range(rank - 2), -1, -2)
    order = last_two if node.op.key == "matrix_transpose" else node.attrs["perm"] or range(rank)[::-1]
    long = [axis % rank for axis in order if shape[axis] != 1]
    return long != sorted(long)


def is_product(node: Node) -> bool:
    """Whether `node` weights its inputs and sums them: a matmul, reduce_sum(w * x), or w * x for a single x."""
    if node.op.key == "multiply":
        return any(_is_one_weight(w) and _is_one_wide(x) for w, x in (node.inputs, node.inputs[::-1]))
    if node.op.key == "reduce_sum" and (terms := node.inputs[0]).op.key == "multiply" and not is_product(terms):
        return terms.inputs[0] is not terms.inputs[1] and any(_is_summed_vector(w, node) for w in terms.inputs)
    return node.op.key == "matmul"


def is_named_as_weights(node: Node) -> bool:
    """Whether its author called it W, w1, weights or the like."""
    return bool(re.match(r"(w|weights?|kernel)(?![a-z])", node.label or "", re.IGNORECASE))


def is_number(node: Node) -> bool:
    """Whether it is a plain number in a formula, such as the 2 in 2 * x."""
    return node.op.key == "constant" and node.shape == () and node.label is None


def _is_one_weight(node: Node) -> bool:
    return isinstance(node, Variable) and node.trainable and all(dim == 1 for dim in node.shape or ())


def _is_one_wide(node: Node) -> bool:
    return not is_number(node) and all(dim == 1 or not isinstance(dim, int) for dim in node.shape or ())


def _is_summed_vector(weights: Node, total: Node) -> bool:
    shape, rank = weights.shape, len(total.inputs[0].shape or weights.shape or ())
    if not shape or not is_known(shape) or len(long := [at for at, dim in enumerate(shape) if dim != 1]) > 1:
        return False
    along = (long[0] if long else len(shape) - 1) + rank - len(shape)
    return total.attrs["axis"] is None or [axis % rank for axis in total.attrs["axis"]] == [along]


_PROBES = np.array([-0.3, 0.7, 2.1, -1.6, 0.01, -4.2, 5.5, -0.02, 9.0, -11.0, 40.0, -45.0, 3e4, -2e4, 1.2, -0.9])


def _softmax(z: np.ndarray, axis: int) -> np.ndarray:
    return np.exp(z - np.logaddexp.reduce(z, axis, keepdims=True))


_FUNCTIONS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "sigmoid": lambda z, _: np.exp(-np.logaddexp(0, -z)),
    "tanh": lambda z, _: np.tanh(z),
    "relu": lambda z, _: np.maximum(z, 0),
    "softplus": lambda z, _: np.logaddexp(0, z),
    "step": lambda z, _: np.heaviside(z, 0),
    "elu": lambda z, _: np.where(z > 0, z, np.expm1(np.minimum(z, 0))),
    "silu": lambda z, _: z * np.exp(-np.logaddexp(0, -z)),
    "gelu": lambda z, _: z * np.vectorize(math.erfc)(-z / math.sqrt(2)) / 2,
    "softmax": _softmax,
}


def function_name(z: Node, a: Node, columns: bool) -> str | None:
    """The usual name of the formula that leads from z to a. It is known by its values, so any spelling will do."""
    behind = topological_order(a, lambda node: () if node is z else node.needs)
    if z.dtype.kind != "f" or any(not node.inputs and node.op.key != "constant" for node in behind if node is not z):
        return None
    shape = [dim if isinstance(dim, int) else len(_PROBES) for dim in ((None,) if z.shape is None else z.shape)]
    session, names = Session(z.graph, tier="interpreter"), list(_FUNCTIONS)
    for start in range(0, len(_PROBES), math.prod(shape) or 1):
        probe = np.resize(np.roll(_PROBES, -start), shape)
        got = np.ravel(session.run(a, {z: probe}))
        if got.size != probe.size:
            return None
        finite = np.isfinite(got) | (np.abs(probe.ravel()) < 10)  # a formula as written may overflow
        expected = {name: _FUNCTIONS[name](np.atleast_1d(probe), 0 if columns else -1).ravel() for name in names}
        names = [name for name in names if np.allclose(got[finite], expected[name][finite], 1e-4, 1e-6)]
    return names[0] if names else None
