"""Saving and loading."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from postagger import hmm
from postagger.errors import InputError
from postagger.hmm import HMM, SequenceClassifier
from tests.hmm.families import (
    FAMILIES,
    START,
    SYMBOLS,
    TRANSITIONS,
    Exponential,
    create_model,
    flatten_parameters,
)

MODELS = {name: create_model(name) for name in FAMILIES if name != "custom"} | {
    "stack": HMM(START, [TRANSITIONS] * 3, SYMBOLS),
    "semi-Markov": hmm.SemiMarkovHMM(START, TRANSITIONS, hmm.Poisson([1, 2]), SYMBOLS),
    "coupled": hmm.CoupledHMM([START] * 2, [TRANSITIONS] * 2, [SYMBOLS] * 2, per_variable=True),
}
CLASSIFIER = SequenceClassifier(list(MODELS), list(MODELS.values()))
CHAINS = hmm.ChainMixture(START, [hmm.MarkovChain(1, START)] * 2)


def assert_equal_models(actual, expected):
    assert repr(actual) == repr(expected)
    assert_array_equal(flatten_parameters(actual), flatten_parameters(expected))


@pytest.mark.parametrize(
    "model", [*MODELS.values(), CLASSIFIER, CHAINS], ids=[*MODELS, "all", "chains"]
)
def test_round_trip(model, tmp_path):
    model.save(tmp_path / "model")
    assert_equal_models(type(model).load(tmp_path / "model"), model)
    assert_equal_models(pickle.loads(pickle.dumps(model)), model)


def test_a_file_of_format_1_with_every_class_still_loads():
    assert_equal_models(SequenceClassifier.load(Path(__file__).with_name("hmm-v1.npz")), CLASSIFIER)


def test_a_custom_family_loads_only_when_it_is_passed(tmp_path):
    model, path = create_model("custom"), tmp_path / "model.npz"
    model.save(path)
    assert_array_equal(
        HMM.load(path, families=[Exponential]).emissions.rates, model.emissions.rates
    )
    with pytest.raises(InputError, match="'Exponential'; pass it in families"):
        HMM.load(path)


def test_another_class_is_named(tmp_path):
    CHAINS.save(tmp_path / "model.npz")
    with pytest.raises(InputError, match=r"use ChainMixture\.load"):
        HMM.load(tmp_path / "model.npz")


def test_a_truncated_or_altered_file_is_refused(tmp_path):
    path, model = tmp_path / "model.npz", MODELS["full"]
    model.save(path)
    content = path.read_bytes()
    index = content.index(model.transitions.tobytes())
    for damaged in (b"", content[:-30], content[:index] + b"\xff" + content[index + 1 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            HMM.load(path)


@pytest.mark.parametrize(
    "edit",
    [
        lambda header, arrays: arrays["array_0"].fill(np.nan),
        lambda header, arrays: arrays["array_3"].fill(-1),
        lambda header, arrays: arrays.pop("array_1"),
        lambda header, arrays: header.pop("model"),
        lambda header, arrays: header.update(model=[1]),
        lambda header, arrays: header["model"]["arguments"].update(extra=1),
        lambda header, arrays: header["model"]["arguments"].update(emissions=None),
        lambda header, arrays: header["model"]["arguments"]["start"].update(shape=[10**12]),
        lambda header, arrays: header["model"]["arguments"]["start"].update(shape=["2"]),
    ],
)
def test_invalid_content_is_refused(tmp_path, edit):
    path = tmp_path / "model.npz"
    MODELS["full"].save(path)
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    edit(header, arrays)
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    with pytest.raises(InputError, match="damaged"):
        HMM.load(path)


def test_a_model_is_immutable():
    with pytest.raises(AttributeError, match="HMM is immutable"):
        MODELS["full"].transitions = np.eye(2)
