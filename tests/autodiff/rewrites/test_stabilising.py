"""Stable rewrites stand in for what was written only where nobody can tell, except by the better answer."""

import itertools

import numpy as np
import pytest

import tfmini as tf
from tests.tiers import assert_close, on_each_tier, run
from tfmini.autodiff.rewrites import stabilise


def test_the_graph_as_written_is_unchanged():
    z = tf.placeholder(shape=[None])
    loss = tf.log(1 / (1 + tf.exp(-z)))
    before = list(z.graph)
    tf.Session().run(loss, {z: [1.0]})
    assert list(z.graph) == before
    tf.gradients(loss, z)
    assert {node.forward.op.key for node in z.graph if node not in before} == {"log", "divide", "exp", "negative"}


def test_rewrites_are_made_once():
    z = tf.placeholder()
    y = tf.log(tf.sigmoid(z))
    assert stabilise([y])[y] is stabilise([y + 1], keep={z})[y]


@on_each_tier
def test_a_fed_node_is_never_bypassed(tier):
    z = tf.placeholder(shape=[])
    one, p = tf.constant(1.0), tf.sigmoid(z)
    y = tf.log(one - p)
    slope = tf.gradients(y, z)[0]
    assert_close(run(tier, [y, slope], {z: 200}), [-200, -1])
    assert_close(run(tier, [y, slope], {p: 0.75}), [np.log(0.25), -0.75])
    assert_close(run(tier, [y, slope], {z: 0, one: 3}), [np.log(2.5), -0.1])


def test_a_fed_gradient_is_never_bypassed():
    x = tf.placeholder(shape=[])
    z = 3 * x
    dz, dx = tf.gradients(tf.log(tf.sigmoid(z)), [z, x])
    assert tf.Session().run(dx, {dz: 2, x: 0}) == 6


def test_a_fed_copy_of_a_repeated_subexpression_counts():
    z = tf.placeholder(shape=[])
    second = 2 * z
    y = (tf.exp(2 * z) - 1) / (tf.exp(second) + 1)
    assert_close([tf.Session().run(y, {z: 1, second: 0})], [(np.exp(2) - 1) / 2])


@on_each_tier
def test_asking_for_an_inner_gradient_leaves_the_others_stable(tier):
    w = tf.var([-200.0, 0.0])
    p = tf.sigmoid(w)
    assert_close(run(tier, tf.gradients(tf.log(p), [p, w])), [[np.inf, 2], [1, 0.5]])


@on_each_tier
def test_arrays_of_ones_still_broadcast_the_result(tier):
    z, ones = tf.placeholder(shape=[None, 2]), np.ones((3, 2), np.float32)
    y = tf.log(tf.transpose(ones / (1 + tf.exp(-z))))
    value, slope = run(tier, [y, tf.gradients(y, z)[0]], {z: [[-200, 200]]})
    np.testing.assert_array_equal(value, [[-200] * 3, [0] * 3])
    np.testing.assert_array_equal(slope, [[3, 0]])


@pytest.mark.parametrize(
    "formula",
    [
        lambda m, a, b: m.exp(a) / (1 + m.exp(b)),
        lambda m, a, b: m.exp(2 * a) / (1 + m.exp(3 * a)),
        lambda m, a, b: (m.exp(a) - 1) / (m.exp(b) + 1),
        lambda m, a, b: (m.exp(a - b) - 1) / (m.exp(b - a) + 1),
        lambda m, a, b: 1 / (np.array([1.0, 2.0]) + m.exp(a)),
        lambda m, a, b: m.log(2 - 1 / (1 + m.exp(a))),
        lambda m, a, b: m.log(-0.1 * m.exp(a) + b * m.exp(b)),
        lambda m, a, b: m.exp(a[:1]) / (1 + m.exp(a[1:])),
        lambda m, a, b: m.sqrt(a * b + 9),
        lambda m, a, b: 1 / (1 + np.array([2.0, 3.0]) ** a),
    ],
)
def test_formulas_that_only_look_familiar_keep_their_values(formula):
    first, second = np.array([0.3, -1.2]), np.array([2.0, 0.7])
    a, b = tf.placeholder(tf.float64, [2]), tf.placeholder(tf.float64, [2])
    got = tf.Session().run(formula(tf, a, b), {a: first, b: second})
    np.testing.assert_allclose(got, formula(np, first, second), rtol=1e-12)


def test_two_draws_are_not_one_subexpression():
    first, second = tf.random_normal([5], seed=1), tf.random_normal([5], seed=2)
    a, b, y = tf.Session().run([first, second, tf.exp(first) / (1 + tf.exp(second))])
    np.testing.assert_allclose(y, np.exp(a) / (1 + np.exp(b)), rtol=1e-5)


