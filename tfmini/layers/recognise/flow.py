"""How data flows through a graph: the questions that recognising layers rests on."""

import re
from typing import Literal, NamedTuple

from tfmini import ops
from tfmini.graph import OPS, Node, Variable, topological_order
from tfmini.graph.shapes import is_known


def value_inputs(node: Node) -> tuple[Node, ...]:
    """The inputs whose values count as data. A random op only takes a key."""
    return () if node.op.random else node.value_inputs


class Ancestry(NamedTuple):
    """What a node's ancestors include."""

    batch: bool = False  # a placeholder of an open size; one without any shape may well be a rate
    fed: bool = False  # any placeholder but a scalar
    product: bool = False
    variable: bool = False
    random: bool = False

    @property
    def likeness_to_data(self) -> tuple[bool, ...]:
        return self.batch, self.fed, self.product, not self.variable


class Segment(NamedTuple):
    """The nodes between two points that all the data passes through."""

    kind: Literal["rearranging", "scaling", "dropout", "function"]
    start: Node
    nodes: list[Node]
    sides: list[tuple[Node, Node]]  # what comes in from elsewhere: a node of the segment, and that input of it

    @property
    def end(self) -> Node:
        return self.nodes[-1]


class Flow:
    """One output and its ancestors."""

    def __init__(self, output: Node) -> None:
        self.order = topological_order(output, value_inputs)
        self.ancestry: dict[Node, Ancestry] = {}
        self.last_product: dict[Node, Node | None] = {}
        position = {node: at for at, node in enumerate(self.order)}
        for node in self.order:
            inputs = value_inputs(node)
            fed = node.is_placeholder and node.shape != ()
            own = Ancestry(
                batch=fed and node.shape is not None and not is_known(node.shape),
                fed=fed,
                product=is_product(node),
                variable=isinstance(node, Variable),
                random=node.op.random,
            )
            self.ancestry[node] = Ancestry(*map(any, zip(own, *map(self.ancestry.__getitem__, inputs), strict=True)))
            earlier = [product for source in inputs if (product := self.last_product[source]) is not None]
            best = max(earlier, key=lambda one: (self.ancestry[one][:2], position[one]), default=None)
            self.last_product[node] = node if own.product else best

    def origin(self, node: Node) -> Node:
        """The placeholder or constant that the data in `node` most likely comes from."""
        leaves = [leaf for leaf in topological_order(node, value_inputs) if not value_inputs(leaf)]
        return max(leaves, key=lambda leaf: (*self.ancestry[leaf][:2], len(leaf.shape or ())))

    def downstream(self, start: Node) -> set[Node]:
        """`start`, and the nodes whose values depend on it."""
        reached = {start}
        for node in self.order:
            if not reached.isdisjoint(value_inputs(node)):
                reached.add(node)
        return reached

    def segments(self, start: Node, end: Node) -> list[Segment]:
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
                result.append(Segment(self._kind(nodes, sides), way[begun], nodes, sides))
                begun = at
            reach = max(reach, last_use.get(node, 0))
        return result

    def _onward(self, node: Node, start: Node) -> list[Node]:
        return [source for source in value_inputs(node) if self.last_product[source] is self.last_product[start]]

    def _kind(
        self, nodes: list[Node], sides: list[tuple[Node, Node]]
    ) -> Literal["rearranging", "scaling", "dropout", "function"]:
        last, op = nodes[-1], nodes[-1].op
        masks = all(node.op.masks or node.op in (ops.multiply, ops.divide, ops.identity) for node in nodes)
        if masks and any(self.ancestry[side].random for _, side in sides):
            return "dropout"
        if len(nodes) > 1 or _reorders_values(last):
            return "function"
        if op.reshapes or (op is OPS["cast"] and last.dtype.kind == "f" and last.inputs[0].dtype.kind != "b"):
            return "rearranging"
        by_one_side = op in (ops.add, ops.subtract, ops.multiply) and len(sides) == 1
        if op is ops.negative or by_one_side or (op is ops.divide and sides == [(last, last.inputs[1])]):
            return "scaling"
        return "function"


def _reorders_values(node: Node) -> bool:
    """Whether this transpose changes the order of one observation's values, such as the pixels of an image."""
    if not is_transpose(node) or (rank := len(shape := node.inputs[0].shape or ())) < 3:
        return False
    last_two = (*range(rank - 2), -1, -2)
    order = last_two if node.op is ops.matrix_transpose else node.attrs["perm"] or range(rank)[::-1]
    long = [axis % rank for axis in order if shape[axis] != 1]
    return long != sorted(long)


def is_transpose(node: Node) -> bool:
    return node.op is OPS["transpose"] or node.op is ops.matrix_transpose


def is_product(node: Node) -> bool:
    """Whether `node` weights its inputs and sums them: a matmul, reduce_sum(w * x), or w * x for a single x."""
    if node.op is ops.multiply:
        return any(_is_one_weight(w) and _is_one_wide(x) for w, x in (node.inputs, node.inputs[::-1]))
    if node.op is OPS["reduce_sum"] and (terms := node.inputs[0]).op is ops.multiply and not is_product(terms):
        return terms.inputs[0] is not terms.inputs[1] and any(_is_summed_vector(w, node) for w in terms.inputs)
    return node.op is ops.matmul


def is_named_as_weights(node: Node) -> bool:
    """Whether its author called it W, w1, weights or the like."""
    return bool(re.match(r"(w|weights?|kernel)(?![a-z])", node.label or "", re.IGNORECASE))


def is_number(node: Node) -> bool:
    """Whether it is a plain number in a formula, such as the 2 in 2 * x."""
    return node.is_constant and node.shape == () and node.label is None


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
