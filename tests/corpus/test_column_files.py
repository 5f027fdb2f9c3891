"""Files with one word per row: TSV, vertical, CSV and the CoNLL shared tasks' formats."""

import random
import re
from contextlib import suppress

import pytest

from postagger import InputError, read_corpus
from postagger.choices import TAGGED_FORMATS
from postagger.corpus.formats import detect_format
from postagger.corpus.token_alignment import TokenAlignment
from postagger.runtime import jit

SENTENCES = [
    [("The", "DT", "the"), ("baker", "NN", "baker"), (",", ",", ","), ("sold", "VBD", "sell"),
     (".", ".", ".")],
    [("Loaves", "NNS", "loaf"), ("cooled", "VBD", "cool"), (".", ".", ".")],
]  # fmt: skip
TAGGED = [[token[:2] for token in sentence] for sentence in SENTENCES]
LEMMAS = [token[2] for sentence in SENTENCES for token in sentence]


def format_rows(row, head="", end="\n"):
    return head + "".join(
        "".join(
            row.format(i=i, s=s, w=w, t=t, lemma=lemma, first="" if i > 1 else f"Sentence: {s}")
            + "\n"
            for i, (w, t, lemma) in enumerate(sentence, 1)
        )
        + end
        for s, sentence in enumerate(SENTENCES, 1)
    )


FILES = {
    "CoNLL-2000.conll": format_rows("{w} {t} B-NP"),
    "CoNLL-2003.conll": format_rows("{w} {t} I-NP O", "-DOCSTART- -X- -X- O\n\n"),
    "CoNLL-X.conll": format_rows("{i}\t{w}\t{lemma}\t{t}\t{t}\tsg|nom\t0\tROOT\t_\t_"),
    "CoNLL-X with spaces.conll": format_rows("{i} {w} {lemma} {t} {t} _ 0 dep _ _"),
    "plus.conllup": format_rows(
        "{i}\t{t}\t{w}\t{lemma}\t*", "# global.columns = ID XPOS FORM LEMMA PARSEME:MWE\n"
    ),
    "course.pos": format_rows("{w}\t{t}"),
    "aligned.tsv": format_rows("{w}\t\t{t}"),
    "commas.tsv": format_rows("{w},{t}"),
    "semicolons.tsv": format_rows("{w}; {t}; {lemma}"),
    "quoted.tsv": format_rows('"{w}"\t"{t}"'),
    "indexed.tsv": format_rows("{i}\t{w}\t{t}", "# a comment\n"),
    "indexed without blank lines.tsv": format_rows("{i}\t{w}\t{t}", end=""),
    "numbered sentences.tsv": format_rows("{s}\t{i}\t{w}\t{t}", end=""),
    "header.tsv": format_rows("{lemma}\t{t}\t{w}", "My corpus\n\nLemma\tPOS\tToken\n"),
    "unknown header.tsv": format_rows("{w}\t{t}", "Word\tCategory\n"),
    "empty cells.tsv": format_rows("{first}\t{w}\t{t}", "sentence\tword\ttag\n", ""),
    "TreeTagger.vrt": format_rows("{w}\t{t}\t{lemma}", end=""),
    "CWB.vrt": format_rows("{w}\t{t}\t{lemma}", '<text id="a">\n<s>\n', "</s>\n<s>\n"),
    "Kaggle.csv": format_rows('{first},"{w}","{t}",O', "Sentence #,Word,POS,Tag\n", ""),
    "spreadsheet.csv": format_rows(
        "{s};{w};{t};", "sep=;\nTitle;;;\nsent_id;form;xpos;note\n", ";;;\n"
    ),
    "no header.csv": format_rows('{s},"{w}","{t}"', end=""),
    "a title with headings in it.tsv": format_rows(
        "{w}\t{t}", "Each word and its tag\nword\ttag\n"
    ),
}


