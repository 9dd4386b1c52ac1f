"""Writing a figure to a file, in the format that the file's ending names."""

from pathlib import Path

from tfmini.draw.scene import Scene
from tfmini.draw.svg import to_svg
from tfmini.draw.themes import Theme
from tfmini.errors import ArgumentError
from tfmini.extras import require

ENDINGS = (".svg", ".png", ".pdf", ".tex", ".dot")
_PIXELS_PER_POINT = 3
_LONGEST_SIDE = 12_000  # pixels


def write(scene: Scene, theme: Theme, path: Path) -> None:
    """The file is touched only once its whole content is ready."""
    content = _render(scene, theme, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _render(scene: Scene, theme: Theme, path: Path) -> str | bytes:
    match path.suffix.lower():
        case ".svg":
            return to_svg(scene, theme)
        case ".png":
            density = min(_PIXELS_PER_POINT, _LONGEST_SIDE / max(scene.page.width, scene.page.height))
            converter = require("vl_convert", "export", "Saving a PNG")
            return converter.svg_to_png(to_svg(scene, theme, unit=""), ppi=72 * density)
        case ".pdf":
            return require("vl_convert", "export", "Saving a PDF").svg_to_pdf(to_svg(scene, theme, unit=""))
        case ".tex":
            from tfmini.draw.tikz import to_tikz

            return to_tikz(scene, theme)
        case ".dot":
            from tfmini.draw.dot import to_dot

            return to_dot(scene, theme)
    raise ArgumentError(f"cannot tell the format of {str(path)!r}: end its name in one of {', '.join(ENDINGS)}")
