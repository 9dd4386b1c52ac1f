"""The parts of a neural network, each a small subgraph."""
