"""kombu's filesystem transport, without its two ways of killing a worker."""

import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: Any, **_: Any) -> None:  # type: ignore[override]
        """Written under another name first, or the worker can take the file while it is still empty."""
        path = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg"
        draft = path.with_suffix(".part")
        draft.write_text(dumps(payload))
        draft.replace(path)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """A damaged message is dropped. Nothing is lost with it, since the sweep finds its job."""
        for message in sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg")):
            try:
                content = message.read_bytes()
                message.unlink()
                payload = loads(content)
            except (OSError, ValueError):
                continue
            if isinstance(payload, dict) and "properties" in payload:
                return payload
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
