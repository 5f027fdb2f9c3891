import click
import pytest

from postagger.cli import translate_parameter_names


@click.command()
@click.argument("paths", nargs=-1)
@click.option("-f", "--from", "source_format")
@click.option("--resume", is_flag=True)
@click.option("--color/--no-color")
def command(**options):
    pass


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("pass `source_format`", "pass --from"),
        ("`source_format='tsv'` or `resume=True`", "--from tsv or --resume"),
        ("pass `format`", "pass --from"),
        ("`color=False`", "--no-color"),
        ("`paths` is empty", "PATHS is empty"),
        ("`other` and source_format", "`other` and source_format"),
    ],
)
def test_parameter_names_become_options(message, expected):
    assert translate_parameter_names(message, command) == expected
