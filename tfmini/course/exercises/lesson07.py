"""Normalizing inputs."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare, number, require
from tfmini.course.shortcuts import LIBRARIES, without

_TRAIN, _TEST = np.split(np.random.default_rng(0).normal([5, -200, 0], [1, 30, 0.1], (10, 3)), [6])


@without("That calls a ready-made scaler. Write the formula from the table, in NumPy.", tf.Scaler, *LIBRARIES)
def symmetric(function: Any) -> str:
    slips = {
        "That runs from 0 to 1. Double it, and subtract 1.": tf.Scaler("unit").fit(_TRAIN).transform(_TRAIN),
        "Each column needs its own minimum and maximum: use axis=0.": 2 * (_TRAIN - _TRAIN.min()) / np.ptp(_TRAIN) - 1,
    }
    hint = "First make each column run from 0 to 1, by (X − min) / (max − min) with axis=0. Then stretch and shift it."
    compare("The result", function(_TRAIN), tf.Scaler("symmetric").fit(_TRAIN).transform(_TRAIN), slips, hint=hint)
    return "What would it do to a constant column? tf.Scaler makes that 0."


@without("That calls a ready-made scaler. Write the formula, with NumPy's mean and std.", tf.Scaler, *LIBRARIES)
def normalized(function: Any) -> str:
    centred, both = _TEST - _TRAIN.mean(0), np.vstack([_TRAIN, _TEST])
    slips = {
        "Take the mean and the deviation from the training rows.": (_TEST - _TEST.mean(0)) / _TEST.std(0),
        "The test rows must not count in the mean or the deviation.": (_TEST - both.mean(0)) / both.std(0),
        "Each column needs its own mean and deviation: use axis=0.": (_TEST - _TRAIN.mean()) / _TRAIN.std(),
        "Divide by the standard deviation, not by the variance.": centred / _TRAIN.var(0),
        "Our σ divides by n, not by n − 1.": centred / _TRAIN.std(0, ddof=1),
    }
    hint = "From `test`, subtract the mean of each column of `train`. Then divide by that column's deviation."
    compare("The result", function(_TRAIN, _TEST), centred / _TRAIN.std(0), slips, hint=hint)
    return "The test columns do not come out with mean 0 exactly, and they should not."


def limit(rate: Any) -> str:
    rate = number("The limit", rate)
    require(rate > 0, "A learning rate is above 0. Start from the slope of J, which is w times the mean of x².")
    factor = 1 - 100 * rate
    advice = "shrinks, so the limit is higher" if abs(factor) < 1 else "does not shrink, but that is not the limit"
    fault = f"At the rate {rate:g}, each step multiplies w by {factor:g}. It {advice}."
    require(abs(factor + 1) < 1e-3, f"{fault} Write that factor for any rate, and find where it passes −1.")
    return "With inputs of ±1 the limit would be 2: ten times the input allows a hundredth of the rate."


EXERCISES = [symmetric, normalized, limit]
