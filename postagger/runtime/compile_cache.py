"""Compiled kernels on disk, one file each, named by a digest of everything that they depend on.

Entries are read from the package, where the build puts them, and from the user's cache directory.
They are written only to the latter. No failure here is an error: the kernel is compiled again.
"""

import hashlib
import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).with_name("compiled")
MAX_CACHE_BYTES = 256 << 20
_CHECKSUM_BYTES = 4

requested_names: set[str] = set()  # of every entry that this process has tried to read


def get_cache_directory() -> Path:
    """Return the user's cache directory. Raise RuntimeError if there is no home directory."""
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return Path(root or Path.home() / ".cache", "postagger")


def compute_entry_name(function_name: str, key: object) -> str:
    """Return a file and symbol name that is unique to `repr(key)` and this version of Python."""
    digest = hashlib.sha256(repr((sys.implementation.cache_tag, key)).encode()).hexdigest()
    return f"{function_name}-{digest[:24]}"


def read_entry(name: str) -> bytes | None:
    """Return the payload stored as `name`, or None if it is missing, corrupt or untrusted."""
    requested_names.add(name)
    for get_directory in (lambda: PACKAGE_DIRECTORY, get_cache_directory):
        with suppress(OSError, RuntimeError), (get_directory() / f"{name}.bin").open("rb") as file:
            checksum, payload = file.read(_CHECKSUM_BYTES), file.read()
            if checksum == _compute_checksum(name, payload) and _is_trusted(file.fileno()):
                return payload
    return None


def write_entry(name: str, payload: bytes) -> None:
    """Store `payload` in the user's cache directory, if that is possible."""
    with suppress(OSError, RuntimeError):
        directory = get_cache_directory()
        store_entry(directory, name, payload)
        _evict_oldest_entries(directory, MAX_CACHE_BYTES)


def store_entry(directory: Path, name: str, payload: bytes) -> None:
    """Write an entry that only its owner can modify. A partial write fails the checksum."""
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{name}.bin"
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda file, flags: os.open(file, flags, 0o644)) as file:
        file.write(_compute_checksum(name, payload) + payload)


def _compute_checksum(name: str, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(name.encode())).to_bytes(_CHECKSUM_BYTES)


def _is_trusted(descriptor: int) -> bool:
    """An entry is machine code, so it must belong to this user, root or the package's owner."""
    if not hasattr(os, "geteuid"):
        return True
    return os.fstat(descriptor).st_uid in (os.geteuid(), 0, Path(__file__).stat().st_uid)


def _evict_oldest_entries(directory: Path, max_bytes: int) -> None:
    entries = [(path.lstat(), path) for path in directory.glob("*.bin")]
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        max_bytes -= status.st_size
        if max_bytes < 0:
            path.unlink(missing_ok=True)
