"""The output of `postagger download`: the list of languages, and an installed model's scores."""

from pathlib import Path

from postagger.reports.terminal import create_table, format_percent, print_report
from postagger.storage.model_directory import find_installed_model
from postagger.storage.treebank_catalogue import Treebank, read_catalogue
lazy from postagger.evaluation.end_to_end import RawEvaluation


def print_catalogue() -> None:
    rows = [
        [
            treebank.language,
            treebank.language_name,
            treebank.name.partition("-")[2],
            _describe_licence(treebank),
            "installed" if find_installed_model(treebank.language) else "",
        ]
        for treebank in read_catalogue().values()
    ]
    print_report(
        create_table(["Code", "Language", "Treebank", "Licence", ""], rows, left_column_count=5)
    )


def print_installation(treebank: Treebank, path: Path, scores: RawEvaluation) -> None:
    f1_scores = {
        "Words": scores.token_f1,
        "Sentences": scores.sentence_f1,
        "UPOS": scores.tag_f1,
        "Features": scores.features_f1,
        "Lemmas": scores.lemma_f1,
    }
    title = "F1 on the held-out test split, from raw text"
    print_report(
        f"Trained on UD {treebank.name} {treebank.release}, under {_describe_licence(treebank)}.",
        create_table(
            f1_scores, [map(format_percent, f1_scores.values())], title=title, left_column_count=0
        ),
        f"Wrote {path}. Use it with -m {treebank.language}.",
    )


def _describe_licence(treebank: Treebank) -> str:
    return treebank.licence + (", non-commercial use only" if treebank.is_non_commercial else "")
