"""The GPUs that a machine has, whether or not llama.cpp was built for them."""

import platform
import shutil
import subprocess
import sys
from typing import NamedTuple


class Card(NamedTuple):
    name: str
    backend: str  # also the Makefile's target: install-cuda, install-metal


def cards() -> list[Card]:
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return [Card("Apple silicon", "metal")]
    if not (program := shutil.which("nvidia-smi")):
        return []
    try:
        query = [program, "--query-gpu=name", "--format=csv,noheader"]
        listing = subprocess.run(query, capture_output=True, text=True, timeout=20, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    return [Card(name.strip(), "cuda") for name in listing.splitlines() if name.strip()]
