"""The NumPy tier: the compiler's primitives, printed as a Python function. In reading order:

statements  each primitive as a call of NumPy; `loop_nests` does convolutions and pooling
memory      names the arrays, and reuses their buffers
printer     prints the function. The native tier uses it too, to call its kernels
lowering    chooses the calls that NumPy does fastest
blas        keeps BLAS's threads from slowing small products
tier        what the compiler calls
"""
