"""Making a TensorFlow function out of one that works on the engine's nodes."""

import functools
import inspect
import sys
from collections.abc import Callable, Container, Iterator
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError
from tfmini.graph import Node, Variable, is_node, topological_order
from tfmini.graph.operands import constant_node, holds_nodes
from tfmini.graph.shapes import is_known
from tfmini.ops import cast, reshape
from tfmini.ops.sources import convert
from tfmini.runtime import Session
from tfmini.v1.framework.dtypes import as_array, numpy_dtype
from tfmini.v1.framework.graph import get_default_graph, graph_of
from tfmini.v1.framework.namespaces import refuse_options

Function = Callable[..., Any]

_RENAMED = {
    **dict.fromkeys(["reduction_indices", "dimension", "dim", "squeeze_dims", "concat_dim", "split_dim"], "axis"),
    "keep_dims": "keepdims",
    "targets": "labels",
    "num_split": "num_or_size_splits",
}
# Keywords that only tell TensorFlow how to work, and others that tfmini takes at their usual value alone.
_HINTS = {"use_locking", "validate_indices", "partition_strategy", "optimize", "a_is_sparse", "b_is_sparse"}
_USUAL: dict[str, Any] = {"data_format": "NHWC", "adjoint": False, "conjugate": False}
_USUAL |= dict.fromkeys(["max_norm", "batch_shape", "sampled_values"])


def _keywords(kwargs: dict[str, Any], function: str, known: Container[str]) -> Iterator[tuple[str, Any]]:
    for key, value in kwargs.items():
        if key not in known and key in _USUAL:
            refuse_options(function, **{key: None if value is _USUAL[key] or value == _USUAL[key] else True})
        elif key in known or key not in _HINTS:
            yield key if key in known else _RENAMED.get(key, key), value


def tensor_op(kind: str) -> Callable[[Function], Function]:
    """Decorate a function on nodes, so that it takes and gives tensors, `name=` and the older keywords.

    `kind` is the name that TensorFlow gives the result when the program gives none.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        positions = sum(parameter.kind < parameter.VAR_POSITIONAL for parameter in signature.parameters.values())
        is_open = any(parameter.kind == parameter.VAR_POSITIONAL for parameter in signature.parameters.values())

        @functools.wraps(function)
        def spelling(*args: Any, name: str | None = None, **kwargs: Any) -> Any:
            if len(args) == positions + 1 and not is_open and isinstance(args[-1], str | None):
                args, name = args[:-1], args[-1]
            kwargs = dict(_keywords(kwargs, function.__name__, signature.parameters))
            return graph_of((*args, *kwargs.values())).apply(kind, name, function, *args, **kwargs)

        return spelling

    return decorate


def same_as(kind: str, engine_op: Function, parameters: str = "x") -> Function:
    """The spelling of an op that differs from the engine's only in what its `parameters` are called."""
    wanted = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in parameters.split()]
    signature = inspect.Signature(wanted)

    def function(*args: Any, **kwargs: Any) -> Any:
        return engine_op(*(signature.bind(*args, **kwargs).args if kwargs else args))

    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__name__ = function.__qualname__ = getattr(engine_op, "name", None) or engine_op.__name__
    function.__doc__ = engine_op.__doc__
    function.__module__ = sys._getframe(1).f_globals["__name__"]  # for pickle, as in a grid search over activations
    return tensor_op(kind)(function)


def node_of(value: Any, dtype: Any = None) -> Node:
    """`value` as a node, by TensorFlow's rules of conversion."""
    if holds_nodes(value):
        return convert(value, None if dtype is None else numpy_dtype(dtype))
    array = as_array(value, dtype)
    return constant_node(get_default_graph(), array, array.dtype)


def cast_like(value: Any, other: Node) -> Node:
    """`value` as a node of the other's dtype."""
    node = node_of(value)
    return node if node.dtype == other.dtype else cast(node, other.dtype)


def scalar(value: Any) -> Any:
    """A setting fed through a placeholder without a shape, marked as one number so that results keep their shapes."""
    return reshape(value, []) if isinstance(value, Node) and value.shape != () else value


def known_value(value: Any) -> Any:
    """`value` in plain numbers, if constants and static shapes settle it, and else None."""
    if not holds_nodes(value):
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    node = convert(value)
    if node.op.key == "constant":
        return node.attrs["value"].tolist()

    def is_static_shape(item: Node) -> bool:
        return item.op.key == "shape" and is_known(item.inputs[0].shape)

    needed = topological_order(node, lambda item: () if is_static_shape(item) else item.needs)
    if any(isinstance(item, Variable) or item.op.key.startswith("placeholder") for item in needed):
        return None
    sizes = {item: item.inputs[0].shape for item in needed if is_static_shape(item)}
    return np.asarray(Session(node.graph, tier="interpreter").run(node, sizes)).tolist()


def fixed(value: Any, what: str = "axis") -> Any:
    """An argument that TensorFlow takes as a tensor, but the engine as a number."""
    known = known_value(value)
    if known is None and value is not None:
        raise ArgumentError(f"the {what} must be known before the run: a number or a constant, not {value}")
    return known


def sizes_of(shape: Any) -> Any:
    """A shape argument for the engine: whole numbers, with nodes for those that only the run settles."""
    known = known_value(shape)
    if known is not None:
        sizes = known if isinstance(known, list | tuple) else [known]
        return [int(size) if isinstance(size, float) and size.is_integer() else size for size in sizes]
    return [shape] if is_node(shape) and shape.shape == () else shape
