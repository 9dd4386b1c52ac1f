"""What a network is trained on and measured by, in which units, and what a later fit remembers."""

import re
import tracemalloc
import warnings

import numpy as np
import pytest
from scipy.special import expit, log_softmax

import tfmini as tf
from tfmini import layers as L
from tfmini.errors import TrainingWarning
from tfmini.train.fitting.diagnosis import _is_falling

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
LABELS, NUMBERS = X.argmax(1), X @ [1.0, -2.0, 0.5]


def trained(sizes, y, epochs=3, made=None, **options):
    net = tf.Network(sizes, **{"seed": 0, "tier": "numpy"} | (made or {}))
    net.fit(X, y, epochs, **options, verbose=False)
    return net


def r2(y, p):
    return 1 - tf.reduce_sum((y - p) ** 2) / tf.reduce_sum((y - tf.reduce_mean(y)) ** 2)


@pytest.mark.parametrize("scale", ["unit", "symmetric", "standard"])
@pytest.mark.parametrize(("offset", "spread"), [(2e5, 3e4), (0, 1e-7), (1.7e9, 1), (0, 1e25)])
def test_targets_of_any_size_are_learnt_and_scored_in_their_own_units(scale, offset, spread):
    y = offset + spread * NUMBERS
    net = trained([3, 1], y, 40, {"scale": scale}, optimizer=tf.Adam(0.1), batch_size=None)
    errors = net.predict(X)[:, 0] - y
    assert errors.var() + errors.mean() ** 2 < 0.1 * y.var()
    expected = {"loss": (errors**2).mean() / 2, "mse": (errors**2).mean(), "mae": abs(errors).mean()}
    assert net.evaluate(X, y, ["mse", "mae"]) == pytest.approx(expected, rel=1e-4, abs=0)
    assert net.fit(X, y, 1, verbose=False).loss == pytest.approx([expected["loss"]], rel=1e-4, abs=0)


def test_scaling_targets_equals_scaling_them_by_hand():
    y = np.c_[5e5 + 1e5 * NUMBERS, 1e-3 * X[:, 0]]
    net = trained([3, 4, 2], y, made={"scale": "standard"}, l2=0.1, optimizer=tf.SGD(0.1))
    by_hand, scaled = tf.Network([3, 4, 2], seed=0), (X - X.mean(0)) / X.std(0)
    by_hand.fit(scaled, (y - y.mean(0)) / y.std(0), 3, l2=0.1, optimizer=tf.SGD(0.1), verbose=False)
    np.testing.assert_allclose((net.predict(X) - y.mean(0)) / y.std(0), by_hand.predict(scaled), atol=1e-5)
    assert net.evaluate(X, y)["loss"] == pytest.approx(((net.predict(X) - y) ** 2).sum() / 120, rel=1e-5)


@pytest.mark.parametrize("offset", [2e5, 1e12])
def test_a_loss_of_ones_own_sees_the_users_units_and_trains_as_the_named_one(offset):
    y, options = offset + 3e3 * NUMBERS, {"made": {"scale": "standard"}, "optimizer": tf.SGD(0.05), "l2": 0.1}
    own, named = (trained([3, 4, 1], y, loss=loss, **options) for loss in (lambda y, p: (y - p) ** 2, "mse"))
    np.testing.assert_allclose(own.predict(X), named.predict(X), rtol=0, atol=0.5)
    assert own.history.loss == pytest.approx(named.history.loss, rel=1e-4)
    relative = own.evaluate(X, y, loss=lambda y, p: abs(y - p) / y)["loss"]
    assert relative == pytest.approx((abs(y - own.predict(X)[:, 0]) / y).mean(), rel=1e-4)


def test_only_outputs_that_can_reach_scaled_targets_get_them():
    def scaler(*layers):
        net = tf.Network.from_layers([L.Input([3]), *layers], scale="standard")
        net.fit(X, abs(NUMBERS) + 1, 0, verbose=False)
        return net.target_scaler

    assert scaler(L.Dense(1), L.BatchNormalization()).offset == pytest.approx(abs(NUMBERS).mean() + 1)
    assert scaler(L.Dense(1, "softplus")).offset == 0
    assert scaler(L.Dense(1, "tanh")) is scaler(L.Dense(1, "sigmoid"), lambda p: 1 + 9 * p) is None


