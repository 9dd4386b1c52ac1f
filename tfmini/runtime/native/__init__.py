"""The native tier: the compiler's primitives, printed as LLVM IR. Its files, from the bottom up:

values, emitter    numbers, vectors, arrays and loops, which print a kernel
jit                compiles kernels, each text once
dispatch, threads  run a table of kernels, and share each among the cores that `cores` counts
entry, signals     let Python call that table, and stop it at Ctrl-C
steps, linking     list a program's kernels and loops, and make that table, which `listing` shows
formulas           each elementwise primitive, with the series of `functions`
sweeps             elementwise work and reductions as loops, with `walks` for their strides
writers            every other primitive: `products`, `moves`, `recurrence`; `results` applies an epilogue
lowering, fusion   choose each primitive's form, and which share a kernel
whole, epochs      run a program, or whole epochs of it, without coming back to Python
tier               what the compiler calls
"""
