import numpy as np
import pytest

import tfmini as tf
from tests.loops.cells import CELLS, UNITS, WIDTH, built, data, lstm, simple, unrolled
from tfmini import layers as L
from tfmini.errors import ArgumentError, DTypeError, GraphError, OutOfRangeError, ShapeError
from tfmini.formula import structure
from tfmini.graph import substitute
from tfmini.ops.scanning import last_state

each_cell = pytest.mark.parametrize("cell", CELLS)


def results(x, nodes, array=None):
    return tf.Session(x.graph, tier="interpreter").run(nodes, {x: data() if array is None else array})


def assert_same(got, wanted):
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_allclose(one, other, 1e-9, 1e-11, strict=True)


def test_running_totals():
    session = tf.Session()
    assert session.run(tf.scan(lambda total, x: total + x, [1, 2, 3], 0)).tolist() == [1, 3, 6]
    assert session.run(tf.scan(lambda total, x: total + x, [1, 2, 3], 0, reverse=True)).tolist() == [6, 5, 3]
    older, _ = session.run(tf.scan(lambda pair, _: (pair[1], pair[0] + pair[1]), tf.range(7), (0, 1)))
    assert older.tolist() == [1, 1, 2, 3, 5, 8, 13]
    as_vector = session.run(tf.scan(lambda pair, _: [pair[1], pair[0] + pair[1]], tf.range(7), [0, 1]))
    assert as_vector[:, 0].tolist() == older.tolist()
    halves = session.run(tf.scan(lambda state, x: state / 2 + x, np.ones(2), [4.0, 8.0]))
    assert halves.dtype == "float64" and halves.tolist() == [[3, 5], [2.5, 3.5]]


@each_cell
def test_values_and_two_derivatives_are_those_of_the_unrolled_graph(cell):
    wanted = results(*built(cell, unrolled, order=2))
    assert_same(results(*built(cell, tf.scan, shape=(None, "n", WIDTH), order=2)), wanted)


@pytest.mark.parametrize("shape", [(None, None, WIDTH), ("t", "n", WIDTH), (0, 3, WIDTH)])
def test_no_items_at_all(shape):
    x, nodes = built(lstm, tf.scan, shape=shape, order=2)
    h, _, dx, dW, *_ = results(x, nodes, np.zeros((0, 3, WIDTH)))
    assert h.shape == (0, 3, UNITS) and dx.shape == (0, 3, WIDTH) and not dW.any()


def test_the_last_state_is_that_of_the_last_step_taken():
    x, start = tf.placeholder(tf.float32, [None]), tf.var(2.0)
    last = last_state(tf.scan(lambda product, x: product * x + 1, x, start, reverse=True))
    session, fetches = tf.Session(), [last, *tf.gradients(last, [start, x])]
    assert_same(session.run(fetches, {x: [3, 5]}), map(np.float32, [34, 15, [11, 6]]))
    assert_same(session.run(fetches, {x: []}), map(np.float32, [2, 1, []]))


def test_the_graph_does_not_grow_with_the_length():
    short, long = (len(built(lstm, tf.scan, shape=(steps, 3, WIDTH))[0].graph.nodes) for steps in (10, 1000))
    assert short == long


def test_no_gradient_reaches_what_the_step_ignores():
    x, unused, blocked = tf.var([1.0, 2]), tf.var([1.0, 2]), tf.var(3.0)
    states = tf.scan(lambda s, item: s + item[0] * tf.stop_gradient(s * blocked), (x, unused), 1.0)
    assert [grad is None for grad in tf.gradients(states, [x, unused, blocked])] == [False, True, True]


def test_a_layer_in_the_step_has_its_parameters_outside():
    dense, x = L.Dense(3, activation="tanh"), tf.placeholder(tf.float32, [None, 1, 3])
    states = tf.scan(lambda h, x: dense(h + x), x, tf.zeros([1, 3]))
    session, variables = tf.Session(), tf.get_default_graph().variables
    got, (W, b) = session.run([states, variables], {x: np.ones((2, 1, 3))})
    np.testing.assert_allclose(got[1], np.tanh((np.tanh(np.ones((1, 3)) @ W + b) + 1) @ W + b), 1e-5)


def test_each_step_draws_afresh_and_the_gradient_sees_the_same_draws():
    w = tf.var(1.0)

    def walk(*_):
        return tf.scan(lambda _, __: w * tf.random_normal([]), tf.range(20), 0.0)

    states = tf.scan(walk, tf.range(30), tf.zeros([20]))
    session, fetches = tf.Session(), [states, *tf.gradients(states, w)]
    (first, slope), (second, _) = session.run(fetches), session.run(fetches)
    assert len(np.unique([first, second])) > 1190 and abs(first.std() - 1) < 0.1
    assert slope == pytest.approx(first.sum(), abs=1e-3)


def test_an_op_of_ones_own_is_called_once_in_each_step():
    calls = []

    @tf.op(gradient=lambda grad, out, x: grad * out / x)
    def times_count(x):
        calls.append(1)
        return x * len(calls)

    x = tf.placeholder(tf.float32, [])
    inner = lambda s, _: tf.scan(lambda s, _: times_count(s), tf.range(2), s)[-1]  # noqa: E731
    last = tf.scan(inner, tf.range(2), x)[-1]
    session, fetches = tf.Session(), [last, *tf.gradients(last, x)]
    for _ in range(4):
        calls.clear()
        assert session.run(fetches, {x: 2}) == [48, 24] and len(calls) == 4


