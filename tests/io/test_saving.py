import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tests.io import every_op, kept_files
from tfmini import layers as L
from tfmini.errors import ArgumentError, FileError, UnsupportedError
from tfmini.graph import OPS, building
from tfmini.io.chain import as_chain
from tfmini.io.migrations import VERSION
from tfmini.runtime.tiers import has_native_tier


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.npz"


def assert_same_bits(got, expected):
    for one, other in zip(got, expected, strict=True):
        assert (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())


@pytest.mark.parametrize("name", kept_files.OPTIMIZERS)
def test_resumed_training_equals_training_that_never_stopped(path, name):
    X, y = tf.datasets.moons(20, seed=0)
    settings = {"batch_size": 8, "dropout": 0.3, "l2": 1e-3, "verbose": False}
    whole, first = (tf.Network([2, 5, 1], "relu", "sigmoid", "unit", seed=3) for _ in range(2))
    whole.fit(X, y, 5, optimizer=kept_files.OPTIMIZERS[name], **settings)
    first.fit(X, y, 2, optimizer=kept_files.OPTIMIZERS[name], **settings)
    first.save(path)
    tf.load(path).save(path)
    resumed = tf.load(path)
    resumed.fit(X, y, 2, **settings)
    resumed.fit(X, y, 1, optimizer=kept_files.OPTIMIZERS[name], **settings)
    assert_same_bits(resumed.weights + resumed.biases, whole.weights + whole.biases)
    assert resumed.history.loss == whole.history.loss


@pytest.mark.parametrize(
    "labels",
    [["cat", "名 $"], [7, -1], [True, False], [b"a", b"b"], np.array(["2020-01-01", "2021-01-01"], "datetime64[D]")],
)
def test_names_and_labels_come_back_as_they_were(path, labels):
    X = pd.DataFrame({"$array": [1e9, 1e9 + 4], 'two\n"lines"': [0.0, 1.0]})
    net = tf.Network([2, 2], output="softmax", scale="standard", seed=0)
    net.fit(X, labels, 2, validation_data=(X, labels), verbose=False)
    net.save(path)
    back = tf.load(path)
    assert_same_bits([back.classes, back.classify(X)], [net.classes, net.classify(X)])
    assert_same_bits([back.predict(X.iloc[:, ::-1])], [net.predict(X)])
    assert back.history == net.history
    assert as_chain(path).feature_names == list(X.columns)
    with np.load(path, allow_pickle=False) as plain:
        assert_same_bits([plain["parameters/0/value"]], net.weights)


def test_a_saved_schedule_equals_only_its_own_formula(path):
    kept_files.network(tf.SGD(lambda step: 0.1 / (1 + step))).save(path)
    assert tf.load(path).progress.optimizer == tf.SGD(lambda t: 0.1 / (1 + t))
    assert tf.load(path).progress.optimizer != tf.SGD(lambda t: 0.1000000001 / (1 + t))


def test_an_untrained_network_still_fits_its_scaler(path):
    tf.Network([2, 1], scale="unit").save(path)
    back = tf.load(path)
    back.fit([[0, 10], [2, 30]], [0.5, 1.5], 1, verbose=False)
    assert back.scaler.spread.tolist() == [2, 20]


def test_a_whole_graph_goes_on_bit_for_bit(path):
    session = kept_files.whole_session()
    tf.save(path, session)
    back = tf.load(path)

    def outline(graph):
        return [
            (n.name, n.label, n.op, n.shape, n.scope, [one.name for one in n.needs], getattr(n.forward, "name", None))
            for n in graph
        ]

    assert outline(back.graph) == outline(session.graph)
    assert [(v.name, v.trainable) for v in back.graph.variables] == [
        (v.name, v.trainable) for v in session.graph.variables
    ]
    assert_same_bits(kept_files.session_goes_on(back).values(), kept_files.session_goes_on(session).values())


