"""Records that the base model has read, kept on disk within a budget. One that does not fit is read again."""

import shutil
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from qa.tuning.learning.lessons import Lesson
from qa.tuning.learning.network import Network

# Left free for the database, which often shares the disk.
SPARE_BYTES = 2 * 2**30


class Shelf:
    def __init__(self, network: Network, folder: Path, budget: int) -> None:
        self._network, self._folder, self._budget = network, folder, budget
        self.bytes = sum(each.stat().st_size for each in folder.glob("*.reading"))

    def holds(self, lesson: Lesson) -> bool:
        return self._path(lesson).exists()

    def has_room(self, size: int) -> bool:
        return self.bytes + size <= self._budget and size + SPARE_BYTES <= shutil.disk_usage(self._folder).free

    def reading(self, lesson: Lesson) -> Tensor:
        path = self._path(lesson)
        try:
            return load_file(path)["reading"].to(self._network.device, self._network.dtype)
        except (FileNotFoundError, SafetensorError):
            path.unlink(missing_ok=True)
        reading = self._network.read(lesson.record)
        if self.has_room(reading.nbytes):
            part = path.with_suffix(".part")
            self.bytes += part.write_bytes(save({"reading": reading}))
            part.replace(path)
        return reading

    def _path(self, lesson: Lesson) -> Path:
        return self._folder / f"{lesson.id}.reading"
