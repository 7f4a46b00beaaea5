"""The one model that this process has loaded. The web process never calls this."""

from typing import Any

from django.conf import settings

from qa.answers.models import LanguageModel
from qa.engine.errors import BadModelFile
from qa.engine.gguf_file import check_gguf, sha256_of
from qa.engine.requests import Reader

_loaded: dict[str, Reader] = {}


def reader_for(model: LanguageModel) -> Reader:
    # Loaded on first use: a model loaded before Celery forks would break CUDA.
    from qa.engine.reader import LlamaReader

    _check_unchanged(model)
    if model.sha256 not in _loaded:
        unload()
        _loaded[model.sha256] = LlamaReader(
            model.path,
            max_context=settings.CCQA_MAX_CONTEXT,
            threads=settings.CCQA_THREADS or None,
            gpu_layers=settings.CCQA_GPU_LAYERS,
            keep_bytes=settings.CCQA_KEEP_MB * 2**20,
        )
    return _loaded[model.sha256]


def loaded_facts() -> dict[str, Any]:
    """Called from the heartbeat's thread too, so it must not call into llama.cpp."""
    return {"sha256": sha256 for sha256 in list(_loaded)}


def unload() -> None:
    while _loaded:
        _loaded.popitem()[1].close()


def _check_unchanged(model: LanguageModel) -> None:
    """Calibration holds for one file only, so another file under the same name must not answer."""
    check_gguf(model.path)
    stat = model.path.stat()
    if (stat.st_size, stat.st_mtime_ns) == (model.size, model.modified_ns):
        return
    if stat.st_size != model.size or sha256_of(model.path) != model.sha256:
        raise BadModelFile(f"The model file {model.path.name} is damaged, or has changed since it was added.")
    LanguageModel.objects.filter(pk=model.pk).update(modified_ns=stat.st_mtime_ns)
