"""Every op, declared once, by family."""

from tfmini.ops.activations import activation, leaky_relu, log_softmax, relu, sigmoid, softmax, softplus, tanh
from tfmini.ops.arithmetic import (
    abs,
    add,
    cos,
    divide,
    exp,
    floordiv,
    log,
    maximum,
    minimum,
    mod,
    multiply,
    negative,
    pow,
    sign,
    sin,
    sqrt,
    square,
    subtract,
)
from tfmini.ops.indexing import gather, one_hot
from tfmini.ops.logic import (
    cast,
    equal,
    greater,
    greater_equal,
    identity,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    not_equal,
    stop_gradient,
    where,
)
from tfmini.ops.matrices import matmul
from tfmini.ops.random import random_normal, random_uniform, set_random_seed, truncated_normal
from tfmini.ops.reductions import argmax, reduce_max, reduce_mean, reduce_min, reduce_sum
from tfmini.ops.shaping import (
    broadcast_to,
    concat,
    expand_dims,
    fill,
    ones,
    ones_like,
    reshape,
    shape,
    squeeze,
    stack,
    transpose,
    zeros,
    zeros_like,
)
from tfmini.ops.sources import constant, placeholder, var
from tfmini.ops.state import assign, assign_add, assign_sub, group

# fmt: off
__all__ = [  # noqa: RUF022
    "activation", "leaky_relu", "log_softmax", "relu", "sigmoid", "softmax", "softplus", "tanh",
    "abs", "add", "cos", "divide", "exp", "floordiv", "log", "maximum", "minimum", "mod", "multiply", "negative",
    "pow", "sign", "sin", "sqrt", "square", "subtract",
    "gather", "one_hot",
    "cast", "equal", "greater", "greater_equal", "identity", "less", "less_equal", "logical_and", "logical_not",
    "logical_or", "not_equal", "stop_gradient", "where",
    "matmul",
    "random_normal", "random_uniform", "set_random_seed", "truncated_normal",
    "argmax", "reduce_max", "reduce_mean", "reduce_min", "reduce_sum",
    "broadcast_to", "concat", "expand_dims", "fill", "ones", "ones_like", "reshape", "shape", "squeeze", "stack",
    "transpose", "zeros", "zeros_like",
    "constant", "placeholder", "var",
    "assign", "assign_add", "assign_sub", "group",
]
# fmt: on
