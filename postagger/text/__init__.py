"""Tokens and sentences as spans of UTF-8 bytes. Python strings are created only on request."""

from postagger.text.rule_tokenizer import tokenize
from postagger.text.rule_tokenizer.scanner import CONVENTIONS
from postagger.text.tokens import Tokens, encode

__all__ = ["CONVENTIONS", "Tokens", "encode", "tokenize"]
