"""The native tier: the compiler's primitives, printed as LLVM IR."""
