"""Neurons that are written term by term, as w1 * x1 + w2 * x2 + b, written again with matrices."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from tfmini import ops
from tfmini.graph import OPS, Node, Variable, building, substitute, topological_order
from tfmini.graph.graph import Context
from tfmini.layers.recognise.activations import function_name
from tfmini.layers.recognise.flow import is_named_as_weights, is_number, is_product

Summand = tuple[int, Node]  # a node, and the sign with which it is added
_NAMED_AS_INPUT = re.compile(r"(x|inputs?)(?![a-z])", re.IGNORECASE)
_NAMED_AS_BIAS = re.compile(r"(b|bias)(?![a-z])", re.IGNORECASE)


class Neuron(NamedTuple):
    formula: list[Node]  # from its net input to its output
    weights: dict[Node, list[Summand]]  # by input
    biases: list[Summand]


def in_matrix_form(output: Node) -> dict[Node, Node]:
    """For each node of such neurons on the way to `output`, its stand-in in an equal network of matrices.

    The new nodes are unlisted, and use the same variables. For any other graph, the result is empty.
    """
    layers: list[dict[Node, Neuron]] = []
    sources = [output]
    while len(layer := {node: neuron for node in sources if (neuron := _neuron(node))}) == len(sources):
        layers.insert(0, layer)
        used = dict.fromkeys(source for neuron in layer.values() for source in neuron.weights)
        sources = [node for node in output.graph if node in used] + [node for node in used if not node.context.listed]
    if layer or not _make_a_network([list(layer.values()) for layer in layers], sources):
        return {}

    with building(**Context(output.graph, listed=False)._asdict()):
        a = ops.placeholder(sources[0].dtype, ["n", len(sources)])
        stand_ins = dict.fromkeys(sources, a)
        for layer in layers:
            a, sources = _add_layer(list(layer.values()), sources, a, stand_ins), list(layer)
    return stand_ins


def _add_layer(neurons: list[Neuron], sources: list[Node], a: Node, stand_ins: dict[Node, Node]) -> Node:
    def total(terms: Sequence[Summand]) -> Node:
        numbers = [ops.reshape(node, []) if sign > 0 else -ops.reshape(node, []) for sign, node in terms]
        return reduce(ops.add, numbers) if numbers else ops.constant(0, a.dtype)

    W = ops.stack([ops.stack([total(neuron.weights.get(x, ())) for neuron in neurons]) for x in sources])
    stand_ins |= {node: W for neuron in neurons for terms in neuron.weights.values() for _, node in terms}
    z = a @ W
    if any(neuron.biases for neuron in neurons):
        b = ops.stack([total(neuron.biases) for neuron in neurons])
        stand_ins |= {node: b for neuron in neurons for _, node in neuron.biases}
        z += b
    formula = neurons[0].formula
    copies = substitute(formula[-1], {formula[0]: z})
    for neuron in neurons:
        stand_ins |= zip(neuron.formula, map(copies.__getitem__, formula), strict=True)
    return copies[formula[-1]]


def _make_a_network(layers: list[list[Neuron]], inputs: list[Node]) -> bool:
    neurons = [neuron for layer in layers for neuron in layer]
    if not any(len(neuron.weights) > 1 for neuron in neurons) or any(map(is_product, topological_order(inputs))):
        return False
    if any(_form(neuron) != _form(layer[0]) for layer in layers for neuron in layer[1:]):
        return False
    # Without weights that are clearly such, or a usual activation, it is mere arithmetic, as sin(2x + 3y) is.
    least = 3 if any(isinstance(x, Variable) or is_number(x) for x in inputs) else 2
    weights = [node for neuron in neurons for terms in neuron.weights.values() for _, node in terms]
    return all(_likeness_to_weight(node) >= least for node in weights) or any(map(_is_activated, neurons))


def _is_activated(neuron: Neuron) -> bool:
    z, a = neuron.formula[0], neuron.formula[-1]
    return any(node.op.activation for node in neuron.formula) or bool(function_name(z, a, columns=False))


def _form(neuron: Neuron) -> list[Any]:
    place = {node: at for at, node in enumerate(neuron.formula)}
    return [
        (node.op, node.attrs, [place[one] if one in place else one.attrs["value"].item() for one in node.inputs])
        for node in neuron.formula[1:]
    ]


def _neuron(output: Node) -> Neuron | None:
    """The neuron with this output: one weighted sum, then elementwise ops that bring in nothing but numbers."""
    sums: dict[Node, Neuron] = {}
    opened: set[Node] = set()

    def inputs_unless_a_sum(node: Node) -> Sequence[Node]:
        if node not in opened and (found := _weighted_sum(_terms(node, opened))):
            sums[node] = found
        return node.inputs if _is_elementwise(node) and node not in sums else ()

    ancestors = topological_order(output, inputs_unless_a_sum)
    steps = [node for node in ancestors if node not in sums and not (node.is_constant and node.shape == ())]
    if len(sums) != 1 or not all(map(_is_elementwise, steps)):
        return None
    ((z, neuron),) = sums.items()
    return neuron._replace(formula=[z, *steps])


def _is_elementwise(node: Node) -> bool:
    return node.op is OPS["broadcast_like"] or (node.op.elementwise and bool(node.inputs))


def _terms(total: Node, opened: set[Node]) -> list[Summand]:
    """What `total` adds up. Each sum in it is opened once, and joins `opened`, so that long chains stay quick."""
    terms, waiting = [], [(1, total)]
    while waiting:
        sign, node = waiting.pop()
        if node.op in (ops.add, OPS["add_n"], ops.subtract) and node not in opened:
            opened.add(node)
            waiting += [(-sign if at and node.op is ops.subtract else sign, one) for at, one in enumerate(node.inputs)]
        else:
            terms.append((sign, node))
    return terms


def _weighted_sum(terms: list[Summand]) -> Neuron | None:
    neuron = Neuron([], {}, [])
    for sign, term in terms:
        if term.op is ops.multiply:
            weight, x = sorted(term.inputs, key=_likeness_to_weight, reverse=True)
            if not _likeness_to_weight(weight) or weight is x or (x.shape or ())[1:] not in ((), (1,)):
                return None
            neuron.weights.setdefault(x, []).append((sign, weight))
        elif _likeness_to_weight(term) or (_is_single(term) and _NAMED_AS_BIAS.match(term.label or "")):
            neuron.biases.append((sign, term))
        else:
            return None
    weights = [weight for each in neuron.weights.values() for _, weight in each]
    only_scales = len(weights) == 1 and is_number(weights[0])  # as the 2 does in tanh(2z)
    return neuron if weights and not only_scales and weights[0].dtype.kind == "f" else None


def _likeness_to_weight(node: Node) -> int:
    """3 for a single value that is named as a weight, 2 for a variable, 1 for a constant, and 0 for all else."""
    whole = node
    while whole.inputs and (whole.op.rearranges or whole.op is ops.negative):  # W[0] is as much a weight as W
        whole = whole.inputs[0]
    if whole.inputs or not _is_single(node) or _NAMED_AS_INPUT.match(whole.label or ""):
        return 0
    return 3 if is_named_as_weights(whole) else 2 if isinstance(whole, Variable) else int(whole.is_constant)


def _is_single(node: Node) -> bool:
    return node.is_placeholder if node.shape is None else all(dim == 1 for dim in node.shape)
