"""Classify sequences with one model per class, by Bayes' rule."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from postagger.containers.array_types import Floats
from postagger.containers.ragged import take_rows
from postagger.errors import InputError
from postagger.hmm import validation
from postagger.hmm.distributions import compute_log
from postagger.hmm.emissions.gaussian import Gaussian
from postagger.hmm.emissions.protocol import Family, get_feature_count, resolve_family
from postagger.hmm.estimation import fit_hmm
from postagger.hmm.observations import pack_sequences
from postagger.hmm.persistence import Persistent
from postagger.hmm.results import Beliefs, apply_bayes_rule
from postagger.hmm.state_model import StateModel
from postagger.hmm.training.priors import PriorLike


class SequenceClassifier(Persistent):
    """`models[c]` generates the sequences of `classes[c]`, whose probability is `weights[c]`."""

    classes: tuple[Any, ...]
    models: tuple[StateModel, ...]
    weights: Floats

    def __init__(
        self,
        classes: Sequence[Hashable],
        models: Sequence[StateModel],
        weights: ArrayLike | None = None,
    ) -> None:
        if not isinstance(models, Sequence) or not all(isinstance(m, StateModel) for m in models):
            raise InputError("models must be a list of HMM, SemiMarkovHMM or CoupledHMM")
        if not 0 < len(models) == len(classes) == len(set(classes)):
            raise InputError("classes must be distinct, at least one, and as many as models")
        weights = np.full(len(models), 1 / len(models)) if weights is None else weights
        weights = validation.as_distributions("weights", weights, (len(models),))
        self._set_attributes(classes=tuple(classes), models=tuple(models), weights=weights)

    def get_arguments(self) -> dict[str, Any]:
        return {"classes": self.classes, "models": self.models, "weights": self.weights}

    @classmethod
    def fit(
        cls,
        observations: Any,
        labels: Sequence[Hashable],
        n_states: int,
        lengths: ArrayLike | None = None,
        *,
        family: Family = Gaussian,
        iterations: int = 100,
        tolerance: float = 1e-4,
        method: str = "baum-welch",
        prior: PriorLike = 0.1,
        restarts: int = 1,
        seed: validation.Seed = 0,
        threads: int = 1,
        **family_options: Any,
    ) -> Self:
        """Call `fit_hmm` on the sequences of each class. `labels` has one class per sequence.

        The default `prior` keeps a symbol possible in a class whose sequences lack it.
        """
        feature_count = get_feature_count(family)
        values, starts = pack_sequences("observations", observations, lengths, feature_count)
        labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
        if len(labels) != len(starts) - 1 or not labels:
            raise InputError(
                f"labels must have one entry for each of {len(starts) - 1} sequences, "
                f"not {len(labels)}"
            )
        n_states = validation.validate_count("n_states", n_states, minimum=1)
        template = resolve_family(family, n_states, values, family_options)
        members: dict[Hashable, list[int]] = {}
        for sequence, label in enumerate(labels):
            members.setdefault(label, []).append(sequence)

        models = []
        for sequences in members.values():
            class_starts, steps = take_rows(starts, np.array(sequences))
            fit = fit_hmm(
                values[steps],
                n_states,
                np.diff(class_starts),
                family=template,
                iterations=iterations,
                tolerance=tolerance,
                method=method,
                prior=prior,
                restarts=restarts,
                seed=seed,
                threads=threads,
            )
            models.append(fit.model)
        weights = [len(sequences) / len(labels) for sequences in members.values()]
        return cls(list(members), models, weights)

    def memberships(
        self, observations: Any, lengths: ArrayLike | None = None, **options: Any
    ) -> Beliefs:
        """Return P(class | sequence), (S, classes). `options` are those of `log_likelihoods`."""
        scores = [model.log_likelihoods(observations, lengths, **options) for model in self.models]
        return apply_bayes_rule(np.column_stack(scores) + compute_log(self.weights))

    def classify(
        self, observations: Any, lengths: ArrayLike | None = None, **options: Any
    ) -> list[Any]:
        """Return the most probable class of each sequence, or None if it is impossible in all."""
        probabilities = self.memberships(observations, lengths, **options).probabilities
        return [self.classes[row.argmax()] if row.any() else None for row in probabilities]
