"""From words to candidate states: counts, look-up and the unknown-word model."""
