"""An Op is a kind of computation, declared once. Calling it checks shapes and dtypes, and adds a node to the graph."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, DTypeError, Error, GraphError
from tfmini.graph.dtypes import FLOAT, Kind, bool_, float32, to_array
from tfmini.graph.graph import Graph, building, current_context, get_default_graph
from tfmini.graph.node import OPS, Node, Variable, as_node, is_node
from tfmini.graph.origin import caller, located
from tfmini.graph.shapes import Shape, broadcast, refuse_vector_against_column

__all__ = ["OPS", "Op", "op"]
Rule = Callable[..., Any]


class Op:
    """A declared op; see `op`."""

    def __init__(
        self,
        forward: Rule,
        *,
        gradient: Rule | Sequence[Rule | None] | None = None,
        shape: Callable[..., Shape] = broadcast,
        takes: Kind | Sequence[Kind] = FLOAT,
        returns: np.dtype | Callable[..., np.dtype] | None = None,
        notation: str | None = None,
        family: str = "function",
        writes: bool = False,
    ) -> None:
        self.forward, self.gradient, self.shape, self.returns = forward, gradient, shape, returns
        self.takes = (takes,) if isinstance(takes, Kind) else tuple(takes)
        self.notation, self.family, self.writes = notation, family, writes
        self.elementwise = shape is broadcast
        self.name = forward.__name__.strip("_")
        self.__doc__ = forward.__doc__
        self.__signature__ = inspect.signature(forward)
        spec = inspect.getfullargspec(forward)
        self._most_inputs, self._attr_names = (
            sys.maxsize if spec.varargs else len(spec.args),
            [*spec.kwonlyargs, "name"],
        )
        self.defaults = forward.__kwdefaults__ or {}
        self.built_in = (forward.__module__ or "").startswith("tfmini.")
        # A student's own `sigmoid` must not replace the engine's.
        self.key = self.name if self.built_in else f"user.{self.name}"
        self._checked_calls: set[tuple[Any, ...]] = set()
        OPS[self.key] = self

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __call__(self, *arguments: Any, name: str | None = None, **attrs: Any) -> Node:
        if len(arguments) > self._most_inputs:  # attributes may follow the inputs by position: softmax(z, 0)
            extra = dict(zip(self._attr_names, arguments[self._most_inputs :], strict=False))
            if len(arguments) == self._most_inputs + len(extra) and not any(map(is_node, extra.values())):
                return self(*arguments[: self._most_inputs], **{"name": name} | extra, **attrs)
        attrs = self.defaults | attrs
        inputs: Sequence[Node] = ()
        try:
            self._check_call(arguments, attrs)
            inputs = arguments if all(isinstance(item, Node) for item in arguments) else self._as_nodes(arguments)
            if self.writes and not isinstance(inputs[0], Variable):
                raise GraphError(f"{inputs[0].name!r} is not a variable; tf.var makes one")
            graph = inputs[0].graph if inputs else get_default_graph()
            dtype = self._result_dtype(inputs, graph, attrs)
            shapes = [node.shape for node in inputs]
            shape = self.shape(*shapes, **attrs)
            if self.pairs_elements(shapes, current_context().forward) and graph.refuses_vector_against_column:
                refuse_vector_against_column(*shapes)
        except Error as error:
            subject = self.name if name is None else f"{self.name} {name!r}"
            raise located(error, subject, caller(), inputs or filter(is_node, arguments)) from None
        return Node(graph, self, tuple(inputs), attrs, shape, dtype, name)

    def pairs_elements(self, shapes: Sequence[Shape], forward: Node | None) -> bool:
        """Whether this is a user's elementwise op on unlike shapes; gradients broadcast on purpose."""
        return self.elementwise and len(shapes) > 1 and forward is None and sum(map(bool, set(shapes))) > 1

    def _kind(self, position: int) -> Kind:
        return self.takes[position] if position < len(self.takes) else self.takes[-1]

    def _check_call(self, arguments: tuple[Any, ...], attrs: dict[str, Any]) -> None:
        if (call := (len(arguments), *attrs)) not in self._checked_calls:
            try:
                self.__signature__.bind(*arguments, **attrs)
            except TypeError as error:
                raise ArgumentError(str(error)) from None
            self._checked_calls.add(call)

    def _as_nodes(self, arguments: tuple[Any, ...]) -> list[Node]:
        """Plain numbers, lists and arrays become constants, of the dtype of the nodes beside them."""
        items = [_node_if_any(item) for item in arguments]
        graph = next((item.graph for item in items if isinstance(item, Node)), None) or get_default_graph()
        dtype = self._shared_dtype([item for position, item in enumerate(items) if self._kind(position).shared])
        return [
            item if isinstance(item, Node) else constant_node(graph, item, dtype if self._kind(at).shared else None)
            for at, item in enumerate(items)
        ]

    def _shared_dtype(self, items: list[Any]) -> np.dtype | None:
        for item in items:
            if isinstance(item, Node):
                return item.dtype
        dtypes = [to_array(item).dtype for item in items]
        floats = [dtype for dtype in dtypes if dtype.kind == "f"]
        if floats or FLOAT in self.takes:
            return np.result_type(*floats) if floats else float32
        return np.result_type(*dtypes) if dtypes else None

    def _result_dtype(self, inputs: Sequence[Node], graph: Graph, attrs: dict[str, Any]) -> np.dtype:
        shared = None
        for position, node in enumerate(inputs):
            kind = self._kind(position)
            if node.graph is not graph:
                raise GraphError("its inputs belong to different graphs")
            if node.dtype.kind not in kind.codes:
                raise DTypeError(f"it takes {kind.words}, but {node.name!r} is {node.dtype}; convert it with tf.cast")
            if kind.shared:
                if shared is not None and node.dtype != shared:
                    raise DTypeError(f"cannot mix {shared} and {node.dtype}; convert one of them with tf.cast")
                shared = node.dtype
        if self.returns is None:
            return bool_ if shared is None else shared
        return self.returns if isinstance(self.returns, np.dtype) else self.returns(shared, **attrs)


