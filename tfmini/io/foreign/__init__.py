"""Reading other libraries' models. A library is imported only when one of its objects is already in hand."""

import importlib
import os
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.io.blueprint import Blueprint

_READERS = {"keras": "from_keras", "torch": "from_torch", "sklearn": "from_sklearn", "onnx": "from_onnx"}


def read_blueprint(model: Any) -> Blueprint:
    """The dense network in a scikit-learn, Keras or PyTorch model, or in an ONNX model or file."""
    is_path = isinstance(model, str | os.PathLike)
    packages = {"onnx"} if is_path else {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    for package, reader in _READERS.items():  # Keras first: on the PyTorch back end, its models are modules too
        if package in packages:
            return importlib.import_module(f"{__name__}.{reader}").read(model)
    raise ArgumentError(
        f"cannot read a network from this {type(model).__name__}; "
        "tfmini reads models from scikit-learn, Keras 3 and PyTorch, and ONNX files"
    )


def library_class(item: Any, package: str, *methods: str) -> str | None:
    """The name of the library's class that `item` behaves as; None if a user's subclass replaces one of `methods`."""
    for kind in type(item).__mro__:
        if kind.__module__.partition(".")[0] == package:
            return kind.__name__
        if any(method in vars(kind) for method in methods):
            break
    return None
