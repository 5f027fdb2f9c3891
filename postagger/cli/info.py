import click

lazy from postagger.reports.model import show_model
lazy from postagger.tagging.tagger import load


@click.command()
@click.argument("model", default="en")
@click.option("--tag", metavar="TAG", help="Show which tags follow this one, in an HMM.")
@click.option("--word", metavar="WORD", help="Show which tags emit this word.")
def info(model: str, tag: str | None, word: str | None) -> None:
    """Describe a model, a tag's transitions or a word's emissions.

    \b
    Examples:
      postagger info en
      postagger info brown --tag DET --word flies
    """
    show_model(load(model), tag, word)
