"""llama.cpp's libraries. A build for all processors has one for each kind, and leaves their loading to us."""

import ctypes
import os
from pathlib import Path

import llama_cpp as lib

LLAMA: ctypes.CDLL = lib.llama_cpp._lib
FOLDER = Path(LLAMA._name).parent

_VARIANTS = [ctypes.CDLL(str(path)) for path in sorted(FOLDER.glob("libggml-cpu-*"))]
# The one that ggml takes too. A variant that this processor cannot run scores 0.
CPU = max(_VARIANTS, key=lambda variant: variant.ggml_backend_score(), default=LLAMA)


def load() -> None:
    """Left to itself, llama.cpp would look beside Python's program and in the working directory."""
    if _VARIANTS:
        ctypes.CFUNCTYPE(None, ctypes.c_char_p)(("ggml_backend_load_all_from_path", LLAMA))(os.fsencode(FOLDER))
