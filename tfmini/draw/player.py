"""A sequence of pictures with buttons, keys and a slider, in HTML that needs no network and no kernel."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path

from tfmini.draw.export import write_file
from tfmini.draw.fonts import SANS
from tfmini.draw.scene import Bounds, Scene
from tfmini.draw.svg import as_image, to_svg
from tfmini.draw.text import printable
from tfmini.draw.themes import Theme, theme_named
from tfmini.errors import ArgumentError


@dataclass(frozen=True)
class Frame:
    """One picture of a player: its `svg` source, and the plain-text `caption` shown under it."""

    svg: str = field(repr=False)
    caption: str = ""

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        return as_image(self.svg, self.caption)


class Player:
    """Pictures to step through. It shows itself in Jupyter; `save` writes it, and `frames[i].svg` is one picture.

    With the player in focus, ← and → step, Home and End jump, and the space bar plays, at `seconds` a frame.
    Where scripts do not run, as in a notebook that is not trusted, the last frame stands in for it.
    """

    def __init__(
        self, frames: Iterable[Frame], title: str, seconds: float = 1.2, theme: str | Theme = "lecture"
    ) -> None:
        self.frames, self.title, self.seconds = tuple(frames), printable(title), seconds
        self.theme = theme_named(theme)
        if not self.frames:
            raise ArgumentError("a player needs at least one frame")

    @classmethod
    def of_scenes(cls, scenes: Iterable[Scene], theme: str | Theme, title: str, seconds: float = 1.2) -> "Player":
        """The scenes on one canvas, so that nothing jumps. The description of each is its caption."""
        scenes, paints = list(scenes), theme_named(theme)
        canvas = Bounds.around(scene.bounds for scene in scenes) if scenes else None
        frames = [Frame(to_svg(replace(scene, canvas=canvas), paints), scene.description) for scene in scenes]
        return cls(frames, title, seconds, theme)

    @cached_property
    def html(self) -> str:
        """The player as a whole web page."""
        return (
            '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{escape(self.title)}</title>\n"
            f'<body style="display:grid;justify-content:center;background:{self.theme.page}">\n'
            f"{self._element(alone=True)}</body>\n</html>\n"
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write "run.html" as one page that works offline, or "run.svg" as run-01.svg, run-02.svg and so on."""
        path = Path(path)
        if path.suffix.lower() == ".html":
            write_file(path, self.html)
        elif path.suffix.lower() == ".svg":
            digits = max(2, len(str(len(self.frames))))
            for count, frame in enumerate(self.frames, 1):
                write_file(path.with_stem(f"{path.stem}-{count:0{digits}}"), frame.svg)
        else:
            raise ArgumentError(f"a player is saved as .html, or as .svg for one file a frame; not as {path.name!r}")

    def _element(self, alone: bool) -> str:
        # Frames are mostly alike, so each distinct line of SVG is stored once.
        lines: dict[str, int] = {}
        frames = [[lines.setdefault(line, len(lines)) for line in frame.svg.split("\n")] for frame in self.frames]
        captions = [frame.caption for frame in self.frames]
        show = {"lines": list(lines), "frames": frames, "captions": captions, "seconds": self.seconds, "alone": alone}
        data = json.dumps(show, separators=(",", ":")).replace("<", "\\u003c")
        name = f"tfmini-player-{zlib.crc32(data.encode()):08x}"
        script = Path(__file__).with_name("player.js").read_text(encoding="utf-8")
        return (
            f'<div class="tfmini-player {name}" role="group" aria-label="{escape(self.title)}" '
            f'style="background:{self.theme.page};color:{self.theme["note"].text};--button:{self.theme["cell"].fill};'
            f"--outline:{self.theme['cell'].stroke};--accent:{self.theme['mark'].stroke};"
            f'font:15px {SANS};width:fit-content;max-width:100%">'
            f"{as_image(self.frames[-1].svg, self.title)}</div>\n"
            f'<script>{{\n{script}\nstart("{name}", {data});\n}}</script>\n'
        )

    def _repr_html_(self) -> str:
        return self._element(alone=False)

    def __repr__(self) -> str:
        return f"<Player: {self.title}, {len(self.frames)} frames>"
