"""Train a lemmatizer: derive edit scripts, build the dictionary, and fit the ranker."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from postagger.containers.array_types import Bools, Ints
from postagger.containers.hash_table import HASH_MULTIPLIER
from postagger.containers.id_encoder import IdEncoder
from postagger.containers.ragged import compute_row_offsets
from postagger.corpus.annotations import MISSING
from postagger.corpus.corpus import Corpus
from postagger.crf.adagrad import OptimizerConfig, Progress
from postagger.crf.classifier import ClassifierExamples, train_classifier
from postagger.morphology.candidates import (
    ALL_FOLDS,
    CANDIDATE_FEATURE_COUNT,
    MAX_CANDIDATES,
    WORD_FEATURE_COUNT,
    LemmatizerTables,
    Workspace,
    complete_features,
    describe_word,
    generate_candidates,
    get_edit_offset,
)
from postagger.morphology.edit_scripts import (
    CASING_COUNT,
    LOWER_CASE,
    MAX_WORD_BYTES,
    Edit,
    EditTable,
    WordBuffers,
    apply_script,
    build_case_tables,
    decode_form,
    encode_code_points,
    find_edits,
)
from postagger.morphology.lemmatizer import Lemmatizer
from postagger.morphology.model import (
    EXTERNAL_FOLD,
    FOLD_COUNT,
    LEVEL_COUNT,
    UNIVERSAL,
    FullLabel,
    LemmatizerModel,
    compute_label_keys,
    hash_fields,
    hash_strings,
    hash_suffix,
)
from postagger.runtime.jit import kernel
from postagger.text.spans import Spans
from postagger.text.word_hashes import compute_word_keys

OPTIMIZER = OptimizerConfig(epoch_count=6, learning_rate=0.2, dropout=0.35)
# An edit seen in few folds is a candidate only if it is not too rare among forms with its suffix.
MAX_RARE_FOLDS, MIN_EDIT_RATE = 4, 0.002
MAX_EXAMPLES = 150_000
_BATCH_SIZE = 2048
_NO_CASING = -1


class Entries(NamedTuple):
    """The distinct (form, label, lemma) triples of a corpus. Arrays have one row per entry."""

    forms: list[str]
    lemmas: list[str]
    label_keys: Ints  # from `compute_label_keys`
    counts: Ints
    is_sentence_initial: Bools  # in most occurrences


class _ExampleInputs(NamedTuple):
    forms: Spans
    lemma_keys: Ints
    label_keys: Ints
    is_sentence_initial: Bools
    folds: Ints


def train_lemmatizer(
    corpus: Corpus,
    *,
    base: Lemmatizer | None = None,
    extra_lemmas: Iterable[tuple[str, str]] = (),
    progress: Progress = lambda fraction: None,
) -> Lemmatizer:
    """Learn the lemma column of `corpus`, ignoring words whose lemma is missing.

    `base` is extended, and `corpus` wins where they disagree. `extra_lemmas` are (lemma, universal
    tag) pairs from a word list, which the ranker learns to prefer.
    """
    entries = _collect_entries(corpus)
    base_model = base.model if base else _create_empty_model(entries)
    lower_forms = _convert_to_lower_case(entries.forms, base_model.edits)
    lower_keys = hash_strings(lower_forms)
    folds = 1 << (_narrow_keys(lower_keys).astype(np.int64) % FOLD_COUNT)
    edits, table, scripts = _derive_scripts(entries, lower_forms, base_model.edits)
    model = base_model._replace(
        edits=table, edit_keys=np.array([hash_fields(*edit) for edit in edits], np.int64)
    )
    model = _add_dictionary(model, entries, lower_keys, scripts)
    model = _add_suffixes(model, entries, edits, scripts, folds)
    model = _prune_suffixes(model, entries, lower_forms)
    model = _add_observations(model, entries, scripts, folds, list(extra_lemmas))

    examples = _create_examples(LemmatizerTables.from_model(model), entries, lower_forms, folds)
    # Repeating a weight table preserves every hashed feature's weight.
    weight_count = 1 << min(max(len(examples.offsets).bit_length() + 2, 12), 22)
    initial_weights = np.resize(model.weights, max(weight_count, len(model.weights)))
    weights = train_classifier(
        examples, initial_weights * OPTIMIZER.quantization_step, OPTIMIZER, progress
    )
    return Lemmatizer(model._replace(weights=weights.values))


def _collect_entries(corpus: Corpus) -> Entries:
    def get_strings(name: str, rows: Ints) -> list[str]:
        column = corpus.annotations.get(name)
        return (
            column.values.take(column.ids[rows]).to_strings() if column else [MISSING] * len(rows)
        )

    # Number the distinct combinations one column at a time, so that the keys cannot overflow.
    keys = corpus.word_ids.astype(np.int64)
    for column in corpus.annotations.values():
        keys = np.unique(keys * column.values.size + column.ids, return_inverse=True)[1]
    _, rows, counts = np.unique(keys, return_index=True, return_counts=True)
    initial_counts = np.bincount(keys[corpus.sentence_starts[:-1]], minlength=len(rows))
    forms = [corpus.words[word_id] for word_id in corpus.word_ids[rows].tolist()]
    lemmas = get_strings("lemma", rows)
    usable = [
        index
        for index, (form, lemma) in enumerate(zip(forms, lemmas, strict=True))
        if lemma != MISSING and _has_valid_length(form) and _has_valid_length(lemma)
    ]
    labels = IdEncoder[FullLabel]()
    columns = (get_strings(name, rows[usable]) for name in ("universal", "fine", "features"))
    label_ids = labels.encode(zip(*columns, strict=True))
    return Entries(
        [forms[index] for index in usable],
        [lemmas[index] for index in usable],
        compute_label_keys(labels.values)[label_ids],
        counts[usable],
        (2 * initial_counts > counts)[usable],
    )


def _has_valid_length(word: str) -> bool:
    return 0 < len(word.encode("utf-8", "surrogatepass")) <= MAX_WORD_BYTES


def _create_empty_model(entries: Entries) -> LemmatizerModel:
    table = EditTable(*encode_code_points(Edit()), *build_case_tables("".join(entries.lemmas)))
    keys, ids, folds = np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint16)
    return LemmatizerModel(table, keys, keys, ids, keys, ids, folds, ids, folds, np.zeros(1, "i1"))


def _convert_to_lower_case(words: Sequence[str], table: EditTable) -> list[str]:
    mapping = table.lower_case.tolist()
    return [word.translate(mapping) for word in words]


def _narrow_keys(keys: Ints) -> Ints:
    """Apply `narrow_hash` to an array."""
    return ((keys * HASH_MULTIPLIER) >> 32).astype(np.int32)


def _derive_scripts(
    entries: Entries, lower_forms: list[str], base: EditTable
) -> tuple[list[Edit], EditTable, Ints]:
    """Return the edits, `base`'s first, their table, and each entry's script.

    Of the edits that explain an entry, it gets the one that explains the most other entries.
    """

    def build_edit_table() -> EditTable:
        characters, part_starts = encode_code_points(chain.from_iterable(encoder.values))
        return base._replace(characters=characters, part_starts=part_starts)

    pairs = list(zip(lower_forms, _convert_to_lower_case(entries.lemmas, base), strict=True))
    alternatives = {pair: find_edits(*pair) for pair in dict.fromkeys(pairs)}
    counts = Counter(chain(base.to_edits(), *alternatives.values()))
    best_edits = {pair: max(edits, key=counts.__getitem__) for pair, edits in alternatives.items()}
    encoder = IdEncoder(base.to_edits())
    edit_ids = encoder.encode(map(best_edits.__getitem__, pairs))
    forms, buffers = Spans.from_strings(entries.forms), Workspace.allocate().buffers
    casings = _find_casings(
        build_edit_table(), forms, edit_ids, hash_strings(entries.lemmas), buffers
    )
    # A lemma that no casing gives, such as "iPhone" from "IPHONE", replaces the whole form.
    irregular = np.flatnonzero(casings == _NO_CASING)
    edit_ids[irregular] = encoder.encode(
        Edit(old_suffix=lower_forms[index], new_suffix=entries.lemmas[index]) for index in irregular
    )
    casings[irregular] = LOWER_CASE
    return encoder.values, build_edit_table(), edit_ids * CASING_COUNT + casings


@kernel(cost=lambda table, forms, edit_ids, *_: 50 * len(edit_ids))
def _find_casings(
    table: EditTable, forms: Spans, edit_ids: Ints, lemma_keys: Ints, buffers: WordBuffers
) -> Ints:
    """Return the first casing by which each form's edit gives its lemma, or _NO_CASING."""
    casings = np.empty(len(edit_ids), np.int32)
    for entry in range(len(edit_ids)):
        casings[entry] = _NO_CASING
        length = decode_form(table, forms.data, forms.starts[entry], forms.ends[entry], buffers)
        for casing in range(CASING_COUNT):
            script = int(edit_ids[entry]) * CASING_COUNT + casing
            lemma_length = apply_script(table, script, buffers, length)
            if hash_suffix(buffers.lemma, 0, lemma_length) == lemma_keys[entry]:
                casings[entry] = casing
                break
    return casings


