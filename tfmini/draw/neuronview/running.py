"""One observation's way through the real graph, forward and back, and parts of it again with other numbers."""

from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.autodiff import gradients
from tfmini.draw.neuronview.wiring import Observation, Wiring
from tfmini.draw.values.arithmetic import compute
from tfmini.draw.values.costs import Cost
from tfmini.graph import Graph, Node, Variable, building_apart, substitute, topological_order
from tfmini.runtime import Session
from tfmini.train.data.heads import PROBABILITIES, Head
from tfmini.train.fitting.scores import ENTROPIES, ERRORS, logits_wanted


class Gradients(NamedTuple):
    """What `tf.gradients` gives, by stage."""

    cost: float
    deltas: dict[int, Array]
    weights: dict[int, Array]  # with the biases' as one more row; for batch normalisation, a row for γ and one for β


def head_of(wiring: Wiring, at: int) -> Head:
    """An output as one row."""
    stage = wiring.stages[at]
    gives_probabilities = stage.activation in PROBABILITIES and not stage.afterwards
    return Head((1, stage.size), stage.output.dtype, stage.activation if gives_probabilities else "linear")


class Run:
    def __init__(self, wiring: Wiring, observation: Observation) -> None:
        self.wiring, (self.rows, self.feeds, self.values) = wiring, observation
        self._pullbacks: dict[int, tuple[Node, Node | None]] = {}

    def vector(self, at: int, node: Node) -> Array:
        return self.wiring.vector(np.asarray(self.values[node]), self.wiring.stages[at].size)

    def activate(self, at: int, z: Array) -> Array:
        stage = self.wiring.stages[at]
        return self._through(stage.net_input, stage.output, z)

    def onward(self, at: int) -> tuple[Array, Array]:
        """Dropout and scaling take each value a of stage `at` to a × factor + shift."""
        stage = self.wiring.stages[at]
        factor, shift = self._line(stage.output, stage.passed_on, stage.size)
        if at in self.wiring.ends and (scaler := self.wiring.ends[at].scaler):
            return factor * scaler.spread, shift * scaler.spread + scaler.offset
        return factor, shift

    def unit_weights(self, at: int) -> tuple[Array, Array | None]:
        """For a stage that is not dense: the factor of each unit of its sources, and what it adds."""
        stage = self.wiring.stages[at]
        if stage.kind == "batch norm":
            return self._line(stage.input, stage.net_input, stage.size)
        return np.ones(sum(self.wiring.stages[source].size for source in stage.sources)), None

    def gradients(self, costs: dict[int, Cost]) -> Gradients:
        session, copies, feeds = self._copy
        stages = self.wiring.stages
        layers = {at: stage.neurons for at, stage in enumerate(stages) if stage.neurons}
        nodes = [stage.net_input for stage in stages if stage.sources]
        nodes += [node for layer in layers.values() for node in layer.parameters.values()]
        nodes += [node for stage in stages for node in stage.scale_and_shift.values()]
        with building_apart(session.graph):
            total = reduce(ops.add, [self._cost(at, cost) for at, cost in costs.items()])
            found = zip(nodes, gradients(total, [copies[node] for node in nodes]), strict=True)
            fetches = {node: ops.zeros_like(copies[node]) if one is None else one for node, one in found}
        cost, arrays = session.run([total, fetches], feeds)
        deltas = {
            at: self.wiring.vector(arrays[one.net_input], one.size) for at, one in enumerate(stages) if one.sources
        }
        weights = {}
        for at, layer in layers.items():
            last_row = np.zeros(layer.units) if layer.bias is None else layer.bias_vector(arrays[layer.bias])
            weights[at] = np.vstack([layer.weight_matrix(arrays[layer.weights]), last_row], dtype=float)
        for at, stage in enumerate(stages):
            if stage.scale_and_shift:
                weights[at] = np.vstack([arrays[node] for node in stage.scale_and_shift.values()], dtype=float)
        return Gradients(float(cost), deltas, weights)

    def pull_back(self, at: int, z: Array, by_activation: Array) -> Array:
        """∂J/∂z from ∂J/∂a, by the gradient rules of the stage's activation."""
        stage, (session, copies, feeds) = self.wiring.stages[at], self._copy
        net_input, output = copies[stage.net_input], copies[stage.output]
        if at not in self._pullbacks:
            with building_apart(session.graph):
                arriving = ops.placeholder(output.dtype, output.shape)
                self._pullbacks[at] = arriving, gradients(output, net_input, arriving)[0]
        arriving, delta = self._pullbacks[at]
        if delta is None:
            return np.zeros(stage.size)
        own = {net_input: self._shaped(z, stage.net_input), arriving: self._shaped(by_activation, stage.output)}
        return self.wiring.vector(np.asarray(session.run(delta, feeds | own), float), stage.size)

    def is_elementwise(self, at: int) -> bool:
        """Whether each of the stage's activations depends on its own z alone."""
        stage = self.wiring.stages[at]
        between = topological_order(stage.output, lambda node: () if node is stage.net_input else node.inputs)
        return all(node is stage.net_input or not node.inputs or node.op.elementwise for node in between)

    @cached_property
    def _copy(self) -> tuple[Session, dict[Node, Node], dict[Node, Array]]:
        """The network in a graph of its own, which is fed all state, so that the user's gains no node."""
        given = [node for node in self.values if node in self.feeds or isinstance(node, Variable) or node.op.writes]
        with building_apart(graph := Graph()):
            fed = {node: ops.placeholder(node.dtype, node.shape) for node in given}
            copies = substitute(self.wiring.outputs, fed, into=graph)
        return Session(graph, "interpreter"), copies, {copy: self.values[node] for node, copy in fed.items()}

    def _cost(self, at: int, cost: Cost) -> Node:
        """As `evaluate` measures it: in the user's units, and a cross-entropy from the logits."""
        stage, head, scaler = self.wiring.stages[at], head_of(self.wiring, at), self.wiring.ends[at].scaler
        node = stage.net_input if logits_wanted(cost.loss) and head.kind in PROBABILITIES else stage.passed_on
        row, shape = self._copy[1][node], np.shape(self.values[node])
        row = ops.transpose(row) if self.wiring.is_turned(shape, stage.size) else row
        row = ops.cast(row if shape == head.shape else ops.reshape(row, [-1, stage.size])[:1], np.float64)
        row = row if scaler is None else row * scaler.spread + scaler.offset
        y = ops.constant(cost.wanted, np.float64)
        if isinstance(cost.loss, str):
            return (ENTROPIES.get(cost.loss) or ERRORS[cost.loss][0])(y, row) * cost.weight
        dtype = cost.loss.arguments[0].dtype
        return ops.cast(cost.loss(ops.cast(y, dtype), ops.cast(row, dtype)), np.float64) * cost.weight

    def _line(self, start: Node, end: Node, size: int) -> tuple[Array, Array]:
        """The factor and the shift that lead from `start` to `end`."""
        shift, one = (self._through(start, end, np.full(size, value)) for value in (0.0, 1.0))
        return one - shift, shift

    def _shaped(self, vector: Array, node: Node) -> Array:
        shape = np.shape(self.values[node])
        return (
            np.resize(vector, shape[::-1]).T if self.wiring.is_turned(shape, len(vector)) else np.resize(vector, shape)
        )

    def _through(self, start: Node, end: Node, vector: Array) -> Array:
        """The value of `end`, in float64, if that of `start` were `vector`. Random draws stay as they were."""
        values, changed = self.values, {start: self._shaped(vector, start)}
        for node in topological_order(end, lambda node: () if node is start or node in self.feeds else node.inputs):
            if node is not start and node not in self.feeds and not changed.keys().isdisjoint(node.value_inputs):
                changed[node] = compute(node, [changed.get(source, values[source]) for source in node.inputs])
        return self.wiring.vector(np.asarray(changed.get(end, values[end]), float), len(vector))
