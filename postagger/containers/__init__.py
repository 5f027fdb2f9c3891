"""Array-based data structures that kernels can read."""
