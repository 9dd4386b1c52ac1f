"""Writing slides to a PowerPoint file, a PDF, a GIF, or a picture each."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tfmini.draw.player.frame import Frame
from tfmini.draw.slideshow.powerpoint import to_pptx
from tfmini.draw.slideshow.slide import SIZE, Slide, Step, build_up
from tfmini.draw.text import Name
from tfmini.draw.writers.export import through_typst, write_file, write_numbered
from tfmini.draw.writers.pages import to_pdf
from tfmini.extras import require

ENDINGS = (".pptx", ".pdf", ".gif", ".svg", ".png")
_GIF_WIDTH, _PNG_WIDTH = 1280, 1920  # pixels
_LEAST_ENDING = 2  # seconds for which the last frame stays, before the loop starts again


def write_frames(frames: Sequence[Frame], title: str, seconds: float, path: Path) -> None:
    """A player's frames, each under its title."""
    write_slides(build_up([Step(frame, Name(title), seconds) for frame in frames]), title, path)


def write_slides(slides: Sequence[Slide], title: str, path: Path) -> None:
    match path.suffix.lower():
        case ".pptx":
            write_file(path, to_pptx(slides, title))
        case ".pdf":
            write_file(path, to_pdf([slide.page for slide in slides], title))
        case ".gif":
            write_file(path, _to_gif(slides))
        case ending:
            files = _to_pngs(slides, _PNG_WIDTH) if ending == ".png" else [slide.page.svg for slide in slides]
            write_numbered(path, files)


def _to_pngs(slides: Sequence[Slide], width: int) -> list[bytes]:
    return through_typst([(slide.page.svg, SIZE[0], "") for slide in slides], ".png", "", width / SIZE[0])


def _to_gif(slides: Sequence[Slide]) -> bytes:
    images = require("PIL.Image", "export", "Saving a .gif file")

    def frames() -> Iterator[Any]:
        for slide, png in zip(slides, _to_pngs(slides, _GIF_WIDTH), strict=True):
            drawn = images.open(io.BytesIO(png)).convert("RGBA")
            page = images.new("RGB", drawn.size, slide.theme.page)  # a GIF has no half-transparent edges
            page.paste(drawn, mask=drawn)
            yield page.quantize(255, images.Quantize.MAXCOVERAGE)

    seconds = [*(slide.seconds for slide in slides[:-1]), max(slides[-1].seconds, _LEAST_ENDING)]
    rest, file = frames(), io.BytesIO()
    next(rest).save(file, "GIF", save_all=True, append_images=rest, duration=[1000 * one for one in seconds], loop=0)
    return file.getvalue()
