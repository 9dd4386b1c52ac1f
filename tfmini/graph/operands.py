"""What users pass to an op (nodes, numbers, lists, arrays), turned into nodes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfmini.errors import DTypeError
from tfmini.graph.dtypes import FLOAT, Kind, float32, to_array
from tfmini.graph.graph import Graph, building, get_default_graph
from tfmini.graph.mistakes import GradientList
from tfmini.graph.node import OPS, Node

_PLAIN = (int, float)
_AS_IT_IS = (Node, *_PLAIN)


def is_node(value: Any) -> bool:
    """Whether `value` is a node, or stands for one by having a `__node__` attribute, as v1's tensors do."""
    return isinstance(value, Node) or hasattr(type(value), "__node__")


def as_node(value: Any) -> Node:
    """The node that `value` is or stands for."""
    if not is_node(value):
        cause = ". tf.gradients gives None for an x that no gradient reaches" * (value is None)
        raise DTypeError(f"expected a node, but got {value!r:.60}{cause}")
    return value if isinstance(value, Node) else value.__node__


def as_nodes(outputs: Node | Iterable[Node] | Graph) -> list[Node]:
    """One node, several, or a whole graph, as a list."""
    if is_node(outputs) or not isinstance(outputs, Iterable):
        return [as_node(outputs)]
    return [as_node(output) for output in outputs]


def as_inputs(arguments: Sequence[Any], kinds: Sequence[Kind]) -> tuple[Node, ...]:
    """Plain values become constants, of the dtype of the nodes beside them."""
    if {Node}.issuperset(map(type, arguments)):  # the usual case
        return tuple(arguments)
    items: list[Any] = [item if isinstance(item, _AS_IT_IS) else _node_if_any(item) for item in arguments]
    graph = dtype = None
    for argument, item, kind in zip(arguments, items, kinds, strict=True):
        if type(argument) is GradientList and sum(one.shared for one in kinds) > 1:  # as in `w - gradients`
            argument.refuse()
        if isinstance(item, Node):
            graph = item.graph
            if kind.shared and dtype is None:
                dtype = item.dtype
    if dtype is None:
        dtype = _dtype_for([item for item, kind in zip(items, kinds, strict=True) if kind.shared], FLOAT in kinds)
    for at, item in enumerate(items):
        if not isinstance(item, Node):
            items[at] = constant_node(graph or get_default_graph(), item, dtype if kinds[at].shared else None)
    return tuple(items)


def constant_node(graph: Graph, value: Any, dtype: np.dtype | None = None, name: str | None = None) -> Node:
    is_plain = type(value) in _PLAIN and dtype is not None and dtype.kind == "f"
    array = np.array(value, dtype) if is_plain else to_array(value, dtype).copy()
    array.setflags(write=False)
    return Node(graph, OPS["constant"], (), {"value": array}, array.shape, array.dtype, name)


def holds_nodes(value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return is_node(value)
    return not set(map(type, value)).issubset(_PLAIN) and any(map(holds_nodes, value))


def _dtype_for(values: list[Any], must_be_float: bool) -> np.dtype | None:
    dtypes = [to_array(value).dtype for value in values]
    floats = [dtype for dtype in dtypes if dtype.kind == "f"]
    if floats or must_be_float:
        return np.result_type(*floats) if floats else float32
    return np.result_type(*dtypes) if dtypes else None


def _node_if_any(value: Any) -> Any:
    """The node that `value` stands for, a list with nodes in it stacked into one, or else `value` itself."""
    if is_node(value):
        return as_node(value)
    if isinstance(value, list | tuple) and holds_nodes(value):
        with building(controls=()):
            return OPS["stack"](*value)
    return value
