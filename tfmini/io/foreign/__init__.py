"""Reading other libraries' models. A library is imported only when one of its objects or files is already in hand.

Each library's reader (from_*.py) gives a trace. `blocks` describes that for pictures and summaries, whatever is in it.
`translation` builds it from tfmini's layers, and `agreement` checks the result against the source.
"""

import importlib
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, Error, UnsupportedError
from tfmini.io.architecture.description import Architecture
from tfmini.io.foreign.source import Source, keeping_random_state, refusal
from tfmini.train.predictor import Predictor

# Keras comes first: on the PyTorch back end, its models are modules too.
_READERS = {"keras": "from_keras", "torch": "from_torch", "sklearn": "from_sklearn", "onnx": "from_onnx"}
_FILES = {".keras": "keras", ".onnx": "onnx"}


def library_of(model: Any) -> str | None:
    """The library that a model or a file is from, if tfmini reads that one's."""
    if isinstance(model, str | os.PathLike):
        return _FILES.get(os.path.splitext(model)[1].lower())
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next((package for package in _READERS if package in packages), None)


def read_model(model: Any, example: Any = None) -> Predictor:
    """The network in a scikit-learn, Keras or PyTorch model, or in an ONNX model or file.

    It is checked against the source on probe inputs. The source is left as it was.
    """
    from tfmini.io.foreign.agreement import check_agreement
    from tfmini.io.foreign.capture import Capture, capture, with_open_lengths
    from tfmini.io.foreign.translation import Translation

    def imported(found: Capture) -> tuple[Predictor, list[str]]:
        translation = Translation(found.trace, source)
        check_agreement(translation, predictor := translation.predictor(), source, found)
        return predictor, translation.warnings

    try:
        with _reading(model) as source:
            if own := source.own_network():
                return own
            source.check_has_weights()
            found, result = capture(source, example), None
            if not (found.is_guessed and source.declared) and (wider := with_open_lengths(source, found)):
                with suppress(Error):  # some step needs the example's own length
                    result = imported(wider)
            predictor, notes = result or imported(found)
    except UnsupportedError as error:
        hint = "; tf.draw.layers and tf.summary can still show the model" * (library_of(model) != "sklearn")
        raise UnsupportedError(f"{error}{hint}") from error.__cause__
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return predictor


def read_blocks(model: Any, example: Any = None) -> Architecture | Predictor:
    """What a model is made of, also where tfmini cannot compute it. No weights are copied, but from its own exports."""
    from tfmini.io.foreign.blocks import architecture_of
    from tfmini.io.foreign.capture import capture

    with _reading(model) as source:
        return source.own_network() or architecture_of(capture(source, example).trace, source.knows_parameters)


@contextmanager
def _reading(model: Any) -> Iterator[Source]:
    is_path = isinstance(model, str | os.PathLike)
    if (library := library_of(model) or ("onnx" if is_path else None)) is None:
        raise ArgumentError(
            f"cannot read a network from this {type(model).__name__}; "
            "tfmini reads models from scikit-learn, Keras 3 and PyTorch, and .keras and ONNX files"
        )
    whole = repr(os.fspath(model)) if is_path else f"this {type(model).__name__}"
    try:
        with keeping_random_state(), np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            source = importlib.import_module(f"{__name__}.{_READERS[library]}").source_for(model)
            source.whole = whole
            with source.borrowed():
                yield source
    except Error:
        raise
    except Exception as error:  # the source is another's code, and may fail in any way
        raise refusal(whole, f"reading it fails with {type(error).__name__}: {error!s:.300}") from error
