"""Work through the lectures' examples, and write all their figures with a gallery page."""

import argparse
import io
import zlib
from html import escape
from pathlib import Path
from typing import Any

from tfmini.cli.cells import SCRIPTS, Cell, heading, run_cells
from tfmini.errors import ArgumentError, FileError, MissingExtraError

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
_CHECKSUMS = b"<!-- By these checksums, tfmini knows the files that it may overwrite.\n"  # ends the page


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
    from tfmini.draw.export import write_file

    folder: Path = arguments.out.expanduser()
    if folder.exists() and not folder.is_dir():
        raise ArgumentError(f"{folder} is a file; give a folder to write the figures to")
    chapters = {script: _run(script) for script in SCRIPTS}
    cells = [cell for chapter in chapters.values() if not isinstance(chapter, str) for cell in chapter]
    figures = {cell.name: cell for cell in cells if cell.name}
    for path in arguments.only or ():
        if path.stem not in figures:
            raise ArgumentError(f"no figure is called {path.stem!r}; without --only, index.html lists them all")
    chosen = [figures[path.stem] for path in arguments.only] if arguments.only else figures.values()
    files = {name: _render(cell.result, Path(name)) for cell in chosen for name in _file_names(cell, arguments.also)}
    if not arguments.only:
        files["index.html"] = _page(chapters, arguments.also).encode()
        if not arguments.force:
            _refuse_to_overwrite(folder, files)
        files["index.html"] += _CHECKSUMS + b"".join(_checksum(*file) for file in files.items()) + b"-->\n"
    for name, content in files.items():
        write_file(folder / name, content)
    if not arguments.only:
        print(*(cell.printed for cell in cells), sep="", end="")
        print(f"Wrote {len(figures)} figures. Open {folder / 'index.html'}")


def _refuse_to_overwrite(folder: Path, files: dict[str, bytes]) -> None:
    """A file may be replaced if it is as the last run left it, or as it would be anyway."""
    present = {name: (folder / name).read_bytes() for name in files if (folder / name).is_file()}
    page, _, rest = present.pop("index.html", b"").partition(_CHECKSUMS)
    checksums, _, added = rest.partition(b"-->\n")
    others = [
        name
        for name, content in {"index.html": page + added, **present}.items()
        if content not in (b"", files[name]) and _checksum(name, content) not in checksums
    ]
    if others:
        more = f" and {len(others) - 3} more" * (len(others) > 3)
        raise FileError(
            f"this would overwrite {', '.join(others[:3])}{more} in {folder}, which this command did not write, or "
            "which changed since. Nothing was written: choose another folder, or give --force"
        )


def _checksum(name: str, content: bytes) -> bytes:
    return f"{zlib.crc32(content):08x} {name}\n".encode()


def _page(chapters: dict[Path, list[Cell] | str], also: list[str]) -> str:
    contents, sections = [], []
    for script, chapter in chapters.items():
        title = escape(heading(script))
        contents.append(f'<li><a href="#{script.stem}">{title}</a></li>')
        sections.append(f'<h2 id="{script.stem}">{title}</h2>')
        if isinstance(chapter, str):
            sections.append(f"<p>{escape(chapter)}</p>")
        else:
            sections += [_entry(cell, _file_names(cell, also)) for cell in chapter]
    return _PAGE.format(contents="".join(contents), sections="\n".join(sections))


def _run(script: Path) -> list[Cell] | str:
    """The script's cells, or a notice of the library that it lacks."""
    try:
        return list(run_cells(script))
    except MissingExtraError as error:
        print(notice := f"{heading(script)} left out: {error}")
        return notice


def _file_names(cell: Cell, also: list[str]) -> list[str]:
    """The files for what the cell made, first the one to show."""
    from tfmini.draw.figure import Figure
    from tfmini.draw.player import Player

    formats = also if isinstance(cell.result, Figure) else [one for one in also if one in ("png", "pdf")]
    endings = ["html"] if isinstance(cell.result, Player) else ["svg", *formats]
    return [f"{cell.name}.{ending}" for ending in endings if cell.name]


def _render(result: Any, path: Path) -> bytes:
    from tfmini.draw.export import render
    from tfmini.draw.figure import Figure
    from tfmini.draw.themes import theme_named

    if isinstance(result, Figure):
        content = render(result.scene, theme_named(result.theme), path)
        return content.encode() if isinstance(content, str) else content
    return result.html.encode() if path.suffix == ".html" else _plot_as_bytes(result, path.suffix)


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
