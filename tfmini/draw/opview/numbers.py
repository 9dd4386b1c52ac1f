"""The numbers of an op picture. The given ones are rounded first, and each other one is worked out from those shown."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.opview.backprop import Backprop, BackwardPass, Values
from tfmini.draw.opview.diagram import Diagram
from tfmini.draw.opview.glyphs import mention, output_name
from tfmini.draw.opview.scenario import Scenario
from tfmini.draw.opview.wording import DIGITS, inline, is_written_whole
from tfmini.draw.scene.worksheet import INCOMPLETE, Remarks
from tfmini.draw.text import counted, listed
from tfmini.draw.values.arithmetic import MOST_DIGITS, compute, each, is_near, is_short, largest, to_digits, to_places
from tfmini.errors import ArgumentError
from tfmini.graph import Node
from tfmini.graph.shapes import Shape
from tfmini.ops import loops

_MOST_DRIFT = 0.05  # if rounding moves a result by more than this fraction, the picture takes another digit


class Numbers(NamedTuple):
    values: Values
    given: set[Node]  # the rest are computed
    backprop: Backprop | None
    remarks: Remarks

    def shapes(self, nodes: Iterable[Node]) -> dict[Node, Shape]:
        """As they were in the run, or else as they were declared."""
        return {node: self.values[node].shape if node in self.values else node.shape for node in nodes}


NO_NUMBERS = Numbers({}, set(), None, Remarks())


def work_out(diagram: Diagram, scenario: Scenario, with_gradients: bool, decimals: int | None = None) -> Numbers:
    with np.errstate(all="ignore"):
        return _Calculation(diagram, scenario, with_gradients, decimals).numbers()


class _Calculation:
    """The run once without rounding, and then with as few digits as keep the results near to that.

    If the user has chosen `decimals`, all is rounded to those instead, wherever that takes the results.
    """

    def __init__(self, diagram: Diagram, scenario: Scenario, with_gradients: bool, decimals: int | None) -> None:
        self.decimals, self.rounding = decimals, to_digits if decimals is None else to_places
        self.footnotes, run = scenario.footnotes, scenario.evaluate()
        run = {node: run[node] for node in diagram.nodes if node in run and node not in diagram.unused}
        computed = [node for node in run if node not in scenario.feeds and _follows_from_inputs(node, run)]
        self.given = set(run).difference(computed)
        self.outputs = [node for node in diagram.outputs if node in run]
        self.on_arrows = {link.node for link in diagram.links if link.node in run}
        self.printed = {node for node in self.on_arrows if is_written_whole(run[node])}
        # A loss is worked out in one go, so its inner values are not missed.
        self.in_losses = {node for scope in diagram.loss_scopes for node in diagram.members.get(scope, ())}
        self.printed |= {user.inputs[at] for user, at in diagram.folded.items() if user in run}
        self.exact, self.repeatable = _in_float64(run, self.given)
        self.backward = BackwardPass(diagram, run, computed, scenario.fixed) if with_gradients else None

    def numbers(self) -> Numbers:
        exact = None
        if self.backward:
            self._refuse_constant_sum(self.backward)
            exact = self.backward.run(self.exact, checked_by=self.backward.engine_totals)
        arrays = [self.exact[node] for node in self.printed] + (exact.arrays if exact else [])
        if self.decimals is None and all(
            is_short(value) for array in filter(_is_rounded, arrays) for value in array.ravel().tolist()
        ):
            return self._result(self.exact, exact)
        for digits in range(DIGITS, MOST_DIGITS + 1) if self.decimals is None else [self.decimals]:
            with suppress(ValueError, LookupError):  # rounding may make a matrix singular, or move an index
                if numbers := self._with_digits(digits, exact):
                    return numbers
        digits = MOST_DIGITS if self.decimals is None else self.decimals
        values = {node: self._rounded(digits, node, value) for node, value in self.exact.items()}
        backprop = exact and exact.mapped(partial(self._all_rounded, digits))
        return self._result(values, backprop, INCOMPLETE, "The results depend on more digits than are shown.")

    def _with_digits(self, digits: int, exact: Backprop | None) -> Numbers | None:
        """Each number rounded before it is used. None if that takes the results far from the exact ones."""
        values: Values = {}
        for node, value in self.exact.items():
            if node in self.repeatable and any(values[source] is not self.exact[source] for source in node.inputs):
                value = compute(node, [values[source] for source in node.inputs])
            values[node] = self._rounded_value(digits, node, value)
        if not self._all_near(values, self.exact, self.outputs):
            return None
        backprop = None
        if self.backward and exact:
            backprop = self.backward.run(values, partial(self._rounded, digits))
            if not self._all_near(backprop.totals, exact.totals, exact.totals.keys() & self.backward.sources):
                return None

        has_large = largest(values[node] for node in self.printed) >= 10**digits
        precision = f"{digits} significant digits" + " (but keep all before the point)" * has_large
        precision = precision if self.decimals is None else counted(digits, "decimal")
        rule = f"Round each answer to {precision}, and go on with the rounded number."
        rule += " Take a local derivative at the node's inputs." * bool(self.backward)
        unrounded = {node: inline(self._rounded_value(digits, node, self.exact[node])) for node in self.outputs}
        moved = [
            f"{output_name(node, 30)} = {text}" for node, text in unrounded.items() if text != inline(values[node])
        ]
        footnotes = [f"Worked from the rounded numbers. Unrounded, {listed(moved[:3])}."] if moved else []
        return self._result(values, backprop, rule, *footnotes)

    def _rounded(self, digits: int, node: Node, array: Array) -> Array:
        """A value, gradient or local derivative of `node`. What is not printed keeps its digits."""
        return self._all_rounded(digits, array) if node in self.printed else array

    def _all_rounded(self, digits: int, array: Array) -> Array:
        return each(self.rounding, array, digits) if _is_rounded(array) else array

    def _all_near(self, values: Values, exact: Values, nodes: Iterable[Node]) -> bool:
        if self.decimals is not None:  # however far, unless rounding has led to a division by 0 or the like
            return all(_is_finite(values[node]) or not _is_finite(exact[node]) for node in nodes)
        return all(is_near(values[node], exact[node], _MOST_DRIFT) for node in nodes)

    def _rounded_value(self, digits: int, node: Node, value: Array) -> Array:
        if node not in self.given or node not in self.printed or not _is_rounded(value):
            return self._rounded(digits, node, value)
        digits, rounding = (DIGITS, to_digits) if node.is_constant else (digits, self.rounding)  # as in its circle
        return each(lambda one, digits: one if is_short(one) else rounding(one, digits), value, digits)

    def _result(self, values: Values, backprop: Backprop | None, rule: str = "", *footnotes: str) -> Numbers:
        rule = rule if (self.printed | self.in_losses).issuperset(values) else INCOMPLETE
        too_large = (self.given & self.on_arrows) - self.printed
        cut = [mention(node, 30) for node in values if node in too_large]
        obstacle = f"{cut[0]} is too large to print whole. Use arrays of at most 4 × 4" if cut else ""
        return Numbers(values, self.given, backprop, Remarks(rule, (*self.footnotes, *footnotes), obstacle=obstacle))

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
    return array.dtype.kind == "f" and is_written_whole(array)


def _is_finite(array: Array) -> bool:
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())


def _follows_from_inputs(node: Node, run: Values) -> bool:
    """Not a source, a random draw or an assignment."""
    return bool(node.inputs) and not node.op.writes and all(source in run for source in node.inputs)


def _in_float64(run: Values, given: set[Node]) -> tuple[Values, set[Node]]:
    """The run again, and the nodes that then give the same. Others, such as a stable rewrite's, keep their value."""
    values: Values = {}
    repeatable = set()
    for node, value in run.items():
        guard = node.context.guard
        has_effect = node.op.built_in and not node.op.pure
        is_loop = node.op is loops.loop or loops.is_output(node)  # its body keeps its dtypes
        if node not in given and not has_effect and not is_loop and (guard is None or run.get(guard)):
            inputs = [values[source] for source in node.inputs]
            again = compute(node, inputs)
            if is_near(again, value, 0.01) or is_near(again, value, 0.01, 1e-5 * largest(inputs)):
                values[node] = again
                repeatable.add(node)
                continue
        # Through its text, the float32 nearest to 0.1 becomes 0.1 and not 0.10000000149.
        values[node] = value.astype(str).astype(float) if value.dtype == np.float32 and value.size <= 256 else value
    return values, repeatable
