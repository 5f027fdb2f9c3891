"""postagger typo"""

import click

lazy from postagger.spelling import StubbyFingers

_ANSWER_HEADINGS = {
    "n-best": "Of the paths marked as words, the most probable by keyboard and word frequency is:",
    "dictionary": "None of these is made of words. A lattice constrained to the dictionary gives:",
    "letters": "No words in the dictionary fit these keys. The most probable letters are:",
}


@click.command()
@click.argument("typed", nargs=-1, required=True, metavar="TYPED")
@click.option("--n-best", default=200, show_default=True, metavar="N", help="Paths to rank.")
def typo(typed: tuple[str, ...], n_best: int) -> None:
    """Decode mistyped keys with N-best Viterbi: a textbook demo.

    Each key of TYPED (a to z, and space) is the intended key or its neighbour.
    The last line is the answer. For real text, use postagger spell.

    \b
    Examples:
      postagger typo kezrninh
      postagger typo "rgenmonleunosbpnntje vrancg" --n-best 10
    """
    decoding = StubbyFingers.load().decode(" ".join(typed), n_best)
    rows = [
        f"{rank:5}  {path.log_posterior:13.3f}  {path.text}{'  <- words' * path.is_words}"
        for rank, path in enumerate(decoding.paths, 1)
    ]
    heading = " rank  log posterior  path"
    click.echo("\n".join([heading, *rows, "", _ANSWER_HEADINGS[decoding.source], decoding.answer]))
