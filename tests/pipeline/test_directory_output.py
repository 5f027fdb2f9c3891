"""`tag -o DIRECTORY`: one output for each input."""

import gzip
import os
from pathlib import Path

import pytest

import postagger

pytestmark = pytest.mark.usefixtures("working_directory")

TEXT, TAGGED = "The dog slept.\n", "The/DET dog/NOUN slept/VERB ./PUNCT\n"


def write_files(*names, content=TEXT):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        path.write_bytes(gzip.compress(data) if path.suffix.lower() == ".gz" else data)


def test_directories_are_mirrored(run, read_files):
    write_files("in/a.txt", "in/a.md", "in/x/a.txt", "in/x/y/b.txt.gz", "in/c.GZ", "in/.hidden")
    write_files("in/empty", content="")
    assert run("tag", "in", "-o", "out/new").exit_code == 0
    names = ["a.txt.slash", "a.md.slash", "x/a.txt.slash", "x/y/b.txt.slash", "c.slash"]
    assert read_files("out/new") == dict.fromkeys(names, TAGGED) | {"empty.slash": ""}


def test_inputs_of_one_name_stay_apart_and_repeats_count_once(run, read_files):
    write_files("x/a.txt", "y/a.txt")
    assert run("tag", "x/a.txt", "y", "./y/../x/a.txt", "-o", "out").exit_code == 0
    assert read_files("out") == {"x/a.txt.slash": TAGGED, "y/a.txt.slash": TAGGED}


def test_a_parent_reference_after_a_symlink(run, read_files):
    write_files("far/a.txt", "far/deep/other")
    write_files("a.txt", content="Wrong file.")
    Path("link").symlink_to("far/deep")
    assert run("tag", "link/../a.txt", "-o", "out/").exit_code == 0
    assert read_files("out") == {"a.txt.slash": TAGGED}


@pytest.mark.parametrize("output", ["in/out", "link"])
def test_an_output_directory_inside_the_input_is_not_read(run, output, read_files):
    write_files("in/a.txt")
    Path("in/out").mkdir()
    Path("link").symlink_to("in/out")
    for options in ([], [], ["--resume"]):
        assert run("tag", "in", "-o", output, *options).exit_code == 0
        assert read_files("in") == {"a.txt": TEXT, "out/a.txt.slash": TAGGED}


def test_outputs_beside_the_files_named(run, read_files):
    write_files("a.txt", "in/b.txt")
    assert run("tag", "a.txt", "in", "-o", ".").exit_code == 0
    assert read_files(".").keys() == {"a.txt", "a.txt.slash", "in/b.txt", "in/b.txt.slash"}


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ("in/a.txt in/a.txt.gz", "in -o out", "would both go to"),
        ("in/a in/a.slash", "in -o out", "would both go to"),
        ("in/a in/a.slash/b", "in -o out", "both a file and a directory"),
        ("in/x/a out/x", "in -o out", "both a file and a directory"),
        ("in/a out/a.slash/b", "in -o out --resume", "is a directory"),
        ("in/a.slash", "in -o in", "also an input"),
        ("a.slash b.txt", "a.slash b.txt -o .", "also an input"),
        ("in/a in/out/a.slash", "in in/out/a.slash -o in/out", "also an input"),
        ("in/out/a", "in -o in/out", "every input is in the output directory"),
        ("out/a", "-o out", "no file name"),
        ("in/a", "in --resume", "pass a directory as --output"),
    ],
)
def test_refusals_change_nothing(run, files, arguments, message, read_files):
    write_files(*files.split())
    before = read_files(".")
    result = run("tag", *arguments.split())
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert read_files(".") == before


def test_an_output_that_is_a_link_to_an_input(run, read_files):
    write_files("in/a.txt")
    Path("out").mkdir()
    Path("out/a.txt.slash").symlink_to("../in/a.txt")
    assert "also an input" in run("tag", "in", "-o", "out").stderr
    assert read_files("in") == {"a.txt": TEXT}


@pytest.mark.parametrize("jobs", [1, 3])
def test_every_bad_file_is_named_and_the_rest_are_kept(run, jobs, read_files):
    good, bad = [f"{n}.txt" for n in range(6)], [f"{n}b.txt" for n in range(5)]
    write_files(*(f"in/{name}" for name in good))
    write_files(*(f"in/{name}" for name in bad), content=b"Fine.\n\xff")
    result = run("tag", "in", "-o", "out", "--jobs", jobs)
    assert result.exit_code == 1
    for name, line in zip(bad, result.stderr.splitlines(), strict=True):
        assert f"in/{name}, line 2" in line
    assert "5 of 11 files failed" in result.stderr
    assert read_files("out") == {f"{name}.slash": TAGGED for name in good}


def test_large_and_small_files_together(monkeypatch, read_files):
    monkeypatch.setattr("postagger.pipeline.directory_output._LARGE_FILE_BYTES", 100)
    write_files("in/large", content=f"{TEXT}\n" * 100)
    write_files("in/small")
    postagger.tag_files(postagger.load(), "in", "out", jobs=2, chunk_bytes=64)
    assert read_files("out") == {"large.slash": TAGGED * 100, "small.slash": TAGGED}


