"""Tagging from each format to each other, at any chunk size."""

import gzip
import json
import random
from pathlib import Path

import pytest

import postagger
from postagger import InputError, read_corpus
from postagger.choices import TAGGED_FORMATS, TEXT_FORMATS, UNTAGGED_FORMATS
from postagger.corpus import chunking
from postagger.corpus.formats import FORMATS

SOURCE_FORMATS = (*UNTAGGED_FORMATS, *TAGGED_FORMATS)
TEXT = 'The café\'s open.\r\n\r\nSee http://a.org/b 👍🏽, "Dr. Lee" said\\wrote.\u2028Go!\n'
AWKWARD_SENTENCES = [
    ["#", "and/or", "12 000", "/", "_", "<s>", "a/NN"],
    ["#tag", '"', "\\", "é", "0.1234"],
]
OPTION_SETS = [{}, {"probabilities": True}, {"n_best": 2, "lemmas": True, "features": True}]


def parse_records(output):
    return [json.loads(line) for line in output.splitlines()]


def create_input(convert, format, text):
    return convert(text, "text", format) if format in TAGGED_FORMATS else text


@pytest.mark.parametrize("format", TAGGED_FORMATS)
@pytest.mark.parametrize("probabilities", [False, True])
def test_what_is_written_reads_back(convert, tagger, format, probabilities):
    source = "".join(json.dumps({"tokens": words}) + "\n" for words in AWKWARD_SENTENCES)
    output = convert(source, "jsonl", format, probabilities=probabilities)
    assert read_corpus("output", format).tagged_sentences() == tagger.tag_sents(AWKWARD_SENTENCES)
    assert convert(output, format, format, probabilities=probabilities) == output


@pytest.mark.parametrize("format", TAGGED_FORMATS)
def test_a_no_break_space_at_the_edge_of_a_token_survives(convert, format):
    convert("\u00a0 a\u00a0 b\u00a0c\n", "tokens", format)
    assert read_corpus("output", format).sentences() == [["\u00a0", "a\u00a0", "b c"]]


@pytest.mark.parametrize("format", ["tsv", "vertical", "conllu", "jsonl"])
def test_both_tagsets_read_back_beside_paths(convert, tagger, format):
    convert(TEXT, "text", format, tagset="both", n_best=3)
    corpus = read_corpus("output", format)
    for tagset in ("universal", "fine"):
        assert corpus.tagged_sentences(tagset) == tagger.tag_sents(corpus.sentences(), tagset)


@pytest.mark.parametrize("target", TAGGED_FORMATS)
@pytest.mark.parametrize("source", SOURCE_FORMATS)
def test_chunks_and_threads_change_nothing(convert, source, target):
    content = create_input(convert, source, TEXT * 2)
    for options in OPTION_SETS:
        expected = convert(content, source, target, jobs=1, **options)
        for size, jobs in [(1, 3), (50, 1)]:
            assert (
                convert(content, source, target, chunk_bytes=size, jobs=jobs, **options) == expected
            )


@pytest.mark.parametrize("target", ["slash", "conllu"])
@pytest.mark.parametrize(
    ("source", "unit"),
    [
        ("text", "é word, "),
        ("text", "Dr. Lee left. He’s gone.\n"),
        ("lines", "so. On "),
        ("tokens", "a b\u00a0c "),
        ("slash", "a/X é/Y "),
        ("tsv", "a\tX\né\tY\n"),
        ("vertical", "a\tDT\nb\tSENT\n"),
        ("csv", '1,"a\nb",X\n1,",",Y\n2,c,X\n'),
        ("ptb", "(S (X a)\n(Y é))\n"),
        ("ptb", "[ a/X ]\n./. ''/''\n"),
    ],
)
def test_chunks_change_nothing_where_there_is_no_break(convert, source, unit, target):
    content = "sentence,word,tag\n" * (source == "csv") + unit * 1100
    expected = convert(content, source, target)
    for size in (70, 5000):
        assert convert(content, source, target, chunk_bytes=size) == expected


@pytest.mark.parametrize("source", SOURCE_FORMATS)
def test_corrupt_input_is_tagged_or_refused_in_one_line(convert, source, fuzz_factor):
    generator, clean = random.Random(source), create_input(convert, source, TEXT)
    for _ in range(25 * fuzz_factor):
        characters = list(clean)
        for _ in range(3):
            index = generator.randrange(len(characters))
            characters[index : index + generator.randrange(4)] = generator.choice(
                '\t\n\r /#<-.1_"{\0é'
            )
        target = generator.choice(TAGGED_FORMATS)
        try:
            output = convert("".join(characters), source, target)
        except InputError as error:
            output = str(error)
            assert output.startswith("input, line ")
        else:
            assert convert(output, target, target).split() == output.split()


@pytest.mark.parametrize("target", TAGGED_FORMATS)
@pytest.mark.parametrize("source", SOURCE_FORMATS)
def test_empty_input_gives_empty_output(convert, source, target):
    assert convert("", source, target) == ""
    assert convert("\ufeff \n\n", source, target, probabilities=True, n_best=2).strip() == ""


def test_offsets_index_the_text(convert):
    for sentence in parse_records(convert("\ufeff" + TEXT * 3, "text", "jsonl", chunk_bytes=40)):
        assert sentence["source"] == "input"
        for part in [sentence, *sentence["tokens"]]:
            assert (TEXT * 3)[part["start"] : part["end"]] == part["text"]


def test_another_separator(convert, tagger):
    convert("a_b and/or\n", "tokens", "slash", separator="_")
    expected = tagger.tag_sents([["a_b", "and/or"]])
    assert read_corpus("output", separator="_").tagged_sentences() == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32-be", "utf-8-sig"])
