"""A graph as it is written, worked out with mpmath, and the check that its rewrites are nowhere worse."""

from functools import cache, reduce

import numpy as np
from mpmath import mp

import tfmini as tf

RIGHT = 8  # roundings


class Exact:
    """A number with its slopes. `scale` and the second of each pair in `slopes` say how large the terms were that
    cancelled on the way: floats can only be right by luck to less than a rounding of those."""

    def __init__(self, value, *sources):
        self.value, self.scale, self.slopes = value, abs(value), {}
        for partial, source in sources:
            partial = mp.nan if mp.isnan(value) else partial  # what has no value has no slope
            self.scale += abs(partial) * source.scale if source.scale else 0
            for leaf, (slope, size) in source.slopes.items():
                total, total_size = self.slopes.get(leaf, (0, 0))
                self.slopes[leaf] = total + partial * slope, total_size + abs(partial) * size

    @staticmethod
    def given(value, leaf=None):
        number = Exact(value)
        number.scale, number.slopes = 0, {} if leaf is None else {leaf: (mp.one, mp.one)}
        return number

    def __add__(self, other):
        return Exact(self.value + other.value, (1, self), (1, other))

    def __sub__(self, other):
        return Exact(self.value - other.value, (1, self), (-1, other))

    def __mul__(self, other):
        return Exact(self.value * other.value, (other.value, self), (self.value, other))

    def __truediv__(self, other):
        inverse = over(other.value)
        return Exact(out := self.value * inverse, (inverse, self), (-out * inverse, other))

    def __pow__(self, other):
        x, y = self.value, other.value
        return Exact(out := power(x, y), (y * power(x, y - 1), self), (out * ln(x), other))


def over(x):
    return 1 / x if x else mp.nan


@cache
def _at_precision(function, x, bits):
    return function(x)


def e_to(x):
    return _at_precision(mp.exp, x, mp.prec) if mp.isfinite(x) and mp.mag(x) < 1200 else mp.nan


def ln(x):
    return _at_precision(mp.log, x, mp.prec) if x > 0 else mp.nan


def power(x, y):
    if mp.isfinite(y) and abs(y) < 100 and y == int(y):
        return x ** int(y) if x or y >= 0 else mp.nan
    return x if x == 0 and y > 0 else e_to(y * ln(x))


def unary(value, slope):
    return np.frompyfunc(lambda x: Exact(out := value(x.value), (slope(x.value, out), x)), 1, 1)


def number(value):
    return np.array(Exact.given(mp.mpf(value)))


def total(x, axis, keepdims):
    return np.asarray(np.add.reduce(x, axis, keepdims=keepdims))


def cosh(x):
    return (e_to(x) + e_to(-x)) / 2


def softmax(z, axis):
    return np.asarray(exp(z)) / total(exp(z), axis, True)


exp, log = unary(e_to, lambda x, out: out), unary(ln, lambda x, out: over(x))
sqrt = unary(lambda x: mp.sqrt(x) if x >= 0 else mp.nan, lambda x, out: over(2 * out))
absolute = unary(abs, lambda x, out: x * over(out))  # a kink has no slope
sigmoid = unary(lambda x: 1 / (1 + e_to(-x)), lambda x, out: out / (1 + e_to(x)))
softplus = unary(lambda x: ln(1 + e_to(x)), lambda x, out: 1 / (1 + e_to(-x)))
negative = unary(lambda x: -x, lambda x, out: -1)
ONE = number(1)


def larger(a, b):
    wins = (1 + mp.sign(a.value - b.value)) / 2 if a.value != b.value else mp.nan
    return Exact(b.value if wins == 0 else a.value, (wins, a), (1 - wins, b))


maximum = np.frompyfunc(larger, 2, 1)


