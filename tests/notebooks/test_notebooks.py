"""The notebooks as they are stored, and as they run."""

import copy
import json
import re

import pytest


def outputs(cells):
    return [output for cell in cells for output in cell.get("outputs", ())]


def assert_clean(cells):
    for output in outputs(cells):
        assert output["output_type"] != "error" and output.get("name") != "stderr", output
        assert "No error this time" not in "".join(output.get("text", ""))


def test_it_opens_with_what_it_teaches_and_links_to_no_file_beside_it(path, cells):
    assert cells[0]["source"].startswith(f"# {int(path.name[:2])}. ") and "You will learn" in cells[0]["source"]
    assert not re.findall(r"\]\(([\w./-]+)\)", "".join(c["source"] for c in cells if c["cell_type"] == "markdown"))


def test_it_is_stored_small_with_the_outputs_of_one_clean_run(path, cells):
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert path.stat().st_size < 400_000
    assert_clean(cells)
    words = json.dumps([[output.get("text"), output.get("data", {}).get("text/plain")] for output in outputs(cells)])
    assert not re.search(r"/(tmp|home|Users|work)/|site-packages| at 0x|\d\d:\d\d", words)
    for cell in code:
        if "sliders(" in cell["source"]:
            assert [set(output["data"]) for output in cell["outputs"]] == [{"image/png", "text/plain"}]


@pytest.mark.slow
def test_it_runs_with_every_cell_twice_and_then_backwards(path):
    import nbformat
    import rebuild

    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    again = [copy.deepcopy(cell) for cell in code for _ in range(2)] + copy.deepcopy(code[::-1])
    notebook.cells = again
    rebuild.execute(notebook)
    assert_clean(again)
    for cell, stored in zip(again[1 : 2 * len(code) : 2], code, strict=True):
        assert [one.output_type for one in cell.outputs] == [one.output_type for one in stored.outputs], cell.source
    printed = "".join(output.get("text", "") for output in outputs(again))
    assert "the same predictions: False" not in printed


def test_the_tour_quotes_only_lines_that_its_listings_have():
    pytest.importorskip("IPython")
    import tfmini as tf
    from tfmini.autodiff.reverse import backpropagate
    from tfmini.course import show_source
    from tfmini.runtime.interpreter import interpret

    for function, quotes in {
        tf.topological_order: ["stack", "order[", "opened"],
        interpret: ["arrays = ", "values[node] = apply("],
        backpropagate: ["seed(y)", "reversed(order)", "reduce(add, ", "rule(node, "],
    }.items():
        assert [quote for quote in quotes if quote not in show_source(function).data] == []


def test_a_slider_redraws_its_picture_and_shows_a_failure(monkeypatch):
    widgets = pytest.importorskip("ipywidgets")
    import tfmini as tf
    from tfmini.course import sliders

    boxes, make_box = [], widgets.VBox
    monkeypatch.setattr(widgets, "VBox", lambda parts: boxes.append(parts) or make_box(parts))
    monkeypatch.setenv("MPLBACKEND", "agg")
    sliders(lambda reach=2: tf.plot.activation(reach=reach), reach=[-1, 2, 5])
    ((slider, image, fault),) = boxes
    first = bytes(image.value)
    slider.value = 5
    assert first.startswith(b"\x89PNG") and bytes(image.value) != first
    slider.value = -1
    assert "reach must be" in fault.value
    slider.value = 2
    assert (bytes(image.value), fault.value) == (first, "")
