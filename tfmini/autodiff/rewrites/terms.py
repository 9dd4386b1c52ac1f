"""Terms: formulas with letters in them, such as 1 / (1 + exp(-z)). Both sides of a rule are terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tfmini import ops
from tfmini.graph import Node, Op

BOTH = "&"  # the pattern `a & b` matches what both a and b match


@dataclass(eq=False, slots=True)
class Term:
    """An op applied to terms, numbers or nodes.

    In place of an op it may have a `Letter`, any function of nodes, or the name of a kind of formula.
    """

    op: Any
    inputs: tuple[Any, ...] = ()

    # fmt: off
    def __neg__(self) -> Term: return Term(ops.negative, (self,))
    def __add__(self, other: Any) -> Term: return Term(ops.add, (self, other))
    def __radd__(self, other: Any) -> Term: return Term(ops.add, (other, self))
    def __sub__(self, other: Any) -> Term: return Term(ops.subtract, (self, other))
    def __rsub__(self, other: Any) -> Term: return Term(ops.subtract, (other, self))
    def __mul__(self, other: Any) -> Term: return Term(ops.multiply, (self, other))
    def __rmul__(self, other: Any) -> Term: return Term(ops.multiply, (other, self))
    def __truediv__(self, other: Any) -> Term: return Term(ops.divide, (self, other))
    def __rtruediv__(self, other: Any) -> Term: return Term(ops.divide, (other, self))
    def __pow__(self, other: Any) -> Term: return Term(ops.pow, (self, other))
    def __and__(self, other: Any) -> Term: return Term(BOTH, (self, other))
    # fmt: on


Rule = tuple[Term, Term]  # a pattern, and what it equals


@dataclass(eq=False)
class Letter:
    """Stands for any float, or else for a node that passes `test`.

    With inputs it stands for that node's op: `moved(exp(z))` matches the transpose of an exponential, and on the
    right of the same rule `moved(z)` is then the transpose of z.
    """

    name: str
    test: Callable[[Node], bool] | None = None
    may_be: Callable[[Op], bool] = lambda op: True  # a quicker test, of its op alone
    bypassed: bool = False  # whether the rule holds only as long as nobody feeds this node

    def __call__(self, *inputs: Any) -> Term:
        return Term(self, inputs)


def symbolic(op: Any) -> Callable[..., Term]:
    """A function that makes terms of `op`."""
    return lambda *inputs: Term(op, inputs)


def reapply(node: Node, *inputs: Node) -> Node:
    """What `node` would be with other first inputs."""
    return node.op(*inputs, *node.inputs[len(inputs) :], **node.attrs)


def fill_in(term: Any, letters: dict[str, Any]) -> Any:
    """`term`, with each letter replaced by what it stands for."""
    if not isinstance(term, Term):
        return term
    inputs = tuple(fill_in(one, letters) for one in term.inputs)
    if isinstance(term.op, Letter):
        return Term(reapply, (letters[term.op.name], *inputs)) if inputs else letters[term.op.name]
    return Term(term.op, inputs)


def build(term: Any, built: dict[Term, Any]) -> Any:
    """The node for a term without letters. A term that occurs twice is built once."""
    if not isinstance(term, Term):
        return term
    if term not in built:
        built[term] = term.op(*[build(one, built) for one in term.inputs])
    return built[term]
