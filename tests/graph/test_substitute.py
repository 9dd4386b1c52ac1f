import numpy as np
import pytest

import tfmini as tf
from tfmini.graph import building, substitute


def test_only_what_depends_on_a_replacement_is_copied():
    x, z = tf.constant(2.0), tf.constant(5.0)
    offset = tf.var(1.0) * 3
    y = tf.add(x * x, offset, name="y")
    with tf.name_scope("again"):
        copies = substitute(y, {x: z})
    assert copies[offset] is offset and y.inputs[0].inputs == (x, x)
    assert (copies[y].name, copies[y].origin) == ("again/y", y.origin)
    assert tf.Session().run([y, copies[y]]) == [7, 28]


def test_the_ancestors_of_a_replaced_node_are_left_out():
    hidden = tf.placeholder() * 2
    y = hidden + 1
    assert tf.Session().run(substitute(y, {hidden: tf.constant(4.0)}, into=y.graph)[y]) == 5


def test_shapes_are_worked_out_and_checked_again():
    x = tf.placeholder(shape=["n", 2])
    y = x @ tf.ones([2, 3])
    assert substitute(y, {x: tf.ones([5, 4, 2])})[y].shape == (5, 4, 3)
    with pytest.raises(tf.Error, match="7 columns against 2 rows"):
        substitute(y, {x: tf.ones([4, 7])})


def test_a_copy_into_another_graph_has_its_own_variables_and_keeps_the_order_of_writes():
    count = tf.var(tf.constant(1) * 3, name="count", trainable=False)
    with tf.control_dependencies([tf.assign_add(count, 1)]):
        after = count * 10
    before, graph = list(count.graph), tf.Graph()
    copies = substitute(after, {}, into=graph)
    assert list(count.graph) == before and all(copy.graph is graph for copy in copies.values())
    assert graph.variables == [graph["count"]] and not graph["count"].trainable
    session = tf.Session(graph)
    assert [session.run(copies[after]) for _ in range(2)] == [40, 50]


def test_copies_take_the_enclosing_blocks_but_variables_wait_for_nothing():
    w = tf.var(2.0)
    y = w * w
    with tf.Graph().as_default() as graph:
        first = tf.constant(0.0)
        with tf.control_dependencies([first]), building(listed=False):
            copies = substitute(y, {}, into=graph)
    assert first in copies[y].needs and copies[w].needs == ()
    assert list(graph) == [first] and graph.variables == []


def test_a_chain_far_deeper_than_pythons_stack():
    x = y = tf.constant(0.0)
    for _ in range(1500):
        y = y + 1
    assert tf.Session().run(substitute(y, {x: tf.constant(np.float32(7))})[y]) == 1507
