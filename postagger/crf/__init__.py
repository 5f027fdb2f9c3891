"""Linear models over hashed features. Nothing here knows what the features stand for."""
