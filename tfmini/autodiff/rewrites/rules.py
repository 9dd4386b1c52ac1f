"""The stable rewrites, and the ways of typing their patterns.

A rule must never make an answer worse: wherever the formula as written gives a finite and right value or gradient,
its right side does too. tests/autodiff/rewrites/test_rules.py holds every line of both tables to that.
"""

import math
from collections.abc import Callable

import numpy as np

from tfmini import ops
from tfmini.autodiff.rewrites import formulas
from tfmini.autodiff.rewrites.terms import Letter, Rule, Term, symbolic
from tfmini.graph import OPS, Node, Op
from tfmini.ops import corners

exp, expm1, log, log1p, xlogy = map(symbolic, [ops.exp, ops.expm1, ops.log, ops.log1p, ops.xlogy])
sqrt, square, squared_difference = map(symbolic, [ops.sqrt, ops.square, ops.squared_difference])
sigmoid, log_sigmoid, softplus, relu = map(symbolic, [ops.sigmoid, ops.log_sigmoid, ops.softplus, ops.relu])
tanh, sinh, cosh, reciprocal = map(symbolic, [ops.tanh, ops.sinh, ops.cosh, ops.reciprocal])
absolute, maximum, minimum, where = map(symbolic, [ops.abs, ops.maximum, ops.minimum, ops.where])
weighted, root, non_negative = map(symbolic, [corners.weighted, corners.root, corners.non_negative])
precise_sigmoid, precise_tanh = symbolic(formulas.precise_sigmoid), symbolic(formulas.precise_tanh)
log_fraction, masked = symbolic(formulas.log_fraction), symbolic(formulas.masked_probability)


def may_move(op: Op) -> bool:
    return (op.rearranges and bool(op.pure)) or op is OPS["cast"] or op is OPS["add_n"]


def has_one_source(node: Node) -> bool:
    """Whether the floats of `node` all come from its first input, and none is rounded on the way."""
    floats = [source for source in node.value_inputs if source.dtype.kind == "f"]
    return floats == [node.inputs[0]] and np.can_cast(floats[0].dtype, node.dtype)


def an_op(*keys: str, test: Callable[[Node], bool] = lambda node: True, name: str = "node") -> Letter:
    """A node of one of these ops, whatever its attributes. On the right of a rule, it is `node`."""
    return Letter(name, test, {OPS[key] for key in keys}.__contains__, bypassed=True)


def a_constant(low: float, high: float) -> Term:
    """A number between these two. On the right of a rule, it is `c`."""

    def test(node: Node) -> bool:
        return node.shape == () and node.dtype.kind == "f" and low < node.attrs["value"] < high

    return an_op("constant", test=test, name="c")()


def may_hold(number: float, name: str) -> Term:
    return Letter(name, lambda node: not node.is_constant or number in node.attrs["value"])()


a, b, c, p, x, y, z, node = (Letter(name)() for name in ["a", "b", "c", "p", "x", "y", "z", "node"])
condition = Letter("condition", lambda node: node.dtype.kind == "b")()
positive, fraction, above_1 = a_constant(0, math.inf), a_constant(0, 1), a_constant(1, math.inf)
moved = Letter("node", has_one_source, may_move, bypassed=True)  # a slice, say: exp may come before it or after
summed, softmax, cross_entropy = an_op("reduce_sum", "reduce_mean"), an_op("softmax"), an_op("softmax_cross_entropy")
row_sums = an_op("reduce_sum", test=lambda node: node.attrs["keepdims"] and len(node.attrs["axis"] or ()) == 1)
joined = an_op("concat", "stack", test=lambda node: len(node.inputs) == 2)
dot = an_op("matmul", test=lambda node: (node.shape or ())[-2:] == (1, 1))
transposed = an_op("transpose", name="transposed")

# Kinds of formula. They match what READINGS says that they do.
probability = symbolic("probability")  # probability(z) is a probability, and z is its logarithm
likelihood = symbolic("likelihood")  # likelihood(z) is a product of their powers, and z is its logarithm
exponentials = symbolic("exponentials")  # exponentials(x) is a sum of them, and x holds it as a ShiftedSum
logarithm = Term("logarithm")  # made of logarithms, so infinite where a probability is 0
vanishing = Term("vanishing")  # its slope is 0 wherever its value is 0, since it is an exponential
flat = Term("flat")  # at its minimum wherever its value is 0, as a sum of squares is

