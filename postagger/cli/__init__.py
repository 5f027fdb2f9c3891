"""The command line. Each command has a module that parses its options and calls the library.

Commands import the library lazily, so that --help does not wait for it.
"""

import logging
import re
import sys
from importlib import import_module
from typing import Any

import click

from postagger import __version__
from postagger.errors import PostaggerError, escape_control_characters

COMMANDS = [
    "tag", "download", "train", "evaluate", "induce", "explain", "sample", "info", "typo", "spell",
    "compile",
]  # fmt: skip


def translate_parameter_names(message: str, command: click.Command | None) -> str:
    """Replace each backticked parameter name in `message` with its spelling in `command`.

    "`source_format`" becomes "--from", "`source_format='tsv'`" becomes "--from tsv", and
    "`resume=True`" becomes "--resume". Other backticked text is unchanged.
    """
    parameters = {parameter.name: parameter for parameter in command.params} if command else {}
    if "source_format" in parameters:  # the corpus readers call this parameter `format`
        parameters.setdefault("format", parameters["source_format"])

    def format_parameter(match: re.Match[str]) -> str:
        parameter, value = parameters.get(match["name"]), match["value"]
        if parameter is None:
            return match[0]
        if isinstance(parameter, click.Argument):
            return parameter.human_readable_name
        is_negated = value == "False" and parameter.secondary_opts
        option = max(parameter.secondary_opts if is_negated else parameter.opts, key=len)
        return option if value in (None, "True") or is_negated else f"{option} {value}"

    return re.sub(r"""`(?P<name>\w+)(=['"]?(?P<value>[^`]*?)['"]?)?`""", format_parameter, message)


class _StderrHandler(logging.Handler):
    """Prints the library's log messages in the terms of the command that `context` invokes."""

    def __init__(self, group: click.Group, context: click.Context) -> None:
        super().__init__()
        self._group, self._context = group, context

    def translate(self, message: str) -> str:
        command = self._group.get_command(self._context, self._context.invoked_subcommand or "")
        return translate_parameter_names(message, command)

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(self.translate(record.getMessage()), err=True)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """Report an OSError in one line. Click itself exits silently on a broken pipe."""
        try:
            return super().main(*args, **kwargs)
        except OSError as error:
            location = f"{error.filename}: " if error.filename else ""
            message = escape_control_characters(f"{location}{error.strerror or error}")
            click.ClickException(message).show()
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> None:
        """Print the library's log messages, and report each user error in one line."""
        logger, handler = logging.getLogger("postagger"), _StderrHandler(self, ctx)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            super().invoke(ctx)
            click.echo(nl=False)  # flushes stdout while a write error can still be reported
        except PostaggerError as error:
            message = escape_control_characters(handler.translate(str(error)))
            raise click.ClickException(message) from None
        except click.UsageError as error:
            error.ctx = None  # omits the usage summary
            raise
        except MemoryError:
            raise click.ClickException("out of memory; try a smaller input or setting") from None
        finally:
            logger.removeHandler(handler)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="postagger")
def main() -> None:
    """Tag parts of speech, train taggers and correct spelling.

    \b
    Example:
      postagger tag --text "Time flies like an arrow."
    """
