import copy
import gc

import numpy as np
import pytest

import tfmini as tf
from tfmini import layers as L
from tfmini.io.models import predictor_content, predictor_from
from tfmini.layers.model import Model, chained, new_model
from tfmini.train.predictor import Predictor

X = np.random.default_rng(0).normal(size=(5, 3)).astype("f")


def outputs(model, *rows):
    return model.session.run(model.outputs, dict(zip(model.inputs, rows or [X], strict=True)))


def reloaded(model):
    return predictor_from(predictor_content(Predictor(model))).model


class Scale(L.Layer):
    def call(self, x):
        return x * self.parameter("factor", x.shape[-1:], 2.0)


class Residual(L.Layer):
    def __init__(self, units, activation=tf.tanh):
        self.inner, self.outer, self.drop = L.Dense(units, activation), L.Dense(3), L.Dropout(0.5)

    def call(self, x):
        return x + self.outer(self.drop(self.inner(x)))


def test_a_skip_two_heads_a_shared_layer_and_plain_ops_compute_their_formula():
    x, shared = L.Input([3]), L.Dense(3, "tanh", bias_initializer="random_normal")
    h = L.Add()([x, shared(shared(x))]) * tf.var(tf.random_normal([3]), name="gain")
    model = Model(x, [L.Dense(2, use_bias=False)(h), L.Concatenate()([h, x])], seed=0)
    W, b, gain, V = model.get_values()
    hidden = (X + np.tanh(np.tanh(X @ W + b) @ W + b)) * gain
    for one in (model, reloaded(model), model.copy(1)):
        first, second = outputs(one)
        np.testing.assert_allclose(first, hidden @ V, atol=1e-5)
        np.testing.assert_allclose(second, np.hstack([hidden, X]), atol=1e-5)
        assert [layer.kind for layer in one.layers] == ["dense", "add", "dense", "concatenate"]


def test_a_seed_fixes_all_weights_also_those_of_bare_variables():
    def values(seed):
        x = L.Input([3])
        W = tf.var(tf.random_normal([3, 3]))
        return Model(x, L.Dense(2)(x @ W @ tf.var(2 * W)), seed).get_values()

    assert all(map(np.array_equal, values(1), values(1)))
    assert not any(map(np.array_equal, values(1)[:3], values(2)[:3]))


def test_models_that_share_a_layer_share_its_weights():
    x, encoder = L.Input([3]), L.Dense(2)
    code = encoder(x)
    whole, half = new_model(x, L.Dense(3)(code), 0, "auto", True), new_model(x, code, 0, "auto", True)
    whole.set_values([np.ones(parameter.shape) for parameter in whole.parameters])
    np.testing.assert_allclose(outputs(half)[0], np.tile(X.sum(1, keepdims=True) + 1, 2), atol=1e-6)
    assert half.layers == [encoder]
    with tf.Graph().as_default():
        assert tf.Session().run(encoder([[1, 2, 3]])).tolist() == [[7, 7]]


def test_a_seed_draws_new_weights_for_the_very_same_layers():
    layers = [L.Input([3]), L.Dense(2), L.Dense(1)]
    first = new_model(*chained(layers), 0, "auto", True)
    start = first.get_values()
    first.set_values([value + 1 for value in start])
    again, other = (new_model(*chained(layers), seed, "auto", True) for seed in (0, 1))
    assert all(map(np.array_equal, again.get_values(), start))
    assert not np.array_equal(other.get_values()[0], start[0])
    assert np.array_equal(first.get_values()[0], start[0] + 1)


def test_layers_of_ones_own_nest_freeze_and_reload():
    block = Residual(4)
    model = Model(*chained([L.Input([3]), Scale(), block]), seed=0)
    factor, W, b, V, c = model.get_values()
    np.testing.assert_allclose(outputs(model)[0], X * factor + np.tanh(X * factor @ W + b) @ V + c, atol=1e-5)
    block.trainable = False
    block.outer.trainable = True
    assert not block.inner.trainable
    for one in (model, reloaded(model), model.copy(0)):
        assert [parameter.trainable for parameter in one.parameters] == [True, False, False, True, True]
        assert np.array_equal(outputs(one), outputs(model))


@pytest.mark.parametrize(
    "drop", [L.Dropout(0.5), lambda x: tf.dropout(x, 0.5), lambda x: tf.dropout(x, 0.5, tf.placeholder(tf.bool, []))]
)
def test_dropout_works_in_training_alone(drop):
    model = Model(*chained([L.Input([3]), drop]))
    assert np.array_equal(outputs(model)[0], X)
    with tf.Graph(seed=0).as_default():
        (dropped,) = tf.Session().run(model.apply([tf.ones([1000, 3])], training=True))
    assert set(dropped.flat) == {0, 2}


