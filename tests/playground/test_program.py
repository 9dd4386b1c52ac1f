"""The playground's program, through the messages that a view sends it."""

import base64
import itertools
import json
import random
from copy import copy
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tfmini import layers as L
from tfmini.draw.playground import pace
from tfmini.draw.playground.maps import borders
from tfmini.draw.playground.program import Playground
from tfmini.draw.playground.settings import from_query
from tfmini.errors import ArgumentError, DataError, GraphError

HOSTILE = '<img src=x onerror="alert(1)">\'"""\\$a^$\nimport os'
X, Y = tf.datasets.moons(40)


class View:
    """Keeps what a view keeps, and lets nothing but strict JSON pass."""

    def __init__(self, playground):
        self.playground, self.layout, self.query = playground, {}, None
        self.ask("show")

    def ask(self, do, **more):
        message = {"do": do, "has": self.layout.get("key"), "query": self.query, **more}
        reply = json.loads(json.dumps(self.playground.answer(message), allow_nan=False))
        self.layout, self.query = reply.get("layout", self.layout), reply.get("query", self.query)
        return reply

    def edge(self, name):
        return [edge["name"] for edge in self.layout["diagram"]["edges"]].index(name)


def unpacked(array):
    return np.frombuffer(base64.b64decode(array["base64"]), array["dtype"]).reshape(array["shape"])


def numbers(net):
    return [values.tolist() for values in net.weights + net.biases]


def assert_code_repeats(playground):
    exec(playground.code, names := {})
    net, live, rows = names["net"], playground.network, playground.run.data.X
    assert net is not live and numbers(net) == numbers(live)
    assert np.array_equal(net.predict(rows), live.predict(rows), equal_nan=True)
    assert (net.feature_names, net.progress.steps) == (live.feature_names, live.progress.steps)
    assert np.array_equal(net.classes, live.classes)


def residual():
    x = L.Input([2])
    h = L.BatchNormalization()(L.Dense(3, "relu", use_bias=False)(x))
    return tf.Network.from_nodes(x, L.Dense(2, "softmax")(L.Dropout(0.2)(h + L.Dense(3, "tanh")(h))), seed=0)


def trained(**options):
    net = tf.Network([2, 3, 3, 1], "tanh", "sigmoid", "standard", seed=3)
    net.fit(X, Y, steps=7, verbose=False, **options)
    return net


def test_the_defaults_learn_the_spirals():
    playground = Playground()
    playground.train(3000)
    assert (playground.network.classify(tf.datasets.spirals(seed=5)[0]) == tf.datasets.spirals(seed=5)[1]).mean() > 0.97


STARTS = {
    "made": lambda: Playground(data="blobs", n=40, hidden=[3]),
    "frame": lambda: Playground(
        pd.DataFrame({HOSTILE: X[:, 0] * 1e4, "b": X[:, 1], "c": range(40)}), np.array([HOSTILE, "no"])[Y], hidden=[3]
    ),
    "numbers": lambda: Playground(X[:, 0].tolist(), (500 * X[:, 1]).tolist(), hidden=[3]),
    "trained": lambda: Playground(X, Y, trained(optimizer=tf.AdamW(0.01), dropout=[0.1, 0.3], batch_size=7)),
    "residual": lambda: Playground(X, Y, residual()),
}
CHANGES = [
    {"optimizer": "momentum", "learning_rate": "0.003"},
    {"optimizer": "adam", "learning_rate": "0.02"},
    {"batch_size": "9"},
    {"batch_size": "none"},
    {"l2": "0.001"},
    {"dropout": "0.2"},
    {"dropout": "0"},
]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 3))])
@pytest.mark.parametrize(
    "start", ["frame", *(pytest.param(name, marks=pytest.mark.slow) for name in STARTS if name != "frame")]
)
def test_the_code_repeats_whatever_was_done(start, seed):
    view, draw = View(STARTS[start]()), random.Random(f"{start} {seed}")
    assert_code_repeats(view.playground)
    actions = ["train"] * 9 + ["set"] * 3 + ["edit"] * 3 + ["reset", "other"] * seed
    for action in [*draw.sample(actions, len(actions)), "train"]:
        edge = draw.randrange(len(view.layout["diagram"]["edges"]))
        if action == "other":
            view.playground.network.biases = [values + 0.125 for values in view.playground.network.biases]
        reply = view.ask(
            action, steps=draw.randint(1, 6), settings=draw.choice(CHANGES), edge=edge, value=draw.random()
        )
        assert "error" not in reply
    assert reply["steps"]
    assert_code_repeats(view.playground)


