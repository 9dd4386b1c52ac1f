"""The lecture's cost for a linear model, as a graph. It is a quadratic bowl, so the engine can find its very bottom."""

import numpy as np
from numpy import ndarray as Array

from tfmini.autodiff import gradients
from tfmini.graph import Graph, building, building_apart
from tfmini.graph.dtypes import float64
from tfmini.graph.graph import Context
from tfmini.ops import placeholder, reduce_sum, square, var
from tfmini.runtime import Session
from tfmini.train import Optimizer, squared_error


class Bowl:
    """J(w) = (1/2n) Σ(Xw − y)² + λ Σw², where the penalty spares the last weight, which stands for the bias."""

    def __init__(self, X: Array, y: Array) -> None:
        self.X, self.y, self.size = X, y, X.shape[1]
        with building_apart(Graph()):
            self.w = var(np.zeros((self.size, 1)), name="w")
            self.l2, self.direction = placeholder(float64, [], "l2"), placeholder(float64, [self.size, 1], "direction")
            self.error = squared_error(y[:, None], X @ self.w)
            (self.slope,) = gradients(self.error + self.l2 * reduce_sum(square(self.w[:-1])), [self.w])
            (self.bend,) = gradients(reduce_sum(self.slope * self.direction), [self.w])
        self.session = Session(self.w.graph)

    def cost(self, w: Array) -> float:
        return float(self.session.run(self.error, {self.w: w[:, None]}))

    def curvature(self, l2: float = 0.0) -> Array:
        """The matrix of second derivatives, which is the same everywhere."""
        units = np.eye(self.size)[..., None]
        return np.hstack([self.session.run(self.bend, {self.l2: l2, self.direction: unit}) for unit in units])

    def bottom(self, l2: float = 0.0) -> Array:
        """The weights of least cost. One step of Newton's method reaches them; two more mend its rounding."""
        curvature, w = self.curvature(l2), np.zeros((self.size, 1))
        scale = np.sqrt(np.diag(curvature))[:, None]
        scale[scale == 0] = 1
        inverse = np.linalg.pinv(curvature / scale / scale.T, rcond=1e-15, hermitian=True) / scale / scale.T
        for _ in range(3):
            w = w - inverse @ self.session.run(self.slope, {self.w: w, self.l2: l2})
        return w[:, 0]

    def descend(
        self, start: Array, optimizer: Optimizer, steps: int, batch_size: int | None = None, seed: int = 0
    ) -> Array:
        """The weights at the start and after each step on the unpenalised cost, for as long as they are finite."""
        with building(**Context(self.w.graph)._asdict()):
            X, y = placeholder(float64, [None, self.size], "X"), placeholder(float64, [None, 1], "y")
            step = optimizer.minimize(squared_error(y, X @ self.w))
        self.session.restore({self.w: start[:, None]})
        count, random, path, waiting = len(self.y), np.random.default_rng(seed), [start], np.arange(0)
        for _ in range(steps):
            if not len(waiting):  # a new epoch
                waiting = random.permutation(count) if batch_size else np.arange(count)
            rows, waiting = np.split(waiting, [batch_size or count])
            path.append(self.session.run([step, self.w], {X: self.X[rows], y: self.y[rows, None]})[1][:, 0])
        return np.array(path)[np.isfinite(path).all(1)]
