"""Any graph as equations: forward in the order of computing, and backward by the chain rule."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import reduce

import numpy as np

from tfmini.draw.equations.definitions import Use, definition_of, has_own_letters
from tfmini.draw.equations.symbols import (
    SEED,
    Symbols,
    applied,
    is_number,
    is_scalar,
    is_source,
    shown_inputs,
    value_of,
)
from tfmini.draw.equations.tex import Binding, Math, at_step, derivative, filled, text
from tfmini.errors import GraphError
from tfmini.graph import Graph, Node, topological_order
from tfmini.io.subject import Subject
from tfmini.layers.call import Call
from tfmini.ops.loops import body_node, final_state, is_output, loop

Paragraph = list[str]  # lines, each with one & at which they are aligned
_MOST_OPS_IN_A_LINE = 8
_LARGEST_SHOWN = 6  # rows or columns of a constant


def graph_paragraphs(
    outputs: list[Node], backward: bool, subject: Subject | None = None, by_layer: bool = False
) -> list[Paragraph]:
    """Forward, ops are gathered into formulas. With `backward` each has its own line, for the chain rule to use.

    With `by_layer`, a layer that has a definition is written by that.
    """
    calls = _defined_calls(outputs[0].graph) if by_layer and not backward else {}
    order = _order(outputs, calls)
    parameters = [node for call in dict.fromkeys(map(calls.get, order)) if call for node in call.parameters.values()]
    symbols = Symbols(list(dict.fromkeys([*order, *parameters])))
    writer = _GraphWriter(symbols, backward, {})
    lines, terms = writer.forward(order, outputs, calls), writer.terms
    if not lines:
        raise GraphError(f"there is no equation to write: {outputs!r:.200} computes nothing")
    if subject:
        for node, first in zip(subject.inputs, subject.input_encodings, strict=True):
            lines[:0] = [f"{terms[node].tex} &= {scaled(text('given'))}"] * bool(first.scaler)
        for node, last in zip(outputs, subject.output_encodings, strict=False):
            lines += [rf"{text('predicted')} &= {unscaled(terms[node].tex)}"] * bool(last.scaler)
    if not backward:
        return [lines]
    # The derivatives are those of a single number; or else those of any cost J that is computed from the outputs.
    is_cost = len(outputs) == 1 and is_scalar(outputs[0]) and outputs[0] in terms
    free = (letter for letter in ("J", "L", r"\mathcal{J}") if letter not in symbols.taken)
    cost = terms[outputs[0]].tex if is_cost else next(free)
    ends = [node for node in outputs if node.dtype.kind == "f" and node in terms and not is_number(node)]
    seeds = {node: SEED if is_cost else derivative(cost, terms[node].tex) for node in ends}
    if not (back := writer.backward(order, cost, {node: [] for node in ends}, seeds)):
        raise GraphError(f"no gradient flows back from {outputs!r:.200}; gradients=True needs a float, such as a loss")
    return [lines, back]


def _defined_calls(graph: Graph) -> dict[Node, Call]:
    """Those of layers that have a definition, also where a user's layer holds them."""
    calls: dict[Node, Call] = {}
    for node, call in graph.layer_calls.items():
        while call and not definition_of(call.layer):
            call = call.covers.get(node)
        calls |= {node: call} if call else {}
    return calls


def _order(outputs: list[Node], calls: Mapping[Node, Call]) -> list[Node]:
    def sources(node: Node) -> Sequence[Node]:
        return calls[node].inputs if node in calls else node.needs if node.is_group else shown_inputs(node)

    return [node for node in topological_order(outputs, sources) if not node.is_group]


