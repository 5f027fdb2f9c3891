"""A tokenizer and sentence splitter learned from a treebank, with the rules as features."""

from postagger.segmentation.learned_tokenizer import LearnedTokenizer
lazy from postagger.segmentation.selection import TokenizerSelection, select_tokenizer
lazy from postagger.segmentation.training import train_tokenizer

__all__ = ["LearnedTokenizer", "TokenizerSelection", "select_tokenizer", "train_tokenizer"]
