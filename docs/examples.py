"""Run the manual's examples. As a program, it redraws docs/figures from them: `python docs/examples.py [PAGE ...]`.

A page's Python blocks are one program. Each picture that the page shows is a file that this program saves.
"""

import re
import runpy
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import matplotlib
from matplotlib import pyplot

import tfmini as tf

ROOT = Path(__file__).resolve().parent.parent
FIGURES = ROOT / "docs" / "figures"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def program(page: Path) -> str:
    """The page's Python blocks as one program, each line where it is in the page."""
    parts = re.split(r"^```python\n(.*?)^```$", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)
    return "".join("\n" + part if at % 2 else "\n" * part.count("\n") for at, part in enumerate(parts))


def pictures(page: Path) -> set[str]:
    """The drawings and players of docs/figures that the page shows. A screenshot, which is a PNG, is not among them."""
    return set(re.findall(r"figures/([\w-]+\.(?:svg|html))", page.read_text(encoding="utf-8")))


def run(page: Path, folder: Path) -> None:
    """Run the page's program in `folder`, which gets the files that it saves."""
    script = folder / f"{page.stem}_examples.py"
    script.write_text(program(page), encoding="utf-8")
    matplotlib.use("agg")
    with chdir(folder), tf.Graph().as_default(), matplotlib.rc_context({"svg.hashsalt": "tfmini"}):
        runpy.run_path(str(script))
    pyplot.close("all")


def redraw(page: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run(page, Path(folder))
        for name in pictures(page):
            # Without its date, an unchanged plot is an unchanged file.
            (FIGURES / name).write_bytes(re.sub(rb" *<dc:date>.*</dc:date>\s", b"", Path(folder, name).read_bytes()))


if __name__ == "__main__":
    for page in filter(pictures, [Path(name).resolve() for name in sys.argv[1:]] or PAGES):
        redraw(page)
