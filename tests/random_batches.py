"""Seeded random programs on batches, with masks and sizes of 1, whose shapes tfmini may know only in part."""

import numpy as np

import tfmini as tf


class Tfmini:
    """The names that the steps use. What a mask leaves out is spoilt with NaN first, which must not matter."""

    spoilt = np.nan
    sum, mean, max = (staticmethod(reduce) for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max))
    array, det = staticmethod(tf.constant), staticmethod(tf.matrix_determinant)

    def __getattr__(self, name):
        return getattr(tf, name)

    def product(self, a, b, flags):
        return tf.matmul(a, b, transpose_a=flags[0], transpose_b=flags[1])

    def rows(self, x, mask, axis):
        return tf.boolean_mask(x, mask, axis=axis)

    def spoil(self, x, mask):
        return x + self.array(np.where(mask, 0, self.spoilt))


class Torch(Tfmini):
    spoilt = 0.0

    def __init__(self, torch):
        self.torch, self.array, self.det = torch, torch.tensor, torch.linalg.det
        self.sum, self.mean, self.max = torch.sum, torch.mean, torch.amax

    def __getattr__(self, name):
        return getattr(self.torch, name)

    def product(self, a, b, flags):
        return (a.mT if flags[0] else a) @ (b.mT if flags[1] else b)

    def rows(self, x, mask, axis):
        return x.index_select(axis, self.array(np.flatnonzero(mask)))


class Dice:
    """The random choices of one step, the same whenever it is played."""

    def __init__(self, seed, shape):
        self.random, self.shape = np.random.default_rng(seed), shape
        self.flags = [bool(flag) for flag in self.random.integers(2, size=2)]
        self.axis = -1 - int(self.random.integers(max(len(shape), 1)))

    def mask(self, shape):
        mask = self.random.random(shape) < 0.6
        mask.flat[0] = True
        return mask


def masked_product(m, d, a, b):
    rows = d.mask((*d.shape[:-1], 1))
    return m.where(m.array(rows), m.tanh(m.product(m.spoil(a, rows), b, [False, d.flags[1]])), 0.0)


def masked_columns(m, d, a, b):
    columns = d.mask((*d.shape[:-2], 1, *d.shape[-1:]))
    return m.where(m.array(columns), m.product(b, m.spoil(a, columns), [d.flags[0], False]), 0.0)


def masked_elements(m, d, a, b):
    mask = d.mask(np.ones(d.shape)[None].shape)
    return m.where(m.array(mask), m.sin(m.spoil(a, mask) * b), b)


def masked_softmax(m, d, a, b):
    rows = d.mask((*d.shape[:-1], 1))
    return m.where(m.array(rows), m.softmax(m.spoil(a, rows) * b, -1), 0.0)


def masked_determinant(m, d, a, b):
    items = d.mask((1, *d.shape[:-2]))
    return m.where(m.array(items), m.det(m.spoil(a, items[..., None, None])), 0.0)


STEPS = [
    lambda m, d, a, b: a + b,
    lambda m, d, a, b: a * b,
    lambda m, d, a, b: (1.5 + m.sin(a)) ** b,
    lambda m, d, a, b: a / (2 + m.cos(b)),
    lambda m, d, a, b: m.maximum(a, b + 0.1),
    lambda m, d, a, b: m.where(a > b + 0.1, a * a, b),
    *[lambda m, d, a, b: m.product(a, b, d.flags)] * 4,
    *[masked_product, masked_columns] * 2,
    masked_elements,
    masked_softmax,
    masked_determinant,
    lambda m, d, a, b: m.rows(a, d.mask(d.shape[d.axis :][:1] or 1), d.axis),
    lambda m, d, a, b: m.sum(a, d.axis, d.flags[0]),
    lambda m, d, a, b: m.mean(a * b, d.axis, d.flags[0]),
    lambda m, d, a, b: m.max(a, d.axis, d.flags[0]),
    lambda m, d, a, b: m.log_softmax(a, d.axis) * b,
    lambda m, d, a, b: m.log(m.sum(m.exp(a), d.axis, True)) - b,
    lambda m, d, a, b: m.exp(a) / (m.exp(a) + m.exp(b)),
    lambda m, d, a, b: m.concat([a, b], d.axis),
    lambda m, d, a, b: a[..., :1] * b,
    lambda m, d, a, b: a[..., None, :],
]


class Program:
    """Steps that fit together, found by trying them on known shapes."""

    def __init__(self, seed, length=8):
        self.random = random = np.random.default_rng(seed)
        batch = random.choice([2, 4], 2)
        full = [[*batch, *random.choice([2, 3], 2)][-rank:] for rank in (1, 2, 2, 3, 3, 4)]
        self.arrays = [random.standard_normal(np.where(random.random(len(one)) < 0.3, 1, one)) for one in full]
        self.steps, shapes = [], [array.shape for array in self.arrays]
        while len(self.steps) < length:
            places = random.integers(len(shapes), size=2)
            step = STEPS[random.integers(len(STEPS))], places, (random.integers(2**32), shapes[places[0]])
            with tf.Graph().as_default():
                try:
                    result = step[0](Tfmini(), Dice(*step[2]), *(tf.ones(shapes[at], tf.float64) for at in places))
                except tf.Error:
                    continue
                shapes.append(tf.Session().run(result).shape)
            self.steps.append(step)

    def placeholders(self):
        """Each size is told, left open or, for one size of the program, called "n". Some inputs have no shape."""
        lettered = self.random.choice([1, 1, 2, 3])

        def dim(size):
            return [size, None, "n" if size == lettered else None][self.random.choice(3, p=[0.25, 0.25, 0.5])]

        shapes = [[*map(dim, array.shape)] for array in self.arrays]
        xs = [tf.placeholder(tf.float64, None if self.random.random() < 0.1 else shape) for shape in shapes]
        try:
            self.play(Tfmini(), xs)
        except tf.errors.ShapeError as error:  # matmul takes an input without a shape for a matrix, with two axes
            assert "there is no axis" in str(error)
            return [tf.placeholder(tf.float64, shape) for shape in shapes]
        return xs

    def play(self, library, inputs):
        """A number that depends on every step."""
        values = list(inputs)
        for step, (first, second), dice in self.steps:
            values.append(library.tanh(step(library, Dice(*dice), values[first], values[second]) / 2))
        return sum(library.sum(library.sin(value + 1)) for value in values)
