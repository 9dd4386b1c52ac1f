"""The numbers of a neuron figure. Where all the weights of a layer are printed, its values follow from those."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.arithmetic import compute, each, is_near, to_places, without_noise
from tfmini.draw.neuronview import symbols
from tfmini.draw.neuronview.diagram import BIAS, Column, Diagram
from tfmini.draw.worksheet import INCOMPLETE, Remarks
from tfmini.graph import Node, topological_order
from tfmini.io.chain import Chain, ForwardPass

DECIMALS = range(2, 7)  # unless the user chooses: the first of these that keeps the outputs near the network's own
_MOST_DRIFT = 0.05


class Rerun:
    """One observation's way through a chain, to be gone through again with other numbers."""

    def __init__(self, chain: Chain, trace: ForwardPass) -> None:
        self.chain, self.trace = chain, trace

    def activate(self, at: int, z: Array) -> Array:
        layer = self.chain.layers[at - 1]
        return self._through(layer.net_input, layer.output, z)

    def onward(self, at: int) -> tuple[Array, Array]:
        """Dropout and scaling take each value a of column `at` to a × factor + shift."""
        chain, size = self.chain, self.chain.sizes[at]
        start = chain.layers[at - 1].output if at else chain.input
        end = chain.layers[at].input if at < len(chain.layers) else chain.output
        shift, one = (self._through(start, end, np.full(size, value)) for value in (0.0, 1.0))
        if end is chain.output and (scaler := chain.target_scaler):
            return (one - shift) * scaler.spread, shift * scaler.spread + scaler.offset
        return one - shift, shift

    def _through(self, start: Node, end: Node, vector: Array) -> Array:
        """The value of `end`, in float64, if that of `start` were `vector`. Random draws stay as they were."""
        values, shape = self.trace.values, self.trace.values[start].shape
        changed = {
            start: np.resize(vector, shape[::-1]).T if self._is_turned(shape, len(vector)) else np.resize(vector, shape)
        }
        for node in topological_order(
            end, lambda node: () if node is start or node in self.chain.feeds else node.inputs
        ):
            if node is not start and not changed.keys().isdisjoint(node.value_inputs):
                changed[node] = compute(node, [changed.get(source, values[source]) for source in node.inputs])
        result = np.asarray(changed.get(end, values[end]), float)
        return (result.T if self._is_turned(result.shape, len(vector)) else result).ravel()[: len(vector)]

    def _is_turned(self, shape: tuple[int, ...], size: int) -> bool:
        """Whether an array of this shape has its observations in columns."""
        return len(shape) == 2 and shape[0] == size and (self.chain.layers[0].columns or shape[1] != size)


@np.errstate(all="ignore")
def add_values(diagram: Diagram, run: Rerun, may_add_decimals: bool) -> Remarks:
    """Give the columns their values, and say what a reader must know about them."""
    columns, last = diagram.columns, diagram.columns[-1]
    for at, column in enumerate(columns):
        column.factor, column.shift = run.onward(at) if column.afterwards else (None, None)
    _forward(diagram, run)
    exact, exact_ends = np.asarray(last.values), np.asarray(last.passed_on)
    for before, column in pairwise(columns):
        column.is_worked = _prints_all_terms(diagram, before, column)
    for decimals in DECIMALS if may_add_decimals else [diagram.decimals]:
        diagram.decimals = decimals
        _forward(diagram, run)
        outputs, ends = np.asarray(last.values), each(to_places, last.passed_on, decimals)
        is_close = is_near(outputs, exact, _MOST_DRIFT / 2, _MOST_DRIFT)
        if is_close and (last.factor is None or is_near(ends, exact_ends, _MOST_DRIFT)):
            break
    if diagram.values & {"sums", "functions"}:
        for at, column in enumerate(columns[1:], 1):
            column.z_decimals = _z_decimals(column, run, at, diagram.decimals)
    return _remarks(diagram, run, exact_ends)


def _prints_all_terms(diagram: Diagram, before: Column, column: Column) -> bool:
    has_weights = "sums" in diagram.values or (diagram.weights == "numbers" and not _hides_bias(before, column))
    return has_weights and not before.folded and not (column.folded and "softmax" in column.activation)


def _hides_bias(before: Column, column: Column) -> bool:
    return column.biases is not None and bool(column.biases.any()) and BIAS not in before.rows


