"""Compile the tagging path into the directory given as the argument. hatch_build.py runs this."""

import sys
from pathlib import Path

from postagger.precompile.runner import compile_workloads
from postagger.precompile.workloads import TAGGING_WORKLOADS
from postagger.runtime.compile_cache import store_entry

if __name__ == "__main__":
    for name, payload in compile_workloads(TAGGING_WORKLOADS).items():
        store_entry(Path(sys.argv[1]), name, payload)
