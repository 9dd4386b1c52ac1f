"""Reading other libraries' models. A library is imported only when one of its objects is already in hand."""

import importlib
import os
from typing import Any

from tfmini.errors import ArgumentError, Error
from tfmini.io.foreign.agreement import check_agreement
from tfmini.io.foreign.source import keeping_random_state, refusal
from tfmini.train.predictor import Predictor

_READERS = {"keras": "from_keras", "torch": "from_torch", "sklearn": "from_sklearn", "onnx": "from_onnx"}


def read_model(source: Any) -> Predictor:
    """The dense network in a scikit-learn, Keras or PyTorch model, or in an ONNX model or file.

    It is checked against the source on probe inputs. The source is left as it was.
    """
    is_path = isinstance(source, str | os.PathLike)
    packages = {"onnx"} if is_path else {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    # Keras comes first: on the PyTorch back end, its models are modules too.
    name = next((reader for package, reader in _READERS.items() if package in packages), None)
    if name is None:
        raise ArgumentError(
            f"cannot read a network from this {type(source).__name__}; "
            "tfmini reads models from scikit-learn, Keras 3 and PyTorch, and ONNX files"
        )
    reader = importlib.import_module(f"{__name__}.{name}")
    whole = repr(os.fspath(source)) if is_path else f"this {type(source).__name__}"
    try:
        with keeping_random_state(), reader.reading(source) as (stack, run):
            predictor = stack.predictor(whole)
            check_agreement(predictor, stack.stages, run, whole)
    except Error:
        raise
    except Exception as error:  # the source is another's code, and may fail in any way
        raise refusal(whole, f"reading it fails with {type(error).__name__}: {error!s:.300}") from error
    return predictor
