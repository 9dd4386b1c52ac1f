"""Sequences of different lengths are padded to one. A mask, [n, steps], is true at the steps that are not padding.

The graph itself says which mask goes with a node, so nothing more needs saving: `with_mask` ties one to a node, and
`mask_of` finds it again from any later node that has the same steps.
"""

from functools import reduce
from typing import Any

from tfmini import ops
from tfmini.errors import ShapeError
from tfmini.graph import OPS, Node, keys, topological_order
from tfmini.graph.shapes import differ, show
from tfmini.ops.logic import with_mask
from tfmini.ops.shaping import as_axes, length
from tfmini.ops.sliding import Window
from tfmini.ops.sources import convert

__all__ = ["as_mask", "mask_of", "mask_of_places", "with_mask"]

_ALL = slice(None)


def mask_of(x: Node) -> Node | None:
    """The mask of x's steps, or None. Where several meet, a step counts if it counts in all."""
    masks: dict[Node, Node | None] = {}
    for node in topological_order(x, _with_the_same_steps):
        found = [mask for source in _with_the_same_steps(node) if (mask := masks[source]) is not None]
        if node.op is with_mask:
            masks[node] = node.inputs[1]
        elif found and node.op is OPS["slice"]:
            masks[node] = found[0] if (steps := _steps_kept(node)) == _ALL else found[0][:, steps]
        elif found and _joins_steps(node):
            pairs = [(masks[part], [length(part, 0), length(part, 1)]) for part in node.inputs]
            masks[node] = ops.concat([ops.ones(shape, bool) if mask is None else mask for mask, shape in pairs], 1)
        else:
            masks[node] = reduce(ops.logical_and, dict.fromkeys(found)) if found else None
    return masks[x]


def _with_the_same_steps(node: Node) -> list[Node]:
    """The inputs whose steps are the node's own: its op leaves the first two axes alone, or joins or cuts steps."""
    rank, op = len(node.shape or ()), node.op
    if op is with_mask or rank < 2:
        return []
    if op is OPS["slice"]:
        return [node.inputs[0]] if _steps_kept(node) else []
    if op.reduces or op is OPS["expand_dims"] or op is OPS["squeeze"]:
        axes, most = as_axes(node.attrs.get("axis")), max(rank, len(node.inputs[0].shape or ()))
        return [node.inputs[0]] if axes and all(axis % most >= 2 for axis in axes) else []
    if op is ops.matmul:
        sources = node.inputs[:1] if rank > 2 and not node.attrs["transpose_a"] else ()
    elif op is OPS["concat"]:
        sources = node.inputs if node.attrs["axis"] % rank else ()
    else:
        sources = node.inputs if op.elementwise or op.activation else ()
    return [source for source in sources if len(source.shape or ()) == rank]


def _steps_kept(node: Node) -> slice | None:
    """For x[:, a:b, ...], the slice a:b. None if the node picks rows, or takes the axis of steps away."""
    key = keys.join(node.attrs["key"], node.inputs[1:])
    if key[:1] == (...,) and sum(part is not None for part in key) < len(node.inputs[0].shape or ()):
        return _ALL
    return key[1] if len(key) > 1 and key[0] == _ALL and isinstance(key[1], slice) else None


def _joins_steps(node: Node) -> bool:
    return node.op is OPS["concat"] and node.attrs["axis"] % len(node.shape or ()) == 1


def mask_of_places(mask: Node, window: Window) -> Node:
    """For a window that slides along the steps: the places at which it would also stop in the unpadded sequence."""
    margin = window.spans[0] - 1 if window.padding == "same" else sum(window.margins([1])[0])
    needed, steps = window.spans[0] - margin, ops.cast(mask, float)[..., None]  # so many steps in a row make a place
    if needed > 0:
        return ops.max_pool(1 - steps, needed, window.strides)[..., 0] < 1
    return ops.max_pool(steps, 2 - needed, window.strides, 1 - needed)[..., 0] > 0


def as_mask(mask: Any, x: Node) -> Node:
    """A mask that a user gives for x, as booleans. Any number but 0 is true."""
    node = convert(mask)
    if node.shape is None or len(node.shape) != 2 or any(map(differ, node.shape, x.shape or ())):
        raise ShapeError(f"the mask for {show(x.shape)} must be [n, steps], not {show(node.shape)}")
    return node if node.dtype.kind == "b" else ops.not_equal(node, 0)
