import gc
import weakref

import networkx
import numpy as np
import pandas as pd
import pytest

import tfmini as tf


def test_names_are_unique_and_scoped():
    names = [tf.constant(0.0, name=name).name for name in ("w", "w", "w_1", "w")]
    for _ in range(2):
        with tf.name_scope("layer"), tf.name_scope("inner"):
            names.append(tf.constant(0.0, name="w").name)
    assert names == ["w", "w_1", "w_1_1", "w_2", "layer/inner/w", "layer_1/inner/w"]


def test_any_text_is_a_name():
    node = tf.constant(1.0, name='a/b: "<x>"\n')
    assert node.graph['a/b: "<x>"\n'] is node
    assert node.scope == ()


def test_ops_join_the_graph_of_their_inputs():
    with tf.Graph().as_default() as graph:
        x = tf.constant(1.0)
    assert (x * 2).graph is graph
    assert not tf.get_default_graph().nodes
    with pytest.raises(ValueError, match="different graphs"):
        x + tf.constant(1.0)


def test_a_dropped_graph_is_freed():
    with tf.Graph().as_default() as graph:
        loss = tf.log(tf.sigmoid(tf.var(1.0)))
        session, train = tf.Session(), tf.SGD().minimize(loss)
    for _ in range(4):
        session.run(train)
    watcher = weakref.ref(graph)
    del graph, loss, session, train
    gc.collect()
    assert watcher() is None


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (1.0, "float32"),
        (1, "int32"),
        (2**40, "int64"),
        (True, "bool"),
        ([1, 2.5], "float32"),
        (np.ones(2), "float64"),
        ([np.ones(2)], "float64"),
        (np.ones(2, ">f4"), "float32"),
        (pd.DataFrame({"a": [1, 2], "b": [0.5, 1]}), "float64"),
        (pd.DataFrame({"a": [True, False], "b": [0.5, 1]}), "float64"),
    ],
)
def test_default_dtypes(value, dtype):
    assert tf.constant(value).dtype == dtype


@pytest.mark.parametrize(
    ("build", "kind", "words"),
    [
        (lambda: tf.constant([1, 2]) * 0.5, TypeError, "0.5 does not fit in int32"),
        (lambda: tf.constant(1.0) + tf.constant(1.0, tf.float64), TypeError, "cannot mix float32 and float64"),
        (lambda: tf.exp(tf.constant(1)), TypeError, "takes floats"),
        (lambda: tf.constant([1.0, None]), TypeError, "None"),
        (lambda: tf.constant(["1"], tf.float32), TypeError, "expected numbers"),
        (lambda: tf.constant(1j), TypeError, "expected numbers"),
        (lambda: tf.constant([[1], [2, 3]]), ValueError, "different lengths"),
        (lambda: tf.placeholder([None, 2]), TypeError, "not a dtype"),
        (lambda: tf.placeholder(tf.float32, [-1, 2]), ValueError, "write None"),
        (lambda: tf.ones([2, 3]) + tf.ones([3, 2]), ValueError, "transposing"),
        (lambda: tf.ones([3]) - tf.ones([3, 1]), ValueError, r"reshape\(vector, \[-1, 1\]\)"),
        (lambda: tf.placeholder(shape=["n", 2]) + tf.placeholder(shape=["m", 2]), ValueError, "broadcast"),
        (lambda: bool(tf.constant(1.0) > 0), TypeError, "tf.where"),
        (lambda: np.array(tf.constant(1.0)), TypeError, "session.run"),
        (lambda: tf.add(1.0), ValueError, "missing"),
        (lambda: tf.add(1.0, 2.0, tf.constant(3.0)), ValueError, "too many"),
        (lambda: tf.assign(tf.constant(1.0), 2.0), ValueError, "not a variable"),
        (lambda: tf.var(tf.placeholder(shape=[None])), ValueError, "fully known"),
    ],
)
def test_mistakes_are_named_as_they_are_made(build, kind, words):
    with pytest.raises(kind, match=words) as caught:
        build()
    assert isinstance(caught.value, tf.Error)


def test_a_shape_error_names_nodes_shapes_and_line():
    x, weights = tf.placeholder(shape=["n", 3], name="x"), tf.var(np.ones((4, 3), "f"), name="W")
    with pytest.raises(ValueError, match="transposing the second") as caught:
        x @ weights
    for part in ("'x'", "'W'", "[n, 3]", "[4, 3]", "test_building.py", "x @ weights"):
        assert part in str(caught.value)


def test_letters_carry_through():
    x, weights = tf.placeholder(shape=["n", "m"]), tf.placeholder(shape=["m", "h"])
    assert (x @ weights + tf.placeholder(shape=["h"])).shape == ("n", "h")


def test_plain_operands_take_the_dtype_of_the_node():
    x = tf.placeholder(shape=[2])
    assert {node.dtype for node in (np.ones(2) * x, x * np.float64(2), 2 - x, [1, 2] / x)} == {tf.float32}


def test_a_row_says_that_the_outer_result_is_meant():
    assert (tf.ones([1, 3]) - tf.ones([4, 1])).shape == (4, 3)


@pytest.mark.parametrize("seed", range(10))
def test_order_agrees_with_networkx(seed):
    rng = np.random.default_rng(seed)
    nodes = [tf.constant(1.0) for _ in range(3)]
    for _ in range(40):
        nodes.append(nodes[rng.integers(len(nodes))] * nodes[rng.integers(len(nodes))])
    whole, order = tf.to_networkx(tf.get_default_graph()), tf.topological_order(nodes[-1])
    assert len(order) == len(set(order))
    assert set(order) == networkx.ancestors(whole, nodes[-1]) | {nodes[-1]}
    assert all(order.index(a) < order.index(b) for a, b in whole.subgraph(order).edges())


def test_graph_questions():
    x = tf.constant(2.0)
    square = x * x
    y = square + x
    assert tf.to_networkx(y).number_of_edges(x, square) == 2
    assert tf.generations(y) == [[x], [square], [y]]
    assert tf.ancestors(y) == {x, square}
    assert sorted(map(len, tf.paths(x, y))) == [2, 3, 3]


def test_a_users_op_does_not_replace_a_built_in_one():
    @tf.op()
    def add(a, b):
        return a - b

    x = tf.constant(5.0)
    assert tf.Session().run([add(x, 1), x + 1]) == [4, 6]


def test_a_mask_as_an_index():
    x = tf.constant([[1.0, -2.0], [-3.0, 4.0]])
    picks = tf.Session().run([x[x > 0], x[[False, True]], x[:, np.array([True, False])]])
    assert [pick.tolist() for pick in picks] == [[1, 4], [[-3, 4]], [[1], [-3]]]