@pytest.fixture
def read(tmp_path):
    def read_content(name, content, **options):
        (tmp_path / name).write_text(content, "utf-8", newline="")
        return read_corpus(tmp_path / name, **options)

    return read_content


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_layout_is_read_without_options(read, name, line_end, execution_mode):
    corpus = read(name, FILES[name].replace("\n", line_end))
    assert corpus.tagged_sentences("universal") == corpus.tagged_sentences("fine") == TAGGED
    assert ("lemma" in corpus.annotations) == ("loaf" in FILES[name])
    if "lemma" in corpus.annotations:
        assert corpus.annotations["lemma"].to_strings() == LEMMAS


@pytest.mark.parametrize("name", FILES)
def test_each_layout_is_tagged_without_options(convert, name):
    format = {"conllup": "conllu", "pos": "slash", "vrt": "vertical", "csv": "csv"}
    convert(FILES[name], format.get(name.rpartition(".")[2], "tsv"), "jsonl")
    assert read_corpus("output", "jsonl").sentences() == [[w for w, _ in s] for s in TAGGED]


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ("{w}\t{t}\t{i}", "form,universal,_"),
        ("{t}\t{w}", "universal,form"),
        ("{w}\t{t}\tnsubj", "form,universal,_"),
        ("{w}\t{t}\tO\t{i}", "form,universal,_,_"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_value_that_reads_it(read, row, columns):
    with pytest.raises(InputError, match=f"line 1: .*The.*pass `columns='{columns}'`"):
        read("a.tsv", format_rows(row))
    assert read("a.tsv", format_rows(row), columns=columns).tagged_sentences() == TAGGED


def test_columns_override_a_header_and_keep_its_sentence_numbers(read):
    corpus = read("a.csv", FILES["Kaggle.csv"], columns=["_", "form", "fine", "universal"])
    assert corpus.tagged_sentences("fine") == TAGGED
    assert corpus.labels[0] == ("O", "DT")


@pytest.mark.parametrize(
    ("name", "content", "columns", "message"),
    [
        ("a.tsv", "a\tD\n", "word,tag", "`columns` may name form, .* not 'word'"),
        ("a.tsv", "a\tD\n", "form,form", "names form twice"),
        ("a.tsv", "a\tD\n", "form,_", "must name a tag column"),
        (
            "a.tsv",
            "a\tD\n",
            "form,fine,lemma",
            "line 1: `columns` names 3 columns, but rows have 2",
        ),
        ("a.tsv", "a\nb\n", None, "line 1: no column holds tags"),
        ("a.tsv", format_rows("{w}\t{t}", "Wort\tWortart\n"), None, "line 1: .* title or a header"),
        ("a.tsv", format_rows("{w}\t{t}", "My corpus\n"), None, "line 1: .* title or a header"),
        ("a.csv", "word,tag\n", None, "has no tagged sentences"),
        ("a.csv", "word,tag\na,D\nb,\n", None, "line 3: this row has no tag"),
        ("a.csv", "word,tag\na,D\nb,N,X\n", None, "line 3: expected the 2 columns"),
    ],
)
def test_invalid_columns(read, name, content, columns, message):
    with pytest.raises(InputError, match=message):
        read(name, content, columns=columns)


@pytest.mark.parametrize(
    "content",
    [
        'id,text,stars\n1,"Good, but late",4\n2,It broke on day one,1\n',
        "text,label\nA fine little film,pos\nNot worth the time,neg\n",
        "id,body\n1,Great\n2,Poor\n",
    ],
)
def test_a_table_of_texts_lists_its_columns(convert, content):
    names = content.partition("\n")[0].replace(",", ", ")
    with pytest.raises(InputError, match=f"{names}; pass `field`"):
        convert(content, "csv", "slash")


def test_our_own_csv_reads_back(convert):
    pytest.importorskip("pyarrow")
    sentences = [["=SUM(A1)", '"', ",", "-3", "'@x"], ["'", "a,b"]]
    convert("\n".join(map(" ".join, sentences)), "tokens", "csv", probabilities=True)
    assert read_corpus("output", "csv").sentences() == sentences


def test_treetagger_sentences_and_unknown_lemmas(read):
    corpus = read(
        "a.vrt", "Dogs\tNNS\tdog\n!\tSENT\t!\n''\t''\t''\nZorb\tNP\t<unknown>\nran\tVVD\trun\n"
    )
    assert corpus.sentences() == [["Dogs", "!", "''"], ["Zorb", "ran"]]
    assert corpus.annotations["lemma"].to_strings() == ["dog", "!", "''", "_", "run"]


VERTICAL = """\
<doc id="a &amp; b">
<p>
<s>
Jo&apos;s
<p-name>
&lt;
<g/>
&amp;lt;
</s>
</p>
<p>
<s>
<unk>
</s>
</p>
</doc>
"""


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("format", ["tsv", "vertical"])
def test_vertical_markup_and_entities(convert, format, size):
    output = convert(VERTICAL, format, format, chunk_bytes=size)
    assert re.sub(r"\t.*", "", output) == VERTICAL
    corpus = read_corpus("output", format)
    assert corpus.sentences() == [["Jo's", "<", "&lt;"], ["<unk>"]]
    assert corpus.paragraph_starts.tolist() == [0, 1, 2]
    output = convert(VERTICAL, format, "conllu", chunk_bytes=size)
    assert output.startswith("# newdoc id = a & b\n# newpar\n")
    assert "# text = Jo's <&lt;\n" in output


def test_vertical_output_from_text(convert):
    output = convert('A & "b".', "text", "vertical")
    assert re.sub(r"\t.*", "", output).split() == (
        ["<s>", "A", "&amp;", "&quot;", "<g/>", "b", "<g/>", "&quot;", "<g/>", ".", "</s>"]
    )


def test_a_word_in_angle_brackets_is_not_markup_in_a_word_list(convert):
    convert("the\n<name>\nNew York\n&amp;\n", "tsv", "slash")
    assert read_corpus("output").sentences() == [["the", "<name>", "New York", "&amp;"]]


CORRUPTIBLE_FILES = FILES | {
    "markup.vrt": VERTICAL,
    "trees.mrg": "( (S (NP (DT The) (-NONE- *))\n(. .)) )\n(X (UH Hi))\n",
    "chunks.pos": "=====\n[ The/DT baker/NN ]\n./.\n''/''\n",
    "lemmas.slash": "Dogs/N/dog/A=b and/or/C/and/or/_\nbark/V/bark/_\n",
    "ranges.conllu": "# text = du\n1-2\tdu"
    + "\t_" * 8
    + "\n"
    + "1\tde\tde\tX\t_\tA=b\t_\t_\t_\t_\n"
    + "2\tle\tle\tX\t_\t_\t_\t_\t_\t_\n",
    "nested.jsonl": '{"id":1,"sentences":[{"text":"du","tokens":['
    '{"text":"de","start":0,"end":2,"fine":"X"},'
    '{"text":"l\\u00e9","start":0,"end":2,"fine":"Y"}],"paths":[]}]}\n{"tokens":["a"],"pos":["X"]}\n',
}


@pytest.mark.parametrize("name", CORRUPTIBLE_FILES)
def test_a_corrupt_file_is_read_or_refused(name, read, convert, monkeypatch, fuzz_factor):
    """Interpreted kernels check every index."""
    monkeypatch.setattr(jit, "interpreter_budget_us", float("inf"))
    generator, format = random.Random(name), detect_format(name).name
    for _ in range(6 * fuzz_factor):
        characters = list(CORRUPTIBLE_FILES[name])
        for _ in range(generator.randint(1, 4)):
            index = generator.randrange(len(characters) + 1)
            length = generator.choice([0, 1, 1, 3, 12, 200])
            characters[index : index + length] = generator.choice('\t\n\r /#<>-.1_"{[(),;é\\')
        with suppress(InputError):
            TokenAlignment.from_corpus(read(name, "".join(characters)))
        with suppress(InputError):
            target, size = generator.choice(TAGGED_FORMATS), generator.choice([9, 1000])
            convert("".join(characters), format, target, chunk_bytes=size)
