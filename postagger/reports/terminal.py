"""Terminal tables, rendered by rich."""

import sys
from collections.abc import Iterable

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from postagger.errors import escape_control_characters

_REDIRECTED_WIDTH = 10_000  # the console width for a file or pipe, where lines must not wrap


def create_plain_text(value: object, style: str = "") -> Text:
    """Return `value` as literal text: markup is not parsed, and control characters are escaped."""
    return value if isinstance(value, Text) else Text(escape_control_characters(str(value)), style)


def format_percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:.2%}"


def create_table(
    headers: Iterable[str],
    rows: Iterable[Iterable[object]],
    *,
    title: str = "",
    left_column_count: int = 1,
) -> Table:
    """Return a table whose first `left_column_count` columns are left-aligned."""
    headers = list(headers)
    table = Table(
        title=create_plain_text(title, "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_header=any(headers),
        show_edge=False,
        pad_edge=False,
        min_width=len(title),
    )
    for index, header in enumerate(headers):
        table.add_column(
            create_plain_text(header),
            justify="left" if index < left_column_count else "right",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*map(create_plain_text, row))
    return table


def print_report(*sections: RenderableType) -> None:
    """Print `sections` on standard output, separated by blank lines."""
    console = Console(width=None if sys.stdout.isatty() else _REDIRECTED_WIDTH)
    with console.capture() as capture:
        for index, section in enumerate(sections):
            if index:
                console.line()
            console.print(create_plain_text(section) if isinstance(section, str) else section)
    sys.stdout.write("".join(f"{line.rstrip()}\n" for line in capture.get().splitlines()))
