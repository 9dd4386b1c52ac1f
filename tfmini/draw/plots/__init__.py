"""The course's plots. Each draws in a `theme` on the matplotlib Axes `ax`, or on new ones, and returns them.

`replay` is the exception: it makes a page with a slider over the epochs of training.
"""

# Each plot's file is named below. They share `canvas` (themed Axes), `points` (the user's data), `predicting` (a
# model's outputs), `quadratic` (the cost of a linear model) and `panel` (a replay's small plots).

from tfmini.draw.plots.by_layer import activations, gradients
from tfmini.draw.plots.contours import cost_contours, paths
from tfmini.draw.plots.fits import fitted_curve, l2_fits
from tfmini.draw.plots.heatmaps import attention, confusion_matrix
from tfmini.draw.plots.images import feature_maps, kernels, weights
from tfmini.draw.plots.learning import learning_curves
from tfmini.draw.plots.regions import decision_regions
from tfmini.draw.plots.replaying import replay
from tfmini.draw.plots.slopes import activation
from tfmini.draw.plots.tangent import descent

__all__ = [
    "activation",
    "activations",
    "attention",
    "confusion_matrix",
    "cost_contours",
    "decision_regions",
    "descent",
    "feature_maps",
    "fitted_curve",
    "gradients",
    "kernels",
    "l2_fits",
    "learning_curves",
    "paths",
    "replay",
    "weights",
]
