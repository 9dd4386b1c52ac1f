"""Finding a pattern in a graph, however its author spelled it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfmini import ops
from tfmini.autodiff.rewrites.outlines import outline, rules_for
from tfmini.autodiff.rewrites.spellings import COMMUTATIVE, FILLERS, SPELLINGS, passes_on, split
from tfmini.autodiff.rewrites.terms import BOTH, Form, Term, substitute
from tfmini.graph import Node, Op
from tfmini.ops.broadcasting import may_be_stretched

MAX_NESTING = 16  # of readings within readings, and of identities: a formula is short, but a graph may be of any depth
MAX_COMPARED = 500  # nodes, in telling whether two subexpressions are the same

Inside = tuple[Any, ...]


class Match(NamedTuple):
    letters: dict[str, Any]
    inside: Inside = ()  # the subjects that the pattern looked into: a replacement goes round them
    arrays: tuple[Node, ...] = ()  # nodes that matched a number but have a shape, to which they stretch the result

    def through(self, *subjects: Any) -> "Match":
        return Match(self.letters, self.inside + subjects, self.arrays)

    def naming(self, letter: str, subject: Any) -> "Match":
        return Match({**self.letters, letter: subject}, self.inside, self.arrays)


class Matcher:
    """A subject is a node, or a term of nodes and numbers. Each `_match` yields every way in which one matches."""

    def __init__(self) -> None:
        self._readings: dict[tuple[Op | Form, Any], list[tuple[Sequence[Any], Inside]]] = {}
        self._nesting = 0

    def replacements(self, form: Form, subject: Any) -> Iterator[tuple[Any, Inside]]:
        """For each rule that fits: the term to put in the subject's place, and the subjects that it goes round."""
        for pattern, replacement in rules_for(form, outline(subject)):
            if found := next(self._match(pattern, subject, Match({})), None):
                term = substitute(replacement, found.letters)
                yield Term(_stretched, (term, *found.arrays)) if found.arrays else term, found.inside

    def _match(self, pattern: Any, subject: Any, found: Match) -> Iterator[Match]:
        if not isinstance(pattern, Term):
            yield from _match_number(pattern, subject, found)
        elif isinstance(head := pattern.head, Op | Form):
            for parts, inside in self._read(head, subject):
                yield from self._match_each(pattern.parts, parts, found.through(*inside))
        elif isinstance(head, str):
            if head not in found.letters:
                yield found.naming(head, subject)
            elif (compared := _same(found.letters[head], subject)) is not None:
                yield found.through(*compared)
        elif head is BOTH:
            yield from self._match_each(pattern.parts, (subject, subject), found)
        elif isinstance(subject, Node) and head.admits(subject.op) and head.test(subject):
            found = found.naming(head.letter.head, subject)
            yield from self._match_each(pattern.parts, subject.inputs, found.through(subject) if head.opens else found)

    def _match_each(self, patterns: Sequence[Any], subjects: Sequence[Any], found: Match) -> Iterator[Match]:
        if not patterns:
            yield found
            return
        for first in self._match(patterns[0], subjects[0], found):
            yield from self._match_each(patterns[1:], subjects[1:], first)

    def _read(self, head: Op | Form, subject: Any) -> list[tuple[Sequence[Any], Inside]]:
        """The ways of reading `subject` as head(parts), worked out once."""
        if self._nesting >= MAX_NESTING:
            return []
        if (head, subject) not in self._readings:
            self._nesting += 1
            source, passed = _past_identities(subject)
            if isinstance(head, Form):
                first = next(self.replacements(head, source), None)
                self._readings[head, subject] = [] if first is None else [([first[0]], passed + first[1])]
            else:
                self._readings[head, subject] = list(self._spell_out(head, source, passed))
            self._nesting -= 1
        return self._readings[head, subject]

    def _spell_out(self, op: Op, subject: Any, inside: Inside) -> Iterator[tuple[Sequence[Any], Inside]]:
        head, parts = split(subject)
        orders = [parts, parts[::-1]] if head in COMMUTATIVE else [parts]
        if head is op:
            yield from ((order, (*inside, subject)) for order in orders)
        for spelling, usual in SPELLINGS.get(op, ()):
            for order in orders if head is spelling.head else ():
                for way in self._match_each(spelling.parts, order, Match({}, (*inside, subject))):
                    if not way.arrays:
                        yield substitute(usual, way.letters).parts, way.inside


def _past_identities(subject: Any) -> tuple[Any, Inside]:
    passed: Inside = ()
    while isinstance(subject, Node) and (source := passes_on(subject)) is not None and len(passed) < MAX_NESTING:
        subject, passed = source, (*passed, subject, *(other for other in subject.inputs if other is not source))
    return subject, passed


def _match_number(number: float, subject: Any, found: Match) -> Iterator[Match]:
    """A number matches a constant that holds nothing else, also one made by `ones_like`, `fill` or `cast`."""
    if not isinstance(subject, Node):
        if subject == number:
            yield found
        return
    source, passed = _past_identities(subject)
    if source.op.key in FILLERS:
        source, passed = source.inputs[0], (*passed, source)
    if source.op.key == "constant" and source.dtype.kind in "fiu":
        value = source.attrs["value"]
        if value.size and value.flat[0] == number and np.all(value == number):
            arrays = found.arrays if subject.shape == () else (*found.arrays, subject)
            yield Match(found.letters, (*found.inside, *passed, source), arrays)


def _stretched(result: Any, *arrays: Node) -> Node:
    for array in arrays:
        if not isinstance(result, Node) or may_be_stretched(result, [array]):
            result = result * ops.ones_like(array)
    return result


def _same(first: Any, second: Any) -> list[Any] | None:
    """If two subjects are one expression typed twice, the parts in which they are not the very same nodes."""
    pending, compared = [(first, second)], list[Any]()
    while pending:
        pair = pending.pop()
        if pair[0] is pair[1]:
            continue
        (head, parts), (other_head, other_parts) = map(split, pair)
        if head != other_head or len(parts) != len(other_parts) or len(compared) > MAX_COMPARED:
            return None
        nodes = [item for item in pair if isinstance(item, Node)]
        if nodes and not _same_settings(nodes[0], nodes[-1]):
            return None
        if head in COMMUTATIVE and split(parts[0])[0] != split(other_parts[0])[0]:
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
