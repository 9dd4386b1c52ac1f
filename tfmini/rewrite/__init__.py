"""Graph to graph: formulas that overflow as written, and their twins that do not."""

from tfmini.rewrite.branches import behind_choices, guarded_shares
from tfmini.rewrite.twins import stabilise, stabilise_gradients

__all__ = ["behind_choices", "guarded_shares", "stabilise", "stabilise_gradients"]
