"""Writing and retagging CoNLL-U."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import postagger
from postagger.text import Tokens, encode
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.spans import Spans
from postagger.text.tokenizer import Segmentation

TEXT = "The cafe\u0301's open. She didn't,\nwould you?\r\n\r\nGo care-\nfully<br />to 12\u00a0000"


def remove_tags(conllu):
    rows = [line.split("\t") for line in conllu.split("\n")]
    return [row[:3] + row[5:] if row[0].isdigit() else row for row in rows]


@pytest.mark.parametrize("options", [{}, {"probabilities": True, "n_best": 2}])
def test_output_is_valid_at_level_2_apart_from_the_tree(tagger, tmp_path, monkeypatch, options):
    pytest.importorskip("udtools")
    monkeypatch.chdir(tmp_path)
    Path("in/a").mkdir(parents=True)
    for name in ("in/a/b.txt", "in/a_b.txt", "in/a b.txt"):
        Path(name).write_text(TEXT, "utf-8")
    Path("in/c.jsonl").write_text('{"tokens": ["A", " b\\t c"]}\n{"tokens": ["Go"]}\n')
    Path("in/d.vrt").write_text("<doc>\n<p>\n<s>\nGo\n<g/>\n!\n</s>\n</p>\n</doc>\n")
    postagger.tag_files(tagger, "in", "out.conllu", **options)
    rows = [line.split("\t") for line in Path("out.conllu").read_text("utf-8").split("\n")]
    for row in rows:
        if row[0].isdigit():
            row[6:8] = ("0", "root") if row[0] == "1" else ("1", "dep")
    Path("tree.conllu").write_text("\n".join(map("\t".join, rows)), "utf-8")
    command = [Path(sys.executable).with_name("udvalidate"), "--lang", "en", "--level", "2"]
    result = subprocess.run([*command, "tree.conllu"], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("size", [1, 1000])
def test_ranges_and_paragraphs_from_text(convert, size):
    conllu = pytest.importorskip("conllu")
    sentences = conllu.parse(convert(TEXT, "text", "conllu", chunk_bytes=size))
    assert sentences[0].metadata["newdoc id"] == "input"
    assert ["newpar" in sentence.metadata for sentence in sentences[:3]] == [True, False, True]
    assert sentences[0].metadata["text"] == "The café's open."
    assert [(token["id"], token["form"], token["misc"]) for token in sentences[1][1:4]] == [
        ((2, "-", 3), "didn't", {"SpaceAfter": "No"}),
        (2, "did", None),
        (3, "n't", None),
    ]


@dataclass(frozen=True)
class FrenchTokenizer(RuleTokenizer):
    """Segments only the text `né du.`, in which `du` is `de le`."""

    def segment(self, data, **_):
        source = Spans(data, np.array([0, 4, 4, 6]), np.array([3, 6, 6, 7]))
        starts, ends = np.array([0, 7, 9, 6]), np.array([3, 9, 11, 7])
        words = Tokens(encode("né du.dele"), starts, ends, np.array([0, 4]))
        return Segmentation(words, source, np.array([[1, 3]]))


def test_a_multiword_token_in_every_format(convert, tagger):
    french = postagger.Tagger(replace(tagger.model, tokenizer=FrenchTokenizer()))
    conllu = convert("né du.", "text", "conllu", french)
    assert "# text = né du.\n" in conllu
    assert "2-3\tdu\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n2\tde\t" in conllu
    for jsonl in convert("né du.", "text", "jsonl", french), convert(conllu, "conllu", "jsonl"):
        record = json.loads(jsonl)
        assert record["text"] == "né du."
        spans = [(token["text"], token["start"], token["end"]) for token in record["tokens"]]
        assert spans == [("né", 0, 2), ("de", 3, 5), ("le", 3, 5), (".", 5, 6)]
        assert convert(jsonl, "jsonl", "conllu").split("# text")[1] == conllu.split("# text")[1]
    vertical = convert("né du.", "text", "vertical", french)
    assert [line.split("\t")[0] for line in vertical.splitlines()[2:-1]] == [
        "de",
        "le",
        "<g/>",
        ".",
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_everything_but_the_tags_passes_through(convert, line_end):
    rows = ["# any note", "1-2\tdon't\t_\t_\t_", "1\tdo\tdo\t_\t_", "2\tn't\tnot\tX\tY"]
    rows += ["2.1\tgo\tgo\tVERB\tVB", "3\t12 000\t_\t_\t_"]
    lines = [row if row[0] == "#" else row + "\tA=b\t0\troot\t_\tGloss=x y" for row in rows]
    source = line_end.join([*lines, "", "", "# the end"])
    output = convert(source, "conllu", "conllu")
    assert remove_tags(output) == remove_tags(source)
    assert "\tX\tY" not in output


def test_a_treebank_passes_through(convert, data):
    source = (data / "ud" / "en_ewt-ud-dev.conllu").read_text("utf-8")
    assert remove_tags(convert(source, "conllu", "conllu")) == remove_tags(source)


@pytest.mark.parametrize("format", ["conllu", "tsv"])
def test_lemmas_and_features_are_replaced_only_on_request(convert, format):
    source = "1\tboats\tgold\t_\t_\tGold=Yes\t0\troot\t_\t_\n\n"
    assert convert(source, format, "conllu") == source.replace("gold\t_\t_", "gold\tNOUN\tNNS")
    assert "\tboat\tNOUN\tNNS\tGold=Yes\t" in convert(source, format, "conllu", lemmas=True)
    assert "\tgold\tNOUN\tNNS\tNumber=Plur\t" in convert(source, format, "conllu", features=True)


def test_paths_precede_an_empty_node_and_misc_keys_match_whole(convert):
    source = "0.1\tx" + "\t_" * 8 + "\n1\tboats" + "\t_" * 7 + "\tTagProb=0.5|MyTagProb=1\n\n"
    lines = convert(source, "conllu", "conllu", n_best=1).splitlines()
    assert lines[0].startswith("# path_1 = ")
    assert lines[2].endswith("\t_\tMyTagProb=1")


def test_conllu_plus_is_retagged_in_its_own_columns(convert):
    source = "# global.columns = ID FORM XPOS PARSEME:MWE UPOS\n1\tboats\t{}\t*\t{}\n\n"
    assert convert(source.format("_", "_"), "conllu", "conllu") == source.format("NNS", "NOUN")
