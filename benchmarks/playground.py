"""How fast the playground learns the spirals in Chromium: `python -m benchmarks.playground [notebook] [page]`.

It needs the extra `dev`, and `chromium` on the path. `--pyodide FOLDER` gives the page a local copy of Pyodide.
"""

import argparse
import gzip
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from tfmini.draw.playground.program import Playground
from tfmini.draw.playground.site import site_files
from tfmini.draw.playground.site.server import loopback_server

CELL = "import tfmini as tf\ntf.playground()"
# Plays until the spirals are learnt and 150 frames are done, then changes the theme. Only painted frames count.
_PLAY = """async (root) => {
    const frames = [], start = performance.now(), later = (ms) => new Promise((done) => setTimeout(done, ms));
    const losses = root.querySelector(".tfp-losses"), right = () => losses.textContent.match(/(\\d+)% right\\s*$/)[1];
    const steps = root.querySelector(".tfp-counter span:last-child b"); // which is written as each frame is painted
    new MutationObserver(() => frames.push(performance.now())).observe(steps, { childList: true });
    root.querySelector(".tfp-play").click();
    while ((right() < 97 || frames.length < 150) && performance.now() - start < 40000) await later(50);
    const seconds = (performance.now() - start) / 1000, accuracy = right() / 100, count = frames.length;
    const theme = root.querySelector("[name=theme]"), asked = performance.now();
    theme.value = "high_contrast";
    theme.dispatchEvent(new Event("change"));
    while (root.dataset.look !== "high_contrast") await later(1);
    const answer = performance.now() - asked;
    root.querySelector(".tfp-play").click();
    return { frames: count, "frames a second": count / seconds, seconds, accuracy, "ms for a control": answer };
}"""


def local_page(browser: Any, **options: Any) -> Any:
    """A page from which no request leaves this machine."""
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | options)
    page.context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
    page.set_default_timeout(120_000)
    return page


@contextmanager
def jupyterlab(folder: Path, *cells: str) -> Iterator[str]:
    """Serves `folder`, with a notebook of these cells, and gives that notebook's URL."""
    import nbformat

    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, folder / "playground.ipynb")
    own = {f"JUPYTER_{name}_DIR": str(folder / f".{name.lower()}") for name in ("CONFIG", "RUNTIME", "DATA")}
    paths = {"PYTHONPATH": str(Path(__file__).parents[1]), "IPYTHONDIR": str(folder / ".ipython")}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        f"--IdentityProvider.token={secrets.token_hex()}",
        # Nothing is fetched from the internet.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with open(folder / "server.log", "w") as log:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | own | paths, stdout=log, stderr=log)
    try:
        while "is running at" not in (said := (folder / "server.log").read_text()):
            if server.poll() is not None:
                raise RuntimeError(said)
            time.sleep(0.3)
        (info,) = (json.loads(path.read_text()) for path in folder.glob(".runtime/jpserver-*.json"))
        yield f"{info['url']}lab/tree/playground.ipynb?token={info['token']}"
    finally:
        server.terminate()
        server.wait()


def command(page: Any, name: str, **arguments: Any) -> None:
    """One of JupyterLab's, once the notebook's kernel is ready."""
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
    page.evaluate("async (call) => void await jupyterapp.commands.execute(...call)", [name, arguments])


@contextmanager
def site(pyodide: str | None) -> Iterator[str]:
    files = site_files(Playground(), offline=True, pyodide=pyodide)
    for part in ("pyodide/", "playground/"):
        contents = [content for name, content in files.items() if name.startswith(part)]
        plain, packed = sum(map(len, contents)), sum(len(gzip.compress(content, 6)) for content in contents)
        print(f"{part} has {plain / 1e6:.1f} MB, or {packed / 1e6:.1f} MB with gzip")
    with loopback_server(files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def cpu_seconds() -> Counter[str]:
    """What the processes that this one has started have used so far."""
    used: Counter[str] = Counter()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            line = " ".join(process.cmdline())
            kind = next((kind for kind in ("ipykernel", "jupyterlab", "renderer", "gpu") if kind in line), "other")
            used[kind] += sum(process.cpu_times()[:2])
    return used


def main() -> None:
    from playwright.sync_api import sync_playwright

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hosts", nargs="*", default=["notebook", "page"])
    parser.add_argument("--pyodide")
    given = parser.parse_args()
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for host in given.hosts:
            page = local_page(browser)
            is_notebook = host == "notebook"
            with jupyterlab(Path(folder), CELL) if is_notebook else site(given.pyodide) as url:
                page.goto(url)
                if is_notebook:
                    command(page, "notebook:run-all-cells")
                page.wait_for_selector(".tfp-losses svg")
                before, start = cpu_seconds(), page.evaluate("performance.now()") / 1000
                results = page.locator(".tfp").evaluate(_PLAY)
                used, frames = cpu_seconds() - before, results.pop("frames")
                page.close()
            print(f"{host}:", ", ".join(f"{name} {value:.3g}" for name, value in results.items()))
            print(f"  the first frame came after {start:.1f} s")
            print("  ms of CPU a frame:", ", ".join(f"{name} {1000 * one / frames:.1f}" for name, one in used.items()))


if __name__ == "__main__":
    main()
