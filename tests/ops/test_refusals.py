import numpy as np
import pytest

import tfmini as tf
from tests.tiers import on_each_tier
from tfmini.ops.contraction import einsum


def of(*shape):
    return tf.placeholder(tf.float32, shape)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: of(2, 3) @ of(2, 3), "transposing"),
        (lambda: of(2, 3) @ of(3), "two matrices"),
        (lambda: of(2, 2, 3) @ of(5, 3, 1), "do not broadcast"),
        (lambda: tf.sigmoid_cross_entropy_with_logits(labels=of(None), logits=of(None, 1)), r"reshape.*\[-1, 1\]"),
        (lambda: tf.softmax_cross_entropy_with_logits(labels=of(None), logits=of(None, 3)), r"one_hot\(labels, 3\)"),
        (lambda: tf.softmax_cross_entropy_with_logits(labels=of(1, 3), logits=of(4, 3)), "same shape"),
        (lambda: tf.sparse_softmax_cross_entropy_with_logits(labels=[[1, 0]], logits=of(1, 2)), "one class number"),
        (lambda: tf.softmax(of(2, 3), 2), "no axis 2"),
        (lambda: tf.softmax(of(2, 3), 0.5), "axis"),
        (lambda: tf.reduce_sum(of(2, 3), [0, -2]), "twice"),
        (lambda: tf.reduce_sum(of(2, 3), "rows"), "axis"),
        (lambda: tf.argmax(of(2, 3), 1.0), "axis"),
        (lambda: tf.argmax(of(2, 3), None), "axis"),
        (lambda: tf.reshape(of(2, 3), [4, -1]), "6 elements"),
        (lambda: tf.zeros([None, 3]), "whole numbers"),
        (lambda: tf.zeros([-1, 3]), "-1"),
        (lambda: tf.concat([of(2, 3), of(2, 4)], 0), "only along axis 0"),
        (lambda: tf.concat([of(2), of(2, 1)], 0), "only along axis 0"),
        (lambda: tf.concat([], 0), "at least one"),
        (lambda: tf.concat(0, [of(2), of(2)]), "axis"),
        (lambda: tf.log(of(2), 2), "argument too many"),
        (lambda: tf.maximum(1, 2, 3), "argument too many"),
        (lambda: tf.fill([2], 1, tf.float32), "argument too many"),
        (lambda: tf.multiply(tf.constant([1, 2]), b=2.5), "2.5 does not fit"),
        (lambda: tf.leaky_relu(of(2), alpha=of()), "alpha must be a plain value"),
        (lambda: tf.reduce_sum(of(2, 3), True), "axis"),
        (lambda: tf.reverse(of(2), None), "axis"),
        (lambda: tf.expand_dims(of(2), None), "axis"),
        (lambda: tf.boolean_mask(of(2), [True, False], axis=None), "axis"),
        (lambda: of(2, 3)[[True, False], 0], "two steps"),
        (lambda: tf.pad(of(2), [[1, 1]], 0), "modes"),
        (lambda: tf.tensordot(of(2), of(2), -1), "number of axes"),
        (lambda: tf.moments(tf.constant([1, 2, 4])), "floats"),
        (lambda: tf.clip_by_norm(of(2), np.inf), "finite"),
        (lambda: tf.linspace(of(3), of(3), 3), "single numbers"),
        (lambda: tf.range([1, 2]), "single numbers"),
        (lambda: tf.random_uniform([2], 0, 1000, np.uint8), "fit in uint8"),
        (lambda: tf.random_uniform([2], 0, 2, tf.bool), "floats or integers"),
        (lambda: tf.constant(np.ma.array([1, 2], mask=[0, 1])), "masked"),
        (lambda: tf.Session().run(x := of(), {x: 1, x.name: 2}), "fed twice"),
        (lambda: tf.Session().run(tf.gradients(tf.constant(1.0), tf.var(1.0))), "no gradient reaches"),
        (lambda: tf.stack([]), "at least one"),
        (lambda: tf.stack([of(2), of(3)]), "must be the same"),
        (lambda: tf.add_n([]), "at least one"),
        (lambda: tf.split(of(5), 2), "5 places"),
        (lambda: tf.split(of(5), 0), "cannot be split"),
        (lambda: tf.split(of(5), 2.5), "whole number"),
        (lambda: tf.unstack(of(None)), "not known"),
        (lambda: tf.tile(of(2, 3), [2]), "each dimension"),
        (lambda: tf.pad(of(2), [[1, 1]], "wrap"), "modes"),
        (lambda: tf.pad(of(2), [[-1, 1]]), "pair"),
        (lambda: tf.pad(of(2), [[2, 0]], "reflect"), "places"),
        (lambda: tf.top_k(of(2), 3), "3 largest"),
        (lambda: tf.one_hot([0], -1), "-1"),
        (lambda: tf.one_hot([0], 2.5), "whole number"),
        (lambda: tf.boolean_mask(of(3, 2), [True, False]), "does not fit"),
        (lambda: of(3)[3], "outside"),
        (lambda: tf.matrix_inverse(of(2, 3)), "square"),
        (lambda: tf.tensordot(of(2, 3), of(2, 3), 1), "cannot pair"),
        (lambda: tf.norm(of(2), "nuclear"), "order of a norm"),
        (lambda: tf.activation(of(2), "sigmod"), "choose from.*sigmoid"),
        (lambda: tf.random_normal([2], dtype=tf.int32), "floats"),
        (lambda: tf.random_normal([2], stddev="wide"), "wide"),
        (lambda: tf.random_uniform([2], 3, 3, tf.int32), "no integer"),
        (lambda: tf.linspace(0, 1, 0), "at least one"),
        (lambda: tf.linspace(0, 1, 2.5), "whole number"),
        (lambda: tf.eye(-1), "-1"),
    ],
)
def test_mistakes_are_refused_as_the_graph_is_built(mistake, message):
    with pytest.raises(tf.Error, match=message):
        mistake()


