"""Reading a network as a chain of dense layers, which is what a neuron diagram can show."""

from dataclasses import replace

from tfmini import ops
from tfmini.errors import GraphError
from tfmini.graph import Node, topological_order
from tfmini.layers.activation import Activation
from tfmini.layers.call import Call, steps_to
from tfmini.layers.dense import Dense
from tfmini.layers.dropout import Dropout
from tfmini.layers.neurons import Neurons
from tfmini.layers.recognise.activations import activation_name
from tfmini.layers.recognise.neurons import find_layers
from tfmini.layers.tied import TiedDense


def dense_chain(output: Node) -> list[Neurons]:
    """The layers that lead to `output`, first to last: as they recorded themselves, or else as they are recognised."""
    steps = steps_to([output])
    for step in steps:
        if isinstance(step, Call) and step.inputs and not _belongs_in_a_chain(step):
            raise GraphError(
                f"the {step.kind.replace('_', ' ')} layer {step.name!r} is in the way of reading this as a chain of "
                "dense layers; tf.draw.graph draws any graph, and tf.summary lists any network"
            )
    source, *rest = steps
    calls = [step for step in rest if isinstance(step, Call) and step.inputs]
    is_declared = isinstance(source, Node) and len(calls) == len(rest)
    return (is_declared and _declared(calls)) or find_layers(output)


def _belongs_in_a_chain(call: Call) -> bool:
    kind = type(call.layer)
    return kind in (Dropout, Activation) or (kind in (Dense, TiedDense) and len(call.input.shape or ()) == 2)


def _declared(calls: list[Call]) -> list[Neurons]:
    """Nothing, if an activation stands where no dense layer can own it."""
    layers: list[Neurons] = []
    dropouts: list[Call] = []
    for call in calls:
        if isinstance(call.layer, Dense):
            source = layers[-1].output if layers else calls[0].input
            layers.append(replace(neurons_of(call), source=source, before=tuple(dropouts)))
            dropouts = []
        elif isinstance(call.layer, Dropout):
            dropouts += [] if call.output.op is ops.identity else [call]  # outside training, it does nothing
        elif layers and not dropouts:
            name = activation_name(layers[-1].net_input, call.output)
            layers[-1] = replace(layers[-1], outputs=call.outputs, activation=name)
        else:
            return []
    return [*layers[:-1], replace(layers[-1], after=tuple(dropouts))] if layers else []


def neurons_of(call: Call) -> Neurons:
    inside = topological_order(call.output, lambda node: () if node is call.input else node.inputs)
    product = next(node for node in inside if call.parameters["W"] in node.inputs)
    z = next((node for node in inside if call.parameters.get("b") in node.inputs), product)
    neurons = Neurons.of(call, product, z, *call.layer.parameters["W"].shape)
    return replace(neurons, activation=activation_name(z, call.output))
