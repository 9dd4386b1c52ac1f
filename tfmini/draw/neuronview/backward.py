"""Backpropagation as a student does it: J, then each δ and each gradient, from the numbers printed before them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.neuronview import symbols
from tfmini.draw.neuronview.diagram import BIAS, Column, Diagram
from tfmini.draw.neuronview.running import Gradients, Run
from tfmini.draw.values.arithmetic import is_near, without_noise
from tfmini.draw.values.costs import Cost
from tfmini.train.data.heads import PROBABILITIES
from tfmini.train.fitting.scores import ENTROPIES

_MOST_DRIFT = 0.02  # of the largest gradient in a layer


class Rule(NamedTuple):
    """A derivative that the lectures give, and its TeX, in which #a is an activation, #y its target and #z its z."""

    function: Callable[..., Array]
    tex: str


SLOPES = {  # ∂a/∂z, from a
    "sigmoid": Rule(lambda a: a * (1 - a), r"#a \cdot (1 - #a)"),
    "tanh": Rule(lambda a: 1 - a**2, "(1 - {#a}^2)"),
    "relu": Rule(lambda a: 1.0 * (a > 0), "[#a > 0]"),
    "linear": Rule(np.ones_like, ""),
}


class Loss(NamedTuple):
    """Both take the outputs a and the targets y. #k is how many there are."""

    value: Rule
    slope: Rule  # by each output; for a cross-entropy, by each logit


def _cross_entropy(p: Array, y: Array) -> Array:
    return -np.sum(y * np.log(p, where=y != 0, out=np.zeros_like(p)))


_DIFFERENCE = Rule(lambda a, y: a - y, "(#a - #y)")
_MSE = Loss(
    Rule(lambda a, y: np.mean((a - y) ** 2), r"\frac{1}{#k} \sum (#a - #y)^2"),
    Rule(lambda a, y: 2 * (a - y) / len(a), r"\frac{2}{#k} (#a - #y)"),
)
_MAE = Loss(
    Rule(lambda a, y: np.mean(abs(a - y)), r"\frac{1}{#k} \sum |#a - #y|"),
    Rule(lambda a, y: np.sign(a - y) / len(a), r"\frac{1}{#k} \text{sign}(#a - #y)"),
)
LOSSES = {
    "squared_error": Loss(Rule(lambda a, y: np.sum((a - y) ** 2) / 2, r"\frac{1}{2} \sum (#a - #y)^2"), _DIFFERENCE),
    "mean_squared_error": _MSE,
    "mse": _MSE,
    "mean_absolute_error": _MAE,
    "mae": _MAE,
    "softmax_cross_entropy": Loss(Rule(_cross_entropy, r"-\sum #y \ln #a"), _DIFFERENCE),
    "sigmoid_cross_entropy": Loss(
        Rule(
            lambda a, y: _cross_entropy(a, y) + _cross_entropy(1 - a, 1 - y),
            r"-\sum (#y \ln #a + (1 - #y) \ln(1 - #a))",
        ),
        _DIFFERENCE,
    ),
}


def loss_of(cost: Cost) -> Loss | None:
    """None for a user's own function."""
    return LOSSES[cost.loss] if isinstance(cost.loss, str) else None


def probability_function(cost: Cost) -> str | None:
    """For a cross-entropy, the function from its logits to its probabilities."""
    return cost.loss.partition("_")[0] if isinstance(cost.loss, str) and cost.loss in ENTROPIES else None


def starts_at_z(column: Column, cost: Cost) -> bool:
    """Whether the outputs are a cross-entropy's probabilities. Their slope then cancels, and δ is ŷ − y."""
    return bool(probability_function(cost)) and column.activation in PROBABILITIES and not column.afterwards


def copy_gradients(diagram: Diagram, run: Run, exact: Gradients) -> None:
    """The graph's own numbers, for a figure that does not print all that they follow from."""
    diagram.cost = exact.cost
    for at in diagram.layers if diagram.gradients else ():
        column = diagram.columns[at]
        column.deltas, column.gradients = exact.deltas[at].astype(float), exact.weights.get(at)
        column.slopes = _slopes(column, run, at, np.asarray(column.values, float))
        _update(diagram, column, lambda array: array)


