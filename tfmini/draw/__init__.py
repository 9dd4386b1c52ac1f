"""Pictures of graphs, in the lecture's style. Each function returns a `Figure` to mark, caption, show or save."""

# A view reads a model and builds a scene; a Figure adds marks to it; a writer turns it into a file. In reading order:
#
#   arguments, themes                            what every picture is given
#   text/, scene/, writers/, figure              from words and shapes to a file
#   values/                                      where the numbers come from, and how they are rounded
#   neuronview/, opview/, blockview/, gridview/  the four views
#   equations/, summary/, plots/                 a network as mathematics, as a table, and on matplotlib's Axes
#   player/, stepping, slideshow/, sheets/       many pictures: steps, slides and homework
#   playground/                                  live training

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfmini.draw.blockview import layers
    from tfmini.draw.equations import Equations
    from tfmini.draw.figure import Figure
    from tfmini.draw.gridview import grid
    from tfmini.draw.gridview.figure import GridFigure
    from tfmini.draw.neuronview import neurons
    from tfmini.draw.opview.figure import graph
    from tfmini.draw.player import Frame, Player
    from tfmini.draw.sheets import Homework, homework
    from tfmini.draw.slideshow import Slides, slides
    from tfmini.draw.stepping import steps
    from tfmini.draw.summary.table import Summary
    from tfmini.draw.themes import Theme

__all__ = ["Equations", "Figure", "Frame", "GridFigure", "Homework", "Player", "Slides", "Summary", "Theme"]
__all__ += ["graph", "grid", "homework", "layers", "neurons", "slides", "steps"]

# Each name loads its module on first use, so that the first picture does not wait for the others.
_LAZY = {
    "Equations": "equations",
    "Figure": "figure",
    "Frame": "player",
    "GridFigure": "gridview.figure",
    "Homework": "sheets",
    "Player": "player",
    "Slides": "slideshow",
    "Summary": "summary.table",
    "Theme": "themes",
    "graph": "opview.figure",
    "grid": "gridview",
    "homework": "sheets",
    "layers": "blockview",
    "neurons": "neuronview",
    "slides": "slideshow",
    "steps": "stepping",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'tfmini.draw' has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
