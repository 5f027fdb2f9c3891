"""Saved models open whole, and damaged ones give one clear error."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import postagger
from postagger import InputError, Tagger

FROZEN_MODELS = sorted((Path(__file__).parents[1] / "models").glob("tagger-*.npz"))
TEXT = "The ferry didn't wait. ZEBRAS RAN 12 MILES\n\nwell-kept boats anchored in Åland 🎉"


def tag_sample(tagger):
    columns = tagger.model.columns
    options = {"lemmas": "lemma" in columns, "features": "features" in columns}
    return tagger.tag_text(TEXT, "fine", probabilities=True, **options)


def unpack_members(tagger):
    with np.load(io.BytesIO(tagger.to_bytes())) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays


def pack_members(header, arrays):
    np.savez(
        buffer := io.BytesIO(),
        header=np.frombuffer(json.dumps(header).encode(), np.uint8),
        **arrays,
    )
    return buffer.getvalue()


def test_save_then_load_changes_nothing(small, tmp_path):
    small.save(tmp_path / "model")
    loaded = postagger.load(tmp_path / "model")
    assert tag_sample(loaded) == tag_sample(small)
    assert loaded.to_bytes() == small.to_bytes() == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("path", FROZEN_MODELS, ids=lambda path: path.stem)
def test_released_formats_still_open(path):
    """Never retrain these files to make this pass: users have models like them."""
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    tokens = postagger.load(path).probabilities(expected["sentences"], "fine")
    assert [[tag for _, tag, _ in sentence] for sentence in tokens] == expected["tags"]
    assert [p for sentence in tokens for *_, p in sentence] == pytest.approx(
        expected["probabilities"], abs=1e-4
    )
    if "text" in expected:
        analyzed = postagger.load(path).tag_text(expected["text"], lemmas=True, features=True)
        assert json.loads(json.dumps(analyzed)) == expected["tokens"]


def test_there_is_a_released_file_of_each_kind():
    assert {path.stem for path in FROZEN_MODELS} >= {
        f"tagger-v1-{kind}" for kind in ("hmm1", "hmm2", "crf", "induced")
    } | {f"tagger-v2-{kind}" for kind in ("hmm", "add-k", "crf")}


class CodeExecutor:
    def __reduce__(self):
        return pytest.fail, ("a model file ran code",)


def test_foreign_and_newer_files_are_named(small):
    header, arrays = unpack_members(small)
    np.savez(other := io.BytesIO(), weights=np.ones(3))
    for data, message in [
        (b"", "not a postagger model"),
        (small.to_bytes()[:-30], "truncated"),
        (pickle.dumps(CodeExecutor()), "not a postagger model"),
        (other.getvalue(), "not a postagger model"),
        (pack_members(header, arrays | {"keys": np.array([CodeExecutor()])}), "damaged"),
        (pack_members(header | {"format": "other"}, arrays), "not a postagger tagger"),
        (pack_members(header | {"version": 99}, arrays), "version 99.*upgrade"),
    ]:
        with pytest.raises(InputError, match=message):
            Tagger.from_bytes(data)


def corrupt_bytes(data, generator):
    data, offset = bytearray(data), int(generator.integers(len(data)))
    match generator.integers(4):
        case 0:
            data[offset] ^= 1 << generator.integers(8)
        case 1:
            data[offset : offset + 16] = generator.bytes(16)
        case 2:
            del data[offset : offset + int(generator.choice([1, 100, len(data)]))]
        case 3:
            data[-1 - offset % 900] = generator.integers(
                256
            )  # the zip directory, which has no checksum
    return bytes(data)


def check_corrupt_files(tagger, file_count):
    generator, data, expected = np.random.default_rng(0), tagger.to_bytes(), tag_sample(tagger)
    for _ in range(file_count):
        try:
            actual = tag_sample(Tagger.from_bytes(corrupt_bytes(data, generator)))
        except InputError:
            continue
        assert actual == expected


def test_damage_gives_an_error_or_the_undamaged_output(small, fuzz_factor):
    check_corrupt_files(small, 1000 * fuzz_factor)


def corrupt_member(header, arrays, generator):
    """A well-formed archive with one wrong part, which no checksum can catch."""
    if generator.random() < 0.25:
        values = [
            None,
            -1,
            0,
            0.0,
            1e300,
            float("nan"),
            5e-324,
            "",
            "x",
            [],
            [[]],
            [["a"]],
            [1.0] * 4,
            [1e-9, 1e9, 0.0, 64.0],
        ]
        return pack_members(
            header | {generator.choice(list(header)): values[generator.integers(len(values))]},
            arrays,
        )
    name = generator.choice(list(arrays))
    array = arrays[name].copy()
    match generator.integers(5) if array.size else 0:
        case 0:
            array = array[: generator.integers(len(array) + 1)]
        case 1:
            array = array.astype(generator.choice(["i1", "f8", ">i4"]))[None][
                generator.choice([0, slice(None)])
            ]
        case 2:
            generator.shuffle(array)
        case _:
            extremes = np.array([0, 1, -1, 255, 2**31 - 1, 1e29, 1e-44, np.nan, np.inf])
            array.flat[generator.integers(array.size, size=generator.choice([1, 200]))] = (
                generator.choice(extremes).astype(array.dtype)
            )
    return pack_members(header, arrays | {name: array})


def check_corrupt_members(tagger, file_count):
    generator, (header, arrays) = np.random.default_rng(0), unpack_members(tagger)
    for _ in range(file_count):
        with np.errstate(all="ignore"):
            data = corrupt_member(header, arrays, generator)
        try:
            loaded = Tagger.from_bytes(data)
            loaded.predict([["ferry"] * 3000])  # enough to run compiled code
            tokens = [token for sentence in tag_sample(loaded) for token in sentence]
            assert loaded.model.vocabulary.words
        except InputError:
            continue
        assert all(0 <= token.probability <= 1 for token in tokens)


def test_invalid_members_are_refused_or_harmless(small, fuzz_factor):
    check_corrupt_members(small, 400 * fuzz_factor)


def test_invalid_members_of_components_are_refused_or_harmless(inflected, fuzz_factor):
    check_corrupt_members(inflected, 400 * fuzz_factor)


@pytest.mark.parametrize("path", FROZEN_MODELS, ids=lambda path: path.stem)
def test_invalid_members_of_frozen_models_are_refused_or_harmless(path, fuzz_factor):
    check_corrupt_members(postagger.load(path), 60 * fuzz_factor)


def test_words_that_are_not_utf8_are_refused(small):
    header, arrays = unpack_members(small)
    words = np.where(arrays["words"] == 0xFF, 0xFF, 0xF0).astype(np.uint8)
    with pytest.raises(InputError, match="words"):
        Tagger.from_bytes(pack_members(header, arrays | {"words": words}))


@pytest.mark.parametrize("path", FROZEN_MODELS, ids=lambda path: path.stem)
def test_saving_a_released_model_again_changes_no_result(path):
    tagger = postagger.load(path)
    assert tag_sample(Tagger.from_bytes(tagger.to_bytes())) == tag_sample(tagger)


def test_a_format_1_crf_can_be_adapted(harbour):
    base = postagger.load(FROZEN_MODELS[0].with_name("tagger-v1-crf.npz"))
    sentences = harbour.tagged_sentences() + [[("The", "DET"), ("zork", "CODE")]] * 5
    adapted = Tagger.from_bytes(postagger.train(sentences, init=base).to_bytes())
    assert adapted.predict([["The", "zork"], ["The", "ferry"]], "fine") == [
        ["DT", "CODE"],
        ["DT", "NN"],
    ]
