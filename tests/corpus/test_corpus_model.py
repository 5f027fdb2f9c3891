"""The columns of a corpus, and the text that they spell."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postagger import InputError, read_corpus
from postagger.corpus import sources
from postagger.corpus.annotations import Column, normalize_features
from postagger.corpus.corpus import Corpus
from postagger.corpus.token_alignment import TokenAlignment
from postagger.text.spans import Spans

TREEBANK = """\
# newdoc id = first
# sent_id = s1
# text = Près  du port.
1 Près près ADV _ _ _ _ _ _
2-3 du _ _ _ _ _ _ _ _
2 de de ADP _ _ _ _ _ _
3 le le DET _ Number=Sing|Definite=Def _ _ _ _
4 port _ NOUN _ _ _ _ _ SpaceAfter=No
5 . . PUNCT _ _ _ _ _ _

# sent_id = s2
1 Oui oui INTJ _ _ _ _ _ CorrectSpaceAfter=No
2 ! ! PUNCT _ _ _ _ _ _

# newpar
#sent_id=s3
1-2 Au _ _ _ _ _ _ _ SpaceAfter=No
1 À à ADP _ _ _ _ _ _
2 le le DET _ Definite=Def|Number=Sing _ _ _ _
3 … … PUNCT _ _ _ _ _ _
"""


def write_treebank(path, text=TREEBANK):
    lines = [line if line[:1] == "#" else line.replace(" ", "\t") for line in text.split("\n")]
    path.write_text("\n".join(lines), "utf-8")
    return path


@pytest.fixture(params=[2, 1 << 19], ids=["small chunks", "one chunk"])
def corpus(request, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_BLOCK_BYTES", request.param)
    monkeypatch.setattr("postagger.corpus.chunking.SAMPLE_BYTES", 32)
    path = write_treebank(tmp_path / "a.conllu")
    corpus = read_corpus(path)
    path.unlink()  # nothing may read it again
    return corpus


def test_only_the_columns_that_the_file_has_are_kept(corpus):
    assert list(corpus.annotations) == ["universal", "lemma", "features"]
    assert corpus.annotations["lemma"].to_strings()[:4] == ["près", "de", "le", "_"]
    assert corpus.annotations["features"].values.to_strings() == ["_", "Definite=Def|Number=Sing"]
    assert corpus.labels[:2] == [("ADV", "ADV"), ("ADP", "ADP")]


def test_structure_and_locations(corpus):
    assert corpus.document_starts.tolist() == [0, 3]
    assert corpus.paragraph_starts.tolist() == [0, 2, 3]
    assert corpus.metadata.ids.to_strings() == ["s1", "s2", "s3"]
    assert corpus.lines.tolist() == [4, 6, 7, 8, 9, 12, 13, 18, 19, 20]
    assert corpus.describe_location(5).endswith("a.conllu, line 12")


def test_alignment_gives_each_word_the_span_of_its_token(corpus):
    alignment = TokenAlignment.from_corpus(corpus)
    words, source, ranges = alignment.segmentation
    assert alignment.text == "Près  du port. Oui !\n\nAu…"
    assert source.to_strings() == ["Près", "du", "du", "port", ".", "Oui", "!", "Au", "Au", "…"]
    assert words.sentences() == corpus.sentences()
    assert ranges.tolist() == [[1, 3], [7, 9]]
    assert not alignment.is_rebuilt


def test_take_and_concatenate_keep_every_column(corpus):
    other = Corpus.from_sentences([[("Hi", "INTJ", "UH"), ("!", "PUNCT", ".")]])
    mixed = Corpus.concatenate([corpus.take([2]), other, corpus.take([0, 0])])
    alignment = TokenAlignment.from_corpus(mixed)
    assert alignment.text == "Au…\n\nHi!\n\nPrès  du port. Près  du port."
    assert alignment.is_rebuilt
    assert mixed.multiword_tokens.ranges.tolist() == [[0, 2], [6, 8], [11, 13]]
    assert mixed.annotations["lemma"].to_strings()[:6] == ["à", "le", "…", "_", "_", "près"]
    assert mixed.find_annotated_sentences("features").tolist() == [True, False, True, True]
    assert mixed.tagged_sentences("fine")[1] == [("Hi", "UH"), ("!", ".")]
    assert mixed.tagged_sentences("fine")[0][0] == ("À", "ADP")
    assert mixed.metadata.ids.to_strings() == ["s3", "", "s1", "s1"]
    assert mixed.describe_location(0).endswith("line 18")
    assert "Oui" not in mixed.words


def test_a_text_comment_that_contradicts_its_tokens_is_named_by_line(tmp_path):
    path = write_treebank(tmp_path / "a.conllu", TREEBANK.replace("du port.", "du pont."))
    with pytest.raises(InputError, match=r"a\.conllu, line 3: `# text` contradicts"):
        TokenAlignment.from_corpus(read_corpus(path))


def test_a_copy_of_a_tag_column_is_not_a_second_column():
    corpus = Corpus.from_sentences([[("a", "DT", "DT"), ("b", "NN", "NN")]])
    assert list(corpus.annotations) == ["universal"]
    assert corpus.no_space_after is None


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ("Number=Sing|NumType=Card|Case=Nom,Acc", "Case=Acc,Nom|Number=Sing|NumType=Card"),
        ("Number[psor]=Plur|Number=Sing", "Number=Sing|Number[psor]=Plur"),
        *((text, None) for text in ["Plur", "A=1|", "A=1|A=2", "A=", "A=1,", "A=1 B=2", ""]),
    ],
)
def test_features_are_sorted_or_refused(features, expected):
    assert normalize_features(features) == expected


def test_span_encoding_equals_string_encoding(execution_mode):
    @given(st.lists(st.text("ab\0é", max_size=3)))
    def check_encoding(strings):
        actual, expected = (
            Column.from_spans(Spans.from_strings(strings)),
            Column.from_strings(strings),
        )
        assert actual.values.to_strings() == expected.values.to_strings()
        assert np.array_equal(actual.ids, expected.ids)

    check_encoding()