@pytest.mark.parametrize(
    "options",
    [
        {"probabilities": True},
        {"target_format": "conllu"},
        {"target_format": "jsonl", "lemmas": True, "features": True},
        {"target_format": "tsv", "n_best": 2},
    ],
)
def test_small_files_get_the_outputs_that_they_have_alone(options):
    sentence = [("dogs", "NOUN", "NNS", "dog", "Number=Plur"), ("ran", "VERB", "VBD", "run", "_")]
    tagger = postagger.train([sentence] * 3, tokenizer="ud")
    contents = {
        "a.txt": "Cats didn't run. Care-\nfully dogs ran",
        "b.txt": " \n",
        "c.txt": "\ufeff\ufeffdogs ran.\n\nCafé",
        "d.conllu": "1\tdogs\thound\t_\t_\t_\t0\troot\t_\t_\n\n",
        "e.lines": "dogs ran\n\nran\n",
        "f.lines": "dogs",
        "g.lines": "\n",
    }
    for name, content in contents.items():
        write_files(f"in/{name}", content=content)
    postagger.tag_files(tagger, "in", "out", **options)
    for name in contents:
        postagger.tag_files(tagger, f"in/{name}", "alone", **options)
        [output] = Path("out").glob(f"{name}*")
        assert output.read_bytes() == Path("alone").read_bytes()


def test_linked_directories_are_read_and_cycles_end(run, read_files):
    write_files("in/a", "elsewhere/b")
    Path("in/linked").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../in")
    assert run("tag", "in").stdout == TAGGED * 2
    assert run("tag", "in", "-o", "out").exit_code == 0
    assert read_files("out") == {"a.slash": TAGGED, "linked/b.slash": TAGGED}


def test_skipped_files_are_named(run):
    write_files("in/a", "in/.hidden", "in/.git/b", "in/out/notes")
    os.mkfifo("in/pipe")
    for _ in range(2):
        result = run("tag", "in", "-o", "in/out")
        hidden, in_output = result.stderr.splitlines()
        assert hidden.startswith("Skipped in/.git, in/.hidden, in/pipe: hidden")
        assert in_output.startswith("Skipped in/out/notes: in the output directory")
    assert run("tag", "in/.hidden").stdout == TAGGED


def test_a_broken_link_fails_only_its_own_output(run, read_files):
    write_files("in/a")
    Path("in/b").symlink_to("missing")
    result = run("tag", "in", "-o", "out")
    assert result.exit_code == 1
    assert "in/b: No such file" in result.stderr
    assert read_files("out") == {"a.slash": TAGGED}


def list_rewritten(run, *options):
    """Resume, and return the names of the outputs that were written."""
    inodes = {path.name: path.stat().st_ino for path in Path("out").glob("*.slash")}
    assert run("tag", "in", "-o", "out", "--resume", *options).exit_code == 0
    return sorted(
        p.name for p in Path("out").glob("*.slash") if inodes.get(p.name) != p.stat().st_ino
    )


def test_resume_redoes_only_what_is_missing_or_stale(run, read_files):
    write_files("in/a", "in/b", "in/c")
    write_files("out/a.slash", "out/.b.slash.0123abcd.tmp", content="of unknown origin")
    assert list_rewritten(run) == ["a.slash", "b.slash", "c.slash"]
    assert read_files("out") == dict.fromkeys(["a.slash", "b.slash", "c.slash"], TAGGED)
    assert list_rewritten(run, "--jobs", 3) == []

    status = Path("in/a").stat()
    write_files("in/a", content=TEXT.replace("dog", "cat"))
    os.utime("in/a", ns=(status.st_atime_ns, status.st_mtime_ns))  # same size, same mtime
    Path("out/b.slash").write_text(TAGGED[:9])
    write_files("in/d")
    assert list_rewritten(run) == ["a.slash", "b.slash", "d.slash"]
    assert "cat/NOUN" in Path("out/a.slash").read_text()

    Path("out/c.slash").write_text(TAGGED.upper())
    os.utime("out/c.slash", (status.st_mtime + 60,) * 2)
    assert list_rewritten(run) == ["c.slash"]


@pytest.mark.parametrize(
    "options",
    ["--tagset fine", "-m en-hmm", "--probabilities", "--tokenizer brown", "--from lines"],
)
def test_resume_notices_other_options(run, options):
    write_files("in/a")
    assert run("tag", "in", "-o", "out").exit_code == 0
    assert list_rewritten(run, *options.split()) == ["a.slash"]
    assert list_rewritten(run, *options.split()) == []
    assert list_rewritten(run) == ["a.slash"]


def test_resume_notices_a_model_or_lexicon_changed_in_place(run):
    write_files("in/a")
    for model_tag, lexicon_tag in ["AA", "BA", "BC"]:
        postagger.train([[("The", "A"), ("dog", model_tag), ("slept", "C")]]).save("model.npz")
        Path("words.tsv").write_text(f"slept\t{lexicon_tag}\n")
        options = ["-m", "model.npz", "--lexicon", "words.tsv"]
        assert list_rewritten(run, *options) == ["a.slash"]
        assert list_rewritten(run, *options) == []


def test_resume_after_an_interrupt_and_a_truncated_manifest(run):
    def interrupt(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    write_files("in/a", "in/b", "in/c")
    with pytest.raises(KeyboardInterrupt):
        postagger.tag_files(postagger.load(), "in", "out", jobs=1, progress=interrupt)
    manifest = Path("out/.postagger-resume")  # it has the entries of a and b
    manifest.write_bytes(manifest.read_bytes()[:-9])
    assert list_rewritten(run) == ["b.slash", "c.slash"]
