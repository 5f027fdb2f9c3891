"""Emission families: one module each, behind `protocol.Emissions`.

T counts steps, K states, and D the features (columns) of an observation.
"""
