"""The lecture's plots, in its colours. Each draws on the matplotlib Axes `ax`, or on new ones, and returns them.

`replay` is the exception: it makes a page with a slider over the epochs of training.
"""

from tfmini.draw.plots.descent import cost_contours
from tfmini.draw.plots.fits import fitted_curve, l2_fits
from tfmini.draw.plots.learning import learning_curves
from tfmini.draw.plots.regions import decision_regions
from tfmini.draw.plots.replaying import replay
from tfmini.draw.plots.slopes import activation

__all__ = ["activation", "cost_contours", "decision_regions", "fitted_curve", "l2_fits", "learning_curves", "replay"]
