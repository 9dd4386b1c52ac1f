"""Seeded random programs that can be played on tfmini, or on PyTorch."""

import numpy as np

SIZE = 3
SHAPES = [(), (1, SIZE), (SIZE, 1), (SIZE, SIZE), (SIZE, SIZE)]
# `m` is the library, whose `sum`, `max` and `mean` keep their axis. Every step stays in the domain of its functions.
STEPS = [
    lambda m, a, b: a + b,
    lambda m, a, b: a - 0.5 * b,
    lambda m, a, b: m.tanh(a) * b,
    lambda m, a, b: a / (1 + b * b),
    lambda m, a, b: (1 + m.sigmoid(a)) ** m.tanh(b),
    lambda m, a, b: m.sin(a) ** 3 + m.cos(b) ** 2,
    lambda m, a, b: m.sqrt(m.square(a) + 0.5),
    lambda m, a, b: m.log1p(m.abs(a)) - m.relu(b),
    lambda m, a, b: m.maximum(a, b + 0.1),
    lambda m, a, b: m.where(a > b + 0.1, m.atan(a), -b),
    lambda m, a, b: m.tanh(m.full(a) @ m.full(b).T),
    lambda m, a, b: m.full(a).T,
    lambda m, a, b: m.full(a)[1:2] - m.full(b)[:, -1:],
    lambda m, a, b: m.full(a)[[2, 0, 2]],
    lambda m, a, b: m.reshape(m.concat([m.full(a), m.full(b)], 1), [-1, SIZE])[::2],
    lambda m, a, b: m.mean(m.full(a), 0) + m.sum(m.full(b), 1) / SIZE,
    lambda m, a, b: m.max(m.full(a), 1),
    lambda m, a, b: m.cumsum(m.full(a), 1) / SIZE,
    lambda m, a, b: m.softmax(m.full(a), 0),
    lambda m, a, b: m.log_softmax(m.full(a), 1),
    # These have stable rewrites.
    lambda m, a, b: m.exp(a),
    lambda m, a, b: 1 / (1 + m.exp(-a)),
    lambda m, a, b: (m.exp(a) - m.exp(b)) / (m.exp(b) + m.exp(a)),
    lambda m, a, b: m.tanh(b) * m.log(1 - m.sigmoid(a)),
    lambda m, a, b: m.log(1 + m.exp(a)),
    lambda m, a, b: m.log(m.sum(m.exp(m.full(a)), 0)),
    lambda m, a, b: m.log(1 - m.softmax(m.full(a), 1)),
    lambda m, a, b: m.exp(a) / m.sum(m.exp(m.full(b)), 1).T,
    lambda m, a, b: m.sqrt(m.sum(m.square(m.full(a) + 0.1), 1)),
]


class Library:
    """tfmini or torch, with the few names in which they differ."""

    def __init__(self, module, reductions):
        self.module, self.reductions = module, dict(zip(["sum", "mean", "max"], reductions, strict=True))

    def __getattr__(self, name):
        if name in self.reductions:
            return lambda x, axis: self.reductions[name](x, axis, True)
        return getattr(self.module, name)

    def full(self, x):
        return self.module.broadcast_to(x, [SIZE, SIZE])


def inputs(seed):
    random = np.random.default_rng(seed)
    return [random.standard_normal(shape) for shape in SHAPES]


def play(seed, library, values, steps=12):
    """A number that depends on every step, each of which takes any two earlier values."""
    random, values = np.random.default_rng(seed), list(values)
    total = 0
    for _ in range(steps):
        a, b = (values[place] for place in random.integers(len(values), size=2))
        result = STEPS[random.integers(len(STEPS))](library, a, b)
        values.append(result if random.random() < 0.3 else 2 * library.tanh(result))
        total = total + library.sin(values[-1] / 4)
    return library.sum(library.sum(library.full(total), 0), 1)[0, 0]
