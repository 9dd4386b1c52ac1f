"""The walk from nodes to a checked ONNX model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfmini.autodiff.rewrites import stabilise
from tfmini.errors import UnsupportedError
from tfmini.graph import Node, Variable, topological_order
from tfmini.graph.dtypes import float32, float64
from tfmini.graph.shapes import Shape
from tfmini.io.onnx_export import arrays, elementwise
from tfmini.io.onnx_export.program import Program, Value, onnx
from tfmini.runtime import Session
from tfmini.train.scalers import Scaler

OPSET, IR_VERSION = 18, 8
FORMS = elementwise.FORMS | arrays.FORMS


class Export:
    """Variables take their values from `session`, `feeds` are fixed for good, and inputs pass through `scaler`."""

    def __init__(self, session: Session, feeds: dict[Node, Any], scaler: Scaler | None = None) -> None:
        self.session, self.feeds, self.scaler = session, feeds, scaler
        self.program, self.inputs = Program(), list[Any]()

    def finished(self, outputs: list[tuple[str, Node]]) -> Any:
        """The checked model. It holds the stable formulas that tfmini itself would run."""
        # An input keeps its name if it is an output too.
        names = [self.program.unique_name(name + "_output" * (node.op.key == "placeholder")) for name, node in outputs]
        values = self._values([node for _, node in outputs])
        results = []
        for name, (_, node) in zip(names, outputs, strict=True):
            self.program.nodes.append(onnx.helper.make_node("Identity", [values[node].name], [name], name))
            results.append(_declared(name, node, node.shape, node.dtype))
        graph = onnx.helper.make_graph(self.program.nodes, "tfmini", self.inputs, results, self.program.initializers)
        opsets = [onnx.helper.make_opsetid("", OPSET)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="tfmini")
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            raise UnsupportedError(f"ONNX does not accept this graph: {error}") from None
        return model

    def _values(self, outputs: list[Node]) -> dict[Node, Value]:
        twins = stabilise(outputs, keep=set(self.feeds))
        keep_all: set[Node] = set()

        def needs(node: Node) -> Sequence[Node]:
            if node in self.feeds or node.op.family == "random":
                return ()
            if self._keeps_all(node):
                keep_all.add(node)
                return node.inputs[0].inputs[1:]
            writes = [one for one in topological_order(node.context.controls) if one.op.writes]
            return [twins[node]] if node in twins else [*node.inputs, *writes]

        order = topological_order(outputs, needs)
        stored = [node for node in order if node in self.feeds or isinstance(node, Variable)]
        fixed = self.session.evaluate(stored, self.feeds)
        values: dict[Node, Value] = {}
        for node in order:
            self.program.subject = node.name
            if node in fixed or node.op.key == "constant":
                value = self.program.constant(
                    np.asarray(fixed[node] if node in fixed else node.attrs["value"]), node.name
                )
            elif node.op.key == "placeholder":
                value = self._input(node)
            elif node in keep_all:
                draw = node.inputs[0]
                sizes = [values[source] for source in draw.inputs[1:]]
                value = FORMS["broadcast_to"](
                    self.program, self.program.constant(np.array(True)), *sizes, shape=draw.shape
                )
            else:
                value = values[twins[node]] if node in twins else self._applied(node, values)
            values[node] = Value(self.program, value.to(node.dtype).name, node.dtype, node.shape)
        return values

    def _keeps_all(self, node: Node) -> bool:
        """Whether this is the test of a dropout that is switched off: every random number passes it."""
        if node.op.key != "greater_equal" or node.inputs[0].op.key != "random_uniform" or node.inputs[1].shape != ():
            return False
        draw, rate = node.inputs
        behind = topological_order(rate, lambda one: () if one in self.feeds else one.needs)
        if any(one.op.family in ("placeholder", "random") and one not in self.feeds for one in behind):
            return False
        return bool(self.session.evaluate(rate, self.feeds)[rate] <= draw.attrs["minval"])

    def _input(self, node: Node) -> Value:
        dtype = float64 if self.scaler and _needs_float64(self.scaler) else node.dtype
        value = Value(self.program, self.program.unique_name(node.name), dtype)
        shape = node.shape and tuple(
            f"{value.name}_{axis}" if dim is None else dim for axis, dim in enumerate(node.shape)
        )
        self.inputs.append(_declared(value.name, node, shape, dtype))
        if self.scaler is None:
            return value
        offset, spread = (
            self.program.constant(getattr(self.scaler, part), f"scaler/{part}") for part in ("offset", "spread")
        )
        return (value.to(float64) - offset) / spread

    def _applied(self, node: Node, values: dict[Node, Value]) -> Value:
        try:
            if node.op.key not in FORMS:
                mend = "; for dropout, switch it off in feed_dict" * (node.op.key == "random_uniform")
                raise UnsupportedError(f"its op, {node.op.name}, has no ONNX form{mend}")
            return FORMS[node.op.key](self.program, *(values[source] for source in node.inputs), **node.attrs)
        except UnsupportedError as error:
            raise UnsupportedError(f"cannot export {node}: {error}\n  at {node.origin}") from None


@np.errstate(all="ignore")
def _needs_float64(scaler: Scaler) -> bool:
    """Whether float32 would blur the inputs before they are scaled, as it does timestamps."""
    spread = np.abs(scaler.spread)
    return not (np.spacing((np.abs(scaler.offset) + spread).astype(float32)) < spread / 1000).all()


def _declared(name: str, node: Node, shape: Shape, dtype: np.dtype) -> Any:
    if shape is None:
        raise UnsupportedError(
            f"ONNX must know how many dimensions {node} has; give the placeholders shapes, such as [None, 3]"
        )
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(dtype), shape)
