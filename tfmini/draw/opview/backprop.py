"""Backpropagation as a picture shows it: one node at a time, so that each number follows from those beside it."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.autodiff import gradients
from tfmini.draw.opview.diagram import DIFFERENTIATED, Diagram, Link
from tfmini.draw.values.arithmetic import is_near, largest, widened, widened_attrs, without_noise
from tfmini.errors import Error
from tfmini.graph import Graph, Node, building_apart, substitute
from tfmini.ops import loops
from tfmini.runtime import Session

Values = dict[Node, Array]
Rounding = Callable[[Node, Array], Array]  # rounds a value or a gradient that belongs to a node
Use = tuple[Node | None, int]  # an input of a node; or with None, the way out of the picture
_LARGEST_JACOBIAN = 4


@dataclass(frozen=True)
class Backprop:
    """Derivatives of the sum of the outputs.

    totals: by each node.
    vjps:   the vector-Jacobian product that flows back along each link. Those that reach a node add up to its total.
    local:  the derivative of a link's user by that input: element by element, or else a Jacobian if that is small.
    """

    totals: Values
    vjps: dict[Link, Array]
    local: dict[Link, Array]

    @property
    def arrays(self) -> list[Array]:
        return [*self.totals.values(), *self.vjps.values(), *self.local.values()]

    def mapped(self, function: Callable[[Array], Array]) -> "Backprop":
        totals = {node: function(total) for node, total in self.totals.items()}
        vjps, local = ({link: function(array) for link, array in part.items()} for part in (self.vjps, self.local))
        return Backprop(totals, vjps, local)


class BackwardPass:
    """From the outputs to the sources, through the nodes that are `computed`. It builds in a graph of its own."""

    def __init__(self, diagram: Diagram, values: Values, computed: Sequence[Node], fixed: Collection[Node]) -> None:
        self.diagram, self.computed = diagram, set(computed)
        self.ends = [node for node in diagram.outputs if node in self.computed and node.dtype.kind == "f"]
        given = [node for node in values if node not in self.computed and node not in fixed]
        self.sources = [node for node in given if not node.is_constant or node.label] or given
        self._session = _LenientSession(Graph(), tier="interpreter")
        self.engine_totals = self._engine_totals(values, computed) if self.ends else {}
        self._rules: dict[Node, _LocalRule] = {}

    def run(
        self,
        values: Values,
        rounded: Rounding = lambda _, array: array,
        seeds: Values | None = None,
        checked_by: Values | None = None,
    ) -> Backprop:
        """Reverse mode on arrays. `seeds` are the gradients of the outputs, and by default ones.

        A total that is far from the one in `checked_by` gives way to it. That is where the chain rule as written
        meets 0 × ∞, which the engine avoids.
        """
        arriving: dict[Node, dict[Use, Array]] = defaultdict(dict)
        for node, seed in (seeds or {node: np.ones(values[node].shape) for node in self.ends}).items():
            arriving[node][None, 0] = seed
        totals: Values = {}
        local, noise = {}, 1e-5 * largest((checked_by or {}).values())
        for node in reversed(self.diagram.nodes):
            if node.op is loops.loop and node in self.computed:
                for at, vjp in self._through_loop(node, values, totals).items():
                    arriving[node.inputs[at]][node, at] = rounded(node.inputs[at], vjp)
            if not (terms := arriving[node]):
                continue
            total = rounded(node, _sum([*terms.values()]))
            known = (checked_by or {}).get(node)
            if known is not None and np.isfinite(known).all() and not is_near(total, known, 0.01, noise):
                total = known.astype(float)
                terms |= dict.fromkeys(terms, total) if len(terms) == 1 else {}
            totals[node] = total
            for at, source in enumerate(node.inputs if node in self.computed and not loops.is_output(node) else ()):
                if source in self.engine_totals and (rule := self._rule(node, values)).vjps[at] is not None:
                    if (slope := rule.derivative(at, values)) is not None:
                        slope = local[node, at] = rounded(node, slope)
                    arriving[source][node, at] = rounded(source, rule.vjp(at, values, total, slope))
        vjps = {link: _sum(each) for link in self.diagram.links if (each := self._along(link, arriving[link.node]))}
        slopes = {link: local[use] for link in vjps if (use := (link.user, link.position)) in local}
        return Backprop(totals, vjps, slopes)

    def has_constant_sum(self, outputs: Sequence[Node], values: Values) -> bool:
        """Whether the outputs vary with the sources and yet their sum does not, as with a softmax."""

        def varies(weights: Callable[[tuple[int, ...]], Array]) -> bool:
            totals = self.run(values, seeds={node: weights(values[node].shape) for node in outputs})
            return any(totals.totals[node].any() for node in self.sources if node in totals.totals)

        return not varies(np.ones) and varies(np.random.default_rng(0).random)

    def _through_loop(self, node: Node, values: Values, totals: Values) -> dict[int, Array]:
        """A loop's own value is no array, so gradients go from all its outputs straight to its inputs."""
        outputs = [user for user in totals if node in user.inputs]
        if not outputs:
            return {}
        with building_apart(self._session.graph):
            inputs = [ops.constant(values[source], source.dtype) for source in node.inputs]
            copy = loops.loop(*inputs, **node.attrs)
            ends = [user.op(copy, **user.attrs) for user in outputs]
            found = gradients(ends, inputs, [ops.constant(totals[user], user.dtype) for user in outputs])
        wanted = {at: one for at, one in enumerate(found) if one is not None and node.inputs[at] in self.engine_totals}
        return {at: np.asarray(vjp, float) for at, vjp in self._session.run(wanted).items()}

    def _along(self, link: Link, terms: dict[Use, Array]) -> list[Array]:
        """An arrow into a collapsed scope stands for all uses of its value in there."""
        if link.is_control or link.position == DIFFERENTIATED:
            return []
        if link.end is link.user:
            return [terms[use]] if (use := (link.user, link.position)) in terms else []
        return [term for (user, _), term in terms.items() if user in self.diagram.members.get(link.end or (), ())]

    def _rule(self, node: Node, values: Values) -> "_LocalRule":
        if node not in self._rules:
            self._rules[node] = _LocalRule(node, values, self._session)
        return self._rules[node]

    def _engine_totals(self, values: Values, computed: Sequence[Node]) -> Values:
        """What `tf.gradients` gives for each node that depends on a source."""
        needed = {need for node in computed for need in node.needs if need not in self.computed}
        with building_apart(self._session.graph):
            fed = {node: ops.placeholder(node.dtype, node.shape) for node in needed if node in values}
            constants = {
                node: ops.constant(values.get(node, False)) for node in needed if node.is_constant or node not in fed
            }
            copies = substitute(self.ends, fed | constants, into=self._session.graph)
            varying = dict.fromkeys(sources := [node for node in self.sources if node in copies])
            for node in computed:
                if node in copies and not varying.keys().isdisjoint(node.inputs):
                    varying[node] = None
            # Asked for alone, the sources get the stable rewrites, which skip some of the nodes between.
            found: dict[Node, Node | None] = {}
            for nodes in (varying, sources):
                totals = gradients([copies[node] for node in self.ends], [copies[node] for node in nodes])
                found |= zip(nodes, totals, strict=True)
        feeds = {copy: values[node] for node, copy in fed.items()}
        results = self._session.run({node: total for node, total in found.items() if total is not None}, feeds)
        return {node: np.asarray(total) for node, total in results.items()}


