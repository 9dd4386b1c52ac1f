"""A matplotlib plot as the picture of a slide."""

import io
import re
import sys
from typing import Any

import numpy as np

from tfmini.draw.player.frame import Frame
from tfmini.draw.themes import THEMES, Theme


def plot_frame(given: Any) -> Frame | None:
    """The whole plot that `given` is, or is the Axes of; None if it is something else."""
    first = given.flat[0] if isinstance(given, np.ndarray) and given.size else given
    matplotlib = sys.modules.get("matplotlib")
    if matplotlib is None or not hasattr(matplotlib, "artist") or not isinstance(first, matplotlib.artist.Artist):
        return None
    figure, file = first.figure.figure, io.StringIO()  # twice, since the first may be a subfigure
    with matplotlib.rc_context({"svg.hashsalt": "tfmini", "svg.fonttype": "path", "svg.image_inline": True}):
        figure.savefig(file, format="svg", dpi=200, bbox_inches="tight", facecolor="auto")
    # Its style sheet would reach all else on a web page, and its prefixes are not declared on a slide.
    source = re.sub(r"(?s)^.*?(?=<svg)|<(style|metadata).*?</\1>|<!--.*?-->", "", file.getvalue())
    opening, _, rest = source.replace("xlink:href", "href").partition(">")
    svg = f'{opening}><g stroke-linejoin="round">{rest.replace("</svg>", "</g></svg>")}'
    colour = figure.get_facecolor()
    is_plain = not colour[3] or min(colour) == 1
    theme = THEMES["lecture"] if is_plain else Theme(page=matplotlib.colors.to_hex(colour))
    return Frame(lambda _: svg, theme=theme)
