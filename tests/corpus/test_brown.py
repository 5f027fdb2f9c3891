import sys
import zipfile

import pytest

from postagger import InputError, read_corpus
from postagger.corpus import brown

NAMES = [f"c{letter}{number:02}" for letter in "abcdefghij" for number in range(1, 51)]


def write_miniature(directory):
    """Brown's layout, with one sentence of our own in each file."""
    directory.mkdir(parents=True)
    for name in NAMES:
        (directory / name).write_text(f"\n\n\tThe/at {name}/np-tl 1/2/cd isn't/bez* ./.\n\n")
    (directory / "README").write_text("not a document")
    return directory


def list_documents(corpus):
    return [sentence[1] for sentence in corpus.sentences()]


@pytest.fixture(scope="module")
def miniature(tmp_path_factory):
    directory = write_miniature(tmp_path_factory.mktemp("copy") / "brown")
    with zipfile.ZipFile(directory.with_suffix(".zip"), "w") as archive:
        for file in directory.iterdir():
            archive.write(file, f"brown/{file.name}")
    return directory


@pytest.fixture
def search_path(monkeypatch, tmp_path):
    monkeypatch.setattr(brown, "_list_data_directories", lambda: [tmp_path])
    return tmp_path / "corpora" / "brown"


@pytest.mark.parametrize("suffix", ["", ".zip", "/.."])
def test_a_named_copy_is_split_by_document(miniature, suffix):
    test = read_corpus(f"{miniature}{suffix}:test")
    assert list_documents(test) == NAMES[9::10]
    assert list_documents(read_corpus(f"{miniature}{suffix}:dev")) == NAMES[8::10]
    assert test.tagged_sentences("fine")[0][2:4] == [("1/2", "CD"), ("isn't", "BEZ*")]
    assert [tag for _, tag in test.tagged_sentences()[0]] == ["DET", "NOUN", "NUM", "VERB", "."]


@pytest.mark.parametrize(
    ("variable", "subdirectory"),
    [("NLTK_DATA", ""), ("CONDA_PREFIX", "lib/nltk_data"), ("HOME", "nltk_data")],
)
def test_the_usual_directories_are_searched(variable, subdirectory, tmp_path, monkeypatch):
    for name in ("NLTK_DATA", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delitem(sys.modules, "nltk.data", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "nowhere"))
    monkeypatch.setenv(variable, str(tmp_path))
    (directory := tmp_path / subdirectory / "corpora" / "brown").mkdir(parents=True)
    assert brown.find_brown() == directory


def test_a_invalid_split_or_copy(miniature, tmp_path):
    with pytest.raises(InputError, match="train, dev or test"):
        read_corpus(f"{miniature}:validation")
    (tmp_path / "brown.zip").write_bytes(miniature.with_suffix(".zip").read_bytes()[:5000])
    with pytest.raises(InputError, match="fetch it again"):
        read_corpus(f"{tmp_path}/brown.zip:test")


def test_when_missing_nothing_is_fetched_by_default(run, search_path, monkeypatch):
    monkeypatch.setattr("nltk.download", lambda *_, **__: pytest.fail("it downloaded"))
    result = run("evaluate")
    assert result.exit_code == 1
    [line] = result.stderr.splitlines()
    assert all(way in line for way in ("--download", "nltk.downloader", "conda-forge"))


def test_download(run, search_path, monkeypatch, tmp_path):
    monkeypatch.setattr("nltk.download", lambda name, **_: write_miniature(search_path))
    result = run("train", "brown:dev", "--download", "-o", tmp_path / "model.npz")
    assert result.exit_code == 0
    assert "50 sentences" in result.stderr


def test_a_failed_download(run, search_path, monkeypatch):
    def fail_download(name, **_):
        raise ValueError("Error loading brown")

    monkeypatch.setattr("nltk.download", fail_download)
    result = run("evaluate", "--download")
    assert result.exit_code == 1
    assert "check the network" in result.stderr


def test_it_equals_nltks(data, monkeypatch):
    import nltk

    monkeypatch.setattr(nltk.data, "path", [str(data / "nltk_data")])
    path = data / "nltk_data" / "corpora" / "brown.zip"
    corpus, nltk_sentences = read_corpus(path), list(nltk.corpus.brown.tagged_sents())
    assert corpus.tagged_sentences("fine") == nltk_sentences
    assert all(nltk.map_tag("brown", "universal", fine) == tag for tag, fine in corpus.labels)
    names = sorted(nltk.corpus.brown.fileids())
    for split, remainder in [("dev", 8), ("test", 9)]:
        expected = nltk.corpus.brown.sents(names[remainder::10])
        assert read_corpus(f"{path}:{split}").sentences() == list(expected)
    assert len(read_corpus(f"{path}:train").word_ids) == 929_728


def test_a_tilde_in_nltk_data_is_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NLTK_DATA", "~/data")
    (directory := tmp_path / "data" / "corpora" / "brown").mkdir(parents=True)
    assert brown.find_brown() == directory


def test_each_file_is_a_document_with_its_own_line_numbers(miniature):
    corpus = read_corpus(f"{miniature}:test")
    assert corpus.document_starts.tolist() == list(range(51))
    assert corpus.describe_location(7) == f"{miniature}/{NAMES[19]}, line 3"
