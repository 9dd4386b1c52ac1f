"""Every line of the tables, and random compositions of them, against mpmath: no rewrite makes an answer worse.

The formulas are made from the tables themselves, so a new line is tested without a word here.
"""

import math
from contextlib import suppress

import numpy as np
import pytest

import tfmini as tf
from tests.autodiff.rewrites.exact import assert_never_worse, formula
from tfmini.autodiff.rewrites import matching, stabilise
from tfmini.autodiff.rewrites.rules import READINGS, RULES
from tfmini.autodiff.rewrites.terms import BOTH, Letter, Term

SHAPES = [(2, 2)] * 6 + [(1, 2), (2, 1), (2,), ()]
AXES = [(1, True), (0, True), (0, False), (-1, False), (None, False), (None, True), ((), False)]
# What a letter with a test may stand for, by its number of inputs.
OF_ONE = [
    *[tf.transpose, tf.identity, tf.softmax, tf.log_softmax, lambda a: tf.softmax(a, 0)],
    *[lambda a: a[::-1], lambda a: a[:1], lambda a: tf.gather(a, [0, 0]), lambda a: tf.reshape(a, [-1, 1])],
    *[lambda a: tf.add_n([a]), lambda a: tf.broadcast_to(a, [2, 2]), lambda a: tf.cast(a, a.dtype)],
    *[
        lambda a, reduce=reduce, axis=axis, keepdims=keepdims: reduce(a, axis=axis, keepdims=keepdims)
        for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.norm)
        for axis, keepdims in AXES
    ],
]
OF_TWO = [
    *[lambda a, b: tf.concat([a, b], 0), lambda a, b: tf.stack([a, b], -1), tf.matmul],
    lambda a, b: tf.matmul(a, b, transpose_b=True),
    lambda a, b: tf.softmax_cross_entropy_with_logits(labels=a, logits=b),
]


class Author:
    """Writes a pattern out as nodes, and chooses at random whatever the pattern leaves open."""

    def __init__(self, random, dtype, nesting=0):
        self.random, self.dtype, self.nesting = random, dtype, nesting
        self.sizes, self.nodes = {}, {}

    def choose(self, items):
        return items[self.random.integers(len(items))]

    def placeholder(self, dtype=None):
        size = self.choose(SHAPES)
        declared = self.choose([size, size, [None] * len(size), [f"n{dim}" for dim in size]])
        self.sizes[x := tf.placeholder(dtype or self.dtype, declared, "x")] = size
        return x

    def operand(self):
        if self.nesting and self.random.random() < 0.5:
            self.nesting -= 1
            return self.write(self.choose(RULES + READINGS)[0], {})
        if self.sizes and self.random.random() < 0.15:
            return self.choose(list(self.sizes))
        return self.placeholder(tf.int32 if self.random.random() < 0.1 else None)

    def number(self, value):
        if self.random.random() < 0.7:
            return value
        return self.choose(
            [
                lambda: np.full(self.choose(SHAPES), value, self.dtype),
                lambda: tf.cast(tf.constant(value), self.dtype),
                lambda: {0: tf.zeros_like, 1: tf.ones_like}.get(value, lambda x: value)(self.placeholder()),
            ]
        )()

    def write(self, term, letters):
        self.nodes[term] = self._write(term, letters) if isinstance(term, Term) else self.number(term)
        return self.nodes[term]

    def _write(self, term, letters):
        op = term.op
        if op is BOTH:
            return self.write(term.inputs[1], letters)
        if isinstance(op, str):
            return self.write(self.choose([left for left, right in READINGS if right.op == op]), {})
        inputs = [self.write(one, letters) for one in term.inputs]
        if not isinstance(op, Letter):
            return op(*(inputs[::-1] if op.commutative and self.random.random() < 0.5 else inputs))
        if inputs:
            return self.passing(op, [lambda f=f: f(*inputs) for f in (OF_ONE if len(inputs) == 1 else OF_TWO)])
        if op.name not in letters:
            constants = [lambda c=c: tf.constant(c, self.dtype) for c in (0, 0.25, 1, math.e, 3, 10)]
            makers = [self.placeholder, lambda: self.placeholder() > 0, *constants]
            letters[op.name] = self.operand() if op.test is None else self.passing(op, makers)
        return letters[op.name]

    def passing(self, letter, makers):
        for place in self.random.permutation(len(makers)):
            with suppress(tf.Error):
                if letter.may_be((node := makers[place]()).op) and letter.test(node):
                    return node
        raise tf.Error(f"nothing here fits {letter.name}")