def test_a_network_that_has_a_scaler_for_its_inputs_alone_keeps_its_units():
    net = tf.Network([3, 1], scale="standard")
    net.scaler = tf.Scaler().fit(X)
    before = net.predict(X)
    net.fit(X, 100 * NUMBERS, 0, verbose=False)
    np.testing.assert_array_equal(net.predict(X), before)


@pytest.mark.parametrize("y", [LABELS, np.array(["a", "b", "c"])[LABELS], np.eye(3)[LABELS]])
def test_labels_against_linear_outputs_are_logits(y):
    net, softmax = (trained([3, 3], y, made={"output": end, "scale": "unit"}) for end in ("linear", "softmax"))
    np.testing.assert_array_equal(net.weights, softmax.weights)
    entropy = -log_softmax(net.predict(X), 1)[range(60), LABELS].mean()
    assert net.evaluate(X, y) == pytest.approx(
        {"loss": entropy, "accuracy": (net.predict(X).argmax(1) == LABELS).mean()}
    )
    squares = ((net.predict(X) - np.eye(3)[LABELS]) ** 2).sum() / 120
    assert net.evaluate(X, y, loss="squared_error")["loss"] == pytest.approx(squares)


@pytest.mark.parametrize(
    "loss",
    [
        "cross_entropy",
        tf.softmax_cross_entropy,
        lambda y, z: tf.softmax_cross_entropy(y, z * 1.0),
        lambda y, z: tf.softmax_cross_entropy_with_logits(labels=y, logits=z),
        lambda y, z: -tf.reduce_sum(y * tf.log_softmax(z), 1),
        lambda y, p: -tf.reduce_sum(y * tf.log(p), 1),
        lambda y, p: tf.softmax_cross_entropy(y, tf.log(p)),
    ],
)
def test_a_loss_gets_logits_or_probabilities_as_it_needs(loss):
    net = tf.Network([3, 3], output="softmax", seed=0)
    entropy = -np.log(net.predict(X)[range(60), LABELS]).mean()
    scores = net.evaluate(X, LABELS, [loss] if callable(loss) else [], loss=loss)
    assert list(scores.values()) == pytest.approx([entropy] * (1 + callable(loss)), rel=1e-5)


def test_one_linear_output_is_a_logit_under_a_sigmoid_cross_entropy():
    y = np.where(NUMBERS > 0, "up", "down")
    net = trained([3, 1], y, loss=tf.sigmoid_cross_entropy, made={"scale": "unit"})
    sigmoid = trained([3, 1], y, made={"output": "sigmoid", "scale": "unit"})
    np.testing.assert_allclose(expit(net.predict(X)), sigmoid.predict(X), 1e-5)
    np.testing.assert_array_equal(net.classify(X), sigmoid.classify(X))
    assert net.evaluate(X, y) == pytest.approx(sigmoid.evaluate(X, y))


