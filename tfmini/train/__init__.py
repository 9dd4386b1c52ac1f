"""What training needs. In reading order, first for any graph:

losses, regularizers    what descent makes smaller
optimizer, optimizers   one step of descent, and its kinds; with `schedules` and `clipping`
scalers                 features on one scale

and then for a Network:

data/       users' X and y as arrays
predictor   a Model with its scalers and labels; `nesting` puts one inside another, and `sizes` sizes its blocks
fitting/    the steps of `fit`
history     what those leave behind
"""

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
