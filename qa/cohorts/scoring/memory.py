"""Keeps what a model wrote, so that an interrupted evaluation goes on from where it stopped."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from qa.cohorts.generation.model import OVERRULES, Model
from qa.engine.requests import Prompt, Reader, Reading, Reply


class RememberingModel(Model):
    """Replies are greedy and keyed by the whole prompt, so a kept one is what the model would write again."""

    def __init__(self, reader: Callable[[], Reader], file: Path) -> None:
        super().__init__(reader)
        self._file = file
        self._replies: dict[str, Reply] = {}
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for line in file.read_bytes().splitlines() if file.exists() else ():
            with suppress(ValueError):  # a line cut short
                key, text, finished = json.loads(line)
                self._replies[key] = Reply(text, (), finished)

    def write(self, reading: Reading, prompt: Prompt, max_tokens: int) -> Reply:
        return self._kept((reading, prompt, max_tokens), partial(super().write, reading, prompt, max_tokens))

    def go_on(self, reading: Reading, written: str, options: Sequence[str]) -> str:
        pick = partial(super().go_on, reading, written, options)
        return self._kept((reading, written, tuple(options), OVERRULES), lambda: Reply(pick(), (), True)).text

    def _kept(self, asked: tuple[object, ...], ask: Callable[[], Reply]) -> Reply:
        key = hashlib.sha256(repr(asked).encode()).hexdigest()
        if key not in self._replies:
            reply = self._replies[key] = ask()
            with self._file.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([key, reply.text, reply.finished]))
        return self._replies[key]
