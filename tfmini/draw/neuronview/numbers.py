"""The numbers of a neuron figure. Where all the weights of a layer are printed, its values follow from those."""

from functools import partial

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.neuronview import backward, symbols
from tfmini.draw.neuronview.diagram import Column, Diagram
from tfmini.draw.neuronview.running import Gradients, Run
from tfmini.draw.scene.worksheet import INCOMPLETE, Remarks
from tfmini.draw.text import counted
from tfmini.draw.values.arithmetic import each, is_near, to_places, without_noise

_MOST_DECIMALS = 6
_MOST_DRIFT = 0.05


@np.errstate(all="ignore")
def add_values(diagram: Diagram, run: Run, may_add_decimals: bool) -> Remarks:
    """Give the columns their numbers, and say what a reader must know about them.

    Unless the user chose them, the decimals grow until the results are near the network's own.
    """
    columns, fewest = diagram.columns, diagram.decimals
    for at, column in enumerate(columns):
        column.factor, column.shift = run.onward(at) if column.afterwards else (None, None)
        if column.kind not in ("input", "dense"):
            column.weights, column.biases = run.unit_weights(at)
    _forward(diagram, run)
    exact_outputs, exact_ends = _outputs(diagram), {at: np.asarray(columns[at].passed_on) for at in diagram.ends}
    exact = run.gradients(diagram.costs) if diagram.costs else None
    for at in diagram.layers:
        columns[at].is_worked = _prints_all_terms(diagram, at)

    is_workable = exact is None or _backward_is_workable(diagram, run)
    for decimals in range(fewest, (_MOST_DECIMALS if may_add_decimals else fewest) + 1) if is_workable else ():
        diagram.decimals = decimals
        _forward(diagram, run)
        if exact:
            backward.work_back(diagram, run, exact)
        is_close = not exact or backward.is_close(diagram, exact)
        if is_close and _outputs_are_close(diagram, exact_outputs, exact_ends):
            break
    if exact and not (is_workable and (is_close or (not may_add_decimals and backward.is_finite(diagram)))):
        diagram.decimals = fewest
        for column in columns:
            column.is_worked = False
        _forward(diagram, run)
        backward.copy_gradients(diagram, run, exact)
    if diagram.values & {"sums", "functions"}:
        add_z_decimals(diagram, run)
    return _remarks(diagram, run, exact_ends, exact)


def _outputs(diagram: Diagram) -> list[Array]:
    return [np.asarray(diagram.columns[at].values) for at in diagram.ends]


def _outputs_are_close(diagram: Diagram, exact_outputs: list[Array], exact_ends: dict[int, Array]) -> bool:
    scaled = [at for at in diagram.ends if diagram.columns[at].factor is not None]
    return all(
        is_near(*pair, _MOST_DRIFT / 2, _MOST_DRIFT) for pair in zip(_outputs(diagram), exact_outputs, strict=True)
    ) and all(
        is_near(each(to_places, diagram.columns[at].passed_on, diagram.decimals), exact_ends[at], _MOST_DRIFT)
        for at in scaled
    )


def _backward_is_workable(diagram: Diagram, run: Run) -> bool:
    is_whole = all(diagram.columns[at].is_worked and not diagram.columns[at].folded for at in diagram.layers)
    return is_whole and not backward.shares_weights(run)


def _prints_all_terms(diagram: Diagram, at: int) -> bool:
    column = diagram.columns[at]
    if any(diagram.columns[source].folded for source in column.sources):
        return False
    if column.folded and "softmax" in column.activation:
        return False
    if column.kind != "dense":
        return "sums" in diagram.values or diagram.weights in ("numbers", "table")
    are_on_edges = diagram.neighbours(at) == column.sources and not _hides_bias(diagram, at)
    return "sums" in diagram.values or diagram.weights == "table" or (diagram.weights == "numbers" and are_on_edges)


def _hides_bias(diagram: Diagram, at: int) -> bool:
    column, unit = diagram.columns[at], diagram.bias_of(at)
    has_bias = column.kind == "dense" and column.biases is not None and bool(column.biases.any())
    return has_bias and diagram.weights != "table" and unit not in diagram.units[unit.column]


def _forward(diagram: Diagram, run: Run) -> None:
    """Each column keeps its values as they come out; what goes on to a worked layer is what is printed for them."""
    columns, stages = diagram.columns, run.wiring.stages
    given, computed = (
        partial(symbols.printed, write, decimals=diagram.decimals) for write in (symbols.given, symbols.computed)
    )
    for at, row in zip(diagram.inputs, run.rows, strict=True):
        passed = run.vector(at, stages[at].passed_on)
        columns[at].values, columns[at].passed_on = (
            row,
            passed if (abs(row - passed) > 1e-7 * abs(passed)).any() else row,
        )
    is_exact = True  # so far, nothing has been rounded
    for at in diagram.layers:
        column = columns[at]
        is_exact = is_exact and not column.is_worked
        if is_exact:
            column.net_inputs, column.values = run.vector(at, stages[at].net_input), run.vector(at, stages[at].output)
        else:
            parts = {source: np.asarray(columns[source].passed_on, float) for source in column.sources}
            W, b = np.asarray(column.weights), np.zeros(column.size) if column.biases is None else column.biases
            if column.is_worked:
                parts = {source: (given if source in diagram.inputs else computed)(a) for source, a in parts.items()}
                W, b = given(W), given(b)
            column.net_inputs = without_noise(_weighted_sum, [np.concatenate([*parts.values()]), W, b])
            column.values = run.activate(at, column.net_inputs)
        column.passed_on = column.values
        if column.factor is not None and column.shift is not None:
            a, factor, shift = column.values, column.factor, column.shift
            if _scaling_is_worked(diagram, at):
                a, factor, shift = computed(a), given(factor), given(shift)
            column.passed_on = a * factor + shift


