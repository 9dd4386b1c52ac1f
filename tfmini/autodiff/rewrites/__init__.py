"""Graph to graph: formulas that overflow as written, and their twins that do not."""

from tfmini.autodiff.rewrites.twins import stabilise, stabilise_gradients

__all__ = ["stabilise", "stabilise_gradients"]
