"""Layers: subgraphs with parameters of their own."""
