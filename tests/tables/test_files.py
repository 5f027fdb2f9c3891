"""`tag --field`: from CSV, Parquet and JSON Lines records to tables."""

import csv
import datetime
import gzip
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import postagger
from postagger.corpus.formats.formula_escaping import escape_formula, unescape_formula

pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

TEXTS = ['The dogs, "ran".\nGo!', "", None, "Café dogs"]
RECORDS = [{"id": f"0{index}", "body": text} for index, text in enumerate(TEXTS)]
CSV = 'id,body\n00,"The dogs, ""ran"".\nGo!"\n01,""\n02,\n03,Café dogs\n'


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_records(name, records):
    if name.endswith(".parquet"):
        parquet.write_table(pa.Table.from_pylist(records), name, row_group_size=3)
    elif name.endswith(".jsonl"):
        Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, records[0])
            writer.writeheader()
            writer.writerows(records)


def tag_into_table(tagger, inputs, field="body", **options):
    postagger.tag_files(tagger, inputs, "out.parquet", field=field, **options)
    return parquet.read_table("out.parquet")


def read_csv_rows(name):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["in.csv", "in.parquet", "in.jsonl"])
def test_every_source_gives_the_rows_of_tag_texts(tagger, name):
    write_records(name, RECORDS)
    options = {"lemmas": True, "features": True}
    table = tag_into_table(tagger, name, keep=["id"], **options)
    assert table.drop_columns("id") == tagger.tag_texts(TEXTS, **options)
    assert table["id"].to_pylist() == ["00"] * 9 + ["03"] * 2
    postagger.tag_files(tagger, name, "out.csv", field="body", keep="id", **options)
    expected = [{key: str(value) for key, value in row.items()} for row in table.to_pylist()]
    assert read_csv_rows("out.csv") == expected


@pytest.mark.parametrize("name", ["in.csv", "in.parquet", "in.jsonl"])
def test_chunks_threads_and_long_cells_do_not_change_the_output(tagger, name, monkeypatch):
    monkeypatch.setattr("postagger.tables.output._ROW_GROUP_ROWS", 1000)
    texts = [*TEXTS * 20, "\ufeff" + "The café ran. Go!\n\n" * 200, *TEXTS, "The dogs ran. " * 300]
    write_records(name, [{"id": str(index), "body": text} for index, text in enumerate(texts)])
    table = tag_into_table(tagger, name, keep="id", jobs=3, chunk_bytes=100)
    assert table.drop_columns("id") == tagger.tag_texts(texts)
    assert table["id"].cast(pa.int64()) == table["document_index"]
    content = Path("out.parquet").read_bytes()
    tag_into_table(tagger, name, keep="id", jobs=1)
    assert Path("out.parquet").read_bytes() == content


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CSV,
        "Reviews of 2024\n\n" + CSV,
        "Body,\n,\n" + CSV,
        "Exported by us, in May\n" + CSV.replace("\n0", "\nx,0").replace("id,", "n,id,"),
        CSV.replace("\n0", "\r\n\r\n0") + " \n\n",
        CSV.replace("\n0", "\r0").rstrip(),
        CSV.replace("id,body", " ID ,Body "),
        CSV.replace("id,body", "id,body,,"),
        'id, body\n00, "The dogs, ""ran"".\nGo!"\n01, \n02,\n03, Café dogs\n',
        'sep=;\nid;body\n00;"The dogs, ""ran"".\nGo!"\n01;\n02;\n03;Café dogs\n',
        'id\tbody\n00\t"The dogs, ""ran"".\nGo!"\n01\t\n02\t\n03\tCafé dogs\n',
        'body\n"The dogs, ""ran"".\nGo!"\n\n""\nCafé dogs\n',
    ],
)
def test_csv_as_people_save_it(tagger, content):
    Path("in.csv").write_bytes(content.encode())
    assert tag_into_table(tagger, "in.csv") == tagger.tag_texts(TEXTS)


def test_compression_encoding_and_a_cell_over_the_default_limit(tagger):
    text, limit = "é" * 200_000, csv.field_size_limit()
    Path("in.csv.gz").write_bytes(gzip.compress(f"body,id\n{text},1".encode("utf-16")))
    assert tag_into_table(tagger, "in.csv.gz", encoding="utf-16")["text"].to_pylist() == [text]
    assert csv.field_size_limit() == limit


