"""The summary table: layers, shapes and parameter counts."""

import html
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfmini.draw.text import printable
from tfmini.graph import Node, Variable, topological_order
from tfmini.io.chain import as_chain
from tfmini.layers.recognise.flow import value_inputs
from tfmini.layers.recognise.neurons import Neurons

_HEADINGS = ("Layer", "Output", "Activation", "Weights", "Biases", "Parameters")


@dataclass(frozen=True, repr=False)
class Summary:
    """A table that shows itself in Jupyter and prints as text. `parameters` counts shared weights once."""

    rows: list[tuple[str, ...]]
    parameters: int
    trainable: int

    @property
    def _all_rows(self) -> list[tuple[str, ...]]:
        totals = {"Total": self.parameters} | (
            {"Trainable": self.trainable} if self.trainable < self.parameters else {}
        )
        return [_HEADINGS, *self.rows, *((name, "", "", "", "", f"{count:,}") for name, count in totals.items())]

    def __repr__(self) -> str:
        rows = self._all_rows
        *widths, last = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([*map(str.ljust, row, widths), row[-1].rjust(last)]).rstrip() for row in rows]
        rule, end = "-" * len(lines[0]), len(self.rows) + 1
        return "\n".join([lines[0], rule, *lines[1:end], rule, *lines[end:]])

    def _repr_html_(self) -> str:
        def line(row: tuple[str, ...], tag: str) -> str:
            # Jupyter would read the text between two dollar signs of one element as mathematics.
            cells = [html.escape(cell).replace("$", "<span>$</span>") for cell in row]
            sides = ["left"] * (len(row) - 1) + ["right"]
            styled = [
                f'<{tag} style="text-align: {side}">{cell}</{tag}>' for cell, side in zip(cells, sides, strict=True)
            ]
            return f"<tr>{''.join(styled)}</tr>"

        rows, end = self._all_rows, len(self.rows) + 1
        body, foot = "".join(line(row, "td") for row in rows[1:end]), "".join(line(row, "th") for row in rows[end:])
        parts = f"<thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody><tfoot>{foot}</tfoot>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{parts}</table>'


def summary(model: Any) -> Summary:
    """A table of a network's layers, with their shapes and numbers of parameters.

    `model` is anything that `tf.draw.neurons` takes: an output node, a Network, another library's model, or a file.
    """
    found = as_chain(model)
    columns = found.layers[0].columns
    shape = found.layers[0].product.shape
    batch = "n" if shape is None else (shape or (1,))[-1 if columns else 0] or "n"

    def plain_row(name: str, width: int) -> tuple[str, ...]:
        return (
            printable(name).replace("\n", " "),
            _shape((width, batch) if columns else (batch, width)),
            "",
            "",
            "",
            "",
        )

    rows = [plain_row(found.input.label or "input", found.sizes[0])]
    rows += [plain_row(f"{found.scaler.kind} scaling", found.sizes[0])] if found.scaler else []
    counted: dict[Node, int] = {}
    for number, layer in enumerate(found.layers, 1):
        own = _parameters(layer)
        rows += [plain_row(step.kind, layer.fan_in) for step in layer.before]
        named = plain_row("/".join(layer.product.scope) or f"layer {number}", layer.units)[:2]
        bias = "none" if layer.bias is None else _shape(layer.bias.shape)
        count = f"{sum(own.values()):,}" + " (shared)" * (not counted.keys().isdisjoint(own))
        rows += [(*named, layer.activation, _shape(layer.weights.shape), bias, count)]
        rows += [plain_row(step.kind, layer.units) for step in layer.after]
        counted |= own
    trainable = sum(count for node, count in counted.items() if isinstance(node, Variable) and node.trainable)
    return Summary(rows, sum(counted.values()), trainable)


def _parameters(layer: Neurons) -> Mapping[Node, int]:
    """A layer's variables, and any weights and biases that are made without one, with their sizes."""
    nodes: list[Node] = []
    for part in (layer.weights, layer.bias):
        if part is not None:
            nodes += [node for node in topological_order(part, value_inputs) if isinstance(node, Variable)] or [part]
    nodes += [
        node
        for node in topological_order(layer.output, lambda node: () if node is layer.net_input else value_inputs(node))
        if isinstance(node, Variable)
    ]
    return {node: math.prod(dim for dim in node.shape or () if isinstance(dim, int)) for node in nodes}


def _shape(shape: Any) -> str:
    return "?" if shape is None else f"[{' × '.join(map(str, shape))}]" if shape else "scalar"
