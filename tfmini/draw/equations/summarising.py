"""The summary of a network: its layers, their shapes and their numbers of parameters."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

from tfmini.draw.equations.table import Summary
from tfmini.draw.text import printable
from tfmini.errors import GraphError
from tfmini.graph import Graph, Node, Variable, building_apart, topological_order
from tfmini.io.subject import Subject, as_subject
from tfmini.layers.activation import Activated
from tfmini.layers.call import Call, steps_to
from tfmini.layers.chain import dense_chain
from tfmini.layers.neurons import Neurons
from tfmini.layers.recognise.activations import activation_name
from tfmini.ops import placeholder


class SummaryRow(NamedTuple):
    layer: str
    output: str
    activation: str = ""
    weights: str = ""
    biases: str = ""
    sources: Sequence[str] = ()
    parameters: str = ""


def summary(model: Any) -> Summary:
    """A table of a network's layers, with their shapes and numbers of parameters.

    `model` is an output node or a list of them, a Network, layer sizes, another library's model, or a file.
    """
    subject = as_subject(model)
    inputs, calls = _inputs_and_calls(subject)
    names = {node: node.label or "input" for node in inputs}
    rows: list[SummaryRow] = []
    for node, encoding in zip_longest(inputs, subject.input_encodings):
        rows += [SummaryRow(names[node], _shape(node.shape)), *_scaling(encoding, node, "scaling")]

    counted: dict[Node, bool] = {}  # each parameter, and whether training changes it
    for call in calls:
        own = _parameters(call)
        count = f"{sum(map(_size, own)):,}" + " (shared)" * (not counted.keys().isdisjoint(own)) if own else ""
        name = call.name or (f"layer {1 + sum(bool(row.parameters) for row in rows)}" if own else call.kind)
        shapes = ", ".join(_shape(node.shape) for node in call.outputs)
        sources = _sources(call, names)
        rows.append(SummaryRow(_with_kind(name, call), shapes, _activation(call), *_arrays(call), sources, count))
        names |= dict.fromkeys(call.outputs, name)
        counted |= own
    for node, encoding in zip(subject.outputs, subject.output_encodings, strict=False):
        rows += _scaling(encoding, node, "scaling undone")

    headings = ("Layer", "Output", "Activation", "Weights", "Biases", "From", "Parameters")
    table = [headings, *(row._replace(sources=", ".join(row.sources)) for row in rows)]
    branches = len(subject.outputs) > 1 or any(len(row.sources) > 1 for row in rows)
    lines = [tuple(printable(str(cell)).replace("\n", " ") for cell in row) for row in table]
    lines = lines if branches else [(*line[:5], line[6]) for line in lines]
    return Summary(lines[0], lines[1:], sum(map(_size, counted)), sum(_size(n) for n in counted if counted[n]))


def _inputs_and_calls(subject: Subject) -> tuple[list[Node], list[Call]]:
    """Layers that were written by hand are recognised if they form a chain. Other plain ops are listed as they are."""
    steps = steps_to(subject.outputs)
    plain = [step for step in steps if isinstance(step, Node)]
    is_declared = subject.inputs and any(isinstance(step, Call) and step.inputs for step in steps)
    if not is_declared and len(subject.outputs) == 1 and any(node.inputs or node.is_variable for node in plain):
        refusals = (GraphError,) if any(isinstance(step, Call) for step in steps) else ()
        with suppress(*refusals):
            chain = dense_chain(subject.outputs[0])
            return [chain[0].source], [call for layer in chain for call in (*layer.before, layer, *layer.after)]
    first_inputs = next(step.inputs for step in steps if isinstance(step, Call) or step is steps[-1])
    inputs = [*subject.inputs] or [node for node in plain if node.is_placeholder] or [*first_inputs]
    return inputs, list(_with_plain_ops(steps_to(subject.outputs, inputs), inputs, subject.outputs))


def _with_plain_ops(steps: list[Call | Node], inputs: list[Node], outputs: list[Node]) -> Iterator[Call]:
    """The calls, and a record for each variable and each formula between them, which is called by its last op."""
    uses = Counter([*outputs, *(node for step in steps if isinstance(step, Call) for node in step.inputs)])
    for step in steps:
        if isinstance(step, Call):
            yield step
        elif step.is_variable:
            yield Call("bare_variable", None, (step.name,), (), {}, (step,), {"value": step})
        elif uses[step]:
            yield Call(step.label or step.op.name, None, (), step.value_inputs, {}, (step,), {})


def _sources(call: Call, names: dict[Node, str]) -> list[str]:
    """The earlier rows that feed this one."""
    ancestors = topological_order(call.inputs, lambda node: () if node in names else node.value_inputs)
    return [names[node] for node in ancestors if node in names]


def _parameters(call: Call) -> dict[Node, bool]:
    if call.layer is not None:
        return {node: call.layer.parameters[key].trainable for key, node in call.parameters.items()}
    # By hand, weights may be made from several variables or from none, and an activation may have some too.
    nodes = [node for part in call.parameters.values() for node in _variables(part) or [part]]
    nodes += _variables(call.output, call.net_input) if isinstance(call, Neurons) else []
    return {node: isinstance(node, Variable) and node.trainable for node in nodes}


def _variables(end: Node, start: Node | None = None) -> list[Node]:
    ancestors = topological_order(end, lambda node: () if node is start else node.value_inputs)
    return [node for node in ancestors if node.is_variable]


def _with_kind(name: str, call: Call) -> str:
    is_evident = call.kind in ("dense", "bare_variable") or name.rpartition("/")[2].startswith(call.kind)
    return name if is_evident else f"{name} ({call.kind})"


def _activation(call: Call) -> str:
    if isinstance(call, Neurons):
        return call.activation
    if not isinstance(call.layer, Activated):
        return ""
    with building_apart(Graph()):
        z = placeholder(call.output.dtype, call.output.shape)
        return activation_name(z, call.layer.activate(z))


def _arrays(call: Call) -> tuple[str, str]:
    """The shapes of the weights, and of the biases."""
    shapes = Counter(_shape(node.shape) for key, node in call.parameters.items() if key != "b")
    weights = ", ".join(shape if count == 1 else f"{count} of {shape}" for shape, count in shapes.items())
    bias = call.parameters.get("b")
    return weights, _shape(bias.shape) if bias is not None else "none" * (call.kind == "dense")


def _scaling(encoding: Any, node: Node, words: str) -> list[SummaryRow]:
    return [SummaryRow(f"{encoding.scaler.kind} {words}", _shape(node.shape))] if encoding and encoding.scaler else []


def _size(node: Node) -> int:
    return math.prod(dim for dim in node.shape or () if isinstance(dim, int))


def _shape(shape: Any) -> str:
    return "?" if shape is None else f"[{' × '.join(str(dim or 'n') for dim in shape)}]" if shape else "scalar"
