"""Sample weights and class weights, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

import tfmini as tf
from tfmini import layers as L

rng = np.random.default_rng(0)
X, WEIGHTS = rng.normal(3, 2, (20, 2)), rng.integers(0, 4, 20)
LABELS, NUMBERS = np.array(["a"] * 13 + ["b"] * 5 + ["c"] * 2), 50 * X[:, 0] + rng.normal(size=20)


def network(units=3, output="softmax"):
    return tf.Network([2, 4, units], "tanh", output, "standard", seed=0, dtype=tf.float64)


def fit(net, X, y, **settings):
    net.fit(X, y, 3, None, tf.SGD(0.1), verbose=False, **settings)
    return net


def r2(labels, outputs):
    return 1 - tf.reduce_sum((labels - outputs) ** 2) / tf.reduce_sum((labels - tf.reduce_mean(labels)) ** 2)


@pytest.mark.parametrize(
    ("units", "output", "y", "loss"),
    [
        (3, "softmax", LABELS, None),
        (1, "sigmoid", LABELS == "a", None),
        (1, "linear", NUMBERS, None),
        (2, "linear", X * [1, 100], "mae"),
        (1, "linear", NUMBERS, lambda y, a: tf.sqrt(tf.reduce_mean((y - a) ** 2))),
    ],
)
def test_a_weight_of_two_is_the_row_twice(units, output, y, loss):
    weighted = fit(network(units, output), X, y, loss=loss, l2=0.1, sample_weight=WEIGHTS.tolist())
    repeated = fit(network(units, output), X.repeat(WEIGHTS, 0), y.repeat(WEIGHTS, 0), loss=loss, l2=0.1)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X))
    np.testing.assert_allclose(weighted.history.loss, repeated.history.loss)


def test_scores_are_scikit_learns():
    net = fit(network(), X, LABELS, metrics="accuracy", validation_data=(X, LABELS, WEIGHTS), class_weight={"c": 9})
    net.rows_at_a_time = 2
    want = {
        "loss": metrics.log_loss(LABELS, net.predict(X), sample_weight=WEIGHTS),
        "accuracy": metrics.accuracy_score(LABELS, net.classify(X), sample_weight=WEIGHTS),
    }
    assert net.evaluate(X, LABELS, sample_weight=WEIGHTS) == pytest.approx(want)
    assert [net.history.val_loss[-1], net.history.val_accuracy[-1]] == pytest.approx([*want.values()])

    net = fit(network(1, "linear"), X, NUMBERS)
    net.rows_at_a_time = 2
    want = metrics.r2_score(NUMBERS, net.predict(X), sample_weight=WEIGHTS)
    assert net.evaluate(X, NUMBERS, [r2], sample_weight=WEIGHTS)["r2"] == pytest.approx(want)


@pytest.mark.parametrize("class_weight", ["balanced", {"b": 3, "a": 0.5}])
@pytest.mark.parametrize(("units", "output"), [(3, "softmax"), (1, "sigmoid")])
def test_class_weights_weigh_each_row_by_its_label_and_are_remembered(class_weight, units, output, tmp_path):
    y = LABELS if units > 1 else np.where(LABELS == "a", "a", "b")
    by_class, by_row = network(units, output), network(units, output)
    for net in (by_class, by_row):
        net.scale = None  # sample weights would count in the scaler
    fit(by_class, X, y, class_weight=class_weight).save(tmp_path / "net.npz")
    by_class = fit(tf.load(tmp_path / "net.npz"), X, y)
    for _ in range(2):
        fit(by_row, X, y, sample_weight=compute_sample_weight(class_weight, y))
    np.testing.assert_allclose(by_class.predict(X), by_row.predict(X))
    np.testing.assert_allclose(fit(by_class, X, y, class_weight={}).predict(X), fit(by_row, X, y).predict(X))


def test_a_validation_split_takes_its_weights_along():
    (X_train, y_train, weights), held_out = tf.datasets.split(X, NUMBERS, 0.3, seed=0, sample_weight=WEIGHTS)
    by_hand = fit(network(1, "linear"), X_train, y_train, sample_weight=weights, validation_data=held_out)
    net = fit(network(1, "linear"), X.tolist(), NUMBERS, sample_weight=WEIGHTS, validation_split=0.3)
    np.testing.assert_allclose([*net.history.series.values()], [*by_hand.history.series.values()])


def test_each_output_can_have_its_own():
    x = L.Input([2])
    net = tf.Network.from_nodes(x, {"kind": L.Dense(3, "softmax")(x), "size": L.Dense(1)(x)}, seed=0)
    settings = {"optimizer": tf.SGD(0), "batch_size": 8, "verbose": False}
    for class_weight in ("balanced", {"kind": "balanced"}):
        history = net.fit(
            X, [LABELS, NUMBERS], 1, class_weight=class_weight, sample_weight={"size": WEIGHTS}, **settings
        )
        chances, sizes = net.predict(X)
        balanced = compute_sample_weight("balanced", LABELS)
        assert history.kind_loss[0] == pytest.approx(metrics.log_loss(LABELS, chances, sample_weight=balanced), 1e-5)
        assert history.size_loss[0] == pytest.approx(np.average((sizes[:, 0] - NUMBERS) ** 2, 0, WEIGHTS) / 2, 1e-5)


def test_the_constant_that_a_fit_must_beat_is_weighted_too():
    weights = np.where(LABELS == "a", 1, 10)
    shares = np.array([13, 50, 20]) / 83
    with pytest.warns(tf.errors.TrainingWarning, match="every row has") as caught:
        network().fit(0 * X, LABELS, 150, optimizer=tf.Adam(0.05), sample_weight=weights, verbose=False)
    told = float(str(caught[0].message).split("every row has ")[1].split(". ")[0])
    assert told == pytest.approx(-shares @ np.log(shares), abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sample_weight": WEIGHTS[1:]}, "each of 20 rows"),
        ({"sample_weight": WEIGHTS - 1}, "0 or more"),
        ({"sample_weight": 0 * WEIGHTS}, "zero for all rows"),
        ({"sample_weight": np.full(20, np.nan)}, "nan in row 0"),
        ({"sample_weight": np.ones((20, 3))}, "one for each row"),
        ({"class_weight": {0: 2}}, r"names 0.*\['a', 'b', 'c'\]"),
        ({"class_weight": {"a": -2}}, "the class 'a'"),
        ({"class_weight": "even"}, '"balanced" or a dict'),
        ({"class_weight": dict.fromkeys("abc", 0)}, "weight of zero"),
        ({"class_weight": "balanced", "y": rng.integers(0, 2, (20, 3)), "output": "sigmoid"}, "use sample_weight"),
        ({"sample_weight": WEIGHTS, "loss": lambda y, a: tf.reduce_max(abs(y - a))}, "sums and means alone"),
    ],
)
def test_wrong_weights_leave_the_network_as_it_was(settings, cause):
    net = network(3, settings.pop("output", "softmax"))
    with pytest.raises(tf.Error, match=cause):
        net.fit(X, settings.pop("y", LABELS), **settings)
    assert net.scaler is net.classes is None
