"""What training needs: losses, optimisers, schedules, scalers, data, and the loop."""

from tfmini.train.clipping import clip_by_global_norm
from tfmini.train.losses import mean_squared_error, sigmoid_cross_entropy, softmax_cross_entropy, squared_error
from tfmini.train.optimizer import Optimizer, trainable_variables
from tfmini.train.optimizers import SGD, Adagrad, Adam, AdamW, LazyAdam, Momentum, RMSProp
from tfmini.train.regularizers import l2_penalty
from tfmini.train.scalers import Scaler
from tfmini.train.schedules import CosineDecay, ExponentialDecay, InverseTimeDecay, PiecewiseConstant

# fmt: off
__all__ = [  # noqa: RUF022
    "mean_squared_error", "sigmoid_cross_entropy", "softmax_cross_entropy", "squared_error",
    "l2_penalty", "Scaler",
    "Optimizer", "SGD", "Momentum", "Adagrad", "RMSProp", "Adam", "AdamW", "LazyAdam",
    "clip_by_global_norm", "trainable_variables",
    "CosineDecay", "ExponentialDecay", "InverseTimeDecay", "PiecewiseConstant",
]
# fmt: on