@pytest.mark.parametrize("stop", [1, 7])
def test_a_graph_resumed_on_one_tier_equals_one_that_never_stopped(path, stop):
    out = tf.dense(tf.dropout(tf.dense(tf.random_normal([4, 2]), 3, "tanh"), 0.25), 1, "sigmoid")
    tf.group(tf.Adam(0.1).minimize(-tf.reduce_mean(tf.log(out))), name="step")
    session = tf.Session(tier="numpy")
    for step in range(12):
        if step == stop:
            tf.save(path, session)
        session.run("step")
    resumed = tf.load(path)
    resumed.tier = "numpy"
    for _ in range(stop, 12):
        resumed.run("step")
    assert_same_bits(resumed.run(resumed.graph.variables), session.run(session.graph.variables))


def test_gradients_stay_stable(path):
    z = tf.placeholder(tf.float32, [], "z")
    tf.identity(tf.gradients(tf.log(1 / (1 + tf.exp(-z))), z)[0], name="slope")
    tf.save(path, tf.Session())
    tf.save(path, tf.load(path))
    assert tf.load(path).run("slope", {"z": -200}) == 1


def test_unseeded_values_are_drawn_before_saving(path):
    noisy = tf.add(tf.var(tf.random_normal([3])), tf.random_uniform([3]), name="noisy")
    tf.save(path, session := tf.Session())
    assert_same_bits([tf.load(path).run("noisy")], [session.run(noisy)])


def test_text_guards_and_odd_numbers(path):
    tf.constant(np.array([["a", "\0é"], [b"\xff", ""]], object), name="text")
    tf.constant(np.array([np.nan, -0.0, np.inf]), name="odd")
    tf.constant(np.float32(-np.inf), name="")
    count, flag = tf.var(0, name="count"), tf.placeholder(tf.bool, [], "flag")
    with building(guard=flag):
        tf.assign_add(count, 1, name="maybe")
    tf.save(path, session := tf.Session())
    back = tf.load(path)
    assert back.run("text").tolist() == session.run("text").tolist()
    assert_same_bits(back.run(["odd", "constant"]), session.run(["odd", "constant"]))
    assert [back.run("maybe", {"flag": on}) for on in (False, True)] == [0, 1]


def test_a_loaded_graph_can_grow(path):
    x = tf.placeholder(tf.float32, [None, 2], "x")
    tf.dense(x, 2)
    tf.save(path, tf.Session())
    graph = tf.load(path).graph
    assert tf.dense(graph["x"], 2).name == "dense_1/add"


def test_a_long_chain(path):
    x = tf.var(0.0)
    for _ in range(1500):
        x = x + 1
    tf.save(path, tf.Session())
    assert tf.load(path).run(x.name) == 1500


def test_a_users_op_must_be_declared(path, monkeypatch):
    @tf.op()
    def bent(z):
        return np.arctan(z)

    net = tf.Network([1, 2, 1], bent)
    net.save(path)
    assert tf.load(path).predict([3.0]) == net.predict([3.0])
    monkeypatch.delitem(OPS, "user.bent")
    with pytest.raises(FileError, match=r"work\.npz.*your own op 'bent'"):
        tf.load(path)


def test_a_users_optimiser_is_found_by_its_class(path):
    @dataclass(frozen=True)
    class SignDescent(tf.Optimizer):
        def changes(self, pairs, rate):
            return (tf.assign_sub(w, rate * tf.sign(g)) for g, w in pairs)

    kept_files.network(SignDescent(0.25)).save(path)
    assert tf.load(path).progress.optimizer == SignDescent(0.25)


class Around(L.Layer):
    def __init__(self, inner, factor=2):
        self.inner, self.factor, self.last = inner, factor, L.Dense(2)

    def call(self, x):
        return self.last(self.inner(x)) * self.factor


def test_a_users_layers_may_share_a_layer_and_must_be_declared(path, monkeypatch):
    shared = L.Dense(2, "tanh")
    net = tf.Network.from_layers([L.Input([2]), Around(shared), shared, Around(shared, 3)])
    net.save(path)
    assert tf.load(path).parameter_count == 18
    assert_same_bits([tf.load(path).predict([1, 2])], [net.predict([1, 2])])
    monkeypatch.delitem(L.Layer.kinds, "user.Around")
    with pytest.raises(FileError, match="'Around'; define that class first"):
        tf.load(path)


