"""Compiles qa/engine/kernels when the package is built or installed: one library for each kind of x86-64 processor."""

import os
import platform
import shlex
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

KERNELS = Path("qa/engine/kernels")
AVX2 = "-mavx2 -mfma -mf16c"
VARIANTS = {"avx2": AVX2, "avx512": f"{AVX2} -mavx512f", "avx512_vnni": f"{AVX2} -mavx512f -mavx512vnni"}
FLAGS = "-std=gnu11 -O3 -Wall -Wextra -shared -fPIC -fvisibility=hidden"


class Kernels(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if platform.machine() != "x86_64":
            return
        folder = Path(self.root, KERNELS)
        for name, features in VARIANTS.items():
            # A running worker has the old file mapped, so that is replaced and not written over.
            part = folder / f"{name}.part"
            compiler = shlex.split(f"{os.environ.get('CC', 'cc')} {FLAGS} {features}")
            subprocess.run([*compiler, "-o", part, *sorted(folder.glob("*.c"))], check=True)
            part.replace(folder / f"{name}.so")
            build_data["artifacts"].append(f"/{KERNELS}/{name}.so")
        system = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{system}")
