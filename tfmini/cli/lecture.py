"""Work through the lectures' examples, and write all their figures with a gallery page."""

import argparse
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from tfmini.cli.cells import SCRIPTS, Cell, heading, run_cells
from tfmini.errors import ArgumentError, MissingExtraError

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>The lecture's figures</title>
<style>
body {{ font: 16px/1.5 Arial, Helvetica, sans-serif; color: #344C5E; background: white; max-width: 60rem;
        margin: 2rem auto; padding: 0 1rem }}
h2 {{ margin-top: 3rem; border-bottom: 2px solid #9AB803 }}
a {{ color: #984B20 }}
figure {{ margin: 2.5rem 0 }}
figcaption a {{ margin-left: 0.5rem; font-size: 0.85em }}
img {{ display: block; max-width: 100%; margin: 0.75rem auto }}
iframe {{ width: 100%; height: 36rem; border: 0 }}
pre {{ background: #F5F8F8; padding: 0.75rem 1rem; overflow-x: auto; font-size: 0.85rem }}
pre.printed {{ background: none; border-left: 3px solid #9AB803 }}
</style>
<h1>The lecture's figures</h1>
<p>Each figure was made from a graph by the code under it. The code of a section runs from top to bottom.</p>
<nav><ol>{contents}</ol></nav>
{sections}
</html>
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder to write to")
    parser.add_argument(
        "--also",
        nargs="+",
        default=[],
        choices=["png", "pdf", "tex", "dot"],
        help="formats to write each diagram in, besides SVG",
    )
    parser.add_argument("--only", nargs="+", type=Path, metavar="NAME", help="write just these figures, and no page")


def run(arguments: argparse.Namespace) -> None:
    folder: Path = arguments.out
    if folder.exists() and not folder.is_dir():
        raise ArgumentError(f"{folder} is a file; give a folder to write the figures to")
    folder.mkdir(parents=True, exist_ok=True)
    chapters = {script: _run(script) for script in SCRIPTS}
    cells = [cell for chapter in chapters.values() if not isinstance(chapter, str) for cell in chapter]
    if arguments.only:
        named = {cell.name: cell for cell in cells}
        for path in arguments.only:
            if path.stem not in named:
                raise ArgumentError(f"no figure is called {path.stem!r}; without --only, index.html lists them all")
            _save(named[path.stem], folder, arguments.also)
        return
    contents, sections = [], []
    for script, chapter in chapters.items():
        title = escape(heading(script))
        contents.append(f'<li><a href="#{script.stem}">{title}</a></li>')
        sections.append(f'<h2 id="{script.stem}">{title}</h2>')
        if isinstance(chapter, str):
            sections.append(f"<p>{escape(chapter)}</p>")
        else:
            print(*(cell.printed for cell in chapter), sep="", end="")
            sections += [_entry(cell, _save(cell, folder, arguments.also)) for cell in chapter]
    page = _PAGE.format(contents="".join(contents), sections="\n".join(sections))
    (folder / "index.html").write_text(page, encoding="utf-8")
    print(f"Wrote {sum(cell.name is not None for cell in cells)} figures. Open {folder / 'index.html'}")


def _run(script: Path) -> list[Cell] | str:
    """The script's cells, or a notice of the library that it lacks."""
    try:
        return list(run_cells(script))
    except MissingExtraError as error:
        print(notice := f"{heading(script)} left out: {error}")
        return notice


def _save(cell: Cell, folder: Path, also: list[str]) -> list[str]:
    """Write what the cell made. Returns the names of the files, first the one to show."""
    if cell.name is None:
        return []
    from tfmini.draw.figure import Figure
    from tfmini.draw.player import Player

    save: Callable[[Path], None]
    if isinstance(cell.result, Player):
        save, endings = cell.result.save, ["html"]
    elif isinstance(cell.result, Figure):
        save, endings = cell.result.save, ["svg", *also]
    else:
        save, endings = partial(_save_plot, cell.result), ["svg", *(one for one in also if one in ("png", "pdf"))]
    for ending in endings:
        save(folder / f"{cell.name}.{ending}")
    return [f"{cell.name}.{ending}" for ending in endings]


def _save_plot(axes: Any, path: Path) -> None:
    """With no date and no random ids, so that the same plot gives the same bytes."""
    from matplotlib import pyplot

    with pyplot.rc_context({"svg.hashsalt": "tfmini"}):
        axes.figure.savefig(path, dpi=200, metadata={"CreationDate" if path.suffix == ".pdf" else "Date": None})
    pyplot.close(axes.figure)


def _entry(cell: Cell, files: list[str]) -> str:
    code = f"<pre><code>{escape(cell.code)}</code></pre>"
    if cell.printed:
        code += f'\n<pre class="printed"><samp>{escape(cell.printed)}</samp></pre>'
    if not files:
        return code
    title, shown = escape(cell.title or ""), files[0]
    links = " ".join(f'<a href="{name}">{name}</a>' for name in files)
    picture = f'<img src="{shown}" alt="{title}">'
    if shown.endswith(".html"):
        picture = f'<iframe src="{shown}" title="{title}"></iframe>'
    return f'<figure id="{cell.name}">\n<figcaption><b>{title}</b> {links}</figcaption>\n{picture}\n{code}\n</figure>'
