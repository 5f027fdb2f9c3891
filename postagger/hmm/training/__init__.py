"""Expectation maximization: one driver for every model and every emission family."""
