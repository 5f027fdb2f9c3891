"""Metrics, significance tests and cross-validation of taggers against a gold corpus."""
