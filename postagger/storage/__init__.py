"""Files: paths, text input, output streams, atomic writes and the model container."""
