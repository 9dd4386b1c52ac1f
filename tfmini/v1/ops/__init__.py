"""The engine's ops under TensorFlow 1's names and keywords, by family."""
