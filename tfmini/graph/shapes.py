"""Static shapes. A dimension is a size, a letter that stands for one, or None; a shape of None has unknown rank."""

import operator
from collections.abc import Iterable
from typing import Any

from tfmini.errors import ShapeError

Dim = int | str | None
Shape = tuple[Dim, ...] | None


def as_shape(shape: Any) -> Shape:
    """A shape from a list of dimensions, or from a single one."""
    if shape is None:
        return None
    dims = shape if isinstance(shape, Iterable) and not isinstance(shape, str) else [shape]
    try:
        result = tuple(dim if dim is None or isinstance(dim, str) else operator.index(dim) for dim in dims)
    except TypeError:
        raise ShapeError(f"{shape!r} is not a shape: each dimension is a whole number, a letter or None") from None
    if any(isinstance(dim, int) and dim < 0 for dim in result):
        raise ShapeError(f"{show(result)} has a negative dimension; write None for a size that is not known yet")
    return result


def show(shape: Shape) -> str:
    return "[any shape]" if shape is None else f"[{', '.join(map(str, shape))}]"


def is_known(shape: Shape) -> bool:
    return shape is not None and all(type(dim) is int for dim in shape)


def differ(a: Dim, b: Dim) -> bool:
    """Whether two dimensions cannot be the same: two sizes, or two letters, that are not equal."""
    return a != b and type(a) is type(b)


def merge(a: Dim, b: Dim) -> Dim:
    """All that is known of two dimensions that must be the same."""
    return b if a is None or type(b) is int else a


def compatible(a: Shape, b: Shape) -> bool:
    return a is None or b is None or (len(a) == len(b) and not any(map(differ, a, b)))


def same(a: Shape, b: Shape) -> Shape:
    """All that is known of two shapes that must be the same."""
    if not compatible(a, b):
        raise ShapeError(f"the shapes {show(a)} and {show(b)} must be the same")
    return b if a is None else a if b is None else tuple(map(merge, a, b))


def broadcast(*shapes: Shape, **_: Any) -> Shape:
    """The shape rule of elementwise ops: line the shapes up from the right, and repeat along dimensions of 1."""
    result: tuple[Dim, ...] = ()
    for shape in shapes:
        if shape is None:
            return None
        if not result or shape == result:
            result = shape
        elif shape:
            rank = max(len(result), len(shape))
            pairs = list(zip(_padded(result, rank), _padded(shape, rank), strict=True))
            if any(differ(a, b) and 1 not in (a, b) for a, b in pairs):
                turn = "; transposing one of them would fit" if result == shape[::-1] else ""
                raise ShapeError(f"{show(result)} and {show(shape)} do not broadcast together{turn}")
            result = tuple(_broadcast_dim(a, b) for a, b in pairs)
    return result


def _broadcast_dim(a: Dim, b: Dim) -> Dim:
    if a == 1 or b == 1 or a == b:
        return b if a == 1 else a
    return a if type(a) is int else b if type(b) is int else None  # a letter may be 1 in a run, and None larger


def product_shape(a: Shape, b: Shape, transpose_a: bool, transpose_b: bool) -> Shape:
    """The shape rule of matmul. An operand without a shape is taken to have as many axes as the other, or 2."""
    unknown = (None,) * max(len(a or ()), len(b or ()), 2)
    a, b = unknown if a is None else a, unknown if b is None else b
    if len(a) < 2 or len(b) < 2:
        raise ShapeError(
            f"it multiplies two matrices, not {show(a)} by {show(b)}. "
            "tf.reshape(v, [1, -1]) makes a vector a row, and tf.reshape(v, [-1, 1]) a column"
        )
    batch = broadcast(a[:-2], b[:-2]) or ()
    a, b = (a[-1], a[-2]) if transpose_a else a[-2:], (b[-1], b[-2]) if transpose_b else b[-2:]
    if differ(a[1], b[0]):
        cures = {"transposing the second": (a[1], b[1]), "transposing the first": (a[0], b[0])}
        cures["swapping them"] = (b[1], a[0])
        hint = " or ".join(cure for cure, (p, q) in cures.items() if p == q and p is not None)
        problem = f"cannot multiply {show(a)} by {show(b)}: {a[1]} columns against {b[0]} rows"
        raise ShapeError(f"{problem}; {hint} would fit" if hint else problem)
    return *batch, a[0], b[1]


def _padded(shape: tuple[Dim, ...], rank: int) -> tuple[Dim, ...]:
    return (1,) * (rank - len(shape)) + shape


def refuse_vector_against_column(*shapes: Shape) -> None:
    """Broadcasting [n] against [n, 1] gives [n, n], which is almost never what was meant."""
    for column in shapes:
        if column and column[1:] == (1,) and type(column[0]) is int and column[0] > 1:
            for vector in shapes:
                if vector and len(vector) == 1 and type(vector[0]) is int and vector[0] > 1:
                    raise ShapeError(
                        f"a vector {show(vector)} against a column {show(column)} would broadcast to "
                        f"{show((column[0], vector[0]))}. To pair them row by row, use tf.reshape(vector, [-1, 1]); "
                        "if every pair is meant, tf.reshape(vector, [1, -1])"
                    )


def axis_of(axis: int, rank: int) -> int:
    """An axis counted from the front."""
    if not -rank <= axis < rank:
        raise ShapeError(f"there is no axis {axis} among {rank} dimension{'s' * (rank != 1)}")
    return axis % rank
