"""Differentiation, from graph to graph: plain reverse mode, and around it what keeps its answers finite."""

from tfmini.autodiff.reverse import gradients

__all__ = ["gradients"]
