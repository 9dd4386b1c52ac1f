"""`draw.grid`: a convolution, a pooling, a matrix product or an attention head, as grids of numbers. In reading order:

finding, reading          which op is meant, and its arrays
numbers, cells            rounding, and one grid
operation                 what each kind must say about itself
sliding, products, field  the kinds
view, figure              the layout; worksheets and steps
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfmini.draw.arguments import checked_decimals, index
from tfmini.draw.gridview import finding
from tfmini.draw.gridview.figure import GridFigure
from tfmini.draw.gridview.numbers import written
from tfmini.draw.gridview.operation import Cell, Operation
from tfmini.draw.gridview.products import Attention, Product
from tfmini.draw.gridview.reading import find_op, read_operation, read_receptive_field
from tfmini.draw.gridview.sliding import Convolution, Sliding
from tfmini.draw.gridview.view import GridView, arrange
from tfmini.draw.scene.worksheet import Remarks
from tfmini.draw.text import number
from tfmini.draw.themes import Theme
from tfmini.draw.values.source import Source
from tfmini.errors import ArgumentError
from tfmini.graph import Node
from tfmini.runtime import Session


def grid(
    model: Any,
    session: Session | None = None,
    inputs: Any = None,
    *,
    feed_dict: Mapping[Any, Any] | None = None,
    layer: Any = None,
    cell: int | Sequence[int] | None = None,
    channel: int = 0,
    head: int = 0,
    observation: int = 0,
    tokens: Any = None,
    receptive_field: bool = False,
    decimals: int | None = None,
    theme: str | Theme = "lecture",
) -> GridFigure:
    """Draw a convolution, pooling, matrix product or attention head as grids, with one cell's sum written out.

    >>> tf.draw.grid(tf.conv2d(images, kernels), session, feed_dict={images: batch}).steps().save("conv.html")
    >>> tf.draw.grid(lenet, inputs=digit, layer=2, receptive_field=True)

    model:           a node, with the bias and activation that follow the op if it has them; or a network
    layer:           of a network: its name, its place in `layers`, or itself. By default the first that has a grid
    cell:            the output whose sum is written out, as (row, column), counted from 0
    channel, head, observation: which to draw, where there are several
    tokens:          names for the rows of an attention head; a pair of lists if the keys are not the queries
    receptive_field: instead, the cells of each earlier layer that reach `cell`. It needs no inputs
    decimals:        of the numbers. Up to 8; by default 2, but numbers of a few digits stay as they are
    session, inputs, feed_dict, theme: as for `draw.neurons`

    The targets of `mark`, `callout` and `brace` are the grids, such as "input", "kernel", "window" and "output", or a
    numbered cell as (grid, row, column).
    """
    source = Source(model, session, feed_dict, inputs)
    decimals = checked_decimals(decimals)
    footnotes: list[str] = []
    if receptive_field:
        operation: Operation = read_receptive_field(source, layer)
        cell = [length // 2 for length in operation.shape[:2]] if cell is None else cell
    else:
        found, output = find_op(source, layer)
        operation = read_operation(source, found, channel, head, observation, tokens, decimals)
        if found.last is not output and not finding.attention_at(found.node):
            footnotes.append(f"What follows {found.last.name}, up to {output.name}, is not drawn.")
    channel = index("channel", channel, operation.shape[2])
    chosen = _cell(cell, operation, channel)
    arrangement = arrange(operation, chosen)
    if cell is None and arrangement.detail and isinstance(operation, Sliding):
        # The corner of a large image is usually blank.
        outputs = [*operation.results.values()][-1].values[..., channel]
        chosen = _cell(np.unravel_index(np.argmax(abs(outputs)), outputs.shape), operation, channel)
    if cell is None and isinstance(operation, Attention):  # under a causal mask, the first query sees only itself
        query = int(operation.allowed.sum(1).argmax())
        chosen = query, int(operation.allowed[query].argmax()), 0
    if isinstance(operation, Convolution | Product):
        footnotes += _rounding(source, found.last, operation, chosen, observation)
    remarks = Remarks(footnotes=tuple(footnotes), givens=(" ".join(operation.facts),))
    return GridFigure(GridView(operation, chosen, arrangement), theme, remarks)


def _cell(given: Any, operation: Operation, channel: int) -> Cell:
    rows, columns, _ = operation.shape
    place = [0, 0] if given is None else list(given) if np.iterable(given) else [given]
    place = [0, *place] if len(place) == 1 and rows == 1 else place
    if len(place) != 2:
        raise ArgumentError(f"cell is a (row, column) of the {rows} × {columns} output, not {given!r:.60}")
    return index("the cell's row", place[0], rows), index("the cell's column", place[1], columns), channel


def _rounding(source: Source, last: Node, operation: Convolution | Product, cell: Cell, observation: int) -> list[str]:
    """A footnote, if working from rounded numbers has moved the chosen cell."""
    (true,), result = source.run([last]), [*operation.results.values()][-1]
    if isinstance(operation, Product) and true.ndim > 3:
        return []
    true = true if isinstance(operation, Product) and true.ndim == 2 else true[observation]
    value, shown = (one.reshape(operation.shape)[cell] for one in (true, result.values))
    places = result.places if not result.is_exact else max(2, result.places)
    if written(value, places) == written(shown, places) or np.isclose(value, shown, rtol=1e-5, atol=0):
        return []
    return [f"Worked from the rounded numbers. Unrounded, this cell is {number(value)}."]
