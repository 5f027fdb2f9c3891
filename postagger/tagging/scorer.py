"""A model in the form that kernels read."""

from typing import NamedTuple

from postagger.containers.array_types import Ints
from postagger.crf.local_scores import LocalModel
from postagger.hmm.sparse import Transitions
from postagger.tagging.lexicon.lexicon import TaggerLexicon


class Scorer(NamedTuple):
    """An HMM and a CRF have the same types here, so they share their compiled code."""

    lexicon: TaggerLexicon
    transitions: Transitions
    beam: float
    crf: LocalModel  # without templates in an HMM
    inverse_temperature: float
    uses_context: bool  # whether a CRF may choose labels that the lexicon does not list
    label_properties: Ints  # int32 (label count, 3), as `attributes` defines its columns
