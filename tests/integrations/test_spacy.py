"""The component, in real spaCy pipelines."""

import pickle
import subprocess
import sys

import pytest

import postagger

spacy = pytest.importorskip("spacy")
Doc = spacy.tokens.Doc

TEXT = "The old dog slept."
TAGS = [("DET", "DT"), ("ADJ", "JJ"), ("NOUN", "NN"), ("VERB", "VBD"), ("PUNCT", ".")]
SPACE = ("SPACE", "_SP")
TEXTS = [TEXT, "", " ", "\n\nI can't go.  Can you?\n", "no full stop", "", "Café 😀 \0 \u200b", ""]


def create_pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("postagger", config=config)
    return nlp


def get_tags(doc):
    return [(token.pos_, token.tag_) for token in doc]


def predict_fine_tags(tagger, *sentences):
    return [tag for tagged in tagger.predict(map(str.split, sentences), "fine") for tag in tagged]


@pytest.fixture(scope="module")
def nlp():
    return create_pipeline()


@pytest.mark.usefixtures("execution_mode")
def test_batches_agree_with_single_docs(nlp):
    assert get_tags(nlp(TEXT)) == TAGS
    assert get_tags(nlp("")) == []
    expected = [get_tags(nlp(text)) for text in TEXTS]
    for size in (1, 3, 100):
        assert list(map(get_tags, nlp.pipe(TEXTS, batch_size=size))) == expected


def test_white_space_is_marked_and_is_not_context(nlp):
    assert get_tags(nlp("\n The old \t dog slept.\u00a0")) == [
        SPACE,
        *TAGS[:2],
        SPACE,
        *TAGS[2:],
        SPACE,
    ]


def test_sentences_are_the_docs_or_else_ours(tmp_path):
    tagger = postagger.train([[("Go", "FIRST"), ("Go", "LATER"), ("!", "END")]] * 20)
    tagger.save(tmp_path / "positions.npz")
    nlp = create_pipeline(model=str(tmp_path / "positions.npz"))

    def tag_doc(starts):
        doc = Doc(nlp.vocab, ["Go", "Go", "!"] * 2, [True, False, True] * 2, sent_starts=starts)
        return [token.tag_ for token in nlp(doc)]

    assert tag_doc(None) == ["FIRST", "LATER", "END"] * 2
    assert (
        tag_doc([1, 1, -1, -1, -1, -1])
        == predict_fine_tags(tagger, "Go", "Go ! Go Go !")
        != tag_doc(None)
    )
    assert nlp("Go")[0].pos_ == ""


def test_other_annotations_survive(nlp):
    doc = Doc(
        nlp.vocab,
        ["Mary", "saw", "dogs", "."],
        heads=[1, 1, 1, 1],
        deps=["nsubj", "ROOT", "obj", "punct"],
        ents=["B-PERSON", "O", "O", "O"],
        lemmas=["Mary", "see", "dog", "."],
        morphs=["", "Tense=Past", "Number=Plur", ""],
    )
    others = ["ORTH", "SPACY", "HEAD", "DEP", "ENT_IOB", "ENT_TYPE", "LEMMA", "MORPH", "SENT_START"]
    before = doc.to_array(others).tolist()
    assert nlp(doc) is doc
    assert doc.to_array(others).tolist() == before
    assert [chunk.text for chunk in doc.noun_chunks] == ["Mary"]
    assert [token.tag_ for token in doc] == ["NNP", "VBD", "NNS", "."]


@pytest.fixture(scope="module")
def morphology_model(tmp_path_factory):
    sentence = [
        ("Dogs", "NOUN", "NNS", "dog", "Number=Plur"),
        ("ran", "VERB", "VBD", "run", "Mood=Ind|Tense=Past"),
        (".", "PUNCT", ".", ".", "_"),
    ]
    postagger.train([sentence] * 5).save(path := tmp_path_factory.mktemp("model") / "model.npz")
    return str(path)


