import subprocess
import sys

import numpy as np
import pytest

import tfmini as tf
from tests.tiers import assert_close, derivatives, on_each_tier, run
from tfmini.autodiff.reverse import backpropagate, chain_rule

nan = np.nan


def test_every_path_adds_a_term():
    def paths(x):
        shared = x * x
        return shared * shared + shared / x + (x - x)

    assert_close(derivatives("interpreter", paths, 2, order=5), [18, 33, 48, 48, 24, 0])


def test_several_ys_weights_and_inner_xs():
    x = tf.constant([1.0, 3.0])
    h = 2 * x
    y = h * h
    asked = [
        tf.gradients([y, h, y], x),
        tf.gradients(y, [h, y]),
        tf.gradients(y, x, [1.0, 0.5]),
        tf.gradients([y, h], x, [None, tf.constant(10.0)]),
        tf.gradients(y, x, [np.array([0.0, 1.0])]),
    ]
    got = [grad for grads in tf.Session().run(asked) for grad in grads]
    assert_close(got, [[18, 50], [4, 12], [1, 1], [8, 12], [28, 44], [0, 24]])


def test_the_plain_backward_pass_takes_other_inputs_and_another_rule():
    x = tf.constant(3.0)
    rounded = tf.round(x / 2)
    y = rounded * x

    def inputs(node):
        return [x] if node is rounded else node.inputs

    def straight_through(node, grad, wanted):
        return [(x, grad)] if node is rounded else chain_rule(node, grad, wanted)

    plain, changed = (
        backpropagate([y], [x], tf.ones_like),
        backpropagate([y], [x], tf.ones_like, inputs, straight_through),
    )
    assert tf.Session().run(plain + changed) == [2, 5]


def test_no_path_gives_none():
    x, n = tf.var([1.0, 2.0]), tf.var(1)
    assert tf.gradients([tf.var(1.0), tf.stop_gradient(x), tf.cast(n, tf.float32)], [x, n]) == [None, None]


def test_bad_arguments():
    x = tf.constant([1.0, 2.0])
    with tf.Graph().as_default():
        stranger = tf.constant(1.0)
    for arguments, message in [
        (([], x), "some ys"),
        (([x, x], x, [None]), "one of grad_ys for each"),
        ((x, stranger), "different graphs"),
        ((x, x, np.ones(3)), "broadcast"),
        ((x, x, tf.constant([1, 2])), "float32"),
        ((x, 3.0), "expected a node"),
    ]:
        with pytest.raises(tf.Error, match=message):
            tf.gradients(*arguments)


def test_gradients_are_tagged_and_scoped_in_the_graph_of_their_ys():
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(shape=[None])
        y = tf.log(tf.sigmoid(x))
    written = set(graph)
    tf.gradients(y, x)
    assert not tf.get_default_graph().nodes
    assert all(node.forward in written and node.scope == ("gradients",) for node in set(graph) - written)


@on_each_tier
@pytest.mark.parametrize("dims", [([None, 2], [None, 2]), (["n", 2], [None, 2]), (None, None)])
def test_broadcasting_that_shows_only_in_a_run(dims, tier):
    a, b = (tf.placeholder(shape=shape) for shape in dims)
    got = run(tier, tf.gradients(a * b, [a, b]), {a: [[1, 2]], b: [[3, 4], [5, 6]]})
    assert [grad.tolist() for grad in got] == [[[8, 10]], [[1, 2], [1, 2]]]


@on_each_tier
def test_a_letter_may_be_1_where_none_is_more(tier):
    x, powers, w = tf.placeholder(shape=["n", 2]), tf.placeholder(shape=[None, 2]), tf.var([1.0, 1.0])
    y = (x * w) ** powers
    assert y.shape == (None, 2)
    assert_close(run(tier, tf.gradients(y, w), {x: [[1, 2]], powers: [[0, 0], [1, 1], [2, 5]]}), [[3, 162]])


@on_each_tier
@pytest.mark.parametrize("shape", [[4, 5, 3], ["n", None, 3], None])
def test_a_matrix_that_a_masked_batch_shares_gets_the_sum(shape, tier):
    random = np.random.default_rng(0)
    rows, keep = random.normal(size=(4, 5, 3)), random.random((4, 5, 1)) < 0.7
    first, second = random.normal(size=(3, 2)), random.normal(size=(2, 2))
    x, w, v = tf.placeholder(tf.float64, shape), tf.var(first), tf.var(second)
    dw, dv = run(tier, tf.gradients(tf.where(keep, x @ w @ v, 0), [w, v]), {x: np.where(keep, rows, nan)})
    total = np.sum(rows * keep, (0, 1))
    np.testing.assert_allclose(dw, np.outer(total, second.sum(1)), strict=True)
    np.testing.assert_allclose(dv, np.outer(total @ first, [1, 1]), strict=True)


