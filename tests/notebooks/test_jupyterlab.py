"""A lesson in real JupyterLab: as it is handed out, run, and then saved and opened again with a new kernel."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys

import pytest
import rebuild

pytestmark = pytest.mark.browser
NOTEBOOK = "jupyterapp.shell.currentWidget"


@pytest.fixture
def address(tmp_path):
    """That of a JupyterLab of its own, on the loopback, with the lessons' folder as `tmp_path`."""
    places = {name: str(tmp_path / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")}
    settings = (
        tmp_path / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    )
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"windowingMode": "none"}))  # so that cells below the window are drawn too
    offline = ["--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser", *offline]
    environment = os.environ | places | {"JUPYTER_TOKEN": (token := secrets.token_hex())}
    command = [sys.executable, "-m", "jupyterlab", *options, f"--ServerApp.root_dir={tmp_path}"]
    server = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
    try:
        root = next(found[0] for line in server.stderr if (found := re.search(r"http://127.0.0.1:\d+", line)))
        yield lambda name: f"{root}/lab/tree/{name}?token={token}&reset"
    finally:
        server.terminate()
        server.communicate()


def open_lesson(page, address):
    page.set_default_timeout(120_000)
    page.goto(address)
    page.wait_for_function(f"window.jupyterapp && {NOTEBOOK}?.sessionContext?.session?.kernel?.status == 'idle'")


def save_and_close(page):
    page.evaluate(f"{NOTEBOOK}.context.save().then(() => {NOTEBOOK}.sessionContext.shutdown())")


def test_a_sliders_picture_is_there_whenever_the_lesson_is_opened(address, page, tmp_path):
    def still(gate):
        return page.locator(f".jp-OutputArea img[alt^='The plot for gate = {gate},']")

    lesson = tmp_path / rebuild.LESSONS[1].name
    shutil.copy(rebuild.LESSONS[1], lesson)
    open_lesson(page, address(lesson.name))
    still("and").wait_for()

    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
    page.locator(".noUi-handle").first.press("ArrowRight")
    still("or").wait_for(state="attached")
    assert not still("or").is_visible() and page.locator("img.widget-image").is_visible()

    save_and_close(page)
    open_lesson(page, address(lesson.name))
    page.get_by_text("model not found").wait_for(state="attached")
    assert still("or").is_visible() and not page.get_by_text("model not found").is_visible()

    save_and_close(page)
    lesson.write_text(lesson.read_text(encoding="utf-8").replace("One neuron", "A neuron"), encoding="utf-8")
    open_lesson(page, address(lesson.name))  # it is no longer trusted, like one that was sent to a teacher
    still("or").wait_for()
    assert not page.get_by_text("model not found").is_visible()


def test_a_lesson_with_a_playground_reopens_with_both_its_pictures(address, page, tmp_path):
    (original,) = rebuild.FOLDER.glob("10-*.ipynb")
    shutil.copy(original, tmp_path)
    open_lesson(page, address(original.name))
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    page.locator(".noUi-handle").first.press("ArrowRight")
    slider = page.locator("img[alt^='The plot for neuron = lower']")
    slider.wait_for(state="attached")
    page.locator(".tfp-play").click()
    page.wait_for_function("+document.querySelectorAll('.tfp-counter b')[1].textContent.replace(',', '') > 20")
    page.locator(".tfp-play").click()

    save_and_close(page)
    open_lesson(page, address(original.name))
    faults = page.get_by_text("model not found")
    faults.nth(1).wait_for(state="attached")
    assert not any(fault.is_visible() for fault in faults.all())
    stills = page.locator("[class^=tfmini-still-]")
    assert slider.is_visible() and [still.is_visible() for still in stills.all()] == [True, True]
