import difflib
import gzip
import json
import os
import pty
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postagger.spelling import read_word_list
from postagger.spelling.diff import format_diff

TYPED, CORRECTED = "Café:\r\n  teh  letter\tbecuase", "Café:\r\n  the  letter\tbecause"


@pytest.fixture
def spell(run, tiny_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_bytes(TYPED.encode())
    return lambda *arguments, stdin=None: run("spell", "-m", tiny_path, *arguments, stdin=stdin)


def test_text_with_the_shipped_corrector(run):
    assert run("spell", "--text", "It happend becuase").stdout == "It happened because\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
def test_encoding_and_whitespace_are_preserved(spell, encoding):
    result = spell("--encoding", encoding, stdin=TYPED.encode(encoding))
    assert result.stdout_bytes == CORRECTED.encode(encoding)
    assert spell("--encoding", encoding, stdin=b"").stdout_bytes == b""


def test_a_bom_and_escapes_survive(spell):
    text = "\ufeff\x1b[1mthe\x1b[0m letter\n"
    assert spell(stdin=text.encode()).stdout_bytes == text.encode()


def test_directories_gzip_and_output(spell, tmp_path):
    (tmp_path / "directory").mkdir()
    (tmp_path / "directory" / "a.gz").write_bytes(gzip.compress(b"teh letter\n"))
    assert spell("directory", "in.txt", "-o", "out.txt").stdout == ""
    assert (tmp_path / "out.txt").read_bytes() == b"the letter\n" + CORRECTED.encode()


def test_lists_of_changes(spell):
    assert spell("in.txt", "--to", "list").stdout.startswith("in.txt:2:3: teh -> the (")
    first, second = map(json.loads, spell("in.txt", "--to", "jsonl").stdout.splitlines())
    assert first.pop("alternatives")[0]["text"] == "the"
    location = {"file": "in.txt", "start": 9, "end": 12, "line": 2, "column": 3}
    assert first == location | {"typed": "teh", "correction": "the", "suggestion": False}
    assert second["correction"] == "because"


def test_files_are_not_joined(spell, tmp_path):
    for name, text in {"a": "\ufeffteh", "b": "", "c": "\ufeffletter\n", "d": "the"}.items():
        (tmp_path / name).write_text(text, "utf-8")
    assert spell("a", "b", "c", "d").stdout_bytes.decode() == "\ufeffthe\nletter\nthe"


def test_gzip_and_directory_output(spell, tmp_path):
    spell("--text", "teh letter", "-o", "a.txt.gz")
    assert gzip.decompress((tmp_path / "a.txt.gz").read_bytes()) == b"the letter\n"
    spell("in.txt", "a.txt.gz", "-o", "out/")
    assert (tmp_path / "out/in.txt").read_bytes() == CORRECTED.encode()
    assert gzip.decompress((tmp_path / "out/a.txt.gz").read_bytes()) == b"the letter\n"
    spell("in.txt", "--to", "jsonl", "-o", "out/")
    assert len((tmp_path / "out/in.txt.jsonl").read_bytes().splitlines()) == 2


def test_control_characters_are_escaped_at_a_terminal(tiny_path):
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "postagger", "spell", "-m", tiny_path, "--text", "a \x1b[2J"]
    subprocess.run(command, stdout=terminal, check=True)
    assert os.read(controller, 4096).strip() == rb"a \x1b[2J"
    os.close(controller)
    os.close(terminal)


def test_markdown_is_recognized_by_extension_or_option(spell, tmp_path):
    text = "    The letter becuase\n"
    for name in ("a.txt", "a.MD"):
        (tmp_path / name).write_text(text)
    assert spell("a.MD").stdout == spell("a.txt", "--from", "markdown").stdout == text
    assert spell("a.txt").stdout == "    The letter because\n"


def test_check_fails_only_for_corrections(run):
    result = run("spell", "--check", "--text", "It is better then that by teh way.")
    assert (result.exit_code, result.stdout.count("\n")) == (1, 1)
    assert result.stdout.startswith("text:1:27: teh -> the")
    arguments = "spell", "--text", "It is better then that."
    result = run(*arguments, "--check")
    assert (result.exit_code, result.stdout) == (0, "")
    assert run(*arguments, "--to", "list").stdout.endswith(") [suggestion]\n")
    assert json.loads(run(*arguments, "--to", "jsonl").stdout)["suggestion"] is True
    assert run(*arguments, "--apply-suggestions").stdout == "It is better than that.\n"


