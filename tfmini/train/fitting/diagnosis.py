"""Why training failed: it diverged, or it ended no better than giving the same answer for every row."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import TrainingWarning
from tfmini.formula import Formula
from tfmini.graph import OPS, topological_order
from tfmini.graph.origin import caller
from tfmini.layers import SimpleRNN
from tfmini.layers.model import Model
from tfmini.train.data.heads import last_steps
from tfmini.train.fitting.reporting import scaling_advice
from tfmini.train.fitting.scores import ERRORS, Scoring, logits_wanted, value_of
from tfmini.train.fitting.training import Training

FEW_STEPS, FEW_EPOCHS = 100, 100  # nobody expects much of so few steps, nor of so few epochs while the loss falls
MOST_NUMBERS = 1 << 17  # of the data, from which the best constant or the best line is estimated
MANY_SIGMOIDS, MANY_STEPS = 3, 20
FAINT = 1e-4  # the deviation of a unit that tells rows apart no more
UNRELATED = "X may tell nothing about y: do their rows match?"


def warn_if_no_better_than_a_constant(
    training: Training, scorings: Sequence[Scoring], evaluate: Callable[[], dict[str, float]]
) -> None:
    is_a_piece = training.asked.unit == "step"  # of a run, which cannot be judged by it
    if is_a_piece or training.steps_taken < FEW_STEPS or training.progress.optimizer.learning_rate == 0:
        return
    for scoring, y in zip(scorings, training.examples.y, strict=True):
        name = f"{scoring.prefix}loss"
        weights = {kind: training.examples.weights.get((scoring.prefix, "loss", kind)) for kind in ("mean", "sum")}
        (constant, perfect), losses = _baselines(scoring, y, weights), training.history[name]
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


def _baselines(scoring: Scoring, y: Array, weights: dict[str, Any]) -> tuple[float, float]:
    """`_constant_and_perfect_loss`, on a sample that holds each row or step as often as its weight says."""
    if not (rank := scoring.loss_rank):
        return _constant_and_perfect_loss(scoring, y)
    if rank > 1 and isinstance(scoring.loss, Formula):
        return 0.0, 0.0  # a user's function takes whole sequences, so this cannot tell
    y, totals = y.reshape(-1, *y.shape[rank:]), np.cumsum(weights["mean"])
    count = max(64, MOST_NUMBERS // (y[0].size * scoring.head.units) // 4)
    sample = y[np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])]
    is_sum = scoring.loss in ("squared_error", "sigmoid_cross_entropy")  # over the steps of a row
    steps = weights["sum"].sum() / len(weights["sum"]) if is_sum else 1.0
    constant, perfect = _constant_and_perfect_loss(scoring, sample)
    return steps * constant, steps * perfect


def _constant_and_perfect_loss(scoring: Scoring, y: Array) -> tuple[float, float]:
    """The loss, in the user's units, of one answer for all rows, and that of the right answer for each."""
    units = scoring.head.units
    if scoring.has_class_numbers and scoring.loss == "softmax_cross_entropy":
        frequencies = np.bincount(y.ravel(), minlength=units)[None] / y.size
        return _loss(scoring, frequencies, frequencies), 0.0
    y = y[_sample(len(y), y[0].size * (units if scoring.has_class_numbers else 1))]
    y = (y[..., None] == np.arange(units) if scoring.has_class_numbers else y).astype(float)
    y = y * scoring.spread + scoring.offset if scoring.spread and not scoring.feeding.is_bytes else y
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
    is_table = all(x.ndim < 3 for x in (*training.examples.x, y)) and not training.examples.masks
    if is_table and _is_linear(training.net.model) and _no_line_fits(training.examples.x, y, scoring.head.units):
        return ["it has no hidden layer with an activation, so it can only fit a straight line", UNRELATED]
    causes = list(_suspect_settings(training, scoring.head.kind, y))
    if max(training.history.loss) > 3 * abs(training.history.batch_loss[0]):
        return [*causes, "the loss rose far above its start: try a lower learning rate"]

    if len(losses) < 2 or _is_falling(losses):
        is_short = not causes and len(losses) < FEW_EPOCHS and training.steps_taken < 10 * FEW_STEPS
        return [] if is_short else [*causes, "the loss is still falling: try more epochs, or a higher learning rate"]
    if not causes and (silent := _first_silent_layer(training)):
        return [
            f"the layer {silent!r} gives almost the same values for all rows: its units may have died of too high a "
            'learning rate, or the first weights were too small, which the initialiser "he_normal" mends'
        ]
    rate = "the learning rate may be so high that units die or overshoot, or so low that nothing moves"
    return causes or ([rate] if is_worse else [rate, UNRELATED])


