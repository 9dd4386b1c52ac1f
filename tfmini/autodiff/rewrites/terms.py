"""Terms: formulas with letters in them. A rule is a pair of terms: a pattern, and what may take its place."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from tfmini import ops
from tfmini.graph import Node, Op


@dataclass(eq=False, slots=True)
class Term:
    """`head` applied to `parts`, which are terms, numbers or nodes.

    The head is an op or another function of nodes; in a pattern, it may also be a `Form` or `AnyOf`. A letter has its
    name for a head, and stands for any node.
    """

    head: Any
    parts: tuple[Any, ...] = ()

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


BOTH = object()  # the head of `a & b`, which matches what both patterns match
Rule = tuple[Term, Any]


def symbolic(function: Callable[..., Any]) -> Callable[..., Term]:
    """`function`, for use in terms."""
    return lambda *parts: Term(function, parts)


@dataclass(eq=False)
class Form:
    """A kind of formula with many spellings. `form(z)` matches any of them, and z is the right side of that rule."""

    rules: list[Rule] = field(default_factory=list)

    def __call__(self, part: Any) -> Term:
        return Term(self, (part,))


@dataclass(eq=False)
class AnyOf:
    """Matches a node of certain ops, by its first inputs. On a rule's right, it applies that node's op anew."""

    letter: Term
    keys: Collection[str] | None  # None for any op
    test: Callable[[Node], bool]
    opens: bool = True  # whether the replacement goes round the node, rather than using it

    def __call__(self, *parts: Any) -> Term:
        return Term(self, parts)

    def admits(self, op: Op) -> bool:
        return self.keys is None or op.key in self.keys


def again(node: Node, *first: Node) -> Node:
    """What `node` would be with other first inputs."""
    return node.op(*first, *node.inputs[len(first) :], **node.attrs)


def substitute(term: Any, letters: dict[str, Any]) -> Any:
    """`term`, with what each letter stands for in its place."""
    if not isinstance(term, Term):
        return term
    if isinstance(term.head, str):
        return letters[term.head]
    parts = tuple(substitute(part, letters) for part in term.parts)
    if isinstance(term.head, AnyOf):
        return Term(again, (letters[term.head.letter.head], *parts))
    return Term(term.head, parts)


def build(term: Any) -> Any:
    """The node for a term without letters."""
    if not isinstance(term, Term):
        return term
    parts = [build(part) for part in term.parts]
    if isinstance(term.head, Op) and all(isinstance(part, int | float) for part in parts):
        return float(term.head.forward(*parts))  # a number takes the dtype of the node beside it; a constant would not
    return term.head(*parts)
