"""Training, applying, adapting and saving a lemmatizer."""

import io
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postagger import read_corpus
from postagger.containers.id_encoder import IdEncoder
from postagger.corpus.corpus import Corpus
from postagger.errors import InputError
from postagger.morphology.lemmatizer import Lemmatizer
from postagger.morphology.training import train_lemmatizer
from postagger.runtime import jit
from postagger.storage.archive import Archive, write_archive
from postagger.text import Tokens

NOUN, PLURAL = ("NOUN", "NN", "_"), ("NOUN", "NNS", "_")
PAST, PRESENT, NAME = ("VERB", "VBD", "_"), ("VERB", "VB", "_"), ("PROPN", "NNP", "_")


def create_corpus(entries):
    """Return one sentence for each (form, label, lemma)."""
    return Corpus.from_sentences(
        [[(form, label[0], label[1], lemma, label[2])] for form, label, lemma in entries]
    )


def lemmatize(lemmatizer, *pairs):
    labels = IdEncoder()
    label_ids = labels.encode(label for _, label in pairs)
    tokens = Tokens.from_sentences([[form for form, _ in pairs]])
    return lemmatizer.bind(labels.values).lemmatize(tokens, label_ids).to_strings()


def reload_component(fields, arrays):
    file = io.BytesIO()
    write_archive(file, "test", 1, {}, {}, components={"lemmatizer": (fields, arrays)})
    return Lemmatizer.from_archive(Archive(file, "model", "test", 1).get_component("lemmatizer"))


@pytest.fixture(scope="module")
def lemmatizer():
    """A language with umlaut plurals, and past forms with a prefix and a suffix."""
    generator = random.Random(0)
    entries = [("saw", PAST, "see"), ("saw", PRESENT, "saw"), ("IPHONE", NAME, "iPhone")]
    entries.append(("went", PAST, "go"))
    for _ in range(120):
        onset, coda = ("".join(generator.choices("bdfklmnprs", k=2)) for _ in range(2))
        stem = f"{onset}a{coda}"
        entries += generator.sample(
            [
                (stem.title(), NOUN, stem),
                (f"{onset}ä{coda}e", PLURAL, stem),
                (f"ge{stem}t", PAST, f"{stem}en"),
                (stem.title(), NAME, stem.title()),
            ],
            2,
        )
    return train_lemmatizer(create_corpus(entries))


@pytest.mark.parametrize(
    ("form", "label", "expected"),
    [
        ("saw", PAST, "see"),
        ("saw", PRESENT, "saw"),
        ("WENT", PAST, "go"),
        ("went", ("VERB", "VBN", "Tense=Past"), "go"),
        ("IPHONE", NAME, "iPhone"),
        ("gezwackt", PAST, "zwacken"),
        ("zwächte", PLURAL, "zwacht"),
        ("Zwacht", NOUN, "zwacht"),
        ("Zwacht", NAME, "Zwacht"),
        ("ge語𝒳t", PAST, "語𝒳en"),
        ("Zwacht", ("unseen", "label", "A=B"), "Zwacht"),
        ("_", NOUN, "_"),
        ("", NOUN, ""),
        ("\ud800", NOUN, "\ud800"),
        pytest.param("A" * 10_000, NOUN, "A" * 10_000, id="long"),
    ],
)
def test_lemmatizes_known_and_unknown_words(lemmatizer, execution_mode, form, label, expected):
    assert lemmatize(lemmatizer, (form, label)) == [expected]


def test_lemma_is_never_empty_or_missing():
    plurals = [
        (f"{stem}s", PLURAL, stem)
        for stem in ["cat", "dog", "hen", "cow", "ant", "bee", "owl", "elk"]
    ]
    lemmatizer = train_lemmatizer(create_corpus(plurals))
    words = ("s", PLURAL), ("_s", PLURAL), ("yaks", PLURAL)
    assert lemmatize(lemmatizer, *words) == ["s", "_s", "yak"]


def test_output_may_be_much_longer_than_the_input():
    lemmatizer = train_lemmatizer(create_corpus([("x", NOUN, "語" * 80)]))
    assert lemmatize(lemmatizer, *[("x", NOUN)] * 500) == ["語" * 80] * 500


def test_batch_gives_the_same_lemmas_as_single_words(lemmatizer):
    words = [(form, label) for form in ("gezwackt", "zwächte") for label in (PAST, PLURAL)]
    expected = [lemmatize(lemmatizer, word)[0] for word in words]
    assert lemmatize(lemmatizer, *words * 100) == expected * 100


