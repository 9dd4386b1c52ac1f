"""Training by steps: any split of a run into calls of `fit` gives the network and the history of one call."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

import tfmini as tf
from tfmini import layers as L

X, Y = tf.datasets.moons(50, seed=1)
SETTINGS = {"batch_size": 16, "metrics": ["accuracy"], "validation_data": (X[:9] + 0.1, Y[:9]), "verbose": False}


def network(tier="numpy"):
    layers = [L.Input([2]), L.Dense(5, "tanh"), L.BatchNormalization(), L.Dropout(0.2), L.Dense(1, "sigmoid")]
    return tf.Network.from_layers(layers, seed=3, scale="standard", tier=tier)


def values(net):
    return np.concatenate([np.ravel(one) for layer in net.layers for one in layer.get_weights()])


@pytest.mark.parametrize("seed", range(4))
def test_any_split_of_a_run_is_that_run(seed, tmp_path):
    whole, net, losses = network(), network(), []
    expected = whole.fit(X, Y, 6, optimizer=tf.Adam(tf.ExponentialDecay(0.05, 10, 0.5)), **SETTINGS)
    net.fit(X, Y, 0, optimizer=tf.Adam(tf.ExponentialDecay(0.05, 10, 0.5)), **SETTINGS)
    cuts = np.sort(np.random.default_rng(seed).integers(0, 20, 4))
    for steps in np.diff([0, *cuts]):
        losses += net.fit(X, Y, steps=steps, **SETTINGS).batch_loss
        net.save(tmp_path / "net.npz")
        net = [net, tf.load(tmp_path / "net.npz"), pickle.loads(pickle.dumps(net)), copy.copy(net)][seed]
    losses += net.fit(X, Y, 6 - cuts[-1] // 4, **SETTINGS).batch_loss  # the unfinished epoch is the first of these
    np.testing.assert_array_equal(values(net), values(whole))
    assert net.history == whole.history
    assert losses == expected.batch_loss
    assert net.progress.steps == len(losses) == 24


def test_steps_are_those_worked_by_hand():
    net = tf.Network([1, 1], dtype=tf.float64)
    net.layers[0].set_weights([[[1.0]], [0.0]])
    settings = {"batch_size": 1, "optimizer": tf.SGD(0.1), "shuffle": False, "verbose": False}
    first = net.fit([[1], [2]], [3, 4], steps=1, **settings)  # the error is -2
    assert (first.batch_loss, first.epochs) == ([2.0], 0)
    assert values(net) == pytest.approx([1.2, 0.2])
    second = net.fit([[1], [2]], [3, 4], steps=1, **settings)  # the error is 2.6 - 4
    assert second.batch_loss == pytest.approx([0.98])
    assert values(net) == pytest.approx([1.48, 0.34])
    assert second.loss == net.history.loss == pytest.approx([1.49])


def test_a_file_of_0_5_0_goes_on_from_the_middle_of_its_epoch():
    net = tf.load(Path(__file__).with_name("unfinished_epoch.npz"))  # after the first step above; never write it again
    history = net.fit([[1], [2]], [3, 4], 1, shuffle=False, verbose=False)
    assert history.batch_loss + history.loss == pytest.approx([0.98, 1.49])
    assert values(net) == pytest.approx([1.48, 0.34])


def test_batch_losses_are_in_the_units_of_y():
    history = tf.Network([2, 1], scale="standard", seed=0).fit(X, 900 * X[:, 0], 3, 25, verbose=False)
    np.testing.assert_allclose(np.reshape(history.batch_loss, (3, 2)).mean(1), history.loss, rtol=1e-6)


def test_taking_turns_between_two_sets_of_rows_meets_all_of_both():
    net, rows = tf.Network([12, 1], seed=0, initializer="zeros"), np.eye(12)
    for _ in range(25):
        for part in (rows[:6], rows[6:]):
            net.fit(part, np.ones(6), steps=1, batch_size=2, optimizer=tf.SGD(0.01), verbose=False)
    assert (net.weights[0] > 0).all()


def test_another_batch_size_begins_a_new_epoch():
    net = network()
    net.fit(X, Y, steps=3, batch_size=16, verbose=False)
    assert len(net.fit(X, Y, 1, batch_size=10, verbose=False).batch_loss) == 5


def test_a_metric_that_joins_in_the_middle_of_an_epoch_starts_with_the_next():
    net = network()
    net.fit(X, Y, steps=1, batch_size=25, verbose=False)
    history = net.fit(X, Y, steps=3, metrics=["accuracy"], verbose=False)
    assert np.isnan(history.accuracy).tolist() == [True, False]
    assert np.isfinite(history.loss).all()


def test_the_bar_counts_steps(capsys):
    network().fit(X, Y, steps=5)
    assert "step 5/5" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": 3, "epochs": 2}, "epochs or steps, but not both"),
        ({"steps": 3, "patience": 2}, "count epochs"),
        ({"steps": 3, "record": 2}, "count epochs"),
        ({"steps": -1}, "steps"),
        ({"steps": 1.5}, "steps"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(tf.Error, match=message):
        network().fit(X, Y, **arguments)


def test_only_the_history_of_a_call_has_batch_losses():
    with pytest.raises(tf.Error, match="History that `fit` returns"):
        _ = network().history.batch_loss
