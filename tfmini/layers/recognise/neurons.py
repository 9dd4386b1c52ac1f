"""Recognising the layers of neurons in a graph that was written by hand."""

import math
from dataclasses import replace

from tfmini import ops
from tfmini.errors import GraphError
from tfmini.graph import OPS, Node, Variable, as_node, topological_order
from tfmini.graph.shapes import is_known, show
from tfmini.layers.call import Call
from tfmini.layers.neurons import Neurons
from tfmini.layers.recognise.activations import function_name
from tfmini.layers.recognise.flow import Flow, Segment, is_named_as_weights, is_transpose, value_inputs
from tfmini.layers.recognise.term_by_term import in_matrix_form


def find_layers(output: Node) -> list[Neurons]:
    """The layers that lead to `output`, first to last. For any other graph, the error names the node in the way."""
    stand_ins = in_matrix_form(output := as_node(output))
    flow = Flow(end := stand_ins.get(output, output))
    found: list[tuple[Neurons, list[Segment]]] = []
    while (product := flow.last_product[end]) is not None:
        segments = flow.segments(product, end)
        found.append((_weighted_sum(flow, product, segments, found[-1][0] if found else None), segments))
        end = found[-1][0].input
    if not found:
        raise GraphError(
            f"{end} is not the output of a layer of neurons: no product of inputs and weights, "
            "such as tf.matmul(x, W), leads to it. tf.draw.graph draws any graph"
        )

    leading = flow.segments(flow.origin(end), end)
    leading = leading[max((at + 1 for at, segment in enumerate(leading) if segment.kind == "function"), default=0) :]
    source = leading[0].start if leading else end
    data = flow.downstream(source)
    layers: list[Neurons] = []
    for layer, segments in reversed(found):
        if layer.weights in data:
            raise _in_the_way(layer.product, "both of its factors depend on the input, so neither is a set of weights")
        if layers and layers[-1].units != layer.fan_in:
            raise _in_the_way(layer.product, f"it weights {layer.fan_in} values, after {layers[-1].units} units")
        for segment in segments:
            for node, side in segment.sides:
                if side in data or flow.ancestry[side].batch or flow.ancestry[side].product:
                    raise _in_the_way(node, f"it brings in {side.name!r} from outside the chain of layers")
        layer, trailing = _with_activation(_with_bias(layer, segments), segments)
        layers.append(replace(layer, source=source, before=_steps(leading), stand_ins=stand_ins))
        source, leading = layer.output, trailing
    return [*layers[:-1], replace(layers[-1], after=_steps(leading))]


def _in_the_way(node: Node, reason: str) -> GraphError:
    return GraphError(
        f"{node} is in the way of reading this graph as layers of neurons: {reason}\n  at {node.origin}\n"
        "  Give the network's output rather than a loss or a training step; tf.draw.graph draws any graph"
    )


def _untransposed(node: Node, turned: bool) -> tuple[Node, bool]:
    while is_transpose(node) and node.attrs.get("perm") in (None, (1, 0)):
        node, turned = node.inputs[0], not turned
    return node, turned


def _weighted_sum(flow: Flow, product: Node, segments: list[Segment], following: Neurons | None) -> Neurons:
    """A layer that ends at its product: which factor is the input, and which the weights."""
    factors = product.inputs[0].inputs if product.op.reduces else product.inputs
    turned = [product.attrs.get("transpose_a", False), product.attrs.get("transpose_b", False)]
    bare = [_untransposed(factor, turn) for factor, turn in zip(factors, turned, strict=True)]
    added = [side.shape for segment in segments[:1] for _, side in segment.sides]
    expect_columns = following.columns if following else any(s and s[0] != 1 and s[1:] == (1,) for s in added)

    def likeness_to_input(side: int) -> tuple[bool, ...]:
        node, is_turned = bare[side]
        batch, *evidence = flow.ancestry[node].likeness_to_data
        batch = batch or node.shape is None
        return batch, not is_named_as_weights(node), *evidence, not is_turned, side == expect_columns

    side = max((0, 1), key=likeness_to_input)
    (weights, is_turned), x = bare[1 - side], factors[side]
    if not is_known(weights.shape):
        raise _in_the_way(product, f"its weights {weights.name!r} have the shape {show(weights.shape)}; give all sizes")
    shape = tuple(map(int, weights.shape or ()))  # type: ignore[arg-type]
    if product.op is ops.matmul and max(len(shape), len(x.shape or ())) > 2:
        raise _in_the_way(product, "it multiplies stacks of matrices")
    if product.op is ops.matmul:
        columns, transposed = side == 1, is_turned != (side == 1)
        fan_in, units = shape[::-1] if transposed else shape
    else:
        fan_in, units, transposed = math.prod(shape), 1, False
        columns = fan_in > 1 and (factors[1 - side].shape or ())[-1] == 1
    call = Call("dense", None, product.scope, (x,), {}, (product,), {"W": weights})
    return replace(Neurons.of(call, product, product, fan_in, units), columns=columns, transposed=transposed)


