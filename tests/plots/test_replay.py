"""The replay shows each recorded epoch as it was."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tests.plots.colours import colour, pale


def trained(sizes, X, y, epochs=20, record=5, **settings):
    net = tf.Network(sizes, "tanh", seed=0, **settings)
    return net, net.fit(X, y, epochs, optimizer=tf.Adam(0.05), record=record, verbose=False), X, y


def words(frame):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(frame.svg).findall(".//{*}text")]


def test_weights_that_blow_up_leave_the_early_frames_their_scale():
    net, X = tf.Network([1, 4, 1], seed=0), np.linspace(-3, 3, 40)[:, None]
    with pytest.raises(tf.Error) as diverged:
        net.fit(X, X**2, 60, batch_size=40, optimizer=tf.SGD(0.45), record=60, verbose=False)
    first, *_, last = tf.plot.replay(net, diverged.value.history, X, X**2).frames
    assert max(map(float, re.findall(r'stroke-width="([\d.]+)" opacity', first.svg))) > 1.5
    assert "past the scale" in last.caption and "past the scale" not in first.caption
    curves = [re.search(f'stroke="{colour(1)}"[^>]* d="([^"]*)"', frame.svg)[1].strip() for frame in (first, last)]
    assert curves[0] and not curves[1]  # the last predictions are all off the panel


def test_weights_from_elsewhere_are_not_called_untrained():
    net, history, X, y = trained([2, 1], *tf.datasets.logic_gate("and"), output="sigmoid")
    other = tf.Network([2, 1], output="sigmoid", seed=0)
    other.weights = net.weights
    assert tf.plot.replay(net, history, X, y).frames[0].caption.startswith("Before training")
    history = other.fit(X, y, 2, record=2, verbose=False)
    assert tf.plot.replay(other, history, X, y).frames[0].caption.startswith("Before this fit")


def test_a_shared_layer_has_the_same_weights_in_each_gap():
    shared, (X, y) = tf.layers.Dense(2, "tanh"), tf.datasets.logic_gate("and")
    net = tf.Network.from_layers([tf.layers.Input([2]), shared, shared, tf.layers.Dense(1, "sigmoid")], seed=0)
    frame = tf.plot.replay(net, net.fit(X, y, 2, record=2, verbose=False), X, y).frames[-1]
    widths = re.findall(r'stroke-width="([\d.]+)" opacity', frame.svg)
    assert sorted(widths[:6]) == sorted(widths[6:12]) and len(set(widths[:6])) > 2


def test_each_frame_has_its_epochs_weights_on_one_scale_and_its_loss():
    net, history, X, y = trained([2, 1], *tf.datasets.logic_gate("and"), output="sigmoid")
    before, frames = net.weights, tf.plot.replay(net, history, X, y).frames
    weights = np.array([[*W[0].ravel(), *b[0]] for W, b in history.snapshots.values()])
    for frame, expected in zip(frames, weights / np.abs(weights).max(), strict=True):
        edges = re.findall(r'\nstroke="(#\w+)" stroke-width="([\d.]+)"', frame.svg)
        shown = [(float(width) - 0.4) / 4.6 * (1 if colour == "#D06930" else -1) for colour, width in edges]
        np.testing.assert_allclose(sorted(shown), sorted(expected), atol=0.02)
    (W,), (b,) = history.snapshots[10]
    p = 1 / (1 + np.exp(-(X @ W + b)[:, 0]))
    assert frames[2].caption == f"Epoch 10 of 20: training loss {-np.log(np.where(y, p, 1 - p)).mean():.3g}."
    np.testing.assert_array_equal(net.weights[0], before[0])


@pytest.mark.parametrize(
    ("sizes", "output", "columns", "middle"),
    [
        ([1, 3, 1], "linear", None, {"Predictions"}),
        ([1, 3, 1], "sigmoid", None, {"Predictions"}),
        ([2, 40, 2], "softmax", None, {"Decision regions"}),
        ([2, 1], "linear", None, set()),
        ([5, 1], "sigmoid", None, set()),
        ([5, 1], "sigmoid", (4, 1), {"Decision regions"}),
    ],
)
def test_the_middle_suits_the_data(sizes, output, columns, middle):
    X = np.random.default_rng(0).normal(size=(20, sizes[0]))
    y = X[:, 0] if output == "linear" else np.where(X[:, 0] > 0, "up", "down")
    frames = tf.plot.replay(*trained(sizes, X, y, 1, output=output), columns=columns).frames
    assert len(frames) == 2 and {"Predictions", "Decision regions"} & set(words(frames[1])) == middle


def test_it_is_small_and_the_same_each_time():
    run = trained([2, 8, 1], *tf.datasets.moons(), epochs=100, record=50, output="sigmoid")
    assert tf.plot.replay(*run).html == tf.plot.replay(*run).html
    assert len(tf.plot.replay(*run).html) < 120_000


def test_names_stay_text():
    X, y = tf.datasets.moons(20)
    names = ["</script><b>", r"$\x$ & y"]
    player = tf.plot.replay(*trained([2, 1], pd.DataFrame(X, columns=names), np.array(names)[y], output="sigmoid"))
    assert all(words(player.frames[0]).count(name) >= 2 for name in names)
    assert player.html.count("</script>") == 1


def test_mistakes_are_named():
    net, history, X, y = trained([2, 1], *tf.datasets.logic_gate(), output="sigmoid")
    with pytest.raises(tf.Error, match="record=40"):
        tf.plot.replay(net, net.fit(X, y, 1, verbose=False), X, y)
    with pytest.raises(tf.Error, match="other sizes"):
        tf.plot.replay(tf.Network([2, 2, 1]), history, X, y)
    with pytest.raises(tf.Error, match="takes a Network"):
        tf.plot.replay(history, net, X, y)


def edges(frame):
    return re.findall(r'\nstroke="(#\w+)" stroke-width="([\d.]+)"', frame.svg)


def test_after_early_stopping_it_ends_on_the_weights_that_were_kept():
    (X, y), net = tf.datasets.moons(30, noise=0.4), tf.Network([2, 8, 1], output="sigmoid", seed=0)
    settings = {"validation_data": tf.datasets.moons(30, noise=0.4, seed=1), "dropout": 0.2, "l2": 1e-3}
    history = net.fit(X, y, 500, 8, tf.Adam(0.05), patience=15, record=3, verbose=False, **settings)
    *_, stopped, last = tf.plot.replay(net, history, X, y).frames
    losses = [net.evaluate(*rows)["loss"] for rows in ((X, y), settings["validation_data"])]
    assert stopped.caption.startswith(f"Epoch {history.best_epoch + 15} ") and edges(stopped) != edges(last)
    assert "training loss {:.3g}, validation loss {:.3g}. Early stopping kept".format(*losses) in last.caption
    widths = sorted(float(width) for _, width in edges(last))
    kept = np.sort(np.abs(np.concatenate([array.ravel() for array in (*net.weights, *net.biases)])))
    assert np.corrcoef(widths, kept)[0, 1] > 0.995


def test_a_second_fit_does_not_start_before_training():
    net, first, X, y = trained([2, 1], *tf.datasets.logic_gate("and"), output="sigmoid")
    assert tf.plot.replay(net, first, X, y).frames[0].caption.startswith("Before training")
    loss = net.evaluate(X, y)["loss"]
    frames = tf.plot.replay(net, net.fit(X, y, 4, record=2, verbose=False), X, y).frames
    assert frames[0].caption == f"After 20 earlier epochs: training loss {loss:.3g}."
    assert frames[1].caption.startswith("Epoch 4 of 4, after 20 earlier")


@pytest.mark.parametrize(("inputs", "output", "rate"), [(2, "sigmoid", 0.25), (1, "linear", 0.25), (1, "linear", 1e30)])
@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
def test_a_run_that_diverged_replays(inputs, output, rate):
    (X, y), net = tf.datasets.spirals(100), tf.Network([inputs, 3, 1], output=output, seed=0)
    with pytest.raises(FloatingPointError):
        net.fit(X[:, :inputs], y, 50, l2=8, optimizer=tf.SGD(rate), record=51, verbose=False)
    player = tf.plot.replay(net, net.history, X[:, :inputs], y)
    assert len(player.frames) == net.history.epochs + 1
    assert not any(re.search(r'="[^"]*\b(nan|inf)\b', frame.svg) for frame in player.frames)


@pytest.mark.browser
def test_in_a_browser_the_slider_shows_each_epochs_regions(page, tmp_path):
    net, history, X, y = trained([2, 6, 3], *tf.datasets.blobs(30, noise=0.3), output="softmax")
    tf.plot.replay(net, history, X, y).save(tmp_path / "replay.html")
    under_dots = """() => {
        const areas = [...document.querySelectorAll("[fill-rule]")];
        return [...document.querySelectorAll("[stroke-linecap]")].slice(1).map(dots =>
            [...dots.getAttribute("d").matchAll(/M(\\d+) (\\d+)/g)].map(([, x, y]) =>
                areas.find(area => area.isPointInFill(new DOMPoint(x, y)))?.getAttribute("fill")).sort());
    }"""
    noise = []
    page.on("console", noise.append)
    page.on("pageerror", noise.append)
    page.goto((tmp_path / "replay.html").as_uri())
    for frame, (net.weights, net.biases) in enumerate(history.snapshots.values()):
        page.locator("input").fill(str(frame))
        assert page.evaluate(under_dots) == [sorted(map(pale, net.classify(X[y == code]))) for code in range(3)]
    assert not noise