def _is_falling(losses: list[float]) -> bool:
    """Whether the last quarter lies below the one before, by more than the epochs' jitter explains."""
    quarter = math.ceil(len(losses) / 4)
    recent = losses[-2 * quarter :]
    before, latest = np.mean(recent[:quarter]), np.mean(recent[quarter:])
    return latest < before - max(1e-3 * abs(before), 2 * np.diff(recent).std() / math.sqrt(quarter))


def _suspect_settings(training: Training, kind: str, y: Array) -> Iterator[str]:
    net, progress = training.net, training.progress
    if kind == "positive" or (kind == "other" and (y.min() < 0 or y.max() > 1)):
        yield 'the last activation may be flat, or not reach as far as y: try output="linear"'
    for advice in scaling_advice(training.unscaled()):
        yield f"the data's scale: try {advice}"
    if any(W.shape[-1] > 1 and (W[..., :1] == W).all() for W in net.weights[:-1]):
        yield "all units of a hidden layer have the same weights, and so learn the same: start from random ones"
    elif sum(node.op is ops.sigmoid for node in topological_order(net.model.outputs)) > MANY_SIGMOIDS:
        yield 'gradients vanish on their way through many sigmoids: try "relu" or "tanh"'
    if any(isinstance(layer, SimpleRNN) for layer in net.layers) and training.examples.x[0].shape[1] > MANY_STEPS:
        yield "a SimpleRNN forgets what lies many steps back: try an LSTM or a GRU"
    if progress.l2:
        yield f"l2={progress.l2:g} may hold all weights near 0: try a tenth of it"
    if any(rate > 0.5 for rate in progress.dropout):
        yield "dropout leaves out most units: try a lower rate"
    if not all(layer.trainable for layer in net.layers):
        yield "the frozen layers may not pass on what y depends on"


def _first_silent_layer(training: Training) -> str | None:
    """The first hidden layer in which the differences between some rows have faded away."""
    model, rows = training.net.model, _sample(training.examples.rows, MOST_NUMBERS)
    hidden = [call for call in model.calls if call.parameters and call.inputs and call.output not in model.outputs]
    feeds = {node: x[rows] for node, x in zip(model.inputs, training.examples.x, strict=True)}
    if not any(np.ptp(x, axis=0).any() for x in feeds.values()):
        return None
    values = model.session.run([call.output for call in hidden], feeds)
    return next((call.name for call, one in zip(hidden, values, strict=True) if one.std(0).max() < FAINT), None)


def _is_linear(model: Model) -> bool:
    """Whether nothing bends the inputs on their way to the outputs, but for a last activation."""
    data = set(model.inputs)
    lasts = {last_steps(output)[-1] for output in model.outputs}
    for node in topological_order(model.outputs):
        if count := sum(source in data for source in node.value_inputs):
            data.add(node)
            if node.dtype.kind != "f":  # an index or a condition
                return False
            is_weighting = count == 1 and node.op in (OPS["matmul"], ops.multiply)
            if not (node.op.linear or is_weighting or (node in lasts and node.op.activation)):
                return False
    return True


def _no_line_fits(inputs: list[Array], y: Array, units: int) -> bool:
    """Whether even the best straight line, by least squares, explains next to nothing of y."""
    rows = _sample(len(y), units + sum(one[0].size for one in inputs))
    x, y = np.hstack([one[rows].reshape(len(rows), -1) for one in inputs]).astype(float), y[rows]
    y = (y[..., None] == np.unique(y) if y.dtype.kind == "i" else y).reshape(len(rows), -1).astype(float)
    x, y = x - x.mean(0), y - y.mean(0)
    errors = y - x @ np.linalg.lstsq(x, y, rcond=None)[0]
    return bool((errors**2).sum() > 0.97 * (y**2).sum())


def _sample(rows: int, width: int) -> Array:
    """All rows, or as many as are quick to work on."""
    most = max(64, MOST_NUMBERS // width)
    return np.arange(rows) if rows <= most else np.random.default_rng(0).integers(rows, size=most)
