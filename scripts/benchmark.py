"""Time and score every feature beside its peers. docs/benchmarks.md says what this needs.

A section is a module in benchmarks/ that defines `run()`, its `TITLE`, and `HEADLINES`: patterns
for the tasks and features that the page shows. Every row goes to the CSV file.
"""

import os
import platform
import re
import sys
import time
import traceback
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

import click
lazy from benchmarks import page, results
lazy from benchmarks.measure import CORES

lazy from postagger.runtime.jit import force_compilation

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
CSV_PATH = DOCS_DIRECTORY / "benchmarks.csv"
LEADING_SECTIONS = ["accuracy", "tagging", "shell", "first_run"]
PACKAGES = [
    "numpy", "numba", "nltk", "spacy", "hmmlearn", "rustling", "python-crfsuite", "ufal.udpipe",
    "simplemma", "jieba", "symspellpy", "pyarrow", "distributed",
]  # fmt: skip
START_OF_RESULTS = "<!-- scripts/benchmark.py writes the rest of this page. -->\n"


def sort_sections(names: set[str]) -> list[str]:
    leading = [name for name in LEADING_SECTIONS if name in names]
    return leading + sorted(names.difference(leading))


def find_sections() -> list[str]:
    paths = Path(__file__).with_name("benchmarks").glob("*.py")
    return sort_sections({path.stem for path in paths if "\ndef run(" in path.read_text("utf-8")})


def describe_environment() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = {package.name.lower(): package.version for package in distributions()}
    return (
        f"{len(CORES)} cores of {processor[1] if processor else platform.machine()} "
        f"under {platform.system()}, with Python {platform.python_version()}, "
        + ", ".join(f"{name} {versions[name]}" for name in PACKAGES if name in versions)
    )


def run_section(section: str) -> list[results.Record]:
    os.sched_setaffinity(0, {max(CORES)})
    module = import_module(f"benchmarks.{section}")
    records = []
    with force_compilation():
        for row in module.run():
            records.append(results.create_record(row, module.HEADLINES))
            click.echo(page.format_line(records[-1]))
    environment = {"name": "environment", "value": describe_environment()}
    records.append(dict.fromkeys(results.COLUMNS, "") | environment)
    common = {"section": section, "title": module.TITLE, "date": time.strftime("%Y-%m-%d")}
    return [record | common for record in records]


def update_csv(section: str, records: list[results.Record]) -> None:
    sections = results.read_records(CSV_PATH) | {section: records}
    results.write_records(CSV_PATH, {name: sections[name] for name in sort_sections({*sections})})


def write_page() -> None:
    sections = results.read_records(CSV_PATH)
    path = DOCS_DIRECTORY / "benchmarks.md"
    introduction = path.read_text("utf-8").partition(START_OF_RESULTS)[0]
    path.write_text(f"{introduction}{START_OF_RESULTS}\n{page.format_page(sections)}", "utf-8")
    chart_path = DOCS_DIRECTORY / "images" / "accuracy-speed.png"
    page.draw_chart(sections["accuracy"] + sections["tagging"], chart_path)


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(find_sections()))
@click.option("--docs", is_flag=True, help="Replace these sections in the CSV file and the page.")
@click.option("--page-only", is_flag=True, help="Only rewrite the page from the CSV file.")
def main(sections: tuple[str, ...], docs: bool, page_only: bool) -> None:
    """Run the SECTIONS named, or all, on one core unless a row says otherwise."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for variable in "RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        os.environ[variable] = "1"
    failed_sections = []
    for section in [] if page_only else sections or find_sections():
        click.echo(f"== {section}")
        try:
            records = run_section(section)
        except Exception:  # the other sections need not wait for a missing peer
            traceback.print_exc()
            failed_sections.append(section)
        else:
            if docs:
                update_csv(section, records)
    if docs or page_only:
        write_page()
    if failed_sections:
        sys.exit(f"These sections failed, and keep their earlier rows: {failed_sections}")


if __name__ == "__main__":
    main()
