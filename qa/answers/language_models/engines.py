"""The one model that this process has loaded. The web process never calls this."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from django.conf import settings

from ccqa_core import progress
from ccqa_core.messages import Message
from qa.answers.language_models import lockers
from qa.answers.models import LanguageModel
from qa.catalog.language import record_language
from qa.catalog.recipes import recipe
from qa.engine import embedding
from qa.engine.errors import BadModelFile
from qa.engine.gguf_file import check_gguf, sha256_of, size_and_stamp
from qa.engine.kept.disk import Locker
from qa.engine.kept.vectors import StoredVectors
from qa.engine.requests import Reader
from qa.engine.runtime_settings import AttentionKind, CacheType, Overrides
from qa.inference.context import method_signature

if TYPE_CHECKING:
    from qa.engine.reader import LlamaReader

# Reading so much of a model's file may take as long as any other step may.
BYTES_A_STEP = 2**29

_loaded: dict[str, "LlamaReader"] = {}
_vectors: dict[str, embedding.Vectors] = {}
# Each host's copy of a file has a time stamp of its own, and the database holds only one.
_verified: set[tuple[Path, int, str]] = set()


def reader_options() -> dict[str, Any]:
    return {
        "max_context": settings.CCQA_MAX_CONTEXT,
        "overrides": Overrides(
            threads=settings.CCQA_THREADS or None,
            batch=settings.CCQA_BATCH_TOKENS or None,
            attention=cast(AttentionKind | None, settings.CCQA_ATTENTION),
            cache_type=cast(CacheType | None, settings.CCQA_CACHE_TYPE),
        ),
        "gpu_layers": settings.CCQA_GPU_LAYERS,
        "gpus": settings.CCQA_GPUS,
    }


def keep_bytes() -> int | None:
    """None leaves it to the machine's memory."""
    return None if settings.CCQA_KEEP_MB is None else settings.CCQA_KEEP_MB * 2**20


def reader_for(model: LanguageModel) -> Reader:
    # Loaded on first use: a model loaded before Celery forks would break CUDA.
    from qa.engine.reader import LlamaReader

    check_unchanged(model)
    model = model.reading_model
    if model.sha256 not in _loaded:
        unload()
        with progress.watched(model.size / BYTES_A_STEP):
            reader = LlamaReader(
                model.path,
                keep_bytes=keep_bytes(),
                sha256=model.sha256,
                instructions=lockers.for_instructions(),
                **reader_options(),
            )
            _loaded[model.sha256] = reader
            reader.warm_up()
    return _loaded[model.sha256]


def warm_up(model: LanguageModel) -> None:
    """Spares the first question the loading."""
    record_language("")
    reader_for(model)
    if vectors := embedder():
        vectors.embed([""])


def embedder() -> embedding.Embedder | None:
    """None until it has been fetched. Passages are then proposed by their words alone."""
    installed = embedding.MULTILINGUAL.installed(settings.CCQA_MODELS)
    return installed and embedding.RememberingEmbedder(installed, _vectors)


@contextmanager
def embedder_for(locker: Locker | None) -> Iterator[embedding.Embedder | None]:
    """One that takes a patient's vectors from their locker, and leaves the new ones there."""
    if not (plain := embedder()) or not locker:
        yield plain
        return
    vectors = StoredVectors(plain, locker.of_kind(embedding.MULTILINGUAL.repository))
    yield vectors
    vectors.store()


def has_embedder() -> bool:
    return embedding.MULTILINGUAL.is_installed(settings.CCQA_MODELS)


def method_of(model: LanguageModel, recipe_name: str = "") -> str:
    """How evidence would be found on this host today."""
    return method_signature(recipe(recipe_name or model.recipe), has_embedder(), model.judges_passages)


def loaded_facts() -> dict[str, Any]:
    """Called from the heartbeat's thread too, so it must not call into llama.cpp."""
    for sha256, reader in _loaded.copy().items():
        adapters = sorted(f"{path.parent.name}/{path.name}" for path in settings.CCQA_MODELS.glob("tuned/*.gguf"))
        return {"sha256": sha256, "adapters": adapters, **reader.facts()}
    return {}


def store() -> None:
    """For a worker that is stopped, so that the next goes on with the reading where this one was."""
    for reader in _loaded.values():
        reader.store()


def finish_writing() -> None:
    """A worker's child ends without waiting for its threads."""
    for reader in _loaded.values():
        reader.finish_writing()


def unload() -> None:
    _vectors.clear()
    while _loaded:
        _loaded.popitem()[1].close()


def check_present(model: LanguageModel) -> None:
    """An adapter cannot be fetched or added again, as other files can."""
    if model.base:
        check_gguf(model.path, f"Copy it to {model.path.parent} from the host that made it, or from a backup.")
    else:
        check_gguf(model.path)


def check_unchanged(model: LanguageModel) -> None:
    """Calibration holds for one file only, so another file under the same name must not answer."""
    if model.base:
        check_unchanged(model.base)
    check_present(model)
    size, stamp = size_and_stamp(model.path)
    if (size, stamp) == (model.size, model.modified_ns) or (model.path, stamp, model.sha256) in _verified:
        return
    with progress.watched(size / BYTES_A_STEP):
        changed = size != model.size or sha256_of(model.path) != model.sha256
    if changed:
        raise BadModelFile(
            Message("The model file {file} is damaged, or has changed since it was added.", file=model.path.name)
        )
    _verified.add((model.path, stamp, model.sha256))
    LanguageModel.objects.filter(pk=model.pk).update(modified_ns=stamp)
