"""`draw.grid`: a convolution, a pooling, a matrix product or an attention head, as grids of numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import whole_number
from tfmini.draw.gridview import reading
from tfmini.draw.gridview.field import ReceptiveField, maps_before
from tfmini.draw.gridview.figure import GridFigure
from tfmini.draw.gridview.numbers import written
from tfmini.draw.gridview.operation import Cell, Operation, Tail
from tfmini.draw.gridview.products import Attention, Head, Product
from tfmini.draw.gridview.sliding import Convolution, Pooling, Sliding
from tfmini.draw.gridview.view import GridView, arrange
from tfmini.draw.scene.worksheet import Remarks
from tfmini.draw.text import number, times
from tfmini.draw.themes import Theme
from tfmini.draw.values.source import Source, index, token_names
from tfmini.errors import ArgumentError
from tfmini.graph import Node, topological_order
from tfmini.graph.shapes import is_known
from tfmini.ops import divide, matmul
from tfmini.ops.convolution import transposed_convolution
from tfmini.ops.pooling import pool_window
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

    model            a node, with the bias and activation that follow the op if it has them; or a network
    layer            of a network: its name, its place in `layers`, or itself. By default the first that has a grid
    cell             the output whose sum is written out, as (row, column), counted from 0
    channel, head, observation    which to draw, where there are several
    tokens           names for the rows of an attention head; a pair of lists if the keys are not the queries
    receptive_field  instead, the cells of each earlier layer that reach `cell`. It needs no inputs
    decimals         of the numbers. By default 2, but numbers of a few digits stay as they are
    """
    source = Source(model, session, feed_dict, inputs)
    decimals = None if decimals is None else min(8, whole_number("decimals", decimals, 0))
    footnotes: list[str] = []
    if receptive_field:
        operation: Operation = _receptive_field(source, layer)
        cell = [length // 2 for length in operation.shape[:2]] if cell is None else cell
    else:
        found, output = _find(source, layer)
        operation = _read(source, found, channel, head, observation, tokens, decimals)
        if found.last is not output and not reading.attention_at(found.node):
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


def _find(source: Source, layer: Any) -> tuple[reading.Found, Node]:
    if layer is None and source.predictor is None:
        places = [(source.outputs[0], None)]
    else:
        calls = source.calls if layer is None else [source.call(layer)]
        places = [(call.output, source.nodes_of(call)) for call in calls]  # type: ignore[misc]
    for output, within in places:
        if found := reading.find(output, within):
            return found, output
    what = f"{places[0][0].name!r} is none" if len(places) == 1 else "this network has none"
    raise ArgumentError(
        f"grids show a convolution, a pooling, a matrix product or attention, and {what} of these; "
        "tf.draw.graph draws any node"
    )


def _read(
    source: Source, found: reading.Found, channel: int, head: int, observation: int, tokens: Any, decimals: int | None
) -> Operation:
    node = found.node
    if nodes := reading.attention_at(node):
        arrays = _head(source, nodes, observation, head)
        return Attention(arrays, token_names(tokens, len(arrays.queries), len(arrays.keys)), decimals)
    result, *given = source.run([node, *node.inputs, *([] if found.bias is None else [found.bias])])
    if not result.size:
        raise ArgumentError(f"{node.name!r} is empty, {times(result.shape)}, so there is nothing to draw")
    bias = None if found.bias is None else np.broadcast_to(given[-1].ravel(), result.shape[-1:])
    tail = Tail(bias, found.activation)
    if node.op is matmul:
        a, b = (_matrix(one, result, observation, head) for one in _factors(node, given))
        flags = node.attrs.get("transpose_a"), node.attrs.get("transpose_b")
        names = [
            _name(one, usual) + "ᵀ" * bool(flag) for one, usual, flag in zip(node.inputs, "AB", flags, strict=True)
        ]
        return Product(a, b, names, tail, decimals)
    x, channel = given[0][index("observation", observation, len(result))], index("channel", channel, result.shape[-1])
    if node.op in reading.CONVOLUTIONS:
        if node.op is transposed_convolution and (node.attrs["groups"] > 1 or len(node.inputs) > 2):
            raise ArgumentError("a transposed convolution that has groups, or is a gradient, has no grid")
        return Convolution(node, x, given[1], tail, channel, decimals)
    window = reading.window_of(node) or pool_window(x.shape[:-1], x.shape[:-1], "valid")
    return Pooling(x, window, node.op in reading.MAXIMA, channel, decimals)


def _name(node: Node, otherwise: str) -> str:
    name = node.name.rsplit("/", 1)[-1]
    return (
        otherwise if name.rstrip("_0123456789").lower() in (node.op.name, "const", "var", "activation") else name[:20]
    )


def _factors(product: Node, values: Sequence[Array]) -> list[Array]:
    flags = product.attrs.get("transpose_a"), product.attrs.get("transpose_b")
    return [value.swapaxes(-1, -2) if flag else value for value, flag in zip(values, flags, strict=False)]


def _matrix(values: Array, result: Array, observation: int, head: int) -> Array:
    """One matrix of a batch. The first axis counts the observations, and any others the heads."""
    batch = result.shape[:-2] or (1,)
    values = np.broadcast_to(values, (*batch, *values.shape[-2:]))
    heads = values[index("observation", observation, batch[0])].reshape(-1, *values.shape[-2:])
    return heads[index("head", head, len(heads))]


def _head(source: Source, nodes: reading.AttentionNodes, observation: int, head: int) -> Head:
    scales = [one for one in nodes.scores.inputs if one is not nodes.product] * (nodes.scores is not nodes.product)
    wanted = [nodes.output, nodes.scores, *nodes.product.inputs, nodes.output.inputs[1]]
    output, scores, q, k, v, *others = source.run([*wanted, *scales, *nodes.weights.inputs[1:]])
    scale = float(others.pop(0)) if scales else 1.0
    allowed = np.broadcast_to(others[0] if others else True, scores.shape)
    q, k, v, allowed = (
        _matrix(one, output, observation, head) for one in (*_factors(nodes.product, [q, k]), v, allowed)
    )
    return Head(q, k.T, v, 1 / scale if nodes.scores.op is divide else scale, allowed)


def _receptive_field(source: Source, layer: Any) -> ReceptiveField:
    output = source.outputs[0] if layer is None else source.call(layer).output
    names = {}
    if source.predictor:
        sliding = [(node, call) for call in source.calls for node in source.nodes_of(call) if reading.window_of(node)]
        names = {node: call.name for node, call in sliding}
        output = sliding[-1][0] if layer is None and sliding else output
    elif len(output.shape or ()) < 3:  # such as a classifier's output
        output = next((node for node in reversed(topological_order([output])) if reading.window_of(node)), output)
    maps = maps_before(output)
    if all(node.shape and is_known(node.shape[1:-1]) for node in maps):
        return ReceptiveField(maps, {node: node.shape for node in maps}, names)  # type: ignore[misc]
    return ReceptiveField(maps, {node: value.shape for node, value in zip(maps, source.run(maps), strict=True)}, names)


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
