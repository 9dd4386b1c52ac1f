"""Attention, embeddings, layer normalisation, gelu and silu, against hand-worked values, mpmath, PyTorch and Keras."""

import math

import mpmath
import numpy as np
import pytest

import tfmini as tf
from tests.tiers import on_each_tier, run
from tfmini import layers as L
from tfmini.errors import DTypeError, OutOfRangeError, ShapeError


def fed(*arrays):
    nodes = [tf.placeholder(array.dtype, ["n", *array.shape[1:]]) for array in arrays]
    return nodes, dict(zip(nodes, arrays, strict=True))


@on_each_tier
@pytest.mark.parametrize(("dtype", "far", "tolerance"), [(np.float32, 12, 1e-5), (np.float64, 36, 1e-12)])
def test_gelu_and_silu_keep_their_digits_in_the_tails(tier, dtype, far, tolerance):
    values = np.linspace(-far, far, 97).astype(dtype)
    (z,), feeds = fed(values)
    gates = {tf.gelu: mpmath.ncdf, tf.silu: mpmath.sigmoid}
    for function, gate in gates.items():
        got, slope = run(tier, [function(z), *tf.gradients(function(z), z)], feeds)
        np.testing.assert_allclose(got, [float(v * gate(v)) for v in values.tolist()], rtol=tolerance)
        expected = [float(mpmath.diff(lambda v, gate=gate: v * gate(v), v)) for v in values.tolist()]
        np.testing.assert_allclose(slope, expected, rtol=5 * tolerance)


@on_each_tier
@pytest.mark.parametrize("function", ["gelu", "silu"])
def test_gelu_and_silu_reach_their_limits(tier, function):
    (z,), feeds = fed(np.float32([-np.inf, -1e30, 1e30, np.inf, np.nan]))
    a = tf.activation(z, function)
    got, slope = run(tier, [a, *tf.gradients(a, z)], feeds)
    np.testing.assert_array_equal(got, np.float32([0, 0, 1e30, np.inf, np.nan]))
    np.testing.assert_array_equal(slope, [0, 0, 1, 1, np.nan])


def test_attention_by_hand():
    # The scores are 0 and ln 3, so the weights are 1/4 and 3/4.
    query, keys, values = [[2 * math.log(3), 0, 0, 0]], [[0, 1, 0, 0], [1, 0, 0, 0]], [[4, 0], [0, 8]]
    out = tf.attention(query, keys, values)
    got, weights = tf.Session().run([out, out.inputs[0]])
    np.testing.assert_allclose(weights, [[0.25, 0.75]], rtol=1e-6)
    np.testing.assert_allclose(got, [[1, 6]], rtol=1e-6)


@on_each_tier
def test_a_query_that_may_look_nowhere_gives_zeros_and_no_gradient(tier):
    arrays = np.random.default_rng(0).standard_normal((3, 2, 3, 4)) * 30
    (q, k, v), feeds = fed(*arrays)
    out = tf.attention(q, k, v, [[0, 1, 1], [1, 1, 0], [0, 0, 0]], causal=True)
    slopes = tf.gradients(out * out, [q, k, v])
    got, *grads = run(tier, [out, *slopes, *tf.gradients(slopes, [q])], feeds)
    assert not got[:, [0, 2]].any() and got[:, 1].all()
    assert np.isfinite(grads).all() and not grads[0][:, [0, 2]].any() and not grads[2][:, 2].any()


def test_masked_scores_may_be_anything_and_allowed_ones_may_not():
    keys = np.array([[1.0], [np.nan], [np.inf]])
    out = tf.attention(np.ones((3, 1)), keys, np.eye(3), [[1, 0, 0], [1, 1, 0], [1, 0, 1]])
    got = tf.Session().run(out)
    assert got[0].tolist() == [1, 0, 0] and np.isnan(got[1:]).all()


def test_attention_differentiates_twice():
    random = np.random.default_rng(1)
    q, k, v = (tf.var(random.standard_normal(shape)) for shape in [(2, 3, 4), (2, 5, 4), (5, 2)])
    tf.check_gradients(tf.attention(q, k, v, random.random((2, 1, 5)) < 0.7, causal=True), [q, k, v], order=2)


