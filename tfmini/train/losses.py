"""Losses: one number that says how far predictions are from the truth, as a mean over the observations.

Observations are rows; with `axis=0`, they are columns. Both arguments must have one shape: nothing is broadcast.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from tfmini.errors import GraphError
from tfmini.graph import OPS, Node, as_node, is_node, name_scope
from tfmini.graph.origin import caller, located
from tfmini.ops import (
    cast,
    reduce_mean,
    reduce_sum,
    shape,
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
    square,
)
from tfmini.ops.entropies import residual
from tfmini.ops.sources import convert
from tfmini.train.optimizer import trainable_variables

LOSS_NAMES: set[str] = set()
P = ParamSpec("P")


def one_node(loss: Callable[P, Node]) -> Callable[P, Node]:
    """Build a loss in a name scope of its own name, which pictures draw as one node."""
    LOSS_NAMES.add(loss.__name__)

    @wraps(loss)
    def scoped(*args: P.args, **kwargs: P.kwargs) -> Node:
        graph = next((as_node(given).graph for given in (*args, *kwargs.values()) if is_node(given)), None)
        with name_scope(loss.__name__, graph):
            result = loss(*args, **kwargs)
        result.label = loss.__name__
        return result

    return scoped


@one_node
def squared_error(labels: Any, predictions: Any, axis: int = -1) -> Node:
    """The lecture's J = (1/2n) Σ(ŷ − y)², for n observations."""
    return _per_observation(square(residual(labels, predictions)), axis) / 2


@one_node
def mean_squared_error(labels: Any, predictions: Any) -> Node:
    """The mean of (ŷ − y)² over all elements, with no ½."""
    return reduce_mean(square(residual(labels, predictions)))


@one_node
def sigmoid_cross_entropy(labels: Any, logits: Any, axis: int = -1) -> Node:
    """−(1/n) Σ y log a + (1 − y) log(1 − a), where a = σ(logits)."""
    return _per_observation(sigmoid_cross_entropy_with_logits(**_checked(labels, logits, "sigmoid")), axis)


@one_node
def softmax_cross_entropy(labels: Any, logits: Any, axis: int = -1) -> Node:
    """−(1/n) Σ y log p, where p = softmax(logits) and each y is one-hot."""
    return reduce_mean(softmax_cross_entropy_with_logits(**_checked(labels, logits, "softmax"), axis=axis))


def _checked(labels: Any, logits: Any, function: str) -> dict[str, Any]:
    """Two slips would train without complaint, and badly: swapping the arguments, and applying `function` twice."""
    logits, problem = convert(logits), None
    if logits.op is OPS[function]:
        problem = f"it applies {function} itself, so give it the logits: {logits.inputs[0].name!r}, not {logits.name!r}"
    elif is_node(labels) and trainable_variables(labels) and not trainable_variables(logits):
        problem = "the labels come first and the logits second, but here only the first depends on any weights"
    if problem:
        raise located(GraphError(problem), f"{function}_cross_entropy", caller())
    if is_node(labels) and as_node(labels).dtype.kind != "f":
        labels = cast(labels, logits.dtype)
    return {"labels": labels, "logits": logits}


def _per_observation(terms: Node, axis: int) -> Node:
    return terms if terms.shape == () else reduce_sum(terms) / cast(shape(terms)[0 if axis else -1], terms.dtype)
