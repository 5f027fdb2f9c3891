"""A part-of-speech tagger and hidden Markov model toolkit.

>>> import postagger
>>> postagger.load("en").tag(["Time", "flies", "."])
[('Time', 'NOUN'), ('flies', 'VERB'), ('.', 'PUNCT')]

Each name is imported when first used, so that importing the package costs nothing.
"""

lazy from postagger.corpus.sources import read_corpus
lazy from postagger.errors import InputError, PostaggerError
lazy from postagger.evaluation.accuracy import evaluate
lazy from postagger.evaluation.comparison import compare
lazy from postagger.evaluation.cross_validation import cross_validate
lazy from postagger.evaluation.end_to_end import evaluate_raw, evaluate_raw_predictions
lazy from postagger.evaluation.learning_curve import compute_learning_curve
lazy from postagger.evaluation.predictions import evaluate_predictions
lazy from postagger.induction import induce
lazy from postagger.integrations.nltk import pos_tag, pos_tag_sents
lazy from postagger.languages.installation import download
lazy from postagger.pipeline.tag_files import tag_files
lazy from postagger.tagging.explanation import explain
lazy from postagger.tagging.results import Token
lazy from postagger.tagging.sampling import sample
lazy from postagger.tagging.tagger import Tagger, load
lazy from postagger.tagging.training import train

__version__ = "2.0.0"

__all__ = [
    "InputError",
    "PostaggerError",
    "Tagger",
    "Token",
    "compare",
    "compute_learning_curve",
    "cross_validate",
    "download",
    "evaluate",
    "evaluate_predictions",
    "evaluate_raw",
    "evaluate_raw_predictions",
    "explain",
    "induce",
    "load",
    "pos_tag",
    "pos_tag_sents",
    "read_corpus",
    "sample",
    "tag_files",
    "train",
]