def work_back(diagram: Diagram, run: Run, exact: Gradients) -> None:
    columns = diagram.columns
    given, computed, small = (
        partial(symbols.printed, write, decimals=diagram.decimals)
        for write in (symbols.given, symbols.computed, symbols.gradient)
    )
    passed = [(computed if one.sources else given)(np.asarray(one.passed_on)) for one in columns]
    diagram.cost, by_passed, by_z = _start(diagram, passed, exact)
    for at in reversed(diagram.layers) if diagram.gradients else ():
        column = columns[at]
        a, z = computed(np.asarray(column.values)), np.asarray(column.net_inputs)
        by_a = by_passed[at] if column.factor is None else by_passed[at] * given(column.factor)
        column.slopes = _slopes(column, run, at, a)
        if column.slopes is not None:
            delta = by_a * column.slopes
        else:
            delta = a * (by_a - by_a @ a) if column.activation == "softmax" else run.pull_back(at, z, by_a)
        is_own = at in diagram.costs and loss_of(diagram.costs[at]) is None
        delta = column.deltas = small(exact.deltas[at] if is_own else delta + by_z.get(at, 0))
        W = given(np.asarray(column.weights))
        if column.kind == "dense":
            inputs = np.concatenate([*(passed[source] for source in column.sources), [1.0 * column.biased]])
            column.gradients = np.outer(inputs, delta)
            if shares_one_bias(run, at):
                column.gradients[BIAS] = delta.sum()
            column.gradients = small(column.gradients)
            _update(diagram, column, given)
        elif column.learnt:
            gamma, beta = (given(column.learnt.get(*usual)) for usual in (("gamma", np.ones(1)), ("beta", np.zeros(1))))
            rows = {"gamma": delta * (computed(z) - beta) / np.where(gamma, gamma, 1), "beta": delta}
            is_plain = gamma.all()  # a γ of 0 leaves no trace in z of what it multiplies
            column.gradients = small(
                np.vstack([rows[name] for name in column.learnt]) if is_plain else exact.weights[at]
            )
            _update(diagram, column, given)
        onward = without_noise(np.matmul, [W, delta]) if column.kind == "dense" else W * np.resize(delta, len(W))
        for source in column.sources:
            size = columns[source].size
            by_passed[source], onward = by_passed[source] + onward[:size], onward[size:]


def is_close(diagram: Diagram, exact: Gradients) -> bool:
    """Whether rounding has left J and the gradients near the graph's own."""
    pairs = [(np.array(diagram.cost), np.array(exact.cost))]
    for at in diagram.with_parameters if diagram.gradients else ():
        pairs.append((np.asarray(diagram.columns[at].gradients), exact.weights[at]))
    return all(is_near(worked, own, _MOST_DRIFT, 1e-7) for worked, own in pairs)


def is_finite(diagram: Diagram) -> bool:
    """An output that rounds to 0 has no logarithm."""
    return bool(np.isfinite(np.asarray(diagram.cost)))


def shares_one_bias(run: Run, at: int) -> bool:
    layer = run.wiring.stages[at].neurons
    return layer is not None and layer.bias is not None and np.size(run.values[layer.bias]) == 1 < layer.units


def shares_weights(run: Run) -> bool:
    weights = [stage.neurons.weights for stage in run.wiring.stages if stage.neurons]
    weights += [node for stage in run.wiring.stages for node in stage.scale_and_shift.values()]
    return len(set(weights)) < len(weights)


def _start(diagram: Diagram, passed: list[Array], exact: Gradients) -> tuple[float, list[Array], dict[int, Array]]:
    """J, and its derivatives by the values that each column passes on, or else by its z."""
    total, by_passed = 0.0, [np.zeros(column.size) for column in diagram.columns]
    by_z: dict[int, Array] = {}
    for at, cost in diagram.costs.items():
        if (loss := loss_of(cost)) is None:
            continue
        a, y = passed[at], np.ravel(np.asarray(cost.wanted))
        y = symbols.printed(symbols.given, y, diagram.decimals)
        if (is_direct := starts_at_z(diagram.columns[at], cost)) or not probability_function(cost):
            slope = loss.slope.function(a, y)
        else:
            a = np.exp(a - (np.logaddexp.reduce(a) if probability_function(cost) == "softmax" else np.logaddexp(0, a)))
            slope = a - y
        total += cost.weight * float(loss.value.function(a, y))
        (by_z if is_direct else by_passed)[at] = cost.weight * slope
    return total if all(map(loss_of, diagram.costs.values())) else exact.cost, by_passed, by_z


def _slopes(column: Column, run: Run, at: int, a: Array) -> Array | None:
    if column.activation in SLOPES:
        return SLOPES[column.activation].function(a)
    if not run.is_elementwise(at):
        return None
    return run.pull_back(at, np.asarray(column.net_inputs), np.ones(column.size))


def parameters_of(column: Column) -> Array:
    """The weights, with the biases as one more row; or γ and β."""
    if column.learnt:
        return np.vstack([*column.learnt.values()])
    return np.vstack([np.asarray(column.weights), np.zeros(column.size) if column.biases is None else column.biases])


def _update(diagram: Diagram, column: Column, as_printed: Callable[[Array], Array]) -> None:
    if diagram.learning_rate is not None and column.gradients is not None and not column.frozen:
        column.updated = as_printed(parameters_of(column)) - diagram.learning_rate * column.gradients
