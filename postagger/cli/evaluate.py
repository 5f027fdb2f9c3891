import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from postagger import choices
from postagger.cli import options
lazy from postagger.corpus.corpus import Corpus
lazy from postagger.corpus.formats import detect_format
lazy from postagger.corpus.sources import read_corpus
lazy from postagger.evaluation import accuracy
lazy from postagger.evaluation.comparison import compare, compare_raw
lazy from postagger.evaluation.cross_validation import cross_validate
lazy from postagger.evaluation.end_to_end import evaluate_raw, evaluate_raw_predictions
lazy from postagger.evaluation.learning_curve import compute_learning_curve
lazy from postagger.evaluation.predictions import evaluate_predictions
lazy from postagger.reports.comparison import show_comparison, show_raw_comparison
lazy from postagger.reports.evaluation import draw_confusions, show_evaluation
lazy from postagger.reports.figures import check_figure_path
lazy from postagger.reports.learning_curve import draw_learning_curve, show_learning_curve
lazy from postagger.reports.progress import show_progress
lazy from postagger.tagging.tagger import load

_TRAINING_PARAMETERS = ("method", "order", "init", "smoothing", "pseudo_count")
_FOLD_PARAMETERS = ("by_sentence", "seed", "lemmas", "features")
_SYSTEM_PARAMETERS = ("models", "predictions", "lexicon", "raw")


@click.command()
@click.argument("corpus", required=False, type=click.Path())
@click.option(
    "-m", "--model", "models", multiple=True, metavar="MODEL",
    help="A model to score; repeat it to compare.  [default: brown for Brown, else en]",
)  # fmt: skip
@click.option(
    "--predictions", multiple=True, type=click.Path(), metavar="FILE",
    help="Another tagger's output to score; may be repeated, and combined with -m.",
)  # fmt: skip
@options.tagset()
@click.option("--raw", is_flag=True, help="Start from untokenized text, and give F1 scores.")
@click.option(
    "--cross-validate", "fold_count", type=int, metavar="K",
    help="Train and score a model on each of K folds of the corpus.",
)  # fmt: skip
@click.option("--learning-curve", is_flag=True, help="Train on subsets that double in size.")
@click.option("--by-sentence", is_flag=True, help="Split by sentence, not by document.")
@click.option("--seed", type=click.IntRange(0), help="The seed of the split.  [default: 0]")
@options.training_options
@click.option("--lemmas", is_flag=True, help="Train and score a lemmatizer on each fold too.")
@click.option("--features", is_flag=True, help="Train and score features on each fold too.")
@options.jobs
@click.option(
    "--errors", "mistakes", is_flag=True,
    help="List each error. With --cross-validate, likely annotation errors come first.",
)  # fmt: skip
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option(
    "--plot", type=click.Path(), metavar="FILE",
    help="Draw the confusion matrix or the learning curve, as PNG, SVG or PDF.",
)  # fmt: skip
@options.lexicon
@options.source_format(choices.CORPUS_FORMATS)
@options.columns
@click.option("--predictions-columns", metavar="LIST", help="--columns for the predictions.")
@options.separator
@options.encoding
@options.brown_download
def evaluate(**parameters: Any) -> None:
    """Score, compare or cross-validate taggers on a tagged corpus.

    The default corpus is brown:test, or all of Brown when models are trained.

    \b
    Examples:
      postagger evaluate
      postagger evaluate corpora/samples/harbour.conllu -m en --errors
      postagger evaluate corpora/samples/harbour.conllu -m en -m en-hmm
      postagger evaluate brown --cross-validate 10 --order 1
    """
    arguments = SimpleNamespace(**parameters)
    is_training = arguments.fold_count is not None or arguments.learning_curve
    _check_combination(parameters, is_training)
    if arguments.plot is not None:
        check_figure_path(arguments.plot)
    source = arguments.corpus or ("brown" if is_training else "brown:test")
    read = partial(read_corpus, encoding=arguments.encoding, separator=arguments.separator)
    corpus = options.read_with_brown_download(
        partial(read, source, arguments.source_format, columns=arguments.columns),
        arguments.download,
    )
    if is_training:
        _run_training(corpus, arguments)
        return
    outputs = [
        # --from describes the corpus, and applies here only if the extension is uninformative.
        read(
            path,
            None if detect_format(Path(path)) else arguments.source_format,
            columns=arguments.predictions_columns,
        )
        for path in arguments.predictions
    ]
    _run_scoring(corpus, outputs, arguments)


