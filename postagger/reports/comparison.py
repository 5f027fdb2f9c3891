"""Several systems' evaluations side by side."""

from collections.abc import Sequence

from rich.console import RenderableType

from postagger.evaluation.accuracy import Evaluation
from postagger.evaluation.comparison import Comparison, RawComparison
from postagger.evaluation.end_to_end import RawEvaluation
from postagger.reports.evaluation import create_header, format_metrics, show_misclassifications
from postagger.reports.terminal import create_table, print_report

_MIN_PRINTED_P_VALUE = 1e-4


def show_comparison(comparison: Comparison) -> None:
    """Print the result of `compare`."""
    sections = _create_summary(comparison.evaluations)
    if (p_value := comparison.p_value) is not None:
        first, second = comparison.evaluations
        relation = f"= {p_value:.4f}"
        if p_value < _MIN_PRINTED_P_VALUE:
            relation = f"< {_MIN_PRINTED_P_VALUE}"
        sections.append(
            f"{first.model} minus {second.model}: {100 * (first.accuracy - second.accuracy):+.2f} "
            f"points, p {relation} (paired permutation test by sentence)"
        )
        rows = [
            (gold, predicted, f"{counts[0]:,}", f"{counts[1]:,}", f"{counts[0] - counts[1]:+,}")
            for gold, predicted, counts in comparison.list_differences()
        ]
        headers = ["Gold", "Predicted", first.model, second.model, "Difference"]
        if rows:
            sections.append(
                create_table(headers, rows, title="Confusions that differ", left_column_count=2)
            )
    print_report(*sections)
    for evaluation in comparison.evaluations:
        show_misclassifications(evaluation)


def show_raw_comparison(comparison: RawComparison) -> None:
    """Print the result of `compare_raw`."""
    print_report(*_create_summary(comparison.evaluations))


def _create_summary(results: Sequence[Evaluation | RawEvaluation]) -> list[RenderableType]:
    columns = list(map(format_metrics, results))
    rows = [
        (name, *(column[name] or "-" for column in columns))
        for name in columns[0]
        if any(column[name] for column in columns)
    ]
    table = create_table(["", *(result.model for result in results)], rows)
    return [*create_header(f"{len(results)} taggers", results), table]
