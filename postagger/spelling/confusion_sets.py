"""Confusion sets: dictionary words that are often typed for each other (real-word errors)."""

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.hash_table import ABSENT, find_indices
from postagger.spelling.letters import encode_words, hash_words

# Each group is a typed word, then the words that may have been intended.
_CONFUSION_SETS = """
advise advice, advice advise, affect effect, bare bear, boarder border, boarders borders,
breath breathe, cant can't, chose choose, collage college, collages colleges, costumer customer,
effect affect, effected affected, every ever, excepted accepted, fro for, here hear, hes he's,
hole whole, it's its, its it's, lets let's, loose lose, looser loser, loosing losing,
manged managed, manger manager, mangers managers, new knew, out our, peace piece,
principle principal, quiet quite, quite quiet, suppose supposed, their there they're, then than,
there their they're, they're their, thing think, though through, to too, too to, use used,
weather whether, were where we're, wether whether, where were, who's whose, whose who's,
wont won't, you your, you're your, your you're"""


def find_confusion_pairs(word_table: Ints) -> Ints:
    """Return the (typed, intended) word IDs in ascending order, of shape (pair_count, 2)."""
    groups = map(str.split, _CONFUSION_SETS.split(","))
    words = (word for typed, *others in groups for other in others for word in (typed, other))
    pairs = find_indices(word_table, hash_words(encode_words(words))).reshape(-1, 2)
    return np.unique(pairs[(pairs != ABSENT).all(1)], axis=0)
