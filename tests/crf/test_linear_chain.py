"""The CRF against enumeration and finite differences, on random features and factored labels."""

from itertools import product

import numpy as np
import pytest

from postagger.crf.adagrad import OptimizerConfig
from postagger.crf.feature_hashing import hash_feature
from postagger.crf.label_structure import LabelStructure
from postagger.crf.linear_chain import CrfConfig, train_sequences
from postagger.crf.local_scores import ANY_LABEL, CrfInput, LocalModel, Pruning, Symbols
from postagger.crf.training import LinearChain, create_state
from postagger.hmm.sparse import Lattice
from postagger.runtime.blocks import BLOCK_WIDTH

COMPONENTS = [[0, 2], [0, 3, 70], [1, 2], [1, 3, 71]]  # the last of two labels is not dense
LABELS = np.array([1, 0, 3], np.int32)
WEIGHT_COUNT, TRANSITION_SIZE = 256, 5
PRIORS = Lattice(
    np.array([0, 3]), np.arange(4), np.array([1, 2, 0], np.int32), np.log([0.5, 0.1, 1])
)
OBSERVED = CrfInput(
    np.array([0, 3]),
    np.random.default_rng(0).integers(1000, size=15, dtype=np.int32),
    np.array([0, 5, 10]),
    np.full(3, ANY_LABEL, np.int32),
    np.arange(3, dtype=np.int32),
    Symbols(PRIORS, np.array([0, 1, 0], np.int32)),
)
TEMPLATES = np.array([[index, (index + 1) % 5, 4, index] for index in range(5)])
SHAPES = [(WEIGHT_COUNT + BLOCK_WIDTH,), (4,), (2, 2), (TRANSITION_SIZE, TRANSITION_SIZE)]


def compute_log_likelihood(weights, biases, prior_weights, transitions):
    """By enumeration of every path."""
    local_scores = np.tile(biases, (3, 1))
    for step, offset in enumerate(OBSERVED.offsets):
        intercept, slope = prior_weights[OBSERVED.symbols.prior_classes[step]]
        local_scores[step, PRIORS.states[step]] += intercept + slope * PRIORS.scores[step]
        for template, columns in enumerate(TEMPLATES[:, :3]):
            with np.errstate(over="ignore"):
                feature = hash_feature.interpreted(template, *OBSERVED.attributes[offset + columns])
            for label, components in enumerate(COMPONENTS):
                for component in components:
                    index = feature % WEIGHT_COUNT + component
                    local_scores[step, label] += weights[
                        index if component < BLOCK_WIDTH else index % WEIGHT_COUNT
                    ]

    def score_path(path):
        rows = [[4], *(COMPONENTS[label][:2] for label in path), [4]]
        pairs = (pair for step in range(4) for pair in product(rows[step], rows[step + 1]))
        return local_scores[range(3), path].sum() + sum(transitions[pair] for pair in pairs)

    scores = list(map(score_path, product(range(4), repeat=3)))
    return score_path(LABELS) - np.logaddexp.reduce(scores)


def take_step(parameters, learning_rate):
    """With an accumulator too large to change, a step is `learning_rate` times the gradient."""
    weights, biases, prior_weights, transitions = parameters
    structure = LabelStructure.from_rows(COMPONENTS, BLOCK_WIDTH)
    local = LocalModel(
        TEMPLATES,
        np.array([0, 0, 0, 0, 0, len(TEMPLATES)]),
        weights,
        1.0,
        biases,
        prior_weights,
        structure,
        *np.array([range(4), [-1] * 4], np.int32),
    )
    optimizer = OptimizerConfig(1, learning_rate * 1e4, 1.0, 0.0, 1e8, 0.0)
    config = CrfConfig(
        optimizer,
        Pruning(4, 1e3),
        local_loss_weight=0.0,
        prior_dropout=0.0,
        cost=0.0,
        group_cost=0.0,
    )
    model, state = create_state(LinearChain(local, transitions), config)
    log_likelihood = train_sequences(model, state, OBSERVED, LABELS, np.array([0]), config, 0)
    return log_likelihood, [part.weights for part in state[:4]]


@pytest.mark.parametrize("seed", range(3))
def test_likelihood_and_gradient_equal_enumeration(seed):
    generator = np.random.default_rng(seed)
    parameters = [generator.normal(0, 0.3, shape) for shape in SHAPES]
    log_likelihood, updated = take_step(parameters, 1.0)
    assert log_likelihood == pytest.approx(compute_log_likelihood(*parameters), abs=1e-4)
    for part, shape in enumerate(SHAPES):
        direction = generator.normal(size=shape)
        above, below = (
            compute_log_likelihood(
                *(p + step * direction if i == part else p for i, p in enumerate(parameters))
            )
            for step in (1e-6, -1e-6)
        )
        gradient = updated[part].reshape(shape) - parameters[part]
        assert (gradient * direction).sum() == pytest.approx((above - below) / 2e-6, abs=1e-3)


def test_label_transitions_are_sums_over_component_pairs():
    transitions = np.random.default_rng(0).normal(size=SHAPES[-1]).astype(np.float32)
    rows = [*(components[:2] for components in COMPONENTS), [4]]
    expected = [[transitions[np.ix_(first, second)].sum() for second in rows] for first in rows]
    expanded = LabelStructure.from_rows(COMPONENTS, BLOCK_WIDTH).expand_transitions(transitions)
    np.testing.assert_allclose(expanded, expected, atol=1e-6)