# fmt: off
FUNCTIONS = {
    "add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide": np.divide, "pow": np.power,
    "exp": exp, "log": log, "sqrt": sqrt, "abs": absolute, "negative": negative, "maximum": maximum,
    "sigmoid": sigmoid, "softplus": softplus, "softmax": softmax, "reduce_sum": total, "where": np.where,
    "cast": lambda x, dtype: x,
    "add_n": lambda *terms: reduce(np.add, terms),
    "square": lambda x: x * x,
    "squared_difference": lambda a, b: (a - b) * (a - b),
    "reciprocal": lambda x: ONE / x,
    "expm1": lambda x: np.subtract(exp(x), ONE),
    "log1p": lambda x: log(ONE + x),
    "xlogy": lambda x, y: np.multiply(x, log(y)),
    "relu": lambda z: maximum(z, number(0)),
    "tanh": unary(lambda x: (e_to(2 * x) - 1) / (e_to(2 * x) + 1), lambda x, out: 1 / cosh(x) ** 2),
    "sinh": unary(lambda x: (e_to(x) - e_to(-x)) / 2, lambda x, out: cosh(x)),
    "cosh": unary(cosh, lambda x, out: (e_to(x) - e_to(-x)) / 2),
    "log_sigmoid": lambda z: negative(softplus(negative(z))),
    "log_softmax": lambda z, axis: log(softmax(z, axis)),
    "softmax_cross_entropy": lambda y, z, axis: negative(total(y * log(softmax(z, axis)), axis, False)),
    "reduce_mean": lambda x, **axes: total(x, **axes) / number(x.size // np.size(total(x, **axes))),
    "reduce_prod": lambda x, axis, keepdims: np.multiply.reduce(x, axis, keepdims=keepdims),
    "norm": lambda x, **axes: sqrt(total(x * x, **axes)),
    "matmul": lambda a, b, transpose_a, transpose_b: (a.T if transpose_a else a) @ (b.T if transpose_b else b),
}
# fmt: on


def as_written(fetches, feeds):
    """The value of every node, in floats, with no rewrites."""
    values = dict(feeds)
    for node in tf.topological_order(fetches):
        if node not in values:
            values[node] = np.asarray(node.op.forward(*map(values.get, node.inputs), **node.attrs), node.dtype)
    return values


def exactly(y, floats, infinity):
    """The value of y, as an array of `Exact` numbers. A number far beyond the floats stands for infinity."""
    values = {}
    for node in tf.topological_order(y):
        if node.dtype.kind == "b":
            values[node] = floats[node]
        elif node.dtype.kind != "f" or not node.inputs:
            values[node] = np.empty(floats[node].shape, object)
            for place, value in np.ndenumerate(floats[node]):
                exact = mp.mpf(float(value)) if np.isfinite(value) else mp.sign(float(value)) * infinity
                values[node][place] = Exact.given(exact, (node, place) if node.is_placeholder else None)
        else:
            function, inputs = FUNCTIONS.get(node.op.key), [*map(values.get, node.inputs)]
            if node.op.rearranges:
                function = node.op.forward
                inputs = [(values if source.dtype.kind == "f" else floats)[source] for source in node.inputs]
            values[node] = np.asarray(function(*inputs, **node.attrs))
    return values[y]


def awkward_numbers(dtype):
    """Tiny, ordinary and huge, on both sides of where exp overflows, and the usual masks."""
    edge = np.floor(np.log(np.finfo(dtype).max))
    sizes = [np.finfo(dtype).tiny ** 0.8, 1e-8, 0.3, 1, 2.5, 17, 40, edge - 8, edge, edge + 12, 1e4, 1e9]
    sizes += [np.finfo(dtype).max ** 0.8, np.inf]
    return np.array([0, 0, 0.7, 1, -1.3, 2, *sizes, *np.negative(sizes)], dtype)


def assert_never_worse(y, sizes, random, runs):
    """Wherever y or a gradient of y is finite and right as written, a session gives it too.

    `sizes` has the shape to feed to each placeholder. Returns how many numbers were compared.
    """
    xs = [node for node in tf.topological_order(y) if node in sizes]
    weights = tf.placeholder(y.dtype)
    slopes = {x: slope for x, slope in zip(xs, tf.gradients(y, xs, weights), strict=True) if slope is not None}
    fetches, session, compared = [y, *slopes.values()], tf.Session(y.graph, tier="interpreter"), 0
    bits = np.finfo(y.dtype).maxexp
    with np.errstate(all="ignore"), mp.workprec(3 * bits):
        for _ in range(runs):
            feeds = {x: np.asarray(random.choice(_numbers_for(x.dtype), sizes[x])) for x in xs}
            exact = exactly(y, as_written(y, feeds), infinity=mp.mpf(2) ** (bits + 60))
            feeds[weights] = np.asarray(random.uniform(1, 2, exact.shape), y.dtype)
            weighted = Exact(mp.zero, *zip(map(float, feeds[weights].flat), exact.flat, strict=True))
            written = as_written(fetches, feeds)
            # A term of a shifted sum may underflow, and the slope by that term is then too small by y times that.
            underflow = float(np.finfo(y.dtype).tiny) * float(np.nan_to_num(np.abs(written[y])).max())
            for x, node, got in zip([None, *slopes], fetches, session.run(fetches, feeds), strict=True):
                assert (np.shape(got), got.dtype) == (written[node].shape, written[node].dtype)
                for place, before in np.ndenumerate(written[node]):
                    if x is None:
                        truth, scale = exact[place].value, exact[place].scale
                    else:
                        truth, scale = weighted.slopes.get((x, place), (0, 0))
                        scale += underflow
                    if _is_right(before, truth):
                        assert _is_nearly_right(after := np.asarray(got)[place], truth, scale), (
                            f"{'the value' if x is None else f'the slope by {x.name}'} at {place} is {before} as "
                            f"written, and {after} rewritten\n{formula(y)}\n{[(x.name, feeds[x].tolist()) for x in xs]}"
                        )
                        compared += 1
    return compared


def _is_right(got, truth):
    limits = np.finfo(got.dtype)
    underflows = got == 0 and abs(truth) < float(limits.tiny)
    return underflows or abs(float(got) - truth) <= RIGHT * float(limits.eps) * abs(truth)


def _is_nearly_right(got, truth, scale):
    """A rewrite may round an exponent a few times, and e^z turns one rounding of z into z roundings."""
    limits = np.finfo(got.dtype)
    roundings = 3 * float(np.log(limits.max)) * abs(truth) + RIGHT * scale
    return np.isfinite(got) and not abs(float(got) - truth) > float(limits.eps) * roundings + RIGHT * float(limits.tiny)


def _numbers_for(dtype):
    return awkward_numbers(dtype) if dtype.kind == "f" else np.array([1, 2, 3, -2, 0], dtype)


def formula(node):
    if not node.inputs:
        return str(node.attrs["value"].tolist()) if node.is_constant else node.name
    return f"{node.op.name}({', '.join([*map(formula, node.inputs), *map(str, node.attrs.values())])})"
