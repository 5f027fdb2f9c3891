"""The hidden Markov model."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats, Ints
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.dense import forward, forward_backward, n_best, viterbi
from postagger.hmm.dense.dynamics import Dynamics
from postagger.hmm.dense.emission_scores import StepScores
from postagger.hmm.dense.forward_backward import Expectations
from postagger.hmm.dense.inference_input import InferenceInput
from postagger.hmm.distributions import compute_cdf, sample_distributions
from postagger.hmm.emissions.categorical import Categorical, as_family
from postagger.hmm.emissions.protocol import Emissions, Family
from postagger.hmm.observations import concatenate_steps
from postagger.hmm.observed_data import BoundEmissions, ObservedData, prepare_data
from postagger.hmm.results import Beliefs, Paths, Ranking, Sample
from postagger.hmm.sampling import sample_chain
from postagger.hmm.state_model import StateModel
from postagger.hmm.training.counts import Counts, count_dynamics
from postagger.hmm.training.em import Iteration, Trainer
from postagger.hmm.training.priors import PriorLike
from postagger.hmm.validation import Seed
lazy from postagger.hmm import estimation


class HMM(StateModel):
    """K hidden states with `emissions`: a family such as `Gaussian`, or probabilities (K, V).

    A model is immutable, so training returns a new one. `StateModel` describes the arguments that
    the methods share, and has `log_likelihood`, `aic`, `bic` and `fit`.
    """

    start: Floats  # (K,): pi in the textbook
    transitions: Floats  # (K, K) as [from, to], or a stack (M, K, K): A

    def __init__(
        self, start: ArrayLike, transitions: ArrayLike, emissions: ArrayLike | Emissions
    ) -> None:
        start, transitions = validation.as_dynamics(start, transitions)
        family = as_family(emissions, len(start))
        self._set_attributes(start=start, transitions=transitions, family=family)

    def get_arguments(self) -> dict[str, Any]:
        return {"start": self.start, "transitions": self.transitions, "emissions": self.emissions}

    @classmethod
    def from_valid_parameters(cls, start: Floats, transitions: Floats, family: Emissions) -> Self:
        """Return a model that takes ownership of these arrays, without validating them."""
        model = cls.__new__(cls)
        start, transitions = map(validation.make_read_only, (start, transitions))
        model._set_attributes(start=start, transitions=transitions, family=family)
        return model

    @classmethod
    def random(cls, n_states: int, n_symbols: int, *, seed: Seed = 0) -> Self:
        """Return a random categorical model, as a starting point for `fit`."""
        n_states = validation.validate_count("n_states", n_states, minimum=1)
        n_symbols = validation.validate_count("n_symbols", n_symbols, minimum=1)
        validation.check_size("n_states and n_symbols", n_states, max(n_states, n_symbols))
        generator = validation.create_generator(seed)
        shapes = (n_states,), (n_states, n_states), (n_states, n_symbols)
        return cls(*(sample_distributions(np.ones(shape), generator) for shape in shapes))

    @classmethod
    def from_labelled(
        cls,
        observations: Any,
        states: Any,
        lengths: ArrayLike | None = None,
        *,
        prior: PriorLike = 0.0,
        n_states: int | None = None,
        n_symbols: int | None = None,
        inputs: ArrayLike | None = None,
        n_inputs: int | None = None,
        family: Family = Categorical,
        seed: Seed = 0,
        **family_options: Any,
    ) -> Self:
        """Estimate a model from known `states`. A row without counts is uniform."""
        if n_symbols is not None:
            family_options["n_symbols"] = n_symbols
        labelled = estimation.LabelledData.from_arguments(
            family, observations, states, lengths, n_states, inputs, n_inputs
        )
        return cls(*labelled.estimate_parameters(family, family_options, prior, seed))

    def filter(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Beliefs:
        """Return P(state at t | observations up to t), of shape (T, K)."""
        inference_input = self._prepare_inference(observations, lengths, inputs, known_states)
        return forward.filter_states(inference_input, threads)

    def predict(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        steps: int = 1,
        next_inputs: ArrayLike | None = None,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Beliefs:
        """Return P(state `steps` after a sequence's last | its observations), of shape (S, K)."""
        inference_input = self._prepare_inference(observations, lengths, inputs, known_states)
        return forward.predict_states(inference_input, steps, next_inputs, threads)

    def smooth(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Beliefs:
        """Run forward-backward. Return P(state at t | its whole sequence), of shape (T, K)."""
        inference_input = self._prepare_inference(observations, lengths, inputs, known_states)
        return forward_backward.smooth_states(inference_input, threads)

    def pairwise(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Beliefs:
        """Return P(i at t, j at t + 1 | their whole sequence), of shape (pairs, K, K)."""
        inference_input = self._prepare_inference(observations, lengths, inputs, known_states)
        return forward_backward.smooth_pairs(inference_input, threads)

    def viterbi(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Paths:
        """Return the most probable path of each sequence."""
        inference_input = self._prepare_inference(observations, lengths, inputs, known_states)
        return viterbi.decode_viterbi(inference_input, threads)

    def posterior_decode(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Paths:
        """Return the most probable state at each step."""
        inference_input = self._prepare_inference(observations, lengths, inputs, known_states)
        return viterbi.decode_posterior(inference_input, threads)

    def sample_paths(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        n: int = 1,
        seed: Seed = None,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Ints:
        """Return `n` draws from P(path | observations), of shape (n, T)."""
        inference_input = self._prepare_inference(observations, lengths, inputs, known_states)
        return forward_backward.sample_posterior_paths(inference_input, n, seed, threads)

    def n_best(
        self,
        observations: Any,
        n: int,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
    ) -> Ranking:
        """Return the `n` most probable paths of one sequence, or all that it has."""
        inference_input = self._prepare_inference(observations, None, inputs, known_states)
        if inference_input.steps.sequence_count != 1:
            raise InputError("observations must be one sequence; for several, use n_best_each")
        return n_best.rank_paths(inference_input, n)[0]

    def n_best_each(
        self,
        observations: Any,
        lengths: ArrayLike | None,
        n: int,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
    ) -> list[Ranking]:
        """Return the `n` most probable paths of each sequence."""
        inference_input = self._prepare_inference(observations, lengths, inputs, known_states)
        return n_best.rank_paths(inference_input, n)

    def sample(
        self, lengths: ArrayLike, *, inputs: ArrayLike | None = None, seed: Seed = None
    ) -> Sample:
        """Sample one sequence, or one for each of several `lengths`."""
        starts, generator = validation.as_sample_starts(lengths), validation.create_generator(seed)
        step_count, inputs = int(starts[-1]), concatenate_steps("inputs", inputs)
        validation.check_size("lengths", step_count, self.family.n_features)
        input_ids = validation.as_inputs("inputs", inputs, self.transitions, step_count)
        states = sample_chain(self._cdfs, 1, starts, input_ids, generator.random(step_count))
        return Sample(states, self.family.sample_observations(states, starts, generator))

    def expected_counts(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> tuple[Counts, Floats]:
        """Return the E-step's counts and the log likelihoods. An impossible sequence adds none."""
        data = self.prepare_data(observations, lengths, inputs, known_states)
        expectations = self.compute_expectations(data, "baum-welch", threads)
        return self._build_counts(expectations), expectations.log_likelihoods

    def baum_welch(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        prior: PriorLike = 0.0,
        fixed: str | Collection[str] = (),
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Iterator[Iteration[Self]]:
        """Yield the iterations of `fit` without end, for a stopping rule of your own."""
        data = self.prepare_data(observations, lengths, inputs, known_states)
        iterations = Trainer(self, data, "baum-welch", prior, fixed, threads).iterate(self)
        return (step._replace(counts=self._build_counts(step.counts)) for step in iterations)

    def get_tables(self) -> list[tuple[str, Floats]]:
        return [("start", self.start), ("transitions", self.transitions)]

    def replace_parameters(self, tables: list[Floats], family: Emissions) -> Self:
        return self.from_valid_parameters(tables[0], tables[1], family)

    def prepare_data(
        self,
        observations: Any,
        lengths: ArrayLike | None,
        inputs: ArrayLike | None,
        known_states: ArrayLike | None,
    ) -> ObservedData:
        family, transitions = self.family, self.transitions
        return prepare_data(family, transitions, observations, lengths, inputs, known_states)

    def compute_expectations(self, data: ObservedData, method: str, threads: int) -> Expectations:
        inference_input, emissions = self._build_input(data), BoundEmissions(self.family, data)
        if method == "baum-welch" and data.steps.sequence_count:
            return forward_backward.compute_expectations(inference_input, emissions, threads)
        states, scores = viterbi.decode_viterbi(inference_input, threads)
        validation.check_possible("observations", scores)
        one_hot = np.eye(len(self.start))
        statistics = emissions.sum_statistics(
            slice(0, len(states)), lambda span: one_hot.take(states[span], axis=0)
        )
        table_counts = count_dynamics(states, data.steps, self.transitions.shape)
        return Expectations(table_counts, statistics, scores)

    def compute_scores(self, data: ObservedData, method: str, threads: int) -> Floats:
        if method == "viterbi":
            return viterbi.decode_viterbi(self._build_input(data), threads).log_probabilities
        return forward.compute_log_likelihoods(self._build_input(data), threads)

    @cached_property
    def _dynamics(self) -> Dynamics:
        return Dynamics(self.start, self.transitions)

    @cached_property
    def _cdfs(self) -> Floats:
        return compute_cdf(np.vstack((self.start, self.transitions.reshape(-1, len(self.start)))))

    def _prepare_inference(self, *arguments: Any) -> InferenceInput:
        return self._build_input(self.prepare_data(*arguments))

    def _build_input(self, data: ObservedData) -> InferenceInput:
        if isinstance(self.family, Categorical) and not len(data.known_states):
            steps = data.steps._replace(rows=data.prepared)
            return InferenceInput(self._dynamics, steps, self.family.scores)
        scores = StepScores(BoundEmissions(self.family, data).compute_log_scores)
        return InferenceInput(self._dynamics, data.steps, scores)

    def _build_counts(self, expectations: Expectations) -> Counts:
        (start, transitions), statistics, _ = expectations
        if isinstance(self.family, Categorical):
            statistics = self.family.get_counts(statistics)
        return Counts(start, transitions, statistics)
