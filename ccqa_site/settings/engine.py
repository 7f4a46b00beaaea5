from typing import Any

from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env


def _one_of(name: str, *values: str) -> Any:
    """None leaves the choice to the engine."""
    value = env.text(name, "auto").lower()
    if value not in ("auto", *values):
        raise ImproperlyConfigured(f"{name} must be one of auto, {', '.join(values)}, not {value!r}.")
    return None if value == "auto" else value


CCQA_MAX_CONTEXT = env.integer("CCQA_MAX_CONTEXT", 32_768, minimum=512)
CCQA_THREADS = env.integer("CCQA_THREADS", 0)
CCQA_BATCH_TOKENS = env.integer("CCQA_BATCH_TOKENS", 0)
CCQA_ATTENTION = _one_of("CCQA_ATTENTION", "blas", "flash", "plain")
CCQA_CACHE_TYPE = _one_of("CCQA_CACHE_TYPE", "f16", "bf16", "q8_0")
CCQA_GPU_LAYERS = env.integer("CCQA_GPU_LAYERS", -1, minimum=-1)
CCQA_GPUS = env.items("CCQA_GPUS")
CCQA_KEEP_MB = env.integer("CCQA_KEEP_MB", 2048)
