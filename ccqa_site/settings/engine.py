from typing import Any

from ccqa_site import environment as env
from ccqa_site.settings.folders import CCQA_HOME


def _one_of(name: str, *values: str) -> Any:
    """None leaves the choice to the engine."""
    value = env.one_of(name, "auto", *values)
    return None if value == "auto" else value


def _size(name: str) -> int | None:
    """None leaves it to be sized from the machine."""
    return None if env.text(name, "auto").lower() == "auto" else env.integer(name, 0)


CCQA_MAX_CONTEXT = env.integer("CCQA_MAX_CONTEXT", 32_768, minimum=512)
CCQA_THREADS = env.integer("CCQA_THREADS", 0)
CCQA_BATCH_TOKENS = env.integer("CCQA_BATCH_TOKENS", 0)
CCQA_ATTENTION = _one_of("CCQA_ATTENTION", "blas", "flash", "plain")
CCQA_CACHE_TYPE = _one_of("CCQA_CACHE_TYPE", "f16", "bf16", "q8_0")
CCQA_GPU_LAYERS = env.integer("CCQA_GPU_LAYERS", -1, minimum=-1)
CCQA_GPUS = env.items("CCQA_GPUS")
CCQA_KEEP_MB = _size("CCQA_KEEP_MB")
CCQA_KEEP_DISK_GB = _size("CCQA_KEEP_DISK_GB")
CCQA_KEEP_FOLDER = env.path("CCQA_KEEP_FOLDER", CCQA_HOME / "kept")

CCQA_TUNE_FOLDER = env.path("CCQA_TUNE_FOLDER", CCQA_HOME / "tuning")
CCQA_TUNE_DISK_GB = env.integer("CCQA_TUNE_DISK_GB", 20)
CCQA_TUNE_GIVES_WAY = env.flag("CCQA_TUNE_GIVES_WAY", default=True)
