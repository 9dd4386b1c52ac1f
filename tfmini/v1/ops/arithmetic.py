"""`tf.math`: elementwise arithmetic, comparisons and reductions."""

from functools import partial
from typing import Any

from tfmini import ops, train
from tfmini.graph import Node, is_node
from tfmini.graph.dtypes import int64, to_array
from tfmini.v1.framework.dtypes import numpy_dtype
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.tensor import add_or_join, compared
from tfmini.v1.framework.wrapping import Function, cast_to, fixed, named_after, same_as, tensor_op
from tfmini.v1.ops.slices import keeping_slices, values_of, with_values

add = same_as("Add", ops.add, "x y", add_or_join)
subtract = sub = same_as("Sub", ops.subtract, "x y")
multiply = mul = same_as("Mul", ops.multiply, "x y")
scalar_mul = keeping_slices(same_as("Mul", ops.multiply, "scalar x"))
divide = truediv = realdiv = same_as("truediv", ops.divide, "x y")
floordiv = floor_div = same_as("floordiv", ops.floordiv, "x y")
mod = floormod = same_as("FloorMod", ops.mod, "x y")
pow = same_as("Pow", ops.pow, "x y")
maximum, minimum = same_as("Maximum", ops.maximum, "x y"), same_as("Minimum", ops.minimum, "x y")
squared_difference = same_as("SquaredDifference", ops.squared_difference, "x y")
xlogy = same_as("Xlogy", ops.xlogy, "x y")
add_n = same_as("AddN", ops.add_n, "inputs")
accumulate_n = same_as("AddN", ops.add_n, "inputs", then="shape tensor_dtype")
clip_by_value = keeping_slices(same_as("clip_by_value", ops.clip_by_value, "t clip_value_min clip_value_max"))

negative = neg = same_as("Neg", ops.negative)
round = rint = same_as("Round", ops.round)
abs, sign = same_as("Abs", ops.abs), same_as("Sign", ops.sign)
floor, ceil = same_as("Floor", ops.floor), same_as("Ceil", ops.ceil)
square, reciprocal = same_as("Square", ops.square), same_as("Reciprocal", ops.reciprocal)
inv = reciprocal
sqrt, rsqrt = same_as("Sqrt", ops.sqrt), same_as("Rsqrt", ops.rsqrt)
exp, expm1 = same_as("Exp", ops.exp), same_as("Expm1", ops.expm1)
log, log1p = same_as("Log", ops.log), same_as("Log1p", ops.log1p)
erf = same_as("Erf", ops.erf)
sin, cos, tan = same_as("Sin", ops.sin), same_as("Cos", ops.cos), same_as("Tan", ops.tan)
asin, acos, atan = same_as("Asin", ops.asin), same_as("Acos", ops.acos), same_as("Atan", ops.atan)
sinh, cosh, tanh = same_as("Sinh", ops.sinh), same_as("Cosh", ops.cosh), same_as("Tanh", ops.tanh)
sigmoid, log_sigmoid = same_as("Sigmoid", ops.sigmoid), same_as("LogSigmoid", ops.log_sigmoid)

is_nan, is_inf = same_as("IsNan", ops.is_nan), same_as("IsInf", ops.is_inf)
is_finite, logical_not = same_as("IsFinite", ops.is_finite), same_as("LogicalNot", ops.logical_not)
less, less_equal = same_as("Less", ops.less, "x y"), same_as("LessEqual", ops.less_equal, "x y")
greater, greater_equal = same_as("Greater", ops.greater, "x y"), same_as("GreaterEqual", ops.greater_equal, "x y")
equal = same_as("Equal", ops.equal, "x y", partial(compared, ops.equal))
not_equal = same_as("NotEqual", ops.not_equal, "x y", partial(compared, ops.not_equal))
logical_and, logical_or = same_as("LogicalAnd", ops.logical_and, "x y"), same_as("LogicalOr", ops.logical_or, "x y")
logical_xor = same_as("LogicalXor", ops.not_equal, "x y")


@tensor_op("div")
def div(x: Any, y: Any) -> Node:
    """Python 2's x / y: integers are rounded down."""
    are_whole = all((item if is_node(item) else to_array(item)).dtype.kind in "iu" for item in (x, y))
    return ops.floordiv(x, y) if are_whole else ops.divide(x, y)


@tensor_op("TruncateDiv")
def truncatediv(x: Any, y: Any) -> Node:
    """x / y, rounded towards 0."""
    return ops.floordiv(ops.abs(x), ops.abs(y)) * ops.sign(x) * ops.sign(y)


def ratio_or_zero(x: Any, y: Any) -> Node:
    """x / y, but 0, with a gradient of 0, where y is 0."""
    quotient = ops.divide(x, y)
    return ops.where(ops.equal(quotient.inputs[1], 0), 0, quotient)


