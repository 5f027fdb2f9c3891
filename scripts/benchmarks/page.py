"""The benchmark's records as Markdown tables, and its chart."""

from collections.abc import Iterable
from pathlib import Path

from benchmarks.results import Record

from postagger.reports.figures import ACCENT, FAINT, HIGHLIGHT, open_figure

# Each point of the chart: its label, the system whose accuracy it has, and the row with its speed.
CHART_POINTS = [
    ("postagger en", "en", "en: predict"),
    ("postagger en-hmm", "en-hmm", "en-hmm: predict"),
    ("python-crfsuite", "python-crfsuite", "en: predict"),
    ("rustling HMM", "rustling HMM", "en-hmm: predict"),
    ("spaCy small", "spaCy en_core_web_sm", "en: predict, fine tags"),
    ("NLTK TnT", "NLTK TnT", "en-hmm: tag_sents"),
]


def format_duration(seconds: float) -> str:
    for scale, unit in (1, "s"), (1e3, "ms"):
        if seconds * scale >= 0.9995:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def format_ratio(text: str) -> str:
    if not text:
        return ""
    ratio = float(text)
    return f"{ratio:,.{2 if ratio < 0.1 else 1 if ratio < 100 else 0}f}×"


def format_value(text: str) -> str:
    if not text:
        return ""
    value = float(text)
    if value >= 1000 or text.isdigit():
        return f"{value:,.0f}"
    return f"{value:.2g}" if 0 < abs(value) < 0.1 else f"{value:.2f}"


def format_table(headers: list[str], rows: Iterable[list[str]], left_columns: set[int]) -> str:
    rule = ["---" if column in left_columns else "--:" for column in range(len(headers))]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [headers, rule, *rows])


def format_timing(record: Record) -> list[str]:
    return [
        record["name"],
        record["interface"],
        f"{int(record['size']):,} {record['unit']}",
        format_duration(float(record["seconds"])),
        record["peer"],
        format_ratio(record["speed_up"]),
    ]


def format_line(record: Record) -> str:
    if record["seconds"]:
        return "  ".join(format_timing(record))
    return "  ".join([record[key] for key in ("name", "measure", "system", "value")])


def format_scores(records: list[Record]) -> list[str]:
    """Return a table per task: a row for each system, and a column for each measure."""
    tasks: dict[str, dict[str, dict[str, str]]] = {}
    for record in records:
        values = tasks.setdefault(record["name"], {}).setdefault(record["system"], {})
        values[record["measure"]] = format_value(record["value"])
    tables = []
    for task, systems in tasks.items():
        measures = list(dict.fromkeys(name for values in systems.values() for name in values))
        rows = [
            [system, *(values.get(measure, "") for measure in measures)]
            for system, values in systems.items()
        ]
        tables.append(format_table([task, *measures], rows, {0}))
    return tables


def format_timings(records: list[Record]) -> str:
    """Return one row per feature: its largest input, and the speed-up on its smallest."""
    groups: dict[tuple[str, ...], list[Record]] = {}
    for record in sorted(records, key=lambda record: int(record["size"])):
        groups.setdefault(_get_feature_key(record), []).append(record)
    rows = []
    for key in dict.fromkeys(map(_get_feature_key, records)):
        smallest, largest = groups[key][0], groups[key][-1]
        ratio = "" if smallest is largest else format_ratio(smallest["speed_up"])
        size = f"{int(smallest['size']):,} {smallest['unit']}"
        rows.append([*format_timing(largest), ratio and f"{ratio} on {size}"])
    headers = ["Feature", "From", "Input", "Time", "Peer", "Speed-up", "Smallest input"]
    column_count = len(headers) - (not any(row[-1] for row in rows))
    return format_table(headers[:column_count], [row[:column_count] for row in rows], {0, 1, 4})


def _get_feature_key(record: Record) -> tuple[str, ...]:
    return record["name"], record["interface"], record["peer"]


def format_page(sections: dict[str, list[Record]]) -> str:
    """Return the headline tables of each section, and then when and where each was measured."""
    parts, titles_by_run = [], {}
    for records in sections.values():
        headlines = [record for record in records if record["on_page"]]
        parts.append(f"## {records[0]['title']}\n")
        parts += format_scores([record for record in headlines if not record["seconds"]])
        if timings := [record for record in headlines if record["seconds"]]:
            parts.append(format_timings(timings))
        environment = next(record for record in records if record["name"] == "environment")
        run = environment["date"], environment["value"]
        titles_by_run.setdefault(run, []).append(environment["title"])
    parts.append("## Dates and versions\n")
    for (date, environment), titles in titles_by_run.items():
        subject = "Every section" if len(titles_by_run) == 1 else "; ".join(titles)
        parts.append(f"{subject}: measured on {date}, on {environment}.\n")
    return "\n".join(parts)


def draw_chart(records: list[Record], path: Path) -> None:
    """Plot accuracy on EWT test against speed on the largest input."""
    accuracies = {
        record["system"]: float(record["value"])
        for record in records
        if record["name"].startswith("EWT") and record["measure"] == "universal"
    }
    timings = {record["name"]: record for record in records if record["seconds"]}
    with open_figure(path, (8, 4.5)) as figure:
        axes = figure.subplots()
        for label, system, feature in CHART_POINTS:
            timing, is_ours = timings[feature], label.startswith("postagger")
            speed = int(timing["size"]) / float(timing["seconds"])
            point = speed if is_ours else speed / float(timing["speed_up"]), accuracies[system]
            axes.plot(*point, "o", markersize=11, color=HIGHLIGHT if is_ours else ACCENT)
            axes.annotate(
                label,
                point,
                (0, -20 if system == "en-hmm" else 10),
                textcoords="offset points",
                ha="center",
                weight="bold" if is_ours else "normal",
            )
        axes.set(
            xscale="log",
            xlabel="Tokens per second, one core",
            ylabel="UPOS accuracy on EWT test (%)",
        )
        axes.xaxis.set_major_formatter(lambda speed, _: f"{speed:,.0f}")
        axes.grid(color=FAINT, alpha=0.3)
        axes.margins(0.16)
