"""Static shapes as TensorFlow 1 shows them: a TensorShape of Dimensions, with `?` for an unknown size."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from tfmini.errors import DTypeError, ShapeError
from tfmini.graph import shapes

__all__ = ["Dimension", "TensorShape", "dimension_value"]


def dimension_value(dimension: Any) -> Any:
    """A dimension's size as a plain number, or None."""
    return dimension.value if isinstance(dimension, Dimension) else dimension


def _lifted(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Callable[[Dimension, Any], Any]:
    """An operator on sizes, whose result is unknown if either is."""

    def method(self: Dimension, other: Any) -> Any:
        other = dimension_value(other)
        if hasattr(other, "__node__"):
            return NotImplemented
        if self.value is None or other is None:
            return None if operation.__name__ in ("lt", "le", "gt", "ge") else Dimension(None)
        result = operation(other, self.value) if reflected else operation(self.value, other)
        return Dimension(result) if type(result) is int and result >= 0 else result

    return method


class Dimension:
    """One size in a shape. `.value` is the number, or None; a known one also works wherever an int does."""

    def __init__(self, value: Any) -> None:
        value = dimension_value(value)
        self.value = None if value is None else int(value)

    def __index__(self) -> int:
        if self.value is None:
            raise DTypeError("this dimension is not known until the graph runs; tf.shape(x) gives it then")
        return self.value

    def __eq__(self, other: object) -> bool:
        return self.value is not None and self.value == dimension_value(other)

    def __hash__(self) -> int:
        return hash(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    __add__ = __radd__ = _lifted(operator.add)
    __mul__ = __rmul__ = _lifted(operator.mul)
    __sub__, __rsub__ = _lifted(operator.sub), _lifted(operator.sub, reflected=True)
    __mod__, __rmod__ = _lifted(operator.mod), _lifted(operator.mod, reflected=True)
    __floordiv__, __rfloordiv__ = _lifted(operator.floordiv), _lifted(operator.floordiv, reflected=True)
    __truediv__, __rtruediv__ = _lifted(operator.truediv), _lifted(operator.truediv, reflected=True)
    __lt__, __le__, __gt__, __ge__ = map(_lifted, [operator.lt, operator.le, operator.gt, operator.ge])


def static_shape(dims: Any) -> shapes.Shape:
    """The engine's form of a shape, however it is given."""
    if isinstance(dims, TensorShape):
        return dims.sizes
    if dims is None:
        return None
    listed = dims if hasattr(dims, "__iter__") else [dims]
    return shapes.as_shape([int(dim) if isinstance(dim, float) else dimension_value(dim) for dim in listed])


def common_shape(a: shapes.Shape, b: shapes.Shape) -> shapes.Shape:
    """What is known of a tensor that has either shape."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(one if one == other else None for one, other in zip(a, b, strict=True))


class TensorShape:
    """What is known of a tensor's shape before the run."""

    def __init__(self, dims: Any) -> None:
        sizes = static_shape(dims)
        self.sizes = None if sizes is None else tuple(size if isinstance(size, int) else None for size in sizes)
        self.dims = None if self.sizes is None else [Dimension(size) for size in self.sizes]
        self.rank = self.ndims = None if sizes is None else len(sizes)

    def as_list(self) -> list[Any]:
        """The sizes as plain numbers, with None for the unknown ones."""
        if self.sizes is None:
            raise ShapeError("not even the number of dimensions of this shape is known")
        return list(self.sizes)

    def is_fully_defined(self) -> bool:
        """Whether every size is known."""
        return shapes.is_known(self.sizes)

    def num_elements(self) -> int | None:
        """The product of the sizes, if they are known."""
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def is_compatible_with(self, other: Any) -> bool:
        """Whether one tensor could have both shapes."""
        return shapes.compatible(self.sizes, static_shape(other))

    def merge_with(self, other: Any) -> TensorShape:
        """All that the two shapes say together; a ValueError if they disagree."""
        return TensorShape(shapes.same(self.sizes, static_shape(other)))

    def assert_is_compatible_with(self, other: Any) -> None:
        """Raise a ValueError unless one tensor could have both shapes."""
        self.merge_with(other)

    def with_rank(self, rank: int) -> TensorShape:
        """This shape, known to have `rank` dimensions."""
        return self.merge_with([None] * rank)

    def concatenate(self, other: Any) -> TensorShape:
        """These dimensions, followed by the other shape's."""
        more = static_shape(other)
        return TensorShape(None if self.sizes is None or more is None else self.sizes + more)

    __add__ = concatenate

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def __getitem__(self, key: int | slice) -> Any:
        if isinstance(key, slice):
            return TensorShape(None if self.sizes is None else self.sizes[key])
        return Dimension(None) if self.dims is None else self.dims[key]

    def __len__(self) -> int:
        return len(self.as_list())

    def __iter__(self) -> Iterator[Dimension]:
        return map(Dimension, self.as_list())

    def __bool__(self) -> bool:
        return self.sizes is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorShape | list | tuple) and self.sizes == static_shape(other)

    def __hash__(self) -> int:
        return hash(self.sizes)

    def __str__(self) -> str:
        return "<unknown>" if self.sizes is None else str(self.sizes).replace("None", "?")

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"