def test_a_run_is_a_plain_fit_and_a_reset_repeats_it():
    playground = Playground(X, Y, hidden=[3], dropout=0.2, batch_size=8)
    net = tf.Network([2, 3, 1], "relu", "sigmoid", "standard", 0, tf.float64, "numpy")
    training, held_out = tf.datasets.split(X, Y)
    net.fit(*training, steps=11, batch_size=8, optimizer=tf.Adam(0.01), dropout=0.2, verbose=False)
    live = playground.network
    for _ in range(2):
        playground.reset()
        playground.train(5)
        playground.train(6)
        assert playground.network is live and numbers(live) == numbers(net) and live.history.epochs == 2
    assert playground.run.measurements[-1] == (2.75, net.evaluate(*training)["loss"], net.evaluate(*held_out)["loss"])
    assert playground.code.count("net.fit(") == 1


def test_a_trained_network_goes_on_as_it_was_and_keeps_its_tier():
    net = trained(optimizer=tf.RMSProp(0.02), l2=0.01, batch_size=5)
    twin, before = copy(net), numbers(net)
    playground = Playground(X, Y, net, validation_split=0)
    assert (playground.settings.optimizer, playground.settings.learning_rate) == ("rmsprop", 0.02)
    playground.train(9)
    twin.fit(X, Y, steps=9, verbose=False)
    assert playground.network is net and net.tier == "auto"
    np.testing.assert_allclose(net.weights[0], twin.weights[0], rtol=1e-5)
    playground.reset()
    assert numbers(net) == before and net.progress.steps == 7

    net.fit(X, Y, steps=3, verbose=False)  # in another cell
    own_work = numbers(net)
    playground.train(2)
    assert_code_repeats(playground)
    playground.reset()
    assert numbers(net) == own_work


def test_a_network_with_no_data_gets_the_set_that_it_knows():
    net = tf.Network([2, 8, 1], output="sigmoid", seed=0)
    assert Playground(network=net).settings.data == "spirals"
    net.fit(*tf.datasets.circles(), steps=300, optimizer=tf.Adam(0.03), verbose=False)
    playground = Playground(network=net)
    assert (playground.settings.data, playground.settings.hidden) == ("circles", (8,))
    with pytest.raises(ArgumentError, match="but not 'surface'"):
        playground.set(data="surface")
    playground.set(data="xor")
    playground.train(2)
    assert_code_repeats(playground)


def test_an_edge_shows_and_edits_its_own_weight():
    view = View(Playground(hidden=[3, 20]))
    view.ask("edit", edge=view.edge("unit 2 of hidden layer 1 → unit 19 of hidden layer 2"), value=-3)
    reply = view.ask("edit", edge=(edge := view.edge("+1 → unit 3 of hidden layer 1")), value=7)
    net = view.playground.network
    assert (net.weights[1][1, 18], net.biases[0][2], unpacked(reply["frame"]["weights"])[edge]) == (-3, 7, 7)
    assert "a weight must be" in view.ask("edit", edge=0, value=1e300)["error"]

    old = view.layout["key"]
    view.ask("set", settings={"hidden": "2"})
    view.ask("edit", edge=0, value=9, has=old)
    assert 9 not in view.playground.network.weights[0]


def test_a_points_numbers_are_those_worked_by_hand():
    net = tf.Network([2, 1, 1], "relu", "sigmoid")
    net.weights, net.biases = [[[1], [2]], [[-1]]], [[0.5], [3.5]]
    view = View(Playground([[1, 1], [0, 2]], [1, 0], net))
    point = view.ask("show", point={"index": 0})["point"]
    assert point["a"]["texts"] == ["1", "1", "3.5", "0.5"] and point["z"]["texts"] == ["", "", "3.5", "0"]
    assert point["deltas"]["texts"] == ["", "", "0.5", "−0.5"] and point["facts"]["Loss"] == "J = 0.693"
    assert point["gradients"]["texts"] == ["0.5", "0.5", "0.5", "−1.75", "−0.5"]
    middle = view.ask("show", point={"place": [0.5, 0.5]})["point"]
    assert middle["facts"]["Input"] == "x₁ = 0.5, x₂ = 1.5" and "deltas" not in middle


def test_the_border_and_the_maps_lie_where_the_network_puts_them():
    net = tf.Network([2, 1], output="sigmoid")
    net.weights, net.biases = [[[2], [-1]]], [[0.25]]
    view = View(Playground(X, Y, net))
    frame, maps = view.ask("show")["frame"], view.playground.picture.maps
    ends = maps.rows_at(unpacked(frame["lines"]).reshape(-1, 2))
    assert len(ends) > 100 and abs(ends @ [2, -1] + 0.25).max() < 1e-4
    palette = np.array(view.layout["palette"])
    (red, _, blue), units = palette[unpacked(frame["regions"])].T, palette[unpacked(frame["units"])]
    assert blue[0, 0] > red[0, 0] and red[-1, -1] > blue[-1, -1]  # class 0 at the upper left
    assert units[1, 0, 0, 0] > units[1, 0, 0, 2] and units[1, -1, 0, 0] < units[1, -1, 0, 2]  # x₂ grows upwards


