"""A loop as ONNX's Loop. Unlike its Scan, that can take no steps at all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tfmini.graph import Node
from tfmini.graph.body import Body
from tfmini.graph.dtypes import bool_, int64
from tfmini.io.onnx_export.builder import OnnxBuilder, OnnxValue, onnx
from tfmini.ops.loops import body_node, every_step

Write = Callable[[OnnxBuilder, Sequence[Node], Mapping[Node, OnnxValue]], list[OnnxValue]]


def loop_outputs(
    g: OnnxBuilder, node: Node, inputs: Sequence[OnnxValue], outputs: Sequence[Node], write: Write
) -> dict[Node, OnnxValue]:
    """The values of some outputs of a loop. `write(builder, nodes, known values)` writes the nodes of its body."""
    body: Body = node.attrs["body"]
    initial, sequences, captured = body.split(inputs)
    count, *others = (g.Gather(g.Shape(sequence), np.array(0)) for sequence in sequences)
    for other in others:
        count = g.checked(count, ~other.equals(count), "the items must have one length")

    step = g.inner()  # it sees all the values of the graph around it
    turn, goes_on = step.input(g.unique_name("turn"), int64, ()), step.input(g.unique_name("goes_on"), bool_, ())
    row = step.Sub(step.Sub(count, 1), turn) if node.attrs["reverse"] else turn
    states = [step.input(g.unique_name(own.name), own.dtype, _unnamed(own)) for own in body.states]
    given = [*states, *(step.Gather(sequence, row) for sequence in sequences), *captured]
    known = {own: replace(value, g=step, shape=own.shape) for own, value in zip(body.inputs, given, strict=True)}
    stacked = [output for output in outputs if output.op is every_step]
    nodes = [*body.results, *map(body_node, stacked)]
    step.output(g.unique_name("goes_on"), goes_on)
    for inner, value in zip(nodes, write(step, nodes, known), strict=True):
        step.output(g.unique_name(f"{node.name}/{inner.name}"), replace(value, shape=_unnamed(inner)))

    results = [OnnxValue(g, g.unique_name(f"{node.name}/Loop"), inner.dtype) for inner in nodes]
    graph = onnx.helper.make_graph(step.nodes, g.unique_name(f"{node.name}/body"), step.inputs, step.outputs)
    names = [count.name, g.constant(np.array(True)).name, *(value.name for value in initial)]
    g.nodes.append(onnx.helper.make_node("Loop", names, [result.name for result in results], body=graph))

    values = {output: results[output.attrs["position"]] for output in outputs if output not in stacked}
    starts = dict(zip(body.results, initial, strict=True))
    for output, rows in zip(stacked, results[len(initial) :], strict=True):
        if body_node(output) in starts:  # without any rows, only the initial state has their shape
            shape = g.Concat(g.Unsqueeze(count, [0]), g.Shape(starts[body_node(output)]), axis=0)
            rows = g.plain("Reshape", rows, shape, allowzero=1)
        values[output] = g.Slice(rows, [-1], [np.iinfo(int64).min], [0], [-1]) if node.attrs["reverse"] else rows
    return {output: replace(value, shape=output.shape) for output, value in values.items()}


def _unnamed(node: Node) -> tuple[int | None, ...] | None:
    return None if node.shape is None else tuple(dim if isinstance(dim, int) else None for dim in node.shape)