def _forward(diagram: Diagram, run: Rerun) -> None:
    """Each column keeps its values as they come out; what goes on to a worked layer is what is printed for them."""
    columns, trace = diagram.columns, run.trace

    def printed(write: Callable[[float, int], str], array: Array) -> Array:
        return each(lambda value, decimals: symbols.read(write(value, decimals)), array, diagram.decimals)

    columns[0].values = trace.inputs
    is_changed = (abs(trace.inputs - trace.layer_inputs[0]) > 1e-7 * abs(trace.layer_inputs[0])).any()
    columns[0].passed_on = trace.layer_inputs[0] if is_changed else trace.inputs
    is_exact = True  # so far, nothing has been rounded
    for at, (before, column) in enumerate(pairwise(columns), 1):
        is_exact = is_exact and not column.is_worked
        if is_exact:
            column.net_inputs, column.values = trace.net_inputs[at - 1], trace.activations[at - 1]
        else:
            a, W, b = np.asarray(before.passed_on), np.asarray(column.weights), column.biases
            b = np.zeros(column.size) if b is None else b
            if column.is_worked:
                a = printed(symbols.computed if at > 1 else symbols.given, a)
                W, b = printed(symbols.given, W), printed(symbols.given, b)
            column.net_inputs = without_noise(lambda a, W, b: a @ W + b, [a.astype(float), W, b])
            column.values = run.activate(at, column.net_inputs)
        column.passed_on = column.values
        if column.factor is not None and column.shift is not None:
            a, factor, shift = column.values, column.factor, column.shift
            if _scaling_is_worked(diagram, at):
                a = printed(symbols.computed, a)
                factor, shift = printed(symbols.given, factor), printed(symbols.given, shift)
            column.passed_on = a * factor + shift


def _z_decimals(column: Column, run: Rerun, at: int, decimals: int) -> Array:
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
    return any(column.is_worked for column in diagram.columns[at : at + 2])


def _remarks(diagram: Diagram, run: Rerun, exact_ends: Array) -> Remarks:
    columns, decimals, givens = diagram.columns, diagram.decimals, []
    for at, column in enumerate(columns[1:], 1):
        if column.is_worked and column.activation == "leaky_relu":
            givens.append(f"Below 0, leaky relu has the slope {-run.activate(at, -np.ones(column.size))[0]:.6g}.")
        if column.changed_values is not None and _scaling_is_worked(diagram, at):
            givens += _scaling(diagram, at)
    places = [unit.place for unit in diagram.neurons(diagram.last)]
    shown, exact = (each(to_places, np.asarray(ends)[places], decimals) for ends in (columns[-1].passed_on, exact_ends))
    has_moved = diagram.values & {"activations", "functions"} and not np.array_equal(shown, exact, equal_nan=True)
    unrounded = ", ".join(symbols.computed(value, decimals) for value in exact_ends[places].tolist())
    has_givens = diagram.weights == "numbers" and "inputs" in diagram.values
    is_workable = has_givens and all(b.is_worked and not _hides_bias(a, b) for a, b in pairwise(columns))
    rule = f"Round each activation to {decimals} decimal{'s' * (decimals != 1)}"
    rule += ", and go on with the rounded number." if diagram.last > 1 or givens else "."
    return Remarks(
        rule if is_workable else INCOMPLETE,
        (f"Worked from the rounded numbers. Unrounded, the network gives {unrounded}.",) if has_moved else (),
        tuple(dict.fromkeys(givens)) if diagram.values & {"activations", "functions", "sums"} else (),
    )


def _scaling(diagram: Diagram, at: int) -> list[str]:
    """What is done to the values of a column: once if it is the same for all, and else unit by unit."""
    column, steps = diagram.columns[at], []
    assert column.factor is not None and column.shift is not None
    for place in (unit.place for unit in diagram.neurons(at) if not column.is_dropped(unit.place)):
        factor, shift = (
            symbols.given(float(array[place]), diagram.decimals) for array in (column.factor, column.shift)
        )
        steps.append(f"× {factor}" + f" + {shift}".replace("+ −", "− ") * (shift != "0"))
    listed = "; ".join(steps[:1] if len(set(steps)) == 1 else steps)
    return [f"{' and '.join(column.afterwards).capitalize()} after layer {diagram.number(at)}: {listed}"] * bool(steps)
