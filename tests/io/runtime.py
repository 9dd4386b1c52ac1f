"""ONNX Runtime, which has no wheel for the newest Python. A test is skipped where it first needs it."""

import pytest


def inference_session(model):
    """For a path, or a model's bytes."""
    onnxruntime = pytest.importorskip("onnxruntime")
    onnxruntime.set_default_logger_severity(4)
    return onnxruntime.InferenceSession(model)
