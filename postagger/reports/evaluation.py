"""An evaluation as terminal tables, and its confusion matrix as a figure."""

from collections.abc import Sequence

import numpy as np
from rich.console import RenderableType

from postagger.errors import escape_control_characters
from postagger.evaluation.accuracy import Evaluation
from postagger.evaluation.cross_validation import CrossValidation
from postagger.evaluation.end_to_end import RawEvaluation
from postagger.evaluation.misclassifications import Misclassification
from postagger.reports.figures import INK, open_figure
from postagger.reports.terminal import create_plain_text, create_table, format_percent, print_report
from postagger.storage.paths import PathLike

MAX_LISTED_TAGS = 50
MAX_DRAWN_TAGS = 20


def show_evaluation(result: Evaluation | RawEvaluation) -> None:
    """Print the result of `evaluate`, `evaluate_raw` or `cross_validate`."""
    sections = create_header(result.model, [result])
    metrics = [(name, value) for name, value in format_metrics(result).items() if value is not None]
    sections.append(create_table(["", ""], metrics))
    if isinstance(result, RawEvaluation):
        print_report(*sections)
        return
    if isinstance(result, CrossValidation):
        sections.append(_create_fold_table(result))
    print_report(*sections, *_create_tag_tables(result))
    show_misclassifications(result)


def create_header(
    title: str, results: Sequence[Evaluation | RawEvaluation]
) -> list[RenderableType]:
    """Return the heading of `results`, which share a corpus, and then their warnings."""
    first = results[0]
    heading = (
        f"{title} on {first.corpus}: {first.tagset}, "
        f"{first.tokens:,} tokens in {first.sentences:,} sentences"
    )
    notes = [
        f"Note on {result.model}: {warning}" if len(results) > 1 else f"Note: {warning}"
        for result in results
        for warning in result.warnings
    ]
    return [create_plain_text(heading, "bold"), *(create_plain_text(n, "yellow") for n in notes)]


def format_interval(interval: tuple[float, float]) -> str:
    return " to ".join(map(format_percent, interval))


def format_metrics(result: Evaluation | RawEvaluation) -> dict[str, str | None]:
    """Return each summary metric by its display name, or None where it does not apply."""
    if isinstance(result, RawEvaluation):
        return {"Tokenizer": result.tokenizer} | _format_fractions(
            {
                "Token F1": result.token_f1,
                "Sentence F1": result.sentence_f1,
                "Tag F1": result.tag_f1,
                "Lemma F1": result.lemma_f1,
                "Features F1": result.features_f1,
            }
        )

    def format_subset(accuracy: float | None, token_count: int) -> str | None:
        if result.unknown_tokens is None:
            return None
        return f"{format_percent(accuracy)} of {token_count:,}" if token_count else "none"

    classes, speed = result.class_scores, result.tokens_per_second
    unknown_count = result.unknown_tokens or 0
    return {
        "Accuracy": None if classes else format_percent(result.accuracy),
        "Many-to-one": format_percent(classes.many_to_one) if classes else None,
        "95% interval": format_interval(result.accuracy_interval),
        "One-to-one": format_percent(classes.one_to_one) if classes else None,
        "V-measure": format_percent(classes.v_measure) if classes else None,
        "Known words": format_subset(result.known_accuracy, result.tokens - unknown_count),
        "Unknown words": format_subset(result.unknown_accuracy, unknown_count),
        **_format_fractions(
            {
                "Whole sentences": result.sentence_accuracy,
                "Most-frequent-tag baseline": result.baseline_accuracy,
                "Lemmas": result.lemma_accuracy,
                "Features": result.features_accuracy,
                "Calibration error": result.calibration_error,
            }
        ),
        "Tokens per second": None if speed is None else f"{speed:,.0f}",
    }


def _format_fractions(fractions: dict[str, float | None]) -> dict[str, str | None]:
    return {
        name: None if value is None else format_percent(value) for name, value in fractions.items()
    }