def test_training_reproduces_arbitrary_lemmas():
    generator = random.Random(1)
    words = ["".join(generator.choices("abAßİ'Σé", k=generator.randint(1, 7))) for _ in range(600)]
    lemmas = dict(zip(words[::2], words[1::2], strict=True))
    lemmatizer = train_lemmatizer(create_corpus((form, NOUN, lemmas[form]) for form in lemmas))
    assert lemmatize(lemmatizer, *((form, NOUN) for form in lemmas)) == list(lemmas.values())


@pytest.mark.parametrize("usable", [[], [("geese", PLURAL, "goose")]])
def test_missing_lemmas_and_long_words_are_ignored(usable):
    entries = [("geese", PLURAL, "_")] * 3 + [("x" * 10_000, NOUN, "x"), *usable]
    lemmatizer = train_lemmatizer(create_corpus(entries))
    assert lemmatize(lemmatizer, ("geese", PLURAL)) == ["goose" if usable else "geese"]


def test_extra_lemmas_decide_between_edits():
    generator = random.Random(2)
    stems = sorted({"".join(generator.choices("bdfklmnprs", k=6)) for _ in range(300)})
    lemmas = [stem + generator.choice(["", "e"]) for stem in stems]
    corpus = create_corpus((f"{s}ed", PAST, lemma) for s, lemma in zip(stems, lemmas, strict=True))
    word_list = [(lemma, "VERB") for lemma in (*lemmas, "zorp", "vorpe")]
    lemmatizer = train_lemmatizer(corpus, extra_lemmas=word_list)
    assert lemmatize(lemmatizer, ("zorped", PAST), ("vorped", PAST)) == ["zorp", "vorpe"]


def test_adaptation_overrides_and_keeps_the_base(lemmatizer):
    corpus = create_corpus([("went", PAST, "wend"), ("saw", PAST, "saw"), ("oxen", PLURAL, "ox")])
    adapted = train_lemmatizer(corpus, base=lemmatizer)
    words = ("went", PAST), ("saw", PAST), ("oxen", PLURAL), ("IPHONE", NAME), ("gezwackt", PAST)
    assert lemmatize(adapted, *words) == ["wend", "saw", "ox", "iPhone", "zwacken"]


def test_saved_lemmatizer_gives_the_same_lemmas(lemmatizer):
    loaded = reload_component(*lemmatizer.to_component())
    assert lemmatize(loaded, ("saw", PAST), ("gezwackt", PAST)) == ["see", "zwacken"]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("dictionary_scripts", lambda array: array + 10**6),
        ("suffix_edits", np.negative),
        ("suffix_folds", lambda array: array[1:]),
        ("edit_characters", lambda array: array + 0x110000),
        ("edit_starts", np.flip),
        ("lower_case", lambda array: array[:128]),
        ("weights", lambda array: array[1:]),
    ],
)
def test_damaged_arrays_are_refused(lemmatizer, name, damage):
    fields, arrays = lemmatizer.to_component()
    with pytest.raises(InputError, match=name):
        reload_component(fields, arrays | {name: damage(arrays[name])})


def test_accuracy_on_french_with_gold_labels(data):
    train, dev = (
        read_corpus(data / "ud" / f"fr_sequoia-ud-{split}.conllu.gz") for split in ("train", "dev")
    )
    columns = {name: column.to_strings() for name, column in dev.annotations.items()}
    labels = zip(columns["universal"], "_" * dev.word_count, columns["features"], strict=True)
    lemmas = lemmatize(train_lemmatizer(train), *zip(dev.forms.to_strings(), labels, strict=True))
    assert np.mean(np.array(lemmas) == columns["lemma"]) > 0.99


@given(st.lists(st.tuples(st.text(min_size=1), st.sampled_from([NOUN, PLURAL, PAST, NAME]))))
def test_any_word_has_a_lemma_that_depends_only_on_it_and_its_label(lemmatizer, pairs):
    with jit.force_compilation():
        lemmas = lemmatize(lemmatizer, ("first", NOUN), *pairs, *pairs)[1:]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "interpreter_budget_us", float("inf"))
        expected = [lemmatize(lemmatizer, ("first", NOUN), pair)[1] for pair in pairs]
    assert lemmas == expected * 2
    assert all(lemmas)


def test_more_distinct_words_than_the_table_of_pairs_holds(lemmatizer):
    numbers = [str(number) for number in range(150_000)] * 2
    assert lemmatize(lemmatizer, *((number, NOUN) for number in numbers)) == numbers
