"""The floor: a network's matrix products through NumPy, into ready buffers, and nothing else. It has no answers."""

import numpy as np
from numpy import ndarray as Array

from benchmarks.cases import Case
from benchmarks.data import initial_layers

put = np.asarray


class Model:
    def __init__(self, case: Case) -> None:
        self.case, self.products = case, []
        for layer, (W, _) in enumerate(initial_layers(case)):
            a, delta = (np.ones((case.batch, width), case.dtype) for width in W.shape)
            pairs = [(a, W), (a.T, delta), (delta, W.T)][: 1 if not case.trains else 3 if layer else 2]
            self.products += [(left.dot, right, left @ right) for left, right in pairs]

    def step(self, *_: Array) -> None:
        for dot, right, out in self.products:
            dot(right, out)

    forward = step


class Estimator(Model):
    def fit(self, x: Array, y: Array, shuffle: bool) -> None:
        for _ in range(self.case.epochs * self.case.batches):
            self.step()
