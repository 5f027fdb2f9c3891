"""Rebuilds postagger/models/spelling.npz."""