def test_a_table_without_words_has_its_columns(tagger):
    Path("in.csv").write_text("id,body\n")
    Path("in.jsonl").touch()
    Path("in.txt").touch()
    parquet.write_table(pa.table({"body": pa.array([], pa.string())}), "in.parquet")
    for name in ("in.csv", "in.jsonl", "in.parquet"):
        assert tag_into_table(tagger, name) == tagger.tag_texts([])
    assert tag_into_table(tagger, "in.txt", None) == tagger.tag_texts([])


def test_several_files_are_named_and_kept_names_do_not_collide(tagger):
    write_records("a.csv", [{"text": "Go", "start": "1"}])
    write_records("b.parquet", [{"text": None, "start": 2}, {"text": "dogs ran", "start": 3}])
    table = tag_into_table(tagger, ["a.csv", "b.parquet"], "text", keep="text,start")
    names = ["source", "document_index", "text", "start", "record_text", "record_start"]
    assert [tuple(row.values()) for row in table.select(names).to_pylist()] == [
        ("a.csv", 0, "Go", 0, "Go", "1"),
        ("b.parquet", 1, "dogs", 0, "dogs ran", "3"),
        ("b.parquet", 1, "ran", 5, "dogs ran", "3"),
    ]


def test_kept_parquet_columns_keep_their_types(tagger):
    record = {"day": datetime.date(2024, 5, 6), "tags": ["a", "b"], "score": -0.5, "ok": None}
    write_records("in.parquet", [{"body": "Go", **record}])
    table = tag_into_table(tagger, "in.parquet", keep=list(record))
    assert table.select(list(record)).to_pylist() == [record]
    postagger.tag_files(tagger, "in.parquet", "out.csv", field="body", keep=list(record))
    assert list(read_csv_rows("out.csv")[0].values())[7:] == ["2024-05-06", '["a","b"]', "-0.5", ""]


def test_kept_json_values_get_one_exact_type(tagger):
    Path("in.jsonl").write_text(
        '{"body": "Go", "n": 1, "x": 1, "big": 1, "mixed": [1.50, {"a": null}]}\n\n'
        '{"n": 7}\n'
        '{"body": "Go", "n": 9007199254740993, "x": 2.50, "big": 99999999999999999999, '
        '"mixed": "a", "late": true}\n'
    )
    names = ["n", "x", "big", "mixed", "late"]
    table = tag_into_table(tagger, "in.jsonl", keep=names, chunk_bytes=1)
    assert table.select(["document_index", *names]).to_pydict() == {
        "document_index": [0, 2],
        "n": [1, 9007199254740993],
        "x": [1.0, 2.5],
        "big": ["1", "99999999999999999999"],
        "mixed": ['[1.50,{"a":null}]', "a"],
        "late": [None, True],
    }
    postagger.tag_files(tagger, "in.jsonl", "out.csv", field="body", keep="x")
    assert [row["x"] for row in read_csv_rows("out.csv")] == ["1", "2.50"]


def test_running_text_and_tokens_into_a_table(tagger):
    Path("in.txt").write_text(text := "The café ran. Go!\n\n" * 50, "utf-8")
    assert tag_into_table(tagger, "in.txt", None, chunk_bytes=64) == tagger.tag_texts([text])
    Path("in.tokens").write_text("The dogs\nGo\n")
    table = tag_into_table(tagger, "in.tokens", None)
    assert table["sentence_index"].to_pylist() == [0, 0, 1]
    assert table["start"].null_count == 3


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_records_into_text_formats(tagger, name):
    write_records(name, RECORDS)
    write_records("in.jsonl", RECORDS)
    postagger.tag_files(tagger, name, "out.jsonl", field="body")
    records = list(map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines()))
    assert [(r["id"], len(r["sentences"])) for r in records] == [
        ("00", 2),
        ("01", 0),
        ("02", 0),
        ("03", 1),
    ]
    for source in (name, "in.jsonl"):
        postagger.tag_files(tagger, source, f"{source}.slash", field="body")
    assert Path(f"{name}.slash").read_bytes() == Path("in.jsonl.slash").read_bytes()


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_standard_input_and_output(run, name):
    write_records(name, [{"body": "Hello"}])
    result = run("tag", "--from", name[3:], "--field", "body", stdin=Path(name).read_bytes())
    assert result.stdout == (
        "document_index,sentence_index,text,start,end,universal,fine\n0,0,Hello,0,5,INTJ,UH\n"
    )


FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "'=A1", '=HYPERLINK("a","b")']
HARMLESS = ["-5", "+3.5e-2", "-1,000", "-", "--", "=", "@", ":-)", "'s", "'", "a=b", "a;=b"]


def test_formulas_are_escaped_in_csv_only_and_read_back(tagger):
    cells = FORMULAS + HARMLESS
    write_records("in.parquet", [{"body": "@bob", "=note": cell} for cell in cells])
    assert tag_into_table(tagger, "in.parquet", keep="=note")["=note"].to_pylist() == cells
    postagger.tag_files(tagger, "in.parquet", "out.csv", field="body", keep="=note")
    rows = read_csv_rows("out.csv")
    assert [row["'=note"] for row in rows] == [f"'{cell}" for cell in FORMULAS] + HARMLESS
    assert {row["text"] for row in rows} == {"'@bob"}
    table = tag_into_table(tagger, "out.csv", "text", keep="=note")
    assert (table["text"][0].as_py(), table["=note"].to_pylist()) == ("@bob", cells)
    assert postagger.read_corpus("out.csv").sentences() == [["@bob"]] * len(cells)


@given(st.text("'=+-@ \t1a.", max_size=6))
def test_escaping_is_reversible(cell):
    assert unescape_formula(escape_formula(cell)) == cell


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", CSV, "", "id, body"),
        ("a.csv", "id,text,stars\n1,The dogs ran.,5\n", "", "id, text, stars"),
        ("a.parquet", RECORDS, "", "pass --field with one of its columns: id, body"),
        (
            "a.csv",
            CSV,
            "--field text",
            "no column 'text'; pass --field with one of its columns: id",
        ),
        ("a.csv", CSV, "--field body --keep stars", "no column 'stars'; pass --keep"),
        ("a.jsonl", RECORDS, "--field text", "no column 'text'"),
        ("a.csv", "body,body\na,b\n", "--field body", "more than one column"),
        ("a.csv", "", "--field body", "no header row"),
        ("a.csv", CSV + "4,Good, cheap\n", "--field body", "line 7: this row has 3 cells"),
        ("a.csv", CSV + "4,Good\ncheap\n", "--field body", "line 8: this row has 1 cells"),
        ("a.csv", CSV + '4,"Good\n5,Bad\n', "--field body", "line 7: malformed quoting"),
        ("a.jsonl", '{"body": "a"}\n{"body": 1}', "--field body", "line 2: 'body' is not a string"),
        ("a.jsonl", '{"body": "a"', "--field body", "line 1: this is not a complete JSON"),
        ("a.parquet", [{"body": 1}], "--field body", "has type int64"),
        ("a.parquet", CSV, "--field body", "not a readable Parquet file"),
        ("a.csv", CSV, "--keep id", "as --field"),
        ("a.csv", CSV, "--field body --keep id --to slash", "--to csv"),
        ("a.csv", CSV, "--field body --n-best 2", "--to jsonl"),
        ("a.csv", CSV, "--field body --lemmas -m brown", "lemma"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(run, name, content, options, message):
    if isinstance(content, str):
        Path(name).write_text(content, "utf-8")
    else:
        write_records(name, content)
    result = run("tag", name, "-o", "out.parquet", *options.split())
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl", "in.parquet"])
def test_a_corrupt_table_is_tagged_or_refused_with_the_old_output_kept(tagger, name, fuzz_factor):
    write_records(name, RECORDS)
    generator, clean = random.Random(name), Path(name).read_bytes()
    for _ in range(30 * fuzz_factor):
        content = bytearray(clean)
        for _ in range(generator.randint(1, 3)):
            index = generator.randrange(len(content))
            byte = generator.choice(b'\n\r,;\t"{}[:\\\0\xff1')
            content[index : index + generator.choice([0, 1, 1, 1, 9])] = [byte]
        Path(name).write_bytes(content)
        Path("out.csv").write_text("old")
        try:
            postagger.tag_files(tagger, name, "out.csv", field="body", lemmas=True)
        except postagger.InputError as error:
            message = str(error)
            assert name in message
            assert "\n" not in message
            assert Path("out.csv").read_text() == "old"
        else:
            assert Path("out.csv").read_text("utf-8-sig").startswith("document_index,")