def _find_most_frequent(keys: Ints, values: Ints, counts: Ints) -> Ints:
    """Return for each row the value with the greatest total count among the rows of its key."""
    groups = np.unique(keys, return_inverse=True)[1]
    pairs = np.unique(groups * (values.max(initial=0) + 1) + values, return_inverse=True)[1]
    order = np.lexsort((values, -np.bincount(pairs, counts)[pairs], groups))
    return values[order[np.searchsorted(groups[order], groups)]]


def _add_dictionary(
    model: LemmatizerModel, entries: Entries, lower_keys: Ints, scripts: Ints
) -> LemmatizerModel:
    """Add each form's most frequent script per label level, unless backing off gives the same."""
    exact_keys = compute_word_keys(Spans.from_strings(entries.forms)).exact
    all_keys, all_scripts = [], []
    for form_keys, values in (
        (exact_keys, scripts),
        (lower_keys, scripts - scripts % CASING_COUNT),
    ):
        backoff = np.full_like(values, -1)
        for level in reversed(range(LEVEL_COUNT)):
            keys = form_keys + entries.label_keys[:, level]
            best = _find_most_frequent(keys, values, entries.counts)
            is_needed = (best != backoff) | np.isin(keys, model.dictionary_keys)
            all_keys.append(keys[is_needed])
            all_scripts.append(best[is_needed])
            backoff = best
    keys, rows = np.unique(np.concatenate([*all_keys, model.dictionary_keys]), return_index=True)
    scripts = np.concatenate([*all_scripts, model.dictionary_scripts])[rows]
    return model._replace(dictionary_keys=keys, dictionary_scripts=scripts)


