"""Detecting the layout of a file with one word per row, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from postagger.corpus.annotations import TAGSETS
from postagger.corpus.formats.column_roles import (
    DOCUMENT,
    FORM,
    INDEX,
    SENTENCE,
    SKIP,
    assign_header_roles,
    classify_heading,
    format_roles,
    infer_roles,
    is_header,
    parse_roles,
    resembles_tags,
)
from postagger.corpus.formats.markup import ENTITY, LineKind, classify_line
from postagger.corpus.sentence_batch import Chunk, ReadOptions
from postagger.errors import InputError

type Roles = tuple[str, ...]
type Columns = Sequence[Sequence[str]]

DOCUMENT_MARKER = "-DOCSTART-"  # of CoNLL-2003

_MAX_SAMPLE_ROWS = 300
_MAX_SAMPLE_LINE_LENGTH = 10_000  # below the csv module's limit on a field
_MAX_TITLE_ROWS = 10
_MIN_BODY_ROWS = 5  # for telling a first row from the others
_DELIMITERS = "\t;, "
_COMMENT = re.compile(r"# [^\t]*$")
_QUOTED = re.compile(r'"(?:[^"]|"")+"')
_SEPARATOR_HINT = re.compile(r"sep=[,;\t]", re.IGNORECASE)  # a first line that Excel reads


class Schema(NamedTuple):
    roles: tuple[str, ...] = (FORM,)  # one for each column
    delimiter: str = "\t"  # " " stands for any run of spaces and tabs
    keeps_empty_fields: bool = False  # otherwise a run of delimiters counts as one
    is_quoted: bool = False
    is_csv: bool = False  # whether cells may be escaped formulas
    header: tuple[str, ...] = ()  # skipped wherever it recurs, as in concatenated files
    first_line: int = 1  # the lines before it are a title and the header
    first_index: str = "1"  # the value of the INDEX column that starts a sentence
    has_entities: bool = False
    has_sentence_elements: bool = False
    has_breaks: bool = True  # whether blank lines or elements end its sentences
    terminator: str | None = None  # the tag that ends a sentence


class _Line(NamedTuple):
    number: int
    text: str


class _Sample(NamedTuple):
    """The first rows of a file, without markup, comments and blank lines."""

    source: str
    lines: list[_Line]
    schema: Schema  # as far as it is known

    def split_rows(self) -> list[list[str]]:
        return [_split_line(line.text, self.schema) for line in self.lines]

    def skip_lines(self, line_count: int, header: Sequence[str] = ()) -> _Sample:
        first_line = self.lines[line_count - 1].number + 1
        schema = self.schema._replace(first_line=first_line, header=tuple(header))
        return _Sample(self.source, self.lines[line_count:], schema)

    def create_error(self, problem: str, remedy: str) -> InputError:
        """Return an error that shows the first row."""
        number, text = self.lines[0]
        row = " ".join(text.split())[:80]
        return InputError(f"{self.source}, line {number}: {problem}, as in {row!r}; {remedy}")


def detect_schema(chunk: Chunk, options: ReadOptions) -> Schema | None:
    """Return the schema of `chunk`, or None if it has no words. Raise InputError if in doubt."""
    named_roles = () if options.columns is None else parse_roles(options.columns, options.with_tags)
    sample, blank_lines = _create_sample(chunk)
    if sample.lines:
        sample = _find_header(sample) or _skip_unknown_header(
            _choose_delimiter(sample, named_roles, options), named_roles
        )
    if not (rows := list(filter(any, sample.split_rows()))):
        header = sample.schema.header
        roles = header and assign_header_roles(header, [()] * len(header))
        return sample.schema._replace(roles=roles) if roles else None
    width = len(sample.schema.header) or _compute_modal_width(rows)
    # If no row is as wide as the header, the reader reports the first.
    columns = list(zip(*[row for row in rows if len(row) == width] or [[""] * width], strict=True))

    roles, is_certain = infer_roles(columns, options.with_tags)
    if sample.schema.header:
        header_roles = assign_header_roles(sample.schema.header, columns)
        # Under an unknown heading, only the content can identify the tags.
        has_unnamed_tags = not _get_tags(header_roles, columns) and resembles_tags(
            _get_tags(roles, columns)
        )
        if not (has_unnamed_tags and header_roles.index(FORM) == roles.index(FORM)):
            roles, is_certain = header_roles, True
    if named_roles:
        roles = _apply_named_roles(sample, roles, named_roles)
    else:
        _check_one_word_per_row(sample, roles, columns, options)
        _check_certainty(sample, roles, columns, is_certain, options)
    return _add_sentence_ends(
        sample._replace(schema=sample.schema._replace(roles=roles)), columns, blank_lines
    )


def _create_sample(chunk: Chunk) -> tuple[_Sample, list[int]]:
    """Return the sample, and the numbers of the blank lines in it."""
    texts = chunk.data.tobytes().decode(errors="replace").removesuffix("\n").split("\n")
    lines: list[_Line] = []
    blank_lines, kinds = [], set()
    for number, text in enumerate(texts, 1):
        if len(lines) == _MAX_SAMPLE_ROWS:
            break
        if not text.strip():
            blank_lines.append(number)
        elif text.lstrip().startswith("<") and (kind := classify_line(text.strip())):
            kinds.add(kind)
        elif not text.startswith(DOCUMENT_MARKER):
            lines.append(_Line(number, text[:_MAX_SAMPLE_LINE_LENGTH].rstrip("\r")))
    lines = [line for line in lines if not _COMMENT.match(line.text)] or lines
    schema = Schema(
        is_csv=chunk.format.name == "csv",
        has_entities=chunk.format.name == "vertical"
        or bool(kinds & {LineKind.SENTENCE, LineKind.GLUE}),
        has_sentence_elements=LineKind.SENTENCE in kinds,
    )
    sample = _Sample(chunk.source, lines, schema)
    has_hint = bool(lines) and _SEPARATOR_HINT.fullmatch(lines[0].text)
    return sample.skip_lines(1) if has_hint else sample, blank_lines


def _with_delimiter(sample: _Sample, delimiter: str) -> _Sample:
    is_quoted = keeps_empty_fields = delimiter in ",;"
    if delimiter == "\t":
        rows = [[cell.strip() for cell in line.text.split("\t")] for line in sample.lines]
        cells, rows = {*row for row in rows}, [row for row in rows if len(row) > 1]
        starts_quoted = any(all(map(_QUOTED.fullmatch, row[:2])) for row in rows[:1])
        is_quoted = '"' not in cells and (starts_quoted or bool(cells & {'""""', '","'}))
        # Runs of tabs that only align columns leave every row with the same number of values.
        value_counts = {sum(map(bool, row)) for row in rows}
        keeps_empty_fields = is_quoted or len(value_counts) > len(set(map(len, rows))) == 1
    schema = sample.schema._replace(
        delimiter=delimiter, is_quoted=is_quoted, keeps_empty_fields=keeps_empty_fields
    )
    return sample._replace(schema=schema)


