"""A Predictor is a Model with what it takes to go from users' data to its inputs, and from its outputs to answers."""

from collections.abc import Sequence
from typing import NamedTuple

from numpy import ndarray as Array

from tfmini.layers.model import Model
from tfmini.train.scalers import Scaler


class InputEncoding(NamedTuple):
    scaler: Scaler | None = None  # the model gets scaler.transform(X)
    feature_names: list[str] | None = None


class OutputEncoding(NamedTuple):
    classes: Array | None = None  # one for each unit; for a single sigmoid unit two, the second meaning 1
    multilabel: bool = False
    scaler: Scaler | None = None  # predictions are scaler.inverse_transform(output)


class Predictor:
    """A model, with an encoding for each of its inputs and outputs."""

    def __init__(
        self, model: Model, inputs: Sequence[InputEncoding] = (), outputs: Sequence[OutputEncoding] = ()
    ) -> None:
        self.model = model
        self.input_encodings = list(inputs) or [InputEncoding() for _ in model.inputs]
        self.output_encodings = list(outputs) or [OutputEncoding() for _ in model.outputs]
