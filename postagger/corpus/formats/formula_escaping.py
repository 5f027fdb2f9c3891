"""Reversible escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import re
import string

# The first characters of every cell that `escape_formula` changes.
FORMULA_INITIALS = "'=+-@ \t\r\n"

_FORMULA = re.compile(r"[ \t\r\n]*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?%?\s*")


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe to a formula. Numbers and cells of only punctuation are unchanged."""
    return f"'{cell}" if _is_formula(cell) else cell


def unescape_formula(cell: str) -> str:
    """The inverse of `escape_formula`."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell) else cell


def _is_formula(cell: str) -> bool:
    """Leading apostrophes are ignored, so a cell that looks escaped is escaped again."""
    cell = cell.lstrip("'")
    return bool(
        _FORMULA.match(cell)
        and cell.strip(string.punctuation + string.whitespace)
        and not _NUMBER.fullmatch(cell)
    )
