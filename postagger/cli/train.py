from typing import Any

import click

from postagger import choices
from postagger.cli import options
lazy from postagger.corpus.sources import list_corpus_files, read_corpora
lazy from postagger.reports.progress import show_progress
lazy from postagger.storage.paths import check_output
lazy from postagger.tagging import training

_COLUMN_NOUNS = {"lemma": "lemmas", "features": "features"}


@click.command()
@click.argument("corpora", nargs=-1, required=True, type=click.Path(), metavar="CORPUS...")
@options.model_output
@options.source_format(choices.CORPUS_FORMATS)
@options.columns
@options.training_options
@options.separator
@options.encoding
@options.brown_download
def train(
    corpora: tuple[str, ...],
    output: str,
    source_format: str | None,
    columns: str | None,
    separator: str,
    encoding: str,
    download: bool,
    **settings: Any,
) -> None:
    """Train a model on tagged files, directories or brown:train.

    The model also predicts lemmas and morphological features if the corpus has them.

    \b
    Examples:
      postagger train corpora/samples/harbour.conllu -o harbour.npz
      postagger train my-field.conllu --init en -o my-field.npz
    """
    check_output(output, list_corpus_files(corpora))
    corpus = options.read_with_brown_download(
        lambda: read_corpora(
            corpora, source_format, columns=columns, encoding=encoding, separator=separator
        ),
        download,
    )
    with show_progress("Training") as report:
        tagger = training.train(corpus, progress=report, **settings)
    tagger.save(output)
    model = tagger.model
    extras = [noun for column, noun in _COLUMN_NOUNS.items() if column in model.columns]
    click.echo(
        f"Wrote {output}: {model.method.upper()} with "
        + ", ".join([f"{len(model.tags('fine')):,} tags", *extras])
        + f", from {len(corpus):,} sentences ({corpus.word_count:,} tokens).\n"
        f"Its tokenizer is {model.tokenizer.name}.",
        err=True,
    )
