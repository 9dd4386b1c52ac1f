"""Stable rewrites: formulas that overflow as they are written, replaced by equal ones that do not."""

from tfmini.autodiff.rewrites.stabilising import stabilise, stabilise_gradients

__all__ = ["stabilise", "stabilise_gradients"]