@pytest.mark.parametrize("loss", [tf.sigmoid_cross_entropy_with_logits, tf.softmax_cross_entropy_with_logits])
@pytest.mark.parametrize("shape", [(3,), (1, 1), ()])
def test_labels_are_never_broadcast_in_a_run(loss, shape):
    labels, logits = tf.placeholder(), of(None, 1)
    out = loss(labels=labels, logits=logits)
    for fetch in (out, tf.gradients(out, logits)[0]):
        with pytest.raises(ValueError, match="same shape"):
            tf.Session().run(fetch, {labels: np.ones(shape), logits: np.ones((3, 1))})


@pytest.mark.parametrize(
    ("make", "value", "dtype"),
    [
        (lambda: tf.range(3), [0, 1, 2], "int32"),
        (lambda: tf.range(1, 2, 0.5), [1, 1.5], "float32"),
        (lambda: tf.linspace(0, 1, 3), [0, 0.5, 1], "float32"),
        (lambda: tf.linspace(0, 1, np.int64(2)), [0, 1], "float32"),
        (lambda: tf.eye(2), [[1, 0], [0, 1]], "float32"),
        (lambda: tf.fill([2], 7), [7, 7], "int32"),
        (lambda: tf.zeros(2, tf.bool), [False, False], "bool"),
        (lambda: tf.constant(7) / 2, 3.5, "float64"),
        (lambda: tf.constant(-7) // 2, -4, "int32"),
        (lambda: tf.reduce_sum([[1, 2]], tf.constant(1)), [3], "int32"),
        (lambda: tf.one_hot([1], tf.constant(2)), [[0, 1]], "float32"),
    ],
)
def test_plain_numbers_are_welcome(make, value, dtype):
    np.testing.assert_array_equal(tf.Session().run(make()), np.array(value, dtype), strict=True)


@pytest.mark.parametrize("product", [lambda a, b: einsum("ij,ij->", a, b), lambda a, b: tf.tensordot(a, b, 2)])
@pytest.mark.parametrize("shapes", [([2, 3], [3, 2]), ([None, None], [None, None])])
def test_paired_axes_must_match_one_by_one(product, shapes):
    a, b = (tf.placeholder(shape=shape) for shape in shapes)
    with pytest.raises(tf.errors.ShapeError, match=r"needs exactly|cannot pair"):
        tf.Session().run(product(a, b), {a: np.ones((2, 3)), b: np.ones((3, 2))})


def test_true_is_not_the_index_1():
    with pytest.raises(tf.Error, match="mask"):
        tf.ones([2, 3])[True]


@on_each_tier
@pytest.mark.parametrize(
    ("dtype", "fitting", "outside"), [("int32", [-(2.0**31), 7], 2.0**31), ("uint8", [-0.5, 255.5], -1)]
)
def test_a_float_that_an_integer_cannot_hold(tier, dtype, fitting, outside):
    x, session = tf.placeholder(tf.float32, [2]), tf.Session(tier=tier)
    whole = tf.cast(x, dtype)
    assert session.run(whole, {x: fitting}).tolist() == [int(one) for one in fitting]
    with pytest.raises(tf.errors.OutOfRangeError, match=f"{dtype} holds only"):
        session.run(whole, {x: [0, outside]})
