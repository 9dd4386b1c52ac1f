"""`draw.layers`: a model as a diagram of its layers. In reading order:

folding, wording           an architecture made small enough for a slide, and what is said about each block
observation                the values of one observation
style, cards, volumes      a glyph for each block
flow, row, layout, u_shape where the glyphs and arrows go
view, targets              the scene, and what marks can point at
states, unrolled, cell     the two styles for recurrent layers
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from tfmini.arguments import whole_number
from tfmini.draw.arguments import one_of, read_model
from tfmini.draw.blockview.cell import CellView, plan_for, values_at
from tfmini.draw.blockview.folding import Folded, fold
from tfmini.draw.blockview.observation import Observation
from tfmini.draw.blockview.states import first_recurrent, recurrent_calls, step_mask, step_nodes
from tfmini.draw.blockview.targets import blocks_for
from tfmini.draw.blockview.unrolled import UnrolledView, levels_through
from tfmini.draw.blockview.view import BlockView
from tfmini.draw.blockview.volumes import MOST_MAPS
from tfmini.draw.figure import Figure
from tfmini.draw.scene.worksheet import Remarks
from tfmini.draw.text import counted
from tfmini.draw.themes import Theme
from tfmini.errors import ArgumentError
from tfmini.graph import is_node
from tfmini.io.architecture.description import Architecture
from tfmini.io.architecture.reading import describe, side_by_side
from tfmini.io.foreign import library_of
from tfmini.layers.call import Call
from tfmini.runtime import Session

_MOST_BLOCKS = {"blocks": 24, "volumes": 18, "solids": 18}  # that a slide holds in each style


def layers(
    model: Any,
    session: Session | None = None,
    inputs: Any = None,
    *,
    style: str = "blocks",
    example: Any = None,
    feed_dict: Mapping[Any, Any] | None = None,
    depth: int | None = None,
    expand: Any = None,
    fold_repeats: bool = True,
    rows: int | None = None,
    layer: Any = None,
    step: int | None = None,
    theme: str | Theme = "lecture",
) -> Figure:
    """A block for each layer, with its settings, the shape that it gives and its number of parameters.

    model:        a Network, output nodes, a list of layers or of sizes, another library's model, or a file.
                  A list of Networks is drawn as one, with the layers that they share there once
    style:        "blocks"; "volumes" for stacks of feature maps, or "solids" for boxes to scale;
                  for a recurrent layer, "unrolled" over its steps, or "cell" for the gates of one step
    inputs:       one observation, whose values are shown. Those of a node come from `session` and `feed_dict`
    example:      a batch of inputs, for another library's model that does not know their shape
    depth:        how many levels of layers inside layers, or of name scopes, are open. By default, what fits a slide
    expand:       a target that is shown layer by layer in any case
    fold_repeats: draw equal blocks in a row once, with "× N", and join layers where the slide is too full
    rows:         how many rows a long chain wraps into. By default, what suits a slide
    layer:        the recurrent layer that "unrolled" and "cell" are about. By default, the first
    step:         the step whose values "cell" shows, counted from 1. By default, the last one taken that is not padding
    theme:        "lecture", "high_contrast", "dark", "transparent" or a tf.draw.Theme

    The targets of `mark`, `callout` and `brace` are a layer, its name, its position in `net.layers` or a slice of
    those, a kind ("Conv2D", "pooling"), "input", "output", "frozen", "trainable", a range such as "conv2d..flatten",
    or a list of targets. A pair of targets is the arrow between them. "unrolled" also takes "step 2", and "cell"
    takes its parts, such as "forget gate" and "h".
    """
    model, inputs, feed_dict = read_model(model, session, inputs, feed_dict)
    one_of("style", style, [*_MOST_BLOCKS, "unrolled", "cell"])
    given = {"depth": depth, "expand": expand, "rows": rows, "layer": layer, "step": step}
    own = ("depth", "expand", "rows") if style in _MOST_BLOCKS else ("layer", "step")[: 1 + (style == "cell")]
    for name in (name for name, value in given.items() if value is not None and name not in own):
        raise ArgumentError(f"{name}= does not go with style={style!r}")
    is_list = type(model) in (list, tuple) and len(model) > 0
    are_several = is_list and not any(is_node(one) or isinstance(one, Real) for one in model)
    to_run = inputs is not None or style not in _MOST_BLOCKS
    example = inputs if example is None and library_of(model) == "torch" else example
    described = [describe(one, session, feed_dict, to_run, example) for one in (model if are_several else [model])]
    architecture = side_by_side([architecture for architecture, _ in described])
    observation = Observation([subject for _, subject in described], inputs)
    if style in _MOST_BLOCKS:
        depth = None if depth is None else whole_number("depth", depth, least=0)
        opened = () if expand is None else {block.name for block in blocks_for(expand, architecture)}
        folded = fold(architecture, depth, opened, bool(fold_repeats), _MOST_BLOCKS[style])
        rows = None if rows is None else whole_number("rows", rows)
        return _diagram(architecture, folded, style, rows, observation, theme)
    named = architecture.blocks if layer is None else blocks_for(layer, architecture)
    block = first_recurrent(named, architecture, takes_scan=style == "unrolled")
    if style == "cell":
        return _cell(recurrent_calls(block)[0], step, observation, theme)
    return Figure(UnrolledView(architecture, levels_through(block, architecture, observation)), theme)


def _diagram(
    architecture: Architecture, folded: Folded, style: str, rows: int | None, observation: Observation, theme: Any
) -> Figure:
    ends = {block.name: [block, *folded.followers.get(block.name, ())][-1].call for block in folded.blocks}
    nodes = {name: call.output for name, call in ends.items() if call}
    values = observation.values(nodes)
    classes = {name: observation.classes[node] for name, node in nodes.items() if node in observation.classes}
    is_cut = style != "blocks" and any(one.ndim == 3 and one.shape[2] > MOST_MAPS for one in values.values())
    notes = [
        _total(architecture),
        f"each stack shows its first {MOST_MAPS} maps" * is_cut,
        "repeated blocks show the values of their first copy" * bool(values and folded.has_repeats),
    ]
    remarks = Remarks(footnotes=("; ".join(filter(None, notes)),))
    return Figure(BlockView(architecture, folded, style, rows, values, classes), theme, remarks)


def _cell(call: Call, step: int | None, observation: Observation, theme: Any) -> Figure:
    plan_for(call.layer)
    step = None if step is None else whole_number("step", step)
    if not observation.is_given:
        return Figure(CellView(call.layer, step, {}), theme)
    sequences = observation.values({"x": call.input, **step_nodes(call), **step_mask(call)})
    real = [at for at, counts in enumerate(sequences.get("mask", [True] * len(sequences["x"])), 1) if counts]
    step = step or (min if call.layer.go_backwards else max)(real, default=1)
    view = CellView(call.layer, step, values_at(step, sequences, call.layer))
    footnotes = () if step in real else (f"Step {step} is padding, so the layer drops this work and keeps its state.",)
    return Figure(view, theme, Remarks(footnotes=footnotes))


def _total(architecture: Architecture) -> str:
    total, trainable = (architecture.count_parameters(only_trainable) for only_trainable in (False, True))
    if trainable < total:
        return f"{counted(total, 'parameter')}, {trainable:,} of them trainable"
    return counted(total, "parameter") if total else ""
