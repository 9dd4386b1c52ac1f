"""The numbers of an op picture. The given ones are rounded first, and each other one is worked out from those shown."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.arithmetic import MOST_DIGITS, compute, is_near, is_typed, largest, to_digits
from tfmini.draw.opview.backprop import Backprop, BackwardPass, Values
from tfmini.draw.opview.diagram import Diagram
from tfmini.draw.opview.glyphs import mention
from tfmini.draw.opview.scenario import Scenario
from tfmini.draw.opview.wording import DIGITS, inline, is_written_whole, listed
from tfmini.draw.worksheet import INCOMPLETE, Remarks
from tfmini.errors import ArgumentError
from tfmini.graph import Node

_MOST_DRIFT = 0.05  # if rounding moves a result by more than this fraction, the picture takes another digit


class Numbers(NamedTuple):
    values: Values
    given: set[Node]  # the rest are computed
    backprop: Backprop | None
    remarks: Remarks


def work_out(diagram: Diagram, scenario: Scenario, with_gradients: bool) -> Numbers:
    with np.errstate(all="ignore"):
        return _Passes(diagram, scenario, with_gradients).numbers()


class _Passes:
    """The run once without rounding, and then with as few digits as keep the results near to that."""

    def __init__(self, diagram: Diagram, scenario: Scenario, with_gradients: bool) -> None:
        self.diagram, self.footnotes, run = diagram, scenario.footnotes, scenario.evaluate()
        nodes = [node for node in diagram.nodes if node in run and node not in diagram.unused]
        computed = [node for node in nodes if node not in scenario.feeds and _follows_from_inputs(node, run)]
        self.given = set(nodes).difference(computed)
        self.printed = {link.node for link in diagram.links if link.node in run and is_written_whole(run[link.node])}
        self.exact, self.repeatable = _in_float64({node: run[node] for node in nodes}, self.given)
        self.backward = BackwardPass(diagram, run, computed, scenario.fixed) if with_gradients else None

    def numbers(self) -> Numbers:
        backprop = None
        if self.backward:
            self._refuse_constant_sum(self.backward)
            backprop = self.backward.run(self.exact, lambda _, array: array, checked_by=self.backward.engine_totals)
        values, digits, remarks = self.exact, MOST_DIGITS, Remarks()
        arrays = [*values.values(), *(_arrays(backprop) if backprop else ())]
        if not all(_is_rounded(array) and is_typed(array).all() for array in arrays if array.dtype.kind == "f"):
            values, backprop, digits, remarks = self._rounded_pass(backprop)
        if not self.printed.issuperset(values):
            remarks = remarks._replace(rule=INCOMPLETE)
        # What was not printed whole has kept its digits so far.
        shown = {node: self._rounded(node, value, digits) for node, value in values.items()}
        if backprop:
            totals, vjps, local = backprop.totals, backprop.vjps, backprop.local
            backprop = Backprop(_to_digits(totals, digits), _to_digits(vjps, digits), _to_digits(local, digits))
        return Numbers(shown, self.given, backprop, remarks._replace(footnotes=(*self.footnotes, *remarks.footnotes)))

    def _rounded_pass(self, exact: Backprop | None) -> tuple[Values, Backprop | None, int, Remarks]:
        outputs = [node for node in self.diagram.outputs if node in self.exact]
        for digits in range(DIGITS, MOST_DIGITS + 1):
            with suppress(ValueError, LookupError):  # rounding may make a matrix singular, or move an index
                values, backprop = self._forward(digits), None
                if not _all_near(values, self.exact, outputs):
                    continue
                if self.backward and exact:
                    backprop = self.backward.run(values, partial(self._rounded_gradient, digits))
                    if not _all_near(backprop.totals, exact.totals, set(self.backward.sources) & exact.totals.keys()):
                        continue
                return values, backprop, digits, self._remarks(values, outputs, digits)
        return (
            self.exact,
            exact,
            MOST_DIGITS,
            Remarks(INCOMPLETE, ("The results depend on more digits than are shown.",)),
        )

    def _forward(self, digits: int) -> Values:
        values: Values = {}
        for node, value in self.exact.items():
            if node in self.repeatable:
                value = compute(node, [values[source] for source in node.inputs])
            values[node] = self._rounded(node, value, digits) if node in self.printed else value
        return values

    def _rounded(self, node: Node, value: Array, digits: int) -> Array:
        if not _is_rounded(value):
            return value
        rounded = to_digits(value, DIGITS if node.is_constant else digits)  # a constant's circle shows it too
        return np.where(is_typed(value), value, rounded) if node in self.given else rounded

    def _rounded_gradient(self, digits: int, node: Node, array: Array) -> Array:
        return to_digits(array, digits) if node in self.printed and is_written_whole(array) else array

    def _remarks(self, values: Values, outputs: list[Node], digits: int) -> Remarks:
        has_large = largest([values[node] for node in self.printed & values.keys()]) >= 10**digits
        precision = f"{digits} significant digits" + " (but keep all before the point)" * has_large
        rule = f"Round each answer to {precision}, and go on with the rounded number."
        rule += " Take a local derivative at the node's inputs." * bool(self.backward)
        pairs = {
            node: [inline(self._rounded(node, one[node], digits)) for one in (values, self.exact)] for node in outputs
        }
        moved = [f"{mention(node, 30)} = {exact}" for node, (shown, exact) in pairs.items() if shown != exact]
        return Remarks(rule, (f"Worked from the rounded numbers. Unrounded, {listed(moved[:3])}.",) if moved else ())

    def _refuse_constant_sum(self, backward: BackwardPass) -> None:
        if len(backward.computed) == 1:  # the picture of one op is there for its local derivative
            return
        ends = backward.ends
        for outputs in [ends, *([node] for node in ends if len(ends) > 1)]:
            if sum(self.exact[node].size for node in outputs) > 1 and backward.has_constant_sum(outputs, self.exact):
                raise ArgumentError(
                    f"the gradients of several numbers are those of their sum, and the sum of "
                    f"{listed(mention(node, 40) for node in outputs)} never changes, so all would be 0. Give target= "
                    "(the right answer) for the gradients of the cost, output= (a class, or a position from 0) for "
                    "those of one output, or gradients=False. In `tfmini draw` these are --target and --of"
                )


def _is_rounded(array: Array) -> bool:
    """Of a large array only a few numbers are printed, and nobody works with those."""
    return array.dtype.kind == "f" and array.size <= 256


def _follows_from_inputs(node: Node, run: Values) -> bool:
    """Not a source, a random draw or an assignment."""
    return bool(node.inputs) and not node.op.writes and all(source in run for source in node.inputs)


def _in_float64(run: Values, given: set[Node]) -> tuple[Values, set[Node]]:
    """The run again, and the nodes that then give the same. Others, such as a stable rewrite's, keep their value."""
    values, repeatable = {}, set()
    for node, value in run.items():
        guard = node.context.guard
        values[node] = np.where(is_typed(value), to_digits(value, MOST_DIGITS), value) if _is_rounded(value) else value
        has_effect = node.op.built_in and not node.op.pure
        if node not in given and not has_effect and (guard is None or run.get(guard)):
            inputs = [values[source] for source in node.inputs]
            if is_near(again := compute(node, inputs), value, 0.01, 1e-5 * largest(inputs)):
                values[node] = again
                repeatable.add(node)
    return values, repeatable


def _all_near(values: Values, exact: Values, nodes: Iterable[Node]) -> bool:
    return all(is_near(values[node], exact[node], _MOST_DRIFT) for node in nodes)


def _to_digits(arrays: dict[Any, Array], digits: int) -> dict[Any, Array]:
    return {key: to_digits(array, digits) if _is_rounded(array) else array for key, array in arrays.items()}


def _arrays(backprop: Backprop) -> list[Array]:
    return [*backprop.totals.values(), *backprop.vjps.values(), *backprop.local.values()]
