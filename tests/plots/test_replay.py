"""The replay shows each recorded epoch as it was."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tfmini.draw.plots.regions import pale


def trained(sizes, X, y, epochs=20, record=5, **settings):
    net = tf.Network(sizes, "tanh", seed=0, **settings)
    return net, net.fit(X, y, epochs, optimizer=tf.Adam(0.05), record=record, verbose=False), X, y


def words(frame):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(frame.svg).findall(".//{*}text")]


def test_each_frame_has_its_epochs_weights_on_one_scale_and_its_loss():
    net, history, X, y = trained([2, 1], *tf.datasets.logic_gate("and"), output="sigmoid")
    before, frames = net.weights, tf.plot.replay(net, history, X, y).frames
    weights = np.array([[*W[0].ravel(), *b[0]] for W, b in history.snapshots.values()])
    for frame, expected in zip(frames, weights / np.abs(weights).max(), strict=True):
        edges = re.findall(r'\nstroke="(#\w+)" stroke-width="([\d.]+)"', frame.svg)
        shown = [(float(width) - 0.4) / 4.6 * (1 if colour == "#D06930" else -1) for colour, width in edges]
        np.testing.assert_allclose(sorted(shown), sorted(expected), atol=0.02)
    assert frames[2].caption == f"Epoch 10 of 20: training loss {history.loss[9]:.3g}."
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
