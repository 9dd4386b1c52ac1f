"""The op view: the graph as it was written, with its values and gradients, still or step by step."""