def test_an_activations_closure_is_fixed_when_the_model_is_made():
    slope = 2
    model = Model(*chained([L.Input([3]), L.Activation(lambda z: slope * z)]))
    slope = 3
    with tf.Graph().as_default():
        assert np.array_equal(tf.Session().run(model.apply([tf.constant(X)]))[0], 2 * X)


def test_weights_are_set_whole_or_not_at_all():
    model = Model(*chained([L.Input([3]), layer := L.Dense(2)]))
    before = layer.get_weights()
    with pytest.raises(tf.errors.ShapeError, match=r"b has the shape \[2\], not \[3\]"):
        layer.set_weights([np.ones((3, 2)), np.ones(3)])
    assert all(map(np.array_equal, layer.get_weights(), before))
    layer.set_weights([np.zeros((3, 2)), [1, 2]])
    assert outputs(model)[0].tolist() == [[1, 2]] * 5


def test_a_layer_does_not_keep_its_models_alive():
    layer = L.Dense(2)
    Model(*chained([L.Input([3]), layer]))
    gc.collect()
    assert not layer.parameters["W"].sessions
    assert np.array_equal(copy.deepcopy(layer).get_weights()[0], layer.get_weights()[0])


def test_a_layer_that_builds_another_graph_for_training_is_refused():
    class Projection(L.Layer):
        def call(self, x):
            return x @ np.random.default_rng().normal(size=(3, 2))

    model = Model(*chained([L.Input([3]), Projection()]))
    with pytest.raises(tf.Error, match="builds another graph"):
        model.apply([tf.constant(X)], training=True)


def test_a_setting_that_changed_is_never_saved_or_copied_in_silence():
    model = Model(*chained([L.Input([3]), layer := L.Dense(2)]))
    layer.activation = "tanh"
    for use in (reloaded, lambda model: model.copy(0)):
        with pytest.raises(tf.Error, match="new settings need a new network"):
            use(model)


class MakesLayers(L.Layer):
    def call(self, x):
        return L.Dense(3)(x)


class MakesVariables(L.Layer):
    def call(self, x):
        return x * tf.var(2.0, name="k")


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (lambda: [L.Dense(3), L.Dense(1)], r"starts with the shape.*L.Input"),
        (lambda: [L.Input([3]), L.Dense], "item 1 of the list must be a layer"),
        (lambda: [L.Input([3]), L.Add()], "add 'add': it takes a list of nodes"),
        (lambda: [L.Input([3]), (one := L.Dense(2)), one], r"'W' is float32 \[3, 2\] since its first call"),
        (lambda: [L.Input([None]), L.Dense(2)], "known width"),
        (lambda: [L.Input([3]), MakesLayers()], "in its __init__"),
        (lambda: [L.Input([3]), MakesVariables()], "use self.parameter"),
        (lambda: [L.Dense(3, input_shape=[2])], r"no setting 'input_shape'; start the list with L.Input"),
        (lambda: [type("Old", (L.Layer,), {"build": print})], "needs no `build`"),
        (lambda: [L.Input([3]), L.Layer()], "must define `call"),
        (lambda: [L.Input([3]), L.Dense(2, kernel_initializer="he")], "no initialiser 'he'"),
        (lambda: [L.Input([3]), L.Dense(2, "rleu")], "no activation 'rleu'"),
        (lambda: [L.Input([3]), lambda x: x * tf.placeholder(tf.float32, [], "t")], "also need <placeholder 't'"),
        (lambda: [L.Input([3]), L.Dense(2, "softmax"), lambda p: p.inputs[0]], "belongs to the layer 'dense'"),
        (lambda: [L.Input([3]), lambda x: L.BatchNormalization()(x, training=True)], "in every prediction"),
        (lambda: [L.Input([3]), tf.reduce_sum], "a row for each observation"),
    ],
)
def test_mistakes_name_their_cause(layers, message):
    with pytest.raises(tf.Error, match=message):
        Model(*chained(layers()))


def test_a_default_name_splits_only_where_a_capital_follows_a_small_letter():
    class MLPBlock(L.Layer):
        pass

    assert [MLPBlock.kind, L.SimpleRNN.kind, L.Conv2DTranspose.kind] == ["mlpblock", "simple_rnn", "conv2d_transpose"]
