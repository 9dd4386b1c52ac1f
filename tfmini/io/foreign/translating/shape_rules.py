"""The rules for plain ops that only rearrange values. Most need no setting but the shape that the source got."""

from typing import Any

import numpy as np

from tfmini import layers as L
from tfmini import ops
from tfmini.io.foreign.trace import BATCH, Size, Step
from tfmini.io.foreign.translating.builder import Builder, rule
from tfmini.io.foreign.translating.permuted import Permuted, as_dtype, batch_first, is_stack, item_of
from tfmini.ops.shaping import length


@rule("transpose")
def _transpose(builder: Builder, step: Step, x: Permuted) -> Permuted:
    """It needs no op, only a note of the new order."""
    added = x.rank - len(step.settings["perm"])  # the batch, in a model of one observation
    perm = [*range(added), *(axis + added for axis in step.settings["perm"])]
    return Permuted(x.unshuffled, tuple(map(perm.index, x.order)))


@rule("reshape")
def _reshape(builder: Builder, step: Step, x: Permuted) -> Permuted:
    target = step.output.shape
    is_flatten = "flatten" in step.title.lower() or (len(target) == 2 and x.rank > 2)
    if target == x.shape and not (is_flatten and x.node.is_placeholder):
        return x
    if is_stack(x.node) and x.shape == (1, *target) and x.order == tuple(range(x.rank)):
        return Permuted.plain(item_of(x.node, 0))
    if BATCH not in x.shape or BATCH not in target:
        return Permuted.plain(ops.reshape(x.in_order(), _with_one_open(builder, target)))
    before, after, name = batch_first(x.shape), batch_first(target), builder.name_for(step)
    old_sizes, sizes = [x.shape[axis] for axis in before[1:]], [target[axis] for axis in after[1:]]
    is_static = all(isinstance(dim, int) for dim in (*old_sizes, *sizes))
    if len(sizes) == 1 and is_static and x.order[0] == before[0] and x.columns is None:
        # Flatten the node as it is, and note where each of the source's columns went.
        places = np.arange(sizes[0]).reshape(old_sizes)
        columns = places.transpose([before.index(axis) - 1 for axis in x.order[1:]]).ravel()
        return Permuted(L.Flatten(name=name)(x.node), after, None if (np.diff(columns) > 0).all() else columns)
    node = x.in_order(before)
    if is_static and sizes:
        return Permuted(L.Reshape(sizes, name=name)(node), after)
    return Permuted(ops.reshape(node, [length(node, 0), *_with_one_open(builder, sizes)]), after)


def _with_one_open(builder: Builder, shape: Any) -> list[Any]:
    """A size that no axis has, such as n × T, is left for the reshape to work out."""
    known = {dim for one in builder.built.values() for dim in one.shape}
    return builder.sizes([-1 if isinstance(dim, Size) and dim not in known else dim for dim in shape])


@rule("expand")
def _expand(builder: Builder, step: Step, x: Permuted) -> Permuted:
    return Permuted.plain(ops.broadcast_to(x.in_order(), builder.sizes([*step.output.shape])))


@rule("tile")
def _tile(builder: Builder, step: Step, x: Permuted) -> Permuted:
    """An axis of 1 is broadcast, and any other is repeated as a whole."""
    target = step.output.shape
    added = len(target) - x.rank
    node = x.in_order()[(None,) * added] if added else x.in_order()
    times = [
        1 if have in (want, 1) else want // have for have, want in zip((1,) * added + x.shape, target, strict=True)
    ]
    return Permuted.plain(ops.broadcast_to(ops.tile(node, times) if max(times) > 1 else node, builder.sizes([*target])))


@rule("repeat")
def _repeat(builder: Builder, step: Step, x: Permuted) -> Permuted:
    return Permuted.plain(ops.tile(x.in_order()[:, None], [1, step.output.shape[1], 1]))


@rule("upsampling")
def _upsampling(builder: Builder, step: Step, x: Permuted) -> Permuted:
    node = x.unshuffled
    for axis, times in step.settings["times"].items():
        node = ops.gather(node, ops.range(length(node, x.axis(axis)) * times) // times, axis=x.axis(axis))
    return Permuted(node, x.order)


@rule("stack")
def _stack(builder: Builder, step: Step, *parts: Permuted) -> Permuted:
    dtype = builder.dtype if step.output.dtype.kind == "f" else parts[0].node.dtype
    return Permuted.plain(ops.stack([as_dtype(one.in_order(), dtype) for one in parts], step.settings["axis"]))


@rule("concatenate")
def _concatenate(builder: Builder, step: Step, *parts: Permuted) -> Permuted:
    """All parts take the order of one that has the batch first."""
    leader = next((one for one in parts if one.shape[one.order[0]] == BATCH), parts[0])
    dtype = builder.dtype if step.output.dtype.kind == "f" else leader.node.dtype
    nodes = [as_dtype(one.in_order(leader.order), dtype) for one in parts]
    for at, one in enumerate(parts):  # a model that runs on a fixed number of rows may store that many
        if BATCH in leader.shape and BATCH not in one.shape:
            sizes = [BATCH if leader.shape[axis] == BATCH else one.shape[axis] for axis in leader.order]
            nodes[at] = ops.broadcast_to(nodes[at], builder.sizes(sizes))
    axis = leader.axis(step.settings["axis"])
    layer = L.Concatenate(-1 if axis == leader.rank - 1 else axis, name=builder.name_for(step))
    return Permuted(layer(nodes), leader.order)


@rule("split")
def _split(builder: Builder, step: Step, x: Permuted) -> list[Permuted | None]:
    """Parts that have lost the axis are its items. One that nothing uses is left out."""
    axis, start, parts = step.settings["axis"] % x.rank, 0, []
    for tensor in step.outputs:
        is_item = len(tensor.shape) < x.rank
        end = start + (1 if is_item else tensor.shape[axis])
        key = (*[slice(None)] * axis, start if is_item else slice(start, end))
        parts.append(_indexed(builder, x, key) if builder.users[tensor] else None)
        start = end
    return parts


@rule("index")
def _index(builder: Builder, step: Step, x: Permuted) -> Permuted:
    return _indexed(builder, x, step.settings["key"])


def _indexed(builder: Builder, x: Permuted, key: tuple[Any, ...]) -> Permuted:
    is_one_item = isinstance(key[0], int) and all(part == slice(None) for part in key[1:])
    if is_one_item and is_stack(x.node) and x.order[0] == 0:
        return Permuted(item_of(x.node, key[0]), x.without([0]))
    key = builder.sizes(key)
    if any(part is None or part is ... for part in key):
        return Permuted.plain(x.in_order()[key])
    key = (*key, *[slice(None)] * (x.rank - len(key)))
    taken = [axis for axis, part in enumerate(key) if not isinstance(part, slice)]
    return Permuted(x.unshuffled[tuple(key[axis] for axis in x.order)], x.without(taken))


@rule("gather")
def _gather(builder: Builder, step: Step, x: Permuted, indices: Permuted) -> Permuted:
    return Permuted.plain(ops.gather(x.in_order(), indices.in_order(), axis=step.settings["axis"]))


@rule("pad")
def _pad(builder: Builder, step: Step, x: Permuted) -> Permuted:
    """Its margins are those of the last axes."""
    margins = [(0, 0)] * (x.rank - len(step.settings["margins"])) + [*step.settings["margins"]]
    mode, value = step.settings.get("mode", "constant"), step.settings.get("value", 0)
    return Permuted(ops.pad(x.unshuffled, [margins[axis] for axis in x.order], mode, value), x.order)
