"""What is asked of each library's reader, and the means to leave a model as it was."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.graph.shapes import compatible, show
from tfmini.io.foreign.trace import Run, Trace
from tfmini.train.predictor import Predictor

HALF_PRECISION = {"float16": 2**-10, "bfloat16": 2**-7}  # their eps
NOT_IN_TFMINI = "tfmini has no such layer or op"


class Source:
    """Another library's model. Its inputs are a flat list of arrays."""

    whole: str  # how errors call it
    declared: Sequence[tuple[Any, np.dtype]] = ()  # the shape and dtype of each input, if it knows them; None is open
    knows_parameters = True  # or else it cannot tell them from constants, or shared ones from equal ones

    def borrowed(self) -> AbstractContextManager[Any]:
        """In this block the model predicts, and after it the model is as it was."""
        return nullcontext()

    def own_network(self) -> Predictor | None:
        """The network that tfmini itself exported as this model, if it did."""
        return None

    def check_has_weights(self) -> None:
        """Refuse a model that can be drawn, but has no values to import."""

    def arrays_in(self, example: Any) -> list[Array]:
        """The inputs in a user's example."""
        raise NotImplementedError

    def guesses(self) -> Iterable[list[Array]]:
        """Inputs that it may take, for when there is no example and it declares none."""
        return ()

    def check_fit(self, inputs: list[Array]) -> None:
        """Refuse inputs that are not as declared. A fixed number of rows need not be kept to."""
        for x, (shape, _) in zip(inputs, self.declared, strict=False):
            start = 0 if shape is None or shape[1:] == (None,) else 1  # observations may stand in columns
            if shape is not None and (len(shape) != x.ndim or not compatible(shape[start:], x.shape[start:])):
                raise ValueError(f"it takes the shape {show(shape)}")

    def trace(self, inputs: list[Array]) -> Trace:
        raise NotImplementedError

    def run(self, inputs: list[Array]) -> Run:
        raise NotImplementedError


def refusal(part: str, reason: str = NOT_IN_TFMINI) -> UnsupportedError:
    """The error for a part of another library's model."""
    return UnsupportedError(f"tfmini cannot represent {part}: {reason}")


def listed(example: Any, names: Sequence[str]) -> list[Any]:
    """An example as one item for each of these inputs."""
    if hasattr(example, "keys") and not hasattr(example, "columns"):
        if set(example.keys()) != set(names):
            raise ArgumentError(f"example= has the keys {[*example.keys()]}, and the model the inputs {[*names]}")
        return [example[name] for name in names]
    items = [*example] if are_several(example) or (len(names) > 1 and isinstance(example, list | tuple)) else [example]
    if len(items) != len(names):
        raise ArgumentError(f"example= must have an array for each of the inputs {[*names]}, and has {len(items)}")
    return items


def are_several(example: Any) -> bool:
    """Whether this is a list of inputs, and not one input that is written as a list."""
    return isinstance(example, list | tuple) and any(getattr(one, "ndim", 0) for one in example)


def as_numbers(given: Any) -> Array:
    """One input of an example, which may be any library's tensor."""
    if hasattr(given, "detach"):
        given = (given.float() if "bfloat" in str(given.dtype) else given).detach().cpu()
    try:
        array = np.asarray(given)
    except (TypeError, ValueError):
        array = np.array(None)
    if array.dtype.kind not in "fiub" or not array.size or not array.ndim:
        raise ArgumentError(f"example= takes a batch of inputs, such as np.zeros([1, 3, 32, 32]), not {given!r:.60}")
    return array


def widened(array: Array) -> Array:
    """A Network computes in float32 at least."""
    return array.astype(np.float32) if array.dtype.name in HALF_PRECISION else array


def library_class(item: Any, package: str, *methods: str) -> str | None:
    """The name of the library's class that `item` behaves as; None if a user's subclass replaces one of `methods`."""
    for kind in type(item).__mro__:
        if kind.__module__.partition(".")[0] == package:
            return kind.__name__
        if any(method in vars(kind) for method in methods):
            break
    return None


@contextmanager
def keeping_random_state() -> Iterator[None]:
    """Put back the global generators of Python and NumPy."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextmanager
def keeping_attributes(objects: Iterable[Any]) -> Iterator[None]:
    """Put back the attributes of these objects, and the items of those that are lists or dicts.

    Running a model changes more than it seems to: `self.calls += 1` and `self.seen.append(x)` are common in a forward.
    """
    containers = [each for one in objects for each in (vars(one), *vars(one).values()) if isinstance(each, list | dict)]
    saved = [[*each.items()] if isinstance(each, dict) else [*each] for each in containers]
    try:
        yield
    finally:
        for container, items in zip(containers, saved, strict=True):
            if isinstance(container, list):
                if [*map(id, container)] != [*map(id, items)]:
                    container[:] = items
            elif [(key, id(value)) for key, value in container.items()] != [(key, id(value)) for key, value in items]:
                container.clear()
                container.update(dict(items))
