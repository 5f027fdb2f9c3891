"""`tag_files`: everything that `postagger tag` does."""

import os
from collections.abc import Sequence
from functools import partial

from postagger import __version__
from postagger.choices import SOURCE_FORMATS, TABLE_FORMATS, TARGET_FORMATS
from postagger.corpus.sentence_batch import ReadOptions, WriteOptions
from postagger.errors import InputError, require_extra
from postagger.pipeline.conversion import FilePlan, ProgressCallback, convert_files, plan_files
from postagger.pipeline.directory_output import Converter, TaskRunner, run_tasks_locally
from postagger.pipeline.ordered_executor import get_default_job_count
from postagger.pipeline.tag_options import TagOptions, detect_format_name
from postagger.pipeline.text_converter import TextConverter
from postagger.storage.paths import PathLike
from postagger.storage.text_input import check_encoding, ignore_progress, is_gzip_path
from postagger.tagging.n_best import check_n_best
from postagger.tagging.tagger import Tagger
lazy from postagger.pipeline.dask_executor import run_on_cluster
lazy from postagger.pipeline.table_converter import TableConverter

CHUNK_BYTES = 1 << 18

# The input held by all threads together: less for formats that write more bytes per token.
_MAX_BUFFERED_BYTES = {"slash": 1 << 21, "tsv": 1 << 21, "jsonl": 1 << 19}
_DEFAULT_MAX_BUFFERED_BYTES = 1 << 20
# Of formats that are not written. Plain text under such a name would be a corrupt file.
_FOREIGN_EXTENSIONS = (".docx", ".html", ".json", ".ods", ".pdf", ".xls", ".xlsx", ".xml")


def tag_files(
    tagger: Tagger,
    inputs: PathLike | Sequence[PathLike] = (),
    output: PathLike | None = None,
    *,
    text: str | None = None,
    source_format: str | None = None,
    target_format: str | None = None,
    tagset: str | None = None,
    tokenizer: str | None = None,
    columns: str | Sequence[str] | None = None,
    field: str | None = None,
    keep: str | Sequence[str] = (),
    separator: str = "/",
    encoding: str = "utf-8",
    lemmas: bool | None = None,
    features: bool | None = None,
    probabilities: bool = False,
    n_best: int | None = None,
    jobs: int | None = None,
    chunk_bytes: int = CHUNK_BYTES,
    scheduler: str | None = None,
    resume: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Tag files, directories, `text` or standard input, into a file, directory or standard output.

    The keywords are the options of `postagger tag`. Neither `jobs` nor `chunk_bytes` affects the
    result. `progress` receives the fraction of the input that has been read, or None.
    """
    plan = plan_files(inputs, output, text=text, prefer_directory=bool(scheduler or resume))
    if (scheduler or resume) and not plan.is_directory:
        raise InputError(
            "`scheduler` and `resume` write one output per input; pass a directory as `output`"
        )
    if n_best is not None:
        check_n_best(n_best)
    target_format = target_format or _choose_target_format(plan, source_format, field)
    jobs = jobs or get_default_job_count()
    max_chunk_bytes = _MAX_BUFFERED_BYTES.get(target_format, _DEFAULT_MAX_BUFFERED_BYTES) // jobs
    has_colors = plan.is_terminal and not os.environ.get("NO_COLOR")
    options = TagOptions(
        source_format=source_format,
        target_format=target_format,
        encoding=check_encoding(encoding),
        read_options=ReadOptions(
            tagger.get_tokenizer(tokenizer), separator, field, columns=columns
        ),
        write_options=WriteOptions(tagset or tagger.tagset, separator, has_colors),
        lemmas=lemmas,
        features=features,
        probabilities=probabilities,
        n_best=n_best,
        keep=_parse_column_names(keep),
        has_source_column=plan.is_directory or len(plan.documents) > 1,
        chunk_bytes=max(1, min(chunk_bytes, max_chunk_bytes) // (n_best or 1)),
    )
    _check_source_options(options)
    _check_target_options(options, plan)
    tagger.check_columns(lemmas=bool(lemmas), features=bool(features))  # once, not for each file

    convert: Converter = TextConverter(tagger, options)
    if target_format in TABLE_FORMATS:
        require_extra("tables", "pyarrow")
        convert = TableConverter(tagger, options)
    run_tasks: TaskRunner = run_tasks_locally
    if scheduler is not None:
        require_extra("dask", "distributed")
        run_tasks = partial(run_on_cluster, scheduler)
    convert_files(
        plan,
        convert,
        extension=f".{target_format}",
        jobs=jobs,
        progress=progress,
        has_colors=has_colors,
        fingerprint=_compute_fingerprint(tagger, options) if plan.is_directory else None,
        resume=resume,
        run_tasks=run_tasks,
    )


def _choose_target_format(plan: FilePlan, source_format: str | None, field: str | None) -> str:
    """Return the format of the output's extension, or else the default for the input."""
    if plan.output and not plan.is_directory:
        if name := detect_format_name(plan.output):
            return name
        if str(plan.output).lower().removesuffix(".gz").endswith(_FOREIGN_EXTENSIONS):
            raise InputError(
                f"{plan.output}: this format cannot be written; use an extension such as .tsv, "
                ".csv or .jsonl, or pass `target_format`"
            )
    if field is None:
        return "slash"
    names = {source_format or detect_format_name(document.path) for document in plan.documents}
    return "csv" if names & {"tsv", *TABLE_FORMATS} else "jsonl"


def _parse_column_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """Return the distinct names in a list, or in a string of names separated by commas."""
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",") if name.strip()]
    return tuple(dict.fromkeys(names))


