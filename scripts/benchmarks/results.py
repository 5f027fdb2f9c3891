"""docs/benchmarks.csv: every row of every section, each with the date of its measurement."""

import csv
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks.measure import Score, Timing

type Record = dict[str, str]

# A score fills `measure`, `system` and `value`; a timing fills `interface` to `speed_up`. The
# record named "environment" has the machine and the package versions as its `value`.
COLUMNS = [
    "section", "title", "date", "on_page", "name",
    "measure", "system", "value",
    "interface", "size", "unit", "seconds", "megabytes", "peer", "speed_up",
]  # fmt: skip


def create_record(row: Score | Timing, headlines: Iterable[str]) -> Record:
    """Return the columns of `row`. It is on the page if its name matches one of `headlines`."""
    if isinstance(row, Score):
        value = str(row.value) if isinstance(row.value, int) else f"{row.value:#.6g}"
        record = {"name": row.task, "measure": row.measure, "system": row.system, "value": value}
    else:
        record = {
            "name": row.feature,
            "interface": row.interface,
            "size": str(row.size),
            "unit": row.unit,
            "seconds": f"{row.cost.seconds:.4g}",
            "megabytes": f"{row.cost.megabytes:.0f}",
            "peer": row.peer,
        }
        if row.peer_cost is not None:
            peer_seconds = row.peer_cost.seconds * row.size / (row.peer_size or row.size)
            record["speed_up"] = f"{peer_seconds / row.cost.seconds:.4g}"
    is_headline = any(fnmatchcase(record["name"], pattern) for pattern in headlines)
    return dict.fromkeys(COLUMNS, "") | record | {"on_page": "yes" if is_headline else ""}


def read_records(path: Path) -> dict[str, list[Record]]:
    """Return the records of each section."""
    sections: dict[str, list[Record]] = {}
    with path.open(encoding="utf-8", newline="") as file:
        for record in csv.DictReader(file):
            sections.setdefault(record["section"], []).append(record)
    return sections


def write_records(path: Path, sections: dict[str, list[Record]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        for records in sections.values():
            writer.writerows(records)
