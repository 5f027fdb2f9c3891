import click

from postagger.cli import options
from postagger.errors import escape_control_characters
lazy from postagger.tagging import sampling
lazy from postagger.tagging.tagger import load


@click.command()
@options.model("en-hmm")
@options.tagset()
@click.option("-n", "--sentences", default=5, show_default=True, help="The number of sentences.")
@click.option("--seed", type=click.IntRange(0), help="Seed the random generator.")
def sample(model: str, tagset: str, sentences: int, seed: int | None) -> None:
    """Print sentences sampled from an HMM, with their tags.

    \b
    Example:
      postagger sample -m brown -n 3 --seed 1
    """
    for sentence in sampling.sample(load(model), sentences, tagset, seed=seed):
        click.echo(
            escape_control_characters(
                " ".join(f"{word.replace(' ', chr(0xA0))}/{tag}" for word, tag in sentence)
            )
        )
