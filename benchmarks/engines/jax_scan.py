"""JAX with the whole of a fit in one `lax.scan`. NumPy shuffles, since on a processor it does so sooner than JAX."""

from typing import Any

import jax
import numpy as np

from benchmarks.cases import Case
from benchmarks.data import orders
from benchmarks.engines.jax import Model, update


class Estimator(Model):
    def __init__(self, case: Case) -> None:
        super().__init__(case)

        def loop(state: Any, x: jax.Array, y: jax.Array, order: jax.Array) -> tuple[Any, jax.Array]:
            return jax.lax.scan(lambda state, rows: update(case, state, x[rows], y[rows]), state, order)

        self.loop = jax.jit(loop, donate_argnums=0)

    def fit(self, x: np.ndarray, y: np.ndarray, shuffle: bool) -> np.ndarray:
        self.state, losses = self.loop(self.state, x, y, orders(self.case, shuffle).reshape(-1, self.case.batch))
        return np.asarray(losses).reshape(self.case.epochs, -1).mean(1)
