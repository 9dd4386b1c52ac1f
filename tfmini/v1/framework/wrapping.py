"""Making a TensorFlow function out of one that works on the engine's nodes."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, DTypeError
from tfmini.graph import OPS, Node, Variable, is_node, topological_order
from tfmini.graph.operands import constant_node, holds_nodes
from tfmini.graph.shapes import is_known
from tfmini.ops import cast, reshape
from tfmini.ops.sources import convert
from tfmini.runtime import Session
from tfmini.v1.framework.dtypes import as_array, numpy_dtype
from tfmini.v1.framework.graph import get_default_graph, graph_of
from tfmini.v1.framework.keywords import with_all_keywords

Function = Callable[..., Any]


def tensor_op(kind: str, then: str = "") -> Callable[[Function], Function]:
    """Decorate a function on nodes, so that it takes and gives tensors, `name=` and the older keywords.

    `kind` is the name that TensorFlow gives the result when the program gives none. By position, the name comes where
    the function has a parameter called `name`, or else after its own and those that TensorFlow has `then`.
    """

    def decorate(function: Function) -> Function:
        parameters = list(inspect.signature(function).parameters.values())
        own = [parameter.name for parameter in parameters if parameter.kind < parameter.VAR_POSITIONAL]
        is_open = any(parameter.kind == parameter.VAR_POSITIONAL for parameter in parameters)
        positions = own if is_open or "name" in own else [*own, *then.split(), "name"]
        build, count = with_all_keywords(function), [*own, "name"].index("name")

        @functools.wraps(function)
        def on_tensors(*args: Any, **kwargs: Any) -> Any:
            if count < len(args) <= len(positions) and not is_open:
                args, kwargs = args[:count], dict(zip(positions[count:], args[count:], strict=False)) | kwargs
            if not isinstance(name := kwargs.pop("name", None), str | None):
                raise DTypeError(f"the name of {function.__name__}'s result must be text, not {name!r:.60}")
            return graph_of((*args, *kwargs.values())).apply(kind, name, build, *args, **kwargs)

        on_tensors.positions = positions  # type: ignore[attr-defined]
        return on_tensors

    return decorate


def named_after(engine_op: Function, function: Function) -> Function:
    """The function, with the op's name and the first paragraph of its help. The rest is on the engine's arguments."""
    function.__name__ = function.__qualname__ = getattr(engine_op, "name", None) or engine_op.__name__
    function.__doc__ = (engine_op.__doc__ or "").partition("\n\n")[0]
    return function


def same_as(
    kind: str, engine_op: Function, parameters: str = "x", build: Function | None = None, then: str = ""
) -> Function:
    """A TensorFlow function that is the engine's, or a `build` around it, with other names for its `parameters`."""
    wanted = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in parameters.split()]
    signature = inspect.Signature(wanted)

    def function(*args: Any, **kwargs: Any) -> Any:
        return (build or engine_op)(*(signature.bind(*args, **kwargs).args if kwargs else args))

    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__module__ = sys._getframe(1).f_globals["__name__"]  # for pickle, as in a grid search over activations
    return tensor_op(kind, then)(named_after(engine_op, function))


def node_of(value: Any, dtype: Any = None) -> Node:
    """`value` as a node, by TensorFlow's rules of conversion."""
    if holds_nodes(value):
        return convert(value, None if dtype is None else numpy_dtype(dtype))
    array = as_array(value, dtype)
    return constant_node(get_default_graph(), array, array.dtype)


def cast_to(value: Any, dtype: Any) -> Node:
    """`value` as a node of `dtype`, with a cast only if it has another."""
    node = node_of(value)
    return node if node.dtype == numpy_dtype(dtype) else cast(node, numpy_dtype(dtype))


def scalar(value: Any) -> Any:
    """A setting fed through a placeholder without a shape, marked as one number so that results keep their shapes."""
    return reshape(value, []) if isinstance(value, Node) and value.shape != () else value


def known_value(value: Any) -> Any:
    """`value` in plain numbers, if constants and static shapes settle it, and else None."""
    if not holds_nodes(value):
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    node = convert(value)
    if node.is_constant:
        return node.attrs["value"].tolist()

    def is_static_shape(item: Node) -> bool:
        return item.op is OPS["shape"] and is_known(item.inputs[0].shape)

    needed = topological_order(node, lambda item: () if is_static_shape(item) else item.needs)
    if any(isinstance(item, Variable) or item.is_placeholder or not item.op.pure for item in needed):
        return None
    if any(item.op is OPS["placeholder_with_default"] for item in needed):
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
