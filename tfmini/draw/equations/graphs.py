"""Any graph as equations: forward in the order of computing, and backward by the chain rule."""

from collections import ChainMap, Counter
from functools import reduce

import numpy as np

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
from tfmini.draw.equations.tex import Math, derivative, filled, text
from tfmini.errors import GraphError
from tfmini.graph import Node, topological_order
from tfmini.io.subject import Subject

Block = list[str]  # lines, each with one & at which they are aligned
_MOST_OPS_IN_A_LINE = 8
_LARGEST_SHOWN = 6  # rows or columns of a constant


def graph_blocks(outputs: list[Node], backward: bool, subject: Subject | None = None) -> list[Block]:
    """Forward, ops are gathered into formulas. With `backward` each has its own line, for the chain rule to use."""
    order = topological_order(outputs, lambda node: node.needs if node.is_group else shown_inputs(node))
    order = [node for node in order if not node.is_group]
    uses = Counter(source for node in order for source in shown_inputs(node))
    symbols, ends, lines = Symbols(order), set(outputs), []
    named = set(symbols.symbols)
    terms: dict[Node, Math] = {}
    ops: Counter[Node] = Counter()
    for node in order:
        if is_number(node) and node not in ends:
            terms[node] = value_of(node)
        elif is_source(node):
            terms[node] = symbols.name(node)
            if node.is_constant and _is_small(node.attrs["value"]):
                lines.append(f"{terms[node].tex} &= {value_of(node).tex}")
        else:
            terms[node] = applied(node, [terms[source] for source in shown_inputs(node)])
            ops[node] = (terms[node].tex not in (terms[one].tex for one in shown_inputs(node))) + sum(
                ops[source] for source in shown_inputs(node)
            )
            is_shared = uses[node] > 1 and ops[node] > 0
            if node.op.writes:
                lines.append(terms[node].tex.replace(r"\leftarrow", r"&\leftarrow", 1))
                terms[node], ops[node] = Math(terms[node.inputs[0]].tex + "'"), 0
            elif backward or is_shared or node in named or node in ends or ops[node] >= _MOST_OPS_IN_A_LINE:
                lines.append(f"{symbols.name(node).tex} &= {terms[node].tex}")
                terms[node], ops[node] = symbols.name(node), 0
    if not lines:
        raise GraphError(f"there is no equation to write: {outputs!r:.200} computes nothing")
    if subject:
        for node, first in zip(subject.inputs, subject.input_encodings, strict=True):
            lines[:0] = [f"{terms[node].tex} &= {scaled(text('given'))}"] * bool(first.scaler)
        for node, last in zip(outputs, subject.output_encodings, strict=False):
            lines += [rf"{text('predicted')} &= {unscaled(terms[node].tex)}"] * bool(last.scaler)
    return [lines, _chain_rule(order, outputs, symbols, terms)] if backward else [lines]


def scaled(sign: str) -> str:
    """What a scaler makes of an input."""
    return rf"\frac{{{sign} - \text{{offset}}}}{{\text{{spread}}}}"


def unscaled(sign: str) -> str:
    """An output in the user's units."""
    return rf"\text{{offset}}_y + \text{{spread}}_y \cdot {sign}"


def _is_small(value: np.ndarray) -> bool:
    return value.ndim <= 2 and value.size > 0 and max(value.shape, default=1) <= _LARGEST_SHOWN


def _chain_rule(order: list[Node], outputs: list[Node], symbols: Symbols, terms: dict[Node, Math]) -> Block:
    """The derivatives of a single number; or else those of any cost J that is computed from the outputs."""
    is_cost = len(outputs) == 1 and is_scalar(outputs[0]) and outputs[0] in terms
    free = (letter for letter in ("J", "L", r"\mathcal{J}") if letter not in symbols.taken)
    cost = terms[outputs[0]].tex if is_cost else next(free)
    known = {node: term for node, term in terms.items() if not is_number(node)}
    vjps: dict[Node, list[Math]] = {node: [] for node in outputs if node.dtype.kind == "f" and node in known}
    ends, lines = set(vjps), []
    for node in reversed(order):
        if node not in vjps:
            continue
        total = SEED if is_cost and node in ends else derivative(cost, terms[node].tex)
        if parts := vjps[node]:
            direct = [Math(rf"\left({total.tex}\right)_{{{text('direct')}}}")] * (node in ends)
            lines.append(f"{total.tex} &= {reduce(_plus, direct + parts).tex}")
        if node.inputs and not node.op.writes:
            unnamed = {one: symbols.name(one) for one in node.inputs if one not in terms}
            for source, vjp in symbols.pulled_back(node, total, ChainMap(known, unnamed)).items():
                vjps.setdefault(source, []).append(vjp)
    if not lines:
        raise GraphError(f"no gradient flows back from {outputs!r:.200}; gradients=True needs a float, such as a loss")
    return lines


def _plus(a: Math, b: Math) -> Math:
    return filled("#1 - #2", [a, *b.operands]) if b.notation == "-#1" else filled("#1 + #2", [a, b])
