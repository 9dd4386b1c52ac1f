"""Stable rewrites: formulas that overflow as they are written, replaced by equal ones that do not.

rules        the table of them, written in `terms`, with the longer right sides in `formulas`
matching     finds their patterns in a graph
stabilising  chooses those that a run or a gradient uses
"""

from tfmini.autodiff.rewrites.stabilising import stabilise, stabilise_gradients

__all__ = ["stabilise", "stabilise_gradients"]
