"""A matrix product, and the two products of an attention head, as grids."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.gridview.cells import WINDOW, Grid, Place, Tint
from tfmini.draw.gridview.numbers import MOST_TERMS, Numbers, comes_to, operand, products, rounded, sum_of, written
from tfmini.draw.gridview.operation import Cell, Detail, Operation, Outcome, Progress, Stack, Tail
from tfmini.draw.text import number, times
from tfmini.ops.attention import masked_softmax

_MOST_NAMED = 16  # rows of a picture


def _grid(kind: str, title: str, numbers: Numbers, cells: list[Place], is_picture: bool, role: str = "neuron") -> Grid:
    tints = dict.fromkeys(cells, Tint(role, WINDOW.strength))
    title += f", {times(numbers.values.shape)}" * is_picture
    return Grid(kind, title, numbers.values, numbers.places, is_picture, tints=tints, framed=cells)


def _row(numbers: Numbers, row: int) -> list[Place]:
    return [(row, column) for column in range(numbers.values.shape[1])]


def _column(numbers: Numbers, column: int) -> list[Place]:
    return [(row, column) for row in range(len(numbers.values))]


def _is_small(values: Array) -> bool:
    return values.size <= 36 and max(values.shape) <= 10


class Product(Operation):
    def __init__(self, a: Array, b: Array, names: Sequence[str], tail: Tail, decimals: int | None) -> None:
        self.a, self.b, self.names = rounded(a, decimals), rounded(b, decimals), names
        # Of a long sum only a few terms are printed, and nobody gains by the errors of rounding them all.
        sums = self.a.values @ self.b.values if len(b) <= MOST_TERMS else np.asarray(a, float) @ b
        self.outcome = Outcome(sums, tail, decimals, [self.a, self.b])
        self.shape, self.channels, self.results = (*sums.shape, 1), [0], self.outcome.results
        self.title = f"The product of a {times(a.shape)} matrix and a {times(b.shape)} matrix"

    def stacks(self, progress: Progress, detail: Detail) -> list[Stack]:
        (row, column, _), outcome = progress.cell, self.outcome

        def stack(sign: str, kind: str, title: str, numbers: Numbers, cells: list[Place]) -> Stack:
            is_picture = detail == Detail.PICTURES or (detail == Detail.WINDOW and not _is_small(numbers.values))
            grid = _grid(kind, title, numbers, cells, is_picture)
            grid.known = progress.known[..., 0] if kind in ("sums", "output") else None
            return Stack(sign, [grid], may_start_line=sign == "=")

        stacks = [stack("", "left", self.names[0], self.a, _row(self.a, row))]
        stacks.append(stack("×", "right", self.names[1], self.b, _column(self.b, column)))
        if bias := outcome.bias:
            stacks.append(stack("+", "bias", "Bias", bias._replace(values=bias.values[None]), [(0, column)]))
        if outcome.activation is None:
            return [*stacks, stack("=", "output", "Output", outcome.sums, [(row, column)])]
        stacks.append(stack("=", "sums", "Sums", outcome.sums, [(row, column)]))
        return [*stacks, stack("→", "output", outcome.activation.op.name, outcome.activated, [(row, column)])]

    def working(self, cell: Cell) -> str:
        row, column, _ = cell
        bias = f" + {operand(self.outcome.bias.values[column])}" if self.outcome.bias else ""
        terms = products(self.a.values[row], self.b.values[:, column])
        return f"{sum_of(terms)}{bias} {self.outcome.ending((row, column))}"


class AttentionHead(NamedTuple):
    """The arrays of one attention head, for one observation."""

    queries: Array
    keys: Array
    values: Array
    scale: float
    allowed: Array


class Attention(Operation):
    """Its cells are those of the weights: a query and a key. A query's output follows once its row is complete."""

    def __init__(self, head: AttentionHead, names: tuple[Sequence[str], Sequence[str]], decimals: int | None) -> None:
        self.q, self.k, self.v = (rounded(one, decimals) for one in head[:3])
        self.allowed, self.names, width = head.allowed, names, head.queries.shape[1]
        is_usual = np.isclose(head.scale, width**-0.5)
        scale = width**-0.5 if is_usual else float(f"{head.scale:.3g}")
        self.scaling = "" if scale == 1 else f" / √{width}" if is_usual else f" × {number(scale)}"
        self.exact_scores = self.q.values @ self.k.values.T * scale
        self.scores = rounded(self.exact_scores, decimals, [self.q, self.k])
        self.exact_weights = masked_softmax.forward(self.scores.values, self.allowed)
        self.weights = rounded(self.exact_weights, decimals, [self.scores])
        is_printed = len(head.keys) <= MOST_TERMS
        self.exact_output = (self.weights.values if is_printed else self.exact_weights) @ self.v.values
        self.output = rounded(self.exact_output, decimals, [self.weights, self.v])
        self.results = {"the scores": self.scores, "the weights": self.weights, "the output": self.output}
        self.shape, self.channels = (*self.allowed.shape, 1), [0]
        self.title = f"An attention head with {len(head.queries)} queries and {len(head.keys)} keys"
        self.facts = ("A score of −∞ is masked: that query may not look at that key.",) * (not self.allowed.all())

    def stacks(self, progress: Progress, detail: Detail) -> list[Stack]:
        (query, key, _), known, (queries, keys) = progress.cell, progress.known[..., 0], self.names
        is_picture, is_complete = detail > Detail.NUMBERS, known.all(1, keepdims=True)
        queries, keys = (names if len(names) <= _MOST_NAMED else () for names in (queries, keys))
        q = replace(_grid("queries", "Q", self.q, _row(self.q, query), is_picture), row_names=queries)
        k = replace(_grid("keys", "K", self.k, _row(self.k, key), is_picture), row_names=keys)
        v = replace(_grid("values", "V", self.v, [], is_picture), row_names=keys)
        masked = self.scores._replace(values=np.where(self.allowed, self.scores.values, -np.inf))
        scores = _grid("scores", f"Scores = Q Kᵀ{self.scaling}", masked, [(query, key)], False)
        weights = _grid("weights", "Weights", self.weights, _row(self.weights, query), detail == Detail.PICTURES)
        output = _grid("output", "Output", self.output, _row(self.output, query), is_picture)
        scores.known, weights.is_heat_map = known, True
        weights.known, output.known = (np.broadcast_to(is_complete, one.values.shape) for one in (weights, output))
        scores.row_names = weights.row_names = output.row_names = queries
        scores.column_names = weights.column_names = keys if detail < Detail.PICTURES else ()
        if is_picture:
            v.row_names = output.row_names = ()
            return [Stack("", [q]), Stack("", [k]), Stack("→", [weights]), Stack("×", [v], True), Stack("=", [output])]
        weights.title = "Weights = softmax"
        first = [Stack("", [q]), Stack("", [k]), Stack("→", [scores])]
        return [*first, Stack("→", [weights], True), Stack("×", [v]), Stack("=", [output])]

    def working(self, cell: Cell) -> str:
        query, key, _ = cell
        at, seen = (query, key), self.scores.values[query][self.allowed[query]]
        terms = products(self.q.values[query], self.k.values[key])
        pair = f" of “{self.names[0][query]}” for “{self.names[1][key]}”" if all(self.names) else ""
        if not self.allowed[at]:
            return f"The score{pair} is masked, so its weight is 0."
        dot, powers = sum_of(terms, 8), sum_of([f"exp({written(z, self.scores.places)})" for z in seen], 6)
        lines = [
            f"Score{pair}:  ({dot}){self.scaling} {comes_to(self.exact_scores[at], self.scores, at)}",
            f"Weight:  exp({written(self.scores.values[at], self.scores.places)}) / ({powers}) "
            + comes_to(self.exact_weights[at], self.weights, at),
            f"First output:  {sum_of(products(self.weights.values[query], self.v.values[:, 0]), 8)} "
            + comes_to(self.exact_output[query, 0], self.output, (query, 0)),
        ]
        return "\n".join(lines)
