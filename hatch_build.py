"""Compiles qa/engine/kernels when the package is built or installed: one library for each kind of x86-64 processor."""

import os
import platform
import runpy
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

KERNELS = Path("qa/engine/kernels")
FLAGS = "-std=gnu11 -O3 -Wall -Wextra -shared -fPIC -fvisibility=hidden"


class Kernels(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        compiler, folder = shlex.split(os.environ.get("CC") or "cc"), Path(self.root, KERNELS)
        if platform.machine() != "x86_64" or not shutil.which(compiler[0]):
            return  # llama.cpp then does all, and `ccqa doctor` says so where that is a loss
        package = runpy.run_path(str(folder / "__init__.py"))
        # Unlinked and not written over, as a running worker has one mapped.
        for earlier in folder.glob("*.so") if version == "editable" else ():
            earlier.unlink()
        for variant, features in package["VARIANTS"].items():
            name = package["library"](variant).name
            built = folder / name if version == "editable" else Path(self._scratch.name, name)
            flags = [*FLAGS.split(), *(f"-m{feature.replace('_', '')}" for feature in features)]
            subprocess.run([*compiler, *flags, "-o", built, *sorted(folder.glob("*.c"))], check=True)
            if version != "editable":
                build_data["force_include"][str(built)] = str(KERNELS / name)
        system = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{system}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
