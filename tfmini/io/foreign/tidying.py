"""Tidying a trace: steps that no output needs go, and x @ W + b becomes a dense layer."""

import math
from contextlib import suppress
from dataclasses import replace

from tfmini import ops
from tfmini.io.foreign.trace import Size, Step, Tensor, Trace, leading_to, leaves_of


def tidied(trace: Trace) -> Trace:
    """The trace as both pictures and imports take it."""
    trace = replace(trace, steps=leading_to(trace.outputs, trace.steps))
    users, origins, steps, absorbed = trace.users(), trace.origins(), [], set[Step]()
    for step in (step for step in trace.steps if step not in absorbed):
        if step.kind == "matmul" and (layer := _as_dense(step)) and origins[layer.weights[0]]:
            step = layer
        after, *others = users[step.output] or [None]
        lacks_biases = step.kind == "dense" and len(step.weights) == 1 and step.is_linear
        if lacks_biases and after and not others and (biases := _biases(step, after)) and origins[biases]:
            absorbed.add(after)
            step = _with_biases(step, biases, after)
        if step.kind in ("stacked_rnn", "cell") and all(_is_zero(one, origins) for one in step.operands[1:]):
            step = replace(step, inputs=step.inputs[:1])  # a layer starts from zeros by itself
        steps.append(step)
    return replace(trace, steps=leading_to(trace.outputs, _in_order(steps)))


def _is_zero(tensor: Tensor, origins: dict[Tensor, list[Tensor]]) -> bool:
    with suppress(NotImplementedError, TypeError):  # a tensor may hold no values
        return not tensor.is_data and not origins[tensor] and not tensor.value.any()
    return False


def _as_dense(step: Step) -> Step | None:
    """x @ W for observations in rows, and W @ x for those in columns."""
    a, b = step.inputs
    for x, W, axis in ((a, b, -1), (b, a, -2)):
        if x.is_data and not W.is_data and len(W.shape or ()) == 2 and len(x.shape or ()) >= 2:
            settings = {"units": W.shape[axis], "use_bias": False, "axis": axis}
            arrange = (lambda W: [W]) if axis == -1 else lambda W: [W.T]
            return replace(step, kind="dense", inputs=[x], settings=settings, weights=[W], arrange=arrange)
    return None


def _biases(dense: Step, step: Step) -> Tensor | None:
    """What the step after a product adds to it, if that is one number for each unit."""
    others = [one for one in step.operands if not one.is_data]
    if step.settings.get("op") is not ops.add or len(others) != 1 or step.output.shape != dense.output.shape:
        return None
    if leaves_of(others[0].shape, Size):
        return None
    units, axis, shape = dense.settings["units"], dense.settings.get("axis", -1), (1, 1, *others[0].shape)
    return others[0] if shape[axis] == units == math.prod(shape) else None


def _with_biases(dense: Step, biases: Tensor, addition: Step) -> Step:
    return replace(
        dense,
        settings=dense.settings | {"use_bias": True},
        weights=[*dense.weights, biases],
        arrange=lambda W, b: [*dense.arrange(W), b.ravel()],
        outputs=addition.outputs,
    )


def _in_order(steps: list[Step]) -> list[Step]:
    """Biases may be worked out after the product that now uses them."""
    made_at = {tensor: at for at, step in enumerate(steps) for tensor in step.outputs}
    places = {step: max(at, *(made_at.get(one, 0) + 0.5 for one in step.weights), 0) for at, step in enumerate(steps)}
    return sorted(steps, key=places.__getitem__)
