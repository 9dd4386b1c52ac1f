"""Writing and serving the site, with a small imitation of Pyodide's files. No browser is needed."""

import hashlib
import io
import json
import re
import subprocess
import sys
import zipfile
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

import tfmini as tf
from tests.pyodide.host import Host, serving
from tests.pyodide.running import ROOT
from tfmini.cli import main
from tfmini.draw.playground.program import Playground
from tfmini.draw.playground.site import pyodide, write_site
from tfmini.draw.playground.site.server import loopback_server

WHEEL = pyodide.numpy_wheel(pyodide.CDN_NUMPY)
get = build_opener(ProxyHandler({})).open


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "pass")
    return file.getvalue()


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def copy(tmp_path):
    module = f'const version = "{pyodide.VERSION}";{" " * 99}export {{ version }};'.encode()
    lock = {"info": {"abi_version": pyodide.PLATFORM.split("_", 1)[1][:6]}, "packages": {"numpy": {}, "scipy": {}}}
    files = {
        "pyodide.mjs": module,
        "pyodide.asm.mjs": module,
        "pyodide.asm.wasm": b"\0asm\1\0\0\0" + b"\0\x82\x01" + bytes(130) + b"\1\1\0",  # sections of 130 bytes and 1
        "python_stdlib.zip": zipped("os.py"),
        "pyodide-lock.json": json.dumps(lock).encode(),
        WHEEL: zipped("numpy/__init__.py", "numpy/__init__.pyi", "numpy/lib/tests/test_io.py"),
    }
    (folder := tmp_path / "copy").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.slow
def test_a_site_is_written_again_over_its_own_files_and_no_others(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["playground", str(tmp_path)]) == 0
    assert (
        main(["playground", str(tmp_path), "--settings", "https://example.org/week3/?data=moons&hidden=4,3#top"]) == 0
    )
    settings = Playground.from_contents(json.loads((tmp_path / "playground/contents.json").read_text())).settings
    assert (settings.data, settings.hidden) == ("moons", (4, 3))

    (tmp_path / "playground/playground.css").write_text("my colours")
    before = files_in(tmp_path)
    assert main(["playground", str(tmp_path)]) == 1
    assert "playground/playground.css" in capsys.readouterr().err and files_in(tmp_path) == before
    assert main(["playground", str(tmp_path), "--force"]) == 0
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["index.html", "playground", "playground/view.js/mine.txt"])
def test_nothing_is_written_if_something_is_in_the_way(name, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(tf.Error, match="Nothing was written"):
        write_site(Playground(hidden=[]), tmp_path)
    assert files_in(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["site", "--settings", "hidden=9999"], "hidden"),
        (["site", "--settings", "X=1"], "no setting 'X'"),
        (["site", "--settings", "moons"], "no setting 'moons'"),
        (["site", "--port", "8000"], "do not go with OUT"),
        (["site", "--pyodide", "nowhere"], "nowhere.pyodide.mjs is missing.*npm install pyodide@.*pip download"),
        (["--force"], "needs a folder"),
    ],
)
def test_a_mistaken_command_names_the_cause(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["playground", *words]) == 1
    assert re.search(cause, capsys.readouterr().err) and not files_in(tmp_path)


@pytest.mark.slow
def test_a_network_that_needs_the_teachers_code_is_refused_at_once(tmp_path):
    @tf.op(gradient=lambda grad, out, z: grad * -2 * z * out, activation=True)
    def bump(z):
        return np.exp(-z * z)

    with pytest.raises(tf.Error, match=r"none of your code.*your own op 'bump'$"):
        write_site(Playground(network=tf.Network([2, 3, 2], activation=bump)), tmp_path)
    assert not files_in(tmp_path)


def test_users_text_stays_text_in_the_page(tmp_path):
    labels = ['"><script>alert(1)</script>', "$still</script>"]
    page = write_site(Playground([[0, 0], [1, 1]] * 3, labels * 3), tmp_path).read_text(encoding="utf-8")
    assert page.count("<script") == page.count("</script") == 3


