"""postagger induce"""

from typing import Any

import click

from postagger.cli import options
lazy from postagger import induction
lazy from postagger.pipeline.ordered_executor import get_default_job_count
lazy from postagger.reports import induction as reports
lazy from postagger.reports.figures import check_figure_path


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(), metavar="FILE...")
@options.model_output
@options.source_format(options.ALL_FORMATS)
@click.option("--states", type=int, metavar="N", help="Find N word classes in the text alone.")
@options.lexicon
@click.option("--init", metavar="MODEL", help="Adapt this HMM to the text.")
@click.option(
    "--start",
    type=click.Choice(["clusters", "random"]),
    default="clusters",
    show_default=True,
    help="The initialization for --states; random is textbook Baum-Welch, and far less accurate.",
)
@click.option("--restarts", default=0, metavar="N", help="Run N more random starts; keep the best.")
@click.option(
    "--iterations",
    type=int,
    metavar="N",
    help="Run exactly N iterations; 0 saves the initial model.",
)
@click.option(
    "--held-out",
    type=click.Path(),
    metavar="FILE",
    help="Score the model on this text.  [default with --states: 1 sentence in 20]",
)
@click.option(
    "--plot", type=click.Path(), metavar="FILE", help="Draw the likelihoods, as PNG, SVG or PDF."
)
@click.option(
    "--seed", default=0, show_default=True, metavar="N", help="The same seed gives the same model."
)
@options.jobs
@options.tokenizer
@options.separator
@options.encoding
@options.brown_download
def induce(
    files: tuple[str, ...],
    output: str,
    source_format: str | None,
    plot: str | None,
    jobs: int | None,
    download: bool,
    **settings: Any,
) -> None:
    """Learn a model from untagged files, directories or stdin.

    Give one of --states, --lexicon and --init. Any tags in the text are ignored. Ctrl-C saves the
    last completed iteration as MODEL.partial.

    \b
    Examples:
      postagger induce novels/ --states 45 -o classes.npz
      postagger induce notes.txt --lexicon dictionary.tsv -o tags.npz
      postagger induce reports.txt --init en-hmm -o reports.npz
    """
    if plot is not None:
        check_figure_path(plot)
    result = options.read_with_brown_download(
        lambda: induction.induce(
            files,
            output=output,
            format=source_format,
            jobs=jobs or get_default_job_count(),
            progress=lambda step: click.echo(reports.format_step(step), err=True),
            **settings,
        ),
        download,
    )
    reports.show_induction(result)
    if plot is not None:
        reports.plot_likelihoods(result, plot)
    click.echo(f"Wrote {output}. Its tokenizer is {result.tagger.model.tokenizer.name}.", err=True)
