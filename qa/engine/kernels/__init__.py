"""Attention and Q8_0 products for x86-64, in C. hatch_build.py compiles them, and runs this with nothing installed."""

import hashlib
from pathlib import Path

_AVX2 = ("avx2", "fma", "f16c")
# The best first, each with what it needs of the processor.
VARIANTS = {"avx512_vnni": (*_AVX2, "avx512f", "avx512_vnni"), "avx512": (*_AVX2, "avx512f"), "avx2": _AVX2}
# About so many times as fast as llama.cpp's are their products.
PRODUCT_GAINS = {"avx512_vnni": 5, "avx512": 2, "avx2": 2}


def library(variant: str) -> Path:
    """Named by its sources, so that one compiled from others is never loaded."""
    folder = Path(__file__).parent
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.[ch]"))))
    return folder / f"{variant}-{digest.hexdigest()[:12]}.so"
