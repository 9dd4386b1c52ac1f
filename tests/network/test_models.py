"""Networks of any layers: skips, several inputs and outputs, shared and frozen layers, and layers with state."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tests.io import kept_files
from tests.network.networks import flat, saved_and_loaded
from tfmini import layers as L

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(33, 3)), RANDOM.normal(size=(33, 2))
KIND, SIZE = np.array(["ant", "bee", "cat"])[A.argmax(1)], 500 + 100 * (A[:, 0] - B[:, 1])


def two_heads(dropout=0.2, **settings):
    a, b = L.Input([3], dtype=tf.float64, name="a"), L.Input([2], dtype=tf.float64, name="b")
    shared = L.Dense(4, "tanh", name="shared")
    h = L.BatchNormalization(name="norm")(L.Dense(4, name="first")(L.Concatenate()([a, b])))
    h = L.Dropout(dropout)(h + shared(shared(h)))
    heads = [L.Dense(3, "softmax", name="kind")(h), L.Dense(1, name="size")(h)]
    return tf.Network.from_nodes([a, b], heads, **{"seed": 0, "tier": "numpy"} | settings)


def chain(*layers, inputs=3):
    return tf.Network.from_layers([L.Input([inputs], dtype=tf.float64), *layers], seed=0, tier="numpy")


def fit(net, *arguments, **options):
    return net.fit([A, B], [KIND, SIZE], *arguments, **options, verbose=False)


DUPLICATES = [
    copy.copy,
    saved_and_loaded,
    pytest.param(copy.deepcopy, marks=pytest.mark.slow),
    pytest.param(lambda net: pickle.loads(pickle.dumps(net)), marks=pytest.mark.slow),
]


def test_two_heads_learn_and_each_is_scored_in_its_own_units():
    net = two_heads(0, scale="standard")
    fit(net, 150, None, tf.Adam(0.03), loss_weights={"size": 2})
    (p, size), (kind, _) = net.predict({"b": B, "a": A}), net.classify([A, B])
    entropy, mse = -np.log(p[KIND[:, None] == net.classes[0]]).mean(), ((size[:, 0] - SIZE) ** 2).mean()
    assert (kind == KIND).all() and mse < 0.01 * SIZE.var()
    assert net.evaluate([A, B], pd.DataFrame({"size": SIZE, "kind": KIND})) == pytest.approx(
        {
            "loss": entropy + mse / SIZE.var(),
            "kind_loss": entropy,
            "kind_accuracy": 1,
            "size_loss": mse / 2,
            "size_mse": mse,
        }
    )


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_duplicate_goes_on_bit_for_bit_with_all_settings(duplicate):
    settings = {"loss": {"size": lambda y, p: abs(y - p)}, "loss_weights": [1, 0.5], "l2": 0.01, "dropout": 0.1}
    whole, first = two_heads(scale="unit"), two_heads(scale="unit")
    for net, epochs in ((whole, 5), (first, 2)):
        net.layers[1].trainable = False
        fit(net, epochs, 8, tf.Adam(lambda t: 0.1 / (1 + t)), **settings)
    before, second = flat(first), duplicate(first)
    fit(second, 3)
    assert flat(second) == flat(whole) != flat(first) == before
    assert second.history == whole.history


class Squash(L.Layer):
    def __init__(self):
        self.function = tf.sigmoid

    def call(self, x):
        return self.function(x)


@pytest.mark.parametrize("last", [Squash, lambda: L.Activation(lambda z: tf.sigmoid(2 * z))])
def test_a_copy_of_layers_that_hold_functions_trains_alike(last):
    net = chain(L.Dense(1), last())
    for one in (copied := copy.copy(net), net):
        one.fit(A, KIND == "ant", 2, verbose=False)
    assert flat(copied) == flat(net)


def test_what_a_layer_assigns_in_training_is_run():
    class Latest(L.Layer):
        def call(self, x, training):
            mean = self.parameter("mean", x.shape[-1:], "zeros", trainable=False)
            if training:
                tf.assign(mean, tf.reduce_mean(x, 0))
            return x - mean

    chain(layer := Latest(), L.Dense(2)).fit(A, B, 1, None, verbose=False)
    np.testing.assert_allclose(layer.get_weights()[0], A.mean(0))


def test_a_changed_setting_that_only_training_reads_is_not_lost_in_a_file():
    class Noise(L.Layer):
        def __init__(self, size):
            self.size = size

        def call(self, x, training):
            return x + self.size * tf.random_normal([3], dtype=x.dtype) if training else x

    net = chain(layer := Noise(0.1), L.Dense(1))
    assert saved_and_loaded(net).layers[0].size == 0.1
    layer.size = 5
    with pytest.raises(tf.Error, match="would not open as it is"):
        saved_and_loaded(net)


def test_random_ops_that_share_a_scope_each_keep_their_stream():
    def noisy():
        return chain(
            L.Dense(2), lambda h: h * tf.random_uniform([2], dtype=h.dtype) + tf.random_normal([2], dtype=h.dtype)
        )

    whole, first = noisy(), noisy()
    whole.fit(A, B, 4, verbose=False)
    first.fit(A, B, 2, verbose=False)
    (second := saved_and_loaded(first)).fit(A, B, 2, verbose=False)
    assert flat(second) == flat(whole)


def test_ends_take_the_names_of_a_dict_and_metrics_go_by_output():
    x = L.Input([3])
    net = tf.Network.from_nodes({"features": x}, {"kind": L.Dense(3)(x), "size": L.Dense(1)(x)})
    net, y = saved_and_loaded(net), {"size": SIZE, "kind": KIND}
    history = net.fit({"features": A}, y, 1, metrics=["accuracy", "mae"], verbose=False)
    assert list(history) == ["loss", "kind_loss", "kind_accuracy", "kind_mae", "size_loss", "size_mae"]
    for metrics in ({"size": "mse"}, [[], ["mse"]]):
        assert list(net.evaluate([A], y, metrics)) == ["loss", "kind_loss", "size_loss", "size_mse"]


def test_a_chain_of_dense_layers_is_the_short_form():
    short = tf.Network([3, 4, 1], "tanh", seed=0, dtype=tf.float64, tier="numpy", initializer=["he_normal", 0.5])
    long = chain(L.Dense(4, kernel_initializer="he_normal"), L.Activation("tanh"), L.Dense(1, kernel_initializer=0.5))
    assert (short.weights[1] == 0.5).all()
    for net in (short, long):
        net.fit([A], [SIZE], 3, dropout=0.3, l2=0.1, verbose=False)
    assert flat(short) == flat(long)


def test_each_layer_keeps_its_own_count_of_adams_steps_while_others_are_frozen():
    net = chain(L.Dense(2), L.Dense(1))
    values = [net.weights[0], net.biases[0], net.weights[1], net.biases[1]]
    m, v, t = [0.0] * 4, [0.0] * 4, [0] * 4
    for step, frozen in enumerate([0, 0, None, 1, None, 0, None]):
        for at, layer in enumerate(net.layers):
            layer.trainable = at != frozen
        net = saved_and_loaded(net)
        net.fit(A, B[:, 0], 1, None, tf.Adam(tf.InverseTimeDecay(0.1, 1, 1), epsilon=1e-14), verbose=False)
        h = A @ values[0] + values[1]
        error = (h @ values[2] + values[3] - B[:, :1]) / len(A)
        back = error @ values[2].T
        for at, g in enumerate([A.T @ back, back.sum(0), h.T @ error, error.sum(0)]):
            if at // 2 != frozen:
                m[at], v[at], t[at] = 0.9 * m[at] + 0.1 * g, 0.999 * v[at] + 0.001 * g * g, t[at] + 1
                move = m[at] / (1 - 0.9 ** t[at]) / np.sqrt(v[at] / (1 - 0.999 ** t[at]))
                values[at] = values[at] - 0.1 / (1 + step) * move
        assert flat(net) == pytest.approx(np.concatenate(values[::2] + values[1::2], axis=None), rel=1e-8)


@pytest.mark.parametrize("name", ["adam", "rmsprop"])
def test_a_file_of_version_1_keeps_its_counts_of_steps_when_its_first_layer_is_frozen(name):
    old, new = tf.load(kept_files.FOLDER / f"version_1/{name}.npz"), kept_files.network(kept_files.OPTIMIZERS[name])
    for net in (old, new):
        net.layers[0].trainable = False
        kept_files.train(net)
    assert flat(old) == pytest.approx(flat(new), rel=1e-8)


def test_running_statistics_go_with_early_stopping_snapshots_and_validation():
    net, shorter = two_heads(scale="standard"), two_heads(scale="standard")
    held_out = ([A + 1, B], [KIND, SIZE[::-1]])
    history = fit(net, 50, 8, tf.Adam(0.05), validation_data=held_out, patience=3, record=2)
    fit(shorter, history.best_epoch, 8, tf.Adam(0.05))
    assert history.best_epoch == history.epochs - 3 and flat(net) == flat(shorter)
    for epoch in (history.epochs, history.best_epoch):
        net.weights, net.biases = history.snapshots[epoch]
        assert net.evaluate(*held_out)["loss"] == pytest.approx(history.val_loss[epoch - 1])


def test_a_last_batch_of_one_row_leaves_the_running_averages_alone():
    net = chain(L.BatchNormalization(), L.Dense(2))
    net.fit(A[:33], B[:33], 3, 32, tf.SGD(0), shuffle=False, verbose=False)
    running = [values for name, values in net.progress.memory.items() if name.startswith("running/")]
    np.testing.assert_allclose(running, [A[:32].mean(0), A[:32].var(0)])
    np.testing.assert_allclose(net.layers[0].get_weights()[2:], [A[:33].mean(0), A[:33].var(0)])


def test_divergence_leaves_finite_statistics():
    net = chain(L.Dense(3), L.BatchNormalization(), L.Dense(2))
    with pytest.raises(FloatingPointError):
        net.fit(A, B, optimizer=tf.SGD(1e6), verbose=False)
    assert net.progress.steps > 1 and np.isfinite(flat(net)).all()


def test_a_changed_dropout_rate_reaches_the_next_fit():
    changed, fresh = two_heads(0.5), two_heads(0.1)
    fit(changed, 0)
    next(layer for layer in changed.layers if isinstance(layer, L.Dropout)).rate = 0.1
    assert fit(changed, 2) == fit(fresh, 2)


def test_inputs_of_any_rank_and_of_integers():
    grids, ids = RANDOM.normal(5, 3, (600, 20, 2)), RANDOM.integers(0, 4, 600)
    x, token = L.Input([20, 2], name="grid"), L.Input([], dtype=tf.int32, name="token")
    score = tf.reduce_mean(L.Dense(1)(x), [1, 2]) + tf.gather(tf.var(tf.zeros([4])), token)
    net = tf.Network.from_nodes([x, token], tf.sigmoid(score), scale="standard", seed=0)
    net.fit([grids, ids], np.where(ids % 2, "odd", "even"), 5, optimizer=tf.Adam(0.1), verbose=False)
    net.rows_at_a_time = 256
    assert (net.classify([grids, ids.astype(float)]) == np.where(ids % 2, "odd", "even")).all()
    assert net.predict([grids[7], ids[7]]) == pytest.approx(net.predict([grids, ids])[7:8])
    assert net.scaler[0].offset == pytest.approx(grids.mean((0, 1))) and net.scaler[1] is None
    with pytest.raises(tf.Error, match=r"X\[1\] has 0.5 in row 0.*int32"):
        net.predict([grids[:1], [0.5]])
    grids[300, 4, 1] = np.nan
    with pytest.raises(tf.Error, match=r"X\[0\] has nan in row 300, at \[4, 1\]"):
        net.predict([grids, ids])


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: two_heads().predict(A), r"2 inputs, \['a', 'b'\]"),
        (lambda: two_heads().predict({"a": A, "c": B}), r"not by \['a', 'c'\]"),
        (lambda: two_heads().predict([A, B[1:]]), r"X\[0\] has 33 rows, but X\[1\] has 32"),
        (lambda: two_heads().fit([A, B], KIND), "2 outputs"),
        (lambda: fit(two_heads(), loss={"kinds": "mse"}), "no output 'kinds'"),
        (lambda: fit(two_heads(), loss=["mse"]), "loss lists 1"),
        (lambda: fit(two_heads(), loss_weights=[1, -1]), "loss weight"),
        (lambda: chain(L.Dense(1)).fit(A, SIZE, loss_weights=2), "has one"),
        (lambda: chain(L.Dense(1, trainable=False)).fit(A, SIZE), "nothing to train"),
        (lambda: chain(L.Dense(3, "softmax"), L.Dropout(0.5)).fit(A, KIND), "Dropout before it"),
        (lambda: chain(L.Dense(1, "softmax")), "always 1"),
        (lambda: chain(L.Dense(2), tf.transpose), "a row for each observation"),
        (lambda: chain(L.Dense(2), lambda h: tf.concat([h, h], 0)).predict(A), "66 rows for 33"),
        (lambda: chain(L.Dense(2, kernel_initializer=lambda shape: 0)), r"f\(shape, dtype=dtype\)"),
        (lambda: tf.Network([2, 3, 1], initializer=["zeros"]), "2 layers"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(tf.Error, match=words):
        mistake()


@pytest.mark.peers
def test_steps_agree_with_pytorch():
    import torch
    from torch.nn import functional as F

    net = two_heads(0)
    own = {node.name: torch.tensor(net.session.run(node), requires_grad=True) for node in net.parameters}
    optimizer = torch.optim.Adam(own.values(), 0.01, eps=1e-30)
    history = fit(net, 3, 11, tf.Adam(0.01, epsilon=1e-30), l2=0.1, loss_weights=[1, 1e-4], shuffle=False)

    def dense(name, x):
        return x @ own[f"{name}/W"] + own[f"{name}/b"]

    losses = []
    for rows in [slice(0, 11), slice(11, 22), slice(22, 33)] * 3:
        z = torch.tensor(np.c_[A, B][rows]) @ own["first/W"]  # a bias here cancels, and its gradient is only noise
        h = F.batch_norm(z, None, None, own["norm/gamma"], own["norm/beta"], training=True, eps=1e-3)
        h = h + dense("shared", dense("shared", h).tanh()).tanh()
        loss = F.cross_entropy(dense("kind", h), torch.tensor(A.argmax(1)[rows]))
        loss = loss + 1e-4 * F.mse_loss(dense("size", h)[:, 0], torch.tensor(SIZE[rows])) / 2
        loss = loss + 0.1 * sum(W.square().sum() for name, W in own.items() if name.endswith("W"))
        optimizer.zero_grad(), loss.backward(), optimizer.step()
        losses.append(loss.item())
    assert history.loss == pytest.approx(np.reshape(losses, (3, 3)).mean(1), rel=1e-9)
    for name, value in own.items():
        if value.grad is not None:
            np.testing.assert_allclose(net.session.run(name), value.detach(), rtol=1e-7, err_msg=name)