@tensor_op("div_no_nan")
def div_no_nan(x: Any, y: Any) -> Node:
    """x / y, but 0 where y is 0."""
    return ratio_or_zero(x, y)


divide_no_nan = div_no_nan


def _reduction(kind: str, reduce: Function) -> Function:
    def reduction(input_tensor: Any, axis: Any = None, keepdims: bool | None = None) -> Node:
        return reduce(input_tensor, fixed(axis), bool(keepdims))

    return tensor_op(kind)(named_after(reduce, reduction))


def _reduce_variance(x: Any, axis: Any, keepdims: bool) -> Node:
    """The variance (with divisor n) over `axis`."""
    return ops.moments(x, axis, keepdims)[1]


def _reduce_std(x: Any, axis: Any, keepdims: bool) -> Node:
    """The standard deviation (with divisor n) over `axis`."""
    return ops.sqrt(_reduce_variance(x, axis, keepdims))


reduce_sum, reduce_prod = _reduction("Sum", ops.reduce_sum), _reduction("Prod", ops.reduce_prod)
reduce_max, reduce_min = _reduction("Max", ops.reduce_max), _reduction("Min", ops.reduce_min)
reduce_all, reduce_any = _reduction("All", ops.reduce_all), _reduction("Any", ops.reduce_any)
reduce_mean = _reduction("Mean", ops.reduce_mean)
reduce_logsumexp = _reduction("ReduceLogSumExp", ops.reduce_logsumexp)
reduce_variance, reduce_std = _reduction("reduce_variance", _reduce_variance), _reduction("reduce_std", _reduce_std)


def _position(kind: str, find: Function, then: str) -> Function:
    def position(input: Any, axis: Any = None, *, output_type: Any = int64) -> Node:
        return cast_to(find(input, fixed(axis) or 0), output_type)

    return tensor_op(kind, then)(named_after(find, position))


argmax, arg_max = _position("ArgMax", ops.argmax, ""), _position("ArgMax", ops.argmax, "output_type")
argmin, arg_min = _position("ArgMin", ops.argmin, ""), _position("ArgMin", ops.argmin, "output_type")


@tensor_op("count_nonzero")
def count_nonzero(input_tensor: Any, axis: Any = None, keepdims: bool | None = None, dtype: Any = int64) -> Node:
    """How many elements over `axis` are not zero."""
    return ops.reduce_sum(ops.cast(ops.cast(input_tensor, "bool"), numpy_dtype(dtype)), fixed(axis), bool(keepdims))


@tensor_op("Cumsum")
def cumsum(x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False) -> Node:
    """Running totals along `axis`."""
    return ops.cumsum(x, fixed(axis), exclusive, reverse)


@keeping_slices
@tensor_op("clip_by_norm")
def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None) -> Node:
    """t, scaled down if need be so that its length over `axes` is at most `clip_norm`."""
    return ops.clip_by_norm(t, clip_norm, fixed(axes))


def clip_by_global_norm(t_list: Any, clip_norm: Any, use_norm: Any = None, name: str | None = None) -> Any:
    """The tensors, shrunk together to a joint length of at most `clip_norm`, and that length before."""
    refuse_options("clip_by_global_norm", use_norm=use_norm)
    values = list(map(values_of, tensors := list(t_list)))
    clipped, norm = graph_of(values).apply("clip_by_global_norm", name, train.clip_by_global_norm, values, clip_norm)
    return list(map(with_values, tensors, clipped)), norm


def global_norm(t_list: Any, name: str | None = None) -> Any:
    """The joint length of several tensors."""
    values = list(map(values_of, t_list))
    return graph_of(values).apply("global_norm", name, lambda nodes: train.clip_by_global_norm(nodes, 1.0)[1], values)


__all__ = [
    "abs", "accumulate_n", "acos", "add", "add_n", "arg_max", "arg_min", "argmax", "argmin", "asin", "atan",
    "ceil", "clip_by_global_norm", "clip_by_norm", "clip_by_value", "cos", "cosh", "count_nonzero",
    "cumsum", "div", "div_no_nan", "divide", "divide_no_nan", "equal", "erf", "exp", "expm1", "floor", "floor_div",
    "floordiv", "floormod", "global_norm", "greater", "greater_equal", "inv", "is_finite", "is_inf", "is_nan", "less",
    "less_equal", "log", "log1p", "log_sigmoid", "logical_and", "logical_not", "logical_or", "logical_xor", "maximum",
    "minimum", "mod", "mul", "multiply", "neg", "negative", "not_equal", "pow", "realdiv", "reciprocal", "reduce_all",
    "reduce_any", "reduce_logsumexp", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod", "reduce_std",
    "reduce_sum", "reduce_variance", "rint", "round", "rsqrt", "scalar_mul", "sigmoid", "sign", "sin", "sinh", "sqrt",
    "square", "squared_difference", "sub", "subtract", "tan", "tanh", "truediv", "truncatediv", "xlogy",
]  # fmt: skip
