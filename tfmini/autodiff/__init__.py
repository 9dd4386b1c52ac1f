"""Differentiation, from graph to graph. In reading order:

reverse        plain reverse mode: the whole idea
differentiate  `tf.gradients`, which wraps that in the rest
user_rules     checks what a user's gradient rule gives
batches        the gradient of a matrix that multiplies a whole batch
masking        keeps a NaN that was not selected out of a gradient
loops          backpropagation through time
rewrites       stable forms of formulas that overflow
"""

from tfmini.autodiff.differentiate import gradients

__all__ = ["gradients"]