def _create_fold_table(result: CrossValidation) -> RenderableType:
    rows = [
        (str(number), f"{fold.tokens:,}", format_percent(fold.accuracy))
        for number, fold in enumerate(result.folds, 1)
    ]
    rows.append(("Standard deviation", "", format_percent(result.standard_deviation)))
    title = f"Cross-validation by {result.split_by}, seed {result.seed}"
    return create_table(["Fold", "Tokens", "Accuracy"], rows, title=title)


def _create_tag_tables(result: Evaluation) -> list[RenderableType]:
    scores = [
        (tag, f"{support:,}", format_percent(precision), format_percent(recall))
        for tag, support, precision, recall in result.per_tag
    ]
    headers = ["Tag", "Count", "Precision", "Recall"]
    sections: list[RenderableType] = [create_table(headers, scores[:MAX_LISTED_TAGS])]
    if len(scores) > MAX_LISTED_TAGS:
        sections.append(f"--json has the {len(scores) - MAX_LISTED_TAGS} rarer tags.")
    if rows := [(gold, predicted, f"{count:,}") for gold, predicted, count in result.confusions()]:
        headers = ["Gold", "Predicted", "Count"]
        sections.append(
            create_table(headers, rows, title="Most frequent confusions", left_column_count=2)
        )
    return sections


def show_misclassifications(result: Evaluation) -> None:
    """Print `result.mistakes`, one per line. There can be too many for rich to lay out."""
    if not result.mistakes:
        return
    rows: list[tuple[str, ...]] = [("Location", "Gold", "Predicted", "Context")]
    rows += [tuple(map(escape_control_characters, _format_mistake(m))) for m in result.mistakes]
    widths = [max(len(row[index]) for row in rows) for index in range(3)]
    lines = ["  ".join(map(str.ljust, row, [*widths, 0], strict=True)).rstrip() for row in rows]
    title = f"Errors of {result.model}"
    if isinstance(result, CrossValidation):
        title += ", the most likely annotation errors first"
    print("", escape_control_characters(title), *lines, sep="\n")


def _format_mistake(mistake: Misclassification) -> tuple[str, str, str, str]:
    def format_tag(tag: str, probability: float | None) -> str:
        return tag if probability is None else f"{tag} {probability:.3f}"

    location = f"sentence {mistake.sentence_index + 1}"
    if mistake.line is not None:
        location = f"{mistake.file}:{mistake.line} {mistake.sent_id or ''}".rstrip()
    return (
        location,
        format_tag(mistake.gold, mistake.gold_probability),
        format_tag(mistake.predicted, mistake.predicted_probability),
        f"{mistake.before} [{mistake.word}] {mistake.after}".lstrip(),
    )


def draw_confusions(result: Evaluation, path: PathLike) -> None:
    """Save the confusion matrix of the most frequent tags. Only errors are shaded by count."""
    tags = [score.tag for score in result.per_tag[:MAX_DRAWN_TAGS]]
    indices = [result.tags.index(tag) for tag in tags]
    counts = result.confusion_matrix[np.ix_(indices, indices)]
    is_diagonal = np.eye(len(tags), dtype=np.bool_)
    error_counts = counts * ~is_diagonal
    shades = np.sqrt(error_counts / error_counts.max(initial=1))
    side_inches = max(7.0, 2 + 0.58 * len(tags))
    with open_figure(path, (side_inches, side_inches)) as figure:
        axes = figure.subplots()
        axes.imshow(shades, cmap="Blues", vmin=0, vmax=1)
        axes.imshow(np.where(is_diagonal, 0.15, np.nan), cmap="Greys", vmin=0, vmax=1)
        for gold, predicted in np.argwhere(counts):
            color = "white" if shades[gold, predicted] > 0.6 else INK
            text, size = f"{counts[gold, predicted]:,}", 9 if gold == predicted else 12
            axes.text(predicted, gold, text, ha="center", va="center", color=color, size=size)
        names = list(map(escape_control_characters, tags))
        axes.set_xticks(range(len(tags)), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(tags)), names)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set(xlabel="Predicted tag", ylabel="Gold tag")
        title = f"{result.model} on {result.corpus}: accuracy {result.accuracy:.1%}"
        if len(tags) < len(result.per_tag):
            title += f", the {len(tags)} most frequent tags"
        axes.set_title(escape_control_characters(title), wrap=True)
