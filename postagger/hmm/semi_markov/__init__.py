"""Hidden semi-Markov models: each visit to a state lasts for an explicitly modelled duration."""
