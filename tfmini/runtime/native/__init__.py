"""The native tier: the compiler's primitives, printed as LLVM IR. From the bottom up:

llvm/      prints a function in LLVM IR, and compiles it
dispatch/  runs a list of such functions, called kernels, on all cores
kernels/   writes the kernels for elementwise work, reductions, copies and loops
products/  writes those for matrix products, convolutions and pooling
lowering   chooses each primitive's form, and `fusion` which share a kernel
whole      runs a program without coming back to Python, and `epochs` does so for whole epochs
listing    shows a program as text
tier       what the compiler calls
"""
