"""One layout for several figures of a network, so that its units stand still while a build-up adds numbers."""

from collections.abc import Sequence

import numpy as np

from tfmini.draw.neuronview.diagram import BIAS, Diagram
from tfmini.draw.neuronview.layout import Layout, lay_out


def lay_out_among(diagram: Diagram, peers: Sequence[Diagram], spread: float) -> Layout:
    """Each gap is as wide, and each column as tall, as in the figure that needs most room there."""
    own, alike = lay_out(diagram, spread), [peer for peer in peers if _outline(peer) == _outline(diagram)]
    if len(alike) < 2:
        return own
    layouts = [lay_out(peer, spread) for peer in alike]
    xs = np.cumsum([own.xs[0], *(max(gaps, key=abs) for gaps in np.diff([one.xs for one in layouts]).T)]).tolist()
    rows, middle = [], layouts[0].bounds.centre[1]
    for at, column in enumerate(diagram.columns):
        pairs = zip(alike, layouts, strict=True)
        places = [dict(zip(peer.columns[at].rows, layout.rows[at], strict=True)) for peer, layout in pairs]
        fullest = max(places, key=len)
        stretch = max(map(_pitch, places)) / _pitch(fullest)
        rows.append([middle + stretch * (fullest[row] - middle) for row in column.rows])
    return Layout.of(diagram, own.radius, xs, rows)


def _outline(diagram: Diagram) -> object:
    """What must agree: the columns and their units, but for the +1 nodes."""
    units = [[row for row in column.rows if row != BIAS] for column in diagram.columns]
    return diagram.style, units, [column.sources for column in diagram.columns]


def _pitch(places: dict[int | None, float]) -> float:
    return float(np.diff([*places.values()]).max(initial=1))
