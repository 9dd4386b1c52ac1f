"""The ways of typing one operation: a pattern is written with the usual one, and matches them all."""

from typing import Any

from tfmini import ops
from tfmini.autodiff.rewrites.terms import Rule, Term, symbolic
from tfmini.graph import OPS, Node, Op

COMMUTATIVE = (ops.add, ops.multiply)
FILLERS = ("broadcast_like", "broadcast_to", "cast")  # the ops with which a number is made into an array
ADD_N = OPS["add_n"]

a, b = Term("a"), Term("b")
SPELLINGS: dict[Op, list[Rule]] = {
    ops.negative: [(-1 * a, -a), (0 - a, -a)],
    ops.subtract: [
        (-(b - a), a - b),
        (a + -b, a - b),
        (a + -1, a - 1),
        (Term(ops.expm1, (a,)), symbolic(ops.exp)(a) - 1),
    ],
    ops.divide: [(Term(ops.reciprocal, (a,)), 1 / a), (a**-1, 1 / a), (a * (1 / b), a / b), (a * 0.5, a / 2)],
    ops.square: [(a * a, Term(ops.square, (a,))), (a**2, Term(ops.square, (a,)))],
    ops.sqrt: [(a**0.5, Term(ops.sqrt, (a,)))],
    ops.log: [(Term(ops.log1p, (a,)), Term(ops.log, (1 + a,)))],
}


def split(subject: Any) -> tuple[Any, tuple[Any, ...]]:
    """The head and the parts of a node, a term or a number. A sum of many is read as the sum of its two halves."""
    if isinstance(subject, Node):
        head, parts = subject.op, subject.inputs
    else:
        head, parts = (subject.head, subject.parts) if isinstance(subject, Term) else (subject, ())
    if head is ADD_N and len(parts) > 1:
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        return ops.add, tuple(half[0] if len(half) == 1 else Term(ADD_N, half) for half in halves)
    return head, parts


def passes_on(node: Node) -> Node | None:
    """The input that `node` leaves as it is, if any. Python's `sum` begins with 0 + x."""
    if node.op is ops.add and (first := node.inputs[0]).op.key == "constant":
        return node.inputs[1] if first.shape == () and first.attrs["value"] == 0 else None
    return node.inputs[0] if node.op in (ops.identity, ADD_N) and len(node.inputs) == 1 else None
