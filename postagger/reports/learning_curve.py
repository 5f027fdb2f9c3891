"""A learning curve as a terminal table or a figure."""

import numpy as np
lazy from matplotlib.ticker import PercentFormatter

from postagger.errors import escape_control_characters
from postagger.evaluation.accuracy import Evaluation
from postagger.evaluation.learning_curve import LearningCurve
from postagger.reports.evaluation import create_header, format_interval
from postagger.reports.figures import ACCENT, FAINT, HIGHLIGHT, open_figure
from postagger.reports.terminal import create_table, format_percent, print_report
from postagger.storage.paths import PathLike


def show_learning_curve(curve: LearningCurve) -> None:
    """Print the result of `compute_learning_curve`."""
    last = curve.points[-1].evaluation
    columns = list(_get_column_accuracies(last))
    rows = [
        (
            f"{token_count:,}",
            format_percent(result.accuracy),
            format_interval(result.accuracy_interval),
            format_percent(result.known_accuracy),
            format_percent(result.unknown_accuracy),
            format_percent((result.unknown_tokens or 0) / result.tokens),
            format_percent(result.baseline_accuracy),
            *(format_percent(_get_column_accuracies(result).get(name)) for name in columns),
        )
        for _, token_count, result in curve.points
    ]
    headers = ["Trained on", "Accuracy", "95% interval", "Known", "Unknown", "OOV rate", "Baseline"]
    title = f"Learning curve in tokens, held out by {curve.split_by}, seed {curve.seed}"
    headers += columns
    print_report(
        *create_header(last.model, [last]),
        create_table(headers, rows, title=title, left_column_count=0),
    )


def _get_column_accuracies(result: Evaluation) -> dict[str, float]:
    accuracies = {"Lemmas": result.lemma_accuracy, "Features": result.features_accuracy}
    return {name: value for name, value in accuracies.items() if value is not None}


def draw_learning_curve(curve: LearningCurve, path: PathLike) -> None:
    """Save accuracy against training tokens, on a logarithmic axis, with its 95% interval."""
    sizes = [point.training_token_count for point in curve.points]
    results = [point.evaluation for point in curve.points]
    series = [
        ("All words, with 95% interval", [r.accuracy for r in results], ACCENT, "o-"),
        ("Unknown words", [r.unknown_accuracy for r in results], HIGHLIGHT, "s-"),
        ("Most-frequent-tag baseline", [r.baseline_accuracy for r in results], FAINT, "^--"),
    ]
    with open_figure(path, (9, 5.5)) as figure:
        axes = figure.subplots()
        for label, accuracies, color, style in series:
            axes.plot(sizes, np.array(accuracies, float), style, color=color, label=label, lw=2.2)
        lower, upper = np.transpose([result.accuracy_interval for result in results])
        axes.fill_between(sizes, lower, upper, color=ACCENT, alpha=0.2, linewidth=0)
        title = f"{results[0].model} on {results[0].corpus}: {results[0].tagset}"
        axes.set_title(escape_control_characters(title), wrap=True)
        axes.set(xscale="log", xlabel="Training tokens", ylabel="Held-out accuracy")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes], size=10)
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y", alpha=0.3)
        axes.legend(loc="lower right", edgecolor="white", framealpha=1)
