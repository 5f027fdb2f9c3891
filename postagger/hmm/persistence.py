"""Immutable models that are defined by their constructor arguments, and their files.

A file holds those arguments: a tree in the JSON header, with its arrays as members of the archive.
Loading calls the constructors, which validate everything. Nothing is unpickled.
"""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from postagger import hmm
from postagger.errors import InputError
lazy from postagger.storage.archive import Archive, write_archive
lazy from postagger.storage.atomic_write import open_atomically

FORMAT, VERSION = "postagger HMM", 1

# The classes of `postagger.hmm` that a file may name.
_CLASS_NAMES = frozenset(
    {"HMM", "SemiMarkovHMM", "CoupledHMM", "SequenceClassifier", "MarkovChain", "ChainMixture"}
    | {"Categorical", "Gaussian", "GaussianMixture", "Poisson", "Autoregressive", "Product"}
)


class Persistent(ABC):
    """An immutable object that can be saved, loaded and pickled."""

    @abstractmethod
    def get_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments that construct an equal object."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file. An existing file is replaced only by a complete one."""
        arrays: dict[str, Any] = {}
        header = {"model": _encode_value(self, arrays)}
        with open_atomically(Path(path)) as file:
            write_archive(file, FORMAT, VERSION, header, arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, families: Iterable[type] = ()) -> Self:
        """Read a file that `save` wrote. `families` are the emission classes of your own in it."""
        with Path(path).open("rb") as file:
            archive = Archive(file, str(path), FORMAT, VERSION)
        model = _Decoder(archive, families).decode_model()
        if not isinstance(model, cls):
            found = type(model).__name__
            raise InputError(f"{path} holds a {found}, not a {cls.__name__}; use {found}.load")
        return model

    def _set_attributes(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: construct one to change {name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.get_arguments()), ()

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.get_arguments().items())
        return f"{type(self).__name__}({arguments})"


def _encode_value(value: Any, arrays: dict[str, Any]) -> Any:
    """Return `value` as JSON data, and move its arrays into `arrays`."""
    match value:
        case None | int() | float() | str():
            return value
        case np.generic():
            return _encode_value(value.item(), arrays)
        case list() | tuple():
            return [_encode_value(item, arrays) for item in value]
        case np.ndarray():
            arrays[member := f"array_{len(arrays)}"] = value.astype(np.float64).ravel()
            return {"member": member, "shape": value.shape}
        case object(get_arguments=get_arguments):
            arguments = {
                name: _encode_value(item, arrays) for name, item in get_arguments().items()
            }
            return {"class": type(value).__name__, "arguments": arguments}
    raise InputError(f"{type(value).__name__} cannot be saved: it has no get_arguments method")


class _UnknownFamilyError(InputError):
    pass


class _Decoder:
    """The inverse of `_encode_value`."""

    def __init__(self, archive: Archive, families: Iterable[type]) -> None:
        self._archive = archive
        self._families = {family.__name__: family for family in families}
        self._used_members: set[str] = set()

    def decode_model(self) -> Persistent:
        try:
            model = self._decode_value(self._archive.header["model"])
            if not isinstance(model, Persistent):
                raise TypeError("no model")
        except _UnknownFamilyError:
            raise
        except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{self._archive.name} is damaged; copy or save it again") from error
        return model

    def _decode_value(self, value: Any) -> Any:
        match value:
            case list():
                return list(map(self._decode_value, value))
            case {"member": str(member), "shape": list(shape)} if member not in self._used_members:
                self._used_members.add(member)
                return self._archive.read_array(
                    member, np.float64, (math.prod(map(int, shape)),)
                ).reshape(shape)
            case {"class": str(name), "arguments": dict(arguments)}:
                decoded = {key: self._decode_value(item) for key, item in arguments.items()}
                return self._get_class(name)(**decoded)
            case dict():
                raise ValueError("neither an array nor an object")
        return value

    def _get_class(self, name: str) -> Any:
        if name in self._families:
            return self._families[name]
        if name not in _CLASS_NAMES:
            raise _UnknownFamilyError(
                f"{self._archive.name} uses the emission class {name!r}; pass it in families"
            )
        return getattr(hmm, name)
