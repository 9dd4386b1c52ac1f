"""Ops that are a layer by themselves, such as a convolution written by hand, with the bias and activation after it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tfmini import ops
from tfmini.graph import OPS, Node
from tfmini.layers.call import Call
from tfmini.ops.convolution import convolution, transposed_convolution
from tfmini.ops.loops import loop


class PlainLayer(NamedTuple):
    call: Call
    title: str
    settings: dict[str, Any]
    activation: str
    nodes: list[Node]


def plain_layer(
    node: Node, users: Mapping[Node, list[Call | Node]], is_data: Callable[[Node], bool]
) -> PlainLayer | None:
    """The layer that starts at `node`, if one does."""
    data = tuple(filter(is_data, node.value_inputs))
    others = [source for source in node.value_inputs if source not in data]
    if not data or not (described := _described(node, others)):
        return None
    title, settings = described
    nodes, activation = [node], ""
    if node.op is loop:
        ends = [user for user in users[node] if isinstance(user, Node)]
        parameters = {one.name: one for one in others if one.is_variable}
    else:
        parameters = {"W": others[0]} if others else {}
        while parameters and not activation and len(users[nodes[-1]]) == 1:
            (user,) = users[nodes[-1]]
            if isinstance(user, Call):
                break
            biases = [source for source in user.inputs if source.is_variable]
            if user.op is ops.add and biases and len(nodes) == 1:
                parameters["b"] = biases[0]
            elif user.op.activation:
                activation = user.op.name
            else:
                break
            nodes.append(user)
        ends = nodes[-1:]
    kind = title.lower()
    call = Call(kind, None, (*node.scope, ends[-1].label or node.label or kind), data, {}, tuple(ends), parameters)
    return PlainLayer(call, title, settings, activation, [*nodes, *ends])


def _described(node: Node, weights: list[Node]) -> tuple[str, dict[str, Any]] | None:
    """The title and the settings that a layer of this kind would have."""
    op, attrs, shape = node.op, node.attrs, node.shape or (None,)
    if op is loop:
        return "Scan", {"go_backwards": attrs["reverse"]}
    if op in (OPS["max_pool"], OPS["avg_pool"]):
        title = "MaxPool" if op is OPS["max_pool"] else "AveragePooling"
        return f"{title}{len(attrs['size'])}D", {"pool_size": attrs["size"], **attrs}
    if len(weights) != 1 or not weights[0].shape:
        return None
    if op in (convolution, transposed_convolution):
        size = weights[0].shape[:-2]
        settings = {"filters": shape[-1], "kernel_size": size, "dilation_rate": attrs["dilation"], **attrs}
        return f"Conv{len(size)}D" + ("Transpose" if op is transposed_convolution else ""), settings
    if op is ops.matmul:
        return "Dense", {"units": shape[-1 if weights[0] is node.inputs[1] else 0]}
    if op is OPS["gather"] and node.inputs[0].is_variable:
        return "Embedding", {"input_dim": weights[0].shape[0], "output_dim": shape[-1]}
    return None
