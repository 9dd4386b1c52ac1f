"""The engine's three cells, with their weights in TensorFlow's variables.

One kernel there holds W above U, and its gates come in another order. Each cell rearranges those once, in `build`.
"""

from collections import namedtuple
from typing import Any

from tfmini import layers, ops
from tfmini.errors import ShapeError
from tfmini.graph import Node, as_node, building, is_node
from tfmini.layers.recurrent import Weights
from tfmini.v1.framework.graph import get_default_graph, graph_of, lowered
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.layer import Layer, outline
from tfmini.v1.framework.nests import flatten, map_structure
from tfmini.v1.framework.shapes import TensorShape, dimension_value
from tfmini.v1.framework.wrapping import node_of, scalar
from tfmini.v1.initializers import ones, zeros
from tfmini.v1.ops import sources


class LSTMStateTuple(namedtuple("LSTMStateTuple", "c h")):
    """The state of an LSTM: its memory c, and its output h."""

    dtype = property(lambda self: self.c.dtype)


class RNNCell(Layer):
    """One step: `output, state = cell(inputs, state)`. Your own defines `call`, `state_size` and `output_size`."""

    state_size: Any  # a number for each tensor of the state, nested as those are
    output_size: Any

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return super().__call__(inputs, state, scope=scope)

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        """A state of zeros for so many sequences."""
        with graph_of([batch_size]).as_default() as graph, graph.name_scope(f"{type(self).__name__}ZeroState"):
            count = graph.call(lambda size: ops.cast(scalar(size), "int32") if is_node(size) else size, batch_size)
            return map_structure(lambda size: sources.zeros([count, *TensorShape(size)], dtype), self.state_size)

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        """`zero_state`, for a batch like `inputs` if those are given."""
        if inputs is not None:
            batch_size, dtype = inputs.graph.call(ops.shaping.length, inputs, 0), inputs.dtype
        return self.zero_state(batch_size, dtype)

    def outline(self) -> dict[str, Any]:
        """What a block diagram says of it."""
        return {"title": "RNN", "units": dimension_value(flatten(self.output_size)[0])}


class _EngineCell(RNNCell):
    """It has the equations of one of the engine's recurrent layers."""

    _kind: Any
    _weights: Any = None

    def __init__(self, num_units: int, activation: Any, reuse: Any, name: Any, dtype: Any, **common: Any) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **common)
        self._num_units = self.state_size = self.output_size = int(num_units)
        on_nodes = activation if not callable(activation) else lambda z: as_node(activation(z.graph.view(z)))
        self._engine = self._kind(self._num_units, on_nodes or "tanh")

    def _variables(self, prefix: str, input_shape: Any, gates: int, *initializers: Any) -> tuple[Node, Node]:
        """A kernel and a bias, for so many gates."""
        if not isinstance(input_shape, TensorShape) or input_shape.rank != 2 or input_shape[1].value is None:
            raise ShapeError(f"{type(self).__name__} takes rows of a known width in each step, not {input_shape}")
        shape = [input_shape[1].value + self.output_size, gates * self._num_units]
        kernel = self.add_variable(f"{prefix}kernel", shape, initializer=initializers[0])
        return as_node(kernel), as_node(self.add_variable(f"{prefix}bias", shape[1:], initializer=initializers[1]))

    def _arranged(self, input_shape: Any) -> tuple[Node, Node]:
        """The kernel and the bias, with the gates in the engine's order."""
        raise NotImplementedError

    def build(self, input_shape: Any) -> None:
        with building(controls=(), guard=None):
            kernel, bias = self._arranged(input_shape)
            self._weights = Weights(kernel[: -self.output_size], kernel[-self.output_size :], bias)

    def _step(self, x: Node, state: Any) -> Any:
        (h,) = self._engine.cell(x, state, (state,), self._weights)
        return h, h

    def call(self, inputs: Any, state: Any) -> Any:
        if self._weights is None:  # before TensorFlow 1.5, a program could start with `call`
            return self(inputs, state)
        state = map_structure(lambda part: sources.convert_to_tensor(part, self.dtype), state)
        output, after = get_default_graph().call(self._step, inputs, state)
        outline(inputs=(inputs, state), output=output, others=after, **self.outline())
        return output, after

    def outline(self) -> dict[str, Any]:
        return {"title": self._kind.__name__, "units": self._num_units}


class BasicRNNCell(_EngineCell):
    """h = activation([x, h] @ kernel + bias), by default with tanh."""

    _kind = layers.SimpleRNN

    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: Any = None, dtype: Any = None, **kw: Any
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kw)

    def _arranged(self, input_shape: Any) -> tuple[Node, Node]:
        return self._variables("", input_shape, 1, None, zeros)


