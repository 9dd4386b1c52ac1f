"""What a network learns about its data from the first rows that it is fitted on."""

from typing import NamedTuple

from numpy import ndarray as Array

from tfmini.train.scalers import Scaler


class InputEncoding(NamedTuple):
    scaler: Scaler | None = None  # the model gets scaler.transform(X)
    feature_names: list[str] | None = None


class OutputEncoding(NamedTuple):
    classes: Array | None = None  # one for each unit; for a single sigmoid unit two, the second meaning 1
    multilabel: bool = False
    scaler: Scaler | None = None  # predictions are scaler.inverse_transform(output)
