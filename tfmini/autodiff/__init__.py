"""Differentiation, from graph to graph: plain reverse mode, and around it what keeps its answers finite."""

from tfmini.autodiff.differentiate import gradients

__all__ = ["gradients"]
