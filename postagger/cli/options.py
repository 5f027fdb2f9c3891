"""Options that several commands share."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from postagger import choices
lazy from postagger.corpus.brown import BrownMissingError, download_brown

type Decorator = Callable[[Any], Any]

TAGGED_FORMATS = choices.CORPUS_FORMATS
ALL_FORMATS = choices.TEXT_FORMATS


def model(default: str | None, show_default: str | bool = True) -> Decorator:
    return click.option(
        "-m", "--model", default=default, show_default=show_default, metavar="MODEL",
        help="A model file, a downloaded language, or a shipped model: en, en-hmm or brown.",
    )  # fmt: skip


def tagset(*extra_choices: str) -> Decorator:
    return click.option(
        "--tagset", type=click.Choice(["universal", "fine", *extra_choices]), default="universal",
        show_default=True, help="Universal tags, or the corpus's own fine-grained tags.",
    )  # fmt: skip


def source_format(formats: Sequence[str]) -> Decorator:
    return click.option(
        "--from", "source_format", type=click.Choice(formats),
        help="The input format.  [default: by file extension]",
    )  # fmt: skip


encoding = click.option(
    "--encoding", default="utf-8", show_default=True, help="The encoding of the input files."
)
jobs = click.option(
    "--jobs", type=click.IntRange(1, 256), help="The number of threads.  [default: one per core]"
)
columns = click.option(
    "--columns",
    metavar="LIST",
    help="The input's columns in order, separated by commas: "
    "form, universal, fine, lemma, features, or _ to skip one.",
)
lemmas = click.option(
    "--lemmas/--no-lemmas", default=None, help="Add each word's lemma.  [default: in new CoNLL-U]"
)
features = click.option(
    "--features/--no-features",
    default=None,
    help="Add each word's morphological features.  [default: in new CoNLL-U]",
)
tokenizer = click.option(
    "--tokenizer",
    type=click.Choice(choices.TOKENIZERS),
    help="How to split text into tokens.  [default: as in the training corpus]",
)
separator = click.option(
    "--separator", default="/", show_default=True, help="Between word and tag in the slash format."
)
lexicon = click.option(
    "--lexicon",
    metavar="FILE",
    help="Lines of word TAB tag, with an optional lemma: the tags that each word may take.",
)
model_output = click.option(
    "-o", "--output", required=True, type=click.Path(), metavar="MODEL",
    help="The model file to write.",
)  # fmt: skip
brown_download = click.option(
    "--download", is_flag=True, help="Download the Brown Corpus if it is missing, without asking."
)

_TRAINING_OPTIONS = [
    click.option(
        "--method",
        type=click.Choice(choices.TRAINING_METHODS),
        help="A CRF is more accurate, an HMM faster.  [default: hmm]",
    ),
    click.option(
        "--order",
        type=click.IntRange(1, 2),
        help="The order of an HMM; 1 is the textbook model.  [default: 2]",
    ),
    tokenizer,
    click.option("--init", metavar="MODEL", help="Adapt this CRF to the corpus."),
    click.option(
        "--smoothing",
        type=click.Choice(choices.SMOOTHING_METHODS),
        help="How an HMM smooths its counts.  [default: witten-bell]",
    ),
    click.option(
        "--pseudo-count", type=float, metavar="K", help="The k of add-k smoothing.  [default: 1]"
    ),
]


def training_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add the keywords method, order, tokenizer, init, smoothing and pseudo_count.

    Each is None unless its option is given.
    """
    for option in reversed(_TRAINING_OPTIONS):
        command = option(command)
    return command


def read_with_brown_download[Result](read: Callable[[], Result], download: bool) -> Result:
    """Return `read()`. If Brown is missing, download it first, given `download` or consent."""
    try:
        return read()
    except BrownMissingError:
        question = "The Brown Corpus (3 MB, for non-commercial use) is missing. Download it?"
        is_interactive = sys.stdin.isatty() and sys.stderr.isatty()
        if not (download or (is_interactive and click.confirm(question, err=True))):
            raise
    download_brown()
    return read()
