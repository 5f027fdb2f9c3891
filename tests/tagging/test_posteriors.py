"""Probabilities, N-best, lexicons, explanations and samples."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import postagger
from postagger import InputError, Tagger
from postagger.hmm.sparse.lattice import get_transition_score
from postagger.tagging.decoder import Decoder
from postagger.tagging.decoding import (
    BEST_PATH_SEARCH,
    N_BEST_SEARCH,
    POSTERIOR_SEARCH,
)
from postagger.tagging.n_best import MAX_N_BEST
from postagger.text import Tokens

WORDS = ["Zebras", "left", "quickly"]


def enumerate_paths(tagger, search):
    """Return the labels and the unnormalized probability of every path in the lattice of WORDS."""
    model, scorer = tagger.model, tagger.model.scorer
    lattice = Decoder(scorer).build_lattice(Tokens.from_sentences([WORDS]), search)
    boundary, paths = len(model.state_labels), []
    for path in product(*map(range, lattice.step_starts, lattice.step_starts[1:], strict=False)):
        states = [boundary, boundary, *lattice.states[list(path)], boundary]
        transition_score = sum(
            get_transition_score.interpreted(scorer.transitions, *states[index : index + 3])
            for index in range(len(path) + 1)
        )
        labels = [model.labels[model.state_labels[state]] for state in states[2:-1]]
        paths.append((labels, np.exp(transition_score + lattice.scores[list(path)].sum())))
    return paths


@pytest.mark.parametrize(("column", "tagset"), [(0, "universal"), (1, "fine")])
def test_probabilities_and_n_best_equal_enumeration(small, column, tagset):
    tagger = Tagger(replace(small.model, beam=1000.0))
    marginals, best = defaultdict(float), defaultdict(float)
    all_paths = enumerate_paths(tagger, POSTERIOR_SEARCH)
    total = sum(weight for _, weight in all_paths)
    for labels, weight in all_paths:
        for position in enumerate(label[column] for label in labels):
            marginals[position] += weight / total
    all_paths = enumerate_paths(tagger, N_BEST_SEARCH)
    total, is_hmm = sum(weight for _, weight in all_paths), tagger.model.method == "hmm"
    for labels, weight in enumerate_paths(tagger, BEST_PATH_SEARCH) if is_hmm else all_paths:
        tags = tuple(label[column] for label in labels)
        best[tags] = max(best[tags], weight / total)
    ranked = sorted(best, key=best.get, reverse=True)

    assert tuple(tagger.predict([WORDS], tagset)[0]) == ranked[0]
    [triples] = tagger.probabilities([WORDS], tagset)
    assert [p for *_, p in triples] == pytest.approx(
        [marginals[position] for position in enumerate(ranked[0])]
    )
    [paths] = tagger.n_best([WORDS], 5, tagset)
    assert [path.probability for path in paths] == pytest.approx(
        [best[tags] for tags in ranked[:5]]
    )
    assert [best[tuple(path.tags)] for path in paths] == pytest.approx(
        [path.probability for path in paths]
    )
    assert len(tagger.n_best([WORDS], MAX_N_BEST, tagset)[0]) == min(len(ranked), MAX_N_BEST)


def test_the_first_of_the_n_best_is_the_tagging(shipped, data):
    sentences = postagger.read_corpus(data / "ud" / "en_ewt-ud-dev.conllu").sentences()
    pairs = zip(
        shipped.n_best(sentences, 2, "fine"), shipped.predict(sentences, "fine"), strict=True
    )
    # N-best scores every word in full, so it may find a path that tagging pruned.
    assert sum(paths[0].tags != tags for paths, tags in pairs) <= len(sentences) / 150


@pytest.mark.parametrize("n", [0, -1, MAX_N_BEST + 1, 2.5])
def test_an_invalid_n_is_refused(en, n):
    with pytest.raises(InputError, match="1 to 1,000"):
        en.n_best([WORDS], n)


def test_a_lexicon_confines_its_words_and_lets_context_choose(shipped):
    tagger = shipped.with_lexicon({"the": "X", "blick": ["NOUN", "VERB"]})
    sentences = [
        ["They", "will", "blick", "it"],
        ["Give", "me", "a", "blick", "now"],
        ["in", "the", "end"],
    ]
    for _ in range(2):  # before and after the word table has the words
        first, second, third = tagger.predict(sentences)
        assert (first[2], second[3], third[1]) == ("VERB", "NOUN", "X")
        assert {path.tags[1] for path in tagger.n_best(sentences[2:], 50)[0]} == {"X"}
    assert shipped.predict(sentences)[2][1] == "DET"


@pytest.mark.parametrize("listed", ["caf\u00e9", "cafe\u0301"], ids=ascii)
def test_a_lexicon_word_matches_however_its_accents_are_encoded(en, listed):
    tagger = en.with_lexicon({listed: "X", "closed": "INTJ"})
    [tags] = tagger.predict([["The", "old", "caf\u00e9", "or", "cafe\u0301", "closed"]])
    assert tags == ["DET", "ADJ", "X", "CCONJ", "X", "INTJ"]


def test_a_lexicon_may_use_fine_tags(en):
    assert en.with_lexicon({"dog": "VBZ"}).tag_text("The dog barks.")[0][1][1:4] == (
        "VERB",
        "VERB",
        "VBZ",
    )


@pytest.mark.parametrize(
    "text",
    [
        "dog\tVERB\n",
        "\ufeffword\ttag\r\n\r\ndog \t VERB \r\n",
        "dog   VERB",
        "word,tag,lemma\ndog,VERB,\n",
        "dog;VERB\n",
        "dog\tverb\n",
        "# my own words\ndog\tVERB\t\n",
    ],
)
def test_a_lexicon_file_as_people_save_it(en, tmp_path, text):
    (tmp_path / "words.tsv").write_bytes(text.encode())
    assert en.with_lexicon(tmp_path / "words.tsv").tag(["A", "dog", "barks"])[1] == ("dog", "VERB")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tDET\n\nb\tNOUNN\n", "line 3: the model has no tag 'NOUNN'"),
        ("a\tDET\nb\n", "line 2: expected"),
        ("DET\tthe\n", "line 1: .* put the word first"),
        ('"the"\t"DET"\n', "line 1: .* without quoting"),
        ("run\tVERB\tNOUN\n", "line 1: the third column is a lemma"),
        ("\n", "no words"),
    ],
)
def test_an_invalid_lexicon_line_is_named(en, tmp_path, text, message):
    (tmp_path / "words.tsv").write_text(text)
    with pytest.raises(InputError, match=message):
        en.with_lexicon(tmp_path / "words.tsv")


def test_an_explanation_marks_the_tagging(shipped):
    text = "Time flies like an arrow. They can fish."
    for steps, tokens in zip(postagger.explain(shipped, text), shipped.tag_text(text), strict=True):
        assert [[c.label[:2] for c in step.candidates if c.is_chosen] for step in steps] == [
            [(t.universal, t.fine)] for t in tokens
        ]
        assert [sum(c.probability for c in step.candidates) for step in steps] == pytest.approx(
            [1] * len(steps), abs=0.01
        )
        assert {candidate.previous for candidate in steps[0].candidates} == {None}


@pytest.mark.parametrize("text", ["Time flies", "We will table the motion ."])
def test_an_explanation_has_the_posteriors_of_probabilities(shipped, text):
    [steps], [triples] = (
        postagger.explain(shipped, text),
        shipped.probabilities([text.split()], "fine"),
    )
    for step, (_, tag, expected) in zip(steps, triples, strict=True):
        actual = sum(c.probability for c in step.candidates if c.label[1] == tag)
        assert actual == pytest.approx(expected, abs=0.002)


def test_samples_follow_the_counts(execution_mode):
    corpus = [[("a", "D"), ("cat", "N")]] * 3000 + [[("a", "D"), ("dog", "N"), ("ran", "V")]] * 1000
    tagger = postagger.train(corpus, order=1)
    sentences = postagger.sample(tagger, 1500, seed=0)
    assert sentences == postagger.sample(tagger, 1500, seed=0)
    counts = Counter(pair for sentence in sentences for pair in sentence)
    expected = {("a", "D"): 1500, ("cat", "N"): 1125, ("dog", "N"): 375, ("ran", "V"): 375}
    assert counts == pytest.approx(expected, abs=60)


def test_a_crf_cannot_sample(en):
    with pytest.raises(InputError, match="en-hmm"):
        postagger.sample(en)
