import click

lazy from postagger.precompile.runner import compile_workloads
lazy from postagger.precompile.workloads import ALL_WORKLOADS
lazy from postagger.reports.progress import show_progress


@click.command()
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Processes to use, each of about 1 GB.  [default: one per core, up to 8]",
)
def compile(jobs: int | None) -> None:
    """Compile all code now, so that no command waits for it later.

    \b
    Example, in a container image after installing:
      postagger compile --jobs 4
    """
    click.echo("Compiling. This takes a few minutes, unless it has been done before.", err=True)
    with show_progress("Compiling") as progress:
        entries = compile_workloads(ALL_WORKLOADS, jobs, progress)
    click.echo(f"All {len(entries)} kernels are compiled.", err=True)
