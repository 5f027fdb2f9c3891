"""Training on untagged text: unsupervised, with a tag dictionary, or by adapting a model."""

from postagger.induction.induce import induce
from postagger.induction.iterations import Step
from postagger.induction.results import Induction, Summary, WordClass

__all__ = ["Induction", "Step", "Summary", "WordClass", "induce"]