def _find_header(sample: _Sample) -> _Sample | None:
    """Return the sample after a header that names known columns, and after any title above it."""
    for index, line in enumerate(sample.lines[:_MAX_TITLE_ROWS]):
        if not is_header(*re.split(r'[\s,;"]+', line.text)):
            continue
        for delimiter in _DELIMITERS:
            candidate = _with_delimiter(sample, delimiter)
            rows = candidate.split_rows()
            header, body = rows[index], rows[index + 1 :]
            has_words_above = any(
                len(row) == len(header) and all(row) and row[-1].isupper() for row in rows[:index]
            )
            min_width = len(header) if delimiter == " " else 2
            fits_body = 2 * sum(len(row) >= min_width for row in body) >= len(body)
            if is_header(*header) and fits_body and not has_words_above:
                return candidate.skip_lines(index + 1, header)
    return None


def _choose_delimiter(sample: _Sample, named_roles: Roles, options: ReadOptions) -> _Sample:
    """Return the sample with the first delimiter that splits most rows alike."""
    schema = sample.schema
    expects_columns = options.with_tags or schema.is_csv or bool(named_roles)
    for delimiter in () if named_roles == (FORM,) else _DELIMITERS:
        if (
            delimiter == ";"
            and schema.has_entities
            and any(ENTITY.search(line.text) for line in sample.lines)
        ):
            continue
        candidate = _with_delimiter(sample, delimiter)
        rows = candidate.split_rows()
        if delimiter == "\t":
            is_match = 2 * sum(len(row) > 1 for row in rows) >= len(rows)
        else:
            width = _compute_modal_width(rows)
            # In a list of single words, numbers such as 1,000 must not make two columns.
            has_text = len(rows) > 1 and any(cell[:1].isalpha() for row in rows for cell in row[1:])
            is_match = (
                width > 1
                and 3 * sum(len(row) == width for row in rows) >= 2 * len(rows)
                and (expects_columns or has_text)
            )
        if is_match:
            return candidate
    return _with_delimiter(sample, "," if schema.is_csv else "\t")


def _skip_unknown_header(sample: _Sample, named_roles: Roles) -> _Sample:
    """Skip a first row that must be a header. Raise InputError if it may be one, or a title."""
    first, *others = rows = sample.split_rows()
    width = _compute_modal_width(rows)
    body = [row for row in others if len(row) == width]
    if len(body) < _MIN_BODY_ROWS or width < 2 or _is_prose([max(row, key=len) for row in body]):
        return sample
    is_title = sum(map(bool, first)) == 1 and " " in first[0] and len(body) == len(others)
    is_heading = len(first) == width and any(
        heading != heading.upper()
        and resembles_tags(column)
        and all(tag == tag.upper() for tag in column)
        for heading, column in zip(first, zip(*body, strict=True), strict=True)
    )
    if is_heading and (named_roles or FORM in map(classify_heading, first)):
        return sample.skip_lines(1, first)
    if is_heading or is_title:
        raise sample.create_error(
            "the first row looks like a title or a header",
            "delete it, or head the columns word and tag",
        )
    return sample


