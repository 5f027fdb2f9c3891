"""Splitting a stream into chunks of whole sentences. The chunk size never changes the sentences."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from postagger.containers.array_types import Bytes
from postagger.corpus.sentence_batch import Boundary, Chunk, Format, ReadOptions
from postagger.storage.text_input import BOM

# The limit on a unit that no format can split: a record, a tree or a CoNLL-U sentence.
MAX_UNBROKEN_BYTES = 64 << 20
SAMPLE_BYTES = 1 << 14  # the start of a file, from which its dialect is detected

_MAX_SAMPLE_BYTES = 1 << 20
_MAX_BREAK_BYTES = 256  # a longer match of a break pattern may be missed if it spans two blocks
_WHITE_SPACE = re.compile(rb"[ \t\r\n]")


def split_into_chunks(
    blocks: Iterable[str],
    source: str,
    format: Format,
    options: ReadOptions,
    max_scan_bytes: int = 1 << 19,
    min_bytes: int = 0,
) -> Iterator[Chunk]:
    """Yield each chunk as soon as it is complete and at least `min_bytes` are buffered.

    Chunks end at matches of `format.break_pattern`. After `max_scan_bytes` without one, the format
    parses the buffer to find a boundary. `min_bytes=0` marks a stream whose writer may be waiting
    for a response, so its dialect is detected at the first break.
    """
    chunk, data = Chunk(source, _to_array(b""), format), _encode_blocks(blocks)
    if format.is_line_based:
        format, data = _detect_dialect(chunk, data, options, is_interactive=not min_bytes)
    for complete in _split_blocks(
        chunk._replace(format=format), data, options, max_scan_bytes, min_bytes
    ):
        if format.split_chunk is None:
            yield complete
        else:
            yield from format.split_chunk(complete, options, max_scan_bytes)


def _split_blocks(
    chunk: Chunk, blocks: Iterable[bytes], options: ReadOptions, max_scan_bytes: int, min_bytes: int
) -> Iterator[Chunk]:
    format = chunk.format
    buffer, search_start, scan_limit = bytearray(), 0, max_scan_bytes
    for block in blocks:
        buffer += block
        if len(buffer) < min_bytes:
            continue
        end, boundary = find_last_match(format.break_pattern, buffer, search_start), None
        if not end and len(buffer) > scan_limit and format.find_boundary:
            boundary = format.find_boundary(chunk._replace(data=_to_array(buffer)), options)
            end = boundary.byte_offset if boundary else 0
            scan_limit = min(2 * len(buffer), max(MAX_UNBROKEN_BYTES, len(buffer)))
        if end:
            chunk = chunk._replace(data=_to_array(buffer[:end]))
            buffer, scan_limit = buffer[end:], max_scan_bytes
            segmentation = boundary.segmentation if boundary else None
            yield chunk._replace(
                data=chunk.data if segmentation is None else segmentation.source.data,
                segmentation=segmentation,
                ends_mid_block=boundary is not None,
            )
            chunk = chunk.skip_bytes(end)._replace(starts_mid_block=boundary is not None)
        elif len(buffer) > MAX_UNBROKEN_BYTES:
            raise chunk.create_error(
                0,
                f"over {MAX_UNBROKEN_BYTES >> 20} MB with no {format.name} sentence boundary; "
                "check `source_format`",
            )
        search_start = max(0, len(buffer) - _MAX_BREAK_BYTES)
    if buffer:
        yield chunk._replace(data=_to_array(buffer))


def _detect_dialect(
    chunk: Chunk, blocks: Iterator[bytes], options: ReadOptions, is_interactive: bool
) -> tuple[Format, Iterator[bytes]]:
    """Return the dialect of the first lines, and all the blocks with CR line ends made LF."""
    format, head, sample_bytes = chunk.format, bytearray(), SAMPLE_BYTES
    dialect = None

    def has_cr_line_ends() -> bool:
        return head.count(b"\r", 0, SAMPLE_BYTES) > 2 * head.count(b"\n", 0, SAMPLE_BYTES)

    def detect(end: int) -> Format | None:
        if format.detect_dialect is None:
            return format
        sample = head[:end].replace(b"\r", b"\n") if has_cr_line_ends() else head[:end]
        if end < len(head):
            sample = sample[: sample.rfind(b"\n") + 1 or end]
        return format.detect_dialect(chunk._replace(data=_to_array(sample)), options)

    for block in blocks:
        search_start = max(0, len(head) - _MAX_BREAK_BYTES)
        head += block
        while dialect is None and len(head) > sample_bytes:
            dialect = detect(sample_bytes) or (
                format if sample_bytes >= _MAX_SAMPLE_BYTES else None
            )
            sample_bytes *= 2
        if (
            dialect is None
            and is_interactive
            and (end := find_last_match(format.break_pattern, head, search_start))
        ):
            dialect = detect(end)
        if dialect is not None:
            break
    dialect = dialect or detect(len(head)) or format
    blocks = chain([bytes(head)], blocks)
    if has_cr_line_ends():
        blocks = (block.replace(b"\r", b"\n") for block in blocks)
    return dialect, blocks


def _encode_blocks(blocks: Iterable[str]) -> Iterator[bytes]:
    """Yield the non-empty `blocks` in UTF-8, without a leading BOM."""
    for index, block in enumerate(filter(None, blocks)):
        yield (block if index else block.removeprefix(BOM)).encode("utf-8", "surrogatepass")


def _to_array(data: bytes | bytearray) -> Bytes:
    return np.frombuffer(bytes(data), np.uint8)


def find_last_match(
    pattern: re.Pattern[bytes] | None, data: bytes | bytearray, start: int = 0
) -> int:
    """Return the end of one of the last matches after `start`, or 0. Searches ever longer tails."""
    tail_bytes = 1024
    while pattern is not None:
        first = max(start, len(data) - tail_bytes)
        ends = [match.end() for match in pattern.finditer(data, first)]
        if ends or first == start:
            return ends[-1] if ends else 0
        tail_bytes *= 8
    return 0


def find_last_white_space(data: bytes) -> int:
    """Return the offset after the last ASCII white space in `data`, or 0."""
    return find_last_match(_WHITE_SPACE, data)


def find_boundary_by_reading(
    chunk: Chunk, options: ReadOptions, end: int | None = None
) -> Boundary | None:
    """Return the last sentence start before `end`, which defaults to the last white space."""
    end = find_last_white_space(chunk.data.tobytes()) if end is None else end
    offsets = chunk.format.read(
        chunk._replace(data=chunk.data[:end]), options
    ).sentence_byte_offsets
    return Boundary(int(offsets[-1])) if len(offsets) > 1 else None
