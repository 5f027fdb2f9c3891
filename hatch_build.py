"""The build hook that compiles the tagging path for this processor into the wheel.

The result is only a cache. On another kind of processor, or if this step fails, the package
compiles what it needs when it is first used.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COMPILED_DIRECTORY = "postagger/runtime/compiled"


class CompileHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [name for name in self.metadata.core.dependencies if name.startswith("num")]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        output_directory = Path(self._scratch.name, "compiled")
        # The user's cache is neither read nor filled, unless NUMBA_CACHE_DIR asks for that.
        environment = {"NUMBA_CACHE_DIR": self._scratch.name, **os.environ}
        command = [sys.executable, "-m", "postagger.precompile", output_directory]
        try:
            subprocess.run(command, cwd=self.root, env=environment, check=True)
            if version == "editable":
                shutil.rmtree(Path(self.root, COMPILED_DIRECTORY), ignore_errors=True)
                shutil.copytree(output_directory, Path(self.root, COMPILED_DIRECTORY))
            elif output_directory.exists():
                build_data["force_include"][str(output_directory)] = COMPILED_DIRECTORY
        except (OSError, subprocess.SubprocessError) as error:
            self.app.display_warning(f"postagger will compile its code on first use: {error}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
