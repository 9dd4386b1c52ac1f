"""Work through the lectures' examples, and write all their figures with a gallery page."""

import argparse
import io
from pathlib import Path
from typing import Any

from tfmini.cli.cells import SCRIPTS, Cell, heading, run_cells
from tfmini.cli.gallery_page import page
from tfmini.errors import ArgumentError, MissingExtraError
from tfmini.extras import require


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
    parser.add_argument("--force", action="store_true", help="also overwrite files that this command did not write")


def run(arguments: argparse.Namespace) -> None:
    from tfmini.draw.writers.export import write_file
    from tfmini.draw.writers.folder import write_folder

    folder: Path = arguments.out.expanduser()
    if folder.exists() and not folder.is_dir():
        raise ArgumentError(f"{folder} is a file; give a folder to write the figures to")
    if typeset := [ending for ending in arguments.also if ending in ("png", "pdf")]:
        require("typst", "export", f"--also {typeset[0]}")
    only = arguments.only and [path.stem for path in arguments.only]
    chapters = {script: list(run_cells(script, only)) if only else _run(script) for script in SCRIPTS}
    cells = [cell for chapter in chapters.values() if not isinstance(chapter, str) for cell in chapter]
    figures = {cell.name: cell for cell in cells if cell.name}
    for name in only or ():
        if name not in figures:
            raise ArgumentError(f"no figure is called {name!r}; without --only, index.html lists them all")
    names = {name: _file_names(cell, arguments.also, with_thumbnail=not only) for name, cell in figures.items()}
    files = {file: _render(cell.result, Path(file)) for name, cell in figures.items() for file in names[name]}
    if only:
        for name, content in files.items():
            write_file(folder / name, content)
    else:
        write_folder(folder, files | {"index.html": page(chapters, names).encode()}, arguments.force)
        print(*(cell.printed for cell in cells), sep="", end="")
        print(f"Wrote {len(figures)} figures. Open {folder / 'index.html'}")


def _run(script: Path) -> list[Cell] | str:
    """The script's cells, or a notice of the library that it lacks."""
    try:
        return list(run_cells(script))
    except MissingExtraError as error:
        print(notice := f"{heading(script)} left out: {error}")
        return notice


def _file_names(cell: Cell, also: list[str], with_thumbnail: bool) -> list[str]:
    """The files for what the cell made, first the one to show."""
    from tfmini.draw.figure import Figure
    from tfmini.draw.player import Player

    formats = also if isinstance(cell.result, Figure) else [one for one in also if one in ("png", "pdf")]
    endings = ["html", *["svg"] * with_thumbnail] if isinstance(cell.result, Player) else ["svg", *formats]
    return [f"{cell.name}.{ending}" for ending in endings]


def _render(result: Any, path: Path) -> bytes:
    from tfmini.draw.figure import Figure
    from tfmini.draw.player import Player
    from tfmini.draw.themes import theme_named
    from tfmini.draw.writers.export import render

    if isinstance(result, Figure):
        content = render(result.scene, theme_named(result.theme), path)
        return content.encode() if isinstance(content, str) else content
    if isinstance(result, Player):
        return (result.html if path.suffix == ".html" else result.frames[len(result.frames) // 2].svg).encode()
    return _plot_as_bytes(result, path.suffix)


def _plot_as_bytes(axes: Any, ending: str) -> bytes:
    """With no date and no random ids, so that the same plot gives the same bytes."""
    import numpy as np
    from matplotlib import pyplot

    figure = np.ravel(axes)[0].figure
    file, undated = io.BytesIO(), {"CreationDate" if ending == ".pdf" else "Date": None}
    with pyplot.rc_context({"svg.hashsalt": "tfmini"}):
        figure.savefig(file, format=ending[1:], dpi=200, metadata=undated)
    pyplot.close(figure)
    return file.getvalue()
