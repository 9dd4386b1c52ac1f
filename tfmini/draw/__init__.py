"""Pictures of graphs, in the lecture's style. Each function returns a `Figure` to mark, caption, show or save."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfmini.draw.blockview import layers as layers
    from tfmini.draw.figure import Figure as Figure
    from tfmini.draw.gridview import grid as grid
    from tfmini.draw.neuronview import neurons as neurons
    from tfmini.draw.opview.figure import graph as graph
    from tfmini.draw.sheets import homework as homework
    from tfmini.draw.slideshow import slides as slides
    from tfmini.draw.stepping import steps as steps
    from tfmini.draw.themes import Theme as Theme

# Each name loads its module on first use, so that the first picture does not wait for the others.
_LAZY = {
    "Figure": "figure",
    "Theme": "themes",
    "grid": "gridview",
    "neurons": "neuronview",
    "layers": "blockview",
    "graph": "opview.figure",
    "steps": "stepping",
    "slides": "slideshow",
    "homework": "sheets",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'tfmini.draw' has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_LAZY)
