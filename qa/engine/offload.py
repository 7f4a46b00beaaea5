"""How many of a model's layers go to which GPU."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qa.engine.errors import EngineError

# Left free on each GPU, for the driver and for a batch's working memory.
MARGIN_BYTES = 2**30


@dataclass(frozen=True)
class Gpu:
    name: str
    description: str
    free: int
    total: int
    handle: int = field(default=0, repr=False)


# Each GPU with its number of layers, in the order of the layers. The output counts as the last layer.
Placement = tuple[tuple[Gpu, int], ...]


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


def layer_bytes(tensors: Mapping[str, int], layers: int, cache_bytes: int) -> list[int]:
    """What each layer takes on a GPU with its part of the cache, and last the output."""
    sizes = [cache_bytes] * layers + [tensors.get("output.weight", tensors.get("token_embd.weight", 0))]
    for name, size in tensors.items():
        if name.startswith("blk.") and (layer := int(name.split(".")[1])) < layers:
            sizes[layer] += size
    return sizes


def place(sizes: Sequence[int], gpus: Sequence[Gpu], layers: int = -1) -> Placement:
    """The last `layers` layers, or as many as fit if that is negative, shared by the GPUs' free memory."""
    rooms = [max(gpu.free - MARGIN_BYTES, 0) for gpu in gpus]
    if not gpus:
        return ()
    if layers >= 0:
        counts = _shared(sizes[len(sizes) - min(layers, len(sizes)) :], [max(room, 1) for room in rooms])[0]
    else:
        tries = (_shared(sizes[start:], rooms) for start in range(len(sizes) + 1))
        counts = next(counts for counts, fits in tries if fits)
    return tuple((gpu, count) for gpu, count in zip(gpus, counts, strict=True) if count)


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
    starts = [sum(counts[:index]) for index in range(len(counts))]
    fits = all(sum(sizes[at : at + n]) <= room for at, n, room in zip(starts, counts, rooms, strict=True))
    return counts, fits
