import click

lazy from postagger.languages import installation
lazy from postagger.reports.languages import print_catalogue, print_installation
lazy from postagger.reports.progress import show_progress


@click.command()
@click.argument("language", required=False)
@click.option(
    "--base-url",
    metavar="URL",
    help="A mirror of the treebanks.  [default: POSTAGGER_TREEBANK_URL, or else GitHub]",
)
def download(language: str | None, base_url: str | None) -> None:
    """Train a model on a language's treebank, or list languages.

    \b
    Examples:
      postagger download
      postagger download de
      postagger tag -m de --text "Der Hund schläft im Garten."
    """
    if language is None:
        print_catalogue()
        return
    with show_progress("Downloading and training") as progress:
        result = installation.download(language, base_url=base_url, progress=progress)
    print_installation(result.treebank, result.path, result.scores)
