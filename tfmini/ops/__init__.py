"""Every op, declared once. Read `sources`, `arithmetic`, `matrices` and `activations` first.

Elementwise   arithmetic, powers, trigonometry, piecewise, logic; activations, rectifiers, choosing
Along axes    reductions, statistics, entropies
Rearranging   shaping, broadcasting, joining, indexing, grouping
Products      matrices, linalg, spectra, contraction, attention
Images        convolution and pooling, on the geometry of `sliding` and the array functions of `windows`
Values        sources, ranges, random, state, tokens, text
Loops         scanning makes them, and loops holds their ops
Numerics      summing, corners and normal, which keep the others accurate
"""

from tfmini.ops.activations import log_softmax, relu, sigmoid, softmax, softplus, tanh
from tfmini.ops.arithmetic import add, divide, exp, log, multiply, negative, sqrt, square, subtract
from tfmini.ops.attention import attention
from tfmini.ops.broadcasting import broadcast_to, fill, ones, ones_like, zeros, zeros_like
from tfmini.ops.choosing import activation
from tfmini.ops.convolution import conv1d, conv2d, conv2d_transpose
from tfmini.ops.corners import sign
from tfmini.ops.entropies import (
    log_sigmoid,
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
)
from tfmini.ops.indexing import argwhere, boolean_mask, gather, gather_nd, one_hot, top_k
from tfmini.ops.joining import concat, pad, reverse, split, stack, tile, unstack
from tfmini.ops.linalg import (
    cholesky,
    diag,
    diag_part,
    matrix_determinant,
    matrix_inverse,
    matrix_solve,
    matrix_transpose,
    tensordot,
    trace,
)
from tfmini.ops.logic import (
    cast,
    equal,
    greater,
    greater_equal,
    identity,
    is_finite,
    is_inf,
    is_nan,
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
from tfmini.ops.piecewise import abs, ceil, clip_by_value, floor, floordiv, maximum, minimum, mod, round
from tfmini.ops.pooling import avg_pool, max_pool
from tfmini.ops.powers import erf, expm1, log1p, pow, reciprocal, rsqrt, squared_difference, xlogy
from tfmini.ops.random import (
    multinomial,
    random_normal,
    random_shuffle,
    random_uniform,
    set_random_seed,
    truncated_normal,
)
from tfmini.ops.ranges import eye, linspace, range
from tfmini.ops.rectifiers import elu, gelu, leaky_relu, relu6, selu, silu, softsign
from tfmini.ops.reductions import (
    argmax,
    argmin,
    rank,
    reduce_all,
    reduce_any,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_sum,
    size,
)
from tfmini.ops.scanning import scan
from tfmini.ops.shaping import expand_dims, reshape, shape, squeeze, transpose
from tfmini.ops.sources import constant, placeholder, var
from tfmini.ops.state import assign, assign_add, assign_sub, group
from tfmini.ops.statistics import add_n, clip_by_norm, cumsum, moments, norm, reduce_logsumexp, reduce_prod
from tfmini.ops.trigonometry import acos, asin, atan, cos, cosh, sin, sinh, tan

# fmt: off
__all__ = [  # noqa: RUF022
    "activation", "leaky_relu", "log_softmax", "relu", "sigmoid", "softmax", "softplus", "tanh",
    "add", "divide", "exp", "log", "multiply", "negative", "sqrt", "square", "subtract",
    "broadcast_to", "fill", "ones", "ones_like", "zeros", "zeros_like",
    "log_sigmoid", "sigmoid_cross_entropy_with_logits", "softmax_cross_entropy_with_logits",
    "sparse_softmax_cross_entropy_with_logits",
    "sign",
    "argwhere", "boolean_mask", "gather", "gather_nd", "one_hot", "top_k",
    "concat", "pad", "reverse", "split", "stack", "tile", "unstack",
    "cholesky", "diag", "diag_part", "matrix_determinant", "matrix_inverse", "matrix_solve", "matrix_transpose",
    "tensordot", "trace",
    "cast", "equal", "greater", "greater_equal", "identity", "is_finite", "is_inf", "is_nan", "less", "less_equal",
    "logical_and", "logical_not", "logical_or", "not_equal", "stop_gradient", "where",
    "matmul",
    "conv1d", "conv2d", "conv2d_transpose", "avg_pool", "max_pool",
    "abs", "ceil", "clip_by_value", "floor", "floordiv", "maximum", "minimum", "mod", "round",
    "erf", "expm1", "log1p", "pow", "reciprocal", "rsqrt", "squared_difference", "xlogy",
    "multinomial", "random_normal", "random_shuffle", "random_uniform", "set_random_seed", "truncated_normal",
    "eye", "linspace", "range",
    "elu", "gelu", "silu", "attention", "relu6", "selu", "softsign",
    "argmax", "argmin", "rank", "reduce_all", "reduce_any", "reduce_max", "reduce_mean", "reduce_min", "reduce_sum",
    "size",
    "scan",
    "expand_dims", "reshape", "shape", "squeeze", "transpose",
    "constant", "placeholder", "var",
    "assign", "assign_add", "assign_sub", "group",
    "add_n", "clip_by_norm", "cumsum", "moments", "norm", "reduce_logsumexp", "reduce_prod",
    "acos", "asin", "atan", "cos", "cosh", "sin", "sinh", "tan",
]
# fmt: on
