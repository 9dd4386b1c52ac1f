"""Why training failed: it diverged, or it ended no better than giving the same answer for every row."""

import math
import warnings
from collections.abc import Callable, Sequence

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import TrainingWarning
from tfmini.formula import Formula
from tfmini.graph import topological_order
from tfmini.graph.origin import caller
from tfmini.train.reporting import scaling_advice
from tfmini.train.scores import ERRORS, Scoring, logits_wanted, value_of
from tfmini.train.training import Training

FEW_STEPS, FEW_EPOCHS = 100, 100  # nobody expects much of so few steps, nor of so few epochs while the loss falls
MOST_NUMBERS = 1 << 17  # of y, from which the best constant is estimated


def warn_if_no_better_than_a_constant(
    training: Training, scorings: Sequence[Scoring], evaluate: Callable[[], dict[str, float]]
) -> None:
    if training.done.steps < FEW_STEPS or training.progress.optimizer.learning_rate == 0:
        return
    for scoring, y in zip(scorings, training.examples.y, strict=True):
        name = f"{scoring.prefix}loss"
        (constant, perfect), losses = _constant_and_perfect_loss(scoring, y), training.history[name]
        gap = constant - perfect  # all that there is to learn
        bar = constant - 0.01 * gap
        # The history's loss includes dropout and the penalty, so it is only a quick first test.
        if not (scoring.weight and gap > 0 and losses[-1] > bar and (loss := evaluate()[name]) > bar):
            continue
        if causes := _causes(training, scoring, y, losses, is_worse=loss > constant + 0.05 * gap):
            lines = [
                f"this fit ended no better than a constant: its {name} is {loss:.4g}, "
                f"and the same answer for every row has {constant:.4g}. Likely causes:",
                *(f"- {cause}" for cause in causes),
                f"at {caller()}",
            ]
            warnings.warn("\n  ".join(lines), TrainingWarning, stacklevel=3)


def _constant_and_perfect_loss(scoring: Scoring, y: Array) -> tuple[float, float]:
    """The loss, in the user's units, of one answer for all rows, and that of the right answer for each."""
    units = scoring.head.units
    if scoring.has_class_numbers and scoring.loss == "softmax_cross_entropy":
        frequencies = np.bincount(y.ravel(), minlength=units)[None] / y.size
        return _loss(scoring, frequencies, frequencies), 0.0
    most = max(64, MOST_NUMBERS // (y[0].size * (units if scoring.has_class_numbers else 1)))
    y = y if len(y) <= most else y[np.random.default_rng(0).integers(len(y), size=most)]
    y = (y[..., None] == np.arange(units) if scoring.has_class_numbers else y).astype(float)
    y = y * scoring.spread + scoring.offset if scoring.spread else y
    constant = y.mean(0)
    if scoring.loss in ("mae", "mean_absolute_error"):  # the commonest class, or the middle number
        constant = np.arange(units) == constant.argmax(-1)[..., None] if scoring.has_class_numbers else np.median(y, 0)
    perfect = float(np.nan_to_num(_loss(scoring, y, y), posinf=0))
    if (y == y[0]).all():  # then the constant is perfect, though rounding may hide that
        return perfect, perfect
    return _loss(scoring, y, np.broadcast_to(constant.astype(float), y.shape)), perfect


def _loss(scoring: Scoring, y: Array, answers: Array) -> float:
    """In NumPy, since every fit asks for this, and a graph would take longer than a small fit does."""
    loss, wanted = scoring.loss, logits_wanted(scoring.loss)
    if isinstance(loss, str) and loss in ERRORS:
        errors = np.abs(answers - y) ** ERRORS[loss][1]
        return float(errors.sum() / (2 * len(y) if loss == "squared_error" else y.size))
    log_yes, log_no = (np.log(np.clip(chance, 1e-40, 1)) for chance in (answers, 1 - answers))
    if isinstance(loss, Formula):
        return value_of(loss, y, {"softmax": log_yes, "sigmoid": log_yes - log_no, None: answers}[wanted])
    if wanted == "sigmoid":
        return float(-(y * log_yes + (1 - y) * log_no).sum() / len(y))
    return float(-(y * log_yes).sum(-1).mean())


def _causes(training: Training, scoring: Scoring, y: Array, losses: list[float], is_worse: bool) -> list[str]:
    """The likely causes, or none if the run is too short to tell."""
    progress, kind = training.progress, scoring.head.kind
    causes = [f"the data's scale: try {advice}" for advice in scaling_advice(training.unscaled())]
    if kind == "positive" or (kind == "other" and (y.min() < 0 or y.max() > 1)):
        causes.insert(0, 'the last activation may be flat, or not reach as far as y: try output="linear"')
    if progress.l2:
        causes.append(f"l2={progress.l2:g} may hold all weights near 0: try a tenth of it")
    if any(rate > 0.5 for rate in progress.dropout):
        causes.append("dropout leaves out most units: try a lower rate")
    if not all(layer.trainable for layer in training.net.layers):
        causes.append("the frozen layers may not pass on what y depends on")

    stretch = math.ceil(len(losses) / 4)
    before, latest = np.mean(losses[-2 * stretch : -stretch] or losses), np.mean(losses[-stretch:])
    if max(training.history.loss) > 3 * abs(training.first_loss):
        return [*causes, "the loss rose far above its start: try a lower learning rate"]
    if len(losses) < 2 or latest < before - 1e-3 * abs(before):
        is_short = not causes and len(losses) < FEW_EPOCHS and training.done.steps < 10 * FEW_STEPS
        return [] if is_short else [*causes, "the loss is still falling: try more epochs, or a higher learning rate"]
    rate = "the learning rate may be so high that units die or overshoot, or so low that nothing moves"
    if causes or is_worse:
        return causes or [rate]
    line = "it has no hidden layer with an activation, so it can only fit a straight line"
    return [line if _is_linear(training) else rate, "X may tell nothing about y: do their rows match?"]


def _is_linear(training: Training) -> bool:
    """Whether the layers bend nowhere."""
    outputs = training.net.model.outputs
    inner = set(topological_order(outputs)) - set(outputs)
    return not any(node.inputs and node.op.elementwise and not node.op.linear for node in inner)
