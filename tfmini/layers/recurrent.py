"""A recurrent layer applies one cell to each step of a sequence in turn, and hands its state on to the next.

`Recurrent` is the loop. The cells, in cells.py, are each a few equations.
"""

from typing import Any, ClassVar, NamedTuple

from tfmini import ops
from tfmini.arguments import number, whole_number
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, is_node, topological_order
from tfmini.graph.shapes import compatible, show
from tfmini.layers.activation import Activated, Function
from tfmini.layers.call import Call
from tfmini.layers.dropout import Dropout
from tfmini.layers.expecting import expect_batch
from tfmini.layers.masks import as_mask, with_mask
from tfmini.ops.loops import loop, values_of
from tfmini.ops.scanning import last_state
from tfmini.ops.shaping import length
from tfmini.ops.sources import convert

State = tuple[Node, ...]  # h, which is also the output, and then any others


class Weights(NamedTuple):
    """A cell's parameters. Those of its gates lie side by side."""

    W: Node  # from the input
    U: Node  # from h
    b: Node | None


class Recurrent(Activated):
    """The base of the recurrent layers."""

    states: ClassVar[tuple[str, ...]] = ("h",)
    gates: ClassVar[tuple[str, ...]] = ()  # the names of its nodes that have weights, in the order of those

    def __init__(
        self,
        units: int,
        activation: Function = "tanh",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        *,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        seed: int | None = None,
        **common: Any,
    ) -> None:
        """The layer turns sequences, [n, steps, features], into the last h, [n, units].

        units:             how many numbers the state h has.
        activation:        that of the new state. A cell with gates has `recurrent_activation` for those.
        return_sequences:  give h for every step, [n, steps, units], as another recurrent layer needs.
        return_state:      give a list of the output and each last state.
        go_backwards:      start at the last step. The sequence of outputs is then reversed too.
        dropout:           the fraction of features left out in training, and `recurrent_dropout` that of h.
                           A sequence loses the same ones in every step, which `seed` fixes.

        W, U and b start at `kernel_initializer`, `recurrent_initializer` and `bias_initializer`, as for `Dense`.
        A call also takes `initial_state`, which is zeros by default, and `mask`, [n, steps]. A step at which the mask
        is false leaves the state as it is, and repeats the output before it.
        """
        super().__init__(activation, **common)
        self.units, self.use_bias = whole_number("units", units), bool(use_bias)
        self.kernel_initializer, self.recurrent_initializer = kernel_initializer, recurrent_initializer
        self.bias_initializer = bias_initializer
        self.dropout, self.seed = number("dropout", dropout, below=1), seed
        self.recurrent_dropout = number("recurrent_dropout", recurrent_dropout, below=1)
        self.return_sequences, self.return_state = bool(return_sequences), bool(return_state)
        self.go_backwards = bool(go_backwards)

    def cell(self, x: Node, h: Node, state: State, weights: Weights) -> State:
        """The next state, from one step's x. `h` is the state's own h as the weights see it, after any dropout."""
        raise NotImplementedError

    def biases(self, width: int) -> Node:
        return self.parameter("b", (width,), self.bias_initializer)

    def call(self, x: Node, initial_state: Any = None, mask: Any = None, training: Any = False) -> Any:
        features, width = expect_batch(x, 1), self.units * max(len(self.gates), 1)
        weights = Weights(
            self.parameter("W", (features, width), self.kernel_initializer),
            self.parameter("U", (self.units, width), self.recurrent_initializer),
            self.biases(width) if self.use_bias else None,
        )
        start = self._start(x, initial_state)
        mask = None if mask is None else as_mask(mask, x)
        keep_x = self._kept(x, features, self.dropout, training, draw=0)
        keep_h = self._kept(x, self.units, self.recurrent_dropout, training, draw=1)

        def step(state: State, item: dict[str, Node]) -> State:
            new = self.cell(item["x"], state[0] if keep_h is None else state[0] * keep_h, state, weights)
            if mask is None:
                return new
            return tuple(ops.where(item["mask"], after, before) for after, before in zip(new, state, strict=True))

        items = {"x": _swapped(x) if keep_x is None else _swapped(x) * keep_x}
        if mask is not None:
            items["mask"] = _swapped(mask[..., None])
        states = ops.scan(step, items, start, reverse=self.go_backwards)
        output = self._output(states[0], mask, starts_at_zero=initial_state is None)
        return [output, *last_state(states)] if self.return_state else output

    def fix_settings(self, output: Node) -> None:
        self.fix_activations(output.dtype, ("n", self.units))

    def _start(self, x: Node, given: Any) -> State:
        shape = [length(x, 0), self.units]
        if given is None:
            return tuple(ops.zeros(shape, x.dtype) for _ in self.states)
        is_list = isinstance(given, list | tuple) and all(hasattr(one, "shape") for one in given)
        states = [convert(one, x.dtype) for one in (given if is_list else [given])]
        if len(states) != len(self.states):
            raise ArgumentError(
                f"its initial_state is the list [{', '.join(self.states)}], but has {len(states)} item(s)"
            )
        for state in states:
            if not compatible(state.shape, (None, self.units)) and state.shape != (self.units,):
                raise ShapeError(
                    f"an initial state is [n, {self.units}], as it has that many units, not {show(state.shape)}"
                )
        return tuple(ops.broadcast_to(state, shape) for state in states)

    def _kept(self, x: Node, width: int, rate: float, training: Any, draw: int) -> Node | None:
        """The factors by which dropout multiplies each sequence's values, if it does."""
        if not rate or not (is_node(training) or training):
            return None
        dropout = Dropout(rate, seed=None if self.seed is None else self.seed + draw)
        return dropout.call(ops.ones([length(x, 0), width], x.dtype), training)

    def _output(self, h: Node, mask: Node | None, starts_at_zero: bool) -> Node:
        """From h at every step. Until a step counts the output is 0, whatever the state."""
        if not self.return_sequences:
            last = last_state(h)
            return last if mask is None or starts_at_zero else ops.where(ops.reduce_any(mask, 1, True), last, 0)
        sequences = _swapped(h[::-1] if self.go_backwards else h)
        if mask is None:
            return sequences
        mask = mask[:, ::-1] if self.go_backwards else mask
        if not starts_at_zero:
            sequences = ops.where(ops.cumsum(ops.cast(mask, int), 1)[..., None] > 0, sequences, 0)
        return with_mask(sequences, mask)


def _swapped(x: Node) -> Node:
    """[n, steps, width] as [steps, n, width], and back."""
    return ops.transpose(x, [1, 0, 2])


def at_each_step(call: Call) -> dict[str, Node]:
    """For a call of a recurrent layer, its gates and states by name: each [n, steps, units], in the input's order."""
    inside = topological_order(call.output, lambda node: node.inputs if node not in call.inputs else ())
    scan = next(node for node in inside if node.op is loop and node.scope == call.scope)
    body = scan.attrs["body"]
    gates = {name: next(node for node in body.nodes if node.label == name) for name in call.layer.gates}
    states = dict(zip(call.layer.states, body.results, strict=True))
    return {name: _swapped(values_of(scan, node)) for name, node in (gates | states).items()}