def _weighted_sum(a: Array, W: Array, b: Array) -> Array:
    return (a @ W if W.ndim == 2 else (a * W).reshape(-1, len(b)).sum(0)) + b


@np.errstate(all="ignore")
def add_z_decimals(diagram: Diagram, run: Run) -> None:
    for at in diagram.layers:
        diagram.columns[at].z_decimals = _z_decimals(diagram.columns[at], run, at, diagram.decimals)


def _z_decimals(column: Column, run: Run, at: int, decimals: int) -> Array:
    """A net input gets more decimals if, rounded to these, it would not give the activation that is printed."""
    assert column.net_inputs is not None
    places, wanted = np.full(column.size, decimals), each(to_places, column.values, decimals)
    for _ in range(6 * column.is_worked):
        z = np.array([*map(to_places, column.net_inputs.tolist(), places.tolist())])
        wrong = each(to_places, run.activate(at, z), decimals) != wanted
        if not (wrong := wrong & np.isfinite(wanted)).any():
            break
        places += wrong | ("softmax" in column.activation)
    return places


def _scaling_is_worked(diagram: Diagram, at: int) -> bool:
    return any(diagram.columns[one].is_worked for one in (at, *diagram.users(at)))


def _remarks(diagram: Diagram, run: Run, exact_ends: dict[int, Array], exact: Gradients | None) -> Remarks:
    columns, decimals, givens = diagram.columns, diagram.decimals, []
    for at in diagram.layers:
        column, layer = columns[at], f"layer {diagram.number(at)}"
        if column.is_worked and column.activation == "leaky_relu":
            givens.append(f"Below 0, leaky relu has the slope {-run.activate(at, -np.ones(column.size))[0]:.6g}.")
        if column.is_worked and column.kind == "batch norm":
            givens += _scaling(diagram, at, f"Batch norm in {layer}", column.weights, column.biases)
        if column.changed_values is not None and _scaling_is_worked(diagram, at):
            title = f"{' and '.join(column.afterwards).capitalize()} after {layer}"
            givens += _scaling(diagram, at, title, column.factor, column.shift)
        if diagram.gradients and backward.shares_one_bias(run, at):
            givens.append(f"The units of {layer} share one bias, so its gradient is the sum of their δ.")
    if diagram.gradients and backward.shares_weights(run):
        givens.append("Layers share weights, so each gradient is the sum over all uses of its weight.")
    if diagram.gradients and any(column.learnt for column in columns):
        givens.append("Batch norm uses its running averages here. ∂J/∂β = δ, and ∂J/∂γ = δ (z − β) / γ.")
    has_givens = diagram.weights in ("numbers", "table") and "inputs" in diagram.values
    is_workable = has_givens and all(columns[at].is_worked and not _hides_bias(diagram, at) for at in diagram.layers)
    rule = f"Round each activation to {counted(decimals, 'decimal')}"
    if diagram.gradients:
        rule = rule.replace("activation", "answer")
        rule += f", but keep {symbols.fewest_digits(decimals)} significant digits of J, δ and gradients"
    rule += ", and go on with the rounded number." if diagram.last > 1 or givens or diagram.costs else "."
    return Remarks(
        rule if is_workable and all(map(backward.loss_of, diagram.costs.values())) else INCOMPLETE,
        _unrounded(diagram, exact_ends, exact),
        tuple(dict.fromkeys(givens)) if diagram.values & {"activations", "functions", "sums"} else (),
    )


def _unrounded(diagram: Diagram, exact_ends: dict[int, Array], exact: Gradients | None) -> tuple[str, ...]:
    """A footnote, if rounding has moved what the figure ends in."""
    if exact and diagram.cost is not None:
        shown, own = (f"J = {symbols.gradient(cost, diagram.decimals)}" for cost in (diagram.cost, exact.cost))
    elif diagram.values & {"activations", "functions"}:
        units = [unit for at in diagram.ends for unit in diagram.neurons(at)]
        shown, own = (
            ", ".join(symbols.computed(float(ends[at][place]), diagram.decimals) for at, place in units)
            for ends in ({at: np.asarray(diagram.columns[at].passed_on) for at in diagram.ends}, exact_ends)
        )
    else:
        return ()
    if _numbers_in(shown) == _numbers_in(own):
        return ()
    return (f"Worked from the rounded numbers. Unrounded, the network gives {own}.",)


def _numbers_in(words: str) -> list[str]:
    return [repr(symbols.read(word)) for word in words.removeprefix("J = ").split(", ")]


def _scaling(diagram: Diagram, at: int, title: str, factors: Array | None, shifts: Array | None) -> list[str]:
    """What is done to the values of a column: once if it is the same for all, and else unit by unit."""
    assert factors is not None and shifts is not None
    steps = []
    for place in (unit.place for unit in diagram.neurons(at) if not diagram.is_dropped(unit)):
        factor, shift = (symbols.given(float(array[place]), diagram.decimals) for array in (factors, shifts))
        steps.append(f"× {factor}" + f" + {shift}".replace("+ −", "− ") * (shift != "0"))
    return [f"{title}: {'; '.join(steps[:1] if len(set(steps)) == 1 else steps)}"] * bool(steps)
