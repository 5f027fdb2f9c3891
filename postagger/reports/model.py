"""The tables of `postagger info`."""

import textwrap

from rich.console import RenderableType

from postagger.corpus.annotations import MISSING, TAGSETS
from postagger.corpus.tagsets import identify_tagset
from postagger.reports.terminal import create_table, print_report
from postagger.tagging.inspection import emissions_of, transitions_from
from postagger.tagging.model import TaggerModel
from postagger.tagging.serialization import VERSION
from postagger.tagging.tagger import Tagger

_MAX_LISTED_TRANSITIONS = 20
_LIST_WIDTH = 62  # characters


def show_model(tagger: Tagger, tag: str | None = None, word: str | None = None) -> None:
    """Print the transitions of `tag` and the emissions of `word`, or with neither a summary."""
    sections = []
    if tag is not None:
        sections.append(_create_transition_table(tagger.model, tag))
    if word is not None:
        sections.append(_create_emission_table(tagger.model, word))
    print_report(*sections or [_create_summary(tagger)])


def _create_transition_table(model: TaggerModel, tag: str) -> RenderableType:
    rows = [(name, f"{value:.4f}") for name, value in transitions_from(model, tag).items()]
    return create_table(["Next tag", f"P(next | {tag})"], rows[:_MAX_LISTED_TRANSITIONS])


def _create_emission_table(model: TaggerModel, word: str) -> RenderableType:
    rows = [
        (
            *label,
            f"{frequency:,.4g}" if frequency < 1000 else f"{frequency:,.0f}",
            f"{word_given_tag:.3g}",
            f"{tag_given_word:.4f}",
        )
        for label, frequency, word_given_tag, tag_given_word in emissions_of(model, word)
    ]
    headers = ["Universal", "Fine", "Count", f"P({word} | tag)", f"P(tag | {word})"]
    return create_table(headers, rows, left_column_count=2)


def _create_summary(tagger: Tagger) -> RenderableType:
    model, provenance = tagger.model, tagger.model.provenance
    state_count, pseudo_count = len(model.state_labels), model.smoothing.pseudo_count
    rows = [
        ("Model", tagger.name),
        ("Method", f"{model.method.upper()} of order {model.order}, {state_count:,} states"),
    ]
    if model.method == "hmm":
        smoothing = f"add-k, k = {pseudo_count:g}" if pseudo_count >= 0 else "witten-bell"
        rows.append(("Smoothing", smoothing))
    rows += [
        ("Trained on", provenance.description),
        ("Training size", f"{provenance.tokens:,} tokens in {provenance.sentences:,} sentences"),
        ("Vocabulary", f"{len(model.vocabulary.words):,} words"),
        ("Tokenizer", model.tokenizer.name),
        ("Format version", str(VERSION)),
        ("Lemmas", "yes" if "lemma" in model.columns else "no"),
        *_describe_features(model),
    ]
    for tagset in TAGSETS if model.tags("fine") != model.tags("universal") else TAGSETS[:1]:
        tags = model.tags(tagset)
        name = identify_tagset(tags) if provenance.has_named_tags else "unnamed classes"
        rows += [(f"{tagset.capitalize()} tags", f"{len(tags)} ({name})"), *_wrap_names(tags)]
    return create_table(["", ""], rows, left_column_count=2)


def _describe_features(model: TaggerModel) -> list[tuple[str, str]]:
    if "features" not in model.columns:
        return [("Features", "no")]
    labels, method = model.labels, "jointly with the tags"
    if model.load_feature_model is not None:
        labels, method = model.load_feature_model().labels, "by a CRF, given the tags"
    values = {label.features for label in labels} - {MISSING}
    attributes = sorted({pair.partition("=")[0] for value in values for pair in value.split("|")})
    summary = f"{len(values):,} combination{'s' * (len(values) != 1)}, predicted {method}"
    return [("Features", summary), *_wrap_names(attributes)]


def _wrap_names(names: list[str]) -> list[tuple[str, str]]:
    lines = textwrap.wrap(" ".join(names), _LIST_WIDTH, break_on_hyphens=False)
    return [("", line) for line in lines]
