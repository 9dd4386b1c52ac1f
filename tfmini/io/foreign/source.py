"""What is asked of each library's reader."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import UnsupportedError
from tfmini.graph.shapes import compatible, show
from tfmini.io.foreign.trace import Run, Trace
from tfmini.train.predictor import Predictor

NOT_IN_TFMINI = "tfmini has no such layer or op"


class Source(ABC):
    """Another library's model. Its inputs are a flat list of arrays."""

    title: str  # how errors call it
    declared: Sequence[tuple[Any, np.dtype]] = ()  # the shape and dtype of each input, if it knows them; None is open

    def borrowed(self) -> AbstractContextManager[Any]:
        """In this block the model predicts, and after it the model is as it was."""
        return nullcontext()

    def own_network(self) -> Predictor | None:
        """The network that tfmini itself exported as this model, if it did."""
        return None

    def prepare_import(self) -> None:
        """Get the values of its weights, which drawing does not need, or refuse a model that has none."""
        return

    @abstractmethod
    def arrays_in(self, example: Any) -> list[Array]:
        """The inputs in a user's example."""

    def guesses(self) -> Iterable[list[Array]]:
        """Inputs that it may take, for when there is no example and it declares none."""
        return ()

    def check_fit(self, inputs: list[Array]) -> None:
        """Refuse inputs that are not as declared. A fixed number of rows need not be kept to."""
        for x, (shape, _) in zip(inputs, self.declared, strict=False):
            start = 0 if shape is None or shape[1:] == (None,) else 1  # observations may stand in columns
            if shape is not None and (len(shape) != x.ndim or not compatible(shape[start:], x.shape[start:])):
                raise ValueError(f"it takes the shape {show(shape)}")

    @abstractmethod
    def trace(self, inputs: list[Array]) -> Trace:
        """The steps that it takes with inputs of these shapes."""

    @abstractmethod
    def run(self, inputs: list[Array]) -> Run:
        """What its own library computes from these inputs, at every step."""


def refusal(part: str, reason: str = NOT_IN_TFMINI) -> UnsupportedError:
    """The error for a part of another library's model."""
    return UnsupportedError(f"tfmini cannot represent {part}: {reason}")


def library_class(item: Any, package: str, *methods: str) -> str | None:
    """The name of the library's class that `item` behaves as; None if a user's subclass replaces one of `methods`."""
    for kind in type(item).__mro__:
        if kind.__module__.partition(".")[0] == package:
            return kind.__name__
        if any(method in vars(kind) for method in methods):
            break
    return None
