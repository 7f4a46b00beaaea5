"""Loads a model file, with as much of it on GPUs as fits there."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from qa.engine.bindings import ggml
from qa.engine.bindings.context import dry_run
from qa.engine.bindings.model import Model
from qa.engine.errors import OutOfMemory
from qa.engine.gguf_file import check_gguf, parts_of
from qa.engine.offload import Gpu, Placement, Sizes, chosen_gpus, fits, place
from qa.engine.prefix_cache import APART_CELLS, BRANCH_CELLS, CONTEXT_STEP, rounded_cells
from qa.engine.runtime_settings import Overrides, choose_settings

# Weights give way on a GPU to the cache of a context this large. A longer record takes what is left, or the host's.
RESERVED_CELLS = 6144


@dataclass(frozen=True)
class Needs:
    """What a reader's two contexts take beside the weights: on each GPU, and for the cache of all layers."""

    most_cells: int
    working: int = 0
    fixed_cache: int = 0
    cache_a_cell: float = 0

    def cache(self, cells: int) -> int:
        return self.fixed_cache + round(self.cache_a_cell * min(cells, self.most_cells))


def load_model(path: Path, layers: int, gpus: Sequence[str], max_context: int | None, overrides: Overrides) -> Model:
    """With `layers` negative, as many go to the GPUs as fit."""
    check_gguf(path)
    first = parts_of(path)[0]
    chosen = chosen_gpus(ggml.gpus(), gpus) if layers else []
    while chosen:
        placement = fit(first, chosen, layers, max_context, overrides)
        try:
            return Model(first, placement)
        except OutOfMemory:
            # Another process took memory meanwhile.
            if layers >= 0 or not placement.layers:
                raise
            chosen = [replace(gpu, free=gpu.free * 3 // 4) for gpu in chosen]
    return Model(first)


def fit(path: Path, gpus: Sequence[Gpu], layers: int, max_context: int | None, overrides: Overrides) -> Placement:
    """Working memory depends on the placement, so each placement is tried in a dry run until one stands."""
    with closing(Model(path, weights=False)) as header:
        limit, count = min(header.trained_context, max_context or header.trained_context), header.layers
    sizes = Sizes.of({name: size for part in parts_of(path) for name, size in ggml.tensor_sizes(part).items()}, count)
    needs, tried = Needs(rounded_cells(limit + BRANCH_CELLS)), set()
    while (placement := place(sizes, gpus, needs.cache(RESERVED_CELLS), needs.working, layers)) not in tried:
        if not placement.layers:
            return placement
        tried.add(placement)
        found = _measure(path, placement, needs.most_cells, overrides)
        needs = replace(found, working=max(found.working, needs.working))
    steps = range(needs.most_cells, 0, -CONTEXT_STEP)
    cells = next((cells for cells in steps if fits(sizes, placement, needs.cache(cells), needs.working)), 0)
    return replace(placement, cache_cells=cells)


def _measure(path: Path, placement: Placement, most_cells: int, overrides: Overrides) -> Needs:
    with closing(Model(path, placement, dry=True)) as model:
        plan = choose_settings(overrides, model.workload, 0)
        # A cache in the host's memory passes through the working memory, which is then at its largest.
        longest = dry_run(model, most_cells, plan, cache_on_host=True)
        apart = dry_run(model, APART_CELLS, plan, cache_on_host=False)
    a_cell = (longest.cache - apart.cache) / (most_cells - APART_CELLS)
    fixed = apart.cache + round(longest.cache - a_cell * most_cells)
    return Needs(most_cells, longest.working + apart.working, fixed, a_cell)
