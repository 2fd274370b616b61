"""Kernels and optimisers on plain arrays."""
