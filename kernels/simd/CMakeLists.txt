# The SIMD kernels, compiled once for each instruction set.