def test_stable_rewrites_hold_in_the_step():
    z = tf.constant([-200.0, 200.0])
    losses = tf.scan(lambda _, z: -tf.log(1 - 1 / (1 + tf.exp(-z))), z, 0.0)
    slopes = tf.scan(lambda _, z: tf.gradients(-tf.log(1 - tf.sigmoid(z)), z)[0], z, 0.0)
    got = tf.Session().run([losses, *tf.gradients(losses, z), slopes])
    np.testing.assert_allclose(got, [[0, 200], [0, 1], [0, 1]])


def test_what_a_step_masks_adds_nothing_to_a_gradient():
    w, x = tf.var(2.0), tf.constant([1.0, np.nan, 3.0])
    inside = tf.scan(lambda s, item: tf.where(item[1], s + tf.square(item[0]), s), (x * w, tf.is_finite(x)), 0.0)[-1]
    outside = tf.where([True, False, False], tf.scan(lambda s, x: s + tf.square(x * w), x, 0.0), 0)
    assert tf.Session().run(tf.gradients(inside, w) + tf.gradients(outside, w)) == [40, 4]


def test_shapes_inside_a_step_may_depend_on_values():
    x = tf.var([1.0, 2, 3])
    sums = tf.scan(lambda _, t: tf.reduce_sum(tf.square(tf.square(x[: t + 1]))), tf.range(3), 0.0)
    session, fetches = tf.Session(), [sums, *tf.gradients(sums, x)]
    for _ in range(4):
        assert np.array(session.run(fetches)).tolist() == [[1, 17, 98], [12, 64, 108]]


def test_a_step_sees_the_writes_that_it_waits_for():
    v = tf.var(1.0)
    with tf.control_dependencies([v.assign(5.0)]):
        states = tf.scan(lambda s, x: s + x * v, [1.0, 1.0], 0.0)
    assert tf.Session().run(states).tolist() == [5, 10]


@each_cell
def test_saving_and_loading(cell, tmp_path):
    x, nodes = built(cell, tf.scan, shape=(None, "n", WIDTH))
    session = tf.Session(x.graph)
    tf.save(tmp_path / "loop.npz", session)
    loaded = tf.load(tmp_path / "loop.npz")
    assert_same(loaded.run([node.name for node in nodes], {"x": data()}), session.run(nodes, {x: data()}))


def test_a_copy_takes_new_shapes_and_stays_equal():
    x, nodes = built(simple, tf.scan, shape=("t", "n", WIDTH))
    with tf.Graph().as_default() as graph:
        other = tf.placeholder(tf.float64, [None, "n", WIDTH])
        copies = [*map(substitute(nodes, {x: other}, into=graph).get, nodes)]
    assert copies[0].shape == (None, "n", UNITS)
    assert_same(results(other, copies), results(x, nodes))
    again = built(simple, tf.scan, shape=("t", "n", WIDTH))[1]
    assert structure(again) == structure(nodes)
    plus, times = (tf.scan(step, [1, 2], 1) for step in (tf.add, tf.multiply))
    assert structure([plus]) != structure([times])


@pytest.mark.parametrize(
    ("step", "items", "initial", "error", "words"),
    [
        (tf.add, np.ones((3, 2)), 0.0, ShapeError, r"turns state from \[\] into \[2\]"),
        (lambda s, x: {"n": x}, [1.5], {"n": 0}, DTypeError, r"turns state\['n'\] from int32 into float32"),
        (lambda s, x: s, ([1, 2], [1, 2, 3]), 0, ShapeError, "one length, but have 2 and 3 rows"),
        (lambda s, x: s, 3, 0, ShapeError, "a first axis"),
        (lambda s, x: s, (), 0, ArgumentError, "needs some items"),
        (lambda s, x: x, [1], (0, 0), ArgumentError, "state is a tuple of 2, but the step gives one node"),
        (lambda s, x: (s, x), [1], 0, ArgumentError, "state is one value, but the step gives a tuple of 2"),
        (lambda s, x: None, [1], 0, ArgumentError, "the step gives None"),
        (lambda s, x: [tf.var(0).assign(x), s][1], [1], 0, GraphError, "cannot assign"),
        (lambda s, x: tf.var(x), [1], 0, GraphError, "cannot start from a value inside"),
    ],
)
def test_mistakes(step, items, initial, error, words):
    with pytest.raises(error, match=f"(?s){words}.*test_scan.py"):
        tf.scan(step, items, initial)


def test_mistakes_that_only_a_run_shows():
    a, b = tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.int32, [None])
    with pytest.raises(ShapeError, match="have 2 and 3 rows"):
        tf.Session().run(tf.scan(lambda s, _: s, (a, b), 0), {a: np.ones((2, 1)), b: [1, 2, 3]})
    with pytest.raises(ShapeError, match=r"at item 0, the step turns state from \[1\] into \[3\]"):
        tf.Session().run(tf.scan(tf.add, a, [0.0]), {a: np.ones((2, 3))})
    with pytest.raises(OutOfRangeError, match=r"at item 2, gather .* index 7"):
        tf.Session().run(tf.scan(lambda s, at: s + tf.gather([1, 2], at), b, 0), {b: [0, 1, 7]})


def test_a_node_of_the_step_is_refused_outside():
    inner = []
    states = tf.scan(lambda s, x: inner.append(s * x) or inner[0] + 1, [1.0], 0.0)
    for use in (tf.exp, tf.Session().run, lambda node: tf.gradients(states, node)):
        with pytest.raises(GraphError, match="lies inside a scan"):
            use(inner[0])
