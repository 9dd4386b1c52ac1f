"""`tf.TensorArray`: an array that a loop fills row by row."""

import copy
from typing import Any, Self

from tfmini import ops
from tfmini.errors import UnsupportedError
from tfmini.graph import Node
from tfmini.graph.dtypes import int32
from tfmini.graph.shapes import same
from tfmini.ops.grouping import with_rows
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.shapes import static_shape
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.wrapping import cast_to, known_value, node_of
from tfmini.v1.ops import arrays, sources


class TensorArray:
    """Rows of one shape. A write gives a new array, which only notes it; reading puts the rows together."""

    def __init__(
        self, dtype: Any, size: Any = None, dynamic_size: Any = None, clear_after_read: Any = None,
        tensor_array_name: Any = None, *, infer_shape: bool = True, element_shape: Any = None, name: Any = None,
    ) -> None:  # fmt: skip
        self.dtype, self.dynamic_size, self._size, self._row_shape = dtype, bool(dynamic_size), size, element_shape
        self.writes: tuple[tuple[Tensor, Tensor], ...] = ()  # each is a vector of indices, and a row for each
        self.hides_earlier_steps = False
        self._rows: Tensor | None = None  # before those writes

    def holding(self, rows: Tensor | None) -> Self:
        """An array like this one, of these rows. With None it stands for one that earlier steps of a loop filled."""
        array = copy.copy(self)
        array._rows, array.writes, array.hides_earlier_steps = rows, (), rows is None
        return array

    @property
    def can_be_read(self) -> bool:
        """Whether it is known what its rows are."""
        return not self.hides_earlier_steps and (self._rows is not None or bool(self.writes))

    def scatter(self, indices: Any, value: Any, name: Any = None) -> Self:
        """The array with the rows of `value` at `indices`."""
        array, rows = copy.copy(self), sources.convert_to_tensor(value, self.dtype)
        array.writes += ((rows.graph.call(cast_to, indices, int32), rows),)
        return array

    def write(self, index: Any, value: Any, name: Any = None) -> Self:
        """The array with `value` at `index`."""
        return self.scatter(arrays.reshape(index, [1]), sources.convert_to_tensor(value, self.dtype)[None])

    def unstack(self, value: Any, name: Any = None) -> Self:
        """The array with the rows of `value`, from 0 on."""
        rows = sources.convert_to_tensor(value, self.dtype)
        return self.scatter(sources.range(arrays.shape(rows)[0]), rows)

    def stack(self, name: Any = None) -> Tensor:
        """All rows as one tensor. Those that were never written are zeros."""
        if self.hides_earlier_steps:
            raise UnsupportedError("a while_loop can read a TensorArray that it fills only if that has a row before it")
        if self._rows is None and not self.writes:
            raise UnsupportedError("nothing has been written to this TensorArray, so its rows have no shape")
        graph = graph_of([self._rows, *self.writes])
        return graph.apply("TensorArrayStack", name, self._filled, self._rows, self._size, self.writes)

    def _filled(self, whole: Node | None, size: Any, writes: Any) -> Node:
        for indices, rows in writes:
            row_shape = same(rows.shape and rows.shape[1:], static_shape(self._row_shape))
            if whole is None:
                whole = _zero_rows(size, rows, row_shape, self.dynamic_size)
            if self.dynamic_size:
                needed = ops.reduce_max(ops.concat([indices + 1 - ops.shape(whole)[0], [0]]))
                whole = ops.concat([whole, _zero_rows(needed, rows, row_shape, self.dynamic_size)])
            same(whole.shape and whole.shape[1:], row_shape)
            whole = with_rows(whole, rows, indices)
        return node_of(whole)

    def gather(self, indices: Any, name: Any = None) -> Tensor:
        """The rows at `indices`."""
        return arrays.gather(self.stack(), indices, name=name)

    def read(self, index: Any, name: Any = None) -> Tensor:
        """The row at `index`."""
        return self.gather(index, name)

    def concat(self, name: Any = None) -> Tensor:
        """The rows joined end to end."""
        return merged_axes(self.stack(name))

    def size(self, name: Any = None) -> Tensor:
        """The number of rows."""
        is_filled = self.dynamic_size and (self.can_be_read or self.hides_earlier_steps)
        return arrays.shape(self.stack())[0] if is_filled else sources.convert_to_tensor(self._size, name=name)


def _zero_rows(count: Any, like: Node, row_shape: Any, is_open: bool) -> Node:
    zeros = ops.zeros(ops.concat([ops.reshape(cast_to(count, int32), [1]), ops.shape(like)[1:]]), like.dtype)
    zeros.shape = None if row_shape is None else (None if is_open else known_value(count), *row_shape)
    return zeros


def merged_axes(x: Tensor) -> Tensor:
    """[a, b, ...] as [a × b, ...]."""
    sizes = arrays.shape(x)
    merged = arrays.reshape(x, arrays.concat([sizes[:1] * sizes[1], sizes[2:]], 0))
    merged.set_shape([None, *x.shape[2:]] if x.shape else None)
    return merged
