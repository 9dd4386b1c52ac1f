"""The architecture of whatever a user calls a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tfmini.errors import ArgumentError, GraphError
from tfmini.graph import Node
from tfmini.io.architecture.description import Architecture, Block, unused_name
from tfmini.io.architecture.graph_blocks import BlockReader, variables_in
from tfmini.io.foreign import library_of, read_blocks
from tfmini.io.subject import Subject, as_subject
from tfmini.layers.call import Call, steps_to
from tfmini.layers.chain import dense_chain
from tfmini.layers.layer import Layer
from tfmini.layers.model import chained
from tfmini.runtime import Session


def describe(
    model: Any,
    session: Session | None = None,
    feed_dict: Mapping[Any, Any] | None = None,
    to_run: bool = False,
    example: Any = None,
) -> tuple[Architecture, Subject | None]:
    """The architecture of whatever a user calls a model, and its nodes, if it has any.

    Another library's model is imported only if it is `to_run`.
    """
    if (library := library_of(model)) is None and example is not None:
        raise ArgumentError("example= goes with another library's model; this one knows the shape of its input")
    if library not in (None, "sklearn") and not (to_run or session or feed_dict):
        model, example = read_blocks(model, example), None
    if isinstance(model, Architecture):
        return model, None
    if isinstance(model, list | tuple) and any(isinstance(one, Layer) for one in model):
        _, model = chained(model)
    subject = as_subject(model, session, feed_dict, example)
    return read_architecture(subject, to_run or bool(feed_dict)), subject


def read_architecture(subject: Subject, to_run: bool = False) -> Architecture:
    """Layers that were written by hand are recognised if they form a chain.

    With `to_run`, each block's nodes are the subject's own, so neurons written term by term stay as plain ops.
    """
    graph = subject.outputs[0].graph
    steps = steps_to(subject.outputs, calls=graph.layer_calls | graph.outlines)
    plain = [step for step in steps if isinstance(step, Node)]
    calls = [step for step in steps if isinstance(step, Call)]
    has_records = any(call.layer is None or (subject.inputs and call.inputs) for call in calls)
    may_be_chain = len(subject.outputs) == 1 and any(node.inputs or node.is_variable for node in plain)
    if may_be_chain and not has_records and (chain := _dense_layers(subject.outputs[0], to_run)):
        return chain
    # Without placeholders, the input is a constant batch of images or sequences, or else what the first layer takes.
    firsts = {source for step in steps for source in step.inputs[:1]}
    batches = [node for node in plain if node.is_constant and len(node.shape or ()) > 2 and node in firsts]
    inputs = [*subject.inputs] or [node for node in plain if node.is_placeholder] or batches
    return BlockReader(inputs or [*(calls[0] if calls else steps[-1]).inputs], subject.outputs).read()


def _dense_layers(output: Node, to_run: bool) -> Architecture | None:
    """None unless the whole graph is a chain of them."""
    try:
        chain = dense_chain(output)
    except GraphError:
        return None
    if variables_in(chain[0].source) or (to_run and any(layer.stand_ins for layer in chain)):
        return None
    reader = BlockReader([chain[0].source], [output])
    for call in (call for layer in chain for call in (*layer.before, layer, *layer.after)):
        reader.add_call(call, list(reader.blocks)[-1:])
    return Architecture(list(reader.blocks.values()), list(reader.blocks)[-1:])


def side_by_side(architectures: Sequence[Architecture]) -> Architecture:
    """Several models as one, in which what they compute alike is there once: a trunk with the head of each."""
    blocks: dict[str, Block] = {}
    known: dict[Any, str] = {}
    outputs: list[str] = []
    for architecture in architectures:
        names: dict[str, str] = {}
        earlier = dict(known)
        for block in architecture.blocks:
            sources = tuple(names[source] for source in block.sources)
            what = (block.call and block.call.layer) or (block.name, *(weights.identity for weights in block.weights))
            key = (what, sources, block.shapes, repr(block.settings))
            name = names[block.name] = earlier.get(key) or unused_name(block.name, blocks)
            known[key] = name
            blocks.setdefault(name, replace(block, name=name, sources=sources))
        outputs += [names[name] for name in architecture.outputs]
    return Architecture(
        list(blocks.values()), list(dict.fromkeys(outputs)), tuple(w for one in architectures for w in one.unused)
    )
