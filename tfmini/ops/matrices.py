"""Matrix products."""

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ShapeError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import NUMBER, float32
from tfmini.graph.shapes import Shape, broadcast, differ, show
from tfmini.ops.broadcasting import sum_like
from tfmini.ops.shaping import reshape

LONG_PRODUCT = 4096  # up to this many terms, BLAS is right to about five digits in float32


def _product_shape(a: Shape, b: Shape, transpose_a: bool, transpose_b: bool) -> Shape:
    a, b = (None, None) if a is None else a, (None, None) if b is None else b
    if len(a) < 2 or len(b) < 2:
        raise ShapeError(
            f"it multiplies two matrices, not {show(a)} by {show(b)}. "
            "tf.reshape(v, [1, -1]) makes a vector a row, and tf.reshape(v, [-1, 1]) a column"
        )
    batch = broadcast(a[:-2], b[:-2]) or ()
    a, b = a[:-3:-1] if transpose_a else a[-2:], b[:-3:-1] if transpose_b else b[-2:]
    if differ(a[1], b[0]):
        mends = {"transposing the second": (a[1], b[1]), "transposing the first": (a[0], b[0])}
        mends["swapping them"] = (b[1], a[0])
        hint = " or ".join(mend for mend, (p, q) in mends.items() if p == q and p is not None)
        problem = f"cannot multiply {show(a)} by {show(b)}: {a[1]} columns against {b[0]} rows"
        raise ShapeError(f"{problem}; {hint} would fit" if hint else problem)
    return *batch, a[0], b[1]


def _over_batch(share: Node, own: Node, other: Node) -> Node:
    """A matrix that met a whole batch of others gets the sum of their gradients."""
    return share if other.shape is not None and len(other.shape) == 2 else sum_like(share, own)


def _left_gradient(grad: Node, out: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Node:
    if transpose_a:
        return _over_batch(matmul(b, grad, transpose_a=transpose_b, transpose_b=True), a, b)
    return _over_batch(matmul(grad, b, transpose_b=not transpose_b), a, b)


def _right_gradient(grad: Node, out: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Node:
    sizes = [size for size in b.shape or () if isinstance(size, int) and size]
    if len(a.shape or ()) > 2 and len(b.shape or ()) == len(sizes) == 2 and not transpose_a:
        # The sum over a batch is one product, of its matrices stacked on top of each other.
        left, right = (grad, a) if transpose_b else (a, grad)
        return matmul(reshape(left, [-1, sizes[0]]), reshape(right, [-1, sizes[1]]), transpose_a=True)
    if transpose_b:
        return _over_batch(matmul(grad, a, transpose_a=True, transpose_b=transpose_a), b, a)
    return _over_batch(matmul(a, grad, transpose_a=not transpose_a), b, a)


def _product(a: Array, b: Array) -> Array:
    """A long product is added up by halves, so that its small terms still count."""
    if a.dtype == float32 and (half := a.shape[-1] // 2) > LONG_PRODUCT // 2:
        return _product(a[..., :half], b[..., :half, :]) + _product(a[..., half:], b[..., half:, :])
    if a.ndim > 2 and b.ndim == 2 and a.size:  # one tall product is quicker than a batch of them
        return np.dot(a.reshape(-1, len(b)), b).reshape(*a.shape[:-1], b.shape[1])
    return np.matmul(a, b) if a.ndim > 2 or b.ndim > 2 else np.dot(a, b)


@op(takes=NUMBER, family="product", notation="#1 #2", shape=_product_shape, gradient=[_left_gradient, _right_gradient])
def matmul(a: Array, b: Array, *, transpose_a: bool = False, transpose_b: bool = False) -> Array:
    """The matrix product: [n × m] by [m × h] gives [n × h]. Either matrix may be transposed first.

    Axes before the last two make a batch of matrices, and broadcast.
    """
    return _product(np.swapaxes(a, -1, -2) if transpose_a else a, np.swapaxes(b, -1, -2) if transpose_b else b)
