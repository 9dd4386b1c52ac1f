"""Finding the layers in a graph that was written by hand."""
