import copy
import pickle

import numpy as np
import pytest
from sklearn import datasets
from sklearn.neural_network import MLPClassifier

import tfmini as tf
from tests.network.networks import flat, saved_and_loaded
from tfmini.train.fitting import training
from tfmini.train.fitting.shuffling import shuffled

(X, y), HELD_OUT = tf.datasets.split(*tf.datasets.blobs(100, noise=1.5), 0.3)


def network(**changes):
    return tf.Network([2, 6, 3], **{"output": "softmax", "scale": "standard", "seed": 3, "tier": "numpy"} | changes)


def fit(net, *arguments, **options):
    return net.fit(X, y, *arguments, **options, verbose=False)


def test_an_epoch_is_plain_mini_batch_descent_with_a_short_last_batch():
    net = tf.Network([2, 1], seed=0, dtype=tf.float64)
    (W,), (b,), total = net.weights, net.biases, 0
    history = fit(net, 1, 32, tf.SGD(0.1), shuffle=False)
    for rows in (slice(0, 32), slice(32, 64), slice(64, 70)):
        errors = X[rows] @ W + b - y[rows, None]
        W, b, total = W - 0.1 * X[rows].T @ errors / len(errors), b - 0.1 * errors.mean(), total + (errors**2).sum()
    assert flat(net) == pytest.approx([*W.ravel(), *b])
    assert history.loss == pytest.approx([total / 140])


def test_shuffles_are_even_permutations_that_depend_only_on_seed_and_epoch():
    for rows in (2, 7, 5000):
        orders = shuffled(1, 0, 6, rows)
        assert (np.sort(orders) == np.arange(rows)).all()
        np.testing.assert_array_equal(orders[4:], shuffled(1, 4, 2, rows))
    _, counts = np.unique(shuffled(0, 0, 6000, 3), axis=0, return_counts=True)
    assert counts == pytest.approx([1000] * 6, rel=0.1)


def test_a_seed_repeats_a_run_and_an_unseeded_network_tells_its_own():
    first, other = network(seed=None), network(seed=None)
    again = network(seed=first.seed)
    for net in (first, other, again):
        fit(net, 3, dropout=0.3)
    assert flat(first) == flat(again) != flat(other)


@pytest.mark.parametrize("make", [lambda: tf.Adam(tf.ExponentialDecay(0.1, 5, 0.5)), lambda: tf.Momentum(0.1)])
def test_two_fits_equal_one_bit_for_bit(make):
    options = {"dropout": 0.2, "l2": 0.01}
    whole, parts = network(), network()
    fit(whole, 10, 16, make(), **options)
    fit(parts, 3, 16, make(), **options)
    fit(parts, 2, 16, make(), **options, metrics=["accuracy"], validation_data=HELD_OUT)
    last = fit(parts, 5, 16, **options)
    assert flat(parts) == flat(whole)
    assert parts.history.loss == whole.history.loss
    assert last.loss == whole.history.loss[5:]
    assert np.isnan(parts.history.val_loss).tolist() == [True] * 3 + [False] * 2 + [True] * 5


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net)), saved_and_loaded])
def test_a_copy_trains_on_as_the_original_does(duplicate):
    net = network()
    fit(net, 3, dropout=0.2)
    twin = duplicate(net)
    assert fit(twin, 3, dropout=0.2) == fit(net, 3, dropout=0.2)
    assert flat(twin) == flat(net)


def test_another_optimizer_starts_with_no_memory_and_the_scaler_is_fitted_once():
    net = network()
    fit(net, 5, optimizer=tf.Adam(0.1))
    before, offset = net.biases[-1], net.scaler.offset.copy()
    net.fit(X * 2 + 1, y, 1, None, tf.Adam(0.01), verbose=False)
    np.testing.assert_allclose(abs(net.biases[-1] - before), 0.01, rtol=1e-3)  # Adam's first step
    np.testing.assert_array_equal(net.scaler.offset, offset)


@pytest.mark.parametrize(("constant", "value"), [("CHUNK", 1), ("MOST_ROWS", 100), ("FEW_BATCHES", 0)])
def test_results_do_not_depend_on_the_chunks(monkeypatch, constant, value):
    def train():
        net = network()
        history = fit(net, 200, 16, tf.Adam(0.05), dropout=0.1, validation_data=HELD_OUT, patience=4, record=101)
        return flat(net), history, list(history.snapshots), {k: v.tolist() for k, v in net.progress.memory.items()}

    usual = train()
    monkeypatch.setattr(training, constant, value)
    assert train() == usual