def test_encodings(convert, encoding):
    text = "“Café” isn’t €5."
    output = convert(text.encode(encoding), "text", "jsonl", encoding=encoding, chunk_bytes=3)
    assert output == convert(text, "text", "jsonl")


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("ending", [b"\xe9 more", b"\xe2\x80"])
def test_invalid_bytes(convert, ending, size):
    with pytest.raises(InputError, match=r"input, line 3: .* \(at byte 8\).*`encoding`"):
        convert(b"One\n\ncaf" + ending, "text", "slash", chunk_bytes=size)
    assert not Path("output").exists()


def test_gzip_in_and_out(convert, tagger):
    Path("in.txt.gz").write_bytes(gzip.compress(TEXT.encode()))
    postagger.tag_files(tagger, "in.txt.gz", "out.tsv.gz")
    assert gzip.decompress(Path("out.tsv.gz").read_bytes()).decode() == convert(TEXT, "text", "tsv")


def test_documents_keep_their_identity(convert, tagger):
    Path("mail/old").mkdir(parents=True)
    for name in ("mail/b.txt", "mail/old/a.txt", "mail/.hidden"):
        Path(name).write_text("No full stop")
    postagger.tag_files(tagger, "mail", "all.jsonl")
    sources = [record["source"] for record in parse_records(Path("all.jsonl").read_text())]
    assert sources == ["mail/b.txt", "mail/old/a.txt"]


def test_only_running_text_may_have_no_boundary(convert, monkeypatch):
    monkeypatch.setattr(chunking, "MAX_UNBROKEN_BYTES", 20_000)
    assert len(convert("word " * 9000, "text", "slash", chunk_bytes=1000).split()) == 9000
    with pytest.raises(InputError, match="no jsonl sentence boundary; check `source_format`"):
        convert("word " * 9000, "jsonl", "slash", chunk_bytes=1000)


@pytest.mark.parametrize("format", TAGGED_FORMATS)
def test_a_first_token_that_looks_like_a_bom_reads_back(convert, format):
    convert(" \ufeff, a", "text", format)
    assert read_corpus("output", format).sentences() == [["\ufeff", ",", "a"]]


def test_the_format_table_matches_the_choices():
    assert set(FORMATS) == set(TEXT_FORMATS)
    assert {name for name, format in FORMATS.items() if format.serialize} == set(TAGGED_FORMATS)


@pytest.mark.parametrize("format", TAGGED_FORMATS)
@pytest.mark.parametrize("probabilities", [False, True])
@pytest.mark.parametrize("lemmas", [False, True])
def test_lemmas_and_features_read_back(convert, tagger, format, lemmas, probabilities):
    text = "The boats and/or ferries went to the harbour & back / again. Il parle du port."
    convert(text, "text", format, lemmas=lemmas, features=True, probabilities=probabilities)
    corpus = read_corpus("output", format)
    expected = tagger.annotate(corpus.tokens(), lemmas=lemmas, features=True).annotations
    assert "and/or" in corpus.words or "/" in corpus.words
    assert corpus.annotations.keys() - {"fine"} == expected.keys() - {"fine"}
    for name, column in corpus.annotations.items():
        assert column.to_strings() == expected[name].to_strings()


@pytest.mark.parametrize("size", [1, 300, 1 << 16])
@pytest.mark.parametrize("source", ["lines", "tokens"])
def test_slash_has_one_line_for_each_input_line(convert, source, size):
    lines = ["", "a cat", " ", "", "dog " * 1100, "a\u2028b\fc\x85d\re", "", "last"]
    output = convert("\n".join(lines), source, "slash", chunk_bytes=size)
    assert [line.count("/") for line in output.split("\n")[:6]] == [
        0,
        2,
        0,
        0,
        1100,
        5 if source == "lines" else 2,
    ]
    assert output.count("\n") == len(lines)
    assert convert(output, "slash", "slash", chunk_bytes=size) == output


@pytest.mark.parametrize("format", ["tsv", "vertical", "conllu", "jsonl"])
def test_retagging_replaces_earlier_probabilities_and_paths(convert, format):
    plain = convert(TEXT, "text", format)
    detailed = convert(TEXT, "text", format, probabilities=True, n_best=3)
    assert convert(detailed, format, format) == plain
    assert convert(detailed, format, format, probabilities=True, n_best=3) == detailed


@pytest.mark.parametrize("format", TAGGED_FORMATS)
def test_a_word_hyphenated_at_a_line_end_stays_on_one_line(convert, format):
    convert("Go care-\n  fully.", "text", format)
    expected = "care-\n  fully" if format == "jsonl" else "carefully"
    assert read_corpus("output", format).sentences() == [["Go", expected, "."]]


def test_n_best_paths_match_the_tagger(convert, tagger):
    sentences = [["The", "boats", "sail"], ["Go"]]
    source = "".join(" ".join(words) + "\n" for words in sentences)
    records = parse_records(convert(source, "tokens", "jsonl", n_best=3))
    blocks = convert(source, "tokens", "slash", n_best=3).split("\n\n")
    for words, record, block in zip(sentences, records, blocks[:-1], strict=True):
        [paths] = tagger.n_best([words], 3)
        expected = [(float(f"{path.probability:.4g}"), list(path.tags)) for path in paths]
        assert [(path["probability"], path["tags"]) for path in record["paths"]] == expected
        assert block.split("\n") == [
            f"{probability:.4g}\t" + " ".join(map("/".join, zip(words, tags, strict=True)))
            for probability, tags in expected
        ]