def op(**declaration: Any) -> Callable[[Rule], Op]:
    """Declare an op, by decorating its forward computation in plain NumPy.

    >>> @tf.op(gradient=lambda grad, out, x: grad * 3 * x * x)
    ... def cube(x):
    ...     return x**3

    Inputs come by position, attributes by keyword. The forward must depend on them alone, and not change them.

    gradient: `rule(grad, out, *inputs, **attrs)` builds an input's gradient from the output's, as more graph.
        For several inputs give a list of rules (None for an input without one), or one rule that returns a list.
    shape:    `rule(*shapes, **attrs)` gives the result's shape. Without it, the op is elementwise and broadcasts.
    takes:    the `Kind` of each input, the last one repeating; floats by default.
    returns:  the result's dtype, or `rule(input dtype, **attrs)`; that of the inputs by default.
    notation: the op in LaTeX, with #1, #2, ... for its inputs.
    family:   picks its colour in pictures.
    writes:   its result becomes the new value of its first input, a variable.
    """
    return lambda forward: Op(forward, **declaration)


def constant_node(graph: Graph, value: Any, dtype: np.dtype | None = None, name: str | None = None) -> Node:
    is_plain = type(value) in (int, float) and dtype is not None and dtype.kind == "f"
    array = np.array(value, dtype) if is_plain else to_array(value, dtype).copy()
    array.setflags(write=False)
    return Node(graph, OPS["constant"], (), {"value": array}, array.shape, array.dtype, name)


def _node_if_any(value: Any) -> Any:
    """The node that `value` stands for, a list with nodes in it stacked into one, or else `value` itself."""
    if is_node(value):
        return as_node(value)
    if isinstance(value, list | tuple) and holds_nodes(value):
        with building(controls=()):
            return OPS["stack"](*value)
    return value


def holds_nodes(value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return is_node(value)
    return not set(map(type, value)) <= {int, float} and any(map(holds_nodes, value))
