"""What every side is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qa.engine.requests import Choice, Reading, Tokens


@dataclass(frozen=True)
class Ask:
    """One prompt as a peer gets it. It may write as many tokens as the longest option has, and one to end."""

    question: str
    stem: str
    tokens: Tokens
    max_tokens: int


@dataclass(frozen=True)
class Workload:
    model: Path
    options: dict[str, Any]  # of LlamaReader
    threads: int
    gpu_layers: int
    reading: Reading
    prefix: Tokens
    choices: dict[str, Choice]
    asks: list[Ask]

    @property
    def context(self) -> int:
        return len(self.prefix) + max(len(ask.tokens) + ask.max_tokens for ask in self.asks) + 64
