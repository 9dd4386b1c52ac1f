"""Run the notebooks afresh and store their outputs: `python notebooks/rebuild.py`, or name some, as in `... 02 07`.

This also writes what follows from the lessons themselves: the setup cell of each, and the contents notebook.
"""

import base64
import hashlib
import io
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent
CONTENTS = FOLDER / "00-contents.ipynb"
LESSONS = [path for path in sorted(FOLDER.glob("[0-9][0-9]-*.ipynb")) if path != CONTENTS]
WIDGET = "application/vnd.jupyter.widget-view+json"

# Each of tfmini's extras, and the code that needs it.
_SIGNS = {
    "plots": r"matplotlib|tf\.plot\.",
    "playground": r"sliders\(|tf\.playground\(",
    "sklearn": r"sklearn",
    "onnx": r"onnx",
}
_SETUP = """\
# If tfmini is missing, as in Colab, take the # from one of the two %pip lines, and put
# in the path or the git address that you were given. Never install it by its name alone:
# `tfmini` on PyPI is another project.
# %pip install "PATH{extras}"
# %pip install "tfmini{extras} @ git+ADDRESS"
"""
_INTRODUCTION = """\
# Neural networks from the graph up

These lessons lead from one formula to networks that read pictures and sentences, and then into the engine that ran \
them. You need some Python and NumPy, matrix products, and (from lesson 5) derivatives.

- **Run each cell** with Shift+Enter, change it, and run it again. Sliders and playgrounds show a still picture until \
you do. Each lesson stands alone, and runs offline.
- **Each lesson ends with three exercises.** Replace each `...` and run the cell. `check` says whether you are right \
and, if not, what to try next.
- **If a cell that worked now fails,** one of its names has probably been given to something else. Choose *Restart \
Kernel and Run All Cells* from the Kernel menu.

## Lessons
"""

Cells = Iterable[Mapping[str, Any]]


def code_of(cells: Cells) -> list[str]:
    return [cell["source"] for cell in cells if cell["cell_type"] == "code"]


def fingerprint(cells: Cells) -> str:
    """It is stored with the outputs, and changes with any edit to the code that made them."""
    return hashlib.sha256("\0".join(code_of(cells)).encode()).hexdigest()[:16]


def setup(cells: Cells) -> str:
    """A lesson's first code cell, which tells how to install what the others use."""
    code = "\n".join(code_of(cell for cell in cells if "setup" not in cell["metadata"].get("tags", ())))
    extras = [extra for extra, sign in _SIGNS.items() if re.search(sign, code)]
    advice = _SETUP.format(extras=f"[{','.join(extras)}]" if extras else "")
    quoted = ", ".join(f'"{extra}"' for extra in extras)
    return f"{advice}from tfmini.course import needs\n\nneeds({quoted})" + ("" if extras else "  # no extras")


def contents(openings: Mapping[str, str]) -> str:
    """The text of the contents notebook, from each lesson's file name and first cell."""
    entries = []
    for name, opening in openings.items():
        title = opening.splitlines()[0].removeprefix("# ")
        aims = re.findall(r"^- (.*)", opening.partition("You will learn")[2], re.MULTILINE)
        entries.append(f"**[{title}]({name})**<br>\nYou will learn {' '.join(aims)}")
    return "\n\n".join([_INTRODUCTION.rstrip(), *entries])


def execute(notebook: Any, **options: Any) -> None:
    """Run every cell in a new kernel, in an empty folder that is thrown away with whatever the notebook saves."""
    from nbclient import NotebookClient

    with tempfile.TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        options = {"record_timing": False, "store_widget_state": False, "coalesce_streams": True} | options
        # A backend that the shell has chosen would leave the plots out of the outputs.
        environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
        NotebookClient(notebook, timeout=600, resources=resources, **options).execute(env=environment)


def tidy(cells: Any) -> None:
    """Keep what a reader without a kernel can see, in few bytes that are the same after each run."""
    for cell in cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if WIDGET not in output.get("data", {})]
            for data in (output.data for output in cell.outputs if "data" in output):
                if "image/png" in data:
                    data["image/png"] = _with_palette(data["image/png"])
                if "tfmini-still-" in data.get("text/html", ""):
                    data["text/html"] = _still_alone(data["text/html"])


def _still_alone(html: str) -> str:
    """A widget's still, without the style and the class that tie it to one run's widget."""
    html = re.sub(r'^<style>.*?</style><div class="tfmini-still-\w+">', "<div>", html, flags=re.DOTALL)
    return re.sub(r"(?<=data:image/png;base64,)[\w+/=]+", lambda png: _with_palette(png[0]), html)


def _with_palette(png: str) -> str:
    from PIL import Image

    file = io.BytesIO()
    image = Image.open(io.BytesIO(base64.b64decode(png)))
    if image.mode == "RGBA" and image.getextrema()[3][0] < 255:  # it needs its transparency
        return png
    image = image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE)
    image.save(file, "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def main(prefixes: list[str]) -> None:
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    paths = [path for path in [CONTENTS, *LESSONS] if path.name.startswith(tuple(prefixes or [""]))]
    if not paths:
        sys.exit(f"no notebook's name starts with {' or '.join(prefixes)}")
    metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
    text = contents({path.name: nbformat.read(path, 4).cells[0].source for path in LESSONS})
    nbformat.write(new_notebook(cells=[new_markdown_cell(text, id="contents")], metadata=metadata), CONTENTS)

    for path in sorted(set(paths) - {CONTENTS}):
        notebook = nbformat.read(path, 4)
        opening, *rest = (cell for cell in notebook.cells if "setup" not in cell.metadata.get("tags", ()))
        notebook.cells = [opening, new_code_cell(setup(rest), id="setup", metadata={"tags": ["setup"]}), *rest]
        execute(notebook)
        tidy(notebook.cells)
        notebook.metadata = nbformat.from_dict(metadata | {"tfmini": {"fingerprint": fingerprint(notebook.cells)}})
        nbformat.write(notebook, path)
        print(f"{path.name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main(sys.argv[1:])