def test_two_calls_of_a_users_op_are_not_one_subexpression():
    counter = itertools.count()
    tick = tf.op()(lambda x: x + next(counter))
    zero = tf.constant(0.0)
    first, second = tick(zero), tick(zero)
    a, b, y = tf.Session().run([first, second, tf.exp(first) / (1 + tf.exp(second))])
    assert a != b and y == pytest.approx(np.exp(a) / (1 + np.exp(b)))


def test_a_rewrite_reads_variables_when_the_written_ops_would():
    v = tf.var(0.0)
    p, same = tf.sigmoid(v), tf.log(tf.exp(v))
    with tf.control_dependencies([tf.assign(v, -200.0)]):
        before, after = tf.log(p), tf.log(tf.sigmoid(v))
    assert_close(tf.Session().run([before, after, same]), [np.log(0.5), -200, 0])


def test_labels_of_another_shape_are_still_refused():
    teacher, student = tf.placeholder(shape=[None, 2]), tf.placeholder(shape=[None, 2])
    loss = tf.softmax_cross_entropy_with_logits(labels=tf.softmax(teacher), logits=student)
    with pytest.raises(ValueError, match="must have the same shape"):
        tf.Session().run(loss, {teacher: [[0, 1]], student: [[0, 1], [1, 0]]})


def test_an_error_in_a_rewrite_points_at_the_written_line():
    y, z = tf.placeholder(), tf.placeholder()
    loss = tf.multiply(y, tf.log(tf.sigmoid(z)), name="loss")
    with pytest.raises(ValueError, match=r"(?s)'loss'.*vector.*column.*loss = tf.multiply"):
        tf.Session().run(loss, {y: [0, 1], z: [[0], [1]]})


@pytest.mark.parametrize("step", [tf.identity, lambda p: p * p, lambda p: p + p, lambda p: 1 - p, lambda p: p**1.0])
def test_deep_graphs_are_matched_without_deep_recursion(step):
    z = tf.placeholder(shape=[])
    p = tf.exp(z)
    for _ in range(300):
        p = step(p)
    y = tf.log(p)
    assert stabilise([y]).get(y, y).shape == ()


def random_formula(random, letters, depth):
    """Made of the pieces that the patterns look for, in any order."""
    if depth == 0:
        leaf = letters[random.integers(len(letters))]
        return [leaf, tf.exp(leaf), tf.exp(leaf), tf.exp(-leaf), tf.sigmoid(leaf), tf.softmax(leaf)][random.integers(6)]
    a, b = (random_formula(random, letters, depth - 1 - (side and random.integers(depth))) for side in (0, 1))
    return [
        *[lambda: a + b, lambda: a - b, lambda: a * b, lambda: a / b, lambda: a / (1 + b), lambda: a / (a + b)],
        *[lambda: 1 + a, lambda: 1 - a, lambda: 1 / a, lambda: a / 2, lambda: -3 * a, lambda: 2 * a, lambda: a**2],
        *[lambda: tf.log(a), lambda: b * tf.log(a), lambda: tf.sqrt(a), lambda: a.T, lambda: a**0.75],
        *[
            lambda: tf.reduce_sum(a, 1, True),
            lambda: a / tf.reduce_sum(b, 0, True),
            lambda: tf.reduce_sum(a * b, 0, True),
        ],
    ][random.integers(21)]()


@pytest.mark.parametrize("seeds", [range(150), pytest.param(range(150, 3000), marks=pytest.mark.slow)])
def test_rewrites_never_change_a_value_or_gradient_that_was_right(seeds):
    rewritten = 0
    for seed in seeds:
        tf.reset_default_graph()
        random = np.random.default_rng(seed)
        letters = [tf.constant(random.standard_normal((3, 3))) for _ in range(2)]
        y = random_formula(random, letters, 3)
        if not stabilise([y]):
            continue
        rewritten += 1
        fetches = [y, *[grad for grad in tf.gradients(y, letters) if grad is not None]]
        written = {}
        with np.errstate(all="ignore"):
            for node in tf.topological_order(fetches):
                written[node] = np.asarray(node.op.forward(*map(written.get, node.inputs), **node.attrs))
        got = tf.Session().run(fetches)
        if np.abs(written[y]).max() < 1e6:
            for value, node in zip(got, fetches, strict=True):
                sound = np.isfinite(written[node])
                np.testing.assert_allclose(value[sound], written[node][sound], 1e-6, 1e-7, err_msg=f"seed {seed}")
    assert rewritten > len(seeds) / 4
