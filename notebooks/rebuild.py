"""Run the notebooks afresh and store their outputs: `python notebooks/rebuild.py`, or name some, as in `... 02 07`."""

import base64
import io
import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

FOLDER = Path(__file__).resolve().parent


def execute(notebook: nbformat.NotebookNode) -> None:
    """Run every cell in a new kernel, in a folder that is thrown away with whatever the notebook saves."""
    with tempfile.TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        options = {"record_timing": False, "store_widget_state": False, "coalesce_streams": True}
        # A backend that the shell has chosen would leave the plots out of the outputs.
        environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
        NotebookClient(notebook, timeout=300, resources=resources, **options).execute(env=environment)


def tidy(notebook: nbformat.NotebookNode) -> None:
    """Keep what a reader without a kernel can see, in few bytes."""
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            data.pop("application/vnd.jupyter.widget-view+json", None)  # the still stays
            if "image/png" in data:
                data["image/png"] = _with_palette(data["image/png"])


def _with_palette(png: str) -> str:
    file = io.BytesIO()
    image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(file, "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def main(prefixes: list[str]) -> None:
    paths = [path for path in sorted(FOLDER.glob("*.ipynb")) if path.name.startswith(tuple(prefixes or [""]))]
    if not paths:
        sys.exit(f"no notebook's name starts with {' or '.join(prefixes)}")
    for path in paths:
        notebook = nbformat.read(path, 4)
        execute(notebook)
        tidy(notebook)
        nbformat.write(notebook, path)
        print(f"{path.name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main(sys.argv[1:])
