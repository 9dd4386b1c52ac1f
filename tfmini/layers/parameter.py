"""A Parameter is one array that a layer learns. In each graph that uses the layer, one variable stands for it."""

import re
from collections.abc import Mapping
from copy import deepcopy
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

# These can have several axes too, as the biases of attention have one row for each head.
_BIAS_OR_SCALE = re.compile(r"(.*[_/])?(b|bias|beta|gamma)|b_?[a-z]")


class ModelSession(Session):
    """The session of a Model. Users may set variables in it too, so the parameters look at what it holds."""

    def __init__(self, graph: Graph, tier: str, variables: Mapping["Parameter", Any]) -> None:
        super().__init__(graph, tier)
        self.variables = variables

    def held(self, parameter: "Parameter") -> np.ndarray | None:
        """Its own array for the parameter, or None once it is closed."""
        return self._store.arrays.get(self.variables[parameter])


class Parameter:
    """All models that share a layer hold the same value for each of its parameters."""

    def __init__(self, name: str, shape: tuple[int, ...], dtype: np.dtype, initializer: Any, learnt: bool) -> None:
        self.name, self.shape, self.dtype, self.initializer = name, shape, dtype, initializer
        self.learnt = learnt  # by gradient descent, unlike a running average
        self.frozen = False
        self.sessions: WeakSet[ModelSession] = WeakSet()
        self._names: WeakKeyDictionary[Graph, str] = WeakKeyDictionary()  # a node would keep its graph alive
        self.reset()

    def reset(self) -> None:
        """Forget the value, and all that went with it."""
        self._value: np.ndarray | None = None
        self.fitted = False  # to data, whose scaling must then stay as it is
        self.encodings: dict[str, Any] = {}  # how data is scaled on its way here or away: see train/data/encodings.py

    def __repr__(self) -> str:
        return f"<Parameter {self.name!r} {self.dtype} {show(self.shape)}>"

    def __deepcopy__(self, memo: Any) -> "Parameter":
        """A copy belongs to no graph yet."""
        copy = Parameter(self.name, self.shape, self.dtype, self.initializer, self.learnt)
        copy._value, copy.frozen, copy.fitted = self.value, self.frozen, self.fitted
        copy.encodings = deepcopy(self.encodings, memo)
        return copy

    @property
    def value(self) -> np.ndarray | None:
        """None until a model draws it or it is assigned."""
        for session in self.sessions:
            held = session.held(self)
            if held is not None and held.tobytes() != np.asarray(self._value).tobytes():
                assign({self: held})
        return self._value

    @property
    def trainable(self) -> bool:
        return self.learnt and not self.frozen

    @property
    def is_weight(self) -> bool:
        """Whether the L2 penalty counts it: matrices, kernels and tables, but not biases and scales."""
        return self.learnt and len(self.shape) > 1 and not _BIAS_OR_SCALE.fullmatch(self.name)

    def variable(self, graph: Graph | None = None) -> Node:
        """Its variable in a graph, which is made on first use."""
        graph = graph or get_default_graph()
        if graph not in self._names:
            value = self.value
            start = initial_value(self.initializer if value is None else value, self.shape, self.dtype)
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
    for session in {session for one in arrays for session in one.sessions if session.held(one) is not None}:
        session.restore({node: arrays[one] for one, node in session.variables.items() if one in arrays})
    for parameter, array in arrays.items():
        parameter._value = array