def _check_combination(parameters: dict[str, Any], is_training: bool) -> None:
    """Raise UsageError for an option that the selected mode would ignore."""
    command = click.get_current_context().command
    flags = {parameter.name: max(parameter.opts, key=len) for parameter in command.params}

    def reject(names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if parameters[name] not in (None, ()) and parameters[name] is not False:
                raise click.UsageError(f"{flags[name]} {reason}")

    if is_training:
        mode = "--learning-curve" if parameters["learning_curve"] else "--cross-validate"
        reject(_SYSTEM_PARAMETERS, f"does not apply to {mode}, which trains its own models")
    else:
        reject(
            _TRAINING_PARAMETERS + _FOLD_PARAMETERS, "needs --cross-validate or --learning-curve"
        )
    if parameters["learning_curve"]:
        reject(("mistakes",), "does not apply to --learning-curve")
    if parameters["raw"]:
        reject(("mistakes", "plot"), "needs the corpus's own tokens; omit --raw")
    else:
        reject(("tokenizer",), "applies only to untokenized text, with --raw")
    if not parameters["predictions"]:
        reject(("predictions_columns",), "needs --predictions")
    elif not parameters["models"]:
        reject(("lexicon", "tokenizer"), "applies only to a model; add -m")
    if len(parameters["models"]) + len(parameters["predictions"]) > 1:
        reject(("plot",), "draws the confusion matrix of one tagger; name only one")


def _run_training(corpus: Corpus, arguments: SimpleNamespace) -> None:
    names = (*_TRAINING_PARAMETERS, *_FOLD_PARAMETERS, "fold_count", "tagset", "jobs")
    keywords = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if arguments.learning_curve:
        with show_progress("Training") as progress:
            curve = compute_learning_curve(corpus, progress=progress, **keywords)
        _report_result(curve, show_learning_curve, draw_learning_curve, arguments)
    else:
        with show_progress("Cross-validating") as progress:
            result = cross_validate(
                corpus, mistakes=arguments.mistakes, progress=progress, **keywords
            )
        _report_result(result, show_evaluation, draw_confusions, arguments)


def _run_scoring(corpus: Corpus, outputs: list[Corpus], arguments: SimpleNamespace) -> None:
    default_models = [] if outputs else ["brown" if corpus.name.startswith("brown:") else "en"]
    taggers = list(map(load, arguments.models or default_models))
    if arguments.lexicon is not None:
        taggers = [tagger.with_lexicon(arguments.lexicon, arguments.encoding) for tagger in taggers]
    tagset, mistakes = arguments.tagset, arguments.mistakes
    results: list[Any]
    if arguments.raw:
        results = [evaluate_raw(t, corpus, tagset, tokenizer=arguments.tokenizer) for t in taggers]
        results += [evaluate_raw_predictions(output, corpus, tagset) for output in outputs]
    else:
        results = [accuracy.evaluate(t, corpus, tagset, mistakes=mistakes) for t in taggers]
        results += [evaluate_predictions(o, corpus, tagset, mistakes=mistakes) for o in outputs]
    if len(results) == 1:
        _report_result(results[0], show_evaluation, draw_confusions, arguments)
    elif arguments.raw:
        _report_result(compare_raw(*results), show_raw_comparison, None, arguments)
    else:
        _report_result(compare(*results), show_comparison, None, arguments)


def _report_result(
    result: Any,
    show: Callable[[Any], None],
    draw: Callable[[Any, str], None] | None,
    arguments: SimpleNamespace,
) -> None:
    if draw is not None and arguments.plot is not None:
        draw(result, arguments.plot)
    if arguments.as_json:
        click.echo(json.dumps(result.to_json(), indent=2))
    else:
        show(result)
