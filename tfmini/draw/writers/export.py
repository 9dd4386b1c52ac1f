"""Writing a figure to a file, in the format that the file's ending names."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from tfmini.draw.scene import Scene
from tfmini.draw.text.fonts import is_in_every_font
from tfmini.draw.themes import Theme
from tfmini.draw.writers.svg import to_svg
from tfmini.errors import ArgumentError, MissingExtraError
from tfmini.extras import require
from tfmini.io.atomic import FilePath, replacing

ENDINGS = (".svg", ".png", ".pdf", ".tex", ".dot", ".pptx", ".html", ".gif")
_PIXELS_PER_POINT = 3
_LONGEST_SIDE = 12_000  # pixels
# Typst renders SVG with no system library, and brings its own mathematical font.
_PAGES = b"""
#set document(title: sys.inputs.title, date: none)
#for (svg, width, bookmark) in json(bytes(sys.inputs.pages)) {
  page(width: auto, height: auto, margin: 0pt, fill: none, {
    if bookmark != "" { place(hide(heading(bookmark))) }
    image(bytes(svg), format: "svg", width: width * 1pt)
  })
}
"""


def write(scene: Scene, theme: Theme, path: FilePath) -> None:
    write_file(Path(path), render(scene, theme, Path(path)))


def write_file(path: Path, content: str | bytes) -> None:
    path.expanduser().parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_numbered(path: Path, contents: Sequence[str | bytes]) -> None:
    """For run.svg: run-01.svg, run-02.svg and so on."""
    digits = max(2, len(str(len(contents))))
    for count, content in enumerate(contents, 1):
        write_file(path.with_stem(f"{path.stem}-{count:0{digits}}"), content)


def render(scene: Scene, theme: Theme, path: Path) -> str | bytes:
    """What a file at `path` would hold."""
    match ending := path.suffix.lower():
        case ".svg":
            return to_svg(scene, theme)
        case ".png" | ".pdf":
            page = scene.page
            density = min(_PIXELS_PER_POINT, _LONGEST_SIDE / max(page.width, page.height))
            return through_typst([(to_svg(scene, theme), page.width, "")], ending, scene.title, density)[0]
        case ".tex":
            from tfmini.draw.writers.tikz import to_tikz

            return to_tikz(scene, theme)
        case ".dot":
            from tfmini.draw.writers.dot import to_dot

            return to_dot(scene, theme)
    raise ArgumentError(f"cannot tell the format of {str(path)!r}: end its name in one of {', '.join(ENDINGS)}")


def through_typst(pages: Sequence[tuple[str, float, str]], ending: str, title: str, density: float = 1) -> list[bytes]:
    """One PDF file, or a PNG file for each page, of `density` pixels a point. A page is (SVG, width, bookmark)."""
    typst = require("typst", "export", f"Saving a {ending} file")
    inputs = {"pages": json.dumps(pages), "title": title}
    unusual = {one: (svg, width, "") for svg, width, _ in pages for one in set(svg) if not is_in_every_font(one)}
    if unusual:
        try:  # Typst draws a box for a character that no font has, except in PDF/A, where that is an error
            probe = {"pages": json.dumps([*dict.fromkeys(unusual.values())])}
            typst.compile(_PAGES, format="pdf", pdf_standards=["a-2b"], sys_inputs=inputs | probe)
        except typst.TypstError as error:
            if missing := re.search(r"the text `(.+?)` could not be displayed", str(error)):
                raise MissingExtraError(
                    f"no font on this machine has the character {missing[1]}, so the file would show a box for it. "
                    "Install a font that has it, such as one of Noto's, or save a figure as .svg"
                ) from None
    files = typst.compile(_PAGES, format=ending[1:], ppi=72 * density, sys_inputs=inputs)
    return files if isinstance(files, list) else [files]
