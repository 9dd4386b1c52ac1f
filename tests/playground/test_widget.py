"""The playground in a notebook: from Python, and with its view in real JupyterLab."""

import numpy as np
import pytest

import tfmini as tf
from benchmarks.playground import command, jupyterlab, local_page
from tfmini.errors import ArgumentError, NonFiniteError


def test_python_does_what_the_controls_do():
    (X, y), net = tf.datasets.moons(40), tf.Network([2, 3, 1], output="sigmoid", seed=0)
    playground = tf.playground(net, X, y, batch_size=10)
    playground.train(2)
    playground.train(steps=1)
    playground.set_weight(1, 2, 0, 0.5)
    playground.set_weight(0, None, 1, -2)
    assert playground.network is net and (net.progress.steps, net.weights[1][2, 0], net.biases[0][1]) == (7, 0.5, -2)
    assert "2-3-1" in playground.figure.caption("Moons").svg
    with pytest.raises(ArgumentError, match="from 0 to 2"):
        playground.set_weight(0, 0, 3, 1)
    with pytest.raises(ArgumentError, match="not both"):
        playground.train(1, steps=1)
    with pytest.raises(NonFiniteError, match="diverged"):
        tf.playground(data="curve", hidden=[], optimizer="sgd", learning_rate=100).train(50)


@pytest.mark.slow
@pytest.mark.parametrize("data", ["blobs", "curve", "surface"])
def test_the_figure_is_saved_as_any_other(data, tmp_path):
    playground = tf.playground(data=data, n=20, hidden=[2])
    playground.train(steps=3)
    for ending, start in {"pptx": b"PK", "pdf": b"%PDF", "svg": b"<svg"}.items():
        playground.figure.save(path := tmp_path / f"run.{ending}")
        assert start in path.read_bytes()[:100]


MAKING = """import pandas as pd, tfmini as tf
X, y = tf.datasets.moons(60)
playground = tf.playground(pd.DataFrame(X, columns=["<b>a</b>", "b"]), [f"<b>{one}</b>" for one in y], hidden=[3])
playground"""
SAVING = """import time
steps = playground.network.progress.steps
time.sleep(0.5)
playground.network.save("live.npz")
print("stood still:", steps == playground.network.progress.steps)"""


@pytest.mark.browser
def test_a_session_in_jupyterlab(chromium, tmp_path):
    def wait_for_steps(condition):
        page.wait_for_function(
            f"+document.querySelectorAll('.tfp-counter b')[1].textContent.replace(',', '') {condition}"
        )

    def run_second_cell():
        page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 1")
        command(page, "notebook:run-cell")
        assert "True" in page.locator(".jp-OutputArea-output", has_text="stood still").inner_text()
        return tf.load(tmp_path / "live.npz")

    def downloaded(button):
        with page.expect_download() as download:
            page.get_by_role("button", name=button, exact=True).last.click()
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        return path

    page, errors = local_page(chromium), []
    page.on("pageerror", lambda error: errors.append(error))
    with jupyterlab(tmp_path, MAKING, SAVING) as url, page:
        page.goto(url)
        command(page, "notebook:run-all-cells")
        still = page.locator("[class^=tfmini-still] img")
        page.get_by_role("button", name="More units in layer 1").click()
        page.wait_for_function("document.querySelectorAll('.tfp-unit').length == 7")
        first_still = still.get_attribute("src")
        assert not still.is_visible() and "<b>a</b>" in page.locator(".tfp-plot").text_content()

        page.locator(".tfp-diagram").press("Space")
        wait_for_steps("> 10")
        page.select_option("[name=optimizer]", "momentum")
        steps = run_second_cell().progress.steps  # while it plays
        wait_for_steps(f"> {steps}")

        page.locator(".tfp-lines").press("ArrowRight")  # which pauses
        page.wait_for_selector(".tfp-unit[data-shows=delta]")
        assert "<b>" in page.locator(".tfp-point dl").inner_text() and not page.locator(".tfp-left b").count()
        page.locator(".tfp-diagram").press("ArrowDown")
        page.get_by_label("Weight, as a number").fill("-4.25")
        page.keyboard.press("Enter")
        taken = tf.load(downloaded("Network"))
        page.get_by_role("button", name="Python", exact=True).click()
        page.wait_for_selector(".tfp dialog")
        exec(downloaded("Download").read_text(encoding="utf-8"), names := {})
        page.keyboard.press("Escape")
        live = run_second_cell()
        assert live.weights[0][0, 0] == -4.25 and live.progress.optimizer == tf.Momentum(0.01)
        for net in (taken, names["net"]):
            assert all(map(np.array_equal, net.weights, live.weights))

        page.wait_for_function(
            "(old) => document.querySelector('[class^=tfmini-still] img').src != old", arg=first_still
        )

        page.locator(".tfp-play").click()
        wait_for_steps(f"> {live.progress.steps}")
        page.evaluate("jupyterapp.shell.currentWidget.content.widgets[0].model.outputs.clear()")
        steps = run_second_cell().progress.steps
        page.wait_for_timeout(1000)
        assert run_second_cell().progress.steps == steps
    assert not errors
