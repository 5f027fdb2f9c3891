from pathlib import Path

import pytest

import postagger

SAMPLES = Path(__file__).parents[2] / "corpora" / "samples"
MORPHOLOGY = [
    [
        ("The", "DET", "DT", "the", "Definite=Def"),
        ("boats", "NOUN", "NNS", "boat", "Number=Plur"),
        ("went", "VERB", "VBD", "go", "Mood=Ind|Tense=Past"),
        (".", "PUNCT", ".", ".", "_"),
    ]
]


@pytest.fixture(scope="package")
def tagger():
    """A small HMM that has every column."""
    corpus = postagger.read_corpus(SAMPLES / "harbour.conllu")
    corpus = corpus.concatenate([corpus, corpus.from_sentences(MORPHOLOGY * 3)])
    return postagger.train(corpus, tokenizer="ud")


@pytest.fixture
def convert(tagger, tmp_path, monkeypatch):
    """Tag `content` as a file named `input`, into one named `output`, and return its text."""
    monkeypatch.chdir(tmp_path)

    def convert_content(content, source, target, tagger=tagger, **options):
        Path("input").write_bytes(content.encode() if isinstance(content, str) else content)
        postagger.tag_files(
            tagger, "input", "output", source_format=source, target_format=target, **options
        )
        return Path("output").read_bytes().decode()

    return convert_content
