"""A reader hands over the steps of another library's model in order, and gets a Predictor made of layers."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.formula import Formula
from tfmini.graph import Graph, Node, building_apart
from tfmini.graph.dtypes import float32, float64
from tfmini.io.foreign.source import refusal
from tfmini.layers import Activation, Dense, Input, Layer
from tfmini.layers.model import Model, chained
from tfmini.layers.tied import TiedDense
from tfmini.ops.activations import ACTIVATIONS
from tfmini.train.encodings import InputEncoding, OutputEncoding
from tfmini.train.predictor import Predictor
from tfmini.train.scalers import Scaler

Function = str | Callable[[Node], Node]  # an activation, or the name of one


class Identity(NamedTuple):
    """Where the source keeps a layer's parameters. The uses of a shared layer have both in common."""

    weights: Hashable
    biases: Hashable = None


@dataclass(eq=False)
class DenseStep:
    """One use of a dense layer."""

    identity: Identity
    weights: Array  # [previous × current]
    biases: Array | None
    functions: list[Function] = field(default_factory=list)  # applied in turn, as its activation
    name: str | None = None


class DenseStack:
    """Each `part` names a step in the source's own words, in case it must be refused."""

    def __init__(self) -> None:
        self.steps: list[DenseStep] = []
        self.stages: list[list[str]] = [[]]  # the parts before the first dense layer, then those from each to the next
        self.feature_names: list[str] | None = None
        self.output = OutputEncoding()
        self.scaler: Scaler | None = None

    def passes(self, part: str) -> None:
        """A step that should change no value, such as dropout outside training. The check will tell."""
        if part not in self.stages[-1]:
            self.stages[-1].append(part)

    def scale(self, part: str, offset: Any, spread: Any, kind: str = "standard") -> None:
        """x becomes (x − offset) / spread."""
        if self.steps:
            raise refusal(part, "only the inputs can be scaled, before the first dense layer")
        offset, spread = np.ravel(offset).astype(float64), np.ravel(spread).astype(float64)
        if not (np.isfinite(offset).all() and np.isfinite(spread).all() and spread.all()):
            raise refusal(part, "it scales a feature by 0, infinity or NaN")
        old = self.scaler or scaler_of(kind, 0, 1)
        self.scaler = scaler_of(kind, old.offset + offset * old.spread, old.spread * spread)
        self.passes(part)

    def rescale(self, part: str, factor: Any, shift: Any, kind: str = "standard") -> None:
        """x becomes x × factor + shift."""
        with np.errstate(all="ignore"):
            spread = 1 / np.ravel(factor).astype(float64)
            self.scale(part, -np.ravel(shift) * spread, spread, kind)

    def dense(self, part: str, weights: Array, biases: Any, identity: Identity | None = None) -> None:
        """`weights` is [previous × current]."""
        if self.steps and (units := self.steps[-1].weights.shape[1]) != len(weights):
            raise refusal(part, f"it takes {len(weights)} values, after a layer of {units} units")
        if np.iscomplexobj(weights):
            raise refusal(part, "its weights are complex numbers")
        biases = None if biases is None else np.broadcast_to(biases, weights.shape[1:])
        self.steps.append(DenseStep(identity or Identity(object()), weights, biases))
        self.stages.append([part])

    def activate(self, part: str, function: Function) -> None:
        """Apply a function to the last layer's values."""
        self.passes(part)
        if function == "linear":
            return
        if not self.steps:
            raise refusal(part, "an activation must come after a dense layer")
        self.steps[-1].functions.append(function)

    def predictor(self, whole: str) -> Predictor:
        """The network, with copies of all values: in float64 if the source had any, and else in float32."""
        if not self.steps:
            raise refusal(whole, "it has no dense layer")
        dtype = float64 if any(step.weights.dtype == float64 for step in self.steps) else float32
        width = len(self.steps[0].weights)
        layers, values = self._layers(dtype)
        with building_apart(Graph()):
            model = Model(*chained([Input([width], dtype=dtype), *layers]), values=values)
        return Predictor(model, [InputEncoding(self._scaler_for(width, whole), self.feature_names)], [self.output])

    def _layers(self, dtype: np.dtype) -> tuple[list[Layer], list[Array]]:
        """The chain, in which a shared layer stands several times, and the values of its parameters."""
        made: dict[Identity, Dense] = {}
        owners: dict[Hashable, Dense] = {}  # the first layer that has each matrix of weights
        layers: list[Layer] = []
        values: list[Array] = []
        for step in self.steps:
            # A shared layer's activation is what all its uses have in common. The rest follows as a layer of its own.
            common = _common_functions([use for use in self.steps if use.identity == step.identity], dtype)
            if step.identity not in made:
                name = step.name or ("output" if step is self.steps[-1] else f"hidden_{len(made) + 1}")
                activation, has_biases = _composed(step.functions[:common]), step.biases is not None
                if owner := owners.get(step.identity.weights):
                    made[step.identity] = TiedDense(owner, activation, has_biases, name=name)
                else:
                    dense = Dense(step.weights.shape[1], activation, has_biases, name=name)
                    made[step.identity] = owners[step.identity.weights] = dense
                    values.append(np.array(step.weights, dtype, order="C"))
                if has_biases:
                    values.append(np.array(step.biases, dtype))
            layers.append(made[step.identity])
            if rest := step.functions[common:]:
                layers.append(Activation(_composed(rest)))
        return layers, values

    def _scaler_for(self, width: int, whole: str) -> Scaler | None:
        if self.scaler is None:
            return None
        if {self.scaler.offset.size, self.scaler.spread.size} - {1, width}:
            raise refusal(whole, f"its scaler is not one for the {width} inputs of its first dense layer")
        numbers = (np.broadcast_to(each, width) for each in (self.scaler.offset, self.scaler.spread))
        scaler = scaler_of(self.scaler.kind, *numbers)
        scaler.feature_names = self.feature_names
        return scaler


def scaler_of(kind: str, offset: Any, spread: Any) -> Scaler:
    """A scaler that was fitted elsewhere."""
    scaler = Scaler(kind)
    scaler.offset, scaler.spread = np.array(offset, float64), np.array(spread, float64)
    return scaler


def _callable(function: Function) -> Callable[[Node], Node]:
    return ACTIVATIONS[function] if isinstance(function, str) else function


def _composed(functions: list[Function]) -> Function:
    if len(functions) < 2:
        return functions[0] if functions else "linear"
    return lambda z: reduce(lambda a, function: _callable(function)(a), functions, z)


def _common_functions(uses: list[DenseStep], dtype: np.dtype) -> int:
    """How many functions, from the first on, all these uses of a layer apply alike."""
    net_input, count = (dtype, ("n", uses[0].weights.shape[1])), 0
    for functions in zip(*(use.functions for use in uses), strict=False):
        first, *others = (Formula.of(_callable(function), net_input) for function in functions)
        if any(other != first for other in others):
            break
        count += 1
    return count
