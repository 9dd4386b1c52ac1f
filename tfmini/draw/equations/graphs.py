"""Any graph as equations: forward in the order of computing, and backward by the chain rule."""

from collections import ChainMap, Counter
from functools import reduce

import numpy as np

from tfmini.draw.equations.tex import Term, derivative, filled, text
from tfmini.draw.equations.writer import SEED, Writer, applied, is_number, is_scalar, shown_inputs, value_of
from tfmini.errors import GraphError
from tfmini.graph import Node, topological_order

Block = list[str]  # lines, each with one & at which they are aligned
_MOST_OPS_IN_A_LINE = 8
_LARGEST_SHOWN = 6  # rows or columns of a constant


def graph_blocks(outputs: list[Node], backward: bool) -> list[Block]:
    """Forward, ops are gathered into formulas. With `backward` each has its own line, for the chain rule to use."""
    order = topological_order(outputs, lambda node: node.needs if node.op.key == "group" else shown_inputs(node))
    order = [node for node in order if node.op.key != "group"]
    uses = Counter(source for node in order for source in shown_inputs(node))
    writer, ends, lines = Writer(order), set(outputs), []
    terms: dict[Node, Term] = {}
    ops: Counter[Node] = Counter()
    for node in order:
        if is_number(node) and node not in ends:
            terms[node] = value_of(node)
        elif node.op.family in ("placeholder", "variable", "constant"):
            terms[node] = writer.name(node)
            if node.op.key == "constant" and _is_small(node.attrs["value"]):
                lines.append(f"{terms[node].tex} &= {value_of(node).tex}")
        else:
            terms[node] = applied(node, [terms[source] for source in shown_inputs(node)])
            ops[node] = (terms[node].tex not in (terms[one].tex for one in shown_inputs(node))) + sum(
                ops[source] for source in shown_inputs(node)
            )
            is_shared = uses[node] > 1 and ops[node] > 0
            if node.op.writes:
                lines.append(terms[node].tex.replace(r"\leftarrow", r"&\leftarrow", 1))
                terms[node], ops[node] = Term(terms[node.inputs[0]].tex + "'"), 0
            elif backward or is_shared or node.label is not None or node in ends or ops[node] >= _MOST_OPS_IN_A_LINE:
                lines.append(f"{writer.name(node).tex} &= {terms[node].tex}")
                terms[node], ops[node] = writer.name(node), 0
    if not lines:
        raise GraphError(f"there is no equation to write: {outputs!r:.200} computes nothing")
    return [lines, _chain_rule(order, outputs, writer, terms)] if backward else [lines]


def _is_small(value: np.ndarray) -> bool:
    return value.ndim <= 2 and value.size > 0 and max(value.shape, default=1) <= _LARGEST_SHOWN


def _chain_rule(order: list[Node], outputs: list[Node], writer: Writer, terms: dict[Node, Term]) -> Block:
    """The derivatives of a single number; or else those of any cost J that is computed from the outputs."""
    is_cost = len(outputs) == 1 and is_scalar(outputs[0]) and outputs[0] in terms
    cost = (
        terms[outputs[0]].tex if is_cost else next(one for one in ("J", "L", r"\mathcal{J}") if one not in writer.taken)
    )
    known = {node: term for node, term in terms.items() if not is_number(node)}
    shares: dict[Node, list[Term]] = {node: [] for node in outputs if node.dtype.kind == "f" and node in known}
    ends, lines = set(shares), []
    for node in reversed(order):
        if node not in shares:
            continue
        total = SEED if is_cost and node in ends else derivative(cost, terms[node].tex)
        if parts := shares[node]:
            direct = [Term(rf"\left({total.tex}\right)_{{{text('direct')}}}")] * (node in ends)
            lines.append(f"{total.tex} &= {reduce(_plus, direct + parts).tex}")
        if node.inputs and not node.op.writes:
            unnamed = {one: writer.name(one) for one in node.inputs if one not in terms}
            for source, share in writer.pulled_back(node, total, ChainMap(known, unnamed)).items():
                shares.setdefault(source, []).append(share)
    if not lines:
        raise GraphError(f"no gradient flows back from {outputs!r:.200}; gradients=True needs a float, such as a loss")
    return lines


def _plus(a: Term, b: Term) -> Term:
    return filled("#1 - #2", [a, *b.operands]) if b.notation == "-#1" else filled("#1 + #2", [a, b])
