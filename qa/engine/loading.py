"""Loads a model file, with as many of its layers on GPUs as fit there."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from qa.engine.bindings import ggml
from qa.engine.bindings.model import Model
from qa.engine.errors import OutOfMemory
from qa.engine.gguf_file import check_gguf, parts_of
from qa.engine.offload import chosen_gpus, layer_bytes, place
from qa.engine.prefix_cache import APART_CELLS, BRANCH_CELLS, CONTEXT_STEP
from qa.engine.runtime_settings import CacheType


def load_model(path: Path, layers: int, gpus: Sequence[str], max_context: int | None, cache_type: CacheType) -> Model:
    """With `layers` negative, room is left on the GPUs for the cache of the longest record allowed."""
    check_gguf(path)
    parts = parts_of(path)
    chosen = chosen_gpus(ggml.gpus(), gpus) if layers else []
    if not chosen:
        return Model(parts[0])
    with closing(Model(parts[0], weights=False)) as header:
        cells = min(header.trained_context, max_context or header.trained_context) + BRANCH_CELLS + CONTEXT_STEP
        cache = header.workload.cache_bytes(cells + APART_CELLS, cache_type) // max(header.layers, 1)
        tensors = {name: size for part in parts for name, size in ggml.tensor_sizes(part).items()}
        sizes = layer_bytes(tensors, header.layers, cache)
    placement = place(sizes, chosen, layers)
    while True:
        try:
            return Model(parts[0], placement)
        except OutOfMemory:
            # Another process took memory meanwhile, or the driver needs more than the margin.
            if layers >= 0 or not placement:
                raise
            placement = place(sizes, chosen, sum(count for _, count in placement) * 3 // 4)
