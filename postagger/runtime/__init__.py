"""Just-in-time compilation and control of the interpreter."""
