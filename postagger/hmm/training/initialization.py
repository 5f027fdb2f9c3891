"""Starting points for EM."""

import numpy as np

from postagger.containers.array_types import Floats, Ints
from postagger.hmm.distributions import normalize_rows, sample_distributions
from postagger.hmm.emissions.categorical import Categorical
from postagger.hmm.emissions.constraints import Constraints
from postagger.hmm.emissions.protocol import Emissions
from postagger.hmm.observations import as_feature_matrix
from postagger.hmm.observed_data import ObservedData
from postagger.hmm.results import NO_STATE
from postagger.hmm.training.kmeans import cluster_points, standardize_points
lazy from postagger.hmm.state_model import StateModel

_MAX_SAMPLE_STEPS = 8192
_MAX_WINDOW_STEPS = 50


def create_starting_model[Model: StateModel](
    model: Model,
    data: ObservedData,
    constraints: Constraints,
    generator: np.random.Generator,
    index: int,
) -> Model:
    """Return starting point number `index`, with the zeros and the fixed parameters of `model`.

    A categorical model is random. Any other has uniform tables, a preference for staying in a
    state, and emissions from k-means or, at an odd `index`, from random windows.
    """
    family, is_random = model.family, isinstance(model.family, Categorical)
    tables = []
    for name, table in model.get_tables():
        if name in constraints.fixed:
            tables.append(table)
        elif is_random:
            tables.append(sample_distributions(table, generator))
        else:
            tables.append(_flatten_table(name, table))
    if "emissions" not in constraints.fixed:
        if isinstance(family, Categorical):
            family = Categorical(sample_distributions(family.probabilities, generator))
        else:
            family = initialize_emissions(family, data, constraints, generator, index % 2 == 1)
    return model.replace_parameters(tables, family)


def initialize_emissions(
    family: Emissions,
    data: ObservedData,
    constraints: Constraints,
    generator: np.random.Generator,
    use_windows: bool = False,
) -> Emissions:
    """Assign a sample of the steps to states, and estimate each state from its steps.

    k-means separates states that differ in level. With `use_windows`, each state takes one random
    run of consecutive steps instead, which also separates variances and dynamics.
    """
    step_count, state_count = data.steps.step_count, family.n_states
    if not step_count:
        return family
    indices = np.arange(step_count)
    if step_count > _MAX_SAMPLE_STEPS:
        indices = generator.choice(step_count, _MAX_SAMPLE_STEPS, replace=False)
    known = None
    if len(data.known_states):
        indices = np.union1d(indices, _select_labelled_steps(data.known_states))
        known = data.known_states[indices]
    points = standardize_points(as_feature_matrix(data.values[indices], family.n_features))

    # Every state also gets one observation's worth of the sample, without its extreme values.
    is_typical = ((points > points.min(axis=0)) & (points < points.max(axis=0))) | (points == 0)
    smoothing = normalize_rows(1.0 * is_typical.all(axis=1))[:, None]
    if use_windows and known is None:
        length = min(max(step_count // (2 * state_count), 1), _MAX_WINDOW_STEPS)
        firsts = generator.integers(step_count - length + 1, size=(state_count, 1))
        windows = np.repeat(np.eye(state_count), length, axis=0)
        indices = np.concatenate((indices, (firsts + np.arange(length)).ravel()))
        posteriors = np.concatenate((np.tile(smoothing, state_count), windows))
    else:
        labels = cluster_points(points, state_count, generator, known)
        posteriors = np.eye(state_count)[labels] + smoothing
    return family.initialize_parameters(data.prepared[indices], posteriors, constraints, generator)


def _select_labelled_steps(known_states: Ints) -> Ints:
    """Return the first few steps of each known state, which a random sample could miss."""
    states = np.unique(known_states[known_states != NO_STATE])
    steps = [np.flatnonzero(known_states == state)[:_MAX_WINDOW_STEPS] for state in states]
    return np.concatenate([np.zeros(0, np.int64), *steps])


def _flatten_table(name: str, table: Floats) -> Floats:
    weights = 1.0 * (table > 0)
    if name == "transitions" and table.shape[-2] == table.shape[-1]:
        weights *= 1 + table.shape[-1] * np.eye(table.shape[-1])
    return normalize_rows(weights)
