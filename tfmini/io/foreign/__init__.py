"""Other libraries' models: drawing any of them, and importing those that tfmini's layers can compute.

All libraries meet in one form, the trace. So there is one reader for each, and all else is written once:

    model ── reader ──> trace ──┬── blocks ───────> an Architecture, for pictures and summaries
                                └── translating ──> a Network, which is checked against the model

In reading order:

trace               a DAG of steps, in no library's terms
source, readers/    what is asked of each library's reader, and the readers
sizes               tracing twice, to tell the batch and open lengths from other numbers
tidying, formulas   finding dense layers and formulas among plain steps
blocks              from a trace to an Architecture
translating/        from a trace to a Network

A library is imported only when one of its objects or files is already in hand.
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
from tfmini.io.foreign.readers.borrowing import keeping_random_state
from tfmini.io.foreign.source import Source, refusal
from tfmini.train.predictor import Predictor

# Keras comes first: on the PyTorch back end, its models are modules too.
_LIBRARIES = ("keras", "torch", "sklearn", "onnx")
_FILES = {".keras": "keras", ".onnx": "onnx"}


def library_of(model: Any) -> str | None:
    """The library that a model or a file is from, if tfmini reads that one's."""
    if isinstance(model, str | os.PathLike):
        return _FILES.get(os.path.splitext(model)[1].lower())
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next((package for package in _LIBRARIES if package in packages), None)


def read_model(model: Any, example: Any = None) -> Predictor:
    """The network in a scikit-learn, Keras or PyTorch model, or in an ONNX model or file.

    It is checked against the source on probe inputs. The source is left as it was.
    """
    from tfmini.io.foreign.sizes import Capture, capture, with_open_lengths
    from tfmini.io.foreign.translating.agreement import check_agreement
    from tfmini.io.foreign.translating.translation import Translation, translate

    def checked(found: Capture) -> Translation:
        check_agreement(translation := translate(found.trace, source.title), source, found)
        return translation

    try:
        with _reading(model) as source:
            if own := source.own_network():
                return own
            source.prepare_import()
            found, translation = capture(source, example), None
            if not (found.is_guessed and source.declared) and (wider := with_open_lengths(source, found)):
                with suppress(Error):  # some step needs the example's own length
                    translation = checked(wider)
            translation = translation or checked(found)
    except UnsupportedError as error:
        hint = "" if library_of(model) == "sklearn" else "; tf.draw.layers and tf.summary can still show the model"
        raise UnsupportedError(f"{error}{hint}") from error.__cause__
    for note in translation.warnings:
        warnings.warn(note, stacklevel=3)
    return translation.predictor


def read_blocks(model: Any, example: Any = None) -> Architecture | Predictor:
    """What a model is made of, also where tfmini cannot compute it. No weights are copied, but from its own exports."""
    from tfmini.io.foreign.blocks import architecture_of
    from tfmini.io.foreign.sizes import capture

    with _reading(model) as source:
        return source.own_network() or architecture_of(capture(source, example).trace)


@contextmanager
def _reading(model: Any) -> Iterator[Source]:
    """The model as a Source. After the block it is as it was, and whatever it raised has become one of our errors."""
    is_path = isinstance(model, str | os.PathLike)
    if (library := library_of(model) or ("onnx" if is_path else None)) is None:
        raise ArgumentError(
            f"cannot read a network from this {type(model).__name__}; "
            "tfmini reads models from scikit-learn, Keras 3 and PyTorch, and .keras and ONNX files"
        )
    title = repr(os.fspath(model)) if is_path else f"this {type(model).__name__}"
    try:
        with keeping_random_state(), np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            source = importlib.import_module(f"{__name__}.readers.{library}_source").source_for(model)
            source.title = title
            with source.borrowed():
                yield source
    except Error:
        raise
    except Exception as error:  # the source is another's code, and may fail in any way
        raise refusal(title, f"reading it fails with {type(error).__name__}: {error!s:.300}") from error
