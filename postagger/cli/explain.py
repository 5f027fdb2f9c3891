import click

from postagger.cli import options
lazy from postagger.reports.figures import check_figure_path
lazy from postagger.reports.trellis import draw_trellis, show_trellis
lazy from postagger.tagging import explanation
lazy from postagger.tagging.tagger import load


@click.command()
@click.argument("text")
@options.model("en")
@click.option("--full", is_flag=True, help="Show every tag of --tagset at every word.")
@options.tagset()
@options.lexicon
@click.option(
    "-o", "--output", type=click.Path(), metavar="IMAGE", help="Draw it, as PNG, SVG or PDF."
)
def explain(
    text: str, model: str, full: bool, tagset: str, lexicon: str | None, output: str | None
) -> None:
    """Show a sentence's candidates, scores and Viterbi path.

    \b
    Examples:
      postagger explain "They can fish." -m brown
      postagger explain "They can fish." -m brown --full -o trellis.png
    """
    if output is not None:
        check_figure_path(output)
    tagger = load(model) if lexicon is None else load(model).with_lexicon(lexicon)
    sentences = explanation.explain(tagger, text, tagset, full=full)
    if output is None:
        show_trellis(sentences)
    else:
        draw_trellis(sentences, output)