def test_validation_and_metrics_match_the_weights_of_each_epoch():
    def confidence(labels, predictions):
        return tf.reduce_max(predictions, 1)

    net, probe = network(), network()
    history = fit(net, 4, l2=0.1, validation_data=HELD_OUT, metrics=["accuracy", "mae", "mse", confidence], record=5)
    probe.scaler = net.scaler
    for epoch in range(4):
        probe.weights, probe.biases = history.snapshots[epoch + 1]
        p, labels = probe.predict(HELD_OUT[0]), np.eye(3)[HELD_OUT[1]]
        expected = {
            "loss": -(labels * np.log(p)).sum(1).mean(),
            "accuracy": (p.argmax(1) == HELD_OUT[1]).mean(),
            "mae": abs(p - labels).mean(),
            "mse": ((p - labels) ** 2).mean(),
            "confidence": p.max(1).mean(),
        }
        assert {name: history[f"val_{name}"][epoch] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert net.evaluate(*HELD_OUT) == pytest.approx({name: expected[name] for name in ("loss", "accuracy")}, rel=1e-5)
    np.testing.assert_allclose(net.scaler.offset, X.mean(0), atol=1e-6)


def test_early_stopping_waits_its_patience_and_keeps_the_best_weights():
    net = network()
    history = fit(net, 1000, optimizer=tf.Adam(0.05), validation_data=HELD_OUT, patience=7)
    assert history.best_epoch == np.argmin(history.val_loss) + 1 == history.epochs - 7
    assert net.progress.steps == 3 * history.epochs
    shorter = network()
    fit(shorter, history.best_epoch, optimizer=tf.Adam(0.05))
    assert flat(net) == flat(shorter)


def test_without_validation_patience_watches_the_training_loss():
    assert fit(network(), 100, None, tf.SGD(0), patience=3).epochs == 4


def test_divergence_names_the_step_and_the_op_and_keeps_the_last_finite_weights():
    net = tf.Network([1, 1], seed=0)
    net.weights = [[[1.0]]]
    # Each step multiplies w by −1000, so the squared error 10⁶ᵏ passes float32's 3e38 after 7 steps.
    with pytest.raises(FloatingPointError, match=r"(?s)step 8, in epoch 8.*square.*learning rate below 1001.*test_fit"):
        net.fit([1, -1], [0, 0], optimizer=tf.SGD(1001), verbose=False)
    assert flat(net) == pytest.approx([-1e21, 0], rel=1e-5)
    assert net.history.loss == pytest.approx([1e6**k / 2 for k in range(7)], rel=1e-5)


def test_a_last_step_that_overflows_the_weights_is_divergence_too():
    net = tf.Network([1, 1], seed=0)
    before = flat(net)
    with pytest.raises(tf.Error, match=r'(?s)step 1.*scale="standard"'):
        net.fit([1e15], [0], epochs=1, optimizer=tf.SGD(1e20), verbose=False)
    assert flat(net) == before


def test_ctrl_c_leaves_the_network_at_a_whole_step_from_which_it_goes_on(monkeypatch):
    whole, net, calls, run_batches = network(), network(), [], tf.Session.run_batches
    fit(whole, 10, dropout=0.2)

    def interrupted(*arguments, **options):
        calls.append(run_batches(*arguments, **options))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return calls[-1]

    monkeypatch.setattr(training, "MOST_ROWS", 200)
    monkeypatch.setattr(tf.Session, "run_batches", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit(net, 10, dropout=0.2)
    assert net.history.loss == whole.history.loss[:4]
    fit(net, 6, dropout=0.2)
    assert flat(net) == flat(whole)


def test_the_progress_bar_ends_on_the_last_epoch_and_can_be_silenced(capsys):
    fit(network(), 3)
    assert capsys.readouterr() == ("", "")
    history = network().fit(X, y, 3)
    last = capsys.readouterr().out.split("\r")[-1]
    assert "epoch 3/3" in last
    assert f"loss={history.loss[-1]:.3g}" in last


def test_a_series_that_was_not_recorded_says_how_to_get_it():
    with pytest.raises(tf.Error, match="validation_data"):
        fit(network(), 1).val_loss  # noqa: B018


@pytest.mark.parametrize("tier", ["interpreter", pytest.param("native", marks=pytest.mark.slow)])
def test_the_chosen_tier_runs_agrees_with_numpy_and_resumes_exactly(tier):
    if tier == "native":
        pytest.importorskip("llvmlite")
    whole, parts, usual = network(tier=tier), network(tier=tier), network()
    for net in (whole, usual):
        fit(net, 6, dropout=0.2, l2=0.01)
    fit(parts, 2, dropout=0.2, l2=0.01, validation_data=HELD_OUT, metrics="accuracy")
    fit(parts, 4, dropout=0.2, l2=0.01)
    assert (whole.last_tier, usual.last_tier) == (tier, "numpy")
    assert flat(parts) == flat(whole) == pytest.approx(flat(usual), abs=1e-5)


def test_a_small_network_reads_held_out_digits():
    train, test = tf.datasets.split(*datasets.load_digits(return_X_y=True))
    net = tf.Network([64, 64, 10], output="softmax", scale="unit", seed=0)
    net.fit(*train, epochs=40, verbose=False)
    assert (net.classify(test[0]) == test[1]).mean() > 0.96


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
def test_the_defaults_learn_as_well_as_scikit_learn(load):
    ours, theirs = [], []
    for seed in range(5):
        train, test = tf.datasets.split(*load(return_X_y=True), seed=seed)
        net = tf.Network([train[0].shape[1], 100, len(set(train[1]))], output="softmax", seed=seed)
        net.fit(*train, verbose=False)
        ours.append(net.evaluate(*test)["accuracy"])
        theirs.append(MLPClassifier(random_state=seed).fit(*train).score(*test))
    assert np.mean(ours) > np.mean(theirs) - 0.01


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: tf.Network(3), r"as in \[3, 4, 4, 3\]"),
        (lambda: tf.Network([2, 0, 1]), "each size"),
        (lambda: tf.Network([2, 3, 1], ["tanh", "sigmoid"]), "1 hidden layer"),
        (lambda: tf.Network([2, 3, 1], "Relu"), "no activation 'Relu'"),
        (lambda: tf.Network([2, 1], output="softmax"), "always 1"),
        (lambda: tf.Network([2, 1], scale=True), "choose from"),
        (lambda: tf.Network([2, 1], dtype=tf.int32), "float32"),
        (lambda: tf.Network([2, 1]).classify(X), "use predict"),
        (lambda: fit(tf.Network([2, 1]), metrics="accuracy"), "no accuracy"),
        (lambda: fit(tf.Network([2, 1]), dropout=0.5), "has none"),
        (lambda: fit(network(), optimizer="adam"), r"tf\.Adam\(0\.01\)"),
        (lambda: fit(network(), optimizer=tf.SGD(tf.constant(0.1))), "graph of its own"),
        (lambda: fit(network(), epochs=2.5), "epochs"),
        (lambda: fit(network(), batch_size=0), "batch_size"),
        (lambda: fit(network(), l2=-1), "l2"),
        (lambda: fit(network(), metrics=["f1"]), "no metric 'f1'"),
        (lambda: fit(network(), validation_data=0.2), "pair"),
        (lambda: setattr(network(), "weights", [np.ones((6, 2)), np.ones((6, 3))]), "transpose"),
    ],
)
def test_bad_settings_are_named(mistake, words):
    with pytest.raises(tf.Error, match=words):
        mistake()


def test_a_diverged_run_keeps_its_snapshots_up_to_the_last_whole_epoch():
    net, calm = network(), network()
    options = {"l2": 8, "optimizer": tf.SGD(0.25)}  # each step multiplies the weights by about −3
    fit(net, 2, record=2)
    with pytest.raises(FloatingPointError) as caught:
        fit(net, 1000, 10, record=3, **options)
    history = caught.value.history
    assert net.progress.steps - 6 > 7 * history.epochs > 0
    assert (history.epochs_before, list(history.snapshots)) == (2, [0, history.epochs])
    assert list(net.history.snapshots) == [0, 2, 2 + history.epochs]
    fit(calm, 2)
    fit(calm, history.epochs, 10, **options)
    net.weights, net.biases = history.snapshots[history.epochs]
    assert flat(net) == flat(calm)