def test_a_batch_that_no_shape_foretold_still_counts():
    x, scale, row = tf.placeholder(), tf.var(2.0), tf.var([1.0, 1.0])
    product = tf.ones([3, 2]) @ x + row  # taken for [3, 2]
    each = tf.reduce_sum(product, [-2, -1]) * scale  # taken for one number
    slopes = tf.gradients(each, [scale, row]) + tf.gradients(tf.ones([4, 1, 3]) @ product, x)
    got = run("interpreter", slopes, {x: np.ones((4, 2, 2))})
    assert [slope.tolist() for slope in got] == [72, [24, 24], np.full((4, 2, 2), 3).tolist()]


@on_each_tier
@pytest.mark.parametrize(
    "use", [lambda h: tf.concat([h, h], 1), lambda h: tf.reshape(tf.concat([h, h], -1), [-1, 4])], ids=["1", "-1"]
)
def test_a_batch_that_no_shape_foretold_can_be_joined_and_reshaped(use, tier):
    x, rows = tf.placeholder(), np.arange(36.0).reshape(2, 6, 3)
    h = x @ tf.ones([3, 4])  # taken for [None, 4]
    (slope,) = run(tier, tf.gradients(use(h) ** 2, h), {x: rows})
    np.testing.assert_array_equal(slope, 4 * rows @ np.ones((3, 4)))


@pytest.mark.parametrize("cut", [lambda h: tf.split(h, 2, 1), lambda h: tf.unstack(h, axis=1)])
def test_a_batch_that_no_shape_foretold_is_not_cut_by_the_size_of_another_axis(cut):
    x = tf.placeholder()
    pieces = cut(x @ tf.ones([3, 4]))
    assert sum(piece.size for piece in run("interpreter", pieces, {x: np.ones((6, 3))})) == 24
    with pytest.raises(tf.errors.ShapeError, match=r"axis 1 has 6 places.*give it a shape"):
        run("interpreter", pieces, {x: np.ones((2, 6, 3))})


def test_a_mask_along_a_last_axis_of_an_input_without_a_shape():
    x = tf.placeholder()
    (slope,) = run("interpreter", tf.gradients(tf.boolean_mask(x, [False, True], axis=-1), x), {x: np.ones((2, 2))})
    assert slope.tolist() == [[0, 1], [0, 1]]


def test_a_nan_that_is_selected_shows_in_its_whole_softmax_row():
    slopes = derivatives("interpreter", lambda z: tf.where([True, False], tf.softmax(z), 0), [1, nan])[1]
    assert np.isnan(slopes).all()


@on_each_tier
@pytest.mark.parametrize(
    ("branch", "at_4"),
    [
        (tf.sqrt, [2, 1 / 4, -1 / 32]),
        (lambda x: tf.log(x) ** 2, [np.log(4) ** 2, np.log(4) / 2, (1 - np.log(4)) / 8]),
        (lambda x: tf.sin(x) / x * x, [np.sin(4), np.cos(4), -np.sin(4)]),
        (lambda x: tf.relu(tf.sqrt(x) * tf.rsqrt(x) * x**1.5), [8, 3, 3 / 8]),
        (lambda x: tf.exp(-100 * (x - 4)), [1, -100, 1e4]),
        (lambda x: (tf.sqrt(x)[:, None] @ [[2.0]])[:, 0], [4, 1 / 2, -1 / 16]),
        (lambda x: tf.norm(tf.stack([tf.sqrt(x)] * 4), axis=0), [4, 1 / 2, -1 / 16]),
        (lambda x: tf.softmax(tf.log(tf.stack([x, 4 + 0 * x], 1)))[:, 0], [1 / 2, 1 / 16, -1 / 64]),
    ],
)
def test_an_unselected_branch_adds_nothing(branch, at_4, tier):
    got = derivatives(tier, lambda x: tf.where(x > 0, branch(x), x * x), [-3, 0, 4], order=2)
    assert_close(got, np.column_stack([[9, -6, 2], [0, 0, 2], at_4]))


@on_each_tier
@pytest.mark.parametrize("keep", [lambda mask, x: tf.where(mask, x, 0), lambda mask, x: tf.boolean_mask(x, mask)])
@pytest.mark.parametrize("transposed", [False, True])
def test_rows_with_missing_data_can_be_left_out(keep, transposed, tier):
    x, w = tf.placeholder(shape=[None, 2]), tf.var([[1.0], [-1.0]])
    z = tf.matmul(w, x, transpose_a=True, transpose_b=True)[0] if transposed else (x @ w)[:, 0]
    loss = keep(tf.reduce_all(tf.is_finite(x), 1), tf.square(z))
    assert_close(run(tier, tf.gradients(loss, w), {x: [[3, 1], [nan, 1], [np.inf, 0]]}), [[[12], [4]]])