def _merge_folds(keys: Ints, folds: Ints) -> tuple[Ints, Ints]:
    """Return the first row of each distinct key, in key order, and the union of its fold masks."""
    _, rows, groups = np.unique(keys, return_index=True, return_inverse=True)
    merged = np.zeros(len(rows), np.uint16)
    np.bitwise_or.at(merged, groups, folds.astype(np.uint16))
    return rows, merged


def _add_suffixes(
    model: LemmatizerModel, entries: Entries, edits: list[Edit], scripts: Ints, folds: Ints
) -> LemmatizerModel:
    """Index the edits by old suffix and universal tag, the most widely observed first."""
    edit_ids = scripts // CASING_COUNT
    keys = hash_strings([edit.old_suffix for edit in edits])[edit_ids]
    keys = np.concatenate([keys + entries.label_keys[:, UNIVERSAL], model.suffix_keys])
    edit_ids = np.concatenate([edit_ids, model.suffix_edits])
    rows, folds = _merge_folds(
        keys + model.edit_keys[edit_ids], np.concatenate([folds, model.suffix_folds])
    )
    order = np.lexsort((-np.bitwise_count(folds).astype(int), keys[rows]))
    order = order[edit_ids[rows[order]] != 0]  # the identity is always a candidate
    return model._replace(
        suffix_keys=keys[rows[order]], suffix_edits=edit_ids[rows[order]], suffix_folds=folds[order]
    )


def _prune_suffixes(
    model: LemmatizerModel, entries: Entries, lower_forms: list[str]
) -> LemmatizerModel:
    """Drop rare edits of short, frequent suffixes: mostly typos, which slow every ranking."""
    keys = np.concatenate([
        hash_strings([form[len(form) - size :] for form in lower_forms])
        + entries.label_keys[:, UNIVERSAL]
        for size in range(3)
    ])  # fmt: skip
    keys.sort()
    form_counts = keys.searchsorted(model.suffix_keys, "right") - keys.searchsorted(
        model.suffix_keys
    )
    fold_counts = np.bitwise_count(model.suffix_folds)
    is_kept = (fold_counts > MAX_RARE_FOLDS) | (fold_counts >= MIN_EDIT_RATE * form_counts)
    return model._replace(
        suffix_keys=model.suffix_keys[is_kept],
        suffix_edits=model.suffix_edits[is_kept],
        suffix_folds=model.suffix_folds[is_kept],
    )


