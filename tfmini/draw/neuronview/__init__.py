"""`draw.neurons`: a graph of dense layers as circles and arrows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from tfmini.arguments import whole_number
from tfmini.draw.arguments import any_of, check_sources, one_of
from tfmini.draw.figure import Figure
from tfmini.draw.neuronview import numbers, reading
from tfmini.draw.neuronview.annotations import ANNOTATIONS
from tfmini.draw.neuronview.diagram import Column, Diagram
from tfmini.draw.neuronview.view import NeuronView
from tfmini.draw.worksheet import Remarks
from tfmini.errors import ArgumentError
from tfmini.graph import is_node
from tfmini.io.chain import as_chain
from tfmini.runtime import Session

NOTATIONS = ("round", "square")
STYLES = ("classical", "layers", "basic")
LABELS = ("functions", "activations")
WEIGHTS = ("auto", "symbols", "numbers", "lines", "none")
VALUES = ("inputs", "sums", "functions", "activations", "fill")

_MOST_EDGES = 20_000
_MOST_LABELS = 72  # in one gap, when asked for
_COMFORTABLE_LABELS = 16  # in one gap, unasked


def neurons(
    model: Any,
    session: Session | None = None,
    inputs: Any = None,
    *,
    feed_dict: Mapping[Any, Any] | None = None,
    bias: bool | None = None,
    weights: str = "auto",
    values: Iterable[str] | None = None,
    annotate: Iterable[str] | None = None,
    notation: str = "round",
    labels: str | None = None,
    features: Iterable[Any] | None = None,
    classes: Iterable[Any] | None = None,
    letters: Sequence[str | None] | None = None,
    max_units: int = 8,
    decimals: int | None = None,
    style: str | None = None,
    theme: str = "lecture",
) -> Figure:
    """Draw a network as neurons.

    model      the output node of a graph, a Network, sizes such as [3, 4, 4, 3], a scikit-learn, Keras or PyTorch
               model, or the path of a .npz or .onnx file
    session    holds the values of a node's variables; `feed_dict` feeds any placeholders other than the input
    inputs     one observation, whose values are then shown
    bias       draw the +1 nodes; by default they come with the weights and values
    weights    "symbols", "numbers", "lines" (width and colour) or "none". With a session or inputs, "auto" gives
               numbers where they fit and lines otherwise
    values     which of "inputs", "sums" (z written out), "functions" (as in σ(−10) ≈ 0.0), "activations" and
               "fill" (activations as colour) to show for `inputs`
    annotate   any of "layers", "activations", "weights", "net_inputs" (l, a, W, z), "functions", "sizes", "shapes"
    notation   "round" counts layers from (1), as the slides do; "square" from [0], as the notes do
    labels     what the circles say: "functions" (σ) or "activations" (a)
    features, classes    names for the two ends; by default the model's own, and [] for none
    letters    a letter or None for each column: ["p", "K"] draws p inputs and K outputs
    max_units  wider layers fold to their first and last units, and the output that wins
    decimals   of the numbers: by default 2, or more if 2 would take the outputs far from the network's own. Where
               the weights are printed, each value is worked out from the numbers that are printed before it
    style      "classical", "layers", or "basic" (one large circle); by default chosen from the sizes
    theme      "lecture" or "high_contrast"

    Targets for the figure's `mark` and `callout` are "input", "hidden", "output", "weights", "bias", "activation",
    "layer 2", "weights 1", "bias 1", "x1", "y1", "layer 2 unit 3", a feature or class name, a node of the graph,
    a pair (from, to) for edges, or a list of these.
    """
    one_of("notation", notation, NOTATIONS)
    one_of("weights", weights, WEIGHTS)
    one_of("labels", labels, (*LABELS, None))
    one_of("style", style, (*STYLES, None))
    check_sources(session, feed_dict)
    if isinstance(inputs, Mapping) and any(map(is_node, inputs)):
        feed_dict, inputs = {**(feed_dict or {}), **inputs}, None
    classes = _numbered_classes(model) if classes is None else classes
    model = as_chain(model, session, feed_dict)
    inputs = model.feeds.get(model.input) if inputs is None else inputs
    if values and inputs is None:
        raise ArgumentError("values are those of one observation: give it as inputs=[...]")
    columns = reading.read_columns(model, whole_number("max_units", max_units, 2), letters)
    columns[0].names = reading.end_names("features", features, model.feature_names, model.sizes[0])
    trace = None if inputs is None else model.trace(inputs)
    if trace and model.sizes[-1] == 10 and model.classes is None and classes is None and not columns[-1].letter:
        classes = range(10)  # ten outputs are most often the digits
    reading.name_classes(columns[-1], classes, model.class_names)
    if trace and columns[-1].folded:
        reading.unfold_winners(columns[-1], trace.activations[-1])

    lone = model.sizes[1:] == [1]
    if style == "basic" and (not lone or inputs is not None or annotate or weights not in ("auto", "none")):
        raise ArgumentError('style="basic" draws one neuron, with no numbers or annotations; use style="classical"')
    obstacle = _obstacle(columns, weights) if trace else ""
    if weights == "auto":
        fitting = "numbers" if _has_room_for_numbers(columns) else "lines"
        weights = fitting if (session is not None or inputs is not None) and style != "basic" else "none"
    if values is None:
        extra = ["fill"] if weights == "lines" else ["sums"] if lone and weights == "numbers" else []
        values = [] if inputs is None else ["inputs", "activations", *extra]
    shown = any_of("values", values, VALUES)
    with_numbers = bool(shown) or weights in ("numbers", "lines")
    if bias or (bias is None and (with_numbers or weights == "symbols")):
        reading.add_bias_nodes(columns)
    _refuse_too_many(columns, weights)
    reading.add_steps(columns, model, with_numbers)
    if weights in ("numbers", "lines") or "sums" in shown:
        reading.add_weights(columns, model)

    few_neurons = max(model.sizes[1:]) <= (2 if len(columns) == 2 else 1)
    diagram = Diagram(
        columns,
        reading.parts_of(model),
        style=style or ("classical" if few_neurons else "layers"),
        notation=notation,
        labels=labels or ("activations" if notation == "square" or (lone and not with_numbers) else None),
        weights=None if weights == "none" else weights,
        values=shown,
        annotate=any_of("annotate", annotate or (), ANNOTATIONS),
        decimals=numbers.DECIMALS[0] if decimals is None else whole_number("decimals", decimals, 0),
    )
    remarks = (
        numbers.add_values(diagram, numbers.Rerun(model, trace), decimals is None) if trace and shown else Remarks()
    )
    if style == "basic":
        from tfmini.draw.neuronview.basic import BasicView

        return Figure(BasicView(diagram), theme)
    return Figure(NeuronView(diagram), theme, remarks._replace(obstacle=obstacle))


def _numbered_classes(model: Any) -> range | None:
    """After training on one-hot rows a softmax network has no labels, and `classify` counts its classes from 0."""
    losses = getattr(getattr(model, "progress", None), "losses", ())
    if losses == ("softmax_cross_entropy",) and model.classes is None:
        return range(model.heads[0].units)
    return None


def _gaps(columns: list[Column]) -> list[int]:
    """How many edges each gap has, those of +1 nodes apart."""
    return [a * b for a, b in pairwise(sum(row is not None and row >= 0 for row in one.rows) for one in columns)]


def _has_room_for_numbers(columns: list[Column]) -> bool:
    return max(gaps := _gaps(columns)) <= _COMFORTABLE_LABELS and sum(gaps) <= 3 * _COMFORTABLE_LABELS


def _obstacle(columns: list[Column], weights: str) -> str:
    """What a worksheet would lack, although nobody asked to leave it out."""
    if folded := [column.size for column in columns[:-1] if column.folded]:
        return f"a layer of {folded[0]} units is folded. Raise max_units, or take a smaller network"
    if weights == "auto" and not _has_room_for_numbers(columns):
        return 'its weights are drawn as lines. Give weights="numbers", or take a smaller network'
    return ""


def _refuse_too_many(columns: list[Column], weights: str) -> None:
    gaps = _gaps(columns)
    if sum(gaps) > _MOST_EDGES:
        raise ArgumentError(
            f"this figure would have {sum(gaps):,} edges, and {_MOST_EDGES:,} is the most: lower max_units"
        )
    if weights in ("numbers", "symbols") and max(gaps) > _MOST_LABELS:
        raise ArgumentError(
            f"{max(gaps)} weights between two layers are too many to label, and {_MOST_LABELS} is the most: "
            'lower max_units, or draw with weights="lines"'
        )
