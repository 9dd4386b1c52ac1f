"""Running a cell along sequences. Static or dynamic, that is one loop of the engine."""

import copy
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, as_node
from tfmini.ops.joining import with_length
from tfmini.ops.shaping import length
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.layer import outline
from tfmini.v1.framework.nests import flatten, map_structure, pack_sequence_as
from tfmini.v1.framework.scopes import variable_scope
from tfmini.v1.framework.shapes import TensorShape
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.wrapping import cast_to
from tfmini.v1.ops import arrays
from tfmini.v1.ops.checks import ensure_shape
from tfmini.v1.ops.loops import looped, tensors
from tfmini.v1.recurrent.wrappers import checked_cell, outline_of


def _swapped(x: Tensor) -> Tensor:
    """[n, steps, ...] as [steps, n, ...], and back."""
    return arrays.transpose(x, [1, 0, *range(2, len(x.shape))])


def _counting_steps(lengths: Any, sequences: Node) -> Node:
    """[steps, n]: whether each step lies within its sequence's length."""
    lengths = with_length(ensure_shape(cast_to(lengths, "int32"), shape=(None,)), length(sequences, 1), 0)
    return ops.range(length(sequences, 0))[:, None] < lengths[None]


def _shaped(state: Any, cell: Any) -> Any:
    """A first state, with the cell's sizes for each part that lacks a shape, as a bare placeholder does."""
    parts, sizes = flatten(state := tensors(state)), flatten(checked_cell(cell).state_size)
    for at, (part, size) in enumerate(zip(parts, sizes, strict=False)):
        if part.shape.rank is None:
            parts[at] = arrays.ensure_shape(part, [None, *TensorShape(size)])
    return pack_sequence_as(state, parts)


def _run(
    cell: Any,
    inputs: Any,
    lengths: Any,
    initial: Any,
    dtype: Any,
    time_major: bool,
    scope: Any,
    backwards: bool = False,
) -> tuple[Any, Any]:
    """A step beyond a sequence's length leaves the state as it is, so the backward cell can start at the last one."""
    graph = graph_of(flatten(inputs := tensors(inputs)))
    if wrong := [x for x in flatten(inputs) if (x.shape.rank or 0) < 2]:
        raise ShapeError(f"a recurrent network takes sequences, such as a placeholder [None, None, 3], not {wrong[0]}")
    if initial is None and dtype is None:
        raise ArgumentError("a recurrent network needs an initial_state, or a dtype for one of zeros")

    def step(state: Any, item: Any) -> tuple[Any, Any]:
        output, after = cell(item[0], state)
        if lengths is None:
            return after, output
        kept = (arrays.where(item[1], *pair) for pair in zip(flatten(after), flatten(state), strict=True))
        return pack_sequence_as(after, kept), map_structure(lambda y: arrays.where(item[1], y, 0), output)

    with graph.as_default(), variable_scope(scope):
        sequences = inputs if time_major else map_structure(_swapped, inputs)
        first = flatten(sequences)[0]
        start = checked_cell(cell).zero_state(graph.call(length, first, 1), dtype) if initial is None else initial
        counts = () if lengths is None else graph.apply("mask", None, _counting_steps, lengths, first)
        state, outputs = looped(step, (sequences, counts), _shaped(start, cell), "while", backwards)
        outputs = outputs if time_major else map_structure(_swapped, outputs)
    outline(inputs=(inputs, initial), output=outputs, others=state, go_backwards=backwards, **outline_of(cell))
    return outputs, state


def dynamic_rnn(
    cell: Any, inputs: Any, sequence_length: Any = None, initial_state: Any = None, dtype: Any = None,
    parallel_iterations: Any = None, swap_memory: bool = False, time_major: bool = False, scope: Any = None,
) -> tuple[Any, Any]:  # fmt: skip
    """The cell's output at each step of sequences [n, steps, features], and its last state.

    Beyond its `sequence_length`, a sequence's outputs are 0 and its state stays. `time_major` puts the steps first.
    """
    return _run(cell, inputs, sequence_length, initial_state, dtype, time_major, scope or "rnn")


def bidirectional_dynamic_rnn(
    cell_fw: Any, cell_bw: Any, inputs: Any, sequence_length: Any = None, initial_state_fw: Any = None,
    initial_state_bw: Any = None, dtype: Any = None, parallel_iterations: Any = None, swap_memory: bool = False,
    time_major: bool = False, scope: Any = None,
) -> tuple[Any, Any]:  # fmt: skip
    """`dynamic_rnn` from either end: the pair of the outputs, both in the input's order, and the pair of the states."""
    with graph_of(flatten(inputs)).as_default(), variable_scope(scope or "bidirectional_rnn"):
        forward = _run(cell_fw, inputs, sequence_length, initial_state_fw, dtype, time_major, "fw")
        backward = _run(cell_bw, inputs, sequence_length, initial_state_bw, dtype, time_major, "bw", backwards=True)
    return (forward[0], backward[0]), (forward[1], backward[1])


