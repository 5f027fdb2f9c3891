"""Unified diffs of corrections.

A correction never adds or removes a line, so lines are paired by index. This takes linear time,
where `difflib` can take quadratic time.
"""

import re
from collections.abc import Iterator
from itertools import groupby

CONTEXT_LINE_COUNT = 3

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def format_diff(file_name: str, original: str, corrected: str) -> Iterator[str]:
    """Yield the lines of a patch from `original` to `corrected`, or nothing if they are equal."""
    old_lines, new_lines = _LINE.findall(original), _LINE.findall(corrected)
    is_changed = [old != new for old, new in zip(old_lines, new_lines, strict=True)]
    hunks: list[range] = []
    for index in (index for index, changed in enumerate(is_changed) if changed):
        start = max(index - CONTEXT_LINE_COUNT, 0)
        if hunks and start <= hunks[-1].stop:
            start = hunks.pop().start
        hunks.append(range(start, min(index + CONTEXT_LINE_COUNT + 1, len(old_lines))))
    if hunks:
        # The tab ends the name, so that `patch` accepts names with spaces.
        yield from (f"{marker} {file_name}\t\n" for marker in ("---", "+++"))
    for hunk in hunks:
        yield f"@@ -{hunk.start + 1},{len(hunk)} +{hunk.start + 1},{len(hunk)} @@\n"
        for changed, group in groupby(hunk, is_changed.__getitem__):
            indices = list(group)
            yield from (_format_line("-" if changed else " ", old_lines[i]) for i in indices)
            if changed:
                yield from (_format_line("+", new_lines[i]) for i in indices)


def _format_line(marker: str, line: str) -> str:
    return marker + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
