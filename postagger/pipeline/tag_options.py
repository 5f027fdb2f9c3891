"""The validated options of `tag_files`, and the formats and columns that they select."""

from pathlib import Path
from typing import NamedTuple

from postagger.corpus.annotations import Predictions
from postagger.corpus.formats import detect_format
from postagger.corpus.sentence_batch import ReadOptions, WriteOptions
from postagger.storage.paths import PathLike
from postagger.tagging.tagger import Tagger
from postagger.text import Tokens

_TABLE_EXTENSIONS = {".csv": "csv", ".parquet": "parquet", ".pq": "parquet"}


class TagOptions(NamedTuple):
    source_format: str | None  # None to choose by each file's extension
    target_format: str
    encoding: str
    read_options: ReadOptions
    write_options: WriteOptions
    lemmas: bool | None  # None for the default of the target format
    features: bool | None
    probabilities: bool
    n_best: int | None
    keep: tuple[str, ...]  # the columns of each record to copy to the output
    has_source_column: bool  # whether an output table names each row's file
    chunk_bytes: int

    def get_source_format(self, path: Path) -> str:
        """Return the name of the format in which to read `path`."""
        name = self.source_format or detect_format_name(path)
        if self.read_options.field is None:
            return name or "text"
        return name if name in ("csv", "tsv", "parquet") else "jsonl"


def detect_format_name(path: PathLike) -> str | None:
    """Return the name of the format that the extension of `path` stands for, ignoring .gz."""
    if (format := detect_format(path)) is not None:
        return format.name
    return _TABLE_EXTENSIONS.get(Path(str(path).lower().removesuffix(".gz")).suffix)


def annotate_tokens(
    tagger: Tagger, tokens: Tokens, options: TagOptions, source_format: str
) -> Predictions:
    """Predict the columns that `options` select for input in `source_format`.

    CoNLL-U made from another format has by default every column that the model has.
    """
    is_new_conllu = options.target_format == "conllu" != source_format
    defaults = tagger.model.columns if is_new_conllu else ()
    tagset = options.write_options.tagset
    return tagger.annotate(
        tokens,
        "fine" if tagset == "both" else tagset,
        probabilities=options.probabilities,
        n_best=options.n_best,
        lemmas="lemma" in defaults if options.lemmas is None else options.lemmas,
        features="features" in defaults if options.features is None else options.features,
    )
