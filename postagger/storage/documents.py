"""The inputs of a command: files, standard input, or a string."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from postagger.errors import InputError
from postagger.storage.paths import STANDARD_STREAM, PathLike, get_display_name, list_files
from postagger.storage.text_input import BLOCK_BYTES, ReadCallback, ignore_progress, read_blocks


class Document(NamedTuple):
    name: str  # as it appears in output and messages
    path: Path  # `-` for standard input, and for `text`
    text: str | None = None  # the content, if it is not read from `path`

    @property
    def is_stdin(self) -> bool:
        return self.text is None and str(self.path) == STANDARD_STREAM

    def read_blocks(
        self,
        encoding: str = "utf-8",
        size: int = BLOCK_BYTES,
        on_read: ReadCallback = ignore_progress,
    ) -> Iterator[str]:
        """Yield the content in blocks of about `size` bytes."""
        if (text := self.text) is None:
            return read_blocks(self.path, encoding, size, on_read)
        return (text[start : start + size] for start in range(0, len(text), size))


def list_documents(inputs: Sequence[PathLike], text: str | None = None) -> list[Document]:
    """Return the document `text`, or else the files of `inputs`, or else standard input."""
    if text is None:
        paths = list_files(inputs or [STANDARD_STREAM], has_text_option=True)
        return [Document(get_display_name(path), path) for path in paths]
    if inputs:
        raise InputError("pass either files or `text`, not both")
    if re.search("[\ud800-\udfff]", text):
        raise InputError("`text` is not valid Unicode; put it in a file and pass `encoding`")
    return [Document("text", Path(STANDARD_STREAM), text)]
