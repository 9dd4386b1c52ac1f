"""`tf.linalg`: products and factorisations of matrices."""

import math
from functools import partial
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.errors import UnsupportedError
from tfmini.graph import Node
from tfmini.graph.shapes import same
from tfmini.ops import contraction, spectra
from tfmini.v1.framework.wrapping import fixed, node_of, same_as, tensor_op
from tfmini.v1.ops.effects import call_python, underivable

einsum = tensor_op("einsum")(contraction.einsum)
matrix_diag = same_as("MatrixDiag", ops.diag, "diagonal")
matrix_diag_part = batch_matrix_diag_part = same_as("MatrixDiagPart", ops.diag_part, "input")
trace = same_as("Trace", ops.trace)
matrix_transpose = same_as("matrix_transpose", ops.matrix_transpose, "a")
matrix_inverse = same_as("MatrixInverse", ops.matrix_inverse, "input", then="adjoint")
matrix_determinant = same_as("MatrixDeterminant", ops.matrix_determinant, "input")
matrix_solve = same_as("MatrixSolve", ops.matrix_solve, "matrix rhs", then="adjoint")
tensordot = same_as("Tensordot", ops.tensordot, "a b axes")


@tensor_op("MatMul", then="a_is_sparse b_is_sparse")
def matmul(
    a: Any, b: Any, transpose_a: Any = False, transpose_b: Any = False, adjoint_a: Any = False, adjoint_b: Any = False
) -> Node:
    """The matrix product. Either matrix may be transposed first."""
    return ops.matmul(a, b, transpose_a=bool(transpose_a or adjoint_a), transpose_b=bool(transpose_b or adjoint_b))


@tensor_op("norm")
def norm(tensor: Any, ord: Any = "euclidean", axis: Any = None, keepdims: bool | None = None) -> Node:
    """The length of all elements, or of the vectors along `axis`."""
    axis = fixed(axis)
    if isinstance(axis, list | tuple) and len(axis) == 2 and ord not in ("euclidean", "fro"):
        raise UnsupportedError(f"of the norms of matrices, tfmini.v1 has only 'fro', not {ord!r}")
    return ops.norm(tensor, ord, axis, bool(keepdims))


def _from_lower_half(matrix: Any) -> Node:
    """TensorFlow reads only the lower triangle of a matrix that should be symmetric."""
    numbers = ops.range(ops.shape(x := node_of(matrix))[-1])
    symmetric = ops.where(numbers[:, None] >= numbers[None], x, ops.matrix_transpose(x))
    symmetric.shape = x.shape
    return symmetric


@tensor_op("Cholesky")
def cholesky(input: Any) -> Node:
    """The lower triangular L such that input = L @ Lᵀ."""
    x = node_of(input)
    return ops.cholesky(x + ops.stop_gradient(_from_lower_half(x) - x))  # its gradient stays symmetric


@tensor_op("SelfAdjointEigV2")
def self_adjoint_eig(tensor: Any) -> tuple[Node, Node]:
    """The eigenvalues of a symmetric matrix in rising order, and its eigenvectors as columns."""
    return spectra.eigenvalues(x := _from_lower_half(tensor)), spectra.eigenvectors(x)


def self_adjoint_eigvals(tensor: Any, name: str | None = None) -> Any:
    """The eigenvalues of a symmetric matrix in rising order."""
    return self_adjoint_eig(tensor, name=name)[0]


@tensor_op("Cross")
def cross(a: Any, b: Any) -> Node:
    """The cross product of vectors of 3 elements."""
    a = node_of(a)
    return spectra.cross(a, node_of(b, a.dtype))


@tensor_op("Diag")
def diag(diagonal: Any) -> Node:
    """The square matrix with a vector on its diagonal."""
    if len((vector := node_of(diagonal)).shape or ()) > 1:
        raise UnsupportedError("tfmini.v1's diag takes a vector; for one matrix a row, use tf.matrix_diag")
    return ops.diag(vector)


@tensor_op("DiagPart")
def diag_part(input: Any) -> Node:
    """The elements [i, j, ..., i, j, ...] of a tensor whose shape is twice the same sizes."""
    x = node_of(input)
    if x.shape is None or len(x.shape) == 2:
        return ops.diag_part(x)
    half = same(x.shape[: len(x.shape) // 2], x.shape[len(x.shape) // 2 :]) or ()
    return ops.reshape(ops.diag_part(ops.reshape(x, [math.prod(half), -1])), half)


def _factors(what: str, x: Node, factorise: Any, shapes: list[str], full: bool) -> list[Node]:
    """In `shapes`, m and n are the sizes of x, k is the smaller, and M and N are k unless the factors are `full`."""
    *batch, m, n = x.shape or (None, None)
    k = min(m, n) if isinstance(m, int) and isinstance(n, int) else None
    sizes = {"m": m, "n": n, "k": k, "M": m if full else k, "N": n if full else k}
    results = [(x.dtype, x.shape and (*batch, *map(sizes.get, shape))) for shape in shapes]
    return [underivable(factor, x, what=what) for factor in call_python(factorise, [x], results)]


@tensor_op("Svd")
def svd(tensor: Any, full_matrices: bool = False, compute_uv: bool = True) -> Any:
    """The singular values s, and u and v such that tensor = u @ diag(s) @ vᵀ. It has no gradient."""
    factorise = partial(np.linalg.svd, full_matrices=full_matrices)
    u, s, vt = _factors("svd", node_of(tensor), factorise, ["mM", "k", "Nn"], full_matrices)
    return (s, u, ops.matrix_transpose(vt)) if compute_uv else s


@tensor_op("Qr")
def qr(input: Any, full_matrices: bool = False) -> list[Node]:
    """An orthogonal q and an upper triangular r such that input = q @ r. It has no gradient."""
    factorise = partial(np.linalg.qr, mode="complete" if full_matrices else "reduced")
    return _factors("qr", node_of(input), factorise, ["mM", "Mn"], full_matrices)


batch_matmul = matmul


__all__ = [
    "batch_matmul", "batch_matrix_diag_part", "cholesky", "cross", "diag", "diag_part", "einsum", "matmul",
    "matrix_determinant", "matrix_diag", "matrix_diag_part", "matrix_inverse", "matrix_solve", "matrix_transpose",
    "norm", "qr", "self_adjoint_eig", "self_adjoint_eigvals", "svd", "tensordot", "trace",
]  # fmt: skip
