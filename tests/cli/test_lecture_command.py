import html
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tfmini as tf
from tfmini.cli import main

WITHOUT_EXTRAS = """
import runpy, sys
sys.modules.update(dict.fromkeys(["matplotlib", "typst", "llvmlite", "scipy", "onnx", "pandas", "sklearn"]))
runpy.run_module("tfmini", run_name="__main__")
"""


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """The command's run, and its folder, where only the required libraries can be imported."""
    folder = tmp_path_factory.mktemp("lecture") / "new" / "out"
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS, "lecture", folder], capture_output=True, text=True)
    return done, folder


def linked(folder):
    return set(re.findall(r'(?:src|href)="([^"#]+)"', (folder / "index.html").read_text(encoding="utf-8")))


def test_it_prints_the_lectures_results(bare):
    done, _ = bare
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"Total +9", done.stdout)
    assert "z = -10, a = 4.5398e-05" in done.stdout
    assert re.findall(r"\d XOR \d = \d", done.stdout) == ["0 XOR 0 = 0", "0 XOR 1 = 1", "1 XOR 0 = 1", "1 XOR 1 = 0"]


def test_it_says_that_the_plots_need_matplotlib(bare):
    done, folder = bare
    assert "Plots left out" in done.stdout
    assert "matplotlib" in (folder / "index.html").read_text(encoding="utf-8")


def test_the_page_shows_every_file(bare):
    _, folder = bare
    assert linked(folder) == {path.name for path in folder.iterdir()} - {"index.html"}
    assert {"op-graph.svg", "neuron.svg", "neuron-worked.svg", "network.svg", "notes-network.svg"} <= linked(folder)


def snippets(folder):
    page = (folder / "index.html").read_text(encoding="utf-8")
    found = re.findall(r'<figure id="([^"]+)".*?<code>([^<]*)', page, re.DOTALL)
    return {name: html.unescape(code) for name, code in found}


def paste(code):
    with tf.Graph().as_default():
        exec(code, {})


def test_a_snippet_has_the_setup_that_it_needs_and_no_other(bare, tmp_path, monkeypatch):
    _, folder = bare
    monkeypatch.chdir(tmp_path)
    code = snippets(folder)
    assert "net.fit" in code["xor-worked"] and "net.fit" not in code["notes-network"]
    assert "numpy" not in code["receptive-field"] and not any("print(" in one for one in code.values())
    for file in ("xor-worked.svg", "backward-step.svg", "layer-first.svg", "neuron-steps.html"):
        paste(code[Path(file).stem])
        assert Path(file).read_bytes() == (folder / file).read_bytes()


@pytest.mark.slow
def test_every_snippet_runs_alone_and_saves_its_figure(tmp_path, monkeypatch):
    from matplotlib import pyplot

    folder = tmp_path / "gallery"
    assert main(["lecture", str(folder)]) == 0
    monkeypatch.chdir(tmp_path)
    for name, code in snippets(folder).items():
        with pyplot.rc_context({"svg.hashsalt": "tfmini", "savefig.dpi": 200}):
            paste(code)
        pyplot.close("all")
        (saved,) = tmp_path.glob(f"{name}.*")
        undated = [re.sub(rb" *<dc:date>.*\n", b"", file.read_bytes()) for file in (saved, folder / saved.name)]
        assert undated[0] == undated[1], name
    assert len(snippets(folder)) == len(list(folder.glob("*.svg"))) > 100


def test_a_format_without_its_extra_stops_before_anything_is_written(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    assert main(["lecture", str(tmp_path / "out"), "--also", "tex", "png"]) == 1
    out, err = capsys.readouterr()
    assert "--also png" in err and ".[export]" in err and not out and not list(tmp_path.iterdir())


@pytest.mark.browser
def test_search_open_and_copy(bare, chromium):
    _, folder = bare
    with chromium.new_context(permissions=["clipboard-read"]) as context:
        page = context.new_page()
        page.goto((folder / "index.html").as_uri())
        assert page.evaluate("document.body.scrollHeight") < 8000
        page.get_by_role("searchbox").fill("3-4-4-3 HIDDEN layers")
        assert page.locator("#card-network-hidden-marked").is_visible() and page.locator("li:visible").count() < 5
        page.click("#card-network-hidden-marked")
        page.keyboard.press("ArrowRight")
        page.get_by_role("button", name="Copy the code").click()
        assert page.evaluate("navigator.clipboard.readText()") == snippets(folder)["network-output-marked"]
        page.keyboard.press("Escape")
        assert page.locator("figure:visible").count() == 0
        page.set_viewport_size({"width": 390, "height": 760})
        assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.slow
def test_only_writes_the_figures_named(tmp_path, capsys):
    assert main(["lecture", str(tmp_path), "--only", "neuron", "elsewhere/op-graph.svg"]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"neuron.svg", "op-graph.svg"}
    assert main(["lecture", str(tmp_path), "--only", "neurone"]) == 1
    assert "'neurone'" in capsys.readouterr().err


def test_a_file_is_not_taken_for_the_folder(tmp_path, capsys):
    (tmp_path / "notes").write_text("precious")
    assert main(["lecture", str(tmp_path / "notes")]) == 1
    assert "is a file" in capsys.readouterr().err
    assert (tmp_path / "notes").read_text() == "precious"


@pytest.mark.slow
def test_with_extras_it_adds_plots_and_formats(tmp_path):
    assert main(["lecture", str(tmp_path), "--also", "png", "pdf", "tex", "dot"]) == 0
    assert {"sigmoid.svg", "cost-raw.png", "regularization.pdf", "network.tex", "op-graph.dot"} <= linked(tmp_path)
    assert all((tmp_path / name).stat().st_size for name in linked(tmp_path))


@pytest.mark.parametrize("name", ["index.html", "neuron.svg"])
def test_it_overwrites_its_own_files_and_no_others(name, tmp_path, capsys, monkeypatch):
    script, out = tmp_path / "script.py", tmp_path / "out"
    script.write_text("# %%\nimport tfmini as tf\n# %% neuron: A neuron\ntf.draw.neurons([2, 1])\n")
    monkeypatch.setattr("tfmini.cli.lecture.SCRIPTS", [script])
    out.mkdir()
    (out / name).write_text("precious")
    assert main(["lecture", str(out)]) == 1
    assert name in capsys.readouterr().err
    assert {path.name: path.read_text() for path in out.iterdir()} == {name: "precious"}
    assert main(["lecture", str(out), "--force"]) == main(["lecture", str(out)]) == 0
    script.write_text(script.read_text().replace("[2, 1]", "[3, 1]"))
    assert main(["lecture", str(out)]) == 0 and "3 inputs" in (out / "neuron.svg").read_text(encoding="utf-8")
    ours = (out / name).read_bytes()
    for edited in (ours + b"my notes", ours.replace(b"neuron", b"unit", 1)):
        (out / name).write_bytes(edited)
        assert main(["lecture", str(out)]) == 1 and (out / name).read_bytes() == edited
