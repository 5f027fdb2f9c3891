"""`pos_tag`, and a Tagger in the places where NLTK wants one of its own."""

import inspect
import pickle
import subprocess
import sys

import nltk
import pytest
from nltk.corpus.reader import TaggedCorpusReader
from nltk.tag.api import TaggerI

import postagger
from postagger import pos_tag, pos_tag_sents

WORDS = ["The", "old", "dog", "slept", "."]
PENN = list(zip(WORDS, ["DT", "JJ", "NN", "VBD", "."], strict=True))
TWELVE = list(zip(WORDS, ["DET", "ADJ", "NOUN", "VERB", "."], strict=True))
UPOS = [*TWELVE[:-1], (".", "PUNCT")]


@pytest.fixture(scope="module")
def tagger():
    return postagger.load("en", "fine")


@pytest.fixture
def nltk_data(data, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(data.resolve() / "nltk_data")])


@pytest.mark.parametrize("name", ["pos_tag", "pos_tag_sents"])
def test_the_arguments_are_nltks(name):
    def arguments(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(parameter.name, parameter.default) for parameter in parameters]

    assert arguments(postagger) == arguments(nltk)


@pytest.mark.parametrize(("tagset", "tagged"), [(None, PENN), ("", PENN), ("universal", TWELVE)])
def test_tag_sets(tagset, tagged):
    assert pos_tag(WORDS, tagset) == tagged
    assert pos_tag_sents([WORDS, [], WORDS], tagset) == [tagged, [], tagged]


def test_generators_and_nothing():
    assert pos_tag(iter(WORDS)) == PENN
    assert pos_tag_sents(iter(WORDS) for _ in range(2)) == [PENN, PENN]
    assert pos_tag([]) == pos_tag_sents([]) == []


def test_refusals():
    with pytest.raises(NotImplementedError, match="only English"):
        pos_tag(WORDS, lang="rus")
    with pytest.raises(NotImplementedError, match="only English"):
        pos_tag_sents([], lang="deu")
    with pytest.raises(postagger.InputError, match="'universal'"):
        pos_tag(WORDS, "brown")
    with pytest.raises(TypeError, match="not a string"):
        pos_tag("The old dog")
    with pytest.raises(TypeError, match="not a string"):
        pos_tag_sents(WORDS)


@pytest.mark.usefixtures("nltk_data")
def test_universal_tags_follow_nltks_map(data):
    sentences = postagger.read_corpus(next(data.glob("ud/**/*ewt*dev*"))).sentences()
    both = zip(pos_tag_sents(sentences), pos_tag_sents(sentences, "universal"), strict=True)
    pairs = {(a[1], b[1]) for tagged in both for a, b in zip(*tagged, strict=True)}
    lacking = {"HYPH": ".", "NFP": ".", "AFX": "ADJ", "ADD": "X", "GW": "X"}
    assert len(pairs) > 40
    assert pairs <= (nltk.tag.tagset_mapping("en-ptb", "universal") | lacking).items()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('She said, "It is a well-known fact."', {"``": "``", "''": "''", "well-known": "JJ"}),
        ("My mother-in-law can't come (sadly).", {"mother-in-law": "NN", "ca": "MD", "(": "-LRB-"}),
        ("They don’t think we’ll pay $5.", {"don": "VBP", "t": "RB", "ll": "MD", "$": "$"}),
    ],
)
def test_word_tokenizes_tokens(text, expected):
    assert expected.items() <= set(pos_tag(nltk.word_tokenize(text, preserve_line=True)))


@pytest.mark.parametrize("steps", ["import nltk; {}", "{}; import nltk"])
def test_a_tagger_is_a_taggeri_whichever_comes_first(steps):
    program = steps.format("import postagger; tagger = postagger.load()")
    program += "; print(isinstance(tagger, nltk.TaggerI))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"


def test_pos_tag_does_not_wait_for_nltk():
    program = "import postagger, sys; postagger.pos_tag(['a']); print('nltk' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_scores(tagger):
    gold = [PENN, [("The", "NN"), *PENN[1:]]]
    assert isinstance(tagger, TaggerI)
    assert tagger.accuracy(gold) == tagger.accuracy(iter(gold)) == 0.9
    assert tagger.accuracy([UPOS]) == 1
    assert tagger.confusion(gold)["NN", "DT"] == 1
    assert tagger.precision(gold)["DT"] == 0.5
    assert tagger.recall(gold)["NN"] == pytest.approx(2 / 3)
    assert tagger.f_measure(gold, alpha=0.5)["NN"] == pytest.approx(0.8)
    assert "VBD" in tagger.evaluate_per_tag(gold, sort_by_count=True)


def test_as_a_backoff(tagger):
    own = [(word, "PET" if word == "dog" else tag) for word, tag in PENN]
    unigrams = nltk.UnigramTagger([own], backoff=tagger)
    assert unigrams.size() == 1  # it learns only where it disagrees with its backoff
    chain = nltk.BigramTagger([own], backoff=unigrams)
    assert chain.tag(WORDS) == pickle.loads(pickle.dumps(chain)).tag(WORDS) == own
    assert unigrams.backoff.tag(WORDS) == PENN


def test_a_backoff_notices_that_a_list_was_changed(tagger):
    chain, words = nltk.UnigramTagger(model={"The": "DT"}, backoff=tagger), list(WORDS)
    assert chain.tag(words) == PENN
    words[2] = "dogs"
    assert chain.tag(words)[2] == ("dogs", "NNS")


def test_under_brills_rules(tagger):
    own = [(word, "PET" if word == "dog" else tag) for word, tag in PENN]
    trainer = nltk.BrillTaggerTrainer(tagger, nltk.tag.brill.nltkdemo18())
    assert trainer.train([own] * 3).tag(WORDS) == own


def test_ahead_of_a_chunker(tagger):
    tree = nltk.RegexpParser("NP: {<DT><JJ>*<NN>}").parse(tagger.tag(WORDS))
    assert tree[0] == nltk.Tree("NP", PENN[:3])


def test_training_on_a_readers_sentences(tmp_path, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    (tmp_path / "pets.pos").write_text("The/dt old/jj dog/nn slept/vbd ./.\n" * 3)
    reader = TaggedCorpusReader(str(tmp_path), ["pets.pos"])
    assert postagger.train(reader.tagged_sents()).tag(WORDS) == PENN
