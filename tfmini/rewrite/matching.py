"""Finding a pattern in a graph, however its author spelled it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfmini import ops
from tfmini.graph import Node, Op
from tfmini.ops.broadcasting import may_be_stretched
from tfmini.rewrite.terms import BOTH, AnyOf, Form, Rule, Term, substitute, symbolic

MAX_NESTING = 12  # of forms within forms, and of identities: a formula is short, but a graph may be of any depth
MAX_COMPARED = 500  # nodes, in telling whether two subexpressions are the same
COMMUTATIVE = (ops.add, ops.multiply)

a, b = Term("a"), Term("b")
SPELLINGS: dict[Op, list[Rule]] = {
    ops.negative: [(-1 * a, -a), (0 - a, -a)],
    ops.subtract: [(a + -b, a - b), (a + -1, a - 1), (Term(ops.expm1, (a,)), symbolic(ops.exp)(a) - 1)],
    ops.divide: [(Term(ops.reciprocal, (a,)), 1 / a), (a**-1, 1 / a), (a * (1 / b), a / b), (a * 0.5, a / 2)],
    ops.square: [(a * a, Term(ops.square, (a,))), (a**2, Term(ops.square, (a,)))],
    ops.sqrt: [(a**0.5, Term(ops.sqrt, (a,)))],
    ops.log: [(Term(ops.log1p, (a,)), Term(ops.log, (1 + a,)))],
}


class Match(NamedTuple):
    letters: dict[str, Any]
    inside: tuple[Node, ...] = ()  # the nodes that the pattern looked into: a replacement goes round them
    arrays: tuple[Node, ...] = ()  # those that matched a number but have a shape, to which they stretch the result

    def through(self, *nodes: Any) -> "Match":
        return self._replace(inside=self.inside + tuple(node for node in nodes if isinstance(node, Node)))


class Matcher:
    """A subject is a node, or a term of nodes and numbers. Each method yields every way in which it matches."""

    def __init__(self) -> None:
        self._forms: dict[tuple[Form, Any], tuple[Any, tuple[Node, ...]] | None] = {}
        self._nesting = 0

    def replacements(self, rules: Sequence[Rule], subject: Any) -> Iterator[tuple[Any, tuple[Node, ...]]]:
        """For each rule that fits: the term to put in the subject's place, and the nodes that it goes round."""
        for pattern, replacement in rules:
            if found := next(self._match(pattern, subject, Match({})), None):
                term = substitute(replacement, found.letters)
                yield Term(_stretched, (term, *found.arrays)) if found.arrays else term, found.inside

    def _match(self, pattern: Any, subject: Any, found: Match) -> Iterator[Match]:
        if not isinstance(pattern, Term):
            yield from _match_number(pattern, subject, found)
        elif isinstance(head := pattern.head, Op):
            yield from self._match_op(pattern, *_past_identities(subject, found))
        elif isinstance(head, str):
            if head not in found.letters:
                yield found._replace(letters={**found.letters, head: subject})
            elif (compared := _same(found.letters[head], subject)) is not None:
                yield found.through(*compared)
        elif head is BOTH:
            yield from self._match_each(pattern.parts, (subject, subject), found)
        elif isinstance(head, AnyOf):
            if isinstance(subject, Node) and head.test(subject):
                found = found._replace(letters={**found.letters, head.letter.head: subject})
                yield from self._match_each(
                    pattern.parts, subject.inputs, found.through(subject) if head.opens else found
                )
        elif result := self._read(head, subject):
            yield from self._match(pattern.parts[0], result[0], found.through(*result[1]))

    def _match_each(self, patterns: Sequence[Any], subjects: Sequence[Any], found: Match) -> Iterator[Match]:
        if not patterns:
            yield found
            return
        for first in self._match(patterns[0], subjects[0], found):
            yield from self._match_each(patterns[1:], subjects[1:], first)

    def _match_op(self, pattern: Term, subject: Any, found: Match) -> Iterator[Match]:
        head = _split(subject)[0]
        if head is pattern.head:
            yield from self._match_parts(pattern, subject, found)
        for spelling, usual in SPELLINGS.get(pattern.head, ()):
            if head is spelling.head and self._nesting < MAX_NESTING:
                self._nesting += 1
                ways = [way for way in self._match_parts(spelling, subject, Match({})) if not way.arrays]
                self._nesting -= 1
                for way in ways:
                    yield from self._match_parts(pattern, substitute(usual, way.letters), found.through(*way.inside))

    def _match_parts(self, pattern: Term, subject: Any, found: Match) -> Iterator[Match]:
        parts, found = _split(subject)[1], found.through(subject)
        yield from self._match_each(pattern.parts, parts, found)
        if pattern.head in COMMUTATIVE:
            yield from self._match_each(pattern.parts, parts[::-1], found)

    def _read(self, form: Form, subject: Any) -> tuple[Any, tuple[Node, ...]] | None:
        if (form, subject) not in self._forms and self._nesting < MAX_NESTING:
            self._nesting += 1
            self._forms[form, subject] = next(self.replacements(form.rules, subject), None)
            self._nesting -= 1
        return self._forms.get((form, subject))