def test_a_local_copy_has_only_what_a_student_needs_and_can_make_another_site(copy, tmp_path):
    playground = Playground(hidden=[])
    assert "jsdelivr" not in write_site(playground, tmp_path / "one", pyodide=copy).read_text(encoding="utf-8")
    files = files_in(tmp_path / "one/pyodide")
    assert zipfile.ZipFile(io.BytesIO(files[WHEEL])).namelist() == ["numpy/__init__.py"]
    entry = {"file_name": WHEEL, "version": pyodide.CDN_NUMPY, "sha256": hashlib.sha256(files[WHEEL]).hexdigest()}
    assert json.loads(files["pyodide-lock.json"])["packages"] == {"numpy": entry}
    write_site(playground, tmp_path / "two", pyodide=tmp_path / "one")
    assert files_in(tmp_path / "two") == files_in(tmp_path / "one")


@pytest.mark.parametrize("name", [*pyodide.SIZES, WHEEL])
def test_each_file_of_a_local_copy_is_checked(name, copy):
    whole = (copy / name).read_bytes()
    for content in (whole[: len(whole) // 2], b"", b"<html>Log in</html>"):
        (copy / name).write_bytes(content)
        with pytest.raises(tf.Error, match=f"{name} is damaged"):
            pyodide.local_copy(copy)
    (copy / name).unlink()
    with pytest.raises(tf.Error, match="is missing"):
        pyodide.local_copy(copy)


def test_the_manual_gives_the_commands_for_the_pinned_version():
    manual = (ROOT / "docs/playground-site.md").read_text(encoding="utf-8")
    assert all(" ".join(command) in manual for command in pyodide.commands("copy"))


def test_another_version_of_pyodide_is_refused(copy):
    (copy / "pyodide.mjs").write_text('const version = "0.29.5"; export { version };')
    with pytest.raises(tf.Error, match=f"not for Pyodide {pyodide.VERSION}"):
        pyodide.local_copy(copy)


def test_offline_downloads_each_file_once_and_keeps_none_that_is_damaged(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(Host(copy)) as cdn:
        monkeypatch.setattr(pyodide, "CDN", cdn.url)
        for fault, cause in [("missing", "cannot download.*404"), ("cut", "damaged"), ("page", "damaged")]:
            cdn.faults = {WHEEL: fault}
            with pytest.raises(tf.Error, match=f"{cause}.*--pyodide DIR"):
                pyodide.downloaded_copy()
        cdn.faults = {}
        assert pyodide.downloaded_copy() == pyodide.local_copy(copy)
        assert main(["playground", str(tmp_path / "site"), "--offline"]) == 0
        assert cdn.asked == [*pyodide.SIZES, *[WHEEL] * 4]
    assert files_in(tmp_path / "site/pyodide") == pyodide.local_copy(copy)


def test_the_server_gives_the_site_and_nothing_else():
    with serving(loopback_server({"index.html": b"page", "playground/view.js": b"code"})) as server:
        address = "http://{}:{}/".format(*server.server_address)
        assert address.startswith("http://127.0.0.1:") and get(address + "?data=moons").read() == b"page"
        assert "javascript" in get(address + "playground/view.js?1").headers["Content-Type"]
        with pytest.raises(HTTPError, match="404"):
            get(address + "pyproject.toml")
        with pytest.raises(tf.Error, match="choose another"):
            loopback_server({}, server.server_port)


@pytest.mark.slow
def test_the_command_alone_opens_a_browser_and_ends_on_ctrl_c():
    script = """
import _thread, signal, sys, urllib.request, webbrowser
from tests.pyodide.running import ROOT
from tfmini.cli import main

def browser(address):
    print(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).read(15))
    _thread.interrupt_main()

signal.signal(signal.SIGINT, signal.default_int_handler)
webbrowser.open = browser
sys.exit(main(["playground"]))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stderr) == (0, "")
    assert "http://127.0.0.1:" in run.stdout and "<!doctype html>" in run.stdout