def test_many_classes_need_no_table_and_train_as_if_they_had_one(monkeypatch):
    rows, labels = RANDOM.normal(size=(12_000, 2)), np.arange(12_000) % 1000
    net = tf.Network([2, 1000], output="softmax", tier="numpy")
    tracemalloc.start()
    net.fit(rows, labels, 1, 128, metrics="accuracy", verbose=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000 * 1000 * 2  # half of what the table would take
    with_table = trained([3, 3], LABELS, metrics=["accuracy", "mse"])
    monkeypatch.setattr("tfmini.train.fitting.scores.SMALL_TABLE", 0)
    assert trained([3, 3], LABELS, metrics=["accuracy", "mse"]).history == with_table.history


def test_a_function_is_measured_on_all_rows_at_once():
    def root(y, p):
        return tf.sqrt(tf.reduce_mean((y - p) ** 2))

    def centred(y, p):
        return abs(y - tf.reduce_mean(y, 0))

    y, net = np.sort(1000 + 50 * NUMBERS), tf.Network([3, 1], scale="standard", seed=0)
    net.rows_at_a_time = 4
    history = net.fit(X, y, 2, 59, loss=root, metrics=[r2, centred], validation_data=(X, y), verbose=False)
    mse = ((net.predict(X)[:, 0] - y) ** 2).mean()
    expected = {"loss": mse**0.5, "r2": 1 - mse / y.var(), "centred": abs(y - y.mean()).mean()}
    assert net.evaluate(X, y, [r2, centred]) == pytest.approx(expected, rel=1e-4)
    assert {name: history[f"val_{name}"][-1] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert history.r2 + history.centred == pytest.approx(history.val_r2 + history.val_centred)


def test_all_rows_are_measured_also_where_a_stable_rewrite_spans_the_last_activation():
    def deviance(y, p):
        return tf.sqrt(tf.reduce_mean(p - y * tf.log(p)))

    net, y = tf.Network([3, 1], output=tf.exp, seed=0), abs(NUMBERS) / 10
    net.rows_at_a_time, p = 4, net.predict(X)[:, 0]
    assert net.evaluate(X, y, loss=deviance)["loss"] == pytest.approx((p - y * np.log(p)).mean() ** 0.5, rel=1e-5)


def test_functions_are_read_anew_each_time_they_are_given():
    def schedule(t):
        return factor / (1 + t)

    def scaled(y, p):
        return factor * abs(y - p)

    net, factor = tf.Network([3, 1], seed=0), 0.1
    options = {"optimizer": tf.SGD(schedule), "loss": scaled, "metrics": [scaled], "verbose": False}
    net.fit(X, NUMBERS, 1, **options)
    assert net.evaluate(X, NUMBERS, [scaled])["scaled"] > 0
    before, factor = net.weights, 0.0
    assert net.evaluate(X, NUMBERS, [scaled])["scaled"] == 0
    assert net.fit(X, NUMBERS, 1, **options).series == {"loss": [0], "scaled": [0]}
    net.fit(X, NUMBERS, 1, **options | {"loss": "mse"})
    np.testing.assert_array_equal(net.weights, before)


def test_a_later_fit_keeps_the_settings_that_it_is_not_given():
    settings = {"batch_size": None, "optimizer": tf.Momentum(0.1), "loss": "mae", "l2": 0.1, "dropout": 0.3}
    kept, repeated = (trained([3, 4, 1], NUMBERS, **settings) for _ in range(2))
    for changes in ({}, {"l2": 0, "batch_size": 32}, {"dropout": 0}, {}):
        settings |= changes
        assert kept.fit(X, NUMBERS, 2, **changes, verbose=False) == repeated.fit(
            X, NUMBERS, 2, **settings, verbose=False
        )
    assert kept.progress.steps == 3 + 2 + 3 * 4


@pytest.mark.parametrize(
    ("made", "inputs", "y", "options", "cause"),
    [
        ({}, X, 2e5 + 3e4 * NUMBERS, {}, r'scale="standard", as y reaches 3'),
        ({"output": "softmax", "activation": "tanh"}, 1e4 + X, LABELS, {}, r'scale="standard", as X reaches 1e\+04'),
        ({"output": "tanh"}, X, 5 + NUMBERS, {}, 'output="linear"'),
        ({"output": "softmax"}, X, LABELS, {"l2": 100, "optimizer": tf.Adam(0.05)}, "l2=100"),
        ({"output": "softmax"}, X, LABELS, {"optimizer": tf.Adam(30)}, "lower learning rate"),
        ({"activation": "linear"}, np.r_[X, -X], np.r_[X, X][:, 0] ** 2, {"optimizer": tf.Adam(0.03)}, "straight line"),
        ({"activation": "linear"}, 20 * np.r_[X, -X], np.r_[X, X][:, 0] > 0, {"l2": 1e-4}, r"causes:\s*- it has no"),
        ({"initializer": "zeros"}, X, NUMBERS, {}, "same weights"),
        ({}, X, 5 + NUMBERS / 10, {"optimizer": tf.SGD(1e-4), "loss": lambda y, p: abs(y - p)}, "still falling"),
    ],
)
def test_a_fit_no_better_than_a_constant_says_why(made, inputs, y, options, cause):
    net = tf.Network([3, 2, 3 if y is LABELS else 1], seed=0, **made)
    with pytest.warns(TrainingWarning, match=f"(?s)no better than a constant.*{cause}") as caught:
        net.fit(inputs, y, 100, **options, verbose=False)
    assert caught[0].filename == __file__


def test_a_signal_that_fades_in_a_deep_network_is_found():
    net = tf.Network([3, *[8] * 8, 3], output="softmax", initializer="random_normal", seed=0)
    with pytest.warns(TrainingWarning, match="'hidden_[3-8]' gives almost the same values.*he_normal"):
        net.fit(X, LABELS, 60, optimizer=tf.SGD(0.5), verbose=False)


def test_a_loss_that_only_jitters_is_not_said_to_fall():
    random = np.random.default_rng(0)
    assert sum(_is_falling(list(0.167 + random.normal(0, 0.002, 40))) for _ in range(200)) < 5
    assert _is_falling(list(np.linspace(0.2, 0.17, 40) + random.normal(0, 0.002, 40)))


def test_a_simple_cell_that_fails_on_long_sequences_is_told_of_gated_ones():
    sequences = np.random.default_rng(0).normal(size=(400, 30, 1))
    net = tf.Network.from_layers([L.Input([30, 1]), L.SimpleRNN(1, "sigmoid"), L.Dense(1)], seed=0)
    with pytest.warns(TrainingWarning, match="try an LSTM"):
        net.fit(sequences, sequences[:, 0, 0], 10, verbose=False)


def test_an_accuracy_is_the_plain_fraction():
    net = tf.Network([1, 1], output="sigmoid")
    net.weights, net.biases = [[[0.0]]], [[1.0]]
    assert net.evaluate(np.zeros(100), np.arange(100) >= 3)["accuracy"] == 0.97


@pytest.mark.parametrize("loss", [None, "mse", "mae", lambda y, p: (y - p) ** 2])
@pytest.mark.parametrize(("output", "y"), [("linear", 100 * X**2), ("softmax", LABELS), ("sigmoid", expit(X))])
def test_the_constant_is_the_one_that_a_network_without_inputs_finds(output, y, loss):
    net = tf.Network([1, 3], output=output, scale="standard", seed=0, tier="numpy")
    with pytest.warns(TrainingWarning) as caught:
        net.fit(np.zeros(60), y, 300, None, tf.Adam(tf.CosineDecay(0.3, 150)), loss=loss, verbose=False)
    reached, constant = map(float, re.findall(r"loss is (\S+), .* has (\S+)\. ", str(caught[0].message))[0])
    assert constant == pytest.approx(reached, rel=0.02)


def test_good_short_and_deliberate_fits_say_nothing():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        trained([3, 8, 1], NUMBERS, 60)
        trained([3, 8, 1], 2e5 + NUMBERS, 5)
        trained([3, 8, 1], 5 + NUMBERS, 60, optimizer=tf.SGD(0))
        trained([3, 1], np.full(60, 1e5 + 0.1), 60, {"scale": "standard"})
        fast = {"optimizer": tf.Adam(0.03), "epochs": 100}  # below, even perfect answers lower the loss by little
        trained([3, 1], expit(NUMBERS / 30), made={"output": "sigmoid"}, **fast)
        trained([3, 1], 1000 + 20 * NUMBERS, made={"scale": "standard"}, loss=lambda y, p: p - y * tf.log(p), **fast)
        trained([3, 8, 1], 5 + NUMBERS / 10, 60, optimizer=tf.SGD(1e-4))


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: trained([3, 3], LABELS, loss=lambda z, y: tf.softmax_cross_entropy(y, z)), "labels first"),
        (lambda: trained([3, 3], LABELS, optimizer=tf.SGD(lambda t: 0.5 ** float(t))), "schedule fails .* given nodes"),
        (lambda: trained([3, 1], NUMBERS, loss="hinge"), "no loss 'hinge'"),
        (lambda: trained([3, 1], NUMBERS, loss=lambda y, p: np.abs(y - p).mean()), "given nodes"),
        (lambda: trained([3, 1], LABELS > 0, loss=tf.softmax_cross_entropy), "always 1"),
        (lambda: trained([3, 3], LABELS, made={"output": "sigmoid"}, loss=tf.softmax_cross_entropy), "is a sigmoid"),
        (lambda: trained([3, 1], NUMBERS, made={"scale": "unit"}).fit(X, LABELS > 0, loss="cross_entropy"), "numbers"),
        (lambda: trained([3, 1], LABELS > 0, loss="cross_entropy").fit(X, LABELS > 0, loss="mse"), "gives logits"),
    ],
)
def test_a_loss_that_does_not_fit_is_named(mistake, words):
    with pytest.raises(tf.Error, match=words):
        mistake()
