import gzip
from pathlib import Path

import pytest

import postagger
from postagger import InputError, read_corpus

SAMPLES = Path(__file__).parents[2] / "corpora" / "samples"
HEADERS = {
    "slash": "word/tag\n",
    "tsv": "word\tupos\txpos\n",
    "conllu": "ID\tFORM\tLEMMA\tUPOS\tXPOS\tFEATS\tHEAD\tDEPREL\tDEPS\tMISC\n",
}
VARIANTS = {
    "bom": lambda text, _: "\ufeff" + text,
    "crlf": lambda text, _: text.replace("\n", "\r\n"),
    "cr": lambda text, _: text.replace("\n", "\r"),
    "blank lines": lambda text, _: "\n\n" + text.replace("\n\n", "\n\n \n\n") + "\n\n",
    "trailing spaces": lambda text, _: text.replace("\n", " \t \n"),
    "header": lambda text, format: HEADERS[format] + text,
    "no last newline": lambda text, _: text.rstrip("\n"),
}


def read_both_tagsets(path, **options):
    corpus = read_corpus(path, **options)
    return corpus.tagged_sentences("universal"), corpus.tagged_sentences("fine")


@pytest.mark.parametrize("format", HEADERS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_one(format, variant, tmp_path):
    clean = SAMPLES / f"harbour.{format}"
    path = tmp_path / clean.name
    path.write_bytes(VARIANTS[variant](clean.read_text("utf-8"), format).encode())
    assert read_both_tagsets(path) == read_both_tagsets(clean)


@pytest.mark.parametrize("format", HEADERS)
def test_a_variant_trains_the_same_model(format, tmp_path):
    clean = SAMPLES / f"harbour.{format}"
    text = clean.read_text("utf-8")
    for variant in ["header", "blank lines", "trailing spaces", "no last newline", "crlf", "bom"]:
        text = VARIANTS[variant](text, format)
    (path := tmp_path / clean.name).write_bytes(text.encode())
    models = [postagger.train(read_corpus(path)).to_bytes() for path in (clean, path)]
    assert models[0] == models[1]


def test_a_directory_with_gzip_another_encoding_and_skipped_files(tmp_path, caplog):
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress("café\tN\n".encode("utf-16")))
    (tmp_path / "b.slash").write_text("and/or/C\n", "utf-16")
    (tmp_path / "README.md").write_text("About this corpus")
    (tmp_path / "c.txt").write_text("Raw text")
    corpus = read_corpus(tmp_path, encoding="utf-16")
    assert corpus.tagged_sentences() == [[("café", "N")], [("and/or", "C")]]
    assert "README.md" in caplog.text
    assert "c.txt" in caplog.text


def test_spaces_around_a_tag_in_json_are_dropped(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"tokens": [{"text": "a", "fine": " DT "}]}')
    assert read_both_tagsets(path) == ([[("a", "DT")]], [[("a", "DT")]])


def test_conllu_ranges_empty_nodes_and_a_missing_tag_column(tmp_path):
    rows = [("1-2", "del", "_"), ("1", "de", "ADP"), ("2", "el", "DET"), ("2.1", "x", "X")]
    rows += [("3", "12 000", "NUM"), ("4", "#", "SYM"), ("5", "_", "SYM")]
    path = tmp_path / "a.conllu"
    path.write_text("".join(f"{n}\t{form}\t_\t{tag}" + "\t_" * 6 + "\n" for n, form, tag in rows))
    expected = [[(form, tag) for n, form, tag in rows if n.isdigit()]]
    assert read_both_tagsets(path) == (expected, expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.slash", "a/D\n\nb/N c\n", "a.slash, line 3: 'c' is not word/TAG"),
        ("a.slash", "a/D\nb/\n", "line 2"),
        ("a.tsv", "a\tD\nb\tN\nc\n", "a.tsv, line 3: expected the 2 columns form,universal"),
        ("a.conllu", "# note\n1\ta\tD\n", "a.conllu, line 2: a CoNLL-U line"),
        ("a.conllu", "1\ta" + "\t_" * 8, "line 1: this word has no tag"),
        ("a.jsonl", '\n{"tokens": ["a"]}', "line 2: a token has no tag"),
        ("a.jsonl", '{"tokens": [', "line 1: this is not a whole JSON object"),
        ("a.conllu", "\n1\ta\t_\tX\t_\tPlur" + "\t_" * 4, "line 2: malformed features 'Plur'"),
        ("a.conllu", "1-3\tab" + "\t_" * 8 + "\n1\ta\t_\tX" + "\t_" * 6, "line 1: the range '1-3'"),
        ("a.jsonl", '{"tokens": ["a", "b"], "pos_tags": ["X"]}', "line 1: .* differ in length"),
        ("a.mrg", "(S (X a))\n(S (X b)\n", "line 2: this tree's parentheses are unbalanced"),
        ("a.mrg", "(S (X a))\n(S (NP the dog))\n", "line 2: 'dog' is not in a leaf"),
        ("a.txt", "Plain text\n", "line 1: .* pass `format` or `separator`"),
        ("a.tokens", "a b", "has no tags"),
        ("a.tsv", "\n \n", "no tagged sentences"),
        ("a.tsv.gz", "a\tD\n", "corrupt gzip"),
    ],
)
def test_a_malformed_corpus(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path / name)


def test_a_named_format_applies_to_every_file_of_a_directory(tmp_path):
    (tmp_path / "a.pos").write_text("a/D\n")
    (tmp_path / "b.txt").write_text("b/N\n")
    corpus = read_corpus(tmp_path, "slash")
    assert corpus.sentences() == [["a"], ["b"]]
    assert corpus.document_starts.tolist() == [0, 1, 2]


PENN_FILES = {
    "a.mrg": """*x* A notice (with parentheses *x*
( (S (NP-SBJ (-NONE- *) (-LRB- -LRB-) (CD 1\\/2) (-RRB- -RRB-))
(VP (VBD left) ) (. .) ('' '') ))
(ROOT (UH Hi))""",
    "a.pos": """(/(
[ 1\\/2/CD ]

)/) left/VBD|VBN ./.
''/''
======================================
[ Hi/UH ]""",
}


@pytest.mark.parametrize("name", PENN_FILES)
@pytest.mark.parametrize("format", [None, "ptb"])
def test_penn_treebank_files(name, format, tmp_path, execution_mode):
    (path := tmp_path / name).write_text(PENN_FILES[name])
    corpus = read_corpus(path, format)
    assert corpus.sentences() == [["(", "1/2", ")", "left", ".", "''"], ["Hi"]]
    assert [tag for _, tag in corpus.tagged_sentences()[0]][3:] == ["VBD", ".", "''"]