def stack_bidirectional_dynamic_rnn(
    cells_fw: Any, cells_bw: Any, inputs: Any, initial_states_fw: Any = None, initial_states_bw: Any = None,
    dtype: Any = None, sequence_length: Any = None, parallel_iterations: Any = None, time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:  # fmt: skip
    """Bidirectional layers, each on the joined outputs of the one before: the last outputs, and the states each way."""
    starts = [given or [None] * len(cells_fw) for given in (initial_states_fw, initial_states_bw)]
    states: list[Any] = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for number, (fw, bw, start_fw, start_bw) in enumerate(zip(cells_fw, cells_bw, *starts, strict=True)):
            with variable_scope(f"cell_{number}"):
                settings = sequence_length, start_fw, start_bw, dtype
                outputs, pair = bidirectional_dynamic_rnn(fw, bw, inputs, *settings, time_major=time_major)
            inputs, states = arrays.concat(outputs, 2), [*states, pair]
    return inputs, *zip(*states, strict=True)  # type: ignore[return-value]


def _stacked(steps: Any) -> Any:
    if not isinstance(steps, list | tuple) or not steps:
        raise ArgumentError(f"a static network takes a list with a tensor for each step, not {steps!r:.80}")
    return map_structure(_stacked_rows, *map(tensors, steps))


def _stacked_rows(*rows: Tensor) -> Tensor:
    stacked = arrays.stack(rows, 1)
    if len(sources := {as_node(row).value_inputs for row in rows}) == 1 and all(sources):
        outline("Steps", sources.pop(), stacked)  # they were cut from one tensor
    return stacked


def _listed(outputs: Any, count: int) -> list[Any]:
    steps = [map_structure(lambda rows, at=at: rows[:, at], outputs) for at in range(count)]
    graph_of(flatten(outputs)).static_steps.update(map(as_node, flatten(steps[:-1])))
    return steps


def static_rnn(
    cell: Any, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    """`dynamic_rnn` from a list with the inputs of each step, to a list with the outputs of each."""
    outputs, state = _run(cell, _stacked(inputs), sequence_length, initial_state, dtype, False, scope or "rnn")
    return _listed(outputs, len(inputs)), state


def static_bidirectional_rnn(
    cell_fw: Any, cell_bw: Any, inputs: Any, initial_state_fw: Any = None, initial_state_bw: Any = None,
    dtype: Any = None, sequence_length: Any = None, scope: Any = None,
) -> tuple[Any, Any, Any]:  # fmt: skip
    """`static_rnn` from either end: for each step the two outputs side by side, and the two states."""
    settings = sequence_length, initial_state_fw, initial_state_bw, dtype
    both, states = bidirectional_dynamic_rnn(cell_fw, cell_bw, _stacked(inputs), *settings, scope=scope)
    return tuple(_listed(map_structure(lambda *pair: arrays.concat(pair, 2), *both), len(inputs))), states[0], states[1]


def rnn_decoder(
    decoder_inputs: Any, initial_state: Any, cell: Any, loop_function: Any = None, scope: Any = None
) -> Any:
    """`static_rnn`, but with a `loop_function`, step i takes `loop_function(output before, i)` as its input."""
    if loop_function is None:
        return static_rnn(cell, decoder_inputs, initial_state, scope=scope or "rnn_decoder")
    outputs, state = list[Any](), initial_state
    with variable_scope(scope or "rnn_decoder") as shared:
        for number, x in enumerate(decoder_inputs):
            if number:
                shared.reuse_variables()
            output, state = cell(loop_function(outputs[-1], number) if number else x, state)
            outputs.append(output)
    return outputs, state


def basic_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, dtype: Any = "float32", scope: Any = None
) -> Any:
    """`rnn_decoder`, from the state in which a copy of the cell ends on the encoder's inputs."""
    with variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


rnn, bidirectional_rnn = static_rnn, static_bidirectional_rnn  # their names before TensorFlow 1.0

__all__ = [
    "bidirectional_dynamic_rnn", "bidirectional_rnn", "dynamic_rnn", "rnn", "static_bidirectional_rnn", "static_rnn"
]  # fmt: skip
