"""Building a model's steps again, in another graph. A step is the call of a layer, or a plain op."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tfmini.errors import ArgumentError, GraphError, ShapeError
from tfmini.graph import Graph, Node, Variable, building, substitute
from tfmini.layers.call import Call, map_nodes, nodes_in, steps_to
from tfmini.layers.variable import BareVariable
from tfmini.ops.random import new_keys
from tfmini.ops.shaping import sized


def called_again(call: Call, args: Any, kwargs: Any, training: bool | Node = False) -> list[Node]:
    return nodes_in(call.layer.add_to_graph(args, kwargs, kwargs.get("training", training)))


def rebuild(
    steps: Sequence[Call | Node],
    given: Mapping[Node, Node],
    call_layer: Callable[[Call, Any, Any], list[Node]] = called_again,
) -> dict[Node, Node]:
    """Each node's copy in the graph of the `given` ones: plain ops are copied, and layers go to `call_layer`."""
    graph = next(iter(given.values())).graph
    copies = {**given, **new_keys([step for step in steps if isinstance(step, Node)], graph)}
    for step in steps:
        if isinstance(step, Call):
            with building(scope=step.scope[:-1]):
                outputs = call_layer(step, *map_nodes(copies.__getitem__, (step.args, step.kwargs)))
            copies |= zip(step.outputs, outputs, strict=True)
        elif step not in copies and not isinstance(step, Variable):  # what variables are left are random streams
            with building(scope=step.scope):
                copies |= substitute(step, copies, into=graph)
                _rename_letters(copies[step])
    return copies


def _rename_letters(copy: Node) -> None:
    """tf.zeros([tf.shape(x)[0], 4]) has noted x's letter for its rows, and the new x may have another."""
    noted = copy.attrs.get("shape") if copy.op.built_in and copy.inputs else None
    if any(isinstance(dim, str) for dim in noted or ()):
        copy.attrs = copy.attrs | {"shape": sized(copy.inputs[-1])[1]}
        copy.shape = copy.op.shape(*(source.shape for source in copy.inputs), **copy.attrs)


def checked_steps(inputs: list[Node], outputs: list[Node]) -> list[Call | Node]:
    """The steps from the inputs to the outputs, if those can be the ends of a model."""
    if not inputs or not outputs or len(set(inputs)) < len(inputs):
        raise ArgumentError("a network needs at least one input and one output, and each input once")
    for node in [*inputs, *outputs]:
        if not node.shape:
            raise ShapeError(f"{node} must have a row for each observation, and a known rank, as [None, 3] has")
    steps, calls = steps_to(outputs, inputs), outputs[0].graph.layer_calls
    used = {*outputs, *(source for step in steps for source in step.inputs)}
    if unused := [node for node in inputs if node not in used]:
        raise GraphError(f"no output depends on the input {unused[0]}")
    _adopt_layers_in_loops(steps, outputs[0].graph)
    steps = steps_to(outputs, inputs)
    owners = {variable: call for call in calls.values() for variable in call.parameters.values()}
    for step in steps:
        if isinstance(step, Node) and step in owners:
            raise GraphError(
                f"{step} belongs to the layer {owners[step].name!r}, and is used outside it; use that layer's output, "
                "with an Activation layer if you need its net input, or tie weights inside a layer of your own"
            )
        if isinstance(step, Variable) and step.is_variable:
            calls[step] = BareVariable.call_for(step)
        elif isinstance(step, Node) and step.is_placeholder:
            raise GraphError(f"the outputs also need {step}, from {step.origin}; list it among the inputs")
    return steps_to(outputs, inputs)


def _adopt_layers_in_loops(steps: list[Call | Node], graph: Graph) -> None:
    """A scan's step is not called again. So the parameters of the layers that it called become bare variables."""
    plain = {step for step in steps if isinstance(step, Node)}
    for output, call in list(graph.layer_calls.items()):
        loop = output
        while loop in graph.inside_loops:
            loop = graph.inside_loops[loop]
        if loop is output or loop not in plain:
            continue
        if "training" in call.layer._call_takes and "training" not in call.kwargs:
            raise GraphError(
                f"the layer {call.name!r} may work differently in `fit`, but the step of {loop} has been built for "
                "good; put the scan in the `call` of a layer of your own"
            )
        for key, variable in call.parameters.items():
            if isinstance(variable, Variable) and variable in plain:
                graph.layer_calls[variable] = BareVariable.call_for(variable, call.layer.parameters[key])
