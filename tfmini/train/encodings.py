"""What a network learns about its data from the first rows that it is fitted on."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.graph.dtypes import float64
from tfmini.train.scalers import Scaler


class InputEncoding(NamedTuple):
    scaler: Scaler | None = None  # the model gets scaler.transform(X)
    feature_names: list[str] | None = None


class OutputEncoding(NamedTuple):
    classes: Array | None = None  # one for each unit; for a single sigmoid unit two, the second meaning 1
    multilabel: bool = False
    scaler: Scaler | None = None  # predictions are scaler.inverse_transform(output)

    def unscaled_dtype(self, dtype: np.dtype) -> np.dtype:
        """A dtype for y in the user's units. Far from 0, as timestamps are, float32 cannot tell targets apart."""
        return float64 if self.scaler and (np.abs(self.scaler.offset) > 1000 * self.scaler.spread).any() else dtype
