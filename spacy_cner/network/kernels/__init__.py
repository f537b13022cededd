"""Numba kernels that stand in for torch operations on a CPU."""
