"""Several steps of the source that tfmini has as one: a scaler, an activation, or a layer with its activation."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.io.foreign.formulas import formulas, in_order_of
from tfmini.io.foreign.trace import BATCH, Step, Tensor, Trace, fitted_scaler
from tfmini.io.foreign.translating.parameters import KERNEL_AND_BIAS, Parameters

_ARITHMETIC = (ops.add, ops.subtract, ops.multiply, ops.divide, ops.negative)


def with_scalers(trace: Trace, parameters: Parameters) -> Trace:
    """Arithmetic with constants on an input of rows becomes one step, of the kind "scaler"."""
    users, steps = trace.users(), trace.steps
    for x in trace.inputs.values():
        if len(x.shape) != 2 or x.shape[0] != BATCH or not isinstance(x.shape[1], int):
            continue
        end, group, offset, spread, kind = x, list[Step](), np.zeros(x.shape[1]), np.ones(x.shape[1]), None
        while len(users[end]) == 1 and (step := users[end][0]) and (scaling := _scaling(step, end, parameters)):
            offset, spread = offset + scaling[0] * spread, spread * scaling[1]
            end, group, kind = step.output, [*group, step], step.settings.get("scale", kind)
        if (kind or offset.any() or (spread != 1).any()) and None not in users[end]:
            settings = {"scaler": fitted_scaler(kind or "standard", offset, spread)}
            scaler = Step("scaler", [x], settings, outputs=[end], part=_parts(group))
            steps = [scaler, *(step for step in steps if step not in group)]
    return replace(trace, steps=steps)


def _scaling(step: Step, x: Tensor, parameters: Parameters) -> tuple[Array, Array] | None:
    """The offset and the spread, if the step gives (x − offset) / spread and can be undone."""
    if step.problem or step.output.dtype.kind != "f" or step.output.shape != x.shape:
        return None
    if not all(one is x or parameters.is_constant(one) for one in step.operands) or not (found := _as_scaling(step, x)):
        return None
    offset, spread = (np.asarray(one, float).ravel() for one in found)
    return (offset, spread) if np.isfinite(offset).all() and np.isfinite(1 / spread + spread).all() else None


def _as_scaling(step: Step, x: Tensor) -> tuple[object, object] | None:
    op, others = step.settings.get("op"), [one for one in step.inputs if one is not x]
    if step.kind == "scale":
        return step.settings["offset"], step.settings["spread"]
    if step.kind in ("cast", "identity"):
        return 0, 1
    if op is ops.negative:
        return 0, -1
    if op not in _ARITHMETIC or len(others) != 1 or not isinstance(others[0], Tensor | Array | int | float):
        return None
    c = np.asarray(others[0].value if isinstance(others[0], Tensor) else others[0], float)
    if step.inputs[0] is x:
        return {ops.add: (-c, 1), ops.subtract: (c, 1), ops.multiply: (0, 1 / c), ops.divide: (0, c)}[op]
    return {ops.add: (-c, 1), ops.subtract: (c, -1), ops.multiply: (0, 1 / c), ops.divide: None}[op]


def with_formulas(trace: Trace, parameters: Parameters) -> Trace:
    """An activation that is written out, and is more than arithmetic, becomes one step, of the kind "formula"."""
    makers = trace.makers()

    def is_pointwise(step: Step, start: Tensor) -> bool:
        is_dense = start in makers and makers[start].kind == "dense" and len(start.shape) == 2
        most_axes = 1 if is_dense else 0  # of a constant: a dense layer may have one for each unit
        constants = [one for one in step.operands if not one.is_data]
        return (
            step.kind in ("elementwise", "activation", "cast")
            and not step.problem
            and start.dtype.kind == "f"
            and step.output.shape == start.shape
            and all(isinstance(one, Tensor | int | float) for one in step.inputs)
            and all(parameters.is_constant(one) and len(one.shape) <= most_axes for one in constants)
        )

    steps = []
    for group in formulas(trace, is_pointwise):
        first, last, start = group[0], group[-1], group[0].only_data
        is_curved = any(one.kind != "cast" and one.settings.get("op") not in _ARITHMETIC for one in group)
        has_name = first is last and first.kind == "activation"
        if start and is_curved and not has_name and is_pointwise(first, start) and last.output.dtype.kind == "f":
            group = [replace(last, kind="formula", inputs=[start], settings={"steps": group}, part=_parts(group))]
        steps += group
    return replace(trace, steps=in_order_of(trace, steps))


def with_activations_in_layers(
    trace: Trace, steps: list[Step], parameters: Parameters, as_ops: set[Step]
) -> list[Step]:
    """An activation joins the layer before it, as that one's `then`, if it follows all calls of that layer."""
    users = trace.users()
    followers: dict[Hashable, dict[Step, Step | None]] = defaultdict(dict)
    for step in steps:
        if step.kind in KERNEL_AND_BIAS and step.is_linear:
            followers[parameters.key(step)][step] = None if step in as_ops else _activation(step, users[step.output])
    instead: dict[Step, Step | None] = {}
    for calls in followers.values():
        first = next(iter(calls.values()))
        alike = {step: one for step, one in calls.items() if first and one and _are_alike(one, first)}
        for step, after in alike.items() if len(alike) == len(calls) else ():
            instead[step] = replace(step, then=after, outputs=after.outputs, part=_parts([step, after]))
            instead[after] = None
    return [one for step in steps if (one := instead.get(step, step))]


def _activation(layer: Step, users: list[Step | None]) -> Step | None:
    """The one user of a layer's output, if the layer could have that as its activation."""
    after, *others = users
    if after is None or others or after.problem or layer.problem:
        return None
    units = layer.settings.get("axis", 1 if layer.channels_first else -1)
    is_over_units = after.kind == "softmax" and (after.settings["axis"] - units) % len(layer.output.shape) == 0
    return after if is_over_units or after.kind in ("activation", "formula") else None


def _are_alike(a: Step, b: Step) -> bool:
    return (a.kind, a.settings) == (b.kind, b.settings)


def _parts(steps: list[Step]) -> str:
    return ", then ".join(dict.fromkeys(step.part for step in steps))
