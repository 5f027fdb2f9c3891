"""The reports of `induce`: its progress, its classes, its likelihoods, and their plot."""

from itertools import groupby

from postagger.induction import Induction, Step
from postagger.reports.figures import ACCENT, FAINT, open_figure
from postagger.reports.terminal import create_table, format_percent, print_report
from postagger.storage.paths import PathLike


def format_step(step: Step) -> str:
    run = f"Restart {step.run}, iteration" if step.run else "Iteration"
    return f"{run} {step.iteration}: log likelihood {step.log_likelihood:.4f} per token"


def show_induction(induction: Induction) -> None:
    """Print the classes, and the statistics of the initial and final models."""
    class_noun = "Tag" if induction.tagger.model.provenance.has_named_tags else "Class"
    classes = create_table(
        [class_noun, "Typical words", "Tokens"],
        [
            (item.tag, " ".join(item.words), format_percent(item.share))
            for item in induction.classes()
        ],
        left_column_count=2,
    )
    before, after = induction.before, induction.after
    rows = [
        ("Log likelihood per token", f"{before.log_likelihood:.4f}", f"{after.log_likelihood:.4f}")
    ]
    if induction.held_out is not None:
        scores = (f"{item.held_out_log_likelihood:.4f}" for item in (before, after))
        rows.append(("Held-out log likelihood per token", next(scores), next(scores)))
    rows.append(
        (
            f"Words with more than one {class_noun.lower()}",
            f"{before.ambiguous_words:,}",
            f"{after.ambiguous_words:,}",
        )
    )
    notes = [] if induction.held_out is None else [f"Held out: {induction.held_out}."]
    if restart_count := induction.steps[-1].run:
        kept_run = f"restart {induction.kept_run}" if induction.kept_run else "the first"
        notes.append(
            f"Of {restart_count + 1} runs, {kept_run} had the highest likelihood, and is kept."
        )
    print_report(classes, create_table(["", "Start", "Refined"], rows), *notes)


def plot_likelihoods(induction: Induction, path: PathLike) -> None:
    """Plot the log likelihood per iteration to `path`, with the discarded runs in grey."""
    with open_figure(path, (7, 4.5)) as figure:
        axes = figure.subplots()
        for run, steps in groupby(induction.steps, key=lambda step: step.run):
            _, iterations, scores = zip(*steps, strict=True)
            is_kept = run == induction.kept_run
            axes.plot(
                iterations, scores, ".-", color=ACCENT if is_kept else FAINT, zorder=2 + is_kept
            )
        axes.locator_params(axis="x", integer=True)
        axes.set(xlabel="Iteration", ylabel="Log likelihood per token")
