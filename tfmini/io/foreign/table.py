"""The one table of what can be imported: for each kind of step, how it is built from tfmini's layers and ops.

A rule takes the translation, the step and its inputs. An input is Placed, or an array if it is a constant.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfmini import layers as L
from tfmini import ops
from tfmini.graph import OPS, Node
from tfmini.io.foreign.placed import Placed
from tfmini.io.foreign.trace import BATCH, Size, Step
from tfmini.layers.activation import activate
from tfmini.layers.tied import TiedDense
from tfmini.ops.shaping import length
from tfmini.ops.tokens import token_ids
from tfmini.train.scalers import Scaler

TABLE: dict[str, Callable[..., Any]] = {}
# The layers that need nothing but their channels last. A step has the settings that they take.
SLIDING = {
    kind.kind: kind
    for kind in (
        *(L.Conv1D, L.Conv2D, L.Conv2DTranspose, L.MaxPool1D, L.MaxPool2D, L.AveragePooling1D, L.AveragePooling2D),
        *(L.GlobalAveragePooling1D, L.GlobalAveragePooling2D, L.GlobalMaxPooling1D, L.GlobalMaxPooling2D),
    )
}


def rule(*kinds: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        TABLE.update(dict.fromkeys(kinds, function))
        return function

    return register


def scaler_of(kind: str, offset: Any, spread: Any) -> Scaler:
    """A scaler that was fitted elsewhere."""
    scaler = Scaler(kind)
    scaler.offset, scaler.spread = np.array(offset, float), np.array(spread, float)
    return scaler


def _placed(x: Any) -> Placed:
    return x if isinstance(x, Placed) else Placed.plainly(ops.constant(x, x.dtype))


def _layer(t: Any, step: Step, kind: Callable[..., L.Layer], **changed: Any) -> L.Layer:
    settings = {key: value for key, value in step.settings.items() if key not in ("then", "padding_counts")} | changed
    if "then" in step.settings:
        settings["activation"] = _function(t, step.settings["then"])
    return t.layers_for(step, lambda: [kind(**settings, name=t.name_for(step))])[0]


def _function(t: Any, step: Step) -> Any:
    """An activation, a formula or a softmax, as a layer takes it."""
    if step.kind == "softmax":
        return ops.log_softmax if step.settings["log"] else "softmax"
    if step.kind == "activation":
        return step.settings["activation"]

    def function(z: Node) -> Node:
        placed = {step.inputs[0]: Placed.plainly(z)}
        for part in step.settings["steps"]:
            if part.kind == "activation":  # as an op, since a layer cannot be part of an activation
                a = activate(placed[part.inputs[0]].node, part.settings["activation"])
                placed[part.output] = Placed.plainly(a)
            else:
                placed |= t.apply(part, placed)
        return placed[step.output].node

    return function


# Layers


@rule("dense")
def _dense(t: Any, step: Step, x: Any) -> Placed:
    """After a flattening, the rows of W move so that the columns of x need not."""
    x, axis = _placed(x), step.settings.get("axis", -1)
    order = x.batch_first(last=axis)
    if step in t.loose:
        W, *b = step.arrange(*(_placed(t.operand(one)).in_order() for one in step.weights))
        z = x.in_order(order) @ W
        return Placed(L.Activation(step.settings.get("activation"))(z + b[0] if b else z), order)
    key = t.keys[step][:2]
    columns = t.memory.setdefault(("columns", key), x.columns if order == x.order else None)
    if columns is None:
        node = x.in_order(order)
    else:
        node = x.node if np.array_equal(columns, x.columns) else ops.gather(x.in_order(), columns, axis=1)
    W, *b = t.arrays(step)
    activation = _function(t, step.settings["then"]) if "then" in step.settings else step.settings.get("activation")
    owner = t.memory.get(key)
    make = partial(TiedDense, owner) if owner else partial(L.Dense, W.shape[1])
    arrays = [W if columns is None else W[columns], *b]
    (layer,) = t.layers_for(step, lambda: [make(activation, bool(b), name=t.name_for(step))], arrays)
    t.memory.setdefault(key, layer)
    return Placed(layer(node), order[::-1] if step.settings.get("turns") else order)


@rule(*SLIDING)
def _sliding(t: Any, step: Step, x: Placed) -> Placed:
    order = (0, *range(2, x.rank), 1) if step.channels_first else tuple(range(x.rank))
    node, changed = x.in_order(order), {"data_format": "channels_last"}
    if step.settings.get("padding_counts") and np.any(margins := step.settings["padding"]):  # in an average
        node, changed["padding"] = ops.pad(node, [(0, 0), *margins, (0, 0)]), "valid"
    y = _layer(t, step, SLIDING[step.kind], **changed)(node)
    return Placed(y, order) if len(y.shape) == x.rank else Placed.plainly(y)


@rule("batch_normalization")
def _batch_normalization(t: Any, step: Step, x: Placed) -> Placed:
    order = x.batch_first(last=step.settings["axis"])
    if x.columns is not None:
        arrays = [one[x.columns] for one in t.arrays(step)]
        settings: dict[str, Any] = step.settings | {"axis": -1}
        (layer,) = t.layers_for(step, lambda: [L.BatchNormalization(**settings, name=t.name_for(step))], arrays)
        return Placed(layer(x.node), x.order, x.columns)
    return Placed(_layer(t, step, L.BatchNormalization, axis=-1)(x.in_order(order)), order)


@rule("layer_normalization")
def _layer_normalization(t: Any, step: Step, x: Any) -> Placed:
    x = _placed(x)
    axes = sorted(axis % x.rank for axis in np.ravel(step.settings["axis"]))
    order = (*(axis for axis in x.batch_first(last=axes[-1]) if axis not in axes), *axes)
    return Placed(_layer(t, step, L.LayerNormalization, axis=range(-len(axes), 0))(x.in_order(order)), order)


@rule("embedding")
def _embedding(t: Any, step: Step, ids: Any) -> Placed:
    """PyTorch never trains the row of its `padding_idx`."""
    ids, fixed = _placed(ids), step.settings.get("padding_idx")
    if step in t.loose:
        vectors = ops.gather(
            t.operand(step.weights[0]).in_order(), token_ids(ids.whole, count=step.settings["input_dim"])
        )
    else:
        settings = {key: value for key, value in step.settings.items() if key != "padding_idx"}
        vectors = t.layers_for(step, lambda: [L.Embedding(**settings, name=t.name_for(step))])[0](ids.whole)
    if fixed is not None:
        vectors = ops.where(ops.equal(ids.whole, fixed)[..., None], ops.stop_gradient(vectors), vectors)
    return Placed(vectors, (*ids.order, ids.rank))


@rule("dropout", "activation", "formula")
def _pointwise_layer(t: Any, step: Step, x: Placed) -> Placed:
    is_dropout = step.kind == "dropout"
    layer = L.Dropout(step.settings["rate"], name=t.name_for(step)) if is_dropout else L.Activation(_function(t, step))
    return Placed(layer(x.node), x.order, x.columns)


@rule("softmax")
def _softmax(t: Any, step: Step, x: Placed) -> Placed:
    axis = x.axis(step.settings["axis"])
    if axis == x.rank - 1:
        return Placed(L.Activation(_function(t, step))(x.whole), x.order)
    return Placed((ops.log_softmax if step.settings["log"] else ops.softmax)(x.whole, axis=axis), x.order)


@rule("simple_rnn", "gru", "lstm", "bidirectional", "masking")
def _keras_sequence_layer(t: Any, step: Step, x: Placed, *states: Any) -> list[Placed]:
    """With the very settings and results that Keras has."""
    settings = dict(step.settings)

    def made(cell: str, **settings: Any) -> Any:
        return getattr(L, cell)(**settings)

    if step.kind == "bidirectional":
        halves = [made(**one) for one in settings["halves"]]
        make = partial(L.Bidirectional, halves[0], settings["merge_mode"], backward_layer=halves[1])
    else:
        make = partial(made, **settings)
    (layer,) = t.layers_for(step, lambda: [make(name=t.name_for(step))])
    given = [None if one is None else _placed(one).in_order() for one in states]
    options = {"mask": given[0], "initial_state": given[1:] or None} if given else {}
    results = layer(x.in_order(), **{key: value for key, value in options.items() if value is not None})
    return [Placed.plainly(one) for one in (results if isinstance(results, list) else [results])]


@rule("stacked_rnn")
def _stacked_rnn(t: Any, step: Step, x: Placed, *starts: Any) -> list[Placed | None]:
    """As in PyTorch and ONNX: several layers, whose states are stacked as [layers × directions, n, units]."""
    settings, name = step.settings, t.name_for(step)
    depth, ways, time = settings["depth"], settings["directions"], settings["time_axis"]
    uses = [one for one in t.trace.steps if t.keys.get(one) == t.keys[step]]
    with_states = any(t.users[tensor] for one in uses for tensor in one.outputs[1:])

    def make(level: int) -> Any:
        own = {"name": name and name + f"_{level}" * (depth > 1)}
        common = {"return_sequences": True, "return_state": with_states, **settings["options"]}
        cell = partial(getattr(L, settings["layer"]), settings["units"], **common)
        return L.Bidirectional(cell(), **own) if ways == 2 else cell(**own)

    order: tuple[int, ...] = (1 - time, time, 2)
    ends: list[Node] = []
    node = x.in_order(order)
    states = [None if one is None else _placed(one).in_order() for one in starts]
    for level, layer in enumerate(t.layers_for(step, lambda: [*map(make, range(depth))])):
        if level and settings["dropout"]:
            node = L.Dropout(settings["dropout"])(node)
        own = [
            ops.zeros([length(node, 0), settings["units"]], t.dtype)
            if state is None
            else _item(state, level * ways + way)
            for way in range(ways)
            for state in states
        ]
        results = layer(node, **{"initial_state": own} if any(one is not None for one in states) else {})
        node, *last = results if with_states else [results]
        ends += last
    if len(step.output.shape) == 4:  # ONNX has an axis for the directions
        node = ops.reshape(node, [length(node, 0), length(node, 1), ways, settings["units"]])
        order = (2, 0, 1, 3)
    count = 2 if settings["layer"] == "LSTM" else 1
    return [Placed(node, order), *(Placed.plainly(ops.stack(ends[at::count])) for at in range(count * with_states))]


def _item(stacked: Node, at: int) -> Node:
    """stacked[at], without an op if it was stacked just now."""
    return stacked.inputs[at] if stacked.op is OPS["stack"] and stacked.attrs["axis"] == 0 else stacked[at]


@rule("cell")
def _cell(t: Any, step: Step, x: Placed, *states: Any) -> list[Placed]:
    """One step of a recurrent layer."""
    settings = step.settings
    make = partial(getattr(L, settings["layer"]), settings["units"], return_state=True, **settings["options"])
    (layer,) = t.layers_for(step, lambda: [make(name=t.name_for(step))])
    given = {"initial_state": [_placed(one).in_order() for one in states]} if states else {}
    return [Placed.plainly(one) for one in layer(x.in_order()[:, None], **given)[1:]]


@rule("multi_head_attention")
def _multi_head_attention(t: Any, step: Step, query: Any, value: Any, key: Any, mask: Any, padding: Any) -> list[Any]:
    """PyTorch's masks are true, or −inf, where a token may not look. Keras's is true where it may."""
    settings = dict(step.settings)
    time, call = settings.pop("time_axis", 1), dict(settings.pop("call"))
    is_inverse, is_mean = call.pop("masks_forbid", False), call.pop("mean_of_heads", False)
    order = (1 - time, time, 2)
    masks = []
    if mask is not None:
        masks.append(_placed(mask).in_order())
    if padding is not None:
        masks.append(_placed(padding).in_order()[:, None, :])
    masks = [(~one if one.dtype.kind == "b" else ops.equal(one, 0)) if is_inverse else one for one in masks]
    if masks:
        call["attention_mask"] = masks[0] if len(masks) == 1 else masks[0] & masks[1]
    with_scores = len(step.outputs) > 1 and bool(t.users[step.outputs[1]])
    (layer,) = t.layers_for(step, lambda: [L.MultiHeadAttention(**settings, name=t.name_for(step))])
    nodes = [_placed(one).in_order(order) for one in (query, value, key)]
    results = layer(*nodes, **call, **{"return_attention_scores": True} if with_scores else {})
    if not with_scores:
        return [Placed(results, order)]
    return [Placed(results[0], order), Placed.plainly(ops.reduce_mean(results[1], 1) if is_mean else results[1])]


@rule("attention")
def _attention(t: Any, step: Step, queries: Any, keys: Any, values: Any, mask: Any) -> Placed:
    q, k, v = (_placed(one).in_order() for one in (queries, keys, values))
    if (scale := step.settings["scale"]) is not None and not math.isclose(factor := scale * length(q, -1) ** 0.5, 1):
        q = q * factor
    allowed = None if mask is None else _placed(mask).in_order()
    allowed = ops.equal(allowed, 0) if allowed is not None and allowed.dtype.kind == "f" else allowed
    return Placed.plainly(ops.attention(q, k, v, allowed, causal=step.settings["use_causal_mask"]))


@rule("scaler")
def _scaler(t: Any, step: Step, x: Placed) -> Placed:
    scaler = scaler_of(step.settings["scale"], step.settings["offset"], step.settings["spread"])
    scaler.feature_names = t.trace.feature_names
    scaled = ops.cast(scaler.scaled(x.node), t.dtype)
    t.starts[step.inputs[0]] = (start := ops.identity(scaled, name=x.node.name), scaler)
    return Placed.plainly(start)


# Ops that compute


@rule("elementwise")
def _elementwise(t: Any, step: Step, *operands: Any) -> Placed:
    """All operands take the order of one of them, so a skip connection needs no transposition."""
    op, rank = step.settings["op"], len(step.output.shape)
    nodes = [one for one in operands if isinstance(one, Placed)]
    first = max(nodes, key=lambda one: (one.rank, BATCH in one.shape), default=None)
    order = first.order if first and first.rank == rank else tuple(range(rank))
    columns = first.columns if first and all(np.isscalar(one) or one is first for one in operands) else None
    values = [
        first.node if first and one is first and columns is not None else _aligned(t.sizes(one), order)
        for one in operands
    ]
    condition, values = values[: op is ops.where], values[op is ops.where :]
    kinds = {np.result_type(getattr(one, "dtype", one)).kind for one in values}
    dtype = t.dtype if "f" in kinds or step.output.dtype.kind == "f" else None
    if dtype is None and step.output.dtype.kind != "b":
        dtype = next((one.dtype for one in values if isinstance(one, Node) and one.dtype.kind == "i"), np.dtype(int))
    elif dtype is None and "i" in kinds:
        dtype = np.dtype(int)
    values = [_as_dtype(one, dtype) for one in values]
    return Placed(op(*(_as_dtype(one, np.dtype(bool)) for one in condition), *values), order, columns)


def _aligned(x: Any, order: tuple[int, ...]) -> Any:
    """x for broadcasting with a node that has this order. Leading axes of 1 are left out."""
    if np.isscalar(x) or isinstance(x, Node) or not x.shape:
        return x.node if isinstance(x, Placed) else x
    missing = len(order) - len(x.shape)
    if not isinstance(x, Placed):
        array = x[(None,) * missing].transpose(order)
        return array.reshape(array.shape[next((at for at, dim in enumerate(array.shape) if dim != 1), array.ndim) :])
    node = x.in_order([axis - missing for axis in order if axis >= missing])
    added = [at for at, axis in enumerate(order) if axis < missing]
    return node if added == [*range(missing)] else ops.expand_dims(node, added)


def _as_dtype(x: Any, dtype: np.dtype | None) -> Any:
    if dtype is None or getattr(x, "dtype", None) == dtype:
        return x
    if isinstance(x, Node):
        return ops.cast(x, dtype)
    with np.errstate(over="ignore"):
        return np.asarray(x).astype(dtype)


@rule("scale")
def _scale(t: Any, step: Step, x: Placed) -> Placed:
    offset, spread = (_aligned(np.asarray(step.settings[key], t.dtype), x.order) for key in ("offset", "spread"))
    node = _as_dtype(x.whole, t.dtype)
    return Placed((node - offset if np.any(offset) else node) / spread, x.order)


@rule("cast", "identity", "detach")
def _cast(t: Any, step: Step, x: Any) -> Placed:
    x, dtype = _placed(x), step.output.dtype
    if step.kind == "cast":
        dtype = t.dtype if dtype.kind == "f" else dtype if dtype.kind == "b" or dtype.itemsize > 2 else np.dtype("i4")
    node = _as_dtype(x.node, dtype) if step.kind == "cast" else x.node
    return Placed(ops.stop_gradient(node) if step.kind == "detach" else node, x.order, x.columns)


@rule("matmul")
def _matmul(t: Any, step: Step, a: Any, b: Any) -> Placed:
    """A vector is a matrix of one row or column."""
    left, right = _placed(a).in_order(), _placed(b).in_order()
    if len(right.shape or ()) == 1:
        return Placed.plainly(ops.reduce_sum(left * right, -1))
    return Placed.plainly(
        ops.matmul(left, right) if len(left.shape or ()) > 1 else ops.matmul(left[None], right)[..., 0, :]
    )


@rule("reduce")
def _reduce(t: Any, step: Step, x: Placed) -> Placed:
    """Over all of an image or a sequence whose channels are last, a mean or a maximum is a global pooling."""
    op, keepdims, given = step.settings["op"], step.settings["keepdims"], step.settings["axis"]
    axes = range(x.rank) if given is None else np.ravel(given).tolist()
    own, order = sorted(map(x.axis, axes)), x.order if keepdims else x.without(axes)
    node = _as_dtype(x.whole, np.dtype(int)) if x.node.dtype.kind == "b" and op is ops.reduce_sum else x.whole
    pools = {ops.reduce_mean: L.GlobalAveragePooling2D, ops.reduce_max: L.GlobalMaxPooling2D}
    if op in pools and x.rank == 4 and own == [1, 2] and x.shape[x.order[0]] == BATCH:
        return Placed(pools[op]("channels_last", keepdims)(node), order)
    return Placed(op(node, own, keepdims), order)


@rule("noise", "fill")
def _fill(t: Any, step: Step) -> Placed:
    shape, dtype = t.sizes([*step.output.shape]), t.dtype if step.output.dtype.kind == "f" else step.output.dtype
    if step.kind == "noise":
        return Placed.plainly(step.settings["op"](shape, dtype=dtype))
    return Placed.plainly(ops.broadcast_to(ops.constant(step.settings["value"], dtype), shape))


@rule("sizes")
def _sizes(t: Any, step: Step) -> Placed:
    sizes = t.sizes(step.settings["value"])
    return Placed.plainly(ops.cast(ops.stack(sizes) if isinstance(sizes, list) else sizes, int))


@rule("range")
def _range(t: Any, step: Step) -> Placed:
    numbers = ops.range(*t.sizes(step.settings["ends"]))
    return Placed.plainly(_as_dtype(numbers, t.dtype if step.output.dtype.kind == "f" else step.output.dtype))


@rule("triangle")
def _triangle(t: Any, step: Step, x: Any) -> Placed:
    node = _placed(x).in_order()
    above = ops.range(length(node, -1))[None, :] - ops.range(length(node, -2))[:, None]
    kept = above >= step.settings["diagonal"] if step.settings["upper"] else above <= step.settings["diagonal"]
    return Placed.plainly(ops.where(kept, node, np.zeros((), node.dtype)))


@rule("one_hot")
def _one_hot(t: Any, step: Step, x: Placed) -> Placed:
    depth = step.settings["depth"]
    rows = ops.one_hot(token_ids(x.whole, count=depth), depth, t.dtype)
    return Placed(rows, (*x.order, x.rank))


# Ops that rearrange


@rule("transpose")
def _transpose(t: Any, step: Step, x: Any) -> Placed:
    x, perm = _placed(x), [*step.settings["perm"]]
    perm = [*range(x.rank - len(perm)), *(axis + x.rank - len(perm) for axis in perm)]
    return Placed(x.whole, tuple(map(perm.index, x.order)))


@rule("reshape")
def _reshape(t: Any, step: Step, x: Any) -> Placed:
    """To the shape that the source got."""
    x, target = _placed(x), step.output.shape
    is_flatten = "flatten" in step.title.lower() or (len(target) == 2 and x.rank > 2)
    if target == x.shape and not (is_flatten and x.node.is_placeholder):
        return x
    if x.node.op is OPS["stack"] and x.shape == (1, *target) and x.order == tuple(range(x.rank)):
        return Placed.plainly(_item(x.node, 0))
    if BATCH not in x.shape or BATCH not in target:
        return Placed.plainly(ops.reshape(x.in_order(), _with_one_open(t, target)))
    order = tuple(sorted(range(len(target)), key=lambda axis: target[axis] != BATCH))
    sizes, own = [target[axis] for axis in order[1:]], x.batch_first()
    is_static = all(isinstance(dim, int) for dim in (*sizes, *(x.shape[axis] for axis in own[1:])))
    if len(sizes) == 1 and is_static and x.order[0] == own[0] and x.columns is None:
        places = np.arange(sizes[0]).reshape([x.shape[axis] for axis in own[1:]])
        columns = places.transpose([own.index(axis) - 1 for axis in x.order[1:]]).ravel()
        return Placed(
            L.Flatten(name=t.name_for(step))(x.node), order, None if (np.diff(columns) > 0).all() else columns
        )
    node = x.in_order(own)
    if is_static and sizes:
        return Placed(L.Reshape(sizes, name=t.name_for(step))(node), order)
    return Placed(ops.reshape(node, [length(node, 0), *_with_one_open(t, sizes)]), order)


def _with_one_open(t: Any, shape: Any) -> list[Any]:
    """A size that no axis has, such as n × T, is left for the reshape to work out."""
    known = {dim for placed in t.placed.values() for dim in placed.shape}
    return t.sizes([-1 if isinstance(dim, Size) and dim not in known else dim for dim in shape])


@rule("expand")
def _expand(t: Any, step: Step, x: Any) -> Placed:
    return Placed.plainly(ops.broadcast_to(_placed(x).in_order(), t.sizes([*step.output.shape])))


@rule("tile")
def _tile(t: Any, step: Step, x: Any) -> Placed:
    """Each value or the whole, as many times as gives the source's shape."""
    x, target = _placed(x), step.output.shape
    node, shape = x.in_order(), (1,) * (len(target) - x.rank) + x.shape
    node = node[(None,) * (len(target) - x.rank)] if len(target) > x.rank else node
    times = [1 if have in (want, 1) else want // have for have, want in zip(shape, target, strict=True)]
    return Placed.plainly(ops.broadcast_to(ops.tile(node, times) if max(times) > 1 else node, t.sizes([*target])))


@rule("repeat")
def _repeat(t: Any, step: Step, x: Placed) -> Placed:
    return Placed.plainly(ops.tile(x.in_order()[:, None], [1, step.output.shape[1], 1]))


@rule("upsampling")
def _upsampling(t: Any, step: Step, x: Placed) -> Placed:
    node = x.whole
    for axis, times in step.settings["times"].items():
        node = ops.gather(node, ops.range(length(node, x.axis(axis)) * times) // times, axis=x.axis(axis))
    return Placed(node, x.order)


@rule("resampling")
def _resampling(t: Any, step: Step, x: Placed) -> Placed:
    """Along each axis after the channels, the new values are weighted sums of the old ones."""
    for axis, matrix in enumerate(step.settings["matrices"], 2):
        order = x.batch_first(last=axis)
        x = Placed(x.in_order(order) @ matrix.astype(t.dtype), order, shape=x.shape)
    return x


@rule("concatenate", "stack")
def _concatenate(t: Any, step: Step, *parts: Any) -> Placed:
    placed, axis = [_placed(one) for one in parts], step.settings["axis"]
    first = (
        next((one for one in placed if one.shape[one.order[0]] == BATCH), placed[0]) if placed[0].rank else placed[0]
    )
    dtype = t.dtype if step.output.dtype.kind == "f" else first.node.dtype
    nodes = [_as_dtype(one.in_order(None if step.kind == "stack" else first.order), dtype) for one in placed]
    for at, one in enumerate(placed):  # a model that runs on a fixed number of rows may store that many
        if BATCH in first.shape and BATCH not in one.shape and step.kind != "stack":
            sizes = [BATCH if first.shape[axis] == BATCH else one.shape[axis] for axis in first.order]
            nodes[at] = ops.broadcast_to(nodes[at], t.sizes(sizes))
    if step.kind == "stack":
        return Placed.plainly(ops.stack(nodes, axis))
    axis = first.axis(axis)
    return Placed(L.Concatenate(-1 if axis == first.rank - 1 else axis, name=t.name_for(step))(nodes), first.order)


@rule("split")
def _split(t: Any, step: Step, x: Any) -> list[Placed]:
    """Into the sizes that the source got. Parts that have lost the axis are its items."""
    x, start, parts = _placed(x), 0, []
    axis = step.settings["axis"] % x.rank
    for tensor in step.outputs:
        is_item = len(tensor.shape) < x.rank
        end = start + (1 if is_item else tensor.shape[axis])
        key = (*[slice(None)] * axis, start if is_item else slice(start, end))
        parts.append(_indexed(t, x, key) if t.users[tensor] else None)
        start = end
    return parts  # type: ignore[return-value]


@rule("index")
def _index(t: Any, step: Step, x: Any) -> Placed:
    return _indexed(t, _placed(x), step.settings["key"])


def _indexed(t: Any, x: Placed, key: tuple[Any, ...]) -> Placed:
    if (
        x.node.op is OPS["stack"]
        and x.order[0] == 0
        and isinstance(key[0], int)
        and set(map(repr, key[1:])) <= {repr(slice(None))}
    ):
        return Placed(_item(x.node, key[0]), x.without([0]))
    key = t.sizes(key)
    if any(part is None or part is ... for part in key):
        return Placed.plainly(x.in_order()[key])
    key = (*key, *[slice(None)] * (x.rank - len(key)))
    taken = [axis for axis, part in enumerate(key) if not isinstance(part, slice)]
    return Placed(x.whole[tuple(key[axis] for axis in x.order)], x.without(taken))


@rule("gather")
def _gather(t: Any, step: Step, x: Any, indices: Any) -> Placed:
    return Placed.plainly(ops.gather(_placed(x).in_order(), _placed(indices).in_order(), axis=step.settings["axis"]))


@rule("pad")
def _pad(t: Any, step: Step, x: Placed) -> Placed:
    margins = [(0, 0)] * (x.rank - len(step.settings["margins"])) + [*step.settings["margins"]]
    mode, value = step.settings.get("mode", "constant"), step.settings.get("value", 0)
    return Placed(ops.pad(x.whole, [margins[axis] for axis in x.order], mode, value), x.order)
