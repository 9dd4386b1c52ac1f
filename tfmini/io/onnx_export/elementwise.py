"""The ONNX forms of ops that work element by element. Each takes the program, then the op's inputs and attributes."""

import math
from collections.abc import Callable
from functools import reduce

from tfmini.graph.dtypes import float32, float64, int32
from tfmini.io.onnx_export.program import Program, Value
from tfmini.ops.rectifiers import _SELU_ALPHA, _SELU_SCALE

Form = Callable[..., Value]


def same_as(operator: str) -> Form:
    return lambda p, *inputs, **attrs: getattr(p, operator)(*inputs, **attrs)


def in_float32(operator: str) -> Form:
    """ONNX Runtime has this operator for float32 alone."""
    return lambda p, x: getattr(p, operator)(x.to(float32))


def _or_in_float64(operator: str, formula: Form) -> Form:
    """The operator itself, which other tools know by name; in float64, where ONNX Runtime lacks it, its formula."""
    return lambda p, z, **attrs: formula(p, z, **attrs) if z.dtype == float64 else getattr(p, operator)(z, **attrs)


def _for_floats(operator: str) -> Form:
    return lambda p, x: getattr(p, operator)(x) if x.dtype.kind == "f" else x


def _expm1(p: Program, x: Value) -> Value:
    t = p.Tanh(x / 2)
    return p.Where(abs(x) < 0.5, 2 * t / (1 - t), p.Exp(x) - 1)


def _log1p(p: Program, x: Value) -> Value:
    """log(u), less what rounding added to u = 1 + x."""
    u = 1 + x
    return p.Where(abs(x) < 0.5, p.Log(u) - ((u - 1) - x) / u, p.Log(u))


softplus = _or_in_float64("Softplus", lambda p, z: p.Relu(z) + _log1p(p, p.Exp(-abs(z))))


def _elu(p: Program, z: Value, alpha: float = 1) -> Value:
    return p.Relu(z) + alpha * _expm1(p, p.Min(z, 0))


def weighted(p: Program, weight: Value, x: Value) -> Value:
    return weight * p.Where(weight.equals(0) & p.IsInf(x), 0, x)


def _mod(p: Program, a: Value, b: Value) -> Value:
    """With the divisor's sign. For floats, ONNX gives only the dividend's."""
    if a.dtype.kind != "f":
        return p.Mod(a, b)
    rest = p.Mod(a, b, fmod=1)
    return p.Where(p.Sign(rest) * p.Sign(b) < 0, rest + b, rest)


def _floordiv(p: Program, a: Value, b: Value) -> Value:
    return _for_floats("Round")(p, (a - _mod(p, a, b)) / b)


def _divide(p: Program, a: Value, b: Value) -> Value:
    return a / b if a.dtype.kind == "f" else a.to(float64) / b.to(float64)


def _where(p: Program, condition: Value, a: Value, b: Value) -> Value:
    return p.Where(condition, a.to(int32), b.to(int32)) if a.dtype.kind == "b" else p.Where(condition, a, b)


def _if_larger(p: Program, share: Value, a: Value, b: Value, tie: bool) -> Value:
    return p.Where(p.IsNaN(a) | p.IsNaN(b), math.nan, p.Where(a >= b if tie else a > b, share, 0))


def _is_finite(p: Program, x: Value) -> Value:
    return abs(x.to(float64)) < math.inf


def _sigmoid_cross_entropy(p: Program, labels: Value, logits: Value) -> Value:
    return weighted(p, (logits > 0).to(logits.dtype) - labels, logits) + _log1p(p, p.Exp(-abs(logits)))


# fmt: off
_SAME = {
    "add": "Add", "subtract": "Sub", "negative": "Neg", "multiply": "Mul", "pow": "Pow",
    "sqrt": "Sqrt", "root": "Sqrt", "reciprocal": "Reciprocal", "exp": "Exp", "log": "Log", "sin": "Sin", "cos": "Cos",
    "abs": "Abs", "sign": "Sign", "maximum": "Max", "minimum": "Min",
    "less": "Less", "less_equal": "LessOrEqual", "greater": "Greater", "greater_equal": "GreaterOrEqual",
    "equal": "Equal", "logical_and": "And", "logical_or": "Or", "logical_not": "Not",
    "sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu",
}
# fmt: on

FORMS: dict[str, Form] = {
    **{key: same_as(operator) for key, operator in _SAME.items()},
    **{key: in_float32(key.title()) for key in ("erf", "asin", "acos", "atan")},
    **{key: _for_floats(key.title()) for key in ("floor", "ceil", "round")},
    **dict.fromkeys(("identity", "stop_gradient", "placeholder_with_default", "cast"), lambda p, x, **_: x),
    "residual": lambda p, labels, predictions: predictions - labels,
    "divide": _divide,
    "floordiv": _floordiv,
    "mod": _mod,
    "add_n": lambda p, *terms: reduce(p.Add, terms),
    "square": lambda p, x: x * x,
    "squared_difference": lambda p, a, b: (gap := a - b) * gap,
    "rsqrt": lambda p, x: p.Reciprocal(p.Sqrt(x)),
    "expm1": _expm1,
    "log1p": _log1p,
    "xlogy": lambda p, x, y: weighted(p, x, p.Log(y)),
    "tan": _or_in_float64("Tan", lambda p, x: p.Sin(x) / p.Cos(x)),
    "sinh": _or_in_float64("Sinh", lambda p, x: (_expm1(p, x) - _expm1(p, -x)) / 2),
    "cosh": _or_in_float64("Cosh", lambda p, x: (p.Exp(x) + p.Exp(-x)) / 2),
    "clip_by_value": lambda p, x, low, high: p.Max(p.Min(x, high), low),
    "not_equal": lambda p, a, b: ~a.equals(b),
    "is_nan": lambda p, x: p.IsNaN(x.to(float64)),
    "is_inf": lambda p, x: p.IsInf(x.to(float64)),
    "is_finite": _is_finite,
    "where": _where,
    "softplus": softplus,
    "log_sigmoid": lambda p, z: -softplus(p, -z),
    "leaky_relu": _or_in_float64("LeakyRelu", lambda p, z, alpha: p.Where(z > 0, z, alpha * z)),
    "elu": _or_in_float64("Elu", _elu),
    "selu": _or_in_float64("Selu", lambda p, z: _SELU_SCALE * _elu(p, z, _SELU_ALPHA)),
    "softsign": _or_in_float64("Softsign", lambda p, z: z / (1 + abs(z))),
    "relu6": lambda p, z: p.Clip(z, 0, 6),
    "sigmoid_cross_entropy": _sigmoid_cross_entropy,
    # The ops of stable formulas and of gradients.
    "step": lambda p, x: p.Ceil(p.Clip(x, 0, 1)),
    "if_larger": _if_larger,
    "weighted": weighted,
    "ratio": lambda p, a, b: a / p.Where(a.equals(0) & b.equals(0), 1, b),
    "monomial": lambda p, factor, x, power: factor * p.Pow(x, p.Where(factor.equals(0), 0, power)),
    "non_negative": lambda p, x: p.Where(x < 0, math.nan, x),
    "shift_for": lambda p, largest: p.Where(_is_finite(p, largest), largest, 0),
}
