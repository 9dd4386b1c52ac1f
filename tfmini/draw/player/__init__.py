"""A sequence of pictures with buttons, keys and a slider, in HTML that needs no network and no kernel.

frame, reflowing  one picture, and its parts for a narrow screen
page              the HTML, with player.js and player.css
unscripted        Back and Next where no script may run
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path

from tfmini.draw.player import page
from tfmini.draw.player.frame import Frame
from tfmini.draw.scene import Bounds, Scene
from tfmini.draw.text import printable
from tfmini.draw.themes import Theme, theme_named
from tfmini.draw.writers.export import write_file, write_numbered
from tfmini.errors import ArgumentError


class Player:
    """Pictures to step through. It shows itself in Jupyter; `save` writes it, and `frames[i].svg` is one picture.

    With the player in focus, ← and → or PageUp and PageDown step, Home and End jump, the space bar plays, at
    `seconds` a frame, F fills the screen, and Z goes between the whole picture and one that is large enough to read.
    """

    def __init__(
        self, frames: Iterable[Frame], title: str, seconds: float = 1.2, theme: str | Theme = "lecture"
    ) -> None:
        self.title, self.seconds, self.theme = printable(title), seconds, theme_named(theme)
        self.frames = tuple(replace(frame, theme=self.theme) for frame in frames)
        if not self.frames:
            raise ArgumentError("a player needs at least one frame")

    @classmethod
    def of_scenes(
        cls, scenes: Iterable[Scene | Frame], theme: str | Theme, title: str, seconds: float = 1.2
    ) -> "Player":
        """Scenes, or frames of scenes, on one canvas, so that nothing jumps. A scene's description is its caption."""
        frames = [Frame(one, one.description) if isinstance(one, Scene) else one for one in scenes]
        canvas = Bounds.around(one.scene.bounds for one in frames if one.scene) if frames else None
        shared = [replace(one, picture=replace(one.scene, canvas=canvas)) if one.scene else one for one in frames]
        return cls(shared, title, seconds, theme)

    @cached_property
    def html(self) -> str:
        """The player as a whole web page."""
        return page.document(self.frames, self.title, self.seconds)

    def save(self, path: str | PathLike[str]) -> None:
        """Write "run.html" as one page that works offline, or "run.svg" as run-01.svg, run-02.svg and so on.

        As .pptx, .pdf, .gif or numbered .png files, each frame is a slide.
        """
        path = Path(path)
        if path.suffix.lower() == ".html":
            write_file(path, self.html)
        elif path.suffix.lower() == ".svg":
            write_numbered(path, [frame.svg for frame in self.frames])
        elif path.suffix.lower() in (".pptx", ".pdf", ".gif", ".png"):
            from tfmini.draw.slideshow.files import write_frames

            write_frames(self.frames, self.title, self.seconds, path)
        else:
            raise ArgumentError(
                f"a player is saved as .html, .pptx, .pdf or .gif, or as numbered .svg or .png files; not {path.name!r}"
            )

    def _repr_html_(self) -> str:
        return page.element(self.frames, self.title, self.seconds, alone=False)

    def __repr__(self) -> str:
        return f"<Player: {self.title}, {len(self.frames)} frames>"
