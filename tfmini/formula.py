"""A user's function of nodes, such as an activation or a schedule, kept as the nodes that it makes."""

import sys
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from tfmini.errors import ArgumentError, Error, NoValueError, UnsupportedError
from tfmini.graph import Graph, Node, Variable, as_node, building_apart, is_node, substitute, topological_order
from tfmini.graph.body import Body
from tfmini.graph.shapes import Shape
from tfmini.ops import placeholder
from tfmini.ops.sources import convert


def built_by(function: Callable[..., Any], title: str, *nodes: Node) -> Node:
    """What a user's function makes of nodes. One that was written for arrays fails, or gives a number."""
    advice = "it is given nodes, and must build on them with tfmini's ops, such as tf.maximum or tf.equal"
    try:
        result = function(*nodes)
    except Exception as error:
        if isinstance(error, Error) and not isinstance(error, NoValueError):
            raise
        raise ArgumentError(f"{title} fails ({error!s:.200}); {advice}") from error
    if not is_node(result):
        raise ArgumentError(f"{title} gives {result!r:.60}; {advice}")
    return as_node(result)


def structure(outputs: list[Node]) -> list[Any]:
    """What the nodes compute, in a form that is equal for equal graphs."""
    order = topological_order(outputs)
    position = {node: at for at, node in enumerate(order)}
    with np.printoptions(floatmode="unique", threshold=sys.maxsize):
        return [(node.op, [position[source] for source in node.inputs], _settings(node)) for node in order]


def _settings(node: Node) -> Any:
    if isinstance(body := node.attrs.get("body"), Body):
        return node.attrs["reverse"], body.counts, structure([*body.inputs, *body.results])
    return repr(node.attrs)


class Formula:
    """A function as it was at one moment. Unlike a Python function, it can be compared and saved."""

    def __init__(self, arguments: list[Node], result: Node, name: str = "function") -> None:
        self.arguments, self.result, self.__name__ = arguments, result, name

    @classmethod
    def of(cls, function: Callable[..., Any], *arguments: tuple[np.dtype, Shape]) -> Self:
        """What `function` does to nodes of these dtypes and shapes."""
        with building_apart(Graph()):
            given = [placeholder(dtype, shape) for dtype, shape in arguments]
            result = convert(function(*given))
        name = getattr(function, "__name__", "function")
        for node in topological_order(result):
            if node not in given and (isinstance(node, Variable) or node.is_placeholder):
                raise UnsupportedError(f"the function {name!r} depends on more than its input ({node})")
        return cls(given, result, name)

    def __call__(self, *arguments: Node) -> Node:
        replacements = dict(zip(self.arguments, arguments, strict=True))
        return substitute(self.result, replacements, into=arguments[0].graph)[self.result]

    def _structure(self) -> list[Any]:
        return structure([*self.arguments, self.result])

    def __eq__(self, other: object) -> bool:
        """A function equals its formula, so that an optimiser with the same schedule keeps its memory."""
        if callable(other) and not isinstance(other, Formula):
            other = Formula.of(other, *((node.dtype, node.shape) for node in self.arguments))
        return isinstance(other, Formula) and self._structure() == other._structure()

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # nothing changes it

    def __hash__(self) -> int:
        return len(self.arguments)

    def __repr__(self) -> str:
        names = [node.op.name for node in topological_order(self.result) if node.inputs]
        return f"<function of {', '.join(names) or 'its input alone'}>"
