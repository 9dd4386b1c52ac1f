"""Feeds as TensorFlow reads them, where the engine is stricter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tfmini.errors import DTypeError
from tfmini.graph import Node, is_node
from tfmini.graph.dtypes import text
from tfmini.v1.errors import InvalidArgumentError


def unnested(feed_dict: Mapping[Any, Any]) -> dict[Any, Any]:
    """A key may be a tuple of tensors, such as the state of a cell, with a value for each."""
    feeds: dict[Any, Any] = {}
    for key, value in feed_dict.items():
        if isinstance(key, tuple) and len(key) != len(value):
            raise InvalidArgumentError(f"{len(value)} values cannot feed the {len(key)} parts of {key!r:.200}")
        feeds |= unnested(dict(zip(key, value, strict=True))) if isinstance(key, tuple) else {key: value}
    return feeds


def as_numbers(value: Any, node: Node) -> np.ndarray | None:
    """What NumPy makes of a value in the node's dtype: it reads text, drops fractions and wraps large integers."""
    if is_node(value) or node.dtype == text:
        return None
    if np.asarray(value).dtype.kind not in "fiub":
        for item in np.asarray(value, object).flat:
            try:
                (float if node.dtype.kind == "f" else int)(item)
            except (TypeError, ValueError):
                raise DTypeError(f"the feed for {node}: expected {node.dtype}, but found {item!r:.60}") from None
    try:
        with np.errstate(invalid="raise"):
            return np.asarray(value, node.dtype)
    except (ArithmeticError, ValueError):  # no integer stands for NaN
        return None
