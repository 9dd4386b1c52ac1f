"""What an op says about itself is true of the built-in ops, and counts for a user's op as well."""

import copy

import numpy as np
import pytest

import tfmini as tf
from tests.ops.cases import CASES
from tests.tiers import assert_close, derivatives, on_each_tier
from tfmini.graph import OPS

FAMILIES = sorted({op.family for op in OPS.values()} | {"my own"})


def own_log(**properties):
    @tf.op(gradient=lambda grad, out, x: grad / x, **properties)
    def log(x):
        return np.log(x)

    return log


@on_each_tier
@pytest.mark.parametrize("pick", [lambda x: x[1:], tf.reduce_max, lambda x: tf.where([False, True], x, 0)])
def test_a_users_op_may_have_a_pole(pick, tier):
    assert_close(derivatives(tier, lambda v: pick(own_log()(v)), [0, 2])[1:], [[0, 0.5]])


@pytest.mark.parametrize("family", FAMILIES)
def test_family_is_only_a_colour(family):
    def built(**properties):
        with tf.Graph().as_default() as graph:
            log, v = own_log(**properties), tf.var([0.0, 2.0])
            loss = tf.reduce_sum(log(v)[1:]) + tf.reduce_sum(tf.where(v > 0, log(v * v), 0))
            (slope,) = tf.gradients(loss, v)
            return [(node.name, node.shape) for node in graph], tf.Session().run(slope).tolist()

    assert built(family=family) == built()
    assert built()[1] == [0, 1.5]
    with pytest.raises(tf.Error, match="gradient rule is wrong"):
        wrong = tf.op(gradient=lambda grad, out, x: grad, family=family)(lambda x: x * x)
        tf.check_gradients(wrong(tf.var(3.0)))


def test_an_op_that_says_it_has_no_pole_pays_for_none():
    v = tf.var([1.0, 2.0])
    assert tf.where not in {node.op for node in tf.topological_order(tf.gradients(own_log(pole=False)(v)[1:], v))}


@pytest.mark.parametrize(
    ("properties", "inner"), [({"selects": True}, tf.log), ({"masks": True}, lambda v: tf.log(v) ** 2)]
)
def test_a_users_op_can_select_and_mask(properties, inner):
    @tf.op(shape=lambda x: (), gradient=lambda grad, out, x: tf.stack([0.0, grad]), **properties)
    def second(x):
        return x[1]

    slopes = derivatives("interpreter", lambda v: second(inner(v)), [0, np.e])[1]
    assert_close([slopes], [[0, (1 if inner is tf.log else 2) / np.e]])


@pytest.mark.parametrize("properties", [{"reduces": True}, {"core_ranks": (1, 0)}])
def test_a_users_op_can_say_that_rows_do_not_mix(properties):
    @tf.op(shape=lambda x, axis: x[:-1], gradient=lambda grad, out, x, axis: 2 * grad[:, None] * x, **properties)
    def squared_length(x, *, axis=-1):
        return np.sum(x * x, axis)

    slopes = derivatives("interpreter", lambda x: tf.where([True, False], squared_length(x), 0), [[1, 2], [3, np.nan]])
    assert slopes[1].tolist() == [[2, 4], [0, 0]]


def test_only_built_in_ops_are_pure_unless_declared():
    assert tf.log.pure and own_log(pure=True).pure
    assert not own_log().pure and not OPS["entropy"].pure


def test_kinds_of_node():
    nodes = [tf.constant(1.0), tf.placeholder(), tf.var(1.0), tf.group(), tf.random_normal([]).inputs[0].inputs[0]]
    answers = [[node.is_constant, node.is_placeholder, node.is_variable, node.is_group] for node in nodes]
    assert answers == np.eye(5, 4).tolist()


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_built_in_ops_do_what_they_declare(case):
    out = case.build(*map(tf.constant, case.inputs))
    values, random = tf.Session().evaluate(out), np.random.default_rng(0)
    for node in filter(lambda node: node.inputs, tf.topological_order(out)):
        op, arrays, result = node.op, [np.asarray(values[source]) for source in node.inputs], values[node]
        floats = [at for at, array in enumerate(arrays) if array.dtype.kind == "f"]

        def changed(change, places, op=op, arrays=arrays, node=node):
            return op.forward(*(change(x) if at in places else x for at, x in enumerate(arrays)), **node.attrs)

        if op.commutative:
            np.testing.assert_allclose(op.forward(*arrays[::-1]), result)
        if op.linear and node.dtype.kind == "f" and floats and not op.selects:
            np.testing.assert_allclose(changed(lambda x: -3 * x, floats), -3 * result, 1e-6, 1e-9)
        if op.rearranges:
            assert np.isin(result, np.concatenate([values[source].ravel() for source in node.value_inputs])).all()
        if op.reshapes:
            assert sorted(np.ravel(result)) == sorted(arrays[0].ravel())
        if lending := set(op.shape_inputs) & set(floats):
            np.testing.assert_array_equal(changed(lambda x: random.random(x.shape), lending), result)


def test_a_deep_copy_of_what_holds_an_op_holds_the_same_op():
    assert copy.deepcopy({"activation": tf.sigmoid})["activation"] is tf.sigmoid
