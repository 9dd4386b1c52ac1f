"""Writing a figure to a file, in the format that the file's ending names."""

from pathlib import Path

from tfmini.draw.scene import Scene
from tfmini.draw.svg import to_svg
from tfmini.draw.themes import Theme
from tfmini.errors import ArgumentError
from tfmini.extras import require
from tfmini.io.atomic import FilePath, replacing

ENDINGS = (".svg", ".png", ".pdf", ".tex", ".dot")
_PIXELS_PER_POINT = 3
_LONGEST_SIDE = 12_000  # pixels
# Typst renders SVG with no system library, and brings its own mathematical font.
_PAGE = b"""
#set document(title: sys.inputs.title, date: none)
#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(sys.inputs.svg), format: "svg", width: float(sys.inputs.width) * 1pt)
"""


def write(scene: Scene, theme: Theme, path: FilePath) -> None:
    write_file(Path(path), _render(scene, theme, Path(path)))


def write_file(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def _render(scene: Scene, theme: Theme, path: Path) -> str | bytes:
    match path.suffix.lower():
        case ".svg":
            return to_svg(scene, theme)
        case ".png" | ".pdf" as ending:
            typst = require("typst", "export", f"Saving a {ending} file")
            density = min(_PIXELS_PER_POINT, _LONGEST_SIDE / max(scene.page.width, scene.page.height))
            inputs = {"svg": to_svg(scene, theme), "title": scene.title, "width": str(scene.page.width)}
            return typst.compile(_PAGE, format=ending[1:], ppi=72 * density, sys_inputs=inputs)
        case ".tex":
            from tfmini.draw.tikz import to_tikz

            return to_tikz(scene, theme)
        case ".dot":
            from tfmini.draw.dot import to_dot

            return to_dot(scene, theme)
    raise ArgumentError(f"cannot tell the format of {str(path)!r}: end its name in one of {', '.join(ENDINGS)}")
