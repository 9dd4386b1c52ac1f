"""Recognising the layers of neurons in a graph, however it was written."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from tfmini.errors import GraphError
from tfmini.graph import Node, Variable, as_node, topological_order
from tfmini.graph.shapes import is_known, show
from tfmini.layers.recognise.flow import Flow, Stretch, function_name, is_named_as_weights, value_inputs
from tfmini.layers.recognise.spelled_out import in_matrix_form


class Step(NamedTuple):
    """Something done to all of a layer's values that is not a neuron's work."""

    kind: Literal["dropout", "scaling"]
    input: Node
    output: Node


@dataclass(frozen=True)
class Neurons:
    """One layer of neurons: `output` = activation(`net_input`), where `net_input` = `input` × `weights` + `bias`."""

    source: Node  # the network's input, or the output of the layer before
    before: tuple[Step, ...]  # from `source` to `input`
    input: Node
    weights: Node
    product: Node
    bias: Node | None  # one number for each unit, or one for all
    net_input: Node
    output: Node
    after: tuple[Step, ...]  # only the last layer has any
    activation: str  # "linear", "sigmoid", "step", the name of any op, or "f" for another formula
    fan_in: int
    units: int
    columns: bool  # observations stand in columns, as in b + WᵀX
    transposed: bool  # `weights` is stored as [units × fan_in]
    # If the neurons were spelled out term by term: for each of the author's nodes, the one that stands for it here.
    stand_ins: Mapping[Node, Node] = field(default_factory=dict, compare=False)

    @property
    def subtracts_bias(self) -> bool:
        """Whether the bias is written as a threshold: XW − b."""
        return self.bias is not None and self.net_input.op.key == "subtract"

    def weight_matrix(self, stored: np.ndarray) -> np.ndarray:
        """The value of `weights` as [fan_in × units]."""
        return np.reshape(stored.T if self.transposed else stored, (self.fan_in, self.units))

    def bias_vector(self, stored: np.ndarray) -> np.ndarray:
        """The value of `bias` as what is added to each unit."""
        return np.broadcast_to(np.ravel(-stored if self.subtracts_bias else stored), self.units)


def find_layers(output: Node) -> list[Neurons]:
    """The layers that lead to `output`, first to last. For any other graph, the error names the node in the way."""
    stand_ins = in_matrix_form(output := as_node(output))
    flow = Flow(end := stand_ins.get(output, output))
    found: list[tuple[Neurons, list[Stretch]]] = []
    while (product := flow.last_product[end]) is not None:
        stretches = flow.stretches(product, end)
        found.append((_weighted_sum(flow, product, stretches, found[-1][0] if found else None), stretches))
        end = found[-1][0].input
    if not found:
        raise GraphError(
            f"{end} is not the output of a layer of neurons: no product of inputs and weights, "
            "such as tf.matmul(x, W), leads to it. tf.draw.graph draws any graph"
        )

    leading = flow.stretches(flow.origin(end), end)
    leading = leading[max((at + 1 for at, stretch in enumerate(leading) if stretch.kind == "function"), default=0) :]
    source = leading[0].start if leading else end
    data = flow.downstream(source)
    layers: list[Neurons] = []
    for layer, stretches in reversed(found):
        if layer.weights in data:
            raise _in_the_way(layer.product, "both of its factors depend on the input, so neither is a set of weights")
        if layers and layers[-1].units != layer.fan_in:
            raise _in_the_way(layer.product, f"it weights {layer.fan_in} values, after {layers[-1].units} units")
        for stretch in stretches:
            for node, side in stretch.sides:
                if side in data or flow.traits[side].batch or flow.traits[side].product:
                    raise _in_the_way(node, f"it brings in {side.name!r} from outside the chain of layers")
        layer, trailing = _with_activation(_with_bias(layer, stretches), stretches)
        layers.append(replace(layer, source=source, before=_steps(leading), stand_ins=stand_ins))
        source, leading = layer.output, trailing
    return [*layers[:-1], replace(layers[-1], after=_steps(leading))]


def _in_the_way(node: Node, reason: str) -> GraphError:
    return GraphError(
        f"{node} is in the way of reading this graph as layers of neurons: {reason}\n  at {node.origin}\n"
        "  Give the network's output rather than a loss or a training step; tf.draw.graph draws any graph"
    )


def _untransposed(node: Node, turned: bool) -> tuple[Node, bool]:
    while node.op.key in ("transpose", "matrix_transpose") and node.attrs.get("perm") in (None, (1, 0)):
        node, turned = node.inputs[0], not turned
    return node, turned


def _weighted_sum(flow: Flow, product: Node, stretches: list[Stretch], following: Neurons | None) -> Neurons:
    """A layer that ends at its product: which factor is the input, and which the weights."""
    factors = product.inputs[0].inputs if product.op.key == "reduce_sum" else product.inputs
    turned = [product.attrs.get("transpose_a", False), product.attrs.get("transpose_b", False)]
    bare = [_untransposed(factor, turn) for factor, turn in zip(factors, turned, strict=True)]
    added = [side.shape for stretch in stretches[:1] for _, side in stretch.sides]
    expect_columns = following.columns if following else any(s and s[0] != 1 and s[1:] == (1,) for s in added)

    def likeness_to_input(side: int) -> tuple[bool, ...]:
        node, is_turned = bare[side]
        batch, *evidence = flow.traits[node].likeness_to_data
        batch = batch or node.shape is None
        return batch, not is_named_as_weights(node), *evidence, not is_turned, side == expect_columns

    side = max((0, 1), key=likeness_to_input)
    (weights, is_turned), x = bare[1 - side], factors[side]
    if not is_known(weights.shape):
        raise _in_the_way(product, f"its weights {weights.name!r} have the shape {show(weights.shape)}; give all sizes")
    shape = tuple(map(int, weights.shape or ()))  # type: ignore[arg-type]
    if product.op.key == "matmul" and max(len(shape), len(x.shape or ())) > 2:
        raise _in_the_way(product, "it multiplies stacks of matrices")
    if product.op.key == "matmul":
        columns, transposed = side == 1, is_turned != (side == 1)
        fan_in, units = shape[::-1] if transposed else shape
    else:
        fan_in, units, transposed = math.prod(shape), 1, False
        columns = fan_in > 1 and (factors[1 - side].shape or ())[-1] == 1
    return Neurons(x, (), x, weights, product, None, product, product, (), "linear", fan_in, units, columns, transposed)


def _with_bias(layer: Neurons, stretches: list[Stretch]) -> Neurons:
    first = next((stretch for stretch in stretches if stretch.kind != "rearranging"), None)
    if first is None or len(first.nodes) > 1 or len(first.sides) != 1 or first.kind != "scaling":
        return layer
    node, bias = first.sides[0]
    if node.op.key != "add" and (node.op.key != "subtract" or node.inputs[1] is not bias):
        return layer
    sizes = [dim for dim in bias.shape or () if dim != 1]
    if sizes and sizes != [layer.units]:
        raise _in_the_way(node, f"it adds {bias.name!r}, {show(bias.shape)}, to a layer of {layer.units} units")
    if sizes and first.start is layer.product and ((bias.shape or ())[-1] == 1) != layer.columns:
        wanted = [layer.units, 1] if layer.columns else [layer.units]
        raise _in_the_way(node, f"it adds {bias.name!r} along the observations; a bias has the shape {wanted} here")
    return replace(layer, bias=bias, net_input=node, output=node)


def _with_activation(layer: Neurons, stretches: list[Stretch]) -> tuple[Neurons, list[Stretch]]:
    """The layer with its activation, and the stretches that are left after it."""
    rest = stretches[next((at + 1 for at, one in enumerate(stretches) if one.end is layer.net_input), 0) :]
    last = max((at + 1 for at, stretch in enumerate(rest) if stretch.kind == "function"), default=0)
    if not last:
        while rest and rest[0].end.op.key == "identity":
            layer, rest = replace(layer, output=rest[0].end), rest[1:]
        return layer, rest
    working = [node for stretch in rest[:last] if stretch.kind != "rearranging" for node in stretch.nodes]
    name = working[0].op.name if len(working) == 1 and len(value_inputs(working[0])) == 1 else None
    if name is None or working[0].op.key == "cast":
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
    return replace(layer, output=rest[last - 1].end, activation=name or "f"), rest[last:]


def _check_works_on_units(node: Node, layer: Neurons) -> None:
    if node.op.key in ("softmax", "log_softmax"):
        axis = 0 if layer.columns else 1
        if len(node.shape or ()) == 2 and node.shape == layer.product.shape and node.attrs["axis"] % 2 != axis:
            raise _in_the_way(node, f"it normalises across the observations; across the units is axis={axis}")
    elif node.op.writes or not (node.op.elementwise or (not node.op.built_in and node.shape == node.inputs[0].shape)):
        raise _in_the_way(node, "it is neither a weighted sum, nor a bias, nor an activation")


def _check_formula(stretches: list[Stretch]) -> None:
    """An activation treats all its units alike."""
    for stretch in stretches:
        for node, side in stretch.sides:
            leaves = [leaf for leaf in topological_order(side, value_inputs) if not leaf.inputs]
            if stretch.kind == "dropout" or any(leaf.shape != () and leaf.op.key != "constant" for leaf in leaves):
                what = "a second set of parameters" if isinstance(side, Variable) else "other values"
                raise _in_the_way(node, f"it brings in {what}, {side.name!r}, between the weighted sum and the output")


def _steps(stretches: list[Stretch]) -> tuple[Step, ...]:
    """Stretches of one kind make one step, and dropout takes in the division by its keep probability."""
    working = [stretch for stretch in stretches if stretch.kind != "rearranging"]
    steps: list[Step] = []
    for at, stretch in enumerate(working):
        beside_dropout = any(other.kind == "dropout" for other in working[max(at - 1, 0) : at + 2])
        rescales = stretch.end.op.key in ("multiply", "divide") and all(not side.shape for _, side in stretch.sides)
        is_dropout = stretch.kind == "dropout" or (beside_dropout and rescales)
        step = Step("dropout" if is_dropout else "scaling", stretch.start, stretch.end)
        if steps and steps[-1].kind == step.kind:
            step = step._replace(input=steps.pop().input)
        steps.append(step)
    return tuple(steps)
