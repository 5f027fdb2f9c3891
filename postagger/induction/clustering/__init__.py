"""Word clusters, which initialize unsupervised training."""
