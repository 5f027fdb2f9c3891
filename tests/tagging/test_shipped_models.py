"""The shipped models handle what people paste, and keep their accuracy."""

import zlib
from pathlib import Path

import numpy as np
import pytest

import postagger

# Model-labelled. Only the words with a tag are checked, and `|` separates acceptable tags.
FINE_TAGGED = [
    "Book/VB a table for six .",
    "Why We Love/VBP Cold/JJ Mornings/NNS",
    "THE/DT CREW/NN REPAIRED/VBD TWO/CD PUMPS/NNS",
    "i/PRP 'm/VBP flying/VBG to/IN norway/NNP",
    "They ’ve/VBP left/VBN and we do n’t/RB mind/VB .",
    "It fell to -3.75/CD .",
    "Zorblat/NNP was/VBD sold/VBN in/IN May/NNP ./.",
    "They refuse/VBP to permit/VB us to obtain the refuse/NN permit/NN .",
    "Nice work 🎉/NFP",
    "So tired 🥱/NFP today/NN",
    "Close/VB the door behind you .",
    "Did the parcel arrive/VB ?",
    "She bought a second-hand/JJ bicycle/NN .",
    "Write to pat@example.com/ADD today .",
    "4/CD",
    "27/CD",
    "3/LS . Restart the server .",
    "(b)/LS The tenant pays the rent .",
    "Thou/PRP hast/VBP said naught/NN to thy/PRP$ father .",
]
RARE_ROLES = Path(__file__).with_name("rare_roles.txt").read_text("utf-8").splitlines()


def parse_line(line):
    """Return the words of `line`, and the acceptable tags of its marked words by index."""
    words, tags = zip(*(item.partition("/")[::2] for item in line.split()), strict=True)
    return words, {index: tag.split("|") for index, tag in enumerate(tags) if tag}


@pytest.mark.parametrize("line", FINE_TAGGED)
def test_tags_pasted_text(en, line):
    words, expected = parse_line(line)
    [tags] = en.predict([words], "fine")
    assert {index: [tags[index]] for index in expected} == expected


def test_context_overrules_the_lexicon(en):
    error_probabilities = []
    for words, expected in map(parse_line, RARE_ROLES):
        [(index, acceptable_tags)] = expected.items()
        _, tag, probability = en.probabilities([words])[0][index]
        if tag not in acceptable_tags:
            error_probabilities.append(probability)
    assert len(error_probabilities) <= 1
    assert max(error_probabilities, default=0) <= 0.99


@pytest.mark.parametrize("name", ["en", "en-hmm"])
def test_predicts_lemmas_and_features(name):
    text = "The mice were wavering, and she has lit the candles."
    [tokens] = postagger.load(name).tag_text(text, lemmas=True, features=True)
    lemmas = " ".join(token.lemma for token in tokens)
    assert lemmas == "the mouse be waver , and she have light the candle ."
    assert tokens[1].features == "Number=Plur"
    assert tokens[7].features == "Mood=Ind|Number=Sing|Person=3|Tense=Pres|VerbForm=Fin"


@pytest.mark.parametrize(
    ("text", "sentence_count"),
    [
        ("The bridge opened in 1932.[4] It closed in 1950.", 2),
        ("**Do not open the valve.** The pipe is hot.", 2),
        ("See Smith v. Jones, 12 F.3d 345 (9th Cir. 1994), for the rule.", 1),
    ],
)
def test_finds_sentence_boundaries(en, text, sentence_count):
    assert len(en.tag_text(text)) == sentence_count


def test_models_are_under_25_megabytes_compressed():
    paths = Path(postagger.__file__).with_name("models").glob("*.npz")
    assert 0 < sum(len(zlib.compress(path.read_bytes())) for path in paths) < 25e6


def test_brown_on_held_out_brown(data):
    tagger, test = postagger.load("brown"), postagger.read_corpus("brown:test")
    result = postagger.evaluate(tagger, test)
    assert (result.tokens, result.warnings) == (115_803, [])
    assert result.accuracy >= 0.978
    assert result.unknown_accuracy >= 0.89
    assert result.calibration_error <= 0.015
    assert postagger.evaluate(tagger, test, "fine").accuracy >= 0.956


def test_brown_is_what_its_script_trains(data):
    test = postagger.read_corpus("brown:dev").sentences()
    trained = postagger.train(postagger.read_corpus("brown:train"))
    assert trained.predict(test, "fine") == postagger.load("brown").predict(test, "fine")


def test_english_models_on_held_out_ewt(data, en):
    test = postagger.read_corpus(data / "ud" / "en_ewt-ud-test.conllu")
    result = postagger.evaluate(en, test)
    assert result.warnings == []
    assert result.accuracy >= 0.969
    assert result.calibration_error <= 0.01
    assert postagger.evaluate(en, test, "fine").accuracy >= 0.964
    raw_result = postagger.evaluate_raw(en, test)
    assert raw_result.tag_f1 >= 0.962
    assert raw_result.sentence_f1 >= 0.88
    for recase in (str.lower, str.upper):
        recased = test.with_words(map(recase, test.words))
        assert postagger.evaluate(en, recased).accuracy >= result.accuracy - 0.01
    assert postagger.evaluate(postagger.load("en-hmm"), test).accuracy >= 0.958

    predicted = en.annotate(test.tokens(), lemmas=True, features=True).annotations
    for name, min_accuracy in (("features", 0.97), ("lemma", 0.974)):
        is_correct = np.equal(predicted[name].to_strings(), test.annotations[name].to_strings())
        assert is_correct.mean() >= min_accuracy
