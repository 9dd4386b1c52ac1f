"""The parts of an architecture in each library."""

EPSILON = 1e-3  # of layer normalisation
