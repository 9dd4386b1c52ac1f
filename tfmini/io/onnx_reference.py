"""Running an ONNX model with the onnx package's own evaluator, mended where that parts from ONNX Runtime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.extras import require

onnx = require("onnx", "onnx", "Reading an ONNX file")

from onnx.reference import ReferenceEvaluator  # noqa: E402 (a missing package gets its message first)
from onnx.reference.op_run import OpRun  # noqa: E402


def evaluator(model: Any, nodes: Sequence[Any] | None = None) -> Any:
    """What runs the model, or only these nodes of it."""
    whole = model.graph
    graph = whole if nodes is None else onnx.helper.make_graph(nodes, "part", whole.input, [], whole.initializer)
    return ReferenceEvaluator(graph, _opsets(model), new_ops=[Log, LogSoftmax, Softplus, ZipMap])


def node_values(model: Any, node: Any, inputs: Sequence[Array | None]) -> list[Array]:
    """What one of the model's nodes makes of these inputs."""
    feeds = dict(zip(node.input, inputs, strict=True))
    graph = onnx.helper.make_graph([node], "node", [], [])
    return [*map(np.asarray, ReferenceEvaluator(graph, _opsets(model)).run([*node.output], feeds))]


def _opsets(model: Any) -> dict[str, int]:
    return {one.domain: one.version for one in model.opset_import}


class Log(OpRun):
    def _run(self, x: Array) -> tuple[Array]:
        """Below the smallest normal float, a probability has lost its digits. ONNX Runtime's sigmoid gives 0 there."""
        return (np.log(np.where(np.abs(x) < np.finfo(x.dtype).tiny, x.dtype.type(0), x)),)


class LogSoftmax(OpRun):
    def _run(self, x: Array, axis: int = -1) -> tuple[Array]:
        """Older releases take the logarithm of a softmax that has rounded to 0."""
        shifted = x - x.max(axis, keepdims=True)
        return (shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)),)


class Softplus(OpRun):
    def _run(self, x: Array) -> tuple[Array]:
        """The evaluator's own log(1 + exp(x)) overflows."""
        return (np.logaddexp(x, x.dtype.type(0)),)


class ZipMap(OpRun):
    op_domain = "ai.onnx.ml"

    def _run(self, scores: Array, **_: Any) -> tuple[Array]:
        """The evaluator lacks it. It only puts the names of the classes on the scores."""
        return (scores,)