class _LenientSession(Session):
    def on_outer_product(self, error: Error) -> None:
        """The user's own session has already let it through."""


class _LocalRule:
    """The gradient rule of one node by itself, in float64."""

    def __init__(self, node: Node, values: Values, session: Session) -> None:
        self.node, self.session, self.shape = node, session, values[node].shape
        with building_apart(session.graph):
            self.inputs = [ops.placeholder(widened(array.dtype), array.shape) for array in self._arrays(values)]
            self.grad = ops.placeholder(np.float64, self.shape)
            copy = Node(session.graph, node.op, tuple(self.inputs), widened_attrs(node), self.shape, self.grad.dtype)
            self.vjps = gradients(copy, self.inputs, self.grad)

    def derivative(self, at: int, values: Values) -> Array | None:
        ones, size = np.ones(self.shape), values[self.node.inputs[at]].size
        if self.node.op.elementwise or ones.size == 1:
            return self._run(at, values, ones)
        if self.node.op is ops.matmul or not 0 < max(ones.size, size) <= _LARGEST_JACOBIAN:
            return None
        rows = [row.reshape(ones.shape) for row in np.eye(ones.size)]
        return np.array([self._run(at, values, row) for row in rows]).reshape(ones.size, size)

    def vjp(self, at: int, values: Values, grad: Array, slope: Array | None) -> Array:
        """`grad` times the local derivative: the `slope` that is printed, if there is one."""
        shape, op = values[self.node.inputs[at]].shape, self.node.op
        if slope is None:
            result = without_noise(partial(self._run, at, values), [grad])
        elif op.elementwise:
            result = without_noise(lambda terms: _summed_to(shape, terms), [_product(grad, slope)])
        else:
            jacobian = slope.reshape(grad.size, math.prod(shape))
            result = without_noise(lambda row: (row @ jacobian).reshape(shape), [grad.ravel()])
        if op.activation and not op.elementwise:  # in a softmax that is all but sure, 1 − p is itself rounding
            result = np.where(np.abs(result) < 1e-15 * largest([grad * values[self.node]]), 0.0, result)
        return result

    def _arrays(self, values: Values) -> Sequence[Array]:
        arrays = [values[source] for source in self.node.inputs]
        return np.broadcast_arrays(*arrays) if self.node.op.elementwise else arrays

    def _run(self, at: int, values: Values, grad: Array) -> Array:
        feeds = dict(zip(self.inputs, self._arrays(values), strict=True))
        return np.asarray(self.session.run(self.vjps[at], feeds | {self.grad: grad}))


def _sum(terms: Sequence[Array]) -> Array:
    return terms[0] if len(terms) == 1 else without_noise(lambda *terms: np.sum(terms, 0), terms)


def _product(grad: Array, slope: Array) -> Array:
    """Where no gradient arrives none goes on, even if the slope there is not a number."""
    return grad * np.where(grad == 0, 0, slope)


def _summed_to(shape: tuple[int, ...], terms: Array) -> Array:
    """An input that was broadcast gets the sum over its copies."""
    padded = (1,) * (terms.ndim - len(shape)) + shape
    return terms.sum(tuple(axis for axis, size in enumerate(padded) if size == 1)).reshape(shape)
