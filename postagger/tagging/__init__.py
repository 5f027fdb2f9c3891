"""Taggers: how they score words, how they are trained, saved and evaluated."""
