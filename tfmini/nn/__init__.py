"""The parts of a neural network, each a small subgraph."""

from tfmini.nn.clipping import clip_by_global_norm
from tfmini.nn.dense import dense
from tfmini.nn.descent import SGD, Adagrad, Adam, Momentum, RMSProp
from tfmini.nn.initializers import glorot_uniform, he_normal, variance_scaling
from tfmini.nn.losses import mean_squared_error, sigmoid_cross_entropy, softmax_cross_entropy, squared_error
from tfmini.nn.optimizer import Optimizer, trainable_variables
from tfmini.nn.regularizers import dropout, l2_penalty
from tfmini.nn.scalers import Scaler
from tfmini.nn.schedules import CosineDecay, ExponentialDecay, InverseTimeDecay, PiecewiseConstant

# fmt: off
__all__ = [  # noqa: RUF022
    "dense", "glorot_uniform", "he_normal", "variance_scaling",
    "mean_squared_error", "sigmoid_cross_entropy", "softmax_cross_entropy", "squared_error",
    "dropout", "l2_penalty", "Scaler",
    "Optimizer", "SGD", "Momentum", "Adagrad", "RMSProp", "Adam", "clip_by_global_norm", "trainable_variables",
    "CosineDecay", "ExponentialDecay", "InverseTimeDecay", "PiecewiseConstant",
]
# fmt: on