def _check_source_options(options: TagOptions) -> None:
    source_format, field = options.source_format, options.read_options.field
    if source_format not in (None, *SOURCE_FORMATS):
        raise InputError(
            f"`source_format` must be one of {', '.join(SOURCE_FORMATS)}, not {source_format!r}"
        )
    if field is None:
        if options.keep:
            raise InputError("`keep` copies columns of records; pass the text's column as `field`")
        return
    if source_format not in (None, "jsonl", "tsv", *TABLE_FORMATS):
        raise InputError(
            f"`field` is for CSV, Parquet and JSON Lines; omit `source_format={source_format!r}`"
        )
    if options.read_options.columns is not None:
        raise InputError("`columns` is for one word per row; to copy other columns, pass `keep`")
    if options.keep and options.target_format not in ("jsonl", *TABLE_FORMATS):
        raise InputError(
            f"{options.target_format} cannot hold the columns in `keep`; pass `target_format='csv'`"
        )


def _check_target_options(options: TagOptions, plan: FilePlan) -> None:
    target_format = options.target_format
    if target_format not in TARGET_FORMATS:
        raise InputError(
            f"cannot write tags as {target_format!r}; "
            f"pass `target_format`, one of {', '.join(TARGET_FORMATS)}"
        )
    if options.write_options.tagset == "both" and target_format == "slash":
        raise InputError("slash holds one tag per word; for both, pass `target_format='tsv'`")
    if options.n_best is not None and target_format in TABLE_FORMATS:
        raise InputError(
            "a table holds one tag sequence; for `n_best`, pass `target_format='jsonl'`"
        )
    if target_format == "parquet" and plan.is_terminal:
        raise InputError("Parquet is a binary format; pass a file as `output`")
    if target_format == "parquet" and not plan.is_directory and is_gzip_path(plan.output or ""):
        raise InputError(f"Parquet has its own compression; remove .gz from {plan.output}")


def _compute_fingerprint(tagger: Tagger, options: TagOptions) -> str:
    """Return a string that changes whenever the same input could give a different output."""
    read_options = options.read_options._asdict()
    read_options["tokenizer"] = options.read_options.tokenizer.name
    settings = options._asdict() | {"read_options": read_options, "chunk_bytes": None}
    return repr((__version__, tagger.compute_digest(), settings))