def _with_bias(layer: Neurons, segments: list[Segment]) -> Neurons:
    first = next((segment for segment in segments if segment.kind != "rearranging"), None)
    if first is None or len(first.nodes) > 1 or len(first.sides) != 1 or first.kind != "scaling":
        return layer
    node, bias = first.sides[0]
    if node.op is not ops.add and (node.op is not ops.subtract or node.inputs[1] is not bias):
        return layer
    sizes = [dim for dim in bias.shape or () if dim != 1]
    if sizes and sizes != [layer.units]:
        raise _in_the_way(node, f"it adds {bias.name!r}, {show(bias.shape)}, to a layer of {layer.units} units")
    if sizes and first.start is layer.product and ((bias.shape or ())[-1] == 1) != layer.columns:
        wanted = [layer.units, 1] if layer.columns else [layer.units]
        raise _in_the_way(node, f"it adds {bias.name!r} along the observations; a bias has the shape {wanted} here")
    return replace(layer, parameters={"W": layer.weights, "b": bias}, net_input=node, outputs=(node,))


def _with_activation(layer: Neurons, segments: list[Segment]) -> tuple[Neurons, list[Segment]]:
    """The layer with its activation, and the segments that are left after it."""
    rest = segments[next((at + 1 for at, one in enumerate(segments) if one.end is layer.net_input), 0) :]
    last = max((at + 1 for at, segment in enumerate(rest) if segment.kind == "function"), default=0)
    if not last:
        while rest and rest[0].end.op is ops.identity:
            layer, rest = replace(layer, outputs=(rest[0].end,)), rest[1:]
        return layer, rest
    working = [node for segment in rest[:last] if segment.kind != "rearranging" for node in segment.nodes]
    name = working[0].op.name if len(working) == 1 and len(value_inputs(working[0])) == 1 else None
    if name is None or working[0].op is OPS["cast"]:
        # 2σ(2z) − 1 is tanh, while the 2 of 2 tanh(z) is scaling: take the longest formula that has a name.
        for stop in range(len(rest), last - 1, -1):
            if name := function_name(layer.net_input, rest[stop - 1].end, layer.columns):
                last = stop
                break
    if name != "softmax" or len(working) == 1:
        for node in working:
            _check_works_on_units(node, layer)
    if name is None:
        _check_formula(rest[:last])
    return replace(layer, outputs=(rest[last - 1].end,), activation=name or "f"), rest[last:]


def _check_works_on_units(node: Node, layer: Neurons) -> None:
    if node.op.activation and "axis" in node.attrs:
        axis = 0 if layer.columns else 1
        if len(node.shape or ()) == 2 and node.shape == layer.product.shape and node.attrs["axis"] % 2 != axis:
            raise _in_the_way(node, f"it normalises across the observations; across the units is axis={axis}")
    elif node.op.writes or not (node.op.elementwise or (not node.op.built_in and node.shape == node.inputs[0].shape)):
        raise _in_the_way(node, "it is neither a weighted sum, nor a bias, nor an activation")


def _check_formula(segments: list[Segment]) -> None:
    """An activation treats all its units alike."""
    for segment in segments:
        for node, side in segment.sides:
            leaves = [leaf for leaf in topological_order(side, value_inputs) if not leaf.inputs]
            if segment.kind == "dropout" or any(leaf.shape != () and not leaf.is_constant for leaf in leaves):
                what = "a second set of parameters" if isinstance(side, Variable) else "other values"
                raise _in_the_way(node, f"it brings in {what}, {side.name!r}, between the weighted sum and the output")


def _steps(segments: list[Segment]) -> tuple[Call, ...]:
    """Segments of one kind make one step, and dropout takes in the division by its keep probability."""
    working = [segment for segment in segments if segment.kind != "rearranging"]
    steps: list[Call] = []
    for at, segment in enumerate(working):
        beside_dropout = any(other.kind == "dropout" for other in working[max(at - 1, 0) : at + 2])
        rescales = segment.end.op in (ops.multiply, ops.divide) and all(not side.shape for _, side in segment.sides)
        is_dropout = segment.kind == "dropout" or (beside_dropout and rescales)
        kind = "dropout" if is_dropout else "scaling"
        start = steps.pop().input if steps and steps[-1].kind == kind else segment.start
        steps.append(Call(kind, None, (), (start,), {}, (segment.end,), {}))
    return tuple(steps)
