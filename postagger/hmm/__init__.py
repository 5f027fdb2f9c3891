"""Hidden Markov models and Markov chains. Nothing here knows about words.

>>> from postagger.hmm import HMM
>>> hmm = HMM([0.2, 0.8], [[0.5, 0.5], [0.4, 0.6]], [[0.5, 0.4, 0.1], [0.2, 0.4, 0.4]])
>>> hmm.viterbi([2, 0, 2]).states.tolist()
[1, 0, 1]

The taggers use only `postagger.hmm.sparse`, so the names below are imported on first use.
"""

lazy from postagger.hmm.chain import MarkovChain
lazy from postagger.hmm.classifier import SequenceClassifier
lazy from postagger.hmm.coupled import CoupledHMM
lazy from postagger.hmm.emissions.autoregressive import Autoregressive
lazy from postagger.hmm.emissions.categorical import Categorical
lazy from postagger.hmm.emissions.gaussian import Gaussian
lazy from postagger.hmm.emissions.gaussian_mixture import GaussianMixture
lazy from postagger.hmm.emissions.poisson import Poisson
lazy from postagger.hmm.emissions.product import Product
lazy from postagger.hmm.emissions.protocol import Emissions
lazy from postagger.hmm.estimation import fit_hmm
lazy from postagger.hmm.functions import (
    forward,
    forward_backward,
    log_likelihood,
    log_likelihoods,
    n_best,
    n_best_each,
    pairwise,
    posterior_decode,
    predict,
    sample_paths,
    viterbi,
)
lazy from postagger.hmm.mixture import ChainMixture
lazy from postagger.hmm.model import HMM
lazy from postagger.hmm.results import Beliefs, Marginals, Paths, Ranking, Sample
lazy from postagger.hmm.semi_markov.model import SemiMarkovHMM
lazy from postagger.hmm.training.convergence import Fit, Progress
lazy from postagger.hmm.training.counts import Counts
lazy from postagger.hmm.training.em import Iteration
lazy from postagger.hmm.training.priors import Prior

__all__ = [
    "HMM",
    "Autoregressive",
    "Beliefs",
    "Categorical",
    "ChainMixture",
    "Counts",
    "CoupledHMM",
    "Emissions",
    "Fit",
    "Gaussian",
    "GaussianMixture",
    "Iteration",
    "Marginals",
    "MarkovChain",
    "Paths",
    "Poisson",
    "Prior",
    "Product",
    "Progress",
    "Ranking",
    "Sample",
    "SemiMarkovHMM",
    "SequenceClassifier",
    "fit_hmm",
    "forward",
    "forward_backward",
    "log_likelihood",
    "log_likelihoods",
    "n_best",
    "n_best_each",
    "pairwise",
    "posterior_decode",
    "predict",
    "sample_paths",
    "viterbi",
]
