"""Running a list of kernels. In reading order:

steps       collects a program's kernels, and the loops around them
linking     makes those into a table of addresses
dispatcher  goes through that table
threads     shares each kernel among the cores that `cores` counts
entry       lets Python call the dispatcher
signals     stops a long run at Ctrl-C
"""
