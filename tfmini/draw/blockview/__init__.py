"""`draw.layers`: a model as a diagram of its layers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import whole_number
from tfmini.draw.arguments import one_of
from tfmini.draw.blockview.folding import Folded, fold
from tfmini.draw.blockview.targets import blocks_for
from tfmini.draw.blockview.view import BlockView
from tfmini.draw.blockview.volumes import MOST_MAPS
from tfmini.draw.blockview.wording import counted
from tfmini.draw.figure import Figure
from tfmini.draw.themes import Theme
from tfmini.draw.worksheet import Remarks
from tfmini.errors import ArgumentError
from tfmini.graph import is_node
from tfmini.io.architecture.description import Architecture, count_parameters
from tfmini.io.architecture.reading import read_architecture, side_by_side
from tfmini.io.subject import Subject, as_subject
from tfmini.runtime import Session

_MOST_BLOCKS = {"blocks": 24, "volumes": 18, "solids": 18}  # that a slide holds in each style


def layers(
    model: Any,
    session: Session | None = None,
    *,
    style: str = "blocks",
    inputs: Any = None,
    feed_dict: Mapping[Any, Any] | None = None,
    depth: int | None = None,
    expand: Any = None,
    fold_repeats: bool = True,
    rows: int | None = None,
    theme: str | Theme = "lecture",
) -> Figure:
    """A block for each layer, with its settings, the shape that it gives and its number of parameters.

    model         a Network, an output node or a list of them, layer sizes, another library's model, or a file.
                  A list of Networks is drawn as one, with the layers that they share there once
    style         "blocks"; "volumes" for stacks of feature maps, or "solids" for boxes to scale
    inputs        one observation, whose values are shown. Those of a node come from `session` and `feed_dict`
    depth         how many levels of layers inside layers, or of name scopes, are open. By default, what fits a slide
    expand        a target that is shown layer by layer in any case
    fold_repeats  draw equal blocks in a row once, with "× N", and join layers where the slide is too full
    rows          how many rows a long chain wraps into. By default, what suits a slide
    theme         "lecture", "high_contrast", "dark", "transparent" or a tf.draw.Theme

    The targets of `mark`, `callout` and `brace` are a layer, its name, its position in `net.layers` or a slice of
    those, a kind ("Conv2D", "pooling"), "input", "output", "frozen", "trainable", a range such as "conv2d..flatten",
    or a list of targets. A pair of targets is the arrow between them.
    """
    one_of("style", style, _MOST_BLOCKS)
    depth = None if depth is None else whole_number("depth", depth, least=0)
    rows = None if rows is None else whole_number("rows", rows)
    are_several = isinstance(model, list | tuple) and model and not any(is_node(one) or np.isscalar(one) for one in model)
    subjects = [as_subject(one, session, feed_dict) for one in (model if are_several else [model])]
    architecture = side_by_side([read_architecture(subject) for subject in subjects])
    opened = () if expand is None else {block.name for block in blocks_for(expand, architecture)}
    folded = fold(architecture, depth, opened, bool(fold_repeats), _MOST_BLOCKS[style])
    values = _values(folded, subjects, inputs) if inputs is not None or feed_dict else {}
    view = BlockView(architecture, folded, style, rows, values, _classes(folded, subjects))
    is_cut = style != "blocks" and any(one.ndim == 3 and one.shape[2] > MOST_MAPS for one in values.values())
    notes = [_total(architecture), f"each stack shows its first {MOST_MAPS} maps" * is_cut]
    return Figure(view, theme, Remarks(footnotes=("; ".join(filter(None, notes)),)))


def _values(folded: Folded, subjects: list[Subject], inputs: Any) -> dict[str, Array]:
    """What each block gives for one observation, after its followers."""
    nodes = {block.name: [block, *folded.followers.get(block.name, ())][-1].call.output for block in folded.blocks}
    values = {}
    for subject in subjects:
        own = {name: node for name, node in nodes.items() if node.graph is subject.session.graph}
        own = {name: node for name, node in own.items() if node.dtype.kind in "fiub"}
        feeds = subject.feeds if inputs is None else subject.feeds_for(inputs)
        for name, value in subject.session.run(own, feeds).items():
            has_batch = bool(own[name].shape) and not isinstance((own[name].shape or ())[0], int)
            if has_batch and len(value) != 1:
                raise ArgumentError(f"the picture shows one observation, not {len(value)}; give one, such as X[0]")
            values[name] = np.atleast_1d(value[0] if has_batch else value).astype(float)
    return values


def _classes(folded: Folded, subjects: list[Subject]) -> dict[str, Sequence[Any]]:
    """The labels of the outputs' units."""
    labels = {
        node: encoding.classes
        for subject in subjects
        for node, encoding in zip(subject.outputs, subject.output_encodings, strict=False)
        if encoding.classes is not None
    }
    ends = {block.name: [block, *folded.followers.get(block.name, ())][-1].call for block in folded.blocks}
    return {name: labels[call.output] for name, call in ends.items() if call and call.output in labels}


def _total(architecture: Architecture) -> str:
    total, trainable = (count_parameters(architecture.blocks, only_trainable) for only_trainable in (False, True))
    return f"{counted(total, 'parameter')}{f', {trainable:,} of them trainable' * (trainable < total)}" * bool(total)
