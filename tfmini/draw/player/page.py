"""A player's HTML: its frames as data, the script that shows them, and what stands in where no script may run."""

import json
import re
import zlib
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

from tfmini.draw.player.frame import Frame
from tfmini.draw.player.unscripted import unscripted
from tfmini.draw.themes import THEMES, Theme, is_light
from tfmini.draw.writers.svg import painted

# All that a theme's colours change.
_PAINT = re.compile(r'((?<=fill=")#\w+|(?<=stroke=")#\w+|(?<=href=")data:[^"<\n]+)')


def document(frames: Sequence[Frame], title: str, seconds: float) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<title>{escape(title)}</title>\n<body style="margin:0">\n'
        f"{element(frames, title, seconds, alone=True)}</body>\n</html>\n"
    )


def element(frames: Sequence[Frame], title: str, seconds: float, alone: bool) -> str:
    """`alone` is for a player that has the window to itself."""
    theme = frames[0].theme
    store = _Store([theme, THEMES["dark"]] if theme is THEMES["lecture"] else [theme])
    show = {
        "frames": [{"caption": frame.caption, **store.add(frame)} for frame in frames],
        "lines": list(store.lines),
        "paints": list(store.paints),
        "looks": [_look(theme) for theme in store.themes],
        "seconds": seconds,
        "alone": alone,
    }
    data = json.dumps(show, separators=(",", ":")).replace("</", "<\\/").replace("<!", "\\u003c!")
    name = f"tfmini-player-{zlib.crc32(data.encode()):08x}"
    # A notebook keeps each player that it shows, and deflated frames take a tenth of the room.
    given = data if alone else f'await inflated("{b64encode(zlib.compress(data.encode())).decode()}")'
    style, script = _source("player.css"), _source("player.js")
    return (
        f'<div class="{name} tfmini-player" role="group" aria-label="{escape(title)}">'
        f"{unscripted(frames, alone)}</div>\n"
        f'<style>\n{style}</style>\n<script>(async () => {{\n{script}\nstart("{name}", {given});\n}})()</script>\n'
    )


def _source(name: str) -> str:
    """Without its indentation and its lines of comment, as a notebook keeps a copy for each player."""
    return re.sub(r"(?m)^ *(// .*\n)?", "", Path(__file__).with_name(name).read_text(encoding="utf-8"))


class _Store:
    """Frames are mostly alike, and so are themes, so each distinct line of SVG is stored once for them all.

    In a line, <7> stands for paint 7, which is a colour for each theme.
    """

    def __init__(self, themes: list[Theme]) -> None:
        self.themes = themes
        self.lines: dict[str, int] = {}
        self.paints: dict[tuple[str, ...], int] = {}
        self._seen: dict[tuple[str, ...], int] = {}

    def add(self, frame: Frame) -> dict[str, Any]:
        sources = [
            (frame.svg if theme is frame.theme else painted(frame.picture, theme)).split("\n") for theme in self.themes
        ]
        entry = {
            "lines": [self._number(versions) for versions in zip(*sources, strict=True)],
            "focus": [[round(side) for side in bounds] for bounds in frame.focus],
            "parts": [self.add(part) for part in frame.parts],
        }
        return {key: value for key, value in entry.items() if value}

    def _number(self, versions: tuple[str, ...]) -> int:
        if versions not in self._seen:
            line = "".join(
                f"<{self.paints.setdefault(pieces, len(self.paints))}>" if at % 2 else pieces[0]
                for at, pieces in enumerate(zip(*map(_PAINT.split, versions), strict=True))
            )
            self._seen[versions] = self.lines.setdefault(line, len(self.lines))
        return self._seen[versions]


def _look(theme: Theme) -> dict[str, str | None]:
    """The properties that the style sheet reads."""
    return {
        "--page": theme.page,
        "--ink": theme["note"].text,
        "--button": theme["cell"].fill,
        "--outline": theme["cell"].stroke,
        "--accent": theme["mark"].stroke,
        "font-family": theme.fonts.sans,
        "color-scheme": "light" if is_light(theme.page) else "dark",
    }
