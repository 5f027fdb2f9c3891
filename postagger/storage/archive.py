"""The container of every saved model: an .npz file of plain arrays, one of them a JSON header.

Nothing is unpickled. Kernels do not check bounds, so each array is validated when it is read.
"""

import copy
import io
import json
import threading
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

from postagger.containers.array_types import Bytes, Ints
from postagger.errors import InputError

MAX_BYTES = 2 << 30
SEPARATOR = b"\xff"  # terminates each packed string; UTF-8 never uses this byte

type Component = tuple[dict[str, Any], dict[str, NDArray[Any]]]  # header fields, and arrays


def write_archive(
    file: BinaryIO | io.BufferedIOBase,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    *,
    components: Mapping[str, Component] = {},
    compress: bool = False,
) -> None:
    """Write a model of format `kind` and `version`. The same content gives the same bytes."""
    header, arrays = dict(header), dict(arrays)
    for component, (fields, component_arrays) in components.items():
        header[component] = fields
        arrays |= {f"{component}/{name}": array for name, array in component_arrays.items()}
    text = json.dumps({"format": kind, "version": version, **header}, sort_keys=True)
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    if (byte_count := sum(array.nbytes for array in members.values())) > MAX_BYTES:
        raise InputError(f"the model takes {byte_count:,} bytes, over the limit of {MAX_BYTES:,}")
    (np.savez_compressed if compress else np.savez)(file, **members)


def pack_strings(strings: list[str]) -> Bytes:
    """Return `strings` in UTF-8, each followed by SEPARATOR."""
    joined = "\0".join([*strings, ""])
    if joined.count("\0") == len(strings):  # no string contains NUL, so one encoding suffices
        packed = joined.encode("utf-8", "surrogatepass").replace(b"\0", SEPARATOR)
    else:
        packed = b"".join([text.encode("utf-8", "surrogatepass") + SEPARATOR for text in strings])
    return np.frombuffer(packed, np.uint8).copy()


def unpack_strings(packed: Bytes) -> list[str]:
    """Invert `pack_strings`."""
    return [
        text.decode("utf-8", "surrogatepass") for text in packed.tobytes().split(SEPARATOR)[:-1]
    ]


class Archive:
    """A model file of format `kind`, no newer than `version`, called `name` in messages.

    The file's bytes are kept in memory, and a member is decoded only when it is requested.
    """

    def __init__(self, file: BinaryIO, name: str, kind: str, version: int) -> None:
        self.name = name
        self._prefix = ""
        self._lock = threading.Lock()
        try:
            # Reading the directory first refuses any other kind of file without loading it.
            byte_count = sum(member.file_size for member in zipfile.ZipFile(file).filelist)
            is_too_large = max(byte_count, file.seek(0, io.SEEK_END) // 2) > MAX_BYTES
            if not is_too_large:
                file.seek(0)
                self._members = zipfile.ZipFile(io.BytesIO(file.read()))
                self.header = json.loads(self._read_member("header").tobytes())
        except MemoryError:
            raise
        except Exception:  # zipfile, zlib, NumPy and json each raise their own types
            raise InputError(
                f"{name} is not a postagger model, or is truncated or damaged; "
                "copy or train it again"
            ) from None
        if is_too_large:
            raise InputError(f"{name} unpacks to more than the limit of {MAX_BYTES:,} bytes")
        if not isinstance(self.header, dict) or self.header.get("format") != kind:
            raise InputError(f"{name} is not a {kind} file; name one that postagger saved as such")
        self.require(self.get_field("version", int) > 0, "version")
        if self.header["version"] > version:
            raise InputError(
                f"{name} has format version {self.header['version']}, and this postagger reads "
                f"up to {version}; upgrade postagger"
            )

    def get_component(self, component: str) -> Archive:
        """Return the part that `write_archive` was given as `components[component]`."""
        view = copy.copy(self)
        view.header = self.get_field(component, dict)
        view._prefix += f"{component}/"
        return view

    def require(self, condition: object, part: str) -> None:
        """Raise InputError, naming `part` as damaged, unless `condition` holds."""
        if not condition:
            raise self._create_error(part)

    def get_field(self, name: str, expected_type: type) -> Any:
        """Return the header field `name`."""
        self.require(isinstance(self.header.get(name), expected_type), name)
        return self.header[name]

    def read_array(
        self,
        name: str,
        dtype: DTypeLike,
        shape: tuple[int | None, ...] = (None,),
        within: tuple[float, float] | None = None,
    ) -> NDArray[Any]:
        """Return an array of `dtype` and `shape` (None is any length) in the range `within`.

        The range includes both bounds.
        """
        try:
            array = self._read_member(name)
        except Exception:  # as in `__init__`; a forged shape raises MemoryError
            raise self._create_error(name) from None
        self.require(array.dtype == dtype and array.ndim == len(shape), name)
        for length, expected_length in zip(array.shape, shape, strict=True):
            self.require(expected_length in (None, length), name)
        if within is not None and array.size:
            self.require(within[0] <= array.min().item() and array.max().item() <= within[1], name)
        return np.ascontiguousarray(array)

    def read_strings(self, name: str) -> list[str]:
        """Return the strings of an array that `pack_strings` made."""
        try:
            return unpack_strings(self.read_array(name, np.uint8))
        except UnicodeError:
            raise self._create_error(name) from None

    def read_row_offsets(self, name: str, row_count: int | None, item_count: int) -> Ints:
        """Return the int32 offsets of a ragged array, shape (row_count + 1,)."""
        length = None if row_count is None else row_count + 1
        offsets = self.read_array(name, np.int32, (length,), (0, item_count))
        self.require(len(offsets) and offsets[0] == 0 and offsets[-1] == item_count, name)
        self.require((np.diff(offsets) >= 0).all(), name)
        return offsets

    def _read_member(self, name: str) -> NDArray[Any]:
        with self._lock:
            content = self._members.read(f"{self._prefix}{name}.npy")  # verifies the CRC
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)

    def _create_error(self, part: str) -> InputError:
        return InputError(f"{self.name} is damaged (bad {part}); copy or train it again")
