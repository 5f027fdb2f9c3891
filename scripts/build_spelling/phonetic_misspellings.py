"""Synthetic phonetic misspellings, of which codespell's dictionary has too few."""

import random
import re
from collections.abc import Container, Iterator
from difflib import SequenceMatcher
from pathlib import Path

SAMPLE_COUNT = 4  # the sample closest to the correct spelling is kept

# The graphemes of each CMUdict phoneme. A repeated grapheme is sampled more often.
_SPELLINGS = """
AA o o o a a, AE a, AH u u o, AH0 a a e e i i o u, AO o o o au aw a, AW ou ow, AY i i i y ie,
EH e e e e a ea, ER er er ur ir, ER0 er er er or ar ur, EY a a a ay ai, IH i i i e, IH0 i i e e a,
IY e e ee ea ie i, IY0 y y i e ey ie, OW o o o oa ow, OY oi oy, UH u oo, UW u u oo ew ue,
B b, CH ch ch t, D d, DH th, F f f f f ff ph, G g, HH h, JH j g g dg, K K K K k k ck, L l l l l ll,
M m m m m mm, N n n n n n nn, NG ng n, P p p p p pp, R r r r r r rr, S s s s s c ss, SH sh sh ti ch,
T t t t t t tt, TH th, V v, W w, Y y _ _, Z s s z, ZH s sh g"""
SPELLINGS = {sound: options for sound, *options in map(str.split, _SPELLINGS.split(","))}


def generate_phonetic_misspellings(
    cmudict: Path, words: Container[str]
) -> Iterator[tuple[str, str]]:
    """Yield a (typed, intended) pair for most of `words`."""
    generator = random.Random(0)
    for line in cmudict.read_text("utf-8").splitlines():
        word, variant, *phonemes = line.split()
        word = word.lower()
        if variant == "1" and word in words:
            options = [SPELLINGS.get(sound) or SPELLINGS[sound[:-1]] for sound in phonemes]
            samples = [
                _apply_orthography("".join(map(generator.choice, options)))
                for _ in range(SAMPLE_COUNT)
            ]
            typed = max(samples, key=lambda typed: SequenceMatcher(None, typed, word).ratio())
            if typed != word:
                yield typed, word


def _apply_orthography(typed: str) -> str:
    """Write k before e, i and y, and double a consonant only after a vowel."""
    typed = re.sub("c(?![eiyhk])", "s", typed.replace("_", ""))
    typed = re.sub("K(?=[eiy])", "k", typed).replace("K", "c")
    typed = re.sub(r"(?<![aeiou])(?:([^aeiou])(?=\1)|c(?=k)|d(?=g))", "", typed)
    return re.sub(r"([^aeiou])\1(?=[^aeiouylr])", r"\1", typed)