@on_each_tier
@pytest.mark.parametrize(
    ("function", "slopes"),
    [
        (lambda x: tf.log(x)[1], [0, 1 / 4]),
        (lambda x: tf.gather(tf.sqrt(x), [1]), [0, 1 / 4]),
        (lambda x: tf.maximum(tf.log(x), -9), [0, 1 / 4]),
        (lambda x: tf.reduce_min(1 / x), [0, -1 / 16]),
    ],
)
def test_a_pole_that_was_not_picked_adds_nothing(function, slopes, tier):
    assert_close(derivatives(tier, function, [0, 4])[1:], [slopes])


def test_a_gradient_that_happens_to_be_0_still_has_its_own_slope():
    got = derivatives("interpreter", lambda x: tf.where(x > 0, tf.square(tf.log(x)), 0), [1.0], order=2)
    assert_close(got, [0, 0, 2])


def test_only_graphs_that_select_pay_for_masks():
    x, w = tf.placeholder(shape=[None, 2]), tf.var([[1.0], [2.0]])
    grad = tf.gradients(tf.maximum(0, 1 - tf.tanh(x @ w)), w)
    assert tf.where not in {node.op for node in tf.topological_order(grad)}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda grad, out, a, b: grad, "each of 2 inputs, not 1"),
        ([lambda grad, out, a, b: grad], "each of 2 inputs, not 1"),
        (lambda grad, out, a, b: [grad] * 3, "each of 2 inputs, not 3"),
        (lambda grad, out, a, b: [tf.reduce_sum(grad), None], r"shape \[\] for an input of shape \[None\]"),
        (lambda grad, out, a, b: [grad[1:], None], r"shape \[2\] for an input of shape \[3\]"),
        (lambda grad, out, a, b: [tf.cast(grad, tf.float64), None], "float64 for an input of float32"),
        (lambda grad, out, a, b: [np.ones(3), None], "must build a node"),
        (lambda grad, out, a, b: [grad * np.cos(a), None], "tf.cos"),
        (lambda grad, a, b: [grad, grad], "takes 3 positional arguments"),
    ],
)
def test_a_mistaken_rule_names_its_op(rule, message):
    @tf.op(gradient=rule)
    def mix(a, b):
        return a + b

    x = tf.placeholder(shape=[None])
    with pytest.raises(tf.Error, match=f"gradient rule of mix.*{message}"):
        tf.Session().run(tf.gradients(mix(x, x), x), {x: [1, 2, 3]})


@on_each_tier
def test_a_users_op_broadcasts_and_has_higher_derivatives(tier):
    @tf.op(gradient=[lambda grad, out, a, b: grad * b * b, lambda grad, out, a, b: grad * 2 * a * b])
    def times_square(a, b):
        return a * b * b

    rows = tf.ones([2, 3])
    assert_close(derivatives(tier, lambda x: times_square(rows, x), [1, 2, 3], 2), [[1, 4, 9], [4, 8, 12], 4])


def test_a_chain_far_deeper_than_pythons_stack():
    def chain(x):
        for _ in range(1500):
            x = x * 1.001
        return x

    assert_close(derivatives("interpreter", chain, 1, dtype=tf.float64), [1.001**1500] * 2, rtol=1e-10)


LONG_CHAIN = """
import math, resource, sys
import tfmini as tf
x = y = tf.placeholder(tf.float64, [])
value, slope = 0.5, 1.0
for _ in range(25_000):
    y = tf.log(1 + tf.exp(y)) - 1e-5 if sys.argv[1] == "rewrites" else tf.sin(y * 1.0) * 1.0 + 0.0
    slope *= 1 / (1 + math.exp(-value)) if sys.argv[1] == "rewrites" else math.cos(value)
    value = math.log1p(math.exp(value)) - 1e-5 if sys.argv[1] == "rewrites" else math.sin(value)
got = tf.Session().run([y, *tf.gradients(y, x)], {x: 0.5})
assert math.isclose(got[0], value, rel_tol=1e-8) and math.isclose(got[1], slope, rel_tol=1e-8), (got, value, slope)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "rewrites"])
def test_a_chain_of_100_000_ops_fits_in_a_gigabyte(kind):
    pytest.importorskip("resource")
    done = subprocess.run([sys.executable, "-c", LONG_CHAIN, kind], capture_output=True, text=True, check=True)
    assert int(done.stdout) < 1e9
