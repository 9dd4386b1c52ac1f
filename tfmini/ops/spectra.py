"""The eigenvalues and eigenvectors of symmetric matrices, and the cross product."""

import math
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ShapeError
from tfmini.graph import Node, op
from tfmini.graph.shapes import show
from tfmini.ops import cast, equal, expand_dims, gather, matmul, matrix_transpose, random_normal, reshape, where
from tfmini.ops.linalg import square_shape


def _values_gradient(grad: Node, out: Node, x: Node) -> Node:
    vectors = eigenvectors(x)
    return matmul(vectors * expand_dims(grad, -2), vectors, transpose_b=True)


@op(shape=lambda x: x and (square_shape(x) or ())[:-1], core_ranks=(2, 1), gradient=_values_gradient)
def eigenvalues(x: Array) -> Array:
    """The eigenvalues of a symmetric matrix, in rising order. Only its lower triangle is read."""
    return np.linalg.eigh(x).eigenvalues


def _vectors_gradient(grad: Node, vectors: Node, x: Node) -> Node:
    values = eigenvalues(x)
    gaps = expand_dims(values, -2) - expand_dims(values, -1)
    turns = where(equal(gaps, 0), 0, matmul(vectors, grad, transpose_a=True) / gaps)
    whole = matmul(matmul(vectors, turns), vectors, transpose_b=True)
    return (whole + matrix_transpose(whole)) / 2


@op(shape=square_shape, core_ranks=(2, 2), gradient=_vectors_gradient)
def eigenvectors(x: Array) -> Array:
    """The unit eigenvectors of a symmetric matrix, as columns, in the order of `eigenvalues`."""
    return np.linalg.eigh(x).eigenvectors


def random_orthogonal(shape: list[int], dtype: np.dtype, seed: int | None) -> Node:
    """A random matrix with orthonormal rows or columns. All axes but the last count as rows."""
    rows, columns = math.prod(shape[:-1]), shape[-1]
    noise = random_normal([max(rows, columns), min(rows, columns)], dtype="float64", seed=seed)
    gram = matmul(noise, noise, transpose_a=True)
    axes = eigenvectors(gram)  # noise × gram^(−1/2) is the nearest orthogonal matrix
    tall = matmul(matmul(noise, axes) * expand_dims(eigenvalues(gram) ** -0.5, 0), axes, transpose_b=True)
    return cast(reshape(tall if rows >= columns else matrix_transpose(tall), shape), dtype)


def cross(a: Node, b: Any) -> Node:
    """The cross product of vectors of 3 elements, along the last axis."""
    if a.shape and a.shape[-1] not in (3, None):
        raise ShapeError(f"a cross product takes vectors of 3 elements, not {show(a.shape)}")
    after, before = [1, 2, 0], [2, 0, 1]
    ahead = gather(a, after, axis=-1) * gather(b, before, axis=-1)
    return ahead - gather(a, before, axis=-1) * gather(b, after, axis=-1)
