"""The errors that users can fix. Each message is one line that says what to do next.

A message names a Python parameter in backticks, which the command line replaces with its option.
"""

import re
from importlib.util import find_spec

_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class PostaggerError(Exception):
    """Base of the errors that the command line prints without a traceback."""


class InputError(PostaggerError, ValueError):
    """An argument, a text, a corpus or a model file that cannot be used."""


class DownloadError(PostaggerError):
    """A file that could not be fetched, or whose content is not the expected one."""


class MissingExtraError(PostaggerError, ImportError):
    """A feature whose optional dependency is not installed."""


def escape_control_characters(text: str) -> str:
    """Return `text` on one line, with escapes for the characters that a terminal interprets."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def require_extra(extra: str, module: str) -> None:
    """Raise MissingExtraError unless `module`, from the dependency group `extra`, is installed."""
    if find_spec(module) is None:
        raise MissingExtraError(
            f'this needs {module}: run pip install ".[{extra}]" in your clone of postagger'
        )
