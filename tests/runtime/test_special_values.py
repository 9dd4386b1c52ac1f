"""Each compiled tier against the interpreter, where algebra can mislead: ±0, ±inf, NaN, and integers that wrap."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tfmini as tf
from tests.ops.cases import CASES
from tests.tiers import run

FLOATS = [0.0, -0.0, 1, -1, 2, -2, 0.5, -0.5, np.inf, -np.inf, np.nan]
INTEGERS = {
    dtype: [0, 1, 2, 7, limits.max - 1, limits.max, *([-1, -2, limits.min] if limits.min else [])]
    for dtype in (np.int8, np.uint8, np.int32, np.int64, np.uint64)
    for limits in [np.iinfo(dtype)]
}


def assert_tier_agrees(tier, fetches, feeds):
    """Exactly on integers, inf, NaN and the sign of zero; to rounding elsewhere. `fetches` is a dict of named nodes."""
    wanted, results = tf.Session(tier="interpreter").run(fetches, feeds), run(tier, fetches, feeds)
    faults = []
    for name, want in wanted.items():
        try:
            if want.dtype.kind == "f":
                assert_allclose(results[name], want, 8 * np.finfo(want.dtype).eps, strict=True)
                assert_array_equal(np.signbit(results[name]) & (want == 0), np.signbit(want) & (want == 0), "sign of 0")
            else:
                assert_array_equal(results[name], want, strict=True)
        except AssertionError as error:
            faults.append(f"{name}: {error}")
    assert not faults, "\n".join(faults)


def all_pairs(values, dtype):
    a, b = tf.placeholder(dtype, [None]), tf.placeholder(dtype, [None])
    values = np.array(values, dtype)
    return a, b, {a: values.repeat(len(values)), b: np.tile(values, len(values))}


UNARY = """abs sign square sqrt rsqrt reciprocal exp expm1 log log1p tanh sin tan asin atan sinh floor ceil round
    relu relu6 leaky_relu elu selu softplus softsign sigmoid is_finite is_nan is_inf""".split()  # noqa: SIM905
BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, tf.maximum, tf.minimum]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions_and_their_slopes(compiled, dtype):
    x = tf.placeholder(dtype, [None])
    fetches = {name: getattr(tf, name)(x) for name in UNARY} | {"clip": tf.clip_by_value(x, 0.0, 1.0)}
    for name in ("relu", "relu6", "leaky_relu", "abs"):
        fetches[f"slope of {name}"] = tf.gradients(fetches[name], x)[0]
    fetches |= {f"leaky_relu {alpha}": tf.leaky_relu(x, alpha=alpha) for alpha in (0, 1, 2, -0.5, 1e-60)}
    assert_tier_agrees(compiled, fetches, {x: 3 * FLOATS})


@pytest.mark.parametrize("function", BINARY)
def test_operators_with_constants_and_negations(compiled, function):
    a, b, feeds = all_pairs(FLOATS, np.float32)
    fetches = {"a, b": function(a, b), "-a, b": function(-a, b), "a, -b": function(a, -b), "a, a": function(a, a)}
    for c in FLOATS:
        fetches |= {f"a, {c}": function(a, c), f"{c}, a": function(c, a), f"-a, {c}": function(-a, c)}
    assert_tier_agrees(compiled, fetches, feeds)


def test_arithmetic_on_scalars(compiled):
    a, b = tf.placeholder(shape=[]), tf.placeholder(shape=[])
    fetches = [f(a, b) for f in BINARY] + [1 / (-a + 0.0), a - -0.0, a**0.5, tf.relu(a), a * a + 0, -(-a) * 1]  # noqa: B002
    plain, fast = tf.Session(tier="interpreter"), tf.Session(tier=compiled)
    for feeds in ({a: first, b: second} for first in FLOATS for second in FLOATS):
        want, got = np.array(plain.run(fetches, feeds)), np.array(fast.run(fetches, feeds))
        assert fast.last_tier == compiled
        with np.errstate(divide="ignore"):
            assert_allclose([got, 1 / got], [want, 1 / want], 1e-6, err_msg=str(feeds))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap(compiled, dtype):
    a, b, feeds = all_pairs(INTEGERS[dtype], dtype)
    fetches = [a + b, a - b, a * b, -a, abs(a), a + 0, a * 1, a**2, a + 1 > a, a - 1 < a, a * 2 > a, abs(a) >= 0]
    fetches += [-a < 0, a + b > a, tf.equal(a * 2, b * 2), tf.maximum(a + 1, a), tf.cast(a * b, tf.float64), tf.sign(a)]
    pairs = tf.stack([a, b], 1)
    fetches += [tf.reduce_sum(pairs, 1), tf.reduce_prod(pairs, 1), tf.cast(a, tf.int32), pairs @ tf.transpose(pairs)]
    assert_tier_agrees(compiled, dict(enumerate(fetches)), feeds)


@pytest.mark.parametrize(("m", "k", "n"), [(1, 1, 1), (1, 1, 3), (3, 1, 1), (3, 1, 2), (1, 9, 1), (2, 3, 4), (1, 2, 3)])
def test_products_and_sums_of_zeros_and_nan(compiled, m, k, n):
    fetches, feeds = {}, {}
    for first, second in [(-0.0, 1), (0, np.nan), (np.inf, 0), (1, -0.0)]:
        a, b = tf.placeholder(shape=[m, k]), tf.placeholder(shape=[k, n])
        feeds |= {a: np.full((m, k), first), b: np.full((k, n), second)}
        nodes = [a @ b, tf.reduce_sum(a, 0), tf.reduce_sum(b, 1), tf.reduce_mean(b), tf.reduce_sum(a * 0.0)]
        fetches |= {(first, second, at): node for at, node in enumerate(nodes)}
    assert_tier_agrees(compiled, fetches, feeds)


def test_gradients_of_slices_that_fit_together(compiled):
    x, weights = tf.placeholder(shape=[4]), tf.placeholder(shape=[2])
    slopes = [tf.gradients(parts, x, [weights] * len(parts))[0] for parts in ([x[:2]], [x[:2], x[2:]], [x[:2], x[1:3]])]
    assert_tier_agrees(compiled, dict(enumerate(slopes)), {x: np.ones(4), weights: [-0.0, np.inf]})


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_op_and_its_gradient_give_the_same_values_or_the_same_error(case):
    rng, fast, plain = np.random.default_rng(0), tf.Session(tier="numpy"), tf.Session(tier="interpreter")
    feeds = {tf.placeholder(array.dtype, array.shape): array for array in case.inputs}
    out = case.build(*feeds)
    fetches = [out, *(slope for slope in tf.gradients(out, list(feeds)) if slope is not None)]
    fast.run(fetches, feeds)
    for _ in range(4):
        odd = {x: np.where(rng.random(a.shape) < 0.4, rng.choice(FLOATS, a.shape), a) for x, a in feeds.items()}
        odd = {x: odd[x] if array.dtype.kind == "f" else array for x, array in feeds.items()}
        try:
            wanted = plain.run(fetches, odd)
        except tf.Error as error:
            with pytest.raises(type(error)):
                fast.run(fetches, odd)
            continue
        for got, want in zip(fast.run(fetches, odd), wanted, strict=True):
            assert_allclose(got, want, 1e-12, 1e-12, strict=True)
        assert fast.last_tier == "numpy" or None in out.shape


def test_a_constant_keeps_its_bits_in_source():
    x = tf.placeholder(shape=[])
    constant = np.uint32(0x15AE43FD).view(np.float32)  # its shortest digits, read as a float64, round to its neighbour
    assert run("numpy", x * constant, {x: 1}) == constant


@pytest.mark.parametrize("seed", range(8))
def test_random_expressions(compiled, seed):
    fetches, feeds = {}, {}
    for part in range(5 if compiled == "numpy" else 1):
        nodes, values = random_expression([seed, part])
        fetches |= {(part, at): node for at, node in enumerate(nodes)}
        feeds |= values
    assert_tier_agrees(compiled, fetches, feeds)


def random_expression(seed):
    """These ops are exact on small multiples of a power of 2, so that no rounding can excuse a difference."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([1, 2, 5, 40], 2).tolist()
    shapes = [(rows, columns), (rows, columns), (1, columns), ()]
    chances = np.array([6, 6, 3, 3, 1, 1, 1, 1, *[6 / (rows * columns + 5)] * 3])
    feeds = {
        tf.placeholder(tf.float64, shape): rng.choice(FLOATS, shape, p=chances / chances.sum()) for shape in shapes
    }

    def number():
        return float(rng.choice(FLOATS[:8]))

    def matrix(a):
        return tf.broadcast_to(a, shapes[0])

    moves = [
        *(operator.add, operator.sub, operator.mul, tf.maximum, tf.minimum),
        lambda a, b: -a,
        lambda a, b: -a + b,
        lambda a, b: a - -b,
        lambda a, b: -a * number(),
        lambda a, b: abs(-a),
        lambda a, b: a + number(),
        lambda a, b: a - number(),
        lambda a, b: a / number(),
        lambda a, b: a**2,
        lambda a, b: tf.relu(tf.relu(a)),
        lambda a, b: tf.leaky_relu(a, alpha=0.25),
        lambda a, b: tf.where(a > 0, a, b),
        lambda a, b: tf.gradients(y := tf.relu(a), a, tf.ones_like(y))[0] * b,
        lambda a, b: tf.reduce_sum(matrix(a), 0, keepdims=True),
        lambda a, b: tf.reduce_sum(matrix(a) * 0.5, 1, keepdims=True),
        lambda a, b: matrix(a) @ tf.matmul(matrix(b), matrix(pool[0]), transpose_a=True),
    ]
    pool = list(feeds)
    for _ in range(25):
        pool.append(moves[rng.integers(len(moves))](*(pool[at] for at in rng.integers(len(pool), size=2))))
    return pool, feeds