SIGMOIDS: list[Rule] = [
    (1 / (1 + exp(-z)), z),  # σ(z) = 1 / (1 + e^−z)
    (1 / (1 + exp(z)), -z),  # σ(−z) = 1 / (1 + e^z)
    (exp(z) / (1 + exp(z)), z),  # σ(z) = e^z / (1 + e^z)
    (exp(a) / (exp(a) + exp(b)), a - b),  # a softmax of two is σ(a − b)
]
TANHS = [
    (exp(z) - 1, exp(z) + 1, z / 2),  # tanh z = (e^2z − 1) / (e^2z + 1)
    (1 - exp(z), 1 + exp(z), z / -2),  # tanh z = (1 − e^−2z) / (1 + e^−2z)
    (exp(a) - exp(b), exp(a) + exp(b), (a - b) / 2),  # tanh z = (e^z − e^−z) / (e^z + e^−z)
    (sinh(z), cosh(z), z),  # tanh z = sinh z / cosh z
]

# fmt: off
# What is computed in place of what. The first rule that fits wins.
RULES: list[Rule] = [
    *[(pattern, precise_sigmoid(logit)) for pattern, logit in SIGMOIDS],
    *[(top / bottom, precise_tanh(argument)) for top, bottom, argument in TANHS],
    *[(positive * top / bottom, c * precise_tanh(argument)) for top, bottom, argument in TANHS],
    (exp(z) / square(1 + exp(z)), Term(formulas.sigmoid_slope, (z,))),  # σ′(z) = e^−z / (1 + e^−z)²
    (y * exp(z) / (1 + exp(z)), y * precise_sigmoid(z)),  # y e^z / (1 + e^z) = y σ(z)
    (y / (1 + exp(z)), y * precise_sigmoid(-z)),  # y / (1 + e^z) = y σ(−z)
    (exp(z) / exponentials(x), exp(log_fraction(z, x))),  # e^z / Σ e^z = e^(z − m) / Σ e^(z − m)
    (log(exp(z)), z),  # log e^z = z
    (log(1 + exp(z)), softplus(z)),  # log(1 + e^z) = softplus(z)
    (log(exponentials(x)), Term(formulas.log_sum, (x,))),  # log Σ e^z = m + log Σ e^(z − m)
    (log(probability(z)), z),  # log σ(z), log softmax(z) and the like, without forming the probability
    (log(likelihood(z)), z),  # log Π p^y = Σ y log p
    (log(1 / probability(z)), -z),  # log 1/p = −log p
    (log(summed(y * probability(z))), Term(formulas.log_weighted_sum, (node, y, z))),  # log Σ y p, for one-hot y
    (log(x * probability(a) + y * probability(b)), Term(formulas.log_weighted_pair, (x, a, y, b))),  # likewise, of two
    (relu(z) + log(1 + exp(-absolute(z))), softplus(z)),  # the two kinks cancel, but as written their slopes do not
    (relu(z) - y + log(1 + exp(-absolute(z))), maximum(z, 0) - y + softplus(minimum(-z, z))),  # likewise
    ((x & logarithm) * (p & vanishing), weighted(masked(p, x), x)),  # p log p has slope 0 at a logit of −∞
    (may_hold(0, "y") * (x & logarithm), weighted(y, x)),  # 0 log 0 = 0
    (may_hold(0, "y") * ((a & logarithm) - (b & logarithm)), Term(formulas.divergence, (y, a, b))),  # likewise
    (xlogy(p & vanishing, probability(z)), weighted(masked(p, z), z)),  # xlogy(p, q) = p log q
    (xlogy(y, probability(z)), weighted(y, z)),  # likewise
    (cross_entropy(p & vanishing, z), cross_entropy(Term(formulas.masked_labels, (p, z)), z)),  # −Σ p log softmax(z)
    (sqrt(an_op("reduce_sum")(square(z))), Term(formulas.norm, (node, z))),  # √Σz² = ‖z‖
    (sqrt(x & flat), root(x)),  # slope 0 at 0, as for |z| = √z²
    ((x & flat) ** fraction, root(x) ** (2 * c)),  # likewise for other roots
    (square(sqrt(x)), non_negative(x)),  # (√x)² = x
    (sqrt(x) ** a_constant(2, math.inf), non_negative(x) ** (c / 2)),  # (√x)^c = x^(c/2)
    (x * sqrt(x), non_negative(x) ** 1.5),  # x √x = x^1.5
    (square(absolute(z)), square(z)),  # |z|² = z², which has no kink
    (square(an_op("norm")(z)), Term(formulas.squared_norm, (node, z))),  # ‖z‖² = Σz²
    (x**-1, 1 / x),  # the gradient of a quotient does not go through x⁻², which may overflow
    (may_hold(1, "x") ** may_hold(0, "y"), Term(formulas.power_keeping_nan, (x, y))),  # NumPy has NaN⁰ = 1^NaN = 1
]

