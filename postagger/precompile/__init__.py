"""Compilation in advance, for the package build and for `postagger compile`."""