def get_morphology(doc):
    return [(token.lemma_, str(token.morph)) for token in doc]


def test_lemmas_and_features(morphology_model):
    nlp = create_pipeline(model=morphology_model)
    expected = [("dog", "Number=Plur"), ("\n", ""), ("run", "Mood=Ind|Tense=Past"), (".", "")]
    for _ in range(2):
        with nlp.memory_zone():
            docs = list(nlp.pipe(["Dogs\nran.", "", "Dogs\nran."]))
            assert list(map(get_morphology, docs)) == [expected, [], expected]
            assert docs[0][2].morph.get("Tense") == ["Past"]
            assert docs[0].has_annotation("MORPH", require_complete=True)
    nlp = create_pipeline(model=morphology_model, lemmas=False, features=False)
    assert get_morphology(nlp("Dogs")) == [("", "")]


@pytest.mark.parametrize(
    ("overwrite", "first"), [(False, ("hound", "Case=Nom")), (True, ("dog", "Number=Plur"))]
)
def test_existing_lemmas_and_features_are_replaced_only_on_request(
    morphology_model, overwrite, first
):
    nlp = create_pipeline(model=morphology_model, overwrite=overwrite)
    doc = nlp.make_doc("Dogs ran")
    doc[0].lemma_ = "hound"
    doc[0].set_morph("Case=Nom")
    assert get_morphology(nlp(doc)) == [first, ("run", "Mood=Ind|Tense=Past")]


def test_a_model_without_lemmas():
    assert create_pipeline(model="brown")("Dogs")[0].lemma_ == ""
    with pytest.raises(postagger.InputError, match="lemma"):
        create_pipeline(model="brown", lemmas=True)("Dogs")


def test_docs_of_other_vocabularies(nlp):
    docs = [Doc(spacy.Vocab(), ["The", "old", "dog", "slept", ".", "\n"]) for _ in range(2)]
    assert list(map(get_tags, nlp.pipe(docs))) == [[*TAGS, SPACE]] * 2


def test_memory_zones():
    nlp = create_pipeline()
    for _ in range(2):
        with nlp.memory_zone():
            assert get_tags(nlp(TEXT)) == TAGS


@pytest.mark.usefixtures("execution_mode")
def test_brown_gives_upos_and_reads_contractions_whole():
    doc = create_pipeline(model="brown")("I can't swim and run.")
    assert [token.pos_ for token in doc] == [
        "PRON",
        "VERB",
        "VERB",
        "VERB",
        "CCONJ",
        "VERB",
        "PUNCT",
    ]
    assert [token.tag_ for token in doc[1:3]] == ["MD*", "MD*"]


def test_processes(nlp):
    docs = create_pipeline().pipe(TEXTS, n_process=2, batch_size=2)
    assert list(map(get_tags, docs)) == [get_tags(nlp(text)) for text in TEXTS]


def test_pickle_and_bytes(nlp):
    assert get_tags(pickle.loads(pickle.dumps(nlp))(TEXT)) == TAGS
    assert get_tags(create_pipeline(model="brown").from_bytes(nlp.to_bytes())(TEXT)) == TAGS


def test_a_saved_pipeline_needs_only_spacy_load(tmp_path):
    model = tmp_path / "own.npz"
    postagger.train([[("dog", "NOUN", "PET")]]).save(model)
    create_pipeline(model=str(model)).to_disk(tmp_path / "saved")
    model.unlink()
    program = "import spacy; print(spacy.load('saved')('dog')[0].tag_)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"PET\n"


def test_evaluate(nlp):
    example = spacy.training.Example(nlp.make_doc(TEXT), nlp(TEXT))
    example.reference[0].tag_ = "NN"
    scores = nlp.evaluate([example])
    assert (scores["pos_acc"], scores["tag_acc"]) == pytest.approx((1, 0.8))


def test_a_missing_model_is_named():
    with pytest.raises(postagger.InputError, match="no model 'elvish'"):
        create_pipeline(model="elvish")(TEXT)