def fits(meaning, term, letters):
    """Whether the right side of a reading can be this part of a pattern."""
    if is_plain_letter(meaning):
        letters[meaning.op.name] = term
        return True
    if not isinstance(meaning, Term) or not isinstance(term, Term):
        return meaning == term or is_plain_letter(term)
    return is_plain_letter(term) or (
        meaning.op == term.op and all(map(fits, meaning.inputs, term.inputs, [letters] * 3))
    )


def is_plain_letter(term):
    return isinstance(term, Term) and isinstance(term.op, Letter) and term.op.test is None


def filled(term, letters):
    if is_plain_letter(term):
        return letters.get(term.op.name, term)
    return Term(term.op, tuple(filled(one, letters) for one in term.inputs)) if isinstance(term, Term) else term


def using(reading, term):
    """Each way of typing one part of `term` as the left side of `reading`: the whole, and that part."""
    if isinstance(term, Term):
        if term.op == reading[1].op and fits(reading[1], term, letters := {}):
            yield (part := filled(reading[0], letters)), part
        for place, one in enumerate(term.inputs):
            for typed, part in using(reading, one):
                yield Term(term.op, (*term.inputs[:place], typed, *term.inputs[place + 1 :])), part


def uses_of(line):
    """Patterns that only a rule with the help of this line can match, each with that rule and the line's part."""
    if any(line is rule for rule in RULES):
        return [(line, line[0], line[0])]
    direct = [(rule, *use) for rule in RULES for use in using(line, rule[0])]
    respelled = ((rule, term) for rule in RULES for reading in READINGS for term, _ in using(reading, rule[0]))
    return direct or [(rule, *use) for rule, term in respelled for use in using(line, term)]


def written_out(pattern, author):
    """A formula in a graph of its own, or None if the random choices do not fit together."""
    with tf.Graph().as_default(), suppress(tf.Error):
        y = author.write(pattern, {})
        if y.dtype.kind == "f" and not author.sizes.keys().isdisjoint(order := tf.topological_order(y)):
            # Open dimensions hide a misfit until the run, so it is tried on the shapes that will be fed.
            known = {x: tf.placeholder(x.dtype, size) for x, size in author.sizes.items() if x in order}
            tf.graph.substitute(y, known)
            return y
    return None


def check(y, author, runs):
    for written, stable in stabilise([y]).items():
        assert (stable.dtype, stable.shape) == (written.dtype, written.shape), formula(written)
    with y.graph.as_default():
        return assert_never_worse(y, author.sizes, author.random, runs)


def text(term):
    if not isinstance(term, Term):
        return str(term)
    name = getattr(term.op, "name", term.op)
    return f"{name}({','.join(map(text, term.inputs))})" if term.inputs else name


slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("dtype", "formulas", "runs"),
    [(np.float32, 1, 6), pytest.param(np.float32, 4, 8, marks=slow), pytest.param(np.float64, 2, 6, marks=slow)],
)
@pytest.mark.parametrize("line", RULES + READINGS, ids=lambda line: f"{text(line[0])}")
def test_no_line_makes_an_answer_worse(line, dtype, formulas, runs, seed=0):
    random, uses, compared = np.random.default_rng([seed, formulas, *text(line[0]).encode()]), uses_of(line), []
    for _ in range(500 * formulas):
        author = Author(random, dtype)
        rule, pattern, part = author.choose(uses)
        if (y := written_out(pattern, author)) is not None:
            found = next(matching.Matcher().match(rule[0], y, matching.Match({})), None)
            if found and author.nodes[part] in found.bypassed and y in stabilise([y]):
                compared += filter(None, [check(y, author, runs)])
                if len(compared) == formulas:
                    return
    pytest.fail("too few formulas use this line; if it has a new kind of letter, add an op for that to OF_ONE")


@pytest.mark.parametrize("seeds", [range(30), pytest.param(range(30, 300), marks=slow)])
def test_no_composition_makes_an_answer_worse(seeds):
    compared = 0
    for seed in seeds:
        author = Author(np.random.default_rng(seed), np.float64 if seed % 10 == 9 else np.float32, nesting=3)
        if (y := written_out(author.choose(RULES + READINGS)[0], author)) is not None and stabilise([y]):
            compared += check(y, author, runs=4)
    assert compared > 3 * len(seeds)


def test_outlines_rule_out_nothing_that_fits(monkeypatch):
    authors = [Author(np.random.default_rng(seed), np.float32, nesting=1) for seed in range(400)]
    formulas = [y for author in authors if (y := written_out(author.choose(RULES)[0], author)) is not None]

    def matches():
        return [[bypassed for _, bypassed in matching.matching_rules(y)] for y in formulas]

    quickly = matches()
    monkeypatch.setattr(matching, "_outline", lambda subject, depth: None)
    assert matches() == quickly and sum(map(bool, quickly)) > 150
