"""Finding the rules' patterns in a graph. What a pattern is matched against, its subject, is a node or a term."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tfmini import ops
from tfmini.autodiff.rewrites.rules import NUMBERS, READINGS, RULES, moved
from tfmini.autodiff.rewrites.terms import BOTH, Letter, Rule, Term, fill_in
from tfmini.graph import OPS, Node, Op

MAX_DEPTH = 32  # of readings within readings: a formula is short, but a graph may be of any depth
MAX_COMPARED = 500  # nodes, in telling whether two expressions are the same
ADD_N, CAST, CONSTANT = OPS["add_n"], OPS["cast"], OPS["constant"]
Outline = tuple[Any, ...] | None


class Match(NamedTuple):
    letters: dict[str, Any]
    bypassed: frozenset[Any] = frozenset()  # the subjects that the pattern looked into
    arrays: tuple[Node, ...] = ()  # arrays that matched a number, such as `ones_like(z)`: they broadcast the result

    def bypassing(self, subjects: Iterable[Any]) -> "Match":
        return Match(self.letters, self.bypassed.union(subjects), self.arrays)

    def broadcast(self, term: Any) -> Any:
        for array in self.arrays:
            term = Term(ops.multiply, (term, Term(ops.ones_like, (array,))))
        return term


def matching_rules(node: Node) -> Iterator[tuple[Term, frozenset[Node]]]:
    """For each rule that fits `node`: its right side, and the nodes that this does without."""
    matcher = Matcher()
    for pattern, stable in _worth_trying(None, _outline(node, 3)):
        if found := next(matcher.match(pattern, node, Match({})), None):
            bypassed = frozenset(other for other in found.bypassed if isinstance(other, Node) and other is not node)
            yield found.broadcast(fill_in(stable, found.letters)), bypassed


class Matcher:
    """Matches patterns at one node. It remembers how it has read each subject, since many rules ask the same."""

    def __init__(self) -> None:
        self._readings: dict[tuple[Any, Any], list[tuple[Sequence[Any], frozenset[Any]]]] = {}
        self._depth = 0

    def match(self, pattern: Any, subject: Any, found: Match) -> Iterator[Match]:
        """Every way in which `subject` fits `pattern`, given the letters that are already `found`."""
        if not isinstance(pattern, Term):
            yield from _match_number(pattern, subject, found)
        elif pattern.op is BOTH:
            yield from self._match_each(pattern.inputs, (subject, subject), found)
        elif not isinstance(letter := pattern.op, Letter):
            for inputs, bypassed in self._read(subject, pattern.op):
                yield from self._match_each(pattern.inputs, inputs, found.bypassing(bypassed))
        elif letter.name in found.letters:
            if (copies := _same(found.letters[letter.name], subject)) is not None:
                yield found.bypassing(copies)
        elif _admits(letter, subject):
            found = Match(found.letters | {letter.name: subject}, found.bypassed, found.arrays)
            found = found.bypassing([subject]) if letter.bypassed else found
            yield from self._match_each(pattern.inputs, subject.inputs, found) if pattern.inputs else [found]

    def _match_each(self, patterns: Sequence[Any], subjects: Sequence[Any], found: Match) -> Iterator[Match]:
        if not patterns:
            yield found
            return
        for first in self.match(patterns[0], subjects[0], found):
            yield from self._match_each(patterns[1:], subjects[1:], first)

    def _read(self, subject: Any, op: Any) -> list[tuple[Sequence[Any], frozenset[Any]]]:
        """The ways of reading `subject` as `op` of some inputs, each with the subjects that it looks into."""
        if (subject, op) in self._readings or self._depth == MAX_DEPTH or not isinstance(subject, Node | Term):
            return self._readings.get((subject, op), [])
        readings = self._readings[subject, op] = []
        own_op, inputs = _as_binary(subject)
        if own_op is op:
            readings += [(order, frozenset([subject])) for order in _orders(op, inputs)]
        self._depth += 1
        if own_op is ops.identity:
            readings += [(parts, bypassed | {subject}) for parts, bypassed in self._read(inputs[0], op)]
        for pattern, meaning in _worth_trying(op, _outline(subject, 2)):
            if found := next(self.match(pattern, subject, Match({})), None):
                readings.append(([*map(found.broadcast, fill_in(meaning, found.letters).inputs)], found.bypassed))
                break
        self._depth -= 1
        return readings


def _outline(subject: Any, depth: int) -> Outline:
    """The top few ops of a subject, as nested tuples; None where it could be anything."""
    if not isinstance(subject, Node) or (op := subject.op) is ADD_N or op is ops.identity:
        return None
    if op is CONSTANT:  # all numbers that no pattern holds look alike
        value = subject.attrs["value"]
        return CONSTANT, value.item(0) if value.size and value.item(0) in NUMBERS else None
    return (op, *[_outline(source, depth - 1) for source in subject.inputs[:3]]) if depth > 1 else (op,)


@lru_cache(4096)
def _worth_trying(wanted: Any, outline: Outline) -> list[Rule]:
    """The readings as `wanted`, or the rules if that is None, that a subject with this outline may fit.

    A graph has many nodes but few outlines, and most outlines rule out every line of the table.
    """

    def may_fit(pattern: Any, outline: Outline, may_be_read: bool = True) -> bool:
        if outline is None:
            return True
        op, *inputs = outline
        if not isinstance(pattern, Term):
            return inputs == [pattern] if op is CONSTANT else moved.may_be(op)
        if (top := pattern.op) is BOTH:
            return may_fit(pattern.inputs[1], outline)
        has_top = top.may_be(op) if isinstance(top, Letter) else top is op
        if has_top and any(all(map(may_fit, pattern.inputs, order)) for order in _orders(op, inputs)):
            return True
        return may_be_read and not isinstance(top, Letter) and bool(_worth_trying(top, outline))

    table = RULES if wanted is None else [rule for rule in READINGS if rule[1].op is wanted]
    return [rule for rule in table if may_fit(rule[0], outline, may_be_read=rule[0].op is not wanted)]


def _orders(op: Op, inputs: Sequence[Any]) -> list[Sequence[Any]]:
    return [inputs, inputs[::-1]] if op.commutative else [inputs]


def _as_binary(subject: Node | Term) -> tuple[Any, tuple[Any, ...]]:
    """The op and the inputs. A sum of many is taken as the sum of its two halves."""
    if subject.op is ADD_N and (half := len(subject.inputs) // 2):
        halves = subject.inputs[:half], subject.inputs[half:]
        return ops.add, tuple(Term(ADD_N, terms) if terms[1:] else terms[0] for terms in halves)
    return subject.op, subject.inputs


def _admits(letter: Letter, subject: Any) -> bool:
    if letter.test is None:
        return not isinstance(subject, Node) or subject.dtype.kind == "f"
    return isinstance(subject, Node) and letter.may_be(subject.op) and letter.test(subject)


def _match_number(number: float, subject: Any, found: Match) -> Iterator[Match]:
    """A number matches a constant that holds nothing else, also one that is broadcast or cast to a float."""
    if not isinstance(subject, Node):
        yield from [found] if subject == number else []
        return
    path = [subject]
    while len(path) < 4 and (_admits(moved, last := path[-1]) or (last.op is CAST and last.dtype.kind == "f")):
        path.append(last.inputs[0])
    if path[-1].is_constant and (value := path[-1].attrs["value"]).size and np.all(value == number):
        arrays = found.arrays if subject.shape == () else (*found.arrays, subject)
        yield Match(found.letters, found.bypassed.union(path), arrays)


def _same(first: Any, second: Any) -> list[Any] | None:
    """If two subjects are one expression typed twice, those of their parts that are copies. Otherwise None."""
    pending, copies = [(first, second)], list[Any]()
    while pending:
        one, other = pending.pop()
        if one == other:
            continue
        if not _alike(one, other) or len(copies) > MAX_COMPARED:
            return None
        turned = isinstance(one, Node) and one.op.commutative and one.inputs[0].op is not other.inputs[0].op
        pending += zip(one.inputs, other.inputs[::-1] if turned else other.inputs, strict=True)
        copies += one, other
    return copies


def _alike(one: Any, other: Any) -> bool:
    """Whether two subjects give the same result from the same inputs."""
    if type(one) is not type(other) or not isinstance(one, Node | Term):
        return False
    if one.op is not other.op or len(one.inputs) != len(other.inputs):
        return False
    if isinstance(one, Term):
        return True
    if one.is_constant:
        return one.dtype == other.dtype and np.array_equal(one.attrs["value"], other.attrs["value"])
    # Two placeholders or variables are never the same, and the attributes of a user's op may be anything.
    comparable = one.inputs and one.op.pure and not one.op.writes and (one.op.built_in or not one.attrs)
    return bool(comparable) and one.attrs == other.attrs
