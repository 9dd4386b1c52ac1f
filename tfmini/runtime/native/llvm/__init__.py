"""Writing LLVM IR in Python. It knows nothing of graphs. In reading order:

values   numbers and vectors, whose arithmetic prints instructions
emitter  arrays, loops and functions
jit      compiles functions to machine code, each text once
"""
