"""The compiler: from a plan and the shapes of one run to straight-line NumPy.

tracing   calls each op's forward with symbols, which record primitives on a ir; constants fold on the way
indexing  turns x[key], and its reverse in gradients, into primitives
ir      merges repeated work and drops what changes nothing
rows      keeps the update of a large table to the rows that were looked up
packing   joins the like updates of many variables into one update of a flat array
idioms    lowers primitives as each tier does them fastest
schedule  prunes, and groups elementwise work that can share a loop
printer    gives values their buffers, and prints the source
"""
