"""Reading text block by block, from a file, a .gz file or standard input."""

import codecs
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from io import BufferedIOBase, StringIO
from typing import cast
lazy import gzip

from postagger.errors import InputError
from postagger.storage.paths import STANDARD_STREAM, PathLike, get_display_name

type ReadCallback = Callable[[int], object]  # receives the number of input bytes just consumed

BLOCK_BYTES = 1 << 20
BOM = "\ufeff"


def ignore_progress(_: object) -> None:
    """The default for progress callbacks."""


def read_blocks(
    path: PathLike,
    encoding: str = "utf-8",
    size: int = BLOCK_BYTES,
    on_read: ReadCallback = ignore_progress,
) -> Iterator[str]:
    """Yield the text of `path` as it arrives, `size` bytes at a time, with line ends and BOM."""
    decoder = codecs.getincrementaldecoder(check_encoding(encoding))()
    is_stdin = str(path) == STANDARD_STREAM
    line_number, file_offset, decoded_bytes = 1, 0, 0
    with nullcontext(sys.stdin.buffer) if is_stdin else open(path, "rb") as file:  # noqa: PTH123
        source = cast(BufferedIOBase, file)
        is_compressed = is_gzip_path(path)
        read = gzip.GzipFile(fileobj=source).read if is_compressed else source.read1
        try:
            while block := read(size):
                decoded_bytes += len(block)
                text = decoder.decode(block)
                line_number += text.count("\n")
                new_offset = source.tell() if is_compressed and source.seekable() else decoded_bytes
                on_read(new_offset - file_offset)
                file_offset = new_offset
                yield text
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            byte_offset = 0
            if isinstance(error, UnicodeDecodeError):
                byte_offset = decoded_bytes - len(error.object) + error.start
                line_number += error.object[: error.start].decode(encoding, "ignore").count("\n")
            raise InputError(
                f"{get_display_name(path)}, line {line_number}: this is not valid {encoding} text "
                f"(at byte {byte_offset}); name its encoding with `encoding`, "
                "such as cp1252 or utf-16"
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path}: corrupt gzip file ({error}); copy it again") from None


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    """Return the whole text of `path`, without its BOM."""
    return "".join(read_blocks(path, encoding)).removeprefix(BOM)


def split_lines(blocks: Iterable[str], source: str, max_length: int) -> Iterator[str]:
    """Yield the lines of `blocks` with their LF, CRLF or CR, and without an initial BOM.

    Raise InputError, naming `source`, at a line of over `max_length` characters.
    """
    pending, line_count = "", 0
    for index, block in enumerate(filter(None, blocks)):
        is_line_end = "\n" in block or "\r" in block
        pending += block if index else block.removeprefix(BOM)
        if is_line_end:
            *lines, pending = StringIO(pending, newline="")  # the last may be incomplete
            line_count += len(lines)
            yield from lines
        if len(pending) > max_length:
            raise InputError(
                f"{source}, line {line_count + 1}: this line has over {max_length:,} characters; "
                "split the record"
            )
    yield from StringIO(pending, newline="")


def is_gzip_path(path: PathLike) -> bool:
    return str(path).lower().endswith(".gz")


def check_encoding(encoding: str) -> str:
    """Return `encoding`. Raise InputError unless it names a text encoding."""
    try:
        "a".encode(encoding)
    except LookupError, UnicodeError:
        raise InputError(f"unknown `encoding` {encoding!r}; try utf-8, cp1252 or utf-16") from None
    return encoding
