"""Rules that hold for every kernel that Python calls."""

import pkgutil
import subprocess
import sys
from annotationlib import get_annotations
from importlib import import_module
from typing import get_args, get_origin

import numpy as np
import pytest

import postagger
from postagger.runtime.jit import Kernel


def find_entry_points():
    kernels = {}
    for module in pkgutil.walk_packages(postagger.__path__, "postagger."):
        try:
            values = vars(import_module(module.name)).values()
        except ImportError:  # a module of an extra that is not installed
            continue
        for value in values:
            if isinstance(value, Kernel) and value.is_entry_point:
                kernels[f"{value.__module__}.{value.__name__}"] = value
    return kernels


def is_scalar_or_array(annotation):
    annotation = getattr(annotation, "__value__", annotation)  # the target of a type alias
    if isinstance(annotation, type(int | float)):
        return all(map(is_scalar_or_array, get_args(annotation)))
    origin = get_origin(annotation) or annotation or type(None)
    if hasattr(origin, "__value__"):
        return is_scalar_or_array(origin)
    return issubclass(origin, int | float | np.generic | np.ndarray | type(None))


def test_no_entry_point_returns_a_tuple():
    """Boxing a named tuple runs Python code, where a raising signal handler would crash."""
    kernels = find_entry_points()
    return_types = {name: get_annotations(kernels[name].__wrapped__)["return"] for name in kernels}
    assert len(kernels) > 20
    assert not is_scalar_or_array(tuple[int, int])
    assert [name for name in kernels if not is_scalar_or_array(return_types[name])] == []


def test_compile_reaches_every_entry_point(tmp_path):
    """A kernel that only other kernels call must be an `allocating_kernel` or shared."""
    pytest.importorskip("spacy")
    script = f"""
import runpy
from pathlib import Path
from postagger.precompile.runner import run_workloads
from postagger.precompile.workloads import ALL_WORKLOADS

run_workloads(ALL_WORKLOADS, Path({str(tmp_path)!r}))
for name, kernel in runpy.run_path({__file__!r})["find_entry_points"]().items():
    if "compiled" not in vars(kernel) and not kernel.is_shared:
        print(name)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
