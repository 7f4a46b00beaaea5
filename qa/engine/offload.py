"""Which of a model's layers go to which GPU."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qa.engine.errors import EngineError

# Left free on each GPU, as by llama.cpp's own tools, for what a driver takes only once the work has begun.
MARGIN_BYTES = 2**30
# The tensors of a mixture's experts, as llama.cpp's own tools know them.
EXPERTS = r"\.ffn_(up|down|gate|gate_up)_(ch|)exps"


@dataclass(frozen=True)
class Gpu:
    name: str
    description: str
    free: int
    total: int
    handle: int = field(default=0, repr=False)


@dataclass(frozen=True)
class Placement:
    """Each GPU with its number of layers, in the order of the layers. The output counts as the last layer."""

    shares: tuple[tuple[Gpu, int], ...] = ()
    # The experts of so many layers, counted from the model's first, stay in the host's memory.
    host_experts: int = 0
    # A larger context than this keeps its cache in the host's memory.
    cache_cells: int = 0

    @property
    def layers(self) -> int:
        return sum(count for _, count in self.shares)


@dataclass(frozen=True)
class Sizes:
    """In bytes, for each layer and last the output. The experts are part of the weights."""

    weights: Sequence[int]
    experts: Sequence[int]

    @classmethod
    def of(cls, tensors: Mapping[str, int], layers: int) -> "Sizes":
        weights = [0] * layers + [tensors.get("output.weight", tensors.get("token_embd.weight", 0))]
        experts = [0] * (layers + 1)
        for name, size in tensors.items():
            if name.startswith("blk.") and (layer := int(name.split(".")[1])) < layers:
                weights[layer] += size
                experts[layer] += size if re.search(EXPERTS, name) else 0
        return cls(weights, experts)

    def on_gpu(self, cache: int, host_experts: int) -> list[int]:
        """With each layer's part of `cache`."""
        part = -(-cache // max(len(self.weights) - 1, 1))
        own = [size - self.experts[layer] * (layer < host_experts) for layer, size in enumerate(self.weights)]
        return [*(size + part for size in own[:-1]), own[-1]]


def chosen_gpus(found: Sequence[Gpu], wanted: Sequence[str]) -> list[Gpu]:
    """`wanted` holds GPUs' numbers, or "all". With none, the first GPU if there is one."""
    if not wanted:
        return list(found[:1])
    if list(wanted) == ["all"]:
        return list(found)
    for number in wanted:
        if not number.isdecimal() or int(number) >= len(found):
            seen = ", ".join(f"{index} ({gpu.description})" for index, gpu in enumerate(found)) or "none"
            raise EngineError(f"CCQA_GPUS names GPU {number}, which llama.cpp does not see. It sees: {seen}.")
    return [found[number] for number in dict.fromkeys(map(int, wanted))]


def place(sizes: Sizes, gpus: Sequence[Gpu], cache: int, working: int, layers: int = -1) -> Placement:
    """The last `layers` layers, or as many as fit if that is negative, shared by the GPUs' free memory.

    A token meets few of a mixture's experts, so they leave the GPUs before any layer does.
    """
    rooms, total = [_room(gpu, working) for gpu in gpus], len(sizes.weights)
    if layers >= 0:
        counts = _shared(sizes.on_gpu(cache, 0)[total - min(layers, total) :], [max(room, 1) for room in rooms])[0]
        return _placement(gpus, counts, 0)
    most = total - 1 if any(sizes.experts) else 0
    for host_experts, start in [*((n, 0) for n in range(most)), *((most, start) for start in range(total))]:
        counts, fitting = _shared(sizes.on_gpu(cache, host_experts)[start:], rooms)
        if fitting:
            return _placement(gpus, counts, host_experts)
    return Placement()


def fits(sizes: Sizes, placement: Placement, cache: int, working: int) -> bool:
    placed = sizes.on_gpu(cache, placement.host_experts)[len(sizes.weights) - placement.layers :]
    rooms = [_room(gpu, working) for gpu, _ in placement.shares]
    return _runs_fit(placed, [count for _, count in placement.shares], rooms)


def _room(gpu: Gpu, working: int) -> int:
    return max(gpu.free - MARGIN_BYTES - working, 0)


def _placement(gpus: Sequence[Gpu], counts: Sequence[int], host_experts: int) -> Placement:
    return Placement(tuple((gpu, count) for gpu, count in zip(gpus, counts, strict=True) if count), host_experts)


def _shared(sizes: Sequence[int], rooms: Sequence[int]) -> tuple[list[int], bool]:
    """Runs of layers in proportion to the rooms, and whether each run fits its room."""
    counts, left = [], list(sizes)
    for index, room in enumerate(rooms):
        share = sum(left) * room / max(sum(rooms[index:]), 1)
        taken = used = 0
        while taken < len(left) and (index == len(rooms) - 1 or used + left[taken] / 2 <= share):
            used += left[taken]
            taken += 1
        if used > room and index < len(rooms) - 1 and sum(sizes) <= sum(rooms):
            taken -= 1
        counts.append(taken)
        left = left[taken:]
    return counts, _runs_fit(sizes, counts, rooms)


def _runs_fit(sizes: Sequence[int], counts: Sequence[int], rooms: Sequence[int]) -> bool:
    starts = [sum(counts[:index]) for index in range(len(counts))]
    return all(sum(sizes[at : at + n]) <= room for at, n, room in zip(starts, counts, rooms, strict=True))
