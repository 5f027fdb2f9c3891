"""The lemmatizer: a dictionary of edit scripts, and a linear ranker for words that it lacks."""
