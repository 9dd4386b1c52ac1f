"""Slopes by finite differences, in float64, beside the slopes that `gradients` gives."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.autodiff import gradients
from tfmini.autodiff.rewrites import stabilise
from tfmini.graph import OPS, Graph, Node, building_apart, substitute, topological_order
from tfmini.ops import placeholder, stop_gradient, where
from tfmini.ops.loops import StepValues, is_output, loop, run_steps

Values = dict[Node, Array]
MOST_ELEMENTS = 32  # a larger input is moved in a few random directions, and not element by element
NOISE = 1e-9  # what rounding does to a slope, relative to the values


class Mismatch(NamedTuple):
    order: int
    x: str
    place: str
    claimed: float
    measured: float

    def __str__(self) -> str:
        slope = "the slope" if self.order == 1 else f"the derivative of order {self.order}"
        return (
            f"for {self.x!r}{self.place}, {slope} comes out as {self.claimed:.6g}, "
            f"but finite differences give {self.measured:.6g}"
        )


class Experiment:
    """A copy of the graph from the `given` nodes to the ys, in which the xs can be moved a little."""

    def __init__(self, ys: Sequence[Node], xs: Sequence[Node], given: Mapping[Node, Array], tolerance: float) -> None:
        self.tolerance, self.differences = tolerance, list[float]()
        self.random = np.random.default_rng(0)
        self.graph = Graph()
        self.graph.refuses_vector_against_column = False
        with building_apart(self.graph):
            stand_ins = {node: placeholder(node.dtype, node.shape) for node in given}
            copies = substitute(ys, stand_ins, into=self.graph)
        for node, copy in copies.items():
            copy.name = node.name
        self.given = {stand_ins[node]: value for node, value in given.items()}
        self.ys, self.xs = [copies[y] for y in ys if y.dtype.kind == "f"], [copies[x] for x in xs]

    def first_mismatch(self, highest_order: int) -> Mismatch | None:
        if not (weighted := self._search(highest_order, spread=0.5)):
            return None
        plain = self._search(highest_order, spread=0)  # without weights, the numbers are those that a reader would get
        return plain or weighted._replace(place=f"{weighted.place}, when `grad` is not 1")

    def _search(self, highest_order: int, spread: float) -> Mismatch | None:
        ys, order = self.ys, 1
        while ys and order <= highest_order:
            with building_apart(self.graph), np.errstate(all="ignore"):
                self._prepare(ys, spread)
                mismatch = self._compare(order, jitter=0)
                # On a kink the two sides disagree, but a wrong rule is wrong a little way off as well.
                if mismatch and (math.isnan(mismatch.claimed) or all(self._compare(order, d) for d in (1e-3, 1e-2))):
                    return mismatch
            ys, order = [grad for grad in self.grads if grad is not None], order + 1
        return None

    def _prepare(self, ys: Sequence[Node], spread: float) -> None:
        """Weigh the finite elements of the ys at random, so that mistakes cannot cancel or ignore `grad`."""
        values = self._evaluate(self._steps(ys), {}, {})
        self.parts = [y if np.isfinite(values[y]).all() else where(np.isfinite(values[y]), y, 0) for y in ys]
        self.weights = [self.random.uniform(1 - spread, 1 + spread, values[y].shape).astype(y.dtype) for y in ys]
        self.grads = gradients(self.parts, self.xs, self.weights)
        self.forward = self._steps(self.parts)
        self.backward = self._steps([*self.parts, *self.xs, *(grad for grad in self.grads if grad is not None)])

    def _steps(self, outputs: Sequence[Node]) -> dict[Node, Node | None]:
        """The nodes to compute, in order, each with its stable rewrite if it has one."""
        rewrites = stabilise(outputs, keep=self.xs)
        order = topological_order(outputs, lambda node: [rewrites[node]] if node in rewrites else node.inputs)
        return {node: rewrites.get(node) for node in order}

    def _evaluate(self, steps: Mapping[Node, Node | None], moves: Values, held: Values) -> Values:
        """Every value in float64, with `moves` added to some nodes, and others `held` at a value."""
        values: Values = {}
        for node, rewrite in steps.items():
            if rewrite is not None:
                value = values[rewrite]
            elif node.op is loop:
                value = self._run_loop(node, [values[source] for source in node.inputs], held.get(node))
            elif node in held or node in self.given:
                value = held[node] if node in held else self.given[node]
            elif node.op is OPS["cast"] and node.dtype.kind == "f":
                value = values[node.inputs[0]]
            else:
                value = node.op.forward(*[values[source] for source in node.inputs], **node.attrs)
            value = np.asarray(value, np.float64 if node.dtype.kind == "f" else node.dtype)
            values[node] = np.asarray(value + moves[node]) if node in moves else value
        return values

    def _run_loop(self, node: Node, arrays: list[Array], centre: Array | None) -> Array:
        """What is held in a step is held at its value in the same step of the run at the `centre`."""
        body, taken = node.attrs["body"], list[Values]()
        steps = self._steps(body.nodes)

        def step(given: list[Array]) -> tuple[list[Array], StepValues]:
            before = {} if centre is None else centre.item().example[len(taken)]
            held = {inner: value for inner, value in before.items() if _is_held(inner)}
            taken.append(values := self._evaluate(steps, {}, held | dict(zip(body.inputs, given, strict=True))))
            return [values[result] for result in body.results], dict(enumerate(map(values.__getitem__, body.nodes)))

        return np.asarray(replace(run_steps(step, arrays, **node.attrs), example=taken))

    def _compare(self, order: int, jitter: float) -> Mismatch | None:
        """The first slope that differs from finite differences, at the given point moved by the fraction `jitter`."""
        start = self._evaluate(self.backward, {}, {})
        moves = {x: jitter * self.random.uniform(0.5, 1, start[x].shape) * _nonzero(start[x]) for x in self.xs}
        centre = self._evaluate(self.backward, moves, {})
        held = {node: centre[node] for node in self.forward if _is_held(node) and node not in moves}
        noise = NOISE * max(1, sum(np.abs(centre[part]).sum() for part in self.parts))
        for x, grad in zip(self.xs, self.grads, strict=True):
            for place, direction in self._directions(centre[x].shape):
                claimed = 0.0 if grad is None else float(np.sum(centre[grad] * direction, where=direction != 0))
                size = float(np.abs(np.nan_to_num(centre[x], posinf=0, neginf=0))[direction != 0].mean())
                measured = []
                # No one step suits all: a long one feels the curvature, and a short one the rounding.
                for step in [1e-5 * max(size, 1), 1e-3 * max(size, 1), 1e-7, 1e-5 * size or 1e-6]:
                    up, down = (self._total(moves | {x: moves[x] + h * direction}, held) for h in (step, -step))
                    if math.isfinite(slope := (up - down) / (2 * step)):
                        measured.append(slope)
                        difference = abs(claimed - slope) / (max(abs(claimed), abs(slope)) + noise / self.tolerance)
                        if difference <= self.tolerance:
                            self.differences.append(difference)
                            break
                else:
                    if measured:
                        return Mismatch(order, x.name, place, claimed, measured[0])
        return None

    def _total(self, moves: Values, held: Values) -> float:
        values = self._evaluate(self.forward, moves, held)
        return float(sum(np.sum(values[y] * weight) for y, weight in zip(self.parts, self.weights, strict=True)))

    def _directions(self, shape: tuple[int, ...]) -> Iterator[tuple[str, Array]]:
        if math.prod(shape) > MOST_ELEMENTS:
            for _ in range(4):
                yield " in a random direction", self.random.standard_normal(shape)
            return
        for index in np.ndindex(shape):
            direction = np.zeros(shape)
            direction[index] = 1
            yield f" at {list(index)}" if shape else "", direction


def _is_held(node: Node) -> bool:
    """`gradients` takes comparisons, `stop_gradient` and their like for constants, so the differences must too."""
    hides_a_second_derivative = node.op is stop_gradient and node.forward is not None
    return node.op.built_in and node.op.gradient is None and not is_output(node) and not hides_a_second_derivative


def _nonzero(x: Array) -> Array:
    return np.where((x == 0) | ~np.isfinite(x), 1, x)