def test_diff(spell):
    result = spell("in.txt", "--diff")
    assert result.stdout_bytes.decode() == (
        "--- in.txt\t\n+++ in.txt\t\n@@ -1,2 +1,2 @@\n Café:\r\n"
        "-  teh  letter\tbecuase\n\\ No newline at end of file\n"
        "+  the  letter\tbecause\n\\ No newline at end of file\n"
    )
    assert (result.exit_code, spell("in.txt", "--diff", "--check").exit_code) == (0, 1)
    result = spell("--text", "the letter", "--diff", "--check")
    assert (result.exit_code, result.stdout) == (0, "")


@given(st.lists(st.sampled_from([False] * 5 + [True]), min_size=2, max_size=40))
def test_diff_hunks_match_difflib(is_changed):
    old = [f"{index}\n" for index in range(len(is_changed))]
    new = ["x" * changed + line for changed, line in zip(is_changed, old, strict=True)]
    actual = list(format_diff("a", "".join(old), "".join(new)))
    assert actual[2:] == list(difflib.unified_diff(old, new))[2:]


def test_n_best(spell):
    rows = spell("--text", "teh letter", "--n-best", 2).stdout.splitlines()
    assert [row.split("\t")[1] for row in rows] == ["the letter", "teh letter"]


def test_words_and_training_are_saved(spell, tmp_path):
    (tmp_path / "words.txt").write_text("teh\n")
    (tmp_path / "notes.txt").write_text("the zebu and the zebu\n")
    assert spell("--words", "words.txt", "--train", "notes.txt", "--save", "mine").exit_code == 0
    assert spell("-m", "mine", "--text", "teh zebbu").stdout == "teh zebu\n"


@pytest.mark.parametrize(
    "text",
    [
        "zebu\nO'Neil\n",
        "\ufeffzebu \r\n\r\n# animals\r\nO'Neil # a name",
        "personal_ws-1.1 en 2\nzebu\nO'Neil\n",
        "zebu/SM\nO'Neil/M\n",
        "* zebu\n* *O'Neil*\n",
        "personal_repl-1.1 en 0\nzeboo zebu\noneil O'Neil\n",
        '"zebu", "O\'Neil"',
    ],
)
def test_word_lists(tmp_path, text):
    (tmp_path / "words").write_bytes(text.encode())
    assert read_word_list(tmp_path / "words") == ["zebu", "O'Neil"]


def test_hunspell_entries_and_aspell_encoding(tmp_path):
    (tmp_path / "hunspell").write_bytes(b"frobnicate/create \r\n*teh\r\n")
    assert read_word_list(tmp_path / "hunspell") == ["frobnicate/create", "*teh"]
    (tmp_path / "aspell").write_text("personal_ws-1.1 en 2 iso8859-1\nnaïve\nzebu\n", "latin-1")
    assert read_word_list(tmp_path / "aspell") == ["naïve", "zebu"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["some teh sentence"], "--text"),
        (["in.txt", "--text", "teh"], "not both"),
        (["in.txt", "--diff", "--to", "list"], "not both"),
        (["in.txt", "--check", "--to", "text"], "--check does not write"),
        (["in.txt", "--n-best", 2], "--n-best needs --text"),
        (["--text", "teh", "--n-best", 0], "1 to 100"),
        (["in.txt", "-o", "in.txt"], "also an input"),
        (["--train", "in.txt", "--save", "in.txt"], "also an input"),
        (["in.txt", "--encoding", "ascii"], "in.txt, line 1"),
        (["in.txt", "--encoding", "klingon"], "--encoding"),
        (["in.txt", "--words", "absent"], "absent: no such file"),
        (["in.txt", "--words", "-"], "standard input, line 1: a word list"),
        (["in.txt", "-m", "in.txt"], "not a postagger model"),
        (["in.txt", "-m", "absent"], "absent: no such"),
        (["in.txt", "--caution", "inf"], "-10 to 100"),
    ],
)
def test_bad_input_gets_one_line(spell, tmp_path, arguments, message):
    result = spell(*arguments, stdin="word".encode("utf-16-le"))
    assert result.exit_code != 0
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert (tmp_path / "in.txt").read_bytes() == TYPED.encode()