def test_three_borders_meet_in_one_place():
    scores = np.array([[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [0, 0, 1]]], float)
    lines = borders(scores.argmax(-1), lambda y, x, winner: scores[y, x, winner])
    assert sorted(lines[:, :2].tolist()) == [[0.25, 0.5], [0.5, 0.25], [0.75, 0.5]]
    np.testing.assert_allclose(lines[:, 2:], [[0.5, 1.25 / 3]] * 3)


def test_the_curve_is_in_the_users_units():
    x = np.arange(30.0) + 1990
    playground = Playground(x, 1000 - 7.5 * x, hidden=[], optimizer="sgd", learning_rate=0.5)
    playground.train(60)
    maps = playground.picture.maps
    (across, down), (low, high) = maps.snapshot().lines[:, :2].T, maps.spans[1]
    years = maps.rows_at(np.column_stack([across, down]))[:, 0]
    np.testing.assert_allclose(high - down * (high - low), 1000 - 7.5 * years)


@pytest.mark.parametrize("steps", [4, 400])
def test_divergence_is_told_and_can_be_reset(steps):
    view = View(Playground(data="curve", activation="linear", hidden=[2], optimizer="sgd", learning_rate=100))
    reply = view.ask("train", steps=steps)
    assert reply["diverged"] and "diverged" in reply["warning"]
    assert view.ask("train", steps=1, point={"index": 0})["steps"] == reply["steps"]
    ElementTree.fromstring(view.ask("export", what="figure")["file"]["text"])
    assert_code_repeats(view.playground)
    view.ask("set", settings={"learning_rate": "0.01"})
    view.ask("reset")
    reply = view.ask("train", steps=steps)
    assert (reply["diverged"], reply["warning"], reply["steps"]) == (False, "", steps)


ROWS = np.random.default_rng(0).normal(size=(24, 3))


@pytest.mark.parametrize(
    ("y", "classes", "outputs"),
    [
        ([True, False] * 12, [False, True], 1),
        ([3, 7, 5] * 8, [3, 5, 7], 3),
        (["a"] * 20 + ["b"] * 3 + ["rare"], ["a", "b", "rare"], 3),
        (pd.Series([0.5, 1.5] * 12, dtype="category"), [0.5, 1.5], 1),
        (pd.DataFrame({"kind": ["u", "v"] * 12}), ["u", "v"], 1),
        (pd.get_dummies(pd.Series(["u", "v", "w"] * 8)), ["u", "v", "w"], 3),
        (np.eye(2)[[0, 1] * 12], [0, 1], 2),
        (list(range(100, 124)), None, 1),
        (pd.DataFrame({"p": ROWS[:, 0], "q": ROWS[:, 1]}), None, 2),
    ],
)
def test_targets_as_users_hold_them(y, classes, outputs):
    view = View(Playground(ROWS, y, hidden=[]))
    assert "Loss" in view.ask("train", steps=2, point={"index": 1})["point"]["facts"]
    net, found = view.playground.network, view.playground.picture.maps.classes
    assert net.sizes == [3, outputs] and (found is None if classes is None else found.tolist() == classes)
    assert_code_repeats(view.playground)


def test_more_columns_show_the_telling_two_and_ring_the_wrong_points():
    table = pd.DataFrame({"flat": 1.0, "a": X[:, 0], "noise": np.arange(40) % 7, "b": X[:, 1]})
    playground = Playground(table, Y, hidden=[])
    assert playground.settings.columns == (1, 3)
    playground.set(columns=["b", "flat"])
    assert len(playground.picture.maps.snapshot().misses) == (playground.network.classify(table) != Y).sum() > 0
    assert "columns=3,0" in playground.query


def test_users_text_stays_text():
    view = View(STARTS["frame"]())
    view.ask("set", settings={"columns": "0,1"})
    exports = [view.ask("export", what=what, point={"index": 0})["file"]["text"] for what in ("figure", "worked")]
    for svg in [view.layout["diagram"]["svg"], view.layout["plot"]["svg"], *exports]:
        root = ElementTree.fromstring(svg)
        assert "<img" in "".join(root.itertext()) and not root.findall(".//{*}img")


@pytest.mark.parametrize("start", ["frame", "numbers", "trained"])
def test_a_site_gets_the_same_playground(start):
    playground = STARTS[start]()
    contents = json.loads(json.dumps(playground.contents(), allow_nan=False))
    playground.set(l2=0.01, batch_size=None)
    other = Playground.from_contents(contents, "?" + playground.query + "&fbclid=1")
    for one in (playground, other):
        one.train(3)
    assert other.query == playground.query and numbers(other.network) == numbers(playground.network)


