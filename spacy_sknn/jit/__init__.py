"""Compiling kernels with Numba: the decorators, the cache of machine code, and vector instructions."""
