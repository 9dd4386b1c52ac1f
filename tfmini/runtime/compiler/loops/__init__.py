"""Compiling a `scan`. In reading order:

primitive  the loop, whose body is IR too
fission    moves work out of it, to be done for all steps at once by `batching`
blocking   finds loops whose rows are independent, so that threads can share them
stepping   says where a step's values lie in memory
"""