@pytest.mark.parametrize(
    "query",
    [
        *("hidden=65", "hidden=1,1,1,1,1,1,1", "hidden=2.5", "n=1e9", "learning_rate=nan", "seed=-1", "dropout=1"),
        *("activation=__import__('os')", "colour=red", "data=own", "columns=0,5", "output_shown=1", "l2=" + "0" * 3000),
    ],
)
def test_a_bad_link_is_told_and_changes_nothing(query):
    good = Playground(n=10, hidden=[])
    playground = Playground.from_contents(good.contents(), "seed=4&" + query)
    assert "were not used" in playground.answer({"do": "show"})["error"] and playground.settings == good.settings


def test_a_link_holds_no_layers_and_all_rows():
    settings = Playground(**from_query("hidden=&batch_size=all&scale=none&data=moons")).settings
    assert (settings.hidden, settings.batch_size, settings.scale, settings.n) == ((), None, None, 200)


def test_what_cannot_be_shown_is_refused():
    pictures = tf.Network.from_layers([L.Input([4, 4, 1]), L.Flatten(), L.Dense(2)])
    for error, words, arguments, settings in [
        (GraphError, "pictures", (X, Y, pictures), {}),
        (ArgumentError, "both X and y", (X,), {}),
        (ArgumentError, "hidden cannot be set", (X, Y, trained()), {"hidden": [8, 8, 8]}),
        (ArgumentError, "noise cannot be set", (X, Y), {"noise": 0.1}),
        (ArgumentError, "learning_rate", (), {"rate": 0.1}),
        (DataError, "data too", (None, None, tf.Network([5, 1])), {}),
        (DataError, "200,000", (np.zeros((200_001, 1)), np.zeros(200_001)), {}),
        (DataError, "not 40", (X, list(map(str, range(40)))), {}),
        (DataError, "not 30", (X, Y, tf.Network([2, 30], output="softmax")), {}),
        (DataError, "y has 39", (X, Y[1:]), {}),
        (DataError, "row 1", (X[:2], ["a", None]), {}),
        (DataError, "row 1", ([1, np.nan], [0, 1]), {}),
    ]:
        with pytest.raises(error, match=words):
            Playground(*arguments, **settings)


def test_a_network_that_does_not_suit_the_data_stays_as_it_was():
    net = tf.Network([2, 2], output="softmax", scale="standard")
    with pytest.raises(DataError, match="3 different"):
        Playground(pd.DataFrame(X, columns=["a", "b"]), np.arange(40) % 3, net)
    assert (net.classes, net.scaler, net.feature_names) == (None, None, None)


def test_a_long_run_keeps_few_measurements_from_all_of_it(monkeypatch):
    monkeypatch.setattr("tfmini.draw.playground.run.MOST_MEASUREMENTS", 20)
    playground = Playground(n=10, hidden=[], validation_split=0)
    for _ in range(60):
        playground.train(1)
    epochs = [epoch for epoch, _ in playground.run.measurements]
    assert len(epochs) < 23 and (epochs[0], epochs[-1]) == (0, 60) and np.diff(epochs).max() < 10


def test_the_pace_fills_the_time_whatever_a_call_costs(monkeypatch):
    clock, taken = [0.0], []
    monkeypatch.setattr(pace.time, "perf_counter", lambda: clock[0])

    def train(steps):
        taken.append(steps)
        clock[0] += (0.03 + 0.001 * steps) * (5 if len(taken) > 30 else 1)  # in the end, the machine is busy

    pacing = pace.Pace()
    for _ in range(40):
        pacing.take(1000, 0.01, train)
    assert taken[29] == taken[-1] and 10 <= taken[-1] <= 16


def test_the_losses_skip_quick_frames_but_are_never_stale_at_rest(monkeypatch):
    monkeypatch.setattr(pace, "BETWEEN_LOSSES", 1e6)
    playground = Playground(X, Y, hidden=[3], validation_split=0)
    view = View(playground)
    assert ["losses" in view.ask("train", steps=2, seconds=1) for _ in range(3)] == [True, False, False]
    assert f"loss {playground.network.evaluate(X, Y)['loss']:.3g}," in view.ask("show")["losses"]
    view.ask("train", steps=9, seconds=1)
    assert f"loss {playground.network.evaluate(X, Y)['loss']:.3g}," in playground.figure().scene.description


def test_long_column_names_stay_whole_and_apart():
    names = [f"colour_intensity_{at}" for at in range(13)]
    X = dict(zip(names, np.random.default_rng(0).normal(size=(13, 30)), strict=True))
    labels = Playground(X, np.arange(30) % 3).picture.diagram.backdrop.items[-16:-3]
    assert [str(label.text) for label in labels] == names
    assert all(upper.bounds.bottom <= lower.bounds.top for upper, lower in itertools.pairwise(labels))
