"""Adapters that put a tagger where NLTK or spaCy expects one."""