@pytest.mark.parametrize(
    ("build", "error", "words"),
    [
        (lambda x: tf.attention(x, x[..., :2], x), ShapeError, "a query has 4 features and a key 2"),
        (lambda x: tf.attention(x, x, x[:, :2]), ShapeError, "3 keys and 2 values"),
        (lambda x: tf.attention(x, x, x, np.triu(np.full((3, 3), -np.inf), 1)), DTypeError, "a mask holds booleans"),
        (lambda x: tf.attention(x, x, x, x[..., 0] > 0), ShapeError, r"mask\[:, None, :\]"),
        (lambda x: L.MultiHeadAttention(2, 2)(x, x, attention_mask=x[..., 0] > 0), ShapeError, "padded keys"),
        (lambda x: L.MultiHeadAttention(2, 2)(x[..., 0]), ShapeError, "need an Embedding first"),
        (lambda x: L.MultiHeadAttention(2, 2)(x, x, x[:, :2]), ShapeError, "query, value, key"),
        (lambda x: L.LayerNormalization(axis=0)(x), ShapeError, "features on axis 0"),
    ],
)
def test_mistakes_are_named(build, error, words):
    with pytest.raises(error, match=words):
        build(tf.placeholder(tf.float32, ["n", 3, 4]))


@on_each_tier
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_an_embedding_takes_ids_of_any_dtype_and_sums_their_gradients(tier, dtype):
    (ids,), feeds = fed(np.array([[2, 0, 2]], dtype))
    out = L.Embedding(300, 2, np.arange(600).reshape(300, 2))(ids)
    got, slope = run(tier, [out, *tf.gradients(out, ids.graph.variables)], feeds)
    assert got.tolist() == [[[4, 5], [0, 1], [4, 5]]]
    assert slope[:4].tolist() == [[1, 1], [0, 0], [2, 2], [0, 0]]


@on_each_tier
@pytest.mark.parametrize("wrong", [5, -1, 1.5, np.nan, np.inf])
def test_an_embedding_refuses_what_is_no_id(tier, wrong):
    (ids,), feeds = fed(np.float32([[1, 2]]))
    out, session = L.Embedding(5, 2)(ids), tf.Session(tier=tier)
    session.run(out, feeds)
    with pytest.raises(OutOfRangeError, match="a whole number from 0 to 4"):
        session.run(out, {ids: np.float32([[1, wrong]])})


def test_layer_normalisation_by_hand_and_far_from_zero():
    (x,), feeds = fed(np.float32([[1, 3], [1e6 + 1, 1e6 + 3], [7e5 / 3, 7e5 / 3]]))
    got = tf.Session().run(L.LayerNormalization(epsilon=3, gamma_initializer=[2, 4], beta_initializer=1)(x), feeds)
    assert got.tolist() == [[0, 3], [0, 3], [1, 1]]


def test_the_projections_are_drawn_as_matrices():
    x = L.Input([5, 64])
    layer = L.MultiHeadAttention(8, 4)
    tf.Network.from_nodes(x, layer(x), seed=0)
    for W in layer.get_weights()[::2]:
        assert np.abs(W).max() == pytest.approx(math.sqrt(6 / (64 + 32)), rel=0.01)


@pytest.mark.peers
@on_each_tier
@pytest.mark.parametrize("seed", range(6))
def test_attention_agrees_with_pytorch(tier, seed):
    import torch

    random = np.random.default_rng(seed)
    n, heads, queries, keys, width, size = random.integers(1, 7, 6)
    shapes = [(n, heads, queries, width), (n, heads, keys, width), (n, heads, keys, size)]
    arrays, causal = [random.standard_normal(shape) for shape in shapes], seed % 3 == 0
    mask = random.random((n, 1, queries, keys)) < 0.5 if seed % 3 == 1 else None
    nodes = [tf.placeholder(tf.float64, [None] * 4) for _ in arrays]
    out = tf.attention(*nodes, mask, causal=causal)
    got = run(tier, [out, *tf.gradients(out * out, nodes)], dict(zip(nodes, arrays, strict=True)))
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    given = None if mask is None else torch.tensor(mask)
    expected = torch.nn.functional.scaled_dot_product_attention(*tensors, given, is_causal=causal)
    for ours, theirs in zip(got, [expected, *torch.autograd.grad(expected.square().sum(), tensors)], strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-12)


def test_all_inputs_may_go_by_name():
    x, y, layer = L.Input([3, 2]), L.Input([4, 2]), L.MultiHeadAttention(2, 2)
    net = tf.Network.from_nodes([x, y], [layer(x, y), layer(query=x, value=y, key=y)], seed=0)
    by_position, by_name = net.predict([np.arange(6.0).reshape(1, 3, 2), np.arange(8.0).reshape(1, 4, 2)])
    assert by_name.any() and np.array_equal(by_position, by_name)
