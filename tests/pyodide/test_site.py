"""The site in Chromium, with a local copy of Pyodide. The browser can reach no host but this machine."""

import json
import runpy
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import numpy as np
import pytest

import tfmini as tf
from tests.pyodide.host import Host, serving
from tests.pyodide.running import pyodide_folder
from tfmini.draw.playground.program import Playground
from tfmini.draw.playground.site import pyodide, write_site

pytestmark = pytest.mark.browser
WHEEL = pyodide.numpy_wheel(pyodide.PYPI_NUMPY)
FAILURE = "#progress[hidden] + #problem:not([hidden])"  # unlike a delay, it ends the progress


@pytest.fixture
def page(chromium):
    page = chromium.new_page()
    page.set_default_timeout(180_000)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return write_site(Playground(), tmp_path_factory.mktemp("site"), pyodide=pyodide_folder()).parent


@pytest.fixture
def host(site):
    with serving(Host(site)) as host:
        yield host
        host.release.set()


def wait_for_view(page):
    page.wait_for_selector(f".tfp, {FAILURE}")
    assert page.locator(".tfp").is_visible(), page.inner_text("#problem")
    assert page.locator("#loading").is_hidden()


def problem(page, selector=FAILURE):
    """The page's message, under which it must show its picture."""
    text = page.wait_for_selector(selector).inner_text()
    page.wait_for_function("document.querySelector('#still').naturalWidth > 0")
    return text


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def wait_for_step(page, step):
    page.wait_for_function(
        f"document.querySelector('.tfp-counter span + span b').textContent.replace(/,/g, '') >= {step}"
    )


def download(page, folder, *buttons):
    with page.expect_download() as started:
        for name in buttons:
            press(page, name)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def taken_away(page, folder):
    """The network from the page's file, and the one that the page's Python makes here."""
    saved = tf.load(download(page, folder, "Network"))
    return saved, runpy.run_path(download(page, folder, "Python", "Download"))["net"]


def difference(one, other):
    return max(np.abs(a - b).max() for a, b in zip(one.weights + one.biases, other.weights + other.biases, strict=True))


def test_spirals_are_learnt_and_the_exported_python_repeats_the_run(page, host, tmp_path):
    page.goto(host.url)
    wait_for_view(page)
    press(page, "Play")
    wait_for_step(page, 1200)
    page.select_option("[name=learning_rate]", "0.003")
    page.wait_for_url(lambda url: "learning_rate=0.003" in url)
    assert page.inner_text(".tfp-play") == "Pause"
    wait_for_step(page, 1500)
    press(page, "Pause")

    assert ElementTree.parse(download(page, tmp_path, "Figure")).getroot().tag.endswith("svg")
    saved, repeated = taken_away(page, tmp_path)
    made = runpy.run_path(tmp_path / "playground_run.py")
    assert saved.evaluate(*made["held_out"])["accuracy"] > 0.9
    assert "tf.Adam(0.01)" in (code := (tmp_path / "playground_run.py").read_text()) and "tf.Adam(0.003)" in code
    # Both sides round each sum and each tanh in their own way, in float64, and training carries that along.
    print("largest difference of a weight:", difference(saved, repeated))
    assert difference(saved, repeated) < 1e-6


def test_a_link_is_an_exercise_on_the_teachers_data_and_network(page, tmp_path):
    X, y = tf.datasets.blobs(n=90, seed=2)
    y = np.array(["<b>ash</b>", "bé", "</script>"])[y]
    network = tf.Network([2, 5, 3], seed=1)
    network.fit(X, y, steps=7, batch_size=16, verbose=False)
    tf.playground(X, y, network, l2=0.01).save(tmp_path / "site", pyodide=pyodide_folder())
    with serving(Host(tmp_path / "site")) as host:
        page.goto(host.url + "?optimizer=sgd&learning_rate=0.1#part2")
        wait_for_view(page)
    assert difference(tf.load(download(page, tmp_path, "Network")), network) == 0
    link = urlsplit(page.url)
    assert link.fragment == "part2"
    assert parse_qs(link.query).items() >= {"optimizer": ["sgd"], "learning_rate": ["0.1"], "l2": ["0.01"]}.items()
    press(page, "Epoch")
    saved, repeated = taken_away(page, tmp_path)
    assert difference(saved, repeated) < 1e-6 < 1e-3 < difference(saved, network)
    assert saved.classes.tolist() == sorted(set(y))

    # An exception in Python is told, and loses nothing.
    press(page, "Close")
    page.evaluate("() => { window.post = Worker.prototype.postMessage }")
    page.evaluate("() => { Worker.prototype.postMessage = function () { post.call(this, '[]') } }")
    press(page, "Step")
    page.wait_for_selector(".tfp-message:has-text('AttributeError')")
    page.evaluate("() => { Worker.prototype.postMessage = post }")
    assert difference(tf.load(download(page, tmp_path, "Network")), saved) == 0


