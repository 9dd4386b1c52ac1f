"""`draw.neurons`: a graph of dense layers as circles and arrows. In reading order:

wiring, running, dropout    the network as stages of units, and one observation's way through its graph
diagram, reading, choosing  what the figure shows: its columns, and in which form their numbers
symbols, numbers, backward  letters and rounding; values and gradients that follow from what is printed
layout, buildups            where things go, in one figure and in several that must line up
view, basic, targets        the scene, the lecture's one large circle, and what marks can point at
annotations, workings, shading, cost, tables
                            the parts of the scene
chainrule, stepping         `draw.steps(view="neurons")`
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tfmini.arguments import number, whole_number
from tfmini.draw.arguments import NOTATIONS, any_of, checked_decimals, one_of, read_model
from tfmini.draw.figure import Figure
from tfmini.draw.neuronview import choosing, numbers, reading
from tfmini.draw.neuronview.annotations import ANNOTATIONS
from tfmini.draw.neuronview.diagram import Column, Diagram
from tfmini.draw.neuronview.dropout import add_dropout
from tfmini.draw.neuronview.running import Run, head_of
from tfmini.draw.neuronview.view import NeuronView
from tfmini.draw.neuronview.wiring import Wiring, read_wiring
from tfmini.draw.scene.worksheet import Remarks
from tfmini.draw.themes import Theme
from tfmini.draw.values.costs import Cost, network_of, read_costs
from tfmini.errors import ArgumentError
from tfmini.runtime import Session

STYLES = ("classical", "layers", "basic")
LABELS = ("functions", "activations")
WEIGHTS = ("auto", "symbols", "numbers", "table", "lines", "none")
VALUES = ("inputs", "sums", "functions", "activations", "fill")


def neurons(
    model: Any,
    session: Session | None = None,
    inputs: Any = None,
    *,
    feed_dict: Mapping[Any, Any] | None = None,
    target: Any = None,
    gradients: bool = False,
    learning_rate: float | None = None,
    loss: Any = None,
    dropout: bool | float | Sequence[float] = False,
    seed: int = 0,
    image: bool | Sequence[int] | None = None,
    bias: bool | None = None,
    weights: str = "auto",
    values: Iterable[str] | None = None,
    annotate: Iterable[str] | None = None,
    notation: str = "round",
    labels: str | None = None,
    features: Iterable[Any] | None = None,
    classes: Iterable[Any] | None = None,
    letters: Sequence[str | None] | None = None,
    max_units: int | None = None,
    decimals: int | None = None,
    style: str | None = None,
    theme: str | Theme = "lecture",
) -> Figure:
    """Draw a network as neurons.

    model:     the output node of a graph, a Network, sizes such as [3, 4, 4, 3], a scikit-learn, Keras or PyTorch
               model, or the path of a .npz or .onnx file
    session:   holds the values of a node's variables; `feed_dict` feeds any placeholders other than the input
    inputs:    one observation, whose values are then shown
    target:    the right answer for `inputs`, as a class or as numbers. The figure then ends in the cost J
    gradients: backpropagation: δ = ∂J/∂z at each unit, and ∂J/∂W for each weight. Without `inputs`, in symbols
    learning_rate: also show each weight after one step of gradient descent
    loss:      a name or a function, as for `fit`; by default that of the last `fit`, or else one that suits the target
    dropout:   cross out the units that one draw leaves out: True for the network's own rates, or a rate as for `fit`.
               Another `seed` gives another draw
    image:     show the inputs as a picture: True, False or its shape. By default, if they have an image's shape
    bias:      draw the +1 nodes; by default they come with the weights and values
    weights:   "symbols", "numbers", "table", "lines" (width and colour) or "none". With a session or inputs, "auto"
               gives numbers where they fit and lines otherwise
    values:    which of "inputs", "sums" (z written out), "functions" (as in σ(−10) ≈ 0.0), "activations" and
               "fill" (activations as colour) to show for `inputs`
    annotate:  any of "layers", "activations", "weights", "net_inputs" (l, a, W, z), "functions", "sizes", "shapes"
    notation:  "round" counts layers from (1), as the slides do; "square" from [0], as the notes do; "ng" is
               "square" with W as [units × inputs], so that z = W a + b
    labels:    what the circles say: "functions" (σ) or "activations" (a)
    features, classes: names for the two ends; by default the model's own, and [] for none
    letters:   a letter or None for each column: ["p", "K"] draws p inputs and K outputs
    max_units: wider layers fold to their first and last units, and the output that wins; by default 8, or 6
               with the numbers of gradients
    decimals:  of the numbers: by default 2 (with gradients, 3 or 4), or more to stay near the network's own. Where
               the weights are printed, each value is worked out from the numbers that are printed before it
    style:     "classical", "layers", or "basic" (one large circle); by default chosen from the sizes
    theme:     "lecture", "high_contrast", "dark", "transparent" or a tf.draw.Theme

    Targets for the figure's `mark`, `callout` and `brace` are "input", "hidden", "output", "weights", "bias",
    "activation", "cost", "skip", "encoder", "code", "decoder", "layer 2", "weights 1", "bias 1", "x1", "y1",
    "layer 2 unit 3", a feature or class name, a layer or its name, a node, a pair (from, to) for edges, or a list.
    """
    one_of("notation", notation, NOTATIONS)
    one_of("weights", weights, WEIGHTS)
    one_of("labels", labels, (*LABELS, None))
    one_of("style", style, (*STYLES, None))
    decimals = checked_decimals(decimals, most=15)
    model, inputs, feed_dict = read_model(model, session, inputs, feed_dict)
    wiring = read_wiring(model, session, feed_dict)
    inputs = wiring.fed_inputs if inputs is None else inputs
    gradients = gradients or learning_rate is not None
    _check_what_goes_together(inputs, values, target, image, needs_target=gradients or loss is not None)

    draws = {} if dropout is False else add_dropout(wiring, model, dropout, whole_number("seed", seed, 0))
    run = None if inputs is None else Run(wiring, wiring.observe(inputs))
    max_units = (6 if gradients and run else 8) if max_units is None else whole_number("max_units", max_units, 2)
    columns = reading.read_columns(wiring, max_units, letters)
    reading.name_ends(columns, wiring, model, features, classes, numbers_digits=run is not None)
    costs = _costs(wiring, model, target, loss) if gradients or target is not None or loss is not None else {}
    if run:
        _read_observation(columns, run, costs, inputs, image)

    is_one_neuron = [column.size for column in columns[1:]] == [1]
    if style == "basic" and (not is_one_neuron or run or costs or annotate or weights not in ("auto", "none")):
        raise ArgumentError('style="basic" draws one neuron, with no numbers or annotations; use style="classical"')
    is_narrow = max(column.size for column in columns[1:]) <= (2 if len(columns) == 2 else 1)
    diagram = Diagram(
        columns,
        reading.parts_of(wiring),
        style=style or ("classical" if is_narrow else "layers"),
        notation=notation,
        labels=labels,
        weights=None,
        values=frozenset(),
        annotate=any_of("annotate", annotate or (), ANNOTATIONS),
        decimals=2 if decimals is None else decimals,
        costs=costs,
        gradients="symbols" if gradients else None,
        learning_rate=None if learning_rate is None else number("learning_rate", learning_rate),
    )
    if gradients and run:
        reading.add_scales_and_shifts(columns, wiring)
        obstacle = choosing.choose_for_gradients(diagram, weights, bias, decimals is None)
    else:
        obstacle = choosing.choose_weights(diagram, weights, (run or session) is not None and style != "basic")
    if values is None:
        values = choosing.usual_values(diagram) if run else []
    diagram.values = any_of("values", values, VALUES)
    _fill_columns(diagram, wiring, bias, has_cost_value=bool(run and costs))
    for at, factor in draws.items():
        columns[at].factor = factor

    if style == "basic":
        from tfmini.draw.neuronview.basic import BasicView

        return Figure(BasicView(diagram), theme)
    remarks = numbers.add_values(diagram, run, decimals is None) if run and (diagram.values or costs) else Remarks()
    givens = (*remarks.givens, *_differences_from_fit(diagram, wiring, model))
    return Figure(NeuronView(diagram, run), theme, remarks._replace(givens=givens, obstacle=obstacle if run else ""))


def _check_what_goes_together(inputs: Any, values: Any, target: Any, image: Any, needs_target: bool) -> None:
    if inputs is None and (values or target is not None or image):
        needing = "values are" if values else "an image is" if image else "a target is"
        raise ArgumentError(f"{needing} that of one observation: give it as inputs=[...]")
    if inputs is not None and target is None and needs_target:
        raise ArgumentError("the cost and its gradients need the right answer for `inputs`: give it as target=...")


def _fill_columns(diagram: Diagram, wiring: Wiring, bias: bool | None, has_cost_value: bool) -> None:
    """Once it is settled which numbers are shown: the labels, +1 nodes and weights that go with those."""
    shows_weights = diagram.weights in ("numbers", "table", "lines")
    with_numbers = bool(diagram.values) or has_cost_value or shows_weights
    if diagram.labels is None:
        is_bare_neuron = diagram.is_one_neuron and not with_numbers and not diagram.costs
        if is_bare_neuron or (diagram.notation != "round" and not has_cost_value):
            diagram.labels = "activations"
    if bias is None:
        in_tables = diagram.weights == "table" or (diagram.has_gradients_aside and not diagram.labels_weights)
        bias = (with_numbers or diagram.weights == "symbols") and not in_tables
    if bias:
        reading.add_bias_nodes(diagram.columns)
    choosing.refuse_too_many(diagram)
    reading.add_steps(diagram.columns, wiring, with_numbers)
    if shows_weights or "sums" in diagram.values or has_cost_value:
        reading.add_weights(diagram.columns, wiring)


def _costs(wiring: Wiring, model: Any, target: Any, loss: Any) -> dict[int, Cost]:
    names, heads = [node.name for node in wiring.outputs], [head_of(wiring, at) for at in wiring.ends]
    classes = [None if one.classes is None else np.asarray(one.classes).tolist() for one in wiring.ends.values()]
    costs = read_costs(model, names, heads, classes, target, loss)
    for cost in costs:
        if cost.wanted is not None and cost.loss == "softmax_cross_entropy" and abs(cost.wanted.sum() - 1) > 1e-3:
            raise ArgumentError(
                f"a softmax's target is a class, or numbers that sum to 1, not to {cost.wanted.sum():g}"
            )
    return dict(zip(wiring.ends, costs, strict=True))


def _read_observation(columns: list[Column], run: Run, costs: dict[int, Cost], inputs: Any, image: Any) -> None:
    """What the inputs and the outputs decide: the pictures, and which rows of a folded output are drawn."""
    for at, row in zip(run.wiring.inputs, run.rows, strict=True):
        shapes = [(run.wiring.stages[at].input.shape or ())[1:], getattr(inputs, "shape", ())]
        columns[at].image = reading.picture_of(row, image, shapes) if image or columns[at].folded else None
    for at in run.wiring.ends:
        if columns[at].folded:
            wanted = costs[at].wanted if costs else None
            reading.unfold_winners(columns[at], run.vector(at, run.wiring.stages[at].output), wanted)


def _differences_from_fit(diagram: Diagram, wiring: Wiring, model: Any) -> list[str]:
    net = network_of(model) if diagram.cost is not None else None
    notes = ["J is without the L2 penalty that fit adds."] * bool(net and net.progress.l2)
    if diagram.cost is not None and diagram.learning_rate is not None and any(e.scaler for e in wiring.ends.values()):
        notes.append("J is in your units. fit descends on the scaled J, so at this rate its steps differ.")
    return notes
