"""The style of all figures, and saving them atomically with the optional matplotlib."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import matplotlib
lazy from matplotlib.figure import Figure

from postagger.errors import InputError, require_extra
from postagger.storage.atomic_write import open_atomically
from postagger.storage.paths import PathLike, check_output

IMAGE_FORMATS = ("png", "svg", "pdf")
INK, FAINT, ACCENT, HIGHLIGHT = "#1f2933", "#9aa5b1", "#1f6fb2", "#d9480f"

_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 13,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "postagger",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def check_figure_path(path: PathLike) -> str:
    """Return the image format of `path`. Raise if no figure can be written there."""
    require_extra("plot", "matplotlib")
    if (image_format := Path(path).suffix.lower()[1:]) not in IMAGE_FORMATS:
        raise InputError(f"{path}: an image file name must end in .png, .svg or .pdf")
    check_output(path)
    return image_format


@contextmanager
def open_figure(path: PathLike, size: tuple[float, float]) -> Iterator[Figure]:
    """Yield a figure whose (width, height) in inches is `size`, then save it to `path`."""
    image_format = check_figure_path(path)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(size, layout="constrained")
        yield figure
        with open_atomically(path) as file:
            figure.savefig(file, format=image_format, dpi=150)  # type: ignore[arg-type]