def _apply_named_roles(sample: _Sample, roles: Roles, named_roles: Roles) -> Roles:
    """Return `named_roles` for every column. A skipped column may still number the sentences."""
    if len(named_roles) > len(roles):
        problem = f"`columns` names {len(named_roles)} columns, but rows have {len(roles)}"
        raise sample.create_error(problem, "name each column once")
    return tuple(
        role if named_role == SKIP and role in (SENTENCE, DOCUMENT, INDEX) else named_role
        for role, named_role in zip_longest(roles, named_roles, fillvalue=SKIP)
    )


def _check_one_word_per_row(
    sample: _Sample, roles: Roles, columns: Columns, options: ReadOptions
) -> None:
    """Refuse a table of texts, such as reviews."""
    schema, tags = sample.schema, _get_tags(roles, columns)
    is_corpus = (tags or SENTENCE in roles) if schema.header else resembles_tags(tags)
    if not _is_prose(columns[roles.index(FORM)]) and (is_corpus or not schema.is_csv):
        return
    if options.with_tags:
        raise sample.create_error(
            "rows are not a word and its tags", "pass `columns` or `source_format`"
        )
    if len(roles) == 1 and not schema.is_csv:
        raise sample.create_error(
            "rows hold several words", "pass `source_format='lines'` or `columns='form'`"
        )
    names = ", ".join(schema.header or sample.split_rows()[0])
    raise InputError(
        f"{sample.source}, line {sample.lines[0].number}: this table does not have one word per "
        f"row. Its columns are {names[:200]}; pass `field` to tag the text in one, or `columns` to "
        "name each one's role"
    )


def _check_certainty(
    sample: _Sample, roles: Roles, columns: Columns, is_certain: bool, options: ReadOptions
) -> None:
    argument = f"`columns={format_roles(roles)!r}`"
    if options.with_tags and not _get_tags(roles, columns):
        raise sample.create_error("no column holds tags", "add them, or name theirs in `columns`")
    may_be_word_list = roles[0] == FORM and not (options.with_tags or sample.schema.header)
    if (
        may_be_word_list
        and sample.schema.delimiter != "\t"
        and not any(map(resembles_tags, columns[1:]))
    ):
        remedy = f"pass {argument}, or if each row is one word, `columns='form'`"
        raise sample.create_error("rows may have several columns", remedy)
    if not is_certain:
        raise sample.create_error(
            "the roles of the columns are unclear", f"if this is right, pass {argument}"
        )


def _add_sentence_ends(sample: _Sample, columns: Columns, blank_lines: list[int]) -> Schema:
    """Without blank lines, elements or numbering, sentence-final tags end the sentences."""
    schema, roles = sample.schema, sample.schema.roles
    if INDEX in roles:
        schema = schema._replace(first_index=columns[roles.index(INDEX)][0].partition("-")[0])
    if schema.has_sentence_elements or SENTENCE in roles:
        return schema
    empty_rows = [
        line.number
        for line, row in zip(sample.lines, sample.split_rows(), strict=True)
        if not any(row)
    ]
    breaks = [number for number in blank_lines + empty_rows if number > sample.lines[0].number]
    counts = Counter(_get_tags(roles, columns))
    has_inner_break = any(number < sample.lines[-1].number for number in breaks)
    is_unsplit = not has_inner_break and INDEX not in roles and (not breaks or counts["."] > 2)
    terminator = None
    if counts["SENT"]:  # TreeTagger's
        terminator = "SENT"
    elif is_unsplit and counts["$."]:  # German STTS
        terminator = "$."
    elif is_unsplit and not counts.keys() & {"NOUN", "VERB"}:  # among the twelve, `.` is any mark
        terminator = "."
    return schema._replace(has_breaks=bool(breaks), terminator=terminator if counts else None)


def _get_tags(roles: Roles, columns: Columns) -> Sequence[str]:
    return next((columns[roles.index(name)] for name in TAGSETS if name in roles), ())


def _compute_modal_width(rows: Sequence[Sequence[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _is_prose(cells: Sequence[str]) -> bool:
    """Words may contain spaces, as in Vietnamese, but most do not."""
    space_counts = [cell.count(" ") for cell in cells]
    return sum(space_counts) > 1.5 * len(cells) or 2 * sum(map(bool, space_counts)) > len(cells) > 2


def _split_line(text: str, schema: Schema) -> list[str]:
    if schema.is_quoted:
        text = text.replace("\r", " ")
        cells = next(csv.reader([text], delimiter=schema.delimiter, skipinitialspace=True))
    else:
        cells = re.split(r"[ \t]" if schema.delimiter == " " else "\t", text)
    cells = [cell.strip(" \t") for cell in cells]
    return cells if schema.keeps_empty_fields else list(filter(None, cells))
