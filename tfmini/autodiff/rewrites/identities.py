"""The identities that turn a formula as it is printed into one that is right at any logit. The first that fits wins."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.autodiff.rewrites import lengths, shifting
from tfmini.autodiff.rewrites.terms import AnyOf, Form, Rule, Term, symbolic
from tfmini.graph import Node
from tfmini.ops import guards

a, b, c, x, y, z, node, _ = map(Term, ["a", "b", "c", "x", "y", "z", "node", "_"])
exp, log, sqrt, square, absolute = map(symbolic, [ops.exp, ops.log, ops.sqrt, ops.square, ops.abs])
sigmoid, tanh, softplus, relu = map(symbolic, [ops.sigmoid, ops.tanh, ops.softplus, ops.relu])
sinh, cosh, maximum, where = map(symbolic, [ops.sinh, ops.cosh, ops.maximum, ops.where])
log_sigmoid, weighted = symbolic(ops.log_sigmoid), symbolic(guards.weighted)
root, non_negative = symbolic(guards.root), symbolic(guards.non_negative)


def one_of(*keys: str, test: Callable[[Node], bool] = lambda subject: True) -> AnyOf:
    return AnyOf(node, keys, lambda subject: subject.dtype.kind == "f" and test(subject))


def like_node(function: Any) -> Term:
    """`function` of z, over the axes of the node that was matched."""
    return Term(lambda source, operand: function(operand, **source.attrs), (node, z))


def constant_between(low: float, high: float) -> Term:
    def test(subject: Node) -> bool:
        value = subject.attrs["value"]
        return low < value.item() < high if value.size == 1 else bool(np.all((low < value) & (value < high)))

    return AnyOf(c, ["constant"], test)()


def may_hold(number: float, letter: Term) -> Term:
    def test(subject: Node) -> bool:
        return subject.op.key != "constant" or number in subject.attrs["value"]

    return AnyOf(letter, None, test, opens=False)()


# Ops that only move elements about: an elementwise function may come before them or after.
moved = one_of(
    *["stop_gradient", "cast", "transpose", "matrix_transpose", "reshape", "squeeze", "expand_dims"],
    *["slice", "check_length", "gather", "gather_nd", "boolean_mask", "diag_part", "tile", "broadcast_to"],
)
summed, product, transpose = one_of("reduce_sum", "reduce_mean"), one_of("matmul"), one_of("transpose")
row_sum = one_of("reduce_sum", test=lambda total: total.attrs["keepdims"] and len(total.attrs["axis"] or ()) == 1)
joined = one_of("concat", "stack", test=lambda subject: len(subject.inputs) == 2)
crossed = one_of("matmul", test=lambda subject: sum(subject.attrs.values()) == 1)
by_rows = one_of("matmul", test=lambda subject: not subject.attrs["transpose_a"])
positive, fraction = constant_between(0, math.inf), constant_between(0, 1)
weight = may_hold(0, y)

# power(z) is e^z.
power = Form()
power.rules = [
    (exp(z), z),
    (Term(ops.pow, (math.e, z)), z),
    (positive**z, z * log(c)),  # c^z = e^(z log c)
    (1 / power(z), -z),
    (square(power(z)), 2 * z),
    (power(z) ** y, z * y),
    (positive * power(z), z + log(c)),
]

SIGMOIDS: list[Rule] = [
    (1 / (1 + power(-z)), z),  # σ(z) = 1 / (1 + e^−z)
    (1 / (1 + power(z)), -z),
    (power(z) / (1 + power(z)), z),  # σ(z) = e^z / (1 + e^z)
    (power(a) / (power(a) + power(b)), a - b),  # a softmax of two
]

# logistic(z) is σ(z).
logistic = Form()
logistic.rules = [
    (sigmoid(z), z),
    *SIGMOIDS,
    (1 - logistic(z), -z),  # 1 − σ(z) = σ(−z)
    ((1 + tanh(z)) / 2, 2 * z),  # σ(2z) = (1 + tanh z) / 2
    (0.5 + tanh(z) / 2, 2 * z),
    ((1 - tanh(z)) / 2, -2 * z),
    (0.5 - tanh(z) / 2, -2 * z),
    (where(c, logistic(a), logistic(b)), where(c, a, b)),
    (moved(logistic(z)), moved(z)),
]

# powers(x) is a sum of exponentials, and x that sum with its largest term taken out.
powers, logarithm = Form(), Form()
powers.rules = [
    (summed(logarithm(z)), Term(shifting.shifted_sum, (node, z))),
    (by_rows(power(z), positive), Term(shifting.shifted_product, (node, z, c))),
    (moved(powers(x)), Term(shifting.moved_sum, (node, x))),
    (positive + powers(x), Term(shifting.plus, (x, log(c)))),
    (powers(x) + logarithm(z), Term(shifting.plus, (x, z))),
    (logarithm(a) + logarithm(b), Term(shifting.shifted_pair, (1, a, 1, b))),
]

# mixture(x) is the same with weights. They may be negative, so a mixture is never taken for a `logarithm`.
mixture = Form()
mixture.rules = [
    (powers(x), x),
    (summed(y * logarithm(z)), Term(shifting.shifted_sum, (node, z, y))),
    (x * logarithm(a) + y * logarithm(b), Term(shifting.shifted_pair, (x, a, y, b))),
    (power(a) - power(b), Term(shifting.shifted_difference, (a, b))),
    (power(a) - positive, Term(shifting.shifted_difference, (a, log(c)))),
    (power(a) - 1, Term(shifting.shifted_difference, (a, 0))),
    (positive - power(b), Term(shifting.shifted_difference, (log(c), b))),
    (by_rows(power(z), y), Term(shifting.shifted_product, (node, z, y))),
    (y * mixture(x), Term(shifting.times, (y, x))),
    (moved(mixture(x)), Term(shifting.moved_sum, (node, x))),
]

# probabilities(x) is a softmax, and x holds its logits and axis.
probabilities = Form()
probabilities.rules = [
    (one_of("softmax")(z), Term(shifting.logits_of, (node, z))),
    (power(z) / row_sum(power(z)), Term(shifting.logits_of, (node, z))),
]

# logarithm(z) is anything positive whose logarithm z is better not computed from its value.
logarithm.rules = [
    (power(z), z),  # log e^z = z
    (logistic(z), log_sigmoid(z)),
    (1 + power(z), softplus(z)),  # log(1 + e^z) = softplus(z)
    (positive + power(z), log(c) + softplus(z - log(c))),
    (1 + tanh(z), log_sigmoid(2 * z) + math.log(2)),  # 1 + tanh z = 2 σ(2z)
    (1 - tanh(z), log_sigmoid(-2 * z) + math.log(2)),
    (cosh(z), z + softplus(-2 * z) - math.log(2)),  # cosh z = e^z (1 + e^−2z) / 2
    (1 - square(tanh(z)), log_sigmoid(2 * z) + log_sigmoid(-2 * z) + math.log(4)),  # tanh′ z = 4 σ(2z) σ(−2z)
    (probabilities(x), Term(shifting.log_probabilities, (x,))),
    (1 - probabilities(x), Term(shifting.log_complements, (x,))),  # 1 − p is the sum of the other probabilities
    (powers(x), Term(shifting.log_sum, (x,))),  # log Σ e^z = m + log Σ e^(z − m)
    (logarithm(z) / powers(x), Term(shifting.log_share, (z, x))),
    (logarithm(a) * logarithm(b), a + b),  # log pq = log p + log q
    (logarithm(a) / logarithm(b), a - b),
    (positive * logarithm(z), z + log(c)),
    (logarithm(z) / positive, z - log(c)),
    (1 / logarithm(z), -z),
    (square(logarithm(z)), 2 * z),
    (logarithm(z) ** y, weighted(y, z)),  # log p^y = y log p
    (one_of("reduce_prod")(logarithm(z)), like_node(ops.reduce_sum)),  # log Π p = Σ log p
    (where(c, logarithm(a), logarithm(b)), where(c, a, b)),
    (moved(logarithm(z)), moved(z)),
    (joined(logarithm(a), logarithm(b)), joined(a, b)),
]

# surprise(_) is made of logarithms, so it is infinite where a probability is 0.
surprise = Form()
surprise.rules = [
    (pattern, 0)
    for pattern in [
        *[log(z), one_of("log_softmax", "log_sigmoid")(z), -surprise(_), moved(surprise(_))],
        *[surprise(_) - y, y - surprise(_), surprise(_) / y, positive * surprise(_)],
    ]
]

# ramp(z) is max(z, 0), with either slope at 0.
ramp = Form([(relu(z), z), (maximum(z, 0), z), (maximum(0, z), z)])

# squares(x) is a² + b² + …, element by element, and x lists a, b, ….
squares = Form()
squares.rules = [
    (square(absolute(z)), Term(lengths.side, (z,))),
    (square(z), Term(lengths.side, (z,))),
    (Term(ops.squared_difference, (a, b)), Term(lengths.side, (a - b,))),
    (squares(a) + squares(b), Term(operator.add, (a, b))),
    (positive * squares(x), Term(lengths.weighted_sides, (c, x))),
]

# length(z) is made of squares, and z is its root.
length = Form()
length.rules = [
    (one_of("reduce_sum")(square(absolute(z))), like_node(ops.norm)),
    (one_of("reduce_sum")(square(z)), like_node(ops.norm)),  # √Σz² = ‖z‖
    (summed(squares(x)), Term(lengths.hypotenuse, (x, node))),
    (squares(x), Term(lengths.hypotenuse, (x,))),
    (positive * length(z), sqrt(c) * z),
    (length(z) / positive, z / sqrt(c)),
    (moved(length(z)), moved(z)),
]

# flat(_) does not change where it is 0, as a sum of squares does not.
flat = Form()
flat.rules = [
    (pattern, 0)
    for pattern in [
        *[square(z), Term(ops.squared_difference, (a, b)), ramp(z), summed(flat(_)), moved(flat(_))],
        *[flat(a) + flat(b), flat(_) / y, positive * flat(_), crossed(z, z)],
        *[product(transpose(z), z), product(z, transpose(z)), z ** constant_between(2, math.inf), flat(a) * flat(b)],
    ]
]

IDENTITIES = Form()
IDENTITIES.rules = [
    *[(pattern, sigmoid(logit)) for pattern, logit in SIGMOIDS],
    ((power(z) - 1) / (power(z) + 1), tanh(z / 2)),  # tanh z = (e^2z − 1) / (e^2z + 1)
    ((1 - power(z)) / (1 + power(z)), tanh(z / -2)),
    ((power(a) - power(b)) / (power(a) + power(b)), tanh((a - b) / 2)),  # tanh z = (e^z − e^−z) / (e^z + e^−z)
    (((power(a) - power(b)) / 2) / ((power(a) + power(b)) / 2), tanh((a - b) / 2)),  # tanh z = sinh z / cosh z
    (sinh(z) / cosh(z), tanh(z)),
    (y / square(cosh(z)), 4 * y * sigmoid(2 * z) * sigmoid(-2 * z)),  # tanh′ z = 1 / cosh² z
    (y / square(power(a) + power(b)), y * exp(-2 * a - 2 * softplus(b - a))),  # tanh′ z = 4 / (e^z + e^−z)²
    (power(z) / square(1 + power(z)), sigmoid(z) * sigmoid(-z)),  # σ′(z) = e^−z / (1 + e^−z)²
    (y * power(z) / (1 + power(z)), y * sigmoid(z)),
    (power(z) / row_sum(power(z)), Term(shifting.probabilities, (Term(shifting.logits_of, (node, z)),))),
    (logarithm(z) / mixture(x), Term(shifting.share, (z, x))),  # e^z / Σ e^z = e^(z − m) / Σ e^(z − m)
    (y * logarithm(z) / mixture(x), weighted(y, Term(shifting.share, (z, x)))),  # a softmax with a mask
    (mixture(a) / mixture(b), Term(shifting.quotient, (a, b))),  # a weighted mean
    (mixture(x) / logarithm(z), Term(shifting.over, (x, z))),
    (power(a) / logarithm(b), exp(a - b)),
    (y / (1 + power(z)), y * sigmoid(-z)),
    (y / (positive + power(z)), y / c * sigmoid(log(c) - z)),  # 1 / (c + e^z) = σ(log c − z) / c
    (y / (power(a) + power(b)), y * exp(-a - softplus(b - a))),
    (y / cosh(z), 2 * y * exp((log_sigmoid(2 * z) + log_sigmoid(-2 * z)) / 2)),  # 1 / cosh² z = 4 σ(2z) σ(−2z)
    (log(logarithm(z)), z),
    (log(softplus(z)), Term(shifting.log_softplus, (z,))),
    (log(log(1 + power(z))), Term(shifting.log_softplus, (z,))),
    (log(logarithm(z) / mixture(x)), Term(shifting.log_share, (z, x))),
    (log(mixture(a) / mixture(b)), Term(shifting.log_quotient, (a, b))),
    (log(mixture(x)), Term(shifting.log_sum, (x,))),
    (log(y / logarithm(z)), log(y) - z),
    (log(logarithm(z) / y), z - log(y)),
    (log(y * logarithm(z)), log(y) + z),
    (ramp(z) + log(1 + exp(-absolute(z))), softplus(z)),  # the two kinks cancel, but not their slopes at 0
    ((x & ramp(z)) - y + log(1 + exp(-absolute(z))), x - y + softplus(z - x - x)),  # −|z| = z − 2 max(z, 0)
    (weight * (x & surprise(_)), weighted(y, x)),  # 0 log 0 = 0
    (sqrt(length(z)), z),
    (sqrt(x & flat(_)), root(x)),  # slope 0 at 0, as for |z| = √z²
    ((x & flat(_)) ** fraction, root(x) ** (2 * c)),
    (square(absolute(z)), square(z)),  # with no kink
    (square(sqrt(x)), non_negative(x)),  # (√x)² = x
    (square(one_of("norm")(z)), like_node(lambda operand, **axes: ops.reduce_sum(ops.square(operand), **axes))),
    (sqrt(x) ** positive, non_negative(x) ** (c / 2)),
    (x * sqrt(x), x**1.5),
    (square(x) * sqrt(x), x**2.5),
    (x**positive * sqrt(x), non_negative(x) ** (c + 0.5)),
    (x**-1, 1 / x),  # whose gradient does not go through x⁻²
    (may_hold(1, x) ** weight, x**y + weighted(0, x) + weighted(0, y)),  # NumPy takes NaN⁰ and 1^NaN for 1
]

# Each pattern has one of these ops within a few steps of its top, so most nodes need not be looked at.
TRIGGERS = frozenset(
    ["exp", "expm1", "log", "log1p", "log_softmax", "log_sigmoid", "sqrt", "pow", "sinh", "cosh", "abs", "norm"]
)
