"""Cells that are made of other cells."""

import copy
import operator
from collections.abc import Iterable
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.layer import activated, width_of
from tfmini.v1.framework.nests import flatten, is_nested, map_structure
from tfmini.v1.framework.scopes import variable_scope
from tfmini.v1.framework.shapes import TensorShape
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.initializers import zeros
from tfmini.v1.ops import arrays, sources
from tfmini.v1.ops.random import dropped
from tfmini.v1.recurrent.cells import LSTMStateTuple, RNNCell


def checked_cell(cell: Any) -> Any:
    if isinstance(cell, type) or not (callable(cell) and hasattr(cell, "state_size")):
        raise ArgumentError(f"expected a cell, such as tf.nn.rnn_cell.LSTMCell(8), not {cell!r:.80}")
    return cell


def outline_of(cell: Any) -> dict[str, Any]:
    return cell.outline() if isinstance(cell, RNNCell) else {"title": "RNN"}


class MultiRNNCell(RNNCell):
    """Cells on top of each other, in the scopes "cell_0", "cell_1" and so on. Its state has a part for each."""

    def __init__(self, cells: Iterable[Any], state_is_tuple: bool = True) -> None:
        super().__init__()
        self._cells, self._state_is_tuple = list(map(checked_cell, cells)), state_is_tuple
        sizes = tuple(cell.state_size for cell in self._cells)
        if not sizes or (not state_is_tuple and any(map(is_nested, sizes))):
            raise ArgumentError("MultiRNNCell needs cells, and state_is_tuple=True if any of their states is a tuple")
        self.state_size, self.output_size = sizes if state_is_tuple else sum(sizes), self._cells[-1].output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        states = tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)
        return states if self._state_is_tuple else super().zero_state(batch_size, dtype)

    def build(self, input_shape: Any) -> None:
        """`[cell] * 3` shares its weights. If the input is too wide or too narrow for that, it meant three cells."""
        first, *others = self._cells
        if isinstance(input_shape, TensorShape) and input_shape[-1] != first.output_size:
            self._cells = [first, *(copy.deepcopy(cell) if _core(cell) is _core(first) else cell for cell in others)]

    def call(self, inputs: Any, state: Any) -> Any:
        parts = state if self._state_is_tuple else arrays.split(state, [cell.state_size for cell in self._cells], 1)
        if not is_nested(parts) or len(parts) != len(self._cells):
            raise ArgumentError(f"the state of {len(self._cells)} cells is a tuple of as many, not {state!r:.80}")
        after = list(parts)
        for number, cell in enumerate(self._cells):
            with variable_scope(f"cell_{number}"):
                inputs, after[number] = cell(inputs, parts[number])
        return inputs, tuple(after) if self._state_is_tuple else arrays.concat(after, 1)

    def outline(self) -> dict[str, Any]:
        outlines = list(map(outline_of, self._cells))
        alike = {key: value for key, value in outlines[0].items() if all(one.get(key) == value for one in outlines)}
        return {"title": "RNN", **alike, "layers": len(outlines)}


def _core(cell: Any) -> Any:
    while isinstance(cell, _Wrapper):
        cell = cell.cell
    return cell


class _Wrapper(RNNCell):
    """It has the state of the cell inside it, and by default its output."""

    def __init__(self, cell: Any, reuse: Any = None) -> None:
        super().__init__(_reuse=reuse)
        self.cell = self.wrapped_cell = self._cell = checked_cell(cell)
        self.state_size, self.output_size = cell.state_size, cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.cell.zero_state(batch_size, dtype)

    def outline(self) -> dict[str, Any]:
        return outline_of(self.cell)

    def _inner(self, inputs: Any, state: Any, scope: Any) -> Any:
        return self.cell(inputs, state) if scope is None else self.cell(inputs, state, scope=scope)


def DeviceWrapper(cell: Any, device: Any) -> Any:
    """The cell itself, since tfmini has no devices."""
    return checked_cell(cell)


class ResidualWrapper(_Wrapper):
    """Its output is the cell's input plus the cell's output, or `residual_fn` of the two."""

    def __init__(self, cell: Any, residual_fn: Any = None) -> None:
        super().__init__(cell)
        self._combine = residual_fn or (lambda inputs, outputs: map_structure(operator.add, inputs, outputs))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        outputs, state = self._inner(inputs, state, scope)
        return self._combine(inputs, outputs), state


class DropoutWrapper(_Wrapper):
    """Dropout of a cell's input, output and state, but never of an LSTM's memory c.

    With `variational_recurrent`, all steps and all sequences of a run lose the same units.
    """

    def __init__(
        self, cell: Any, input_keep_prob: Any = 1.0, output_keep_prob: Any = 1.0, state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False, input_size: Any = None, dtype: Any = None, seed: int | None = None,
        dropout_state_filter_visitor: Any = None,
    ) -> None:  # fmt: skip
        refuse_options("DropoutWrapper", dropout_state_filter_visitor=dropout_state_filter_visitor)
        super().__init__(cell)
        shares = {"input": input_keep_prob, "output": output_keep_prob, "state": state_keep_prob}
        self._shares = {part: share for part, share in shares.items() if isinstance(share, Tensor) or share != 1}
        self._seed, self._masks = seed, dict[str, list[Tensor]]()
        for part in self._shares if variational_recurrent else ():
            sizes = {"input": input_size, "output": self.output_size, "state": self.state_size}[part]
            if dtype is None or sizes is None:
                raise ArgumentError("variational_recurrent needs a dtype, and to drop inputs also their input_size")
            rows = [sources.ones([1, *TensorShape(size)], dtype) for size in flatten(sizes)]
            self._masks[part] = [self._dropped(part, at, row) for at, row in enumerate(rows)]

    def _dropped(self, part: str, at: int, x: Tensor) -> Tensor:
        if part in self._masks:
            return x * self._masks[part][at]
        seed = None if self._seed is None else 3 * (self._seed + 1000 * at) + list(self._shares).index(part)
        return dropped(x, None, self._shares[part], None, True, seed, None)

    def _thinned(self, part: str, values: Any) -> Any:
        if part not in self._shares:
            return values
        places = iter(range(len(flatten(values))))
        thinned = map_structure(lambda x: self._dropped(part, next(places), x), values)
        return _with_memory(thinned, values) if part == "state" else thinned

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        outputs, state = self._inner(self._thinned("input", inputs), state, scope)
        return self._thinned("output", outputs), self._thinned("state", state)


def _with_memory(thinned: Any, whole: Any) -> Any:
    if isinstance(thinned, LSTMStateTuple):
        return thinned._replace(c=whole.c)
    return tuple(map(_with_memory, thinned, whole)) if type(thinned) is tuple else thinned


class OutputProjectionWrapper(_Wrapper):
    """A dense layer after the cell, in each step."""

    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, reuse)
        self.output_size, self._activation = output_size, activation

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self.cell(inputs, state)
        kernel = self.add_variable("kernel", [width_of(output, self.name), self.output_size], output.dtype)
        bias = self.add_variable("bias", [self.output_size], output.dtype, zeros)
        return activated(output @ kernel + bias, self._activation), state
