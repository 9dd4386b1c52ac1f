"""From a trace to a Network: a placeholder for each input, then each step by its rule, then the outputs."""

from dataclasses import replace
from typing import NamedTuple

from tfmini import ops
from tfmini.errors import Error
from tfmini.graph import Graph, Node, building_apart
from tfmini.graph.dtypes import float64
from tfmini.io.foreign.source import NOT_IN_TFMINI, refusal
from tfmini.io.foreign.tidying import tidied
from tfmini.io.foreign.trace import BATCH, Step, Tensor, Trace
from tfmini.io.foreign.translating import layer_rules, op_rules, sequence_rules, shape_rules  # noqa: F401 (for RULES)
from tfmini.io.foreign.translating.builder import RULES, Builder
from tfmini.io.foreign.translating.merging import with_activations_in_layers, with_formulas, with_scalers
from tfmini.io.foreign.translating.parameters import Parameters
from tfmini.io.foreign.translating.permuted import Permuted, batch_first
from tfmini.layers import Layer
from tfmini.layers.model import Model
from tfmini.train.data.encodings import InputEncoding
from tfmini.train.predictor import Predictor

_TO_FLOATS = {"cast", "scaler", "scale"}
_CHANNELS_LAST = (0, 2, 3, 1)


class Translation(NamedTuple):
    """A Network, with what it takes to compare each of its steps with the source's."""

    predictor: Predictor
    trace: Trace  # of the steps as they were built
    built: dict[Tensor, Permuted]  # nodes of `graph`; the predictor has a copy
    graph: Graph
    layers: list[Layer]
    warnings: list[str]


def translate(trace: Trace, title: str) -> Translation:
    """The Network for a trace. Errors call the whole model by its `title`."""
    if trace.problem:
        raise refusal(*trace.problem)
    trace = tidied(trace)
    parameters = Parameters(trace)
    trace = with_formulas(with_scalers(trace, parameters), parameters)
    steps, as_ops = parameters.needed_steps(trace)
    steps = with_activations_in_layers(trace, steps, parameters, as_ops)
    builder = Builder(trace, steps, parameters, as_ops)
    inputs = {name: x for name, x in trace.inputs.items() if builder.users[x]}
    with building_apart(graph := Graph(0)):
        warnings = [
            _add_input(builder, name if len(trace.inputs) > 1 else "Inputs", x, title) for name, x in inputs.items()
        ]
        for step in steps:
            _add_step(builder, step)
        outputs = [_output(builder, trace, tensor) for tensor in trace.outputs]
    nodes, scalers = zip(*builder.inputs.values(), strict=True)
    for scaler in filter(None, scalers):
        scaler.feature_names = trace.feature_names
    encodings = [InputEncoding(scaler, trace.feature_names) for scaler in scalers]
    try:
        predictor = Predictor(Model([*nodes], outputs), encodings, [trace.encoding])
    except Error as error:
        raise refusal(title, str(error).partition("\n")[0]) from error
    layers = [layer for group in builder.layers.values() for layer in group]
    return Translation(predictor, replace(trace, steps=steps), builder.built, graph, layers, [*filter(None, warnings)])


def _add_input(builder: Builder, name: str, x: Tensor, title: str) -> str | None:
    """A Network has the batch first. Gives a warning if that makes users move an axis of their data."""
    if BATCH not in x.shape:
        raise refusal(f"the input {name!r} of {title}", "it has no row for each observation")
    order = batch_first(x.shape)
    shape = ["n", *(dim if isinstance(dim := x.shape[axis], int) else None for axis in order[1:])]
    uses = {step.kind if step else "" for step in builder.users[x]}
    is_whole = x.dtype.kind == "b" or (x.dtype.kind == "i" and x.dtype.itemsize > 2 and uses - _TO_FLOATS)
    node = ops.placeholder(x.dtype if is_whole else float64 if "scaler" in uses else builder.dtype, shape, name)
    builder.inputs[x], builder.built[x] = (node, None), Permuted(node, order, shape=x.shape)
    if len(order) == 4 and _first_layer(builder, x).channels_first:  # at once, so that pictures show images as such
        builder.built[x] = Permuted(builder.built[x].in_order(_CHANNELS_LAST), _CHANNELS_LAST, shape=x.shape)
    if order[0] == 0 or (len(order) == 2 and x.dtype.kind == "f"):  # columns cannot pass for rows, but steps could
        return None
    moved = f"{title} has the batch on axis {order[0]} of {name!r}, and the Network has it first"
    return f"{moved}; give it np.moveaxis(X, {order[0]}, 0)"


def _first_layer(builder: Builder, x: Tensor) -> Step:
    step = builder.users[x][0] or Step("", [])
    while step.kind in ("elementwise", "pad", "identity", *_TO_FLOATS) and (after := builder.users[step.output][0]):
        step = after
    return step


def _add_step(builder: Builder, step: Step) -> None:
    if step.problem or step.kind not in RULES:
        raise refusal(step.part, step.problem or NOT_IN_TFMINI)
    if step in builder.as_ops and step.kind not in ("dense", "embedding"):
        raise refusal(step.part, "it shares some of its weights with a step of another kind")
    try:
        builder.add(step)
    except (Error, TypeError, ValueError, IndexError, KeyError) as error:
        raise refusal(step.part, str(error).partition("\n")[0]) from error


def _output(builder: Builder, trace: Trace, tensor: Tensor) -> Node:
    if BATCH not in (tensor.shape or ()):
        raise refusal(trace.makers()[tensor].part, "it gives an output that does not have one row for each observation")
    return builder.built[tensor].in_order(batch_first(tensor.shape))
