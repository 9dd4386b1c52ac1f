"""A Parameter is one array that a layer learns. In each graph that uses the layer, one variable stands for it."""

from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from tfmini.errors import DataError, ShapeError
from tfmini.graph import Graph, Node, get_default_graph
from tfmini.graph.dtypes import to_array
from tfmini.graph.shapes import show
from tfmini.layers.initializers import initial_value
from tfmini.ops import var
from tfmini.runtime import Session


class Parameter:
    """`value` is None until a model draws it or it is assigned. All models that share the layer hold that value."""

    def __init__(self, name: str, shape: tuple[int, ...], dtype: np.dtype, initializer: Any, learnt: bool) -> None:
        self.name, self.shape, self.dtype, self.initializer = name, shape, dtype, initializer
        self.learnt = learnt  # by gradient descent, unlike a running average
        self.frozen = False
        self.value: np.ndarray | None = None
        self.sessions: WeakSet[Session] = WeakSet()
        self._names: WeakKeyDictionary[Graph, str] = WeakKeyDictionary()  # a node would keep its graph alive

    def __repr__(self) -> str:
        return f"<Parameter {self.name!r} {self.dtype} {show(self.shape)}>"

    def __deepcopy__(self, memo: Any) -> "Parameter":
        """A copy belongs to no graph yet."""
        copy = Parameter(self.name, self.shape, self.dtype, self.initializer, self.learnt)
        copy.frozen, copy.value = self.frozen, self.value
        return copy

    @property
    def trainable(self) -> bool:
        return self.learnt and not self.frozen

    @property
    def is_weight(self) -> bool:
        """Whether the L2 penalty counts it: matrices and kernels, but not biases and scales."""
        return self.learnt and len(self.shape) > 1

    def variable(self, graph: Graph | None = None) -> Node:
        """Its variable in a graph, which is made on first use."""
        graph = graph or get_default_graph()
        if graph not in self._names:
            start = initial_value(self.initializer if self.value is None else self.value, self.shape, self.dtype)
            self._names[graph] = var(start, name=self.name, trainable=self.trainable).name
        return graph[self._names[graph]]


def assign(values: dict[Parameter, Any], titles: list[str] | None = None) -> None:
    """Set parameters, in every model that uses them. If any value does not fit, none is set."""
    arrays = {}
    for (parameter, value), title in zip(values.items(), titles or [one.name for one in values], strict=True):
        try:
            array = arrays[parameter] = to_array(value, parameter.dtype).copy()
        except (TypeError, ValueError) as error:
            raise DataError(f"{title} takes an array of numbers: {error}") from None
        if array.shape != parameter.shape:
            turn = "; its transpose would fit" if array.shape[::-1] == parameter.shape else ""
            raise ShapeError(f"{title} has the shape {show(parameter.shape)}, not {show(array.shape)}{turn}")
        array.setflags(write=False)
    for session in {session for parameter in arrays for session in parameter.sessions}:
        session.restore({one.variable(session.graph): new for one, new in arrays.items() if session in one.sessions})
    for parameter, array in arrays.items():
        parameter.value = array
