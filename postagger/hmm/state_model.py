"""What all models with hidden states and an emission family share: likelihood, AIC, BIC and EM."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats
from postagger.errors import InputError
from postagger.hmm.dense.forward_backward import Expectations
from postagger.hmm.emissions.categorical import Categorical
from postagger.hmm.emissions.protocol import Emissions
from postagger.hmm.observed_data import ObservedData
from postagger.hmm.persistence import Persistent
from postagger.hmm.training.convergence import Fit, Progress
from postagger.hmm.training.em import Trainer
from postagger.hmm.training.priors import PriorLike
from postagger.hmm.validation import Seed


class StateModel(Persistent):
    """Tables of probabilities over hidden states, and `family`, the emissions of those states.

    `observations` are one array that `lengths` divides into sequences, or a list of sequences.
    With a stack of transition matrices, `inputs[t]` selects the one that leads into step t.
    `known_states[t]` is the state at step t, or -1: every result is then joint with those states.
    """

    training_methods: ClassVar[tuple[str, ...]] = ("baum-welch", "viterbi")
    family: Emissions

    @abstractmethod
    def get_tables(self) -> list[tuple[str, Floats]]:
        """Return each table with the name of its parameter. Their last axes sum to 1."""

    @abstractmethod
    def replace_parameters(self, tables: list[Floats], family: Emissions) -> Self:
        """Return a model with these valid `tables`, in the order of `get_tables`."""

    @abstractmethod
    def prepare_data(
        self,
        observations: Any,
        lengths: ArrayLike | None,
        inputs: ArrayLike | None,
        known_states: ArrayLike | None,
    ) -> ObservedData:
        """Validate the arguments of a public method."""

    @abstractmethod
    def compute_expectations(self, data: ObservedData, method: str, threads: int) -> Expectations:
        """Run the E-step of the training `method`."""

    @abstractmethod
    def compute_scores(self, data: ObservedData, method: str, threads: int) -> Floats:
        """Return only the log likelihoods of that E-step, of shape (S,)."""

    @property
    def emissions(self) -> Any:
        """`family`, or its probabilities (K, V) if it is categorical."""
        return self.family.probabilities if isinstance(self.family, Categorical) else self.family

    @property
    def n_parameters(self) -> int:
        """The number of free parameters. Probabilities of 0 count too."""
        if self.family.n_parameters is None:
            raise InputError("emissions must set n_parameters, for AIC and BIC")
        counts = (table.size - table.size // table.shape[-1] for _, table in self.get_tables())
        return sum(counts) + self.family.n_parameters

    def log_likelihoods(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> Floats:
        """Return log P(observations) of each sequence, of shape (S,)."""
        data = self.prepare_data(observations, lengths, inputs, known_states)
        return self.compute_scores(data, "baum-welch", threads)

    def log_likelihood(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
    ) -> float:
        """Return log P(observations), summed over all sequences."""
        data = self.prepare_data(observations, lengths, inputs, known_states)
        return float(self.compute_scores(data, "baum-welch", threads).sum())

    def aic(self, observations: Any, lengths: ArrayLike | None = None, **options: Any) -> float:
        """Return Akaike's information criterion. `options` are those of `log_likelihood`."""
        return 2 * self.n_parameters - 2 * self.log_likelihood(observations, lengths, **options)

    def bic(self, observations: Any, lengths: ArrayLike | None = None, **options: Any) -> float:
        """Return the Bayesian information criterion, with the steps as the sample size."""
        data = self.prepare_data(observations, lengths, options.get("inputs"), None)
        penalty = self.n_parameters * math.log(max(data.steps.step_count, 1))
        return penalty - 2 * self.log_likelihood(observations, lengths, **options)

    def fit(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        iterations: int = 50,
        tolerance: float = 1e-4,
        *,
        method: str = "baum-welch",
        prior: PriorLike = 0.0,
        fixed: str | Collection[str] = (),
        restarts: int = 0,
        seed: Seed = 0,
        inputs: ArrayLike | None = None,
        known_states: ArrayLike | None = None,
        threads: int = 1,
        callback: Callable[[Progress[Self]], object] | None = None,
    ) -> Fit[Self]:
        """Run EM from this model, until an update changes the objective by less than `tolerance`.

        `method` is "baum-welch" or "viterbi". `prior` adds pseudo-counts, but a 0 in this model
        stays 0. `fixed` names the parameters to keep. `restarts` adds runs from new starting
        points, and the best run is returned. `callback` receives each model as it is scored.
        """
        data = self.prepare_data(observations, lengths, inputs, known_states)
        trainer = Trainer(self, data, method, prior, fixed, threads)
        return trainer.fit(iterations, tolerance, restarts, seed, callback)