def test_a_slow_download_shows_a_picture_and_progress_and_is_told_and_may_still_arrive(page, host):
    host.faults = {"pyodide.asm.wasm": "held"}
    page.clock.install()
    page.goto(host.url + "?hidden=__import__('os')")
    sizes = [size for _, size in json.loads(page.text_content("#site"))["downloads"].values()]
    arrived = 0.7 * (1 - pyodide.SIZES["pyodide.asm.wasm"] / 2 / sum(sizes))
    page.wait_for_function(f"Math.abs(document.querySelector('progress').value - {arrived}) < 1e-6")
    assert page.inner_text("#stage") == "Downloading Python…" and page.locator("#problem").is_hidden()
    while page.locator("#problem").is_hidden():  # a late message from the worker starts the wait again
        page.clock.fast_forward(20_000)
    assert "Nothing has come from 127.0.0.1" in problem(page, "#problem")
    host.release.set()
    wait_for_view(page)
    assert "link were not used: each of hidden must be a whole number from 1 to 64" in page.inner_text(".tfp-message")


@pytest.mark.parametrize(
    ("name", "fault", "words"),
    [
        ("pyodide.asm.wasm", "missing", "pyodide/pyodide.asm.wasm did not load"),
        ("pyodide.asm.wasm", "cut", "arrived damaged"),
        ("pyodide.asm.mjs", "cut", "Python could not start"),
        ("python_stdlib.zip", "page", "pyodide/python_stdlib.zip did not load"),
        ("python_stdlib.zip", "cut", "Python could not start"),
        (WHEEL, "cut", "Python could not start"),
        ("tfmini.zip", "missing", "playground/tfmini.zip did not load"),
        ("worker.js", "missing", "playground/worker.js did not load"),
        ("plot.js", "missing", "playground/view.js, or a part of it, did not load"),
        ("playground.css", "missing", "playground/playground.css did not load"),
    ],
)
def test_a_missing_or_damaged_file_is_told(page, host, name, fault, words):
    host.faults = {name: fault}
    page.goto(host.url)
    assert words in problem(page)


def test_a_page_that_is_opened_as_a_file_says_how_to_serve_it(page, site):
    page.goto((site / "index.html").as_uri())
    assert "python -m http.server" in problem(page)


def test_a_browser_without_webassembly_is_told(page, host):
    page.add_init_script("delete window.WebAssembly")
    page.goto(host.url)
    assert "no WebAssembly" in problem(page)


def test_the_pins_are_those_of_pyodides_own_files():
    folder = pyodide_folder() / "node_modules" / "pyodide"
    assert {name: (folder / name).stat().st_size for name in pyodide.SIZES} == pyodide.SIZES
    assert pyodide.CDN.replace(pyodide.VERSION, "${version}") in (folder / "pyodide.mjs.map").read_text()
    lock = json.loads((folder / "pyodide-lock.json").read_text())
    assert lock["packages"]["numpy"]["file_name"] == pyodide.numpy_wheel(pyodide.CDN_NUMPY)
    assert lock["packages"]["numpy"]["depends"] == []


def test_by_default_pyodide_comes_from_its_cdn(page, tmp_path):
    """The test answers in the CDN's place, with npm's files. For Pyodide's own NumPy, it gives NumPy's build."""
    files = {pyodide.CDN + name: pyodide_folder() / "node_modules" / "pyodide" / name for name in pyodide.SIZES}
    files[pyodide.CDN + pyodide.numpy_wheel(pyodide.CDN_NUMPY)] = pyodide_folder() / WHEEL
    refused, answered = [], []

    def refuse(route):
        refused.append(route.request.url)
        route.abort("internetdisconnected")

    def answer(route):
        answered.append(route.request.url)
        route.fulfill(path=files[route.request.url], headers={"Access-Control-Allow-Origin": "*"})

    with serving(Host(write_site(Playground(), tmp_path).parent)) as host:
        page.context.route(lambda url: url.startswith("https:"), refuse)
        page.goto(host.url)
        assert "could not be downloaded from cdn.jsdelivr.net" in problem(page) and "--offline" in problem(page)
        assert refused
        page.context.route(lambda url: url.startswith("https:"), answer)
        with page.expect_navigation():
            press(page, "Try again")
        wait_for_view(page)
    assert sorted(answered) == sorted(files)
