"""Spelling: a noisy-channel corrector, and the textbook demo of N-best Viterbi."""

lazy from postagger.spelling.corrector import Change, Corrector
lazy from postagger.spelling.keyboard_demo.stubby_fingers import Decoding, KeyPath, StubbyFingers
lazy from postagger.spelling.lattice import Alternative
lazy from postagger.spelling.word_list import read_word_list

__all__ = [
    "Alternative",
    "Change",
    "Corrector",
    "Decoding",
    "KeyPath",
    "StubbyFingers",
    "read_word_list",
]
