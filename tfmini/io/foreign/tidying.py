"""Finding layers among plain steps: a product with its biases, a formula that is an activation, a scaler."""

import heapq
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.io.foreign.trace import BATCH, Step, Tensor, Trace, leading_to

_ARITHMETIC = (ops.add, ops.subtract, ops.multiply, ops.divide, ops.negative)


def tidied(trace: Trace) -> Trace:
    """Without the steps that no output needs, and with x @ W + b as a dense layer."""
    trace = replace(trace, steps=leading_to(trace.outputs, trace.steps))
    users, origins, steps, absorbed = trace.users(), trace.origins(), [], set[Step]()
    for step in (step for step in trace.steps if step not in absorbed):
        if step.kind == "matmul" and (layer := _as_dense(step)) and origins[layer.weights[0]]:
            step = layer
        after, *others = users[step.output] or [None]
        lacks_biases = (
            step.kind == "dense" and len(step.weights) == 1 and step.settings.get("activation", "linear") == "linear"
        )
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
    others = [one for one in step.operands if not one.is_data]
    if step.settings.get("op") is not ops.add or len(others) != 1 or step.output.shape != dense.output.shape:
        return None
    units, axis, shape = dense.settings["units"], dense.settings.get("axis", -1), (1, 1, *others[0].shape)
    return (
        others[0]
        if shape[axis] == units and all(dim in (1, units) for dim in shape) and math.prod(shape) == units
        else None
    )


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


def formulas(trace: Trace, belongs: Callable[[Step, Tensor], bool]) -> Iterator[list[Step]]:
    """All steps, in runs. A run of several starts from one tensor, and only its last result is used outside it.

    `belongs(step, start)` says whether a step may be in a run that starts from that tensor.
    """
    users, place, taken = trace.users(), {step: at for at, step in enumerate(trace.steps)}, set[Step]()
    for first in trace.steps:
        if first in taken:
            continue
        data = {one for one in first.operands if one.is_data}
        run, longest, uses = list[Step](), [first], set[Step | None]()
        waiting, start = [place[first]] * (len(data) == 1), next(iter(data), first.output)
        if waiting:  # its siblings too, as in x * sigmoid(x) + tanh(x)
            waiting += sorted(place[one] for one in users[start] if one and place[one] > place[first])
        while waiting:
            step = trace.steps[heapq.heappop(waiting)]
            fits = step not in taken and all(one in data or not one.is_data for one in step.operands)
            if step in run or not (fits and belongs(step, start)):
                if step is first:
                    break
                continue
            run.append(step)
            data.update(step.outputs)
            uses.discard(step)
            if not uses:
                longest = run.copy()
            for user in (user for tensor in step.outputs for user in users[tensor]):
                uses.add(user)
                if user:
                    heapq.heappush(waiting, place[user])
        taken.update(longest)
        yield longest


def with_activations(trace: Trace, is_constant: Callable[[Tensor], bool]) -> Trace:
    """A formula of one tensor that is more than arithmetic becomes one step, of the kind "formula"."""
    makers = trace.makers()

    def is_pointwise(step: Step, start: Tensor) -> bool:
        may_be_vector = start in makers and makers[start].kind == "dense" and len(start.shape) == 2
        constants = [one for one in step.operands if not one.is_data]
        return (
            step.kind in ("elementwise", "activation", "cast")
            and not step.problem
            and start.dtype.kind == "f"
            and step.output.shape == start.shape
            and all(isinstance(one, Tensor | int | float) for one in step.inputs)
            and all(is_constant(one) and len(one.shape) <= may_be_vector for one in constants)
        )

    steps = []
    for run in formulas(trace, is_pointwise):
        start, *others = dict.fromkeys(one for one in run[0].operands if one.is_data) or [None]
        start = None if others else start
        is_curved = any(one.kind != "cast" and one.settings.get("op") not in _ARITHMETIC for one in run)
        is_plain = len(run) == 1 and run[0].kind == "activation"
        if start and is_curved and not is_plain and is_pointwise(run[0], start) and run[-1].output.dtype.kind == "f":
            part = ", then ".join(dict.fromkeys(one.part for one in run))
            run = [replace(run[-1], kind="formula", inputs=[start], settings={"steps": run}, part=part)]
        steps += run
    return replace(trace, steps=in_order_of(trace, steps))


def in_order_of(trace: Trace, steps: list[Step]) -> list[Step]:
    """Steps that stand for several of the trace's, each at the place of the last of those."""
    place = {tensor: at for at, step in enumerate(trace.steps) for tensor in step.outputs}
    return sorted(steps, key=lambda step: place[step.output])


def with_scalers(trace: Trace, is_constant: Callable[[Tensor], bool]) -> Trace:
    """Arithmetic with constants on an input of rows becomes one step, of the kind "scaler"."""
    users, steps = trace.users(), trace.steps
    for x in trace.inputs.values():
        if len(x.shape) != 2 or x.shape[0] != BATCH or not isinstance(x.shape[1], int):
            continue
        end, run, offset, spread, kind = x, list[Step](), np.zeros(x.shape[1]), np.ones(x.shape[1]), None
        while len(users[end]) == 1 and (step := users[end][0]) and step.output.shape == x.shape:
            scaling = _scaling(step, end) if all(one is end or is_constant(one) for one in step.operands) else None
            if scaling is None or not (
                np.isfinite(scaling[0]).all() and np.isfinite(1 / scaling[1] + scaling[1]).all()
            ):
                break
            offset, spread = offset + np.ravel(scaling[0]) * spread, spread * np.ravel(scaling[1])
            end, run, kind = step.output, [*run, step], step.settings.get("scale", kind)
        if (kind or offset.any() or (spread != 1).any()) and None not in users[end]:
            settings = {"offset": offset, "spread": spread, "scale": kind or "standard"}
            scaler = Step("scaler", [x], settings, outputs=[end], part=", then ".join(one.part for one in run))
            steps = [scaler, *(step for step in steps if step not in run)]
    return replace(trace, steps=steps)


def _scaling(step: Step, x: Tensor) -> tuple[Array, Array] | None:
    """The offset and the spread, if the step gives (x − offset) / spread."""
    op, others = step.settings.get("op"), [one for one in step.inputs if one is not x]
    found: Any = None
    if step.problem or step.output.dtype.kind != "f":
        return None
    if step.kind == "scale":
        found = step.settings["offset"], step.settings["spread"]
    elif step.kind in ("cast", "identity") or op is ops.negative:
        found = 0, -1 if op else 1
    elif op in _ARITHMETIC and len(others) == 1:
        c = others[0].value if isinstance(others[0], Tensor) else others[0]
        if isinstance(c, np.ndarray | int | float):
            c, is_first = np.asarray(c, float), step.inputs[0] is x
            forms = {ops.add: (-c, 1), ops.subtract: (c, 1 if is_first else -1), ops.multiply: (0, 1 / c)}
            found = forms.get(op, (0, c) if is_first else None)
    return found and (np.asarray(found[0], float), np.asarray(found[1], float))
