"""A broker in a folder. Nothing that lies there can stop a worker: it holds only messages, and none is needed.

kombu's own filesystem transport keeps its bindings in files, which it trusts. Here they are in each process's memory.
"""

import time
import uuid
import zlib
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class Channel(virtual.Channel):
    def _put(self, queue: str, message: Any, **_: Any) -> None:
        """Written under another name first, or the worker can take the file while it is still empty."""
        content = dumps(message).encode()
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"{time.time_ns()}_{uuid.uuid4()}{_ending(content, queue)}"
        draft = path.with_suffix(".part")
        draft.write_bytes(content)
        draft.replace(path)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """A damaged message is dropped. Nothing is lost with it, since the sweep finds its job."""
        for message in self._messages(queue):
            try:
                content = message.read_bytes()
                message.unlink()
            except OSError:
                continue
            if content and message.name.endswith(_ending(content, queue)):
                return loads(content)
        raise Empty

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for message in messages:
            message.unlink(missing_ok=True)
        return len(messages)

    def _messages(self, queue: str) -> list[Path]:
        try:
            return sorted(filter(Path.is_file, self._folder.glob(f"*.{queue}.msg")))
        except OSError:
            return []

    @property
    def _folder(self) -> Path:
        return Path(self.connection.client.transport_options["folder"])


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "filesystem"


def _ending(content: bytes, queue: str) -> str:
    return f"_{zlib.crc32(content):08x}.{queue}.msg"
