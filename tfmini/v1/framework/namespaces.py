"""Dotted names such as `tf.contrib.layers`, and what happens to a name that this layer lacks."""

import re
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from tfmini.errors import UnsupportedError

_OUT_OF_SCOPE = {
    "Keras": r"\.keras\b",
    "estimators": r"estimator|feature_column|\.learn\b|tensor_forest|factorization|boosted_trees",
    "queues": r"queue|reader|coordinator|input_producer|\.(shuffle_)?batch(_join)?$",
    "clusters": r"cluster|\.server|replica|distribute|supervisor|monitored|hook|\.tpu",
    "eager execution": r"eager|gradienttape|\.function$|v2_behavior",
}


class MissingNameError(UnsupportedError, AttributeError):
    """A program asked for a part of TensorFlow that this layer does not have."""


def why_missing(name: str) -> str:
    topic = next((topic for topic, pattern in _OUT_OF_SCOPE.items() if re.search(pattern, name.lower())), None)
    if topic:
        return f"{name} is out of scope: tfmini.v1 has no {topic}"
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


def tree(dotted: str, content: Any) -> Any:
    """Nested dicts as namespaces inside each other."""
    if not isinstance(content, dict):
        return content
    return namespace(dotted, **{name: tree(f"{dotted}.{name}", part) for name, part in content.items()})
