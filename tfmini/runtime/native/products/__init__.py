"""Matrix products, convolutions, pooling and transposing copies. Each is a nest of loops over strided arrays.

axes      describes a nest
tiles     chooses what is kept in registers
blocks    chooses what is kept in the cache, and what threads share
printing  prints the loops that those have planned
writing   turns a primitive into nests, with copies for the arrays whose layout does not suit
"""

from tfmini.runtime.native.products.writing import write_dot, write_nest, write_transposed

__all__ = ["write_dot", "write_nest", "write_transposed"]
