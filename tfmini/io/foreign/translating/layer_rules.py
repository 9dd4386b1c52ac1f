"""The rules for layers without a state: dense, convolutional, pooling, normalising and embedding ones."""

from typing import Any

import numpy as np

from tfmini import layers as L
from tfmini import ops
from tfmini.graph import Node
from tfmini.io.foreign.trace import SLIDING, Step
from tfmini.io.foreign.translating.builder import Builder, rule
from tfmini.io.foreign.translating.permuted import Permuted
from tfmini.layers.activation import activate
from tfmini.layers.tied import TiedDense
from tfmini.ops.tokens import token_ids


@rule("dense")
def _dense(builder: Builder, step: Step, x: Permuted) -> Permuted:
    """After a flattening, the rows of W move so that the columns of x need not."""
    order = x.with_last(step.settings.get("axis", -1))
    activation = _function(builder, step.then) if step.then else step.settings.get("activation")
    if step in builder.as_ops:
        W, *b = builder.weight_nodes(step)
        z = x.in_order(order) @ W
        return Permuted(L.Activation(activation)(z + b[0] if b else z), order)
    matrix = builder.parameters.matrix_key(step)
    rows = builder.row_orders.setdefault(matrix, x.columns if order == x.order else None)
    if rows is None:
        node = x.in_order(order)
    else:
        node = x.node if np.array_equal(rows, x.columns) else ops.gather(x.in_order(), rows, axis=1)  # type: ignore[arg-type]
    W, *b = builder.parameters.arrays(step, builder.dtype)
    arrays = [W if rows is None else W[rows], *b]
    if matrix in builder.owners:
        layer = builder.layer(step, TiedDense, builder.owners[matrix], activation, bool(b), arrays=arrays)
    else:
        layer = builder.owners[matrix] = builder.layer(step, L.Dense, W.shape[1], activation, bool(b), arrays=arrays)
    return Permuted(layer(node), order[::-1] if step.settings.get("transposes") else order)


@rule(*SLIDING)
def _sliding(builder: Builder, step: Step, x: Permuted) -> Permuted:
    order = (0, *range(2, x.rank), 1) if step.channels_first else tuple(range(x.rank))
    node, settings = x.in_order(order), step.settings | {"data_format": "channels_last"}
    if settings.pop("padding_counts", False) and np.any(margins := step.settings["padding"]):  # in an average
        node, settings["padding"] = ops.pad(node, [(0, 0), *margins, (0, 0)]), "valid"
    if step.then:
        settings["activation"] = _function(builder, step.then)
    y = builder.layer(step, SLIDING[step.kind], **settings)(node)
    return Permuted(y, order) if len(y.shape) == x.rank else Permuted.plain(y)


@rule("batch_normalization")
def _batch_normalization(builder: Builder, step: Step, x: Permuted) -> Permuted:
    settings = step.settings | {"axis": -1}
    if x.columns is None:
        order = x.with_last(step.settings["axis"])
        return Permuted(builder.layer(step, L.BatchNormalization, **settings)(x.in_order(order)), order)
    arrays = [one[x.columns] for one in builder.parameters.arrays(step, builder.dtype)]
    return x.holding(builder.layer(step, L.BatchNormalization, **settings, arrays=arrays)(x.node))


@rule("layer_normalization")
def _layer_normalization(builder: Builder, step: Step, x: Permuted) -> Permuted:
    axes = sorted(axis % x.rank for axis in np.ravel(step.settings["axis"]))
    order = (*(axis for axis in x.with_last(axes[-1]) if axis not in axes), *axes)
    layer = builder.layer(step, L.LayerNormalization, **step.settings | {"axis": range(-len(axes), 0)})
    return Permuted(layer(x.in_order(order)), order)


@rule("embedding")
def _embedding(builder: Builder, step: Step, ids: Permuted) -> Permuted:
    """PyTorch never trains the row of its `padding_idx`."""
    settings, node = dict(step.settings), ids.unshuffled
    untrained = settings.pop("padding_idx", None)
    if step in builder.as_ops:
        vectors = ops.gather(builder.weight_nodes(step)[0], token_ids(node, count=settings["input_dim"]))
    else:
        vectors = builder.layer(step, L.Embedding, **settings)(node)
    if untrained is not None:
        vectors = ops.where(ops.equal(node, untrained)[..., None], ops.stop_gradient(vectors), vectors)
    return Permuted(vectors, (*ids.order, ids.rank))


@rule("scaler")
def _scaler(builder: Builder, step: Step, x: Permuted) -> Permuted:
    """The Network starts after its scaler."""
    scaler = step.settings["scaler"]
    start = ops.identity(ops.cast(scaler.scaled(x.node), builder.dtype), name=x.node.name)
    builder.inputs[step.inputs[0]] = start, scaler
    return Permuted.plain(start)


@rule("dropout")
def _dropout(builder: Builder, step: Step, x: Permuted) -> Permuted:
    return x.holding(L.Dropout(step.settings["rate"], name=builder.name_for(step))(x.node))


@rule("activation", "formula")
def _activation(builder: Builder, step: Step, x: Permuted) -> Permuted:
    return x.holding(L.Activation(_function(builder, step))(x.node))


@rule("softmax")
def _softmax(builder: Builder, step: Step, x: Permuted) -> Permuted:
    axis = x.axis(step.settings["axis"])
    if axis == x.rank - 1:
        return Permuted(L.Activation(_function(builder, step))(x.unshuffled), x.order)
    return Permuted((ops.log_softmax if step.settings["log"] else ops.softmax)(x.unshuffled, axis=axis), x.order)


def _function(builder: Builder, step: Step) -> Any:
    """An activation, a formula or a softmax, as a layer takes it."""
    if step.kind == "softmax":
        return ops.log_softmax if step.settings["log"] else "softmax"
    if step.kind == "activation":
        return step.settings["activation"]

    def function(z: Node) -> Node:
        known = {step.inputs[0]: Permuted.plain(z)}
        for part in step.settings["steps"]:
            if part.kind == "activation":  # as an op, since a layer cannot be part of an activation
                known[part.output] = Permuted.plain(activate(known[part.inputs[0]].node, part.settings["activation"]))
            else:
                known |= builder.results(part, known)
        return known[step.output].node

    return function
