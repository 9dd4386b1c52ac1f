"""How much memory and arithmetic one observation takes in a model. Blocks of rows and runs of steps are sized by it."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from tfmini import ops
from tfmini.graph import OPS, topological_order
from tfmini.layers.model import Model


class Size(NamedTuple):
    nodes: int  # that run for a batch, counting those in a loop once for each step
    values: int  # in all of those, for one observation
    widest: int  # the same in the largest one
    products: int  # of a weight and a value, for one observation
    looked_up: int  # how many of the parameters lie in tables, of which a step reads only a few rows

    @classmethod
    def of(cls, model: Model, length: int = 1) -> Self:
        """`length` stands for each size that the model leaves open, such as that of a sequence."""
        order = topological_order(model.outputs)
        widths = [_count(node.shape, length) for node in order if _has_rows(node.shape)]
        for node in filter(ops.loops.is_output, order):
            body, steps = node.inputs[0].attrs["body"], _steps(node.inputs[0], length)
            widths += [_count(n.shape, 1) for n in topological_order(body.results) if _has_rows(n.shape)] * steps
        tables = {node.inputs[0] for node in order if node.op is OPS["gather"]}
        products = 0
        for call in model.calls:
            places = [_count(node.shape[:-1], length) for node in (*call.inputs, *call.outputs) if node.shape]
            weights = [call.layer.parameters[key] for key, node in call.parameters.items() if node not in tables]
            products += max(places, default=1) * sum(math.prod(one.shape) for one in weights)
        looked_up = sum(math.prod(one.shape) for one, node in model.parameters.items() if node in tables)
        return cls(len(widths), sum(widths), max(widths), products, looked_up)


def longest_open_size(model: Model, shapes: Iterable[tuple[int, ...]]) -> int:
    """The `length` for inputs of these shapes."""
    pairs = (
        zip((node.shape or ())[1:], shape[1:], strict=True) for node, shape in zip(model.inputs, shapes, strict=False)
    )
    return max((size for each in pairs for dim, size in each if not isinstance(dim, int)), default=1)


def _has_rows(shape: Any) -> bool:
    return bool(shape) and not all(isinstance(dim, int) for dim in shape)


def _count(shape: Any, length: int) -> int:
    """The elements for one observation. Attention's scores and a picture have two open sizes beside the rows."""
    open_sizes = sum(not isinstance(dim, int) for dim in shape)
    return math.prod(dim for dim in shape if isinstance(dim, int)) * length ** min(max(open_sizes - 1, 0), 2)


def _steps(loop: Any, length: int) -> int:
    body = loop.attrs["body"]
    items = [
        outer.shape[0]
        for inner, outer in zip(body.inputs, loop.inputs, strict=True)
        if inner in body.items and outer.shape
    ]
    return next((size for size in items if isinstance(size, int)), length)
