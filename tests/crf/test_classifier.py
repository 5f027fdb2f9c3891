import numpy as np
import pytest

from postagger.crf.adagrad import OptimizerConfig
from postagger.crf.classifier import ClassifierExamples, train_classifier


@pytest.mark.parametrize("is_ranker", [False, True], ids=["class offsets", "candidate features"])
def test_probabilities_approach_the_relative_frequencies(is_ranker):
    gold = np.array([0, 1, 1, 1] * 200)
    classes = np.tile(np.arange(2, dtype=np.int32), len(gold))
    examples = ClassifierExamples(
        np.full((len(gold), int(not is_ranker)), 8, np.int32),
        np.arange(0, len(classes) + 1, 2),
        classes,
        (8 + classes)[:, None][:, : int(is_ranker)].copy(),
        gold,
    )
    weights, scale = train_classifier(examples, np.zeros(16), OptimizerConfig(dropout=0.0))
    assert scale * (int(weights[9]) - int(weights[8])) == pytest.approx(np.log(3), abs=0.1)
