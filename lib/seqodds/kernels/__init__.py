"""What compiled kernels are built from: numba's options, vectors, aligned memory, wide floats and random numbers."""
