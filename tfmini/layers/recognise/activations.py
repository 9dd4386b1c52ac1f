"""Naming an activation that was written as a formula."""

import math
from collections.abc import Callable

import numpy as np

from tfmini import ops
from tfmini.graph import Node, topological_order
from tfmini.runtime import Session

_PROBES = np.array([-0.3, 0.7, 2.1, -1.6, 0.01, -4.2, 5.5, -0.02, 9.0, -11.0, 40.0, -45.0, 3e4, -2e4, 1.2, -0.9])


def _softmax(z: np.ndarray, axis: int) -> np.ndarray:
    return np.exp(z - np.logaddexp.reduce(z, axis, keepdims=True))


_FUNCTIONS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "sigmoid": lambda z, _: np.exp(-np.logaddexp(0, -z)),
    "tanh": lambda z, _: np.tanh(z),
    "relu": lambda z, _: np.maximum(z, 0),
    "softplus": lambda z, _: np.logaddexp(0, z),
    "step": lambda z, _: np.heaviside(z, 0),
    "elu": lambda z, _: np.where(z > 0, z, np.expm1(np.minimum(z, 0))),
    "silu": lambda z, _: z * np.exp(-np.logaddexp(0, -z)),
    "gelu": lambda z, _: z * np.vectorize(math.erfc)(-z / math.sqrt(2)) / 2,
    "softmax": _softmax,
}


def function_name(z: Node, a: Node, columns: bool) -> str | None:
    """The usual name of the formula that leads from z to a. It is known by its values, however it is written."""
    ancestors = topological_order(a, lambda node: () if node is z else node.needs)
    if z.dtype.kind != "f" or any(not node.inputs and not node.is_constant for node in ancestors if node is not z):
        return None
    shape = [dim if isinstance(dim, int) else len(_PROBES) for dim in ((None,) if z.shape is None else z.shape)]
    session, names = Session(z.graph, tier="interpreter"), list(_FUNCTIONS)
    for start in range(0, len(_PROBES), math.prod(shape) or 1):
        probe = np.resize(np.roll(_PROBES, -start), shape)
        got = np.ravel(session.run(a, {z: probe}))
        if got.size != probe.size:
            return None
        finite = np.isfinite(got) | (np.abs(probe.ravel()) < 10)  # a formula as written may overflow
        expected = {name: _FUNCTIONS[name](np.atleast_1d(probe), 0 if columns else -1).ravel() for name in names}
        names = [name for name in names if np.allclose(got[finite], expected[name][finite], 1e-4, 1e-6)]
    return names[0] if names else None


def activation_name(z: Node, a: Node) -> str:
    """What to call the function from z to a, for observations in rows: "f" if it has no name."""
    between = topological_order(a, lambda node: () if node is z else node.value_inputs)
    working = [node for node in between if node is not z and node.op is not ops.identity]
    if len(working) == 1 and not (working[0].op is ops.softmax and working[0].attrs["axis"] not in (1, -1)):
        return working[0].op.name
    return (function_name(z, a, columns=False) or "f") if working else "linear"
