"""An Op is a kind of computation, declared once. Calling it checks shapes and dtypes, and adds a node to the graph."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, DTypeError, Error, GraphError
from tfmini.graph.dtypes import FLOAT, Kind, bool_
from tfmini.graph.graph import current_context, get_default_graph
from tfmini.graph.node import OPS, Node, Variable, is_node
from tfmini.graph.operands import as_inputs
from tfmini.graph.origin import caller, located
from tfmini.graph.shapes import Shape, broadcast, refuse_vector_against_column

__all__ = ["OPS", "Op", "op"]
Rule = Callable[..., Any]


@dataclass(eq=False)
class Op:
    """A declared op; see `op`."""

    forward: Rule
    _: KW_ONLY
    gradient: Rule | Sequence[Rule | None] | None = None
    shape: Callable[..., Shape] = broadcast
    takes: Any = FLOAT
    returns: np.dtype | Callable[..., np.dtype] | None = None
    notation: str | None = None
    family: str = "function"
    writes: bool = False
    linear: bool = False
    rearranges: bool = False
    reshapes: bool = False
    selects: bool = False
    masks: bool = False
    pole: bool | None = None
    reduces: bool = False
    activation: bool = False
    random: bool = False
    shape_inputs: Sequence[int] = ()
    hidden: bool = False
    pure: bool | None = None
    onnx: str | None = None

    def __post_init__(self) -> None:
        forward = self.forward
        self.takes = (self.takes,) if isinstance(self.takes, Kind) else tuple(self.takes)
        self.elementwise = self.shape is broadcast
        self.name = forward.__name__.strip("_")
        self.__doc__ = forward.__doc__
        self.__signature__ = inspect.signature(forward)
        parameters = self.__signature__.parameters.values()
        by_keyword = [item for item in parameters if item.kind is item.KEYWORD_ONLY]
        self.defaults = {item.name: item.default for item in by_keyword if item.default is not item.empty}
        self._attr_names = [*(item.name for item in by_keyword), "name"]
        takes_any_number = any(item.kind is item.VAR_POSITIONAL for item in parameters)
        self._most_inputs = sys.maxsize if takes_any_number else len(parameters) - len(by_keyword)
        self.built_in = (forward.__module__ or "").startswith("tfmini.")
        self.pure = self.built_in if self.pure is None else self.pure
        self.pole = not self.built_in if self.pole is None else self.pole
        self.rearranges |= self.reshapes
        self.linear |= self.rearranges
        self.selects |= self.masks
        # A student's own `sigmoid` must not replace the engine's.
        self.key = self.name if self.built_in else f"user.{self.name}"
        self._calls: dict[tuple[Any, ...], Sequence[Kind]] = {}
        OPS[self.key] = self

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __call__(self, *arguments: Any, name: str | None = None, **attrs: Any) -> Node:
        if len(arguments) > self._most_inputs:  # attributes may follow the inputs by position: softmax(z, 0)
            extra = dict(zip(self._attr_names, arguments[self._most_inputs :], strict=False))
            if len(arguments) == self._most_inputs + len(extra) and not any(map(is_node, extra.values())):
                return self(*arguments[: self._most_inputs], **{"name": name} | extra, **attrs)
        attrs = self.defaults | attrs
        inputs: tuple[Node, ...] = ()
        try:
            kinds = self._kinds(len(arguments), attrs)
            inputs = arguments if {Node, Variable}.issuperset(map(type, arguments)) else as_inputs(arguments, kinds)
            if self.writes and not isinstance(inputs[0], Variable):
                raise GraphError(f"{inputs[0].name!r} is not a variable; tf.var makes one")
            graph = inputs[0].graph if inputs else get_default_graph()
            dtype = self._result_dtype(inputs, kinds, attrs)
            shapes = [node.shape for node in inputs]
            shape = self.shape(*shapes, **attrs)
            if self.pairs_elements(shapes, current_context().forward) and graph.refuses_vector_against_column:
                refuse_vector_against_column(*shapes)
        except Error as error:
            subject = self.name if name is None else f"{self.name} {name!r}"
            raise located(error, subject, caller(), inputs or filter(is_node, arguments)) from None
        return Node(graph, self, inputs, attrs, shape, dtype, name)

    def pairs_elements(self, shapes: Sequence[Shape], forward: Node | None) -> bool:
        """Whether this is a user's elementwise op on unlike shapes; gradients broadcast on purpose."""
        return forward is None and self.elementwise and any(shapes) and sum(map(bool, set(shapes))) > 1

    def _kinds(self, count: int, attrs: dict[str, Any]) -> Sequence[Kind]:
        """What each of so many inputs must be, if the forward can be called with them and these attributes."""
        if (call := (count, *attrs)) not in self._calls:
            try:
                self.__signature__.bind(*range(count), **attrs)
            except TypeError as error:
                raise ArgumentError(str(error)) from None
            self._calls[call] = (self.takes + self.takes[-1:] * count)[:count]
        return self._calls[call]

    def _result_dtype(self, inputs: Sequence[Node], kinds: Sequence[Kind], attrs: dict[str, Any]) -> np.dtype:
        shared = None
        for node, kind in zip(inputs, kinds, strict=True):
            if node.graph is not inputs[0].graph:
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
