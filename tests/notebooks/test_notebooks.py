"""The notebooks as they are stored."""

import ast
import builtins
import itertools
import json
import re
import symtable

import pytest
import rebuild

REBUILD = "run `python notebooks/rebuild.py` with this lesson's number"


def test_it_opens_with_what_it_teaches_and_what_to_install(lesson, cells):
    assert cells[0]["source"].startswith(f"# {int(lesson.name[:2])}. ") and "You will learn" in cells[0]["source"]
    assert cells[1]["source"] == rebuild.setup(cells), REBUILD


def test_it_links_to_no_file_beside_it(cells):
    text = "".join(cell["source"] for cell in cells if cell["cell_type"] == "markdown")
    assert not re.findall(r"\]\(([\w./-]+)\)|<img", text)


def test_the_contents_list_every_lesson():
    def opening(path):
        return "".join(json.loads(path.read_bytes())["cells"][0]["source"])

    text = opening(rebuild.CONTENTS)
    assert text == rebuild.contents({path.name: opening(path) for path in rebuild.LESSONS}), REBUILD
    assert re.findall(r"\]\((.*?\.ipynb)\)", text) == [path.name for path in rebuild.LESSONS]


def test_no_cell_was_edited_after_its_outputs_were_stored(stored, cells):
    assert stored["metadata"]["tfmini"]["fingerprint"] == rebuild.fingerprint(cells), REBUILD


def test_it_is_stored_small_with_the_outputs_of_one_clean_run(lesson, cells):
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert lesson.stat().st_size < 400_000
    for cell in code:
        for output in cell["outputs"]:
            assert output["output_type"] != "error" and output.get("name") != "stderr", output
            words = "".join(output.get("text") or output["data"].get("text/plain", ""))
            assert not re.search(r"/(tmp|home|Users|work)/|site-packages| at 0x|\d\d:\d\d|No error this time", words)
        printed = "".join(line for output in cell["outputs"] for line in output.get("text", ()))
        assert all(len(line) <= 100 for line in printed.splitlines()), "Jupyter would break this in mid-word"
        if re.search(r"sliders\(|tf\.playground\(", cell["source"]):
            assert re.search("<img|<svg", "".join(cell["outputs"][-1]["data"]["text/html"]))


def assigned(source):
    return {one.get_name() for one in symtable.symtable(source, "cell", "exec").get_symbols() if one.is_assigned()}


def borrowed(source, cells):
    """The global names that some code reads, and that neither it nor an import of the lesson has given a value."""
    lesson = symtable.symtable("\n".join(rebuild.code_of(cells)), "lesson", "exec")
    imported = {one.get_name() for one in lesson.get_symbols() if one.is_imported()}
    tables = [symtable.symtable(source, "cell", "exec")]
    for table in tables:
        tables.extend(table.get_children())
    read = {one.get_name() for table in tables for one in table.get_symbols() if one.is_global()}
    return read - imported - assigned(source) - set(dir(builtins))


def test_a_slider_reads_no_name_that_a_student_might_reuse(cells):
    module = ast.parse("\n".join(rebuild.code_of(cells)))
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    for call in ast.walk(module):
        if isinstance(call, ast.Call) and getattr(call.func, "id", None) == "sliders":
            draw = functions[call.args[0].id] if isinstance(call.args[0], ast.Name) else call.args[0]
            draw.args.defaults, draw.args.kw_defaults = [], [None] * len(draw.args.kwonlyargs)  # these are read at once
            assert borrowed(ast.unparse(draw), cells) == set()


def test_the_exercises_and_the_lesson_share_no_names(cells):
    (start,) = (at for at, cell in enumerate(cells) if cell["source"].startswith("## Exercises"))
    taught = assigned("\n".join(rebuild.code_of(cells[:start])))
    for source in rebuild.code_of(cells[start:]):
        assert borrowed(source, cells) == set(), source
        assert assigned(source) & taught <= {"_"}, source


def test_the_tour_quotes_only_lines_that_its_listings_have():
    pytest.importorskip("pygments")
    cells = json.loads(rebuild.LESSONS[-1].read_bytes())["cells"]
    assert "Inside tfmini" in "".join(cells[0]["source"])
    names, quoted = {}, 0
    exec("".join(cells[2]["source"]), names)
    for before, cell in itertools.pairwise(cells):
        if "".join(cell["source"]).startswith("show_source(") and before["cell_type"] == "markdown":
            listing = eval("".join(cell["source"]), names).code
            for quote in re.findall(r"`([^`]+)`", "".join(before["source"])):
                if not quote.startswith("tf.") and quote not in ("w * x", "*"):  # those are the student's own code
                    assert quote.partition("...")[0] in listing
                    quoted += 1
    assert quoted > 10
