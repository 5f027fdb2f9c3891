"""Atomic replacement, descriptors and standard output."""

import io
import os
import stat
import zipfile
from contextlib import redirect_stdout

import pytest

from postagger.storage.atomic_write import open_atomically
from postagger.storage.output import open_output


def write_file(path, content):
    with open_atomically(path) as file:
        file.write(content)


@pytest.fixture
def old_file(tmp_path):
    """A file of mode 640 which, where the tests run as root, belongs to another user."""
    (path := tmp_path / "output").write_bytes(b"old content")
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    os.utime(path, (0, 0))
    return path


@pytest.mark.parametrize("can_chown", [True, False])
def test_a_replaced_file_keeps_its_owner_and_mode(old_file, monkeypatch, can_chown):
    def refuse_chown(*_):
        raise PermissionError

    if not can_chown:
        monkeypatch.setattr(os, "chown", refuse_chown)
    old = old_file.stat()
    with open_atomically(old_file) as file:
        file.write(b"new")
        file.flush()
        assert old_file.read_bytes() == b"old content"
        assert not any(path.stat().st_mode & stat.S_IRWXO for path in old_file.parent.iterdir())
    new = old_file.stat()
    assert (new.st_uid, new.st_gid, new.st_mode) == (old.st_uid, old.st_gid, old.st_mode)
    assert new.st_mtime > old.st_mtime
    assert [path.read_bytes() for path in old_file.parent.iterdir()] == [b"new"]


@pytest.mark.parametrize("target", ["output", "missing"])
def test_a_symlink_is_written_through(old_file, target):
    (link := old_file.with_name("link")).symlink_to(target)
    write_file(link, b"new")
    assert link.is_symlink()
    assert old_file.with_name(target).read_bytes() == b"new"


def test_a_link_to_a_descriptor_shares_its_offset(tmp_path):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        (link := tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"1")
        write_file(link, b"2")
        log.write(b"3")
    assert (tmp_path / "log").read_bytes() == b"123"


def test_an_archive_can_be_written_to_an_appending_descriptor(tmp_path):
    with (
        (tmp_path / "archive").open("ab") as log,
        open_atomically(f"/dev/fd/{log.fileno()}") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        archive.writestr("member", "content")
    assert zipfile.Path(tmp_path / "archive", "member").read_text() == "content"


def test_standard_output_may_be_a_text_stream():
    with redirect_stdout(io.StringIO()) as stream, open_output(None) as write:
        write("café".encode())
    assert stream.getvalue() == "café"


def test_a_missing_standard_output_is_an_error():
    with (
        redirect_stdout(None),
        open_output(None) as write,
        pytest.raises(OSError, match="standard output"),
    ):
        write(b"text")


def test_a_terminal_named_as_a_file_gets_escapes():
    controller, terminal = os.openpty()
    with open_output(os.ttyname(terminal)) as write:
        write(b"a\x1b[2J\xff")
    assert os.read(controller, 100) == b"a\\x1b[2J\xff"
    os.close(controller)
    os.close(terminal)
