"""JSON Lines: the scanner, retagging, and one field of running text."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postagger import InputError, read_corpus
from postagger.choices import TAGGED_FORMATS
from postagger.corpus.formats import FORMATS, json_field
from postagger.corpus.formats.json_scanner import JsonTable
from postagger.corpus.sentence_batch import Chunk
from postagger.text import encode

TEXT = 'The café\'s open.\r\n\r\nSee "Dr. Lee"\\Jo.\u2028Go!\n'
KEYS = st.text('a"\\é{,\n', max_size=3)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | KEYS,
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, max_size=3),
    max_leaves=6,
)


def parse_records(output):
    return [json.loads(line) for line in output.splitlines()]


def scan(text):
    return JsonTable(Chunk("input", encode(text), FORMATS["jsonl"]))


def test_the_scanner_agrees_with_the_json_module(execution_mode):
    @settings(max_examples=60)
    @given(st.dictionaries(KEYS, VALUES, max_size=4), st.booleans(), st.integers(0, 200))
    def check_record(record, ensure_ascii, index):
        text = json.dumps(record, ensure_ascii=ensure_ascii)
        table = scan(text)
        for key, value in record.items():
            [node] = table.find_members(table.records, key)
            assert json.loads(table.data[table.starts[node] : table.ends[node]].tobytes()) == value
        with pytest.raises(InputError):
            scan(text[: 1 + index % (len(text) - 1)])

    check_record()


@pytest.mark.parametrize(
    "line",
    ["[]", "1", "{}{}", "{},", '{"a"}', '{"a":}', '{"a":1,}', '{"a":[1,]}', '{"a":[1}}', "{1:2}",
     '{"a":1 2}', '{"a":"\\x"}', '{"a":"\\u12"}', '{"a":"\t"}', '{"a":\n1}', "{'a':1}", "{" * 9],
)  # fmt: skip
def test_a_malformed_record_is_named_by_line(line, execution_mode):
    with pytest.raises(InputError, match="input, line 2: this is not a whole JSON object"):
        scan("{}\n" + line)


def test_retagging_keeps_every_record_key_and_number(convert):
    source = [
        '{"n": 1e400, "x": 0.12345678901234567890123, "tokens": [], "paths": ["a/b"]}',
        '{"paths": ["a/b"], "tokens": [{"fine": "X", "ner": [1.50], "text": "boats", '
        '"probability": 7}]}',
        '{"tokens": ["The", "boats"], "ner_tags": [0, 1]}',
    ]
    assert convert("\r\n\r\n".join(source), "jsonl", "jsonl").splitlines() == [
        source[0],
        '{"paths": ["a/b"], "tokens": [{ "ner": [1.50], "text": "boats", "probability": 7'
        ',"start":0,"end":5,"universal":"NOUN","fine":"NNS"}]}',
        '{"tokens": [{"text":"The","start":0,"end":3,"universal":"DET","fine":"DT"}, '
        '{"text":"boats","start":4,"end":9,"universal":"NOUN","fine":"NNS"}], "ner_tags": [0, 1]}',
    ]
    assert convert("\n".join(source), "jsonl", "slash") == "\nboats/NOUN\nThe/DET boats/NOUN\n"
    with pytest.raises(InputError, match=r'line 2: .* would overwrite the key "paths"'):
        convert("\n".join(source), "jsonl", "jsonl", n_best=2)


def test_parallel_lists(tmp_path):
    record = {
        "tokens": ["é", "b"],
        "pos_tags": [3, 12],
        "xpos": ["DT", "NN"],
        "lemmas": ["e", None],
    }
    (path := tmp_path / "a.jsonl").write_text(json.dumps(record | {"ner_tags": ["O", "O"]}))
    corpus = read_corpus(path)
    assert corpus.tagged_sentences() == [[("é", "3"), ("b", "12")]]
    assert corpus.tagged_sentences("fine") == [[("é", "DT"), ("b", "NN")]]
    assert corpus.annotations["lemma"].to_strings() == ["e", "_"]


@pytest.mark.parametrize("size", [1, 1000])
def test_a_field_is_tagged_in_place(convert, size):
    records = [{"id": 1.50, "bödy": TEXT}, {"bödy": None}, {"bödy": ""}, {"bödy": "Half \ud83d"}]
    output = convert(
        "\n".join(map(json.dumps, records)), None, None, field="bödy", chunk_bytes=size
    )
    tagged = parse_records(output)
    sentences = [record.pop("sentences") for record in tagged]
    assert tagged == records
    assert list(map(len, sentences)) == [3, 0, 0, 1]
    for record, group in zip(records, sentences, strict=True):
        for token in (token for sentence in group for token in sentence["tokens"]):
            assert record["bödy"][token["start"] : token["end"]] == token["text"]
    assert convert(output, "jsonl", "jsonl") == output
    assert convert(output, "jsonl", "jsonl", field="bödy") == output


def test_other_formats_keep_records_apart(convert):
    source = '{"id": "a<b", "body": "Go. Stop."}\n{"body": null}\n{"body": "\\ud83d"}\n'
    slash, tsv, conllu = (
        convert(source, None, to, field="body") for to in ("slash", "tsv", "conllu")
    )
    assert re.sub(r"/\S+", "", slash) == "Go .\nStop .\n\n\n\\ud83d\n\n"
    assert re.findall("<.*", tsv) == ['<doc id="a&lt;b">', "</doc>", '<doc id="input:3">', "</doc>"]
    assert re.findall("# newdoc.*", conllu) == ["# newdoc id = a<b", "# newdoc id = input:3"]
    assert convert(convert(source, None, None, field="body"), "jsonl", "tsv") == tsv


@pytest.mark.parametrize("target", TAGGED_FORMATS)
def test_a_large_record_is_streamed_with_the_same_output(convert, target, monkeypatch):
    bodies = ["Go.", " \n\n" * 40 + TEXT * 4 + "So. " * 400, " " * 200, None, "\ufeff" + TEXT * 3]
    source = "".join(json.dumps({"body": body, "n": 1}) + "\n" for body in bodies)
    expected = convert(source, None, target, field="body")
    monkeypatch.setattr(json_field, "_MIN_LARGE_RECORD_BYTES", 100)
    for size in (50, 10_000):
        assert convert(source, None, target, field="body", chunk_bytes=size) == expected


@pytest.mark.parametrize(
    ("record", "field", "message"),
    [
        ({"text": "a"}, "body", "`field` may be one of: text"),
        ({"text": "a"}, None, "pass `field` to name its text"),
        ({"text": "a", "sentences": 1}, "text", "would overwrite"),
        ({"text": "a", "sentences": ["a"]}, "text", "would overwrite"),
        ({"tokens": [{"text": " "}]}, None, 'a token has no "text"'),
        ({"tokens": [1]}, None, 'a token has no "text"'),
    ],
)
def test_an_invalid_record(convert, record, field, message):
    with pytest.raises(InputError, match=f"input, line 1: .*{message}"):
        convert(json.dumps(record), "jsonl", "jsonl", field=field)
