"""The valid values of enumerated parameters. It imports nothing, so that `--help` stays fast."""

UNTAGGED_FORMATS = ("text", "lines", "tokens")
TAGGED_FORMATS = ("slash", "tsv", "vertical", "conllu", "jsonl")  # both read and written
CORPUS_FORMATS = (*TAGGED_FORMATS, "csv", "ptb")  # read as tagged corpora
TABLE_FORMATS = ("csv", "parquet")  # read as records, and written with one row per word

TEXT_FORMATS = (*UNTAGGED_FORMATS, *CORPUS_FORMATS)  # what `corpus.formats` reads
SOURCE_FORMATS = (*TEXT_FORMATS, "parquet")  # what `tag` reads
TARGET_FORMATS = (*TAGGED_FORMATS, *TABLE_FORMATS)  # what `tag` writes

RULE_TOKENIZERS = ("ud", "brown", "neutral")
TOKENIZERS = (*RULE_TOKENIZERS, "learned")

TRAINING_METHODS = ("hmm", "crf")
SMOOTHING_METHODS = ("witten-bell", "add-k")
