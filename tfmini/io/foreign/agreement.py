"""The check that an imported network computes what its source does.

Each stage gets the source's own input to it. So rounding cannot pile up in a deep network, and a fault has a place.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Node
from tfmini.graph.dtypes import float64
from tfmini.io.foreign.source import Run, SourceValues, refusal
from tfmini.layers.chain import dense_chain
from tfmini.runtime import Session
from tfmini.train.predictor import Predictor

Stage = list[Callable[[Array], Array]]  # functions to apply in turn

_ROWS, _SIZES = 13, (0.1, 1, 3, 30, 1000)  # each batch of probes has its own size, in the units of the scaled inputs
_COPIES = 10  # of each batch, to measure how much rounding matters
_ROUNDING = 3e-5  # of a long sum in float32, with room to spare


def check_agreement(predictor: Predictor, parts: Sequence[list[str]], run: Run, whole: str) -> None:
    """Refuse the network unless it agrees with the source on probe inputs. `parts` names the steps of each stage."""
    rng, scaler = np.random.default_rng(0), predictor.scaler
    width = predictor.sizes[0]
    stages, runs = _stages(predictor), []
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        for size in _SIZES:
            rows = size * rng.standard_normal((_ROWS, width))
            try:
                source = run(rows if scaler is None else rows * scaler.spread + scaler.offset)
            except Exception as error:
                reason = f"it cannot be checked, since it fails on rows of {width} numbers ({error!s:.300})"
                raise refusal(whole, reason) from error
            values = [source.rows, *source.dense_inputs, source.outputs]
            if len(values) != len(stages) + 1:
                raise refusal(whole, "when it runs, it calls its dense layers in another way than it seemed to")
            for stage, names, (x, y) in zip(stages, parts, pairwise(values), strict=True):
                if problem := _difference(stage, x, y, source.eps):
                    raise refusal(", then ".join(names) or f"the input of {whole}", f"on probe inputs, {problem}")
            runs.append(source)
        if runs[0].labels is not None and predictor.classifies and not _labels_agree(predictor, runs):
            raise refusal(whole, "on probe inputs, its labels are not those that its scores stand for")


def _stages(predictor: Predictor) -> list[Stage]:
    """The scaler, then the way from each dense layer's input to the next one's, or to the prediction."""
    model, scaler, targets = predictor.model, predictor.scaler, predictor.target_scaler
    session = Session(model.graph, tier="interpreter")
    session.restore({variable: parameter.value for parameter, variable in model.parameters.items()})

    def between(start: Node, end: Node, x: Array) -> Array:
        return session.run(end, {start: x}).astype(float64)

    layers = dense_chain(model.outputs[0])
    stages: list[Stage] = [[scaler.scaled if scaler else np.asarray]]
    for layer, end in zip(layers, [*(layer.input for layer in layers[1:]), model.outputs[0]], strict=True):
        stages.append([partial(between, layer.input, layer.net_input), partial(between, layer.net_input, end)])
    if targets:
        stages[-1].append(targets.unscaled)
    return stages


def _difference(stage: Stage, x: Array, wanted: Array, eps: float) -> str | None:
    """How the stage parts from the source, if it does by more than rounding explains."""
    x = np.asarray(x, float64).reshape(_ROWS, -1)
    got, tolerance = _outputs_and_tolerance(stage, x, eps)
    if np.shape(wanted)[:1] != (_ROWS,) or np.size(wanted) != got.size:
        return f"the source gives the shape {list(np.shape(wanted))} where tfmini gets {list(got.shape)}"
    wanted = np.asarray(wanted, float64).reshape(got.shape)
    # Where large values overflow in the source, a probe says nothing. No overflow explains a NaN from small ones.
    counts = np.isfinite(wanted) & np.isfinite(x).all(1, keepdims=True)
    if max(np.abs(x).max(), np.abs(got).max()) < 10 and not np.isfinite(wanted).any():
        counts[:] = True
    if (wrong := counts & ~(np.abs(got - wanted) <= tolerance)).any():
        worst = np.abs(got - wanted)[wrong].argmax()
        return f"the source gives {wanted[wrong][worst]:.6g} there, where tfmini gets {got[wrong][worst]:.6g}"
    return None


def _outputs_and_tolerance(stage: Stage, x: Array, eps: float) -> tuple[Array, Array]:
    """The stage's outputs, and how far rounding could move each.

    That depends on the place: it is far where a sum cancels, or a softmax is tied between huge logits. So it is
    measured, on copies of x in which each function's input is perturbed by as much as rounding would.
    """
    rounding = max(_ROUNDING, 4 * eps)
    rng, values = np.random.default_rng(0), np.tile(x, (_COPIES, 1))
    for function in stage:
        noise = rng.uniform(-1, 1, (_COPIES, _ROWS, values.shape[1]))
        noise[0], noise[1], noise[2] = 0, 1, -1  # one copy stays as it is, one grows and one shrinks throughout
        values = function(values * (1 + rounding * np.concatenate(noise)))
    outputs, *perturbed = values.reshape(_COPIES, _ROWS, -1)
    size = np.nan_to_num(np.abs(outputs), posinf=0)
    movement = np.nan_to_num(np.abs(perturbed - outputs), nan=np.inf).max(0)
    cancelling = max(_ROUNDING / 16, 2 * eps) * (1 + size.max(1, keepdims=True))  # as 1 + erf(z) does in gelu
    return outputs, 3 * movement + rounding * size + cancelling


def _labels_agree(predictor: Predictor, runs: list[SourceValues]) -> bool:
    """Whether `classify` gives the source's labels, in the rows where no rounding could tip the balance."""
    rows, scores, labels = (
        np.concatenate([np.reshape(getattr(run, field), (_ROWS, -1)) for run in runs])
        for field in ("rows", "outputs", "labels")
    )
    if scores.shape[1] == 1 or predictor.multilabel:
        margin = np.abs(scores - predictor.heads[0].threshold).min(1)
    else:
        margin = np.ptp(np.sort(scores)[:, -2:], axis=1)
    is_clear = margin > 1e-3 + 2 * np.abs(predictor.predict(rows) - scores).max(1)
    if not is_clear.any():
        return True
    return bool(predictor.classify(rows[is_clear]).ravel().tolist() == labels[is_clear].ravel().tolist())
