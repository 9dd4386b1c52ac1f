"""The matrix product. For C = A B, the gradients are ∂A = ∂C Bᵀ and ∂B = Aᵀ ∂C."""

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Node, op
from tfmini.graph.dtypes import NUMBER
from tfmini.graph.shapes import product_shape
from tfmini.ops.broadcasting import sum_like
from tfmini.ops.summing import dot


def _left_gradient(grad: Node, out: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Node:
    if transpose_a:
        return _over_batch(matmul(b, grad, transpose_a=transpose_b, transpose_b=True), a, b)
    return _over_batch(matmul(grad, b, transpose_b=not transpose_b), a, b)


def _right_gradient(grad: Node, out: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Node:
    if transpose_b:
        return _over_batch(matmul(grad, a, transpose_a=True, transpose_b=transpose_a), b, a)
    return _over_batch(matmul(a, grad, transpose_a=not transpose_a), b, a)


def _over_batch(grad: Node, own: Node, other: Node) -> Node:
    """A matrix that met a whole batch of others gets the sum of its gradients."""
    return grad if other.shape is not None and len(other.shape) == 2 else sum_like(grad, own)


@op(takes=NUMBER, family="product", notation="#1 #2", shape=product_shape, gradient=[_left_gradient, _right_gradient])
def matmul(a: Array, b: Array, *, transpose_a: bool = False, transpose_b: bool = False) -> Array:
    """The matrix product: a [n × m] by b [m × h] gives [n × h]. It is also written `a @ b`.

    With `transpose_a` or `transpose_b`, that matrix is transposed first. Axes before the last two make a batch of
    matrices, and broadcast.
    """
    return dot(np.swapaxes(a, -1, -2) if transpose_a else a, np.swapaxes(b, -1, -2) if transpose_b else b)
