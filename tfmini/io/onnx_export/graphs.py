"""From a graph to an ONNX model, node by node."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.autodiff.rewrites import stabilise
from tfmini.errors import UnsupportedError
from tfmini.graph import OPS, Node, Variable, topological_order
from tfmini.graph.dtypes import int64
from tfmini.io.onnx_export import forms  # noqa: F401 (this gives the built-in ops their forms)
from tfmini.io.onnx_export.builder import OnnxBuilder, OnnxValue
from tfmini.io.onnx_export.checking import check_against_forward
from tfmini.io.onnx_export.loops import loop_outputs
from tfmini.io.onnx_export.single_ops import translated
from tfmini.ops.loops import loop
from tfmini.runtime import Session


def exported(
    outputs: Sequence[tuple[str, Node]], session: Session, feeds: Mapping[Node, Any], inputs: Sequence[Node] = ()
) -> Any:
    """The model for these named nodes, with the stable rewrites that tfmini itself would run.

    Variables take their values from `session`, `feeds` are fixed for good, and other placeholders become inputs,
    in the order of `inputs` if that is given.
    """
    g, nodes = OnnxBuilder(), [node for _, node in outputs]
    rewrites = stabilise(nodes, keep=set(feeds))
    all_true: set[Node] = set()  # the masks of dropout that is switched off

    def needs(node: Node) -> Sequence[Node]:
        if node in feeds or node.op.random:
            return ()
        if _is_dropout_switched_off(node, session, feeds):
            all_true.add(node)
            return node.inputs[0].inputs[1:]  # the shape of the draw
        # An assignment that must run first is visited too, so that it is refused and not dropped.
        writes = [one for one in topological_order(node.context.controls) if one.op.writes]
        return [rewrites[node]] if node in rewrites else [*node.inputs, *writes]

    order = topological_order(nodes, needs)
    fixed = session.evaluate([node for node in order if node in feeds or isinstance(node, Variable)], feeds)
    # Inputs and outputs choose their names first. An input that is an output too keeps its own.
    inputs = [*inputs] or [node for node in order if node.is_placeholder and node not in feeds]
    values = {node: g.input(g.unique_name(node.name), node.dtype, node.shape) for node in inputs}
    names = [g.unique_name(f"{name}_output" if node in values else name) for name, node in outputs]
    for node in order:
        g.subject = node.name
        if node in fixed:
            values[node] = g.constant(np.asarray(fixed[node]), node.name)
        elif node in all_true:
            sizes = [values[source].to(int64) for source in needs(node)]
            values[node] = replace(g.Expand(np.array(True), sizes[0] if sizes else node.shape), shape=node.shape)
        elif node not in values:
            _write(g, node, values, order, rewrites)
    for name, node in zip(names, nodes, strict=True):
        g.output(name, replace(values[node], shape=node.shape))
    return g.model()


def _write(
    g: OnnxBuilder, node: Node, values: dict[Node, OnnxValue], order: Sequence[Node], rewrites: Mapping[Node, Node]
) -> None:
    """Add a node's value to `values`. For a loop, add those of its outputs that are in the `order`."""
    try:
        if node.is_constant:
            values[node] = g.constant(np.asarray(node.attrs["value"]), node.name)
        elif node in rewrites:
            values[node] = replace(values[rewrites[node]], shape=node.shape)
        elif node.op.random:
            raise UnsupportedError(
                f"its op, {node.op.name}, draws random numbers; for dropout, switch it off in feed_dict"
            )
        elif node.op is loop:
            outputs = [one for one in order if one.inputs == (node,)]
            values |= loop_outputs(g, node, [values[source] for source in node.inputs], outputs, _written_step)
        else:
            if not node.op.built_in:
                check_against_forward(node)
            values[node] = translated(g, node, [values[source] for source in node.inputs])
    except UnsupportedError as error:
        raise UnsupportedError(f"cannot export {node}: {error}\n  at {node.origin}") from None


def _written_step(g: OnnxBuilder, nodes: Sequence[Node], known: Mapping[Node, OnnxValue]) -> list[OnnxValue]:
    """The values of these nodes in the body of a loop."""
    values, rewrites = dict(known), stabilise(nodes)
    order = topological_order(nodes, lambda node: [rewrites[node]] if node in rewrites else node.inputs)
    for node in (node for node in order if node not in values):
        g.subject = node.name
        _write(g, node, values, order, rewrites)
    return [values[node] for node in nodes]


def _is_dropout_switched_off(node: Node, session: Session, feeds: Mapping[Node, Any]) -> bool:
    """Whether this is `random_uniform(...) >= rate` with a rate fixed at 0, so that every draw passes."""
    if node.op is not ops.greater_equal or node.inputs[0].op is not OPS["random_uniform"] or node.inputs[1].shape != ():
        return False
    draw, rate = node.inputs
    ancestors = topological_order(rate, lambda one: () if one in feeds else one.needs)
    if any((one.is_placeholder or one.op.random) and one not in feeds for one in ancestors):
        return False
    return bool(session.evaluate(rate, feeds)[rate] <= draw.attrs["minval"])
