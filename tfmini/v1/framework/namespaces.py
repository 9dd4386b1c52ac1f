"""Dotted names such as `tf.contrib.layers`, and what happens when a program asks for one that is not there."""

import re
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from tfmini.errors import UnsupportedError

_OUT_OF_SCOPE = {
    "Keras": r"\.keras\b",
    "recurrent cells": r"rnn|lstm|gru|seq2seq|ctc_",
    "convolutions": r"conv(\dd|olution|_)|pool|lrn$|local_response",
    "estimators": r"estimator|feature_column|\.learn\b|tensor_forest|factorization",
    "tf.data": r"\.data\b",
    "queues": r"queue|reader|coordinator|input_producer|\.(shuffle_)?batch(_join)?$|python_io|decode_csv|\bparse_",
    "clusters": r"cluster|\.server|replica|distribute|supervisor|monitored|hook|\.tpu",
    "eager execution": r"eager|gradienttape|\.function$|v2_behavior",
}


class MissingNameError(UnsupportedError, AttributeError):
    """A program asked for a part of TensorFlow that this layer does not have."""


def why_missing(name: str) -> str:
    topic = next((topic for topic, pattern in _OUT_OF_SCOPE.items() if re.search(pattern, name.lower())), None)
    if topic:
        return f"{name} is out of scope: tfmini.v1 covers dense networks, and not {topic}"
    return f"{name} is not among the TensorFlow 1 names that tfmini.v1 covers"


def missing(prefix: str) -> Callable[[str], NoReturn]:
    """The `__getattr__` of the module that programs call `prefix`."""

    def refuse(name: str) -> NoReturn:
        raise MissingNameError(why_missing(f"{prefix}.{name}"))

    return refuse


def namespace(dotted: str, /, *members: Any, **renamed: Any) -> ModuleType:
    """A module that only gathers names from elsewhere."""
    module = ModuleType(dotted)
    vars(module).update({member.__name__: member for member in members}, **renamed, __getattr__=missing(dotted))
    return module


def refuse_options(subject: str, **options: Any) -> None:
    """An option that would change the result is never ignored."""
    for option, value in options.items():
        if value is not None:
            raise UnsupportedError(f"tfmini.v1's {subject} does not take `{option}`")
