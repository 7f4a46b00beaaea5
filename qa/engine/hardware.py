"""The GPUs that a machine has, and whether llama.cpp can use them."""

import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import Literal, NamedTuple

from qa.engine.errors import EngineError
from qa.engine.machine import size_in_words
from qa.engine.offload import chosen_gpus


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


def gpu_use(
    layers: int, wanted: Sequence[str], required: bool = False
) -> tuple[Literal["ok", "warning", "problem"], str]:
    """What a model would run on with these settings. This starts CUDA."""
    from qa.engine.bindings import ggml

    found, present = ggml.gpus(), cards()
    try:
        chosen = chosen_gpus(found, wanted)
    except EngineError as error:
        return "problem", str(error)
    if not layers and not required:
        return "warning" if found or present else "ok", "CCQA_GPU_LAYERS is 0, so no GPU is used."
    if found:
        names = [f"{gpu.description} ({size_in_words(gpu.free)} of {size_in_words(gpu.total)} free)" for gpu in chosen]
        unused = f" {len(found) - len(chosen)} more not used: see CCQA_GPUS." if len(found) > len(chosen) else ""
        return "ok", f"Using {', '.join(names)}.{unused}"
    if not present:
        return "problem" if required else "ok", "None was found, so the model runs on the CPU."
    name, backend = present[0]
    if ggml.built_for(backend):
        cure = "Check the driver, and CUDA_VISIBLE_DEVICES."
        return "problem", f"llama.cpp is built for the {name}, but does not see it. {cure}"
    cure = f"Build it again: make install-{backend}"
    return "problem", f"This machine has a GPU ({name}), but llama.cpp is a CPU build. {cure}"
