"""Running an ONNX model with the onnx package's own evaluator, mended where that parts from ONNX Runtime."""

from typing import Any

import numpy as np
from numpy import ndarray as Array
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun


def evaluator(model: Any) -> Any:
    """An object whose `run(names, feeds)` is that of ONNX Runtime."""
    return ReferenceEvaluator(model, new_ops=[Softplus])


class Softplus(OpRun):
    def _run(self, x: Array) -> tuple[Array]:  # type: ignore[override]
        return (np.logaddexp(x, x.dtype.type(0)),)  # log(1 + exp(x)) overflows
