"""Axes in the lecture's colours. Everything is set on the Axes themselves, so matplotlib's settings stay the user's."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any

from tfmini.draw.text import printable
from tfmini.draw.themes import THEMES, WHITE, blend
from tfmini.errors import ArgumentError
from tfmini.extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAINTS = THEMES["lecture"]
INK, MARK, RULE = PAINTS["note"].text, PAINTS["mark"].stroke, PAINTS["product"].stroke
# Blue and orange come first: the colour-blind tell them apart best.
_ROLES = ("negative", "positive", "activation", "update", "function", "input", "output")
_COLOURS = [*(PAINTS[role].fill or INK for role in _ROLES), MARK, PAINTS["structure"].text, PAINTS["neuron"].stroke]


def library(module: str) -> ModuleType:
    return require(module, "plots", "tf.plot")


def colour(index: int) -> str:
    """The colour of the class, or curve, with this number. Once all are used, they come round again paler."""
    turn, place = divmod(index, len(_COLOURS))
    return faded(_COLOURS[place], 1 / (1 + turn))


def faded(shade: str, strength: float) -> str:
    return blend(WHITE, shade, strength)


def dot_style(count: int) -> dict[str, Any]:
    """For a scatter of so many points: few are large, and a crowd has no white rims, which would hide it."""
    size = min(70, max(8, 5500 / count))
    return {"s": size, "edgecolors": WHITE, "linewidths": size / 60 * (count < 1000), "zorder": 3}


def next_colour(ax: Axes) -> str:
    """A colour that no named curve on these Axes has yet, so that plots can be laid over each other."""
    return colour(len({line.get_color() for line in ax.lines if not str(line.get_label()).startswith("_")}))


def literal(text: object) -> str:
    """A user's name for something. Matplotlib would read dollars as mathematics, and hide a leading underscore."""
    shown = printable(str(text)).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{shown}" if shown.startswith("_") else shown


def prepare(ax: Axes | None, xlabel: str, ylabel: str, title: str | None = None) -> Axes:
    """`ax`, or new Axes on an opaque white figure, which a dark notebook cannot show through."""
    if ax is None:
        _, ax = library("matplotlib.pyplot").subplots(figsize=(5.4, 3.8), layout="constrained", facecolor=WHITE)
    if not isinstance(ax, library("matplotlib.axes").Axes):
        raise ArgumentError(f"ax must be one matplotlib Axes, such as axes[0], not {type(ax).__name__}")
    assert ax is not None
    *page, opacity = library("matplotlib.colors").to_rgba(ax.figure.get_facecolor())
    ink = WHITE if opacity and sum(page) < 1.5 else INK  # labels stand on the figure, which may be the user's
    ax.set_facecolor(WHITE)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(RULE)
    ax.tick_params(which="both", color=RULE, labelcolor=ink)
    ax.set_xlabel(xlabel, color=ink)
    ax.set_ylabel(ylabel, color=ink)
    ax.set_title(ax.get_title() if title is None else title, color=ink)
    return ax


def with_legend(ax: Axes) -> Axes:
    count = len(ax.get_legend_handles_labels()[0])
    style = {"facecolor": WHITE, "edgecolor": "none", "labelcolor": INK, "framealpha": 0.85}
    ax.legend(loc="best", fontsize="small", ncols=1 + (count - 1) // 6, **style)
    return ax