class GRUCell(_EngineCell):
    """A gated recurrent unit. "gates/kernel" is for the reset gate and the update gate, whose biases start at 1."""

    _kind = layers.GRU

    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, kernel_initializer: Any = None,
        bias_initializer: Any = None, name: Any = None, dtype: Any = None, **kw: Any,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, name, dtype, **kw)
        self._initializers, self._engine.reset_after = (kernel_initializer, bias_initializer), False

    def _arranged(self, input_shape: Any) -> Any:
        kernel_start, bias_start = self._initializers
        gates = self._variables("gates/", input_shape, 2, kernel_start, bias_start or ones)
        candidate = self._variables("candidate/", input_shape, 1, kernel_start, bias_start or zeros)
        return [ops.concat([*ops.split(a, 2, -1)[::-1], b], -1) for a, b in zip(gates, candidate, strict=True)]


class LSTMCell(_EngineCell):
    """Long short-term memory. The kernel is for the input gate, the candidate, the forget gate and the output gate.

    `forget_bias` is added to the third in each step. With peepholes the gates also see c, and with `num_proj`, h is
    projected to that size.
    """

    _kind = layers.LSTM

    def __init__(
        self, num_units: int, use_peepholes: bool = False, cell_clip: Any = None, initializer: Any = None,
        num_proj: int | None = None, proj_clip: Any = None, num_unit_shards: Any = None, num_proj_shards: Any = None,
        forget_bias: Any = 1.0, state_is_tuple: bool = True, activation: Any = None, reuse: Any = None,
        name: Any = None, dtype: Any = None, **kw: Any,
    ) -> None:  # fmt: skip
        refuse_options("LSTMCell", num_unit_shards=num_unit_shards, num_proj_shards=num_proj_shards)
        super().__init__(num_units, activation, reuse, name, dtype, **kw)
        self._use_peepholes, self._cell_clip, self._initializer = use_peepholes, cell_clip, initializer
        self._num_proj, self._proj_clip, self._forget_bias = num_proj, proj_clip, forget_bias
        self.output_size = int(num_proj or num_units)
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        self.state_size = sizes if state_is_tuple else sum(sizes)

    def _arranged(self, input_shape: Any) -> tuple[Node, Node]:
        def more(name: str, *shape: int) -> Node:
            return as_node(self.add_variable(name, [self._num_units, *shape], initializer=self._initializer))

        kernel, bias = (ops.split(one, 4, -1) for one in self._variables("", input_shape, 4, self._initializer, zeros))
        bias[2] += node_of(lowered(self._forget_bias), self.dtype)
        self._peepholes = [more(f"w_{gate}_diag") for gate in "fio"] if self._use_peepholes else []
        self._projection = more("projection/kernel", self._num_proj) if self._num_proj else None
        return ops.concat([kernel[at] for at in (0, 2, 1, 3)], 1), ops.concat([bias[at] for at in (0, 2, 1, 3)])

    def _step(self, x: Node, state: Any) -> Any:
        is_tuple, (W, U, b) = isinstance(self.state_size, tuple), self._weights
        before, h_before = state if is_tuple else ops.split(state, [self._num_units, self.output_size], 1)
        if self._peepholes:  # to the input gate and the forget gate, they are a part of the bias
            w_f, w_i, w_o = self._peepholes
            b = b + ops.pad(ops.concat([w_i * before, w_f * before], 1), [[0, 0], [0, 2 * self._num_units]])
        h, c = self._engine.cell(x, h_before, (h_before, before), Weights(W, U, b))
        if self._peepholes or self._cell_clip is not None:  # h then follows from another c, or another output gate
            c, z_o = _clipped(c, self._cell_clip), (x @ W + h_before @ U + b)[:, -self._num_units :]
            h = ops.sigmoid(z_o + w_o * c if self._peepholes else z_o) * self._engine.activate(c)
        if self._projection is not None:
            h = _clipped(h @ self._projection, self._proj_clip)
        return h, LSTMStateTuple(c, h) if is_tuple else ops.concat([c, h], 1)


def _clipped(x: Node, limit: Any) -> Node:
    return x if limit is None else ops.clip_by_value(x, -limit, limit)


class BasicLSTMCell(LSTMCell):
    """An `LSTMCell` without peepholes, clipping or projection."""

    def __init__(
        self, num_units: int, forget_bias: Any = 1.0, state_is_tuple: bool = True, activation: Any = None,
        reuse: Any = None, name: Any = None, dtype: Any = None, **kw: Any,
    ) -> None:  # fmt: skip
        kw |= {"activation": activation, "reuse": reuse, "name": name, "dtype": dtype}
        super().__init__(num_units, forget_bias=forget_bias, state_is_tuple=state_is_tuple, **kw)
