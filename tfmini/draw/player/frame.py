"""One picture of a player, and what a screen that is too small for it should show."""

from dataclasses import dataclass, field
from functools import cached_property

from tfmini.draw.scene import Bounds, Scene
from tfmini.draw.themes import THEMES, Theme
from tfmini.draw.writers.svg import Picture, as_image, painted


@dataclass(frozen=True)
class Frame:
    """A `picture` with the plain-text `caption` shown under it. `svg` is its source.

    The picture is a scene, or else a function from a theme to SVG. Where the whole would be too small to read,
    a player shows `parts` instead, one under another. What is still too large is enlarged around its `focus`:
    the places that the step is about, the most important last.
    """

    picture: Picture = field(repr=False)
    caption: str = ""
    focus: tuple[Bounds, ...] = field(default=(), repr=False)
    parts: tuple["Frame", ...] = field(default=(), repr=False)
    theme: Theme = field(default=THEMES["lecture"], repr=False)

    @property
    def scene(self) -> Scene | None:
        return self.picture if isinstance(self.picture, Scene) else None

    @cached_property
    def svg(self) -> str:
        """The picture as SVG source."""
        return painted(self.picture, self.theme)

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        return as_image(self.svg, self.caption)
