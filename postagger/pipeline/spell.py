"""Spelling correction of files: the corrected text, a diff or a list of changes, as bytes."""

import codecs
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from postagger.errors import InputError
from postagger.pipeline.conversion import FilePlan, convert_files
from postagger.spelling.corrector import Change, Corrector
from postagger.storage.documents import Document, list_documents
from postagger.storage.output import Write
from postagger.storage.paths import PathLike, list_files
from postagger.storage.text_input import BOM, read_blocks
lazy from postagger.spelling.diff import format_diff
lazy from postagger.spelling.word_list import read_word_list

# The extension that each output format adds to a file name in an output directory.
OUTPUT_EXTENSIONS = {"text": "", "list": ".txt", "jsonl": ".jsonl", "diff": ".diff"}
MARKDOWN_EXTENSIONS = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")


def prepare_corrector(
    model: PathLike | None = None,
    *,
    word_lists: Sequence[PathLike] = (),
    train: Sequence[PathLike] = (),
    caution: float = 0.0,
    apply_suggestions: bool = False,
    encoding: str = "utf-8",
) -> Corrector:
    """Load `model`, add the entries of `word_lists`, and train it on the files in `train`."""
    word_lists, train = list_files(word_lists), list_files(train)
    corrector = Corrector.load(model, caution=caution, apply_suggestions=apply_suggestions)
    if word_lists:
        corrector = corrector.with_words(*read_word_list(path, encoding) for path in word_lists)
    if train:
        corrector = corrector.trained_on_streams(read_blocks(path, encoding) for path in train)
    return corrector


def spell_files(
    corrector: Corrector,
    paths: Iterable[PathLike],
    to: str = "text",
    encoding: str = "utf-8",
    *,
    source_format: str | None = None,
) -> Iterator[bytes]:
    """Yield the output for `paths`: text or a diff in `encoding`, or a list of changes in UTF-8.

    By default, `source_format` follows each file's extension.
    """
    formatter = SpellingFormatter(corrector, to, encoding, source_format)
    return formatter.encode_documents(list_documents(list(paths), None))


def spell_text(
    corrector: Corrector, text: str, to: str = "text", *, source_format: str | None = None
) -> Iterator[bytes]:
    """Like `spell_files` for `text`, which gains a final line end if it lacks one."""
    formatter = SpellingFormatter(corrector, to, "utf-8", source_format)
    return formatter.encode_documents(list_documents([], text))


def format_readings(
    corrector: Corrector, text: str, n: int, source_format: str | None = None
) -> Iterator[bytes]:
    """Yield a line for each of the `n` most probable versions of `text`, after its probability."""
    for reading, probability in corrector.readings(text, n, source_format=source_format or "text"):
        yield f"{probability:.4f}\t{reading}\n".encode("utf-8", "surrogateescape")


@dataclass
class SpellingFormatter:
    """Formats documents as `to`, and records whether a list or a diff held any correction."""

    corrector: Corrector
    to: str = "text"
    encoding: str = "utf-8"
    source_format: str | None = None
    lists_suggestions: bool = True
    has_corrections: bool = False

    def __post_init__(self) -> None:
        if self.to not in OUTPUT_EXTENSIONS:
            raise InputError(f"`to` must be one of {tuple(OUTPUT_EXTENSIONS)}, not {self.to!r}")

    def write_files(self, plan: FilePlan) -> None:
        """Write the output for the documents of `plan` to its destination."""

        def convert(documents: Sequence[Document], write: Write, *_: object) -> None:
            for data in self.encode_documents(documents, is_terminal=plan.is_terminal):
                write(data)

        convert_files(plan, convert, extension=OUTPUT_EXTENSIONS[self.to])

    def encode_documents(
        self, documents: Sequence[Document], *, is_terminal: bool = False
    ) -> Iterator[bytes]:
        """Yield one output for `documents`. Each starts a line, and only the first keeps a BOM."""
        has_files = any(document.text is None for document in documents)
        keeps_encoding = has_files and self.to in ("text", "diff") and not is_terminal
        # File names may contain bytes that are not UTF-8, which are written back.
        create_encoder = codecs.getincrementalencoder(self.encoding if keeps_encoding else "utf-8")
        encoder, previous = create_encoder("surrogateescape"), ""
        for document in documents:
            for index, piece in enumerate(filter(None, self._format_document(document))):
                if index == 0 and previous:
                    piece = ("" if previous.endswith("\n") else "\n") + piece.removeprefix(BOM)
                yield encoder.encode(piece)
                previous = piece or previous

    def _format_document(self, document: Document) -> Iterator[str]:
        blocks: Iterable[str]
        if document.text is None:
            blocks = document.read_blocks(self.encoding)
        else:
            blocks = [document.text, "\n" if document.text[-1:] not in ("", "\n") else ""]
        source_format = self.source_format or _infer_source_format(document.name)
        if self.to == "text":
            yield from self.corrector.correct_stream(blocks, source_format=source_format)
        elif self.to == "diff":
            text = "".join(blocks)
            corrected = self.corrector.correct(text, source_format=source_format)
            self.has_corrections |= corrected != text
            yield from format_diff(document.name, text, corrected)
        else:
            format_change = _format_json if self.to == "jsonl" else _format_line
            for change in self.corrector.changes_in_stream(blocks, source_format=source_format):
                self.has_corrections |= not change.is_suggestion
                if self.lists_suggestions or not change.is_suggestion:
                    yield format_change(document.name, change)


def _infer_source_format(file_name: str) -> str:
    extension = Path(file_name.lower().removesuffix(".gz")).suffix
    return "markdown" if extension in MARKDOWN_EXTENSIONS else "text"


def _format_line(file_name: str, change: Change) -> str:
    ranked = ", ".join(f"{text} ({probability:.2f})" for text, probability in change.alternatives)
    marker = " [suggestion]" if change.is_suggestion else ""
    return f"{file_name}:{change.line}:{change.column}: {change.typed} -> {ranked}{marker}\n"


def _format_json(file_name: str, change: Change) -> str:
    record = {
        "file": file_name,
        "start": change.start,
        "end": change.end,
        "line": change.line,
        "column": change.column,
        "typed": change.typed,
        "correction": change.correction,
        "alternatives": [
            {"text": text, "probability": round(probability, 4)}
            for text, probability in change.alternatives
        ],
        "suggestion": change.is_suggestion,
    }
    return json.dumps(record) + "\n"
