"""The quadratic programme of kernel mean matching, and its solvers."""
