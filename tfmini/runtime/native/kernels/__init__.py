"""The kernel for each primitive, but for `products`. In reading order:

formulas    each elementwise primitive on vectors, with `series` for exp, log and tanh
sweeps      elementwise work and reductions as loops, with `walks` for their strides
moves       copies and lookups
recurrence  the steps of a `scan`
epilogues   elementwise work that is done to a result before it is stored
writers     chooses among these
"""
