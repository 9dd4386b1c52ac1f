"""Initialisers: each makes a function of (shape, dtype) that gives the tensor at which a variable starts."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.layers import initializers
from tfmini.ops import spectra
from tfmini.v1.framework import variables as _variables
from tfmini.v1.framework.dtypes import float32, numpy_dtype
from tfmini.v1.framework.graph import get_default_graph
from tfmini.v1.framework.namespaces import missing
from tfmini.v1.framework.shapes import TensorShape
from tfmini.v1.ops import sources


class Initializer:
    """Called with a shape, it gives an initial value. `get_variable` and the layers also take the class itself."""

    def __init__(self, build: Callable[..., Any], dtype: Any) -> None:
        self._build, self.dtype = build, dtype

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Any:
        sizes, dtype = TensorShape(shape).as_list(), numpy_dtype(dtype or self.dtype)
        return get_default_graph().apply("Initializer", None, self._build, sizes, dtype=dtype)


class zeros(Initializer):
    """All zeros."""

    def __init__(self, dtype: Any = float32) -> None:
        super().__init__(ops.zeros, dtype)


class ones(Initializer):
    """All ones."""

    def __init__(self, dtype: Any = float32) -> None:
        super().__init__(ops.ones, dtype)


class constant(Initializer):
    """`value` everywhere, or the values given, in the variable's shape."""

    def __init__(self, value: Any = 0, dtype: Any = float32, verify_shape: bool = False) -> None:
        super().__init__(lambda shape, dtype: sources.constant(value, dtype, shape, verify_shape=verify_shape), dtype)


class identity(Initializer):
    """The identity matrix, times `gain`."""

    def __init__(self, gain: float = 1.0, dtype: Any = float32) -> None:
        super().__init__(lambda shape, dtype: ops.constant(gain * np.eye(*shape), dtype), dtype)


class random_normal(Initializer):
    """Normally distributed numbers."""

    draw = staticmethod(ops.random_normal)

    def __init__(self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = float32) -> None:
        super().__init__(partial(self.draw, mean=mean, stddev=stddev, seed=seed), dtype)


class truncated_normal(random_normal):
    """Normally distributed numbers, within two deviations of the mean."""

    draw = staticmethod(ops.truncated_normal)


class random_uniform(Initializer):
    """Numbers spread evenly from `minval` up to `maxval`."""

    def __init__(self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = float32) -> None:
        maxval = 1 if maxval is None else maxval
        super().__init__(partial(ops.random_uniform, minval=minval, maxval=maxval, seed=seed), dtype)


class variance_scaling(Initializer):
    """Random numbers of variance scale / fan, where `mode` is "fan_in", "fan_out" or "fan_avg"."""

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = float32,
    ) -> None:
        distribution = {"normal": "truncated_normal", "untruncated_normal": "normal"}.get(distribution, distribution)
        build = partial(initializers.variance_scaling, scale=scale, mode=mode, distribution=distribution, seed=seed)
        super().__init__(build, dtype)


class orthogonal(Initializer):
    """A random matrix whose rows or columns, whichever are fewer, are perpendicular and of length `gain`."""

    def __init__(self, gain: float = 1.0, seed: int | None = None, dtype: Any = float32) -> None:
        super().__init__(lambda shape, dtype: spectra.random_orthogonal(shape, dtype, seed) * gain, dtype)


class uniform_unit_scaling(Initializer):
    """Uniform numbers of variance factor² / inputs, where the inputs are all dimensions but the last."""

    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = float32) -> None:
        def build(shape: list[int], dtype: Any) -> Any:
            limit = factor * (3 / max(math.prod(shape[:-1]), 1)) ** 0.5
            return ops.random_uniform(shape, -limit, limit, dtype, seed)

        super().__init__(build, dtype)


def _scaled(scale: float, mode: str, distribution: str) -> type:
    class scaled(variance_scaling):
        """A `variance_scaling` with the settings that its author chose."""

        def __init__(self, seed: int | None = None, dtype: Any = float32) -> None:
            super().__init__(scale, mode, distribution, seed, dtype)

    return scaled


glorot_uniform, glorot_normal = _scaled(1, "fan_avg", "uniform"), _scaled(1, "fan_avg", "normal")
he_uniform, he_normal = _scaled(2, "fan_in", "uniform"), _scaled(2, "fan_in", "normal")
lecun_uniform, lecun_normal = _scaled(1, "fan_in", "uniform"), _scaled(1, "fan_in", "normal")
global_variables, local_variables = _variables.global_variables_initializer, _variables.local_variables_initializer
variables = _variables.variables_initializer

__getattr__ = missing("tf.initializers")