class _GraphWriter:
    """Writes a graph, or the body of a loop. There `terms` has its inputs, and what changes has the `step` t."""

    def __init__(self, symbols: Symbols, keeps_every_op: bool, terms: dict[Node, Math], step: str = "") -> None:
        self.symbols, self.keeps_every_op, self.terms, self.step = symbols, keeps_every_op, terms, step
        self.bodies: dict[Node, _GraphWriter] = {}

    def name(self, node: Node) -> Math:
        return at_step(self.symbols.name(node), self.step) if self.step and node.inputs else self.symbols.name(node)

    def forward(self, order: list[Node], ends: Collection[Node], calls: Mapping[Node, Call]) -> Paragraph:
        terms, lines = self.terms, list[str]()
        inputs = {node: calls[node].inputs if node in calls else shown_inputs(node) for node in order}
        uses = Counter(source for node in order for source in inputs[node])
        # A definition or a loop indexes its inputs, so those need names.
        indexed = (source for node in order if node in calls or node.op is loop for source in inputs[node])
        named, ops = {*self.symbols.symbols, *ends, *indexed}, Counter[Node]()
        lettered = list(dict.fromkeys(calls[n].layer for n in order if n in calls and has_own_letters(calls[n].layer)))
        for node in order:
            if node in terms:
                continue
            if (call := calls.get(node)) and (definition := definition_of(call.layer)):
                tag = f"^{{({lettered.index(call.layer) + 1})}}" if call.layer in lettered and lettered[1:] else ""
                lines += definition(Use(call, self.symbols, terms.__getitem__, tag))
                terms |= {output: self.name(output) for output in call.outputs}
            elif node.op is loop:
                lines += self._loop(node, [one for one in order if is_output(one) and one.inputs[0] is node])
            elif is_number(node) and node not in ends:
                terms[node] = value_of(node)
            elif is_source(node):
                terms[node] = self.name(node)
                if node.is_constant and _is_small(node.attrs["value"]):
                    lines.append(f"{terms[node].tex} &= {value_of(node).tex}")
            else:
                if is_output(node):
                    terms[node] = self._loop_output(node)
                else:
                    terms[node] = applied(node, [terms[source] for source in inputs[node]])
                ops[node] = (terms[node].tex not in (terms[one].tex for one in inputs[node])) + sum(
                    ops[source] for source in inputs[node]
                )
                is_shared = uses[node] > 1 and ops[node] > 0
                if node.op.writes:
                    lines.append(terms[node].tex.replace(r"\leftarrow", r"&\leftarrow", 1))
                    terms[node], ops[node] = Math(terms[node.inputs[0]].tex + "'"), 0
                elif self.keeps_every_op or is_shared or node in named or ops[node] >= _MOST_OPS_IN_A_LINE:
                    lines.append(f"{self.name(node).tex} &= {terms[node].tex}")
                    terms[node], ops[node] = self.name(node), 0
        return lines

    def _steps(self, node: Node) -> tuple[str, str, str, str, str]:
        """For a loop: the letter for a step, the step before it, the last letter, where it starts and where it ends."""
        t = chr(ord(self.step or "s") + 1)
        last = t.upper()
        return (t, f"{t}+1", last, f"{last}+1", "1") if node.attrs["reverse"] else (t, f"{t}-1", last, "0", last)

    def _loop(self, node: Node, outputs: list[Node]) -> Paragraph:
        """The first states, and then one step."""
        body, (t, before, _, start, _) = node.attrs["body"], self._steps(node)
        initial, items, captured = body.split([self.terms[source] for source in node.inputs])
        states = [self.symbols.state(state) for state in body.states]
        given = [*(at_step(one, before) for one in states), *(at_step(one, t) for one in items), *captured]
        inner = _GraphWriter(self.symbols, self.keeps_every_op, dict(zip(body.inputs, given, strict=True)), t)
        self.bodies[node], self.terms[node] = inner, Math("")
        for result, state in zip(body.results, states, strict=True):
            if result.inputs:
                self.symbols.symbols.setdefault(result, state)
        lines = [f"{at_step(state, start).tex} &= {value.tex}" for state, value in zip(states, initial, strict=True)]
        ends = [*body.results, *map(body_node, outputs)]
        order = _order(ends, {})
        for one in order:
            if one.label and one.inputs:
                self.symbols.labelled(one)
        lines += inner.forward(order, ends, {})
        for result, state in zip(body.results, states, strict=True):
            if inner.terms[result].tex != at_step(state, t).tex:  # it only passes on another value
                lines.append(f"{at_step(state, t).tex} &= {inner.terms[result].tex}")
        return lines

    def _loop_output(self, node: Node) -> Math:
        (source,), position = node.inputs, node.attrs["position"]
        t, _, last, _, end = self._steps(source)
        if node.op is final_state:
            return at_step(self.symbols.state(source.attrs["body"].states[position]), end)
        return Math(f"({self.bodies[source].terms[body_node(node)].tex})_{{{t} = 1}}^{{{last}}}", Binding.POWER)

    def backward(
        self, order: list[Node], cost: str, vjps: dict[Node, list[Math]], seeds: Mapping[Node, Math]
    ) -> Paragraph:
        """The chain rule. `vjps` gathers the terms of each node's derivative."""
        known = {node: term for node, term in self.terms.items() if not is_number(node)}
        lines = []
        for node in reversed(order):
            if node.op is loop:
                lines += self._loop_backward(node, order, cost, vjps, seeds)
            if node not in vjps or (self.step and node.is_placeholder):
                continue
            total = seeds.get(node) or derivative(cost, self.terms[node].tex)
            if parts := vjps[node]:
                direct = [Math(rf"\left({total.tex}\right)_{{{text('direct')}}}")] * (node in seeds)
                lines.append(f"{total.tex} &= {reduce(_plus, direct + parts).tex}")
            if node.inputs and not node.op.writes and not is_output(node):
                unnamed = {one: self.name(one) for one in node.inputs if one not in self.terms}
                for source, vjp in self.symbols.pulled_back(node, total, ChainMap(known, unnamed)).items():
                    vjps.setdefault(source, []).append(vjp)
        return lines

    def _loop_backward(
        self, node: Node, order: list[Node], cost: str, vjps: dict[Node, list[Math]], seeds: Mapping[Node, Math]
    ) -> Paragraph:
        """Backpropagation through time. δ is what the later steps hand back to a state; weights sum over the steps."""
        body, inner, (t, before, last, start, end) = node.attrs["body"], self.bodies[node], self._steps(node)
        outputs = [one for one in order if is_output(one) and one.inputs[0] is node and one in vjps]
        if not outputs:
            return []
        totals = {one: seeds.get(one) or derivative(cost, self.terms[one].tex) for one in outputs}
        parts: dict[Node, list[Math]] = defaultdict(list)
        for one in outputs:
            if one.op is not final_state:
                parts[body_node(one)].append(filled(f"#1[{t}]", [totals[one]]))
        lines, deltas = [], {}
        for at, (state, result) in enumerate(zip(body.states, body.results, strict=True)):
            if state.dtype.kind == "f":
                delta = deltas[state] = rf"\delta^{{{self.symbols.state(state).tex}}}"
                finals = [totals[one] for one in outputs if one.op is final_state and one.attrs["position"] == at]
                lines.append(f"{delta}_{{{end}}} &= {reduce(_plus, finals).tex if finals else 0}")
                parts[result].append(Math(f"{delta}_{{{t}}}", Binding.POWER))
        lines += inner.backward(_order(list(parts), {}), cost, parts, {})
        for own, source in zip(body.inputs, node.inputs, strict=True):
            total = reduce(_plus, parts[own]) if parts.get(own) else None
            if own in deltas:
                lines.append(f"{deltas[own]}_{{{before}}} &= {total.tex if total else 0}")
                total = Math(f"{deltas[own]}_{{{start}}}", Binding.POWER)
            elif total and own in body.items:
                total = Math(rf"\left({total.tex}\right)_{{{t} = 1}}^{{{last}}}", Binding.POWER)
            elif total:
                total = filled(rf"\sum_{{{t}}} #1", [total])
            if total and not is_number(source):
                vjps.setdefault(source, []).append(total)
        return lines


def scaled(sign: str) -> str:
    """What a scaler makes of an input."""
    return rf"\frac{{{sign} - \text{{offset}}}}{{\text{{spread}}}}"


def unscaled(sign: str) -> str:
    """An output in the user's units."""
    return rf"\text{{offset}}_y + \text{{spread}}_y \cdot {sign}"


def _is_small(value: np.ndarray) -> bool:
    return value.ndim <= 2 and value.size > 0 and max(value.shape, default=1) <= _LARGEST_SHOWN


def _plus(a: Math, b: Math) -> Math:
    return filled("#1 - #2", [a, *b.operands]) if b.notation == "-#1" else filled("#1 + #2", [a, b])
