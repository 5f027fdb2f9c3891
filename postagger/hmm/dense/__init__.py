"""Inference over a trellis that has every state at every step.

T counts steps, S sequences, K states and M transition matrices. W is K padded with impossible
states to a whole number of SIMD vectors.
"""
