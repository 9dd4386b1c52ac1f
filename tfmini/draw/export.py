"""Writing a figure to a file, in the format that the file's ending names."""

import re
from pathlib import Path

from tfmini.draw.fonts import is_in_every_font
from tfmini.draw.scene import Scene
from tfmini.draw.svg import to_svg
from tfmini.draw.themes import Theme
from tfmini.errors import ArgumentError, MissingExtraError
from tfmini.extras import require
from tfmini.io.atomic import FilePath, replacing

ENDINGS = (".svg", ".png", ".pdf", ".tex", ".dot")
_PIXELS_PER_POINT = 3
_LONGEST_SIDE = 12_000  # pixels
# Typst renders SVG with no system library, and brings its own mathematical font.
_PAGE = b"""
#set document(title: sys.inputs.title, date: none)
#set page(width: auto, height: auto, margin: 0pt, fill: none)
#image(bytes(sys.inputs.svg), format: "svg", width: float(sys.inputs.width) * 1pt)
"""


def write(scene: Scene, theme: Theme, path: FilePath) -> None:
    write_file(Path(path), render(scene, theme, Path(path)))


def write_file(path: Path, content: str | bytes) -> None:
    path.expanduser().parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def render(scene: Scene, theme: Theme, path: Path) -> str | bytes:
    """What a file at `path` would hold."""
    match ending := path.suffix.lower():
        case ".svg":
            return to_svg(scene, theme)
        case ".png" | ".pdf":
            return _through_typst(scene, theme, ending)
        case ".tex":
            from tfmini.draw.tikz import to_tikz

            return to_tikz(scene, theme)
        case ".dot":
            from tfmini.draw.dot import to_dot

            return to_dot(scene, theme)
    raise ArgumentError(f"cannot tell the format of {str(path)!r}: end its name in one of {', '.join(ENDINGS)}")


def _through_typst(scene: Scene, theme: Theme, ending: str) -> bytes:
    typst = require("typst", "export", f"Saving a {ending} file")
    inputs = {"svg": to_svg(scene, theme), "title": scene.title, "width": str(scene.page.width)}
    if not is_in_every_font(inputs["svg"]):
        try:  # Typst draws a box for a character that no font has, except in PDF/A, where that is an error
            typst.compile(_PAGE, format="pdf", pdf_standards=["a-2b"], sys_inputs=inputs)
        except typst.TypstError as error:
            if missing := re.search(r"the text `(.+?)` could not be displayed", str(error)):
                raise MissingExtraError(
                    f"no font on this machine has the character {missing[1]}, so the {ending} file would show a box "
                    "for it. Install a font that has it, such as one of Noto's, or save the figure as .svg"
                ) from None
    density = min(_PIXELS_PER_POINT, _LONGEST_SIDE / max(scene.page.width, scene.page.height))
    return typst.compile(_PAGE, format=ending[1:], ppi=72 * density, sys_inputs=inputs)