def _split(subject: Any) -> tuple[Any, tuple[Any, ...]]:
    if isinstance(subject, Node):
        return subject.op, subject.inputs
    return (subject.head, subject.parts) if isinstance(subject, Term) else (subject, ())


def _past_identities(subject: Any, found: Match) -> tuple[Any, Match]:
    for _ in range(MAX_NESTING):
        if not isinstance(subject, Node) or subject.op is not ops.identity:
            break
        subject, found = subject.inputs[0], found.through(subject)
    return subject, found


def _match_number(number: float, subject: Any, found: Match) -> Iterator[Match]:
    """A number matches a constant that holds nothing else, also one made by `ones_like`, `fill` or `cast`."""
    if not isinstance(subject, Node):
        if subject == number:
            yield found
        return
    source, found = _past_identities(subject, found)
    if source.op.key in ("broadcast_like", "broadcast_to", "cast"):
        source, found = source.inputs[0], found.through(source)
    if source.op.key == "constant" and source.dtype.kind in "fiu":
        value = source.attrs["value"]
        if value.size and value.flat[0] == number and np.all(value == number):
            yield found.through(source)._replace(arrays=found.arrays + (subject,) * (subject.shape != ()))


def _stretched(result: Any, *arrays: Node) -> Node:
    for array in arrays:
        if not isinstance(result, Node) or may_be_stretched(result, [array]):
            result = result * ops.ones_like(array)
    return result


def _same(first: Any, second: Any) -> list[Any] | None:
    """If two subjects are one expression typed twice, the parts in which they are not the very same nodes."""
    pending, compared = [(first, second)], []
    while pending:
        pair = pending.pop()
        if pair[0] is pair[1]:
            continue
        (head, parts), (other_head, other_parts) = map(_split, pair)
        if head != other_head or len(parts) != len(other_parts) or len(compared) > MAX_COMPARED:
            return None
        nodes = [item for item in pair if isinstance(item, Node)]
        if nodes and not _same_settings(nodes[0], nodes[-1]):
            return None
        if head in COMMUTATIVE and _split(parts[0])[0] != _split(other_parts[0])[0]:
            other_parts = other_parts[::-1]
        compared += pair
        pending += zip(parts, other_parts, strict=True)
    return compared


def _same_settings(first: Node, second: Node) -> bool:
    if first.op.key == "constant":
        return first.dtype == second.dtype and np.array_equal(first.attrs["value"], second.attrs["value"])
    # Two placeholders or variables are never the same, and the attributes of a user's op may be anything.
    comparable = first.inputs and not first.op.writes and (first.op.built_in or not first.attrs)
    return bool(comparable) and first.attrs == second.attrs
