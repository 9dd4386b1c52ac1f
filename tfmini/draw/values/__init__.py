"""Where the numbers in pictures come from. In reading order:

source      a user's model with its feeds, ready to run
costs       the loss and the target of each output
arithmetic  rounding as a student does it, so that each number follows from those that are printed
"""
