"""A digest of a function's bytecode and of the global values that Numba freezes into it."""

import hashlib
import zlib
from collections.abc import Iterator
from enum import Enum, EnumType
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import numpy as np

_CO_HAS_DOCSTRING = 0x4000000  # as in `inspect`, which is slow to import
_LOWERED_MODULES = "postagger.runtime.simd", "postagger.runtime.blocks"


def get_referenced_globals(function: FunctionType) -> dict[str, Any]:
    """Return the globals that `function` names, with lazy imports resolved."""
    scope = function.__globals__
    values = {name: scope[name] for name in _iterate_names(function.__code__) if name in scope}
    return {
        name: value.resolve() if isinstance(value, LazyImportType) else value
        for name, value in values.items()
    }


def compute_fingerprint(function: FunctionType, options: object) -> str:
    """Return a digest that is equal in every process, and ignores docstrings and local names.

    A global that has a `fingerprint` attribute, as a kernel does, is represented by it.
    """
    names = list(_iterate_names(function.__code__))
    dependencies = [function.__code__, function.__defaults__, options]
    for value in get_referenced_globals(function).values():
        dependencies.append(value)
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] != "numpy":
            dependencies += [vars(value)[name] for name in names if name in vars(value)]
    return hashlib.sha256(repr(_describe(dependencies)).encode()).hexdigest()


def _iterate_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)


@cache
def _compute_simd_checksum() -> int:
    """The machine code of a SIMD operation comes from its lowering, and not from its bytecode."""
    paths = sorted(Path(__file__).parent.glob("*_lowering.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def _describe(value: Any) -> object:
    """Return an object whose `repr` identifies `value` and holds no address."""
    match value:
        case CodeType():
            constants = value.co_consts[bool(value.co_flags & _CO_HAS_DOCSTRING) :]
            return value.co_code, value.co_exceptiontable, value.co_names, _describe(constants)
        case np.ndarray():
            return value.dtype.descr, value.shape, zlib.crc32(value.tobytes())
        case tuple() | list():
            return getattr(value, "_fields", None), list(map(_describe, value))
        case set() | frozenset():
            return sorted(map(repr, value))
        case dict():
            return _describe(list(value.items()))
        case FunctionType() if value.__module__ in _LOWERED_MODULES:
            return value.__name__, _compute_simd_checksum()
        case EnumType():
            return list(value)
        case type():
            return value.__name__, *map(vars(value).get, ("_fields", "_field_defaults"))
        case (
            None | int() | float() | str() | bytes() | slice() | Enum() | np.generic() | np.dtype()
        ):
            return value
    return getattr(value, "fingerprint", None) or getattr(value, "__name__", None)
