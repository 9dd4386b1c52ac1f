"""Two recurrent layers that read one sequence from either end, so that each step's output knows all of it."""

from collections.abc import Callable
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.graph import Node
from tfmini.layers.layer import Layer
from tfmini.layers.masks import as_mask, with_mask
from tfmini.layers.recurrent import Recurrent

_MERGES: dict[str | None, Callable[[Node, Node], list[Node]]] = {
    "concat": lambda a, b: [ops.concat([a, b], -1)],
    "sum": lambda a, b: [a + b],
    "mul": lambda a, b: [a * b],
    "ave": lambda a, b: [(a + b) / 2],
    None: lambda a, b: [a, b],
}


class Bidirectional(Layer):
    """Runs `layer` forwards and a twin backwards, and merges their outputs: `Bidirectional(LSTM(8))` gives 16 values.

    `merge_mode` is "concat", "sum", "mul", "ave", or None for a list of both. Parameters and states are those of the
    forward layer, and then those of the backward one. At padded steps, a sequence of outputs is 0.
    """

    def __init__(
        self, layer: Recurrent, merge_mode: str | None = "concat", *, backward_layer: Any = None, **common: Any
    ) -> None:
        super().__init__(**common)
        if not isinstance(layer, Recurrent) or layer.go_backwards:
            raise ArgumentError(f"Bidirectional takes a recurrent layer that goes forwards, not {layer!r:.80}")
        if merge_mode not in list(_MERGES):
            raise ArgumentError.unknown("merge_mode", merge_mode, map(str, _MERGES))
        if backward_layer is None:
            settings: dict[str, Any] = {"go_backwards": True, "name": f"backward_{layer.name or layer.kind}"}
            backward_layer = type(layer)(**layer.settings | settings, trainable=layer.trainable)
        wanted = {"go_backwards": True, "return_sequences": layer.return_sequences, "return_state": layer.return_state}
        if any(getattr(backward_layer, key, None) != value for key, value in wanted.items()):
            raise ArgumentError(f"backward_layer must be a recurrent layer with the settings {wanted}")
        self.layer, self.backward_layer, self.merge_mode = layer, backward_layer, merge_mode

    @property
    def return_sequences(self) -> bool:
        return self.layer.return_sequences

    def call(self, x: Node, initial_state: Any = None, mask: Any = None) -> Any:
        count = len(self.layer.states)
        if initial_state is not None and not isinstance(initial_state, list | tuple):
            raise ArgumentError("its initial_state is a list: the forward layer's states, then the backward one's")
        starts = (None, None) if initial_state is None else (initial_state[:count], initial_state[count:])
        outputs, states = list[Node](), list[Node]()
        for layer, start in zip((self.layer, self.backward_layer), starts, strict=True):
            result = layer(x, initial_state=start, mask=mask)
            output, *last = result if layer.return_state else [result]
            if layer.return_sequences:
                output = output[:, ::-1] if layer.go_backwards else output
                if mask is not None:
                    mask = as_mask(mask, x)
                    output = with_mask(ops.where(mask[..., None], output, 0), mask)
            outputs.append(output)
            states += last
        results = _MERGES[self.merge_mode](*outputs) + states
        return results if len(results) > 1 else results[0]

    def fix_settings(self, output: Node) -> None:
        self.layer.fix_settings(output)
        self.backward_layer.fix_settings(output)
