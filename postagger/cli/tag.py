"""postagger tag"""

from typing import Any

import click

from postagger import choices
from postagger.cli import options
lazy from postagger.pipeline.tag_files import tag_files
lazy from postagger.reports.progress import show_progress
lazy from postagger.storage.paths import STANDARD_STREAM, check_not_input
lazy from postagger.tagging.tagger import load


@click.command()
@click.argument("files", nargs=-1, type=click.Path(), metavar="[FILE]...")
@click.option("--text", metavar="STR", help="The text to tag, instead of files.")
@options.model("en")
@options.tagset("both")
@options.lemmas
@options.features
@options.source_format(choices.SOURCE_FORMATS)
@click.option(
    "--to", "target_format", type=click.Choice(choices.TARGET_FORMATS),
    help="The output format.  [default: by file extension, else slash]",
)  # fmt: skip
@click.option(
    "-o", "--output", type=click.Path(), help="A file, or a directory for one output per input."
)
@click.option(
    "--field", metavar="NAME", help="The column to tag in CSV, Parquet or JSON Lines records."
)
@click.option(
    "--keep", metavar="LIST", multiple=True,
    help="With --field, other columns to copy to each word's row, separated by commas.",
)  # fmt: skip
@options.columns
@options.tokenizer
@click.option("--probabilities", is_flag=True, help="Add each tag's posterior probability.")
@click.option("--n-best", type=int, metavar="N", help="Give each sentence's N best tag sequences.")
@options.lexicon
@options.separator
@options.encoding
@options.jobs
@click.option("--scheduler", metavar="ADDRESS", help="Distribute the files over this Dask cluster.")
@click.option("--resume", is_flag=True, help="With -o DIRECTORY, skip outputs that are up to date.")
def tag(
    files: tuple[str, ...], model: str, lexicon: str | None, keep: tuple[str, ...], **keywords: Any
) -> None:
    """Tag files, directories, --text or standard input.

    \b
    Examples:
      postagger tag --text "Time flies like an arrow."
      postagger tag novel.txt --lemmas --to tsv
      postagger tag reviews.csv --field body --keep id,stars -o tokens.parquet
    """
    tagger = load(model)
    if lexicon is not None:
        tagger = tagger.with_lexicon(lexicon, keywords["encoding"])
    check_not_input(keywords["output"] or STANDARD_STREAM, filter(None, [model, lexicon]))
    with show_progress("Tagging") as progress:
        tag_files(tagger, files, keep=",".join(keep), progress=progress, **keywords)
