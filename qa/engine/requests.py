"""What can be asked of an engine, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from qa.engine.kept.disk import Locker

Tokens = tuple[int, ...]
Scorer = Literal["mean", "sum", "forced"]
# What may follow an option. `any` is whatever does not make it a longer option, as in "T2N0".
Ending = Literal["turn", "line", "clause", "word", "any"]

# Called between short decodes with the record's tokens read so far and in all. It may raise to stop the work.
Checkpoint = Callable[[int, int], None]


@dataclass(frozen=True)
class Reading:
    """Everything before the question. Questions with the same reading share one pass over it."""

    system: str
    record: str
    examples: tuple[tuple[str, str], ...] = ()  # earlier turns: what was asked, and the reply


@dataclass(frozen=True)
class Prompt:
    """What follows the record, and the words that the model's reply is opened with."""

    question: str
    stem: str = ""


@dataclass(frozen=True)
class Choice:
    """Options to score under each wording; an option may have several spellings.

    `mean` is the mean log-probability of an option's tokens. `sum` is the full log-probability that the
    reply is the option and then ends. `forced` is the same for a reply that must be an option: wherever the
    spellings part, only the ways that they go are weighed. With `certain` set, only those options are sure to
    be scored: the rest are too many, and are explored best first.
    """

    wordings: tuple[Prompt, ...]
    spellings: Mapping[str, tuple[str, ...]]
    scorer: Scorer = "sum"
    ending: Ending = "word"
    certain: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Scores:
    """One wording's log-scores by option, and the log of the probability in branches left unexplored.

    `mass` is the probability that the model, left to itself, would have replied with one of the options.
    `mean` and `forced` know no such thing, and give 1.
    """

    options: dict[str, float]
    unexplored: float | None = None
    mass: float = 1.0


@dataclass(frozen=True)
class Reply:
    text: str
    logprobs: tuple[float, ...]
    finished: bool

    def __post_init__(self) -> None:
        # A model can write a NUL, and PostgreSQL cannot store one.
        object.__setattr__(self, "text", self.text.replace("\0", ""))


@dataclass(frozen=True)
class ReadResult:
    tokens: int
    reused: int


class Reader(Protocol):
    def spare(self, reading: Reading, prompts: Sequence[Prompt]) -> int:
        """Tokens left over beside the longest prompt and its reply. `read` refuses when this is negative."""

    def holds(self, reading: Reading) -> bool:
        """Whether all of it is live or kept, so that reading it costs no decode."""

    def can_keep(self, tokens: int, locker: "Locker | None" = None) -> bool:
        """Whether readings of so many tokens in all can be kept at once, in memory or in the locker."""

    def set_aside(self) -> AbstractContextManager[None]:
        """For a checkpoint: within it other records can be read, and afterwards the work goes on undisturbed."""

    def read(
        self,
        reading: Reading,
        prompts: Sequence[Prompt],
        checkpoint: Checkpoint,
        keep: bool = False,
        locker: "Locker | None" = None,
    ) -> ReadResult: ...

    def store(self) -> None:
        """Sends what has been read last to its locker. It takes a moment, so it is called once the answers are out."""

    def score(self, choices: Sequence[Choice], adapter: Path | None = None) -> list[list[Scores]]:
        """An adapter acts on these questions and their options, and never on the record."""

    def score_apart(self, reading: Reading, choices: Sequence[Choice], pause: Callable[[], None]) -> list[list[Scores]]:
        """After a short reading of their own, with no record in sight. The record stays read. `pause` may raise."""

    def write(self, prompt: Prompt, max_tokens: int, stop: str = "") -> Reply:
        """Greedy. The reply ends with the model's turn, or before `stop`. One that loops is cut short."""

    def close(self) -> None: ...
