"""Axes in a theme's colours. Everything is set on the Axes themselves, so matplotlib's settings stay the user's."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from tfmini.draw.text import printable
from tfmini.draw.themes import Scale, Theme, blend, is_light, legible_on, theme_named
from tfmini.errors import ArgumentError
from tfmini.extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Look = str | Theme | None  # None is the theme that the Axes already have, or else the lecture's
# Blue and orange come first: the colour-blind tell them apart best.
_ROLES = ("negative", "positive", "activation", "update", "function", "input", "output")
_MOST_PANELS = 12


class Palette:
    """A theme, as plots use it."""

    def __init__(self, theme: Theme) -> None:
        self.theme, self.page = theme, theme.page
        self.ink, self.mark, self.rule = theme["note"].text, theme["mark"].stroke, theme["product"].stroke
        fills = [theme[role].fill or self.ink for role in _ROLES]
        self.colours = [*fills, self.mark, theme["structure"].text, theme["neuron"].stroke]
        self.family = {"fontfamily": [theme.fonts.words, "DejaVu Sans"]} if theme.fonts.words else {}
        self.words: dict[str, Any] = {"color": self.ink, **self.family}

    def colour(self, index: int) -> str:
        """The colour of the class, or curve, with this number. Once all are used, they come round again paler."""
        turn, place = divmod(index, len(self.colours))
        return self.faded(self.colours[place], 1 / (1 + turn))

    def faded(self, shade: str, strength: float) -> str:
        return blend(self.page, shade, strength)

    def pale(self, index: int) -> str:
        """The colour of a class's region."""
        return self.faded(self.colour(index), 0.22)

    def colour_map(self, scale: Scale) -> Any:
        return library("matplotlib.colors").LinearSegmentedColormap.from_list(scale, self.theme.scale(scale))

    def dots(self, count: int) -> dict[str, Any]:
        """For a scatter of so many points: few are large, and a crowd has no rims, which would hide it."""
        size = min(70, max(8, 5500 / count))
        return {"s": size, "edgecolors": self.page, "linewidths": size / 60 * (count < 1000), "zorder": 3}


_palettes: WeakKeyDictionary[Axes, Palette] = WeakKeyDictionary()


def palette(ax: Axes) -> Palette:
    """That of Axes which `prepare` has seen."""
    return _palettes[ax]


def library(module: str) -> ModuleType:
    return require(module, "plots", "tf.plot")


def next_colour(ax: Axes) -> str:
    """A colour that no named curve on these Axes has yet, so that plots can be laid over each other."""
    return palette(ax).colour(len({line.get_color() for line in ax.lines if not str(line.get_label()).startswith("_")}))


def literal(text: object) -> str:
    """A user's name for something. Matplotlib would read dollars as mathematics, and hide a leading underscore."""
    shown = printable(str(text)).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{shown}" if shown.startswith("_") else shown


def panels(ax: Any, count: int, theme: Look, size: tuple[float, float] = (5.4, 3.8)) -> list[Axes]:
    """`count` Axes: the user's, or new ones side by side, on a page that a notebook cannot show through."""
    if ax is not None:
        given = list(np.ravel(ax))
        if len(given) != count or not all(isinstance(one, library("matplotlib.axes").Axes) for one in given):
            wanted = "one matplotlib Axes, such as axes[0]" if count == 1 else f"a list of {count} matplotlib Axes"
            raise ArgumentError(f"ax must be {wanted}, not {type(ax).__name__}")
        return given
    if not 0 < count <= _MOST_PANELS:
        raise ArgumentError(f"a slide has room for 1 to {_MOST_PANELS} plots side by side, not {count}")
    look, rows = theme_named(theme), 1 + (count > 3) + (count > 8)
    columns = -(-count // rows)
    width = size[0] if count == 1 else columns * (4.2 if columns == 2 else 3.5)
    height = size[1] if count == 1 else max(3.2 * rows, width / 2.45)
    page = "none" if look.transparent else look.page
    figure = library("matplotlib.pyplot").figure(figsize=(width, height), layout="constrained", facecolor=page)
    return [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def one_or_all(axes: list[Axes]) -> Any:
    """As `plt.subplots` gives them."""
    return axes[0] if len(axes) == 1 else np.array(axes)


def prepare(ax: Axes | None, theme: Look, xlabel: str, ylabel: str, title: str | None = None) -> Axes:
    """`ax`, or new Axes, in the theme."""
    (ax,) = panels(ax, 1, theme)
    if theme is not None or ax not in _palettes:
        _palettes[ax] = Palette(theme_named(theme))
    look, colours = palette(ax), library("matplotlib.colors")
    page, words = ax.figure.get_facecolor(), dict(look.words)
    if colours.to_rgba(page)[3] and is_light(colours.to_hex(page)) != is_light(look.page):
        words["color"] = legible_on(colours.to_hex(page))  # labels stand on the figure, which may be the user's
    ax.set_facecolor("none" if look.theme.transparent else look.page)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(look.rule)
    ax.tick_params(which="both", color=look.rule, labelcolor=words["color"])
    if look.family:
        ax.tick_params(which="both", labelfontfamily=words["fontfamily"])
    ax.set_xlabel(xlabel, **words)
    ax.set_ylabel(ylabel, **words)
    ax.set_title(ax.get_title() if title is None else title, **words)
    return ax


def with_legend(ax: Axes, below: bool = False) -> Axes:
    """It goes `below` the Axes, where it hides nothing, only if the figure's layout will make room there."""
    count, look = len(ax.get_legend_handles_labels()[0]), palette(ax)
    style: dict[str, Any] = {"facecolor": look.page, "edgecolor": "none", "labelcolor": look.ink, "framealpha": 0.85}
    font = {"size": "small", "family": look.family.get("fontfamily")}
    place: dict[str, Any] = {"loc": "best"}
    if below and ax.figure.get_layout_engine():
        transforms = library("matplotlib.transforms")
        under_label = ax.transAxes + transforms.ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under_label}
    ax.legend(prop=font, ncols=1 + (count - 1) // 6, **place, **style)
    return ax
