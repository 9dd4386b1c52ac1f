"""Dotted names such as `tf.contrib.layers`, and what happens to a name or a keyword that this layer lacks."""

import functools
import inspect
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn, TypeVar, cast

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
_RENAMED = dict.fromkeys(["reduction_indices", "dimension", "dim", "squeeze_dims", "concat_dim", "split_dim"], "axis")
_RENAMED |= {"keep_dims": "keepdims", "targets": "labels", "num_split": "num_or_size_splits", "delta": "value"}
# Keywords that only tell TensorFlow how to work, and so cannot change a result.
_HINTS = {"use_locking", "validate_indices", "partition_strategy", "optimize", "a_is_sparse", "b_is_sparse"}
_HINTS |= {"parallel_iterations", "swap_memory", "infer_shape", "read_value"}
_HINTS |= {"write_version", "save_relative_paths", "restore_sequentially", "filename"}
# Keywords that this layer takes at their default value alone.
_DEFAULTS: dict[str, Any] = {"data_format": "NHWC", "adjoint": False, "conjugate": False, "batch_dims": 0}
_DEFAULTS |= dict.fromkeys(["max_norm", "batch_shape", "import_scope"])
_Function = TypeVar("_Function", bound=Callable[..., Any])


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


def with_all_keywords(function: _Function) -> _Function:
    """Let a function also take TensorFlow's older keywords, its hints, and the defaults of options that it lacks."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        for key in [key for key in kwargs if key not in known]:
            value = kwargs.pop(key)
            if key in _DEFAULTS:
                refuse_options(function.__qualname__, **{key: None if value == _DEFAULTS[key] else True})
            elif key not in _HINTS:
                kwargs[_RENAMED.get(key, key)] = value
        return function(*args, **kwargs)

    return cast(_Function, call)