def test_a_layer_that_would_not_come_back_is_refused_before_writing(path):
    changed, tied = Around(L.Dense(2)), Around(L.Dense(2))
    changed.factor = 5
    for layers in ([changed], [tied, tied.last]):
        with pytest.raises(UnsupportedError, match="would not open as it is"):
            tf.Network.from_layers([L.Input([2]), *layers]).save(path)
    assert not path.exists()


def test_what_a_file_cannot_hold_is_refused(path):
    with pytest.raises(UnsupportedError, match="more than its input"):
        kept_files.network(tf.SGD(lambda step: tf.var(0.1))).save(path)
    with pytest.raises(ArgumentError, match=r"net\.save"):
        tf.save(path, tf.Network([1, 1]))
    with pytest.raises(ArgumentError):
        tf.save(tf.Session(), path)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize(
    ("output", "loss"),
    [
        (tf.softmax, lambda y, a: -tf.reduce_sum(y * tf.log(a))),
        (lambda z: 1 / (1 + tf.exp(-z)), lambda y, a: tf.reduce_mean(-tf.log(1 - a))),
        (lambda z: z, tf.squared_error),
    ],
)
def test_the_network_in_a_training_graph_is_found(path, output, loss):
    x, y = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 2])
    a = output(tf.dense(tf.dense(x, 4, "tanh"), 2))
    tf.Adam().minimize(loss(y, a) + tf.l2_penalty(a, 0.1))
    tf.save(path, session := tf.Session())
    model = as_chain(path)
    assert (model.sizes, model.output.name) == ([3, 4, 2], a.name)
    assert_same_bits(model.weights, as_chain(a, session).weights)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_the_files_of_every_version_still_work(version):
    folder = kept_files.FOLDER / f"version_{version}"
    got = kept_files.session_goes_on(tf.load(folder / "graph.npz"))
    for name in kept_files.OPTIMIZERS:
        net = tf.load(folder / f"{name}.npz")
        assert net.classes.tolist() == ["high", "low", "middle"]
        got[name] = kept_files.train(net).predict(every_op.X)
    if version > 1:
        net = kept_files.train_branching(tf.load(folder / "branching.npz"))
        if version == 2:  # which predicted with batch normalisation's running averages, and measured no statistics
            memory, parameters = net.progress.memory, net.model.parameters
            net.model.set_values([memory.get(f"running/{node.name}", one.value) for one, node in parameters.items()])
        got["branching"] = np.hstack(net.predict(every_op.X))
    for name in kept_files.COURSE if version > 2 else ():
        got[name] = kept_files.course_goes_on(name, tf.load(folder / f"{name}.npz"))
    with np.load(folder / "expected.npz") as expected:
        assert set(got) == set(expected)
        for name, values in got.items():
            tolerance = 1e-5 if values.dtype == "float32" else 1e-8
            np.testing.assert_allclose(values, expected[name], tolerance, tolerance, err_msg=name)


def test_a_file_or_a_pickle_that_names_the_numba_tier_opens():
    folder = kept_files.FOLDER / "version_2"
    for net in (tf.load(folder / "numba.npz"), pickle.loads((folder / "numba.pickle").read_bytes())):
        assert net.tier == ("native" if has_native_tier() else "auto")
        assert net.predict([[1, 10]]).tolist() == [[33]]


def test_paths_as_people_write_them(tmp_path, monkeypatch):
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    net = tf.Network([2, 1])
    net.save("~/net")
    assert_same_bits(tf.load("~/net").weights, net.weights)
    with pytest.raises(ArgumentError, match="to_onnx"):
        net.save(tmp_path / "net.onnx")
    assert [file.name for file in tmp_path.iterdir()] == ["net"]
