"""Linear algebra. Matrices lie in the last two axes; any axes before those make a batch."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import NUMBER
from tfmini.graph.operands import as_inputs
from tfmini.graph.shapes import Shape, axis_of, compatible, differ, merge, same, show
from tfmini.ops.joining import with_length
from tfmini.ops.matrices import matmul
from tfmini.ops.reductions import reduce_sum
from tfmini.ops.shaping import as_axes, as_int, length, reshape, transpose


def _matrices(x: Shape) -> Shape:
    if x is not None and len(x) < 2:
        raise ShapeError(f"it takes a matrix, not {show(x)}")
    return x


def square_shape(x: Shape) -> Shape:
    if _matrices(x) is None or x is None:
        return None
    if differ(x[-2], x[-1]):
        raise ShapeError(f"it takes a square matrix, not {show(x)}")
    return (*x[:-2], *[merge(x[-2], x[-1])] * 2)


def _without_last(x: Shape, axes: int) -> Shape:
    return None if x is None else x[:-axes]


@op(
    takes=NUMBER,
    family="shape",
    notation="{#1}^T",
    shape=lambda x: _matrices(x) and (*x[:-2], x[-1], x[-2]),
    reshapes=True,
    gradient=lambda grad, out, x: matrix_transpose(grad),
)
def matrix_transpose(x: Array) -> Array:
    """x with its last two axes swapped: [..., n, m] gives [..., m, n]."""
    return np.swapaxes(x, -1, -2)


def _diagonal_matrix(x: Shape) -> Shape:
    if x == ():
        raise ShapeError("it takes a vector, not a single number")
    return None if x is None else (*x, x[-1])


@op(takes=NUMBER, family="shape", shape=_diagonal_matrix, linear=True, gradient=lambda grad, out, x: diag_part(grad))
def diag(x: Array) -> Array:
    """The square matrix with the vector x on its diagonal: [..., n] gives [..., n, n]."""
    return np.where(np.eye(x.shape[-1], dtype=bool), np.expand_dims(x, -1), 0)


@op(
    takes=NUMBER,
    family="shape",
    shape=lambda x: _without_last(square_shape(x), 1),
    rearranges=True,
    selects=True,
    gradient=lambda grad, out, x: diag(grad),
)
def diag_part(x: Array) -> Array:
    """The diagonal of the square matrix x: [..., n, n] gives [..., n]."""
    return np.diagonal(x, 0, -2, -1)


def trace(x: Any, name: str | None = None) -> Node:
    """The sum of the diagonal of the square matrix x: [..., n, n] gives [...]."""
    return reduce_sum(diag_part(x), -1, name=name)


def _between_transposes(outer: Node, x: Node) -> Node:
    return matmul(outer, matmul(x, outer, transpose_b=True), transpose_a=True)


@op(
    family="product",
    notation="{#1}^{-1}",
    shape=square_shape,
    core_ranks=(2, 2),
    gradient=lambda grad, out, x: -_between_transposes(out, grad),
)
def matrix_inverse(x: Array) -> Array:
    """The inverse of the square matrix x, [..., n, n]. A singular one is an error."""
    return np.linalg.inv(x)


@op(
    family="product",
    notation=r"\det(#1)",
    shape=lambda x: _without_last(square_shape(x), 2),
    onnx="Det",
    core_ranks=(2, 0),
    gradient=lambda grad, out, x: grad[..., None, None] * _cofactors(x),
)
def matrix_determinant(x: Array) -> Array:
    """The determinant of the square matrix x: [..., n, n] gives [...]."""
    return np.linalg.det(x)


def _cofactor_gradient(grad: Node, out: Node, x: Node) -> Node:
    inverse = matrix_transpose(matrix_inverse(x))
    return reduce_sum(grad * inverse, [-2, -1], keepdims=True) * out - inverse @ matmul(grad, out, transpose_a=True)


@op(family="product", shape=square_shape, core_ranks=(2, 2), gradient=_cofactor_gradient)
def _cofactors(x: Array) -> Array:
    """det(x) times the transposed inverse, from singular values: this exists also where the inverse does not."""
    finite = np.isfinite(x).all((-2, -1), keepdims=True)
    u, values, v = np.linalg.svd(np.where(finite, x, 0))
    others = np.prod(np.where(np.eye(x.shape[-1], dtype=bool), 1, values[..., None, :]), -1)
    return np.where(finite, np.linalg.det(u @ v)[..., None, None] * (u * others[..., None, :]) @ v, np.nan)


def _solution_shape(matrix: Shape, right: Shape) -> Shape:
    rows = same(_without_last(square_shape(matrix), 1), _without_last(_matrices(right), 1))
    return None if rows is None else (*rows, None if right is None else right[-1])


def _solve_gradient(grad: Node, out: Node, matrix: Node, right: Node) -> list[Node]:
    back = matrix_solve(matrix_transpose(matrix), grad)
    return [-matmul(back, out, transpose_b=True), back]


@op(family="product", notation="{#1}^{-1} #2", shape=_solution_shape, core_ranks=(2, 2), gradient=_solve_gradient)
def matrix_solve(matrix: Array, right: Array) -> Array:
    """The x for which `matrix` @ x = `right`: [..., n, n] and [..., n, k] give [..., n, k]."""
    return np.linalg.solve(matrix, right)


@op(family="shape", shape=square_shape, linear=True, gradient=lambda grad, out, x: _lower_half(grad))
def _lower_half(x: Array) -> Array:
    return np.tril(x) - np.triu(np.tril(x)) / 2


def _cholesky_gradient(grad: Node, out: Node, x: Node) -> Node:
    inverse = matrix_inverse(out)
    whole = matmul(inverse, _lower_half(matmul(out, grad, transpose_a=True)) @ inverse, transpose_a=True)
    return (whole + matrix_transpose(whole)) / 2


@op(family="product", shape=square_shape, core_ranks=(2, 2), gradient=_cholesky_gradient)
def cholesky(x: Array) -> Array:
    """The lower triangular L for which L @ Lᵀ = x, a symmetric positive definite matrix [..., n, n]."""
    return np.linalg.cholesky(x / 2 + np.swapaxes(x, -1, -2) / 2)


def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Node:
    """Sums of products of a and b. The result has the remaining axes of a, and then those of b.

    axes: a number n, to sum over the last n axes of a and the first n of b; or the lists [axes of a, axes of b].
    """
    a, b = as_inputs((a, b), [NUMBER] * 2)
    if not isinstance(axes, Iterable) and (count := as_int(axes, "axes")) >= 0:
        axes = range(-count, 0), range(count)
    if not isinstance(axes, Collection) or len(axes) != 2:
        raise ArgumentError(f"tensordot takes a number of axes, or [axes of a, axes of b], not {axes!r:.60}")
    if a.shape is None or b.shape is None:
        raise ShapeError(f"tensordot must know how many dimensions {a if a.shape is None else b} has")
    a_axes, b_axes = (
        [axis_of(one, len(x)) for one in as_axes(own) or ()] for x, own in zip((a.shape, b.shape), axes, strict=True)
    )
    a_sizes, b_sizes = tuple(a.shape[axis] for axis in a_axes), tuple(b.shape[axis] for axis in b_axes)
    if not compatible(a_sizes, b_sizes):
        raise ShapeError(f"tensordot cannot pair the sizes {show(a_sizes)} of {a} with {show(b_sizes)} of {b}")
    for ours, theirs in zip(a_axes[1:], b_axes[1:], strict=True):  # once they are one axis, 2 × 3 would pass for 3 × 2
        b = with_length(b, length(a, ours), theirs)
    (left, a_free), (right, b_free) = _as_matrix(a, a_axes), _as_matrix(b, b_axes)
    return reshape(matmul(left, right, transpose_b=True), [*a_free, *b_free], name)


def _as_matrix(x: Node, summed: list[int]) -> tuple[Node, list[Any]]:
    """x with its free axes as rows and the `summed` ones as columns, and the sizes of the free ones."""
    sizes = [length(x, axis) for axis in range(len(x.shape or ()))]
    free = [axis for axis in range(len(sizes)) if axis not in summed]
    flat = [math.prod(sizes[axis] for axis in group) for group in (free, summed)]
    return reshape(transpose(x, free + summed), flat), [sizes[axis] for axis in free]
