"""postagger spell"""

from pathlib import Path

import click

from postagger.cli import options
lazy from postagger.pipeline.conversion import plan_files
lazy from postagger.pipeline.spell import SpellingFormatter, format_readings, prepare_corrector
lazy from postagger.storage.output import open_output
lazy from postagger.storage.paths import STANDARD_STREAM, check_output, list_files
lazy from postagger.storage.text_input import check_encoding


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--text", metavar="STR", help="Correct this text instead of files.")
@options.source_format(["text", "markdown"])
@click.option(
    "--to",
    type=click.Choice(["text", "list", "jsonl"]),
    help="Write the corrected text, or each change and suggestion.  [default: text]",
)
@click.option("--diff", is_flag=True, help="Write the corrections as a unified diff.")
@click.option("--check", is_flag=True, help="List the corrections; exit with 1 if there are any.")
@click.option("--n-best", type=int, metavar="N", help="Show the N best readings of --text.")
@click.option("-o", "--output", metavar="PATH", help="Write to a file, or to a directory as DIR/.")
@click.option("--words", metavar="FILE", multiple=True, help="A list of words to accept.")
@click.option("--train", metavar="PATH", multiple=True, help="Train on your own text first.")
@click.option("--save", metavar="MODEL", help="Save the corrector, with --words and --train.")
@click.option("-m", "--model", metavar="MODEL", help="A corrector that --save wrote.")
@click.option(
    "--caution",
    type=float,
    default=0.0,
    show_default=True,
    help="Log odds against each change: 3 changes less, -2 more.",
)
@click.option(
    "--apply-suggestions",
    is_flag=True,
    help="Apply the suggestions too, which may rewrite correct words.",
)
@options.encoding
def spell(
    files: tuple[str, ...],
    text: str | None,
    source_format: str | None,
    to: str | None,
    diff: bool,
    check: bool,
    n_best: int | None,
    output: str | None,
    words: tuple[str, ...],
    train: tuple[str, ...],
    save: str | None,
    model: str | None,
    caution: float,
    apply_suggestions: bool,
    encoding: str,
) -> None:
    """Correct English spelling, and leave everything else unchanged.

    FILE may be a directory, a .gz file, or - for standard input, which is the default.

    \b
    Examples:
      postagger spell --text "It happend becuase of teh rain."
      postagger spell draft.txt --words jargon.txt --to list
      postagger spell README.md docs/ --check --diff
      postagger spell --train notes/ --save mine.npz
    """
    if text is not None and files:
        raise click.UsageError("give files or --text, not both")
    if n_best is not None and (text is None or to not in (None, "text") or diff or check):
        raise click.UsageError(
            "--n-best needs --text and no --to, --diff or --check; for files, use --to list"
        )
    if diff and to is not None:
        raise click.UsageError("give --diff or --to, not both")
    if check and to == "text":
        raise click.UsageError("--check does not write the text; use --to jsonl or --diff with it")
    check_encoding(encoding)
    has_input = bool(files) or text is not None
    training_paths = list_files(words + train, warn=False)
    plan = None
    if has_input or not save:
        protected_paths = [*training_paths, *(Path(name) for name in (model, save) if name)]
        inputs = files if has_input else [STANDARD_STREAM]
        plan = plan_files(inputs, output, text=text, protected_paths=protected_paths)
    if save:
        check_output(save, [*training_paths, *list_files(files, warn=False)])

    corrector = prepare_corrector(
        model,
        word_lists=words,
        train=train,
        caution=caution,
        apply_suggestions=apply_suggestions,
        encoding=encoding,
    )
    if save:
        corrector.save(save)
    if plan is not None and text is not None and n_best is not None:
        with open_output(plan.output) as write:
            write(b"".join(format_readings(corrector, text, n_best, source_format)))
    elif plan is not None:
        output_format = "diff" if diff else to or ("list" if check else "text")
        formatter = SpellingFormatter(
            corrector,
            output_format,
            encoding,
            source_format,
            lists_suggestions=not check or bool(to),
        )
        formatter.write_files(plan)
        if check and formatter.has_corrections:
            raise click.exceptions.Exit(1)
