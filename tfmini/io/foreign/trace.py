"""A trace is what another library's model does with some inputs: a DAG of named steps, in no library's terms.

Pictures are drawn from it, and a Network is translated from it. It holds no weights, only ways to read them.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini import layers as L
from tfmini.io.architecture.description import Weights
from tfmini.train.data.encodings import OutputEncoding
from tfmini.train.scalers import Scaler

HALF_PRECISION = {"float16": 2**-10, "bfloat16": 2**-7}  # their eps
# The kinds of step that are one of tfmini's layers, with that layer's own settings, once their channels are last.
SLIDING = {
    layer.kind: layer
    for layer in (
        *(L.Conv1D, L.Conv2D, L.Conv2DTranspose, L.MaxPool1D, L.MaxPool2D, L.AveragePooling1D, L.AveragePooling2D),
        *(L.GlobalAveragePooling1D, L.GlobalAveragePooling2D, L.GlobalMaxPooling1D, L.GlobalMaxPooling2D),
    )
}


@dataclass(frozen=True)
class Size:
    """A whole number that follows the size of the inputs. It is known by its values in two runs."""

    values: tuple[int, int]


BATCH = Size((2, 3))


@dataclass(eq=False)
class Tensor:
    """An input, a stored array, or the result of a step."""

    key: Hashable  # the same in each run
    shape: Any  # of numbers and Sizes; None if it is unknown
    dtype: np.dtype
    read: Callable[[], Array] | None = None  # gives its value, unless that depends on the values of the inputs
    weights: Weights | None = None  # if it is a parameter

    @property
    def is_data(self) -> bool:
        return self.read is None

    @property
    def value(self) -> Array:
        if self.read is None:
            raise ValueError("one of its weights or settings depends on the input")
        return self.read()


class Scope(NamedTuple):
    """One call of a module, or of a layer that is made of steps."""

    name: str
    title: str
    is_leaf: bool = False  # it holds no other layer, and so is drawn as one block
    call: int = 0


@dataclass(eq=False)
class Step:
    """A layer or an op. Its `kind` has a rule in translating/, or is "" for what tfmini does not have."""

    kind: str
    inputs: list[Any]  # tensors, numbers and Sizes
    settings: dict[str, Any] = field(default_factory=dict)  # those of a layer have Keras's names
    weights: list[Tensor] = field(default_factory=list)
    arrange: Callable[..., Sequence[Array]] = lambda *arrays: arrays  # from the source's layout of them to Keras's
    channels_first: bool = False
    ignores_mask: bool = False  # that tfmini would hand on to it, but Keras does not
    outputs: list[Tensor] = field(default_factory=list)
    name: str = ""
    title: str = ""  # the source's word for its kind
    part: str = ""  # how errors call it
    within: tuple[Scope, ...] = ()
    is_layer: bool = False  # in the source, and not a plain op
    problem: str = ""  # why it cannot be computed, although its kind can
    then: "Step | None" = None  # an activation that has joined this layer

    @classmethod
    def unknown(cls, arguments: Any, problem: str = "", weights: Sequence[Tensor] = ()) -> "Step":
        """One that can be drawn but not imported. It takes all tensors among the arguments."""
        return cls("", leaves_of(arguments, Tensor), weights=[*weights], problem=problem)

    def refused_if(self, condition: Any, problem: str) -> "Step":
        """The step, which has this problem if the condition holds."""
        return replace(self, problem=problem) if condition else self

    @property
    def operands(self) -> list[Tensor]:
        return [one for one in self.inputs if isinstance(one, Tensor)]

    @property
    def needs(self) -> list[Tensor]:
        return [*self.operands, *self.weights]

    @property
    def only_data(self) -> Tensor | None:
        """Its one operand that depends on the data, unless it has none or several."""
        data = {one for one in self.operands if one.is_data}
        return data.pop() if len(data) == 1 else None

    @property
    def is_linear(self) -> bool:
        """Whether this layer has no activation of its own."""
        return bool(self.settings.get("activation", "linear") == "linear")

    @property
    def output(self) -> Tensor:
        return self.outputs[0]


@dataclass
class Trace:
    inputs: dict[str, Tensor]
    steps: list[Step]
    outputs: list[Tensor]
    parameters: list[Weights] = field(default_factory=list)  # all of the model's, also those that no step uses
    knows_parameters: bool = True  # or else it cannot tell them from constants, or shared ones from equal ones
    problem: tuple[str, str] | None = None  # a part that keeps the whole from being imported, and why
    feature_names: list[str] | None = None
    encoding: OutputEncoding = field(default_factory=OutputEncoding)  # of the first output

    def makers(self) -> dict[Tensor, Step]:
        return {tensor: step for step in self.steps for tensor in step.outputs}

    def users(self) -> dict[Tensor, list[Step | None]]:
        """None stands for being an output."""
        users: dict[Tensor, list[Step | None]] = defaultdict(list, {tensor: [None] for tensor in self.outputs})
        for step in self.steps:
            for tensor in dict.fromkeys(step.needs):
                users[tensor].append(step)
        return users

    def origins(self) -> dict[Tensor, list[Tensor]]:
        """For each tensor that does not depend on the data, the parameters that it is made of."""
        origins = defaultdict(list, {one: [one] for step in self.steps for one in step.needs if one.weights})
        for step in self.steps:
            for tensor in step.outputs:
                if not tensor.is_data and not tensor.weights:
                    origins[tensor] = list(dict.fromkeys(one for needed in step.needs for one in origins[needed]))
        return origins

    def sized(self) -> set[Tensor]:
        """The tensors that follow the sizes of the inputs."""
        sized = set[Tensor]()
        for step in self.steps:
            sizes = leaves_of([step.inputs, step.settings, [one.shape for one in step.outputs]], Size)
            if sizes or not sized.isdisjoint(step.operands):
                sized.update(step.outputs)
        return sized


class Run(NamedTuple):
    """What the source computed from some inputs."""

    values: dict[Hashable, Array]  # by the keys of the tensors
    eps: float = 0.0  # the precision of its floats, if that is less than float32's
    labels: Array | None = None
    path: Sequence[str] = ()  # the steps that it took, if they can differ from run to run


def widened(array: Array) -> Array:
    """A Network computes in float32 at least."""
    return array.astype(np.float32) if array.dtype.name in HALF_PRECISION else array


def fitted_scaler(kind: str, offset: Any, spread: Any) -> Scaler:
    """A scaler that was fitted elsewhere."""
    scaler = Scaler(kind)
    scaler.offset, scaler.spread = np.array(offset, float), np.array(spread, float)
    return scaler


def leading_to(outputs: Iterable[Tensor], steps: Sequence[Step]) -> list[Step]:
    """The steps that these tensors need."""
    needed, kept = set(outputs), []
    for step in reversed(steps):
        if not needed.isdisjoint(step.outputs):
            needed.update(step.needs)
            kept.append(step)
    return kept[::-1]


def map_leaves(function: Callable[..., Any], value: Any, *others: Any) -> Any:
    """`value`, with the function applied inside its lists, tuples, dicts and slices. `others` are nested alike."""
    if isinstance(value, slice):
        return slice(*map_leaves(function, *([one.start, one.stop, one.step] for one in (value, *others))))
    if isinstance(value, dict):
        return {key: map_leaves(function, item, *(one[key] for one in others)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [map_leaves(function, *group) for group in zip(value, *others, strict=True)]
        return items if isinstance(value, list) else tuple(items)
    return function(value, *others)


def leaves_of(value: Any, kind: type) -> list[Any]:
    """All that is of this kind inside the lists, tuples, dicts and slices of `value`."""
    found: list[Any] = []
    map_leaves(lambda leaf: isinstance(leaf, kind) and found.append(leaf), value)  # type: ignore[func-returns-value]
    return found
