"""`tf.linalg`: products and factorisations of matrices."""

from typing import Any

from tfmini import ops
from tfmini.errors import UnsupportedError
from tfmini.graph import Node
from tfmini.ops import spectra
from tfmini.v1.framework.spelling import fixed, node_of, same_as, spelled

diag = matrix_diag = same_as("Diag", ops.diag, "diagonal")
diag_part = matrix_diag_part = same_as("DiagPart", ops.diag_part, "input")
trace = same_as("Trace", ops.trace)
matrix_transpose = same_as("matrix_transpose", ops.matrix_transpose, "a")
matrix_inverse = same_as("MatrixInverse", ops.matrix_inverse, "input")
matrix_determinant = same_as("MatrixDeterminant", ops.matrix_determinant, "input")
matrix_solve = same_as("MatrixSolve", ops.matrix_solve, "matrix rhs")
cholesky = same_as("Cholesky", ops.cholesky, "input")
tensordot = same_as("Tensordot", ops.tensordot, "a b axes")
self_adjoint_eigvals = same_as("SelfAdjointEigV2", spectra.eigenvalues, "tensor")


@spelled("MatMul")
def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
) -> Node:
    """The matrix product. Either matrix may be transposed first."""
    return ops.matmul(a, b, transpose_a=bool(transpose_a or adjoint_a), transpose_b=bool(transpose_b or adjoint_b))


@spelled("norm")
def norm(tensor: Any, ord: Any = "euclidean", axis: Any = None, keepdims: bool | None = None) -> Node:
    """The length of all elements, or of the vectors along `axis`."""
    axis = fixed(axis)
    if isinstance(axis, list | tuple) and len(axis) == 2 and ord not in ("euclidean", "fro"):
        raise UnsupportedError(f"of the norms of matrices, tfmini.v1 has only 'fro', not {ord!r}")
    return ops.norm(tensor, ord, axis, bool(keepdims))


@spelled("SelfAdjointEigV2")
def self_adjoint_eig(tensor: Any) -> tuple[Node, Node]:
    """The eigenvalues of a symmetric matrix in rising order, and its eigenvectors as columns."""
    return spectra.eigenvalues(tensor), spectra.eigenvectors(tensor)


@spelled("Cross")
def cross(a: Any, b: Any) -> Node:
    """The cross product of vectors of 3 elements."""
    a = node_of(a)
    return spectra.cross(a, node_of(b, a.dtype))


# fmt: off
__all__ = [
    "cholesky", "cross", "diag", "diag_part", "matmul", "matrix_determinant", "matrix_diag", "matrix_diag_part",
    "matrix_inverse", "matrix_solve", "matrix_transpose", "norm", "self_adjoint_eig", "self_adjoint_eigvals",
    "tensordot", "trace",
]
# fmt: on