# What a pattern also matches: the left side is read as the right side. By itself, it is computed as written.
READINGS: list[Rule] = [
    (-1 * a, -a),
    (0 - a, -a),
    (b + -a, b - a),
    (-1 + a, a - 1),
    (expm1(a), exp(a) - 1),
    (log1p(a), log(1 + a)),
    (softplus(a), log(1 + exp(a))),
    (reciprocal(a), 1 / a),
    (a**-1, 1 / a),
    (a * (1 / b), a / b),
    (a * 0.5, a / 2),
    ((a / 2) / (b / 2), a / b),
    (a * a, square(a)),
    (a**2, square(a)),
    (squared_difference(a, b), square(a - b)),
    (a**0.5, sqrt(a)),
    (maximum(a, 0), relu(a)),

    (above_1**z, exp(z * log(c))),
    (1 / exp(z), exp(-z)),
    (square(exp(z)), exp(2 * z)),
    (positive * exp(z), exp(z + log(c))),
    (0 + exp(z), exp(z)),  # Python's `sum` starts from 0
    (moved(exp(z)), exp(moved(z))),

    *[(pattern, sigmoid(logit)) for pattern, logit in SIGMOIDS],
    (1 - sigmoid(z), sigmoid(-z)),
    ((1 + tanh(z)) / 2, sigmoid(2 * z)),
    ((1 - tanh(z)) / 2, sigmoid(-2 * z)),
    (moved(sigmoid(z)), sigmoid(moved(z))),
    (joined(sigmoid(a), sigmoid(b)), sigmoid(joined(a, b))),
    (where(condition, sigmoid(a), sigmoid(b)), sigmoid(where(condition, a, b))),

    (summed(exp(z)), exponentials(Term(formulas.shifted_sum, (node, z)))),
    (exp(a) + exp(b), exponentials(Term(formulas.shifted_pair, (a, b)))),
    (exponentials(x) + exp(z), exponentials(Term(formulas.shifted_plus, (x, z)))),
    (moved(exponentials(x)), exponentials(Term(formulas.shifted_moved, (node, x)))),

    (sigmoid(z), probability(log_sigmoid(z))),
    (softmax(z), probability(Term(formulas.log_softmax, (node, z)))),
    (1 - softmax(z), probability(Term(formulas.log_complement, (node, z)))),
    (exp(z) / row_sums(exp(z)), probability(Term(formulas.log_row_fraction, (node, z)))),  # quicker than the next
    (exp(z) / exponentials(x), probability(log_fraction(z, x))),
    (moved(probability(z)), probability(moved(z))),

    (probability(z) ** y, likelihood(Term(formulas.log_power, (z, y)))),
    (likelihood(a) * likelihood(b), likelihood(a + b)),
    (an_op("reduce_prod")(likelihood(z)), likelihood(Term(formulas.log_product, (node, z)))),

    *[(pattern, logarithm) for pattern in [log(z), log_sigmoid(z), an_op("log_softmax")(z), moved(logarithm)]],
    *[(pattern, logarithm) for pattern in [-logarithm, positive * logarithm, logarithm / above_1]],
    (logarithm / log(above_1), logarithm),
    *[(pattern, vanishing) for pattern in [probability(z), exp(z), -vanishing]],
    *[(pattern, flat) for pattern in [square(z), z ** a_constant(2, math.inf), relu(z), moved(flat), summed(flat)]],
    *[(pattern, flat) for pattern in [flat + flat, 0 + flat, positive * flat, flat / y]],
    *[(pattern, flat) for pattern in [dot(z, z), dot(transposed(z), z), dot(z, transposed(z))]],
]
# fmt: on

NUMBERS = (-1, 0, 0.5, 1, 2)  # those that the patterns hold
# Every rule has one of these ops within a few steps of its top, so most nodes of a graph need no look at all.
TRIGGERS = {ops.exp, ops.expm1, ops.log, ops.log1p, ops.xlogy, ops.log_softmax, ops.log_sigmoid, ops.softplus}
TRIGGERS |= {ops.sqrt, ops.pow, ops.sinh, ops.abs, OPS["norm"], OPS["softmax_cross_entropy"]}