def _add_observations(
    model: LemmatizerModel,
    entries: Entries,
    scripts: Ints,
    folds: Ints,
    extra_lemmas: list[tuple[str, str]],
) -> LemmatizerModel:
    """Record the folds of each lemma, edit and casing, under the keys that candidates.py reads."""
    lemma_keys, universal_keys = hash_strings(entries.lemmas), entries.label_keys[:, UNIVERSAL]
    is_lower_case = np.array([form == form.lower() for form in entries.forms], np.int64)
    edit_keys = model.edit_keys[scripts // CASING_COUNT]
    corpus_keys = [
        lemma_keys,
        lemma_keys + universal_keys,
        universal_keys + 2 * (scripts % CASING_COUNT) + is_lower_case,
        *(edit_keys + entries.label_keys[:, level] for level in range(LEVEL_COUNT)),
    ]
    tag_keys = {tag: hash_fields(tag) for tag in {tag for _, tag in extra_lemmas}}
    extra_keys = hash_strings([lemma for lemma, _ in extra_lemmas])
    extra_keys += np.array([tag_keys[tag] for _, tag in extra_lemmas], np.int64)
    keys = _narrow_keys(np.concatenate([*corpus_keys, extra_keys]))
    keys = np.concatenate([keys, model.observed_keys])
    masks = np.tile(folds, len(corpus_keys)), np.full(len(extra_keys), EXTERNAL_FOLD)
    rows, folds = _merge_folds(keys, np.concatenate([*masks, model.observed_folds]))
    return model._replace(observed_keys=keys[rows], observed_folds=folds)


def _create_examples(
    tables: LemmatizerTables, entries: Entries, lower_forms: list[str], folds: Ints
) -> ClassifierExamples:
    """Return the ranker's examples: each entry, and some again with a label that a tagger might
    give them by mistake, which is that of another entry with the same last two characters.
    """
    generator = np.random.default_rng(0)
    entry_ids = generator.permutation(len(folds))
    suffix_keys = hash_strings([form[-2:] for form in lower_forms])
    by_suffix = entry_ids[np.argsort(suffix_keys[entry_ids], kind="stable")]
    # A tagger errs about as often as it meets an unseen word: the Good-Turing estimate.
    noise_rate = np.count_nonzero(entries.counts == 1) / max(int(entries.counts.sum()), 1)
    noisy = np.flatnonzero(generator.random(len(folds))[1:] < noise_rate)
    label_sources = np.concatenate([entry_ids, by_suffix[noisy + 1]])[:MAX_EXAMPLES]
    entry_ids = np.concatenate([entry_ids, by_suffix[noisy]])[:MAX_EXAMPLES]

    forms, lemma_keys = Spans.from_strings(entries.forms), hash_strings(entries.lemmas)
    workspace, parts = Workspace.allocate(), []
    for start in range(0, max(len(entry_ids), 1), _BATCH_SIZE):
        rows = entry_ids[start : start + _BATCH_SIZE]
        inputs = _ExampleInputs(
            forms.take(rows),
            lemma_keys[rows],
            entries.label_keys[label_sources[start : start + _BATCH_SIZE]],
            entries.is_sentence_initial[rows],
            folds[rows],
        )
        batch = ClassifierExamples(
            np.empty((len(rows), WORD_FEATURE_COUNT), np.int32),
            np.zeros(len(rows) + 1, np.int64),
            np.empty(len(rows) * MAX_CANDIDATES, np.int32),
            np.empty((len(rows) * MAX_CANDIDATES, CANDIDATE_FEATURE_COUNT), np.int32),
            np.empty(len(rows), np.int64),
        )
        count = _fill_examples(tables, inputs, workspace, batch)
        end = batch.candidate_starts[count]
        parts.append((
            batch.features[:count],
            np.diff(batch.candidate_starts[: count + 1]),
            batch.offsets[:end].copy(),
            batch.candidate_features[:end].copy(),
            batch.gold[:count],
        ))  # fmt: skip
    features, candidate_counts, *arrays = map(np.concatenate, zip(*parts, strict=True))
    return ClassifierExamples(features, compute_row_offsets(candidate_counts), *arrays)


@kernel(cost=lambda tables, inputs, *_: 2000 * len(inputs.folds))
def _fill_examples(
    tables: LemmatizerTables,
    inputs: _ExampleInputs,
    workspace: Workspace,
    examples: ClassifierExamples,
) -> int:
    """Write an example for each input whose lemma is one of several candidates. Return how many."""
    model, forms, buffers, example = tables.model, inputs.forms, workspace.buffers, 0
    for row in range(len(inputs.folds)):
        length = decode_form(model.edits, forms.data, forms.starts[row], forms.ends[row], buffers)
        keys, is_initial = inputs.label_keys[row], inputs.is_sentence_initial[row]
        visible_folds = ALL_FOLDS ^ int(inputs.folds[row])
        word = describe_word(tables, keys, buffers, length, is_initial, visible_folds)
        count = generate_candidates(tables, keys, word, workspace)
        if count < 2:
            continue
        complete_features(tables, keys, word, workspace, count)
        first, gold = examples.candidate_starts[example], -1
        for candidate in range(count):
            if workspace.lemma_keys[candidate] == inputs.lemma_keys[row]:
                gold = candidate
            examples.offsets[first + candidate] = get_edit_offset(
                model, workspace.scripts[candidate]
            )
            for column in range(CANDIDATE_FEATURE_COUNT):
                feature = workspace.candidate_features[candidate, column]
                examples.candidate_features[first + candidate, column] = feature
        if gold >= 0:
            for column in range(WORD_FEATURE_COUNT):
                examples.features[example, column] = workspace.word_features[column]
            examples.gold[example] = gold
            example += 1
            examples.candidate_starts[example] = first + count
    return example
