"""The rules for recurrent layers and attention."""

import math
from typing import Any

from tfmini import layers as L
from tfmini import ops
from tfmini.graph import Node
from tfmini.io.foreign.trace import Step
from tfmini.io.foreign.translating.builder import Builder, rule
from tfmini.io.foreign.translating.permuted import Permuted, item_of
from tfmini.ops.shaping import length


def _recurrent_layer(layer: str, **settings: Any) -> Any:
    return getattr(L, layer)(**settings)


def _cell_settings(step: Step) -> dict[str, Any]:
    return {"layer": step.settings["layer"], "units": step.settings["units"], **step.settings["options"]}


def _node(x: Permuted | None) -> Node | None:
    return None if x is None else x.in_order()


@rule("masking")
def _masking(builder: Builder, step: Step, x: Permuted) -> Permuted:
    return Permuted.plain(builder.layer(step, L.Masking, **step.settings)(x.in_order()))


@rule("simple_rnn", "gru", "lstm", "bidirectional")
def _keras_rnn(builder: Builder, step: Step, x: Permuted, mask: Permuted | None, *states: Permuted) -> list[Permuted]:
    """With the very settings and results that Keras has."""
    if step.kind == "bidirectional":
        forward, backward = (_recurrent_layer(**half) for half in step.settings["halves"])
        layer = builder.layer(step, L.Bidirectional, forward, step.settings["merge_mode"], backward_layer=backward)
    else:
        layer = builder.layer(step, _recurrent_layer, **step.settings)
    options = {"mask": _node(mask), "initial_state": [*map(_node, states)] or None}
    results = layer(x.in_order(), **{key: value for key, value in options.items() if value is not None})
    return [Permuted.plain(one) for one in (results if isinstance(results, list) else [results])]


@rule("stacked_rnn")
def _stacked_rnn(builder: Builder, step: Step, x: Permuted, *starts: Permuted | None) -> list[Permuted]:
    """As in PyTorch and ONNX: several layers, whose states are stacked as [layers × directions, n, units]."""
    settings, key = step.settings, builder.parameters.key
    ways, time, units = settings["directions"], settings["time_axis"], settings["units"]
    calls = [one for one in builder.steps if key(one) == key(step)]
    with_states = any(builder.users[tensor] for one in calls for tensor in one.outputs[1:])
    order: tuple[int, ...] = (1 - time, time, 2)
    node, states, ends = x.in_order(order), [*map(_node, starts)], list[Node]()
    for level, layer in enumerate(builder.layers_for(step, lambda: _stack_of_layers(builder, step, with_states))):
        if level and settings["dropout"]:
            node = L.Dropout(settings["dropout"])(node)
        initial = [
            ops.zeros([length(node, 0), units], builder.dtype) if state is None else item_of(state, level * ways + way)
            for way in range(ways)
            for state in states
        ]
        results = layer(node, initial_state=initial) if any(starts) else layer(node)
        node, *last = results if with_states else [results]
        ends += last
    if len(step.output.shape) == 4:  # ONNX has an axis for the directions
        node, order = ops.reshape(node, [length(node, 0), length(node, 1), ways, units]), (2, 0, 1, 3)
    if not with_states:
        return [Permuted(node, order)]
    count = 2 if settings["layer"] == "LSTM" else 1
    return [Permuted(node, order), *(Permuted.plain(ops.stack(ends[at::count])) for at in range(count))]


def _stack_of_layers(builder: Builder, step: Step, with_states: bool) -> list[L.Layer]:
    depth, name = step.settings["depth"], builder.name_for(step)
    names = [f"{name}_{level}" if name and depth > 1 else name for level in range(depth)]
    settings: dict[str, Any] = _cell_settings(step) | {"return_sequences": True, "return_state": with_states}
    if step.settings["directions"] == 2:
        return [L.Bidirectional(_recurrent_layer(**settings), name=one) for one in names]
    return [_recurrent_layer(**settings, name=one) for one in names]


@rule("cell")
def _cell(builder: Builder, step: Step, x: Permuted, *states: Permuted) -> list[Permuted]:
    """One step of a recurrent layer."""
    layer = builder.layer(step, _recurrent_layer, **_cell_settings(step), return_state=True)
    options = {"initial_state": [one.in_order() for one in states]} if states else {}
    _, *after = layer(x.in_order()[:, None], **options)
    return [Permuted.plain(one) for one in after]


@rule("multi_head_attention")
def _multi_head_attention(builder: Builder, step: Step, *inputs: Any) -> list[Permuted]:
    """PyTorch's masks are true, or −inf, where a token may not look. Keras's is true where it may."""
    query, value, key, mask, padding = inputs
    settings = dict(step.settings)
    time, options = settings.pop("time_axis", 1), dict(settings.pop("call"))
    masks_forbid, is_mean = options.pop("masks_forbid", False), options.pop("mean_of_heads", False)
    masks = [] if mask is None else [mask.in_order()]
    if padding is not None:
        masks.append(padding.in_order()[:, None, :])
    if masks_forbid:
        masks = [~one if one.dtype.kind == "b" else ops.equal(one, 0) for one in masks]
    if masks:
        options["attention_mask"] = masks[0] if len(masks) == 1 else masks[0] & masks[1]
    layer, order = builder.layer(step, L.MultiHeadAttention, **settings), (1 - time, time, 2)
    nodes = [one.in_order(order) for one in (query, value, key)]
    if len(step.outputs) == 1 or not builder.users[step.outputs[1]]:
        return [Permuted(layer(*nodes, **options), order)]
    output, scores = layer(*nodes, **options, return_attention_scores=True)
    return [Permuted(output, order), Permuted.plain(ops.reduce_mean(scores, 1) if is_mean else scores)]


@rule("attention")
def _attention(builder: Builder, step: Step, *inputs: Any) -> Permuted:
    """A mask of floats is added to the scores, so it allows where it is 0."""
    (queries, keys, values), allowed = (one.in_order() for one in inputs[:3]), _node(inputs[3])
    if step.settings["scale"] is not None:
        factor = step.settings["scale"] * length(queries, -1) ** 0.5  # beyond the usual 1 / √size
        queries = queries if math.isclose(factor, 1) else queries * factor
    if allowed is not None and allowed.dtype.kind == "f":
        allowed = ops.equal(allowed, 0)
    return Permuted.plain(ops.attention(queries, keys, values, allowed, causal=step.settings["use_causal_mask"]))
