"""The cascade against a direct sum over every template, for flat and for factored labels."""

from dataclasses import replace

import numpy as np
import pytest

import postagger
from postagger.crf.cascade import Exits
from postagger.crf.feature_hashing import hash_feature
from postagger.crf.label_structure import LabelStructure
from postagger.crf.local_scores import Pruning
from postagger.tagging.attributes import ROW_LENGTH
from postagger.tagging.crf_input import build_crf_input
from postagger.tagging.decoder import Decoder
from postagger.tagging.decoding import NO_GROUPS, Search
from postagger.text import Tokens

WORDS = [
    "We",
    "will",
    "table",
    "the",
    "motion",
    ",",
    "and",
    "Zorblat",
    "can",
    "watch",
    "it",
    "rain",
    ".",
]
TOKENS = Tokens.from_sentences([WORDS[:size] for size in (1, 0, 13, 2)] + [WORDS[::-1]] * 10)


@pytest.fixture(scope="module", params=["flat", "factored"])
def model(request):
    model = postagger.load("en").model
    if request.param == "flat":
        return model
    rows = [[label, 64 + label % 5, 70 + label % 3] for label in range(len(model.labels))]
    weights = np.append(model.parameters.weights, np.zeros(64, np.int8))
    structure = LabelStructure.from_rows(rows, 128)
    return replace(
        model, parameters=model.parameters._replace(structure=structure, weights=weights)
    )


def compute_local_scores(model):
    """Return each label's score at each word, from the templates as the model stores them."""
    parameters, observed = model.parameters, build_crf_input(model.scorer, TOKENS, NO_GROUPS)
    structure, (priors, prior_classes) = parameters.structure, observed.symbols
    sums = np.zeros((len(observed.offsets), structure.dense_count))
    for index, terms in enumerate(parameters.templates.astype(int) @ [ROW_LENGTH, 1]):
        values = observed.attributes[observed.offsets + terms[:, None]]
        features = hash_feature.interpreted(index, *values) % (
            len(parameters.weights) - len(sums.T)
        )
        sums += parameters.weights[features[:, None] + np.arange(structure.dense_count)]
    rows = np.split(structure.components, structure.starts[1:-1])
    scores = np.column_stack([sums[:, row].sum(1) for row in rows]) + parameters.biases
    scores *= parameters.scale
    for step, symbol in enumerate(observed.symbol_ids):
        entries = slice(*priors.step_starts[symbol : symbol + 2])
        intercept, slope = parameters.prior_weights[prior_classes[symbol]]
        scores[step, priors.states[entries]] += intercept + slope * priors.scores[entries]
    return scores


def test_without_exits_every_score_is_the_sum_over_all_templates(model, execution_mode):
    lattice = Decoder(model.scorer).build_full_lattice(TOKENS, model.state_labels)
    expected = compute_local_scores(model)
    states = lattice.states.reshape(expected.shape)
    actual = lattice.scores.reshape(expected.shape) / model.parameters.inverse_temperature
    expected = np.take_along_axis(expected, states, axis=1)
    np.testing.assert_allclose(actual, expected, atol=model.parameters.scale)


def test_an_exit_decides_exactly_the_words_whose_best_label_has_its_lead(model, execution_mode):
    # With only the templates of stage 0, the direct sum is what each exit sees.
    templates = model.parameters.templates[:11]
    model = replace(model, parameters=model.parameters._replace(templates=templates))
    scores = compute_local_scores(model)
    leads = np.diff(np.sort(scores)[:, -2:])[:, 0]
    margin = float(np.median(leads))
    lattice = Decoder(model.scorer).build_lattice(
        TOKENS, Search(Pruning(2, 1e3), Exits(margin), True)
    )
    is_decided = np.diff(lattice.step_starts) == 1
    is_clear = abs(leads - margin) > 3 * model.parameters.scale
    assert 0 < is_decided.sum() < len(is_decided)
    assert (is_decided == (leads > margin))[is_clear].all()
    assert (lattice.states[lattice.step_starts[:-1]] == scores.argmax(1))[is_decided].all()
