"""TensorFlow 1's objects, each a thin view of the engine's: dtypes, shapes, tensors, graphs, variables, sessions."""
