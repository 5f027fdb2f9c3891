"""Rebuild the shipped `brown` model, from brown:train alone and with the default settings."""

import postagger
from postagger.tagging.tagger import MODEL_DIRECTORY

if __name__ == "__main__":
    postagger.train(postagger.read_corpus("brown:train")).save(MODEL_DIRECTORY / "brown.npz")
