"""What a calibrator takes and gives."""

import math
from dataclasses import dataclass
from itertools import zip_longest


@dataclass(frozen=True)
class Observation:
    question: str
    options: tuple[str, ...]
    # A row for each wording, of log-probabilities normalised over the options.
    scores: tuple[tuple[float, ...], ...]
    # How often each option's words stand in the record.
    mentions: tuple[int, ...]
    # The option that means "not documented". It has no words of its own.
    silent: str | None = None
    # For numbers: the options are only the candidates explored, and the truth may be none of them.
    open_ended: bool = False
    # The raw probability outside the options.
    unexplored: float = 0.0
    # The options that the record gives by their definition, as a diameter gives a T class.
    implied: tuple[str, ...] = ()
    # The chance that the model, left to itself, would have replied with one of the options.
    mass: float = 1.0
    # The two readings. The class that the record names, and the model takes to be meant. The options that a rule gives
    # from the size or the nodes that the model picked, and how sure it was of those.
    named: str = ""
    named_chance: float = 0.0
    derived: tuple[str, ...] = ()
    derived_chance: float = 0.0
    # By which prompts those were read. Empty for a model that cannot judge a passage.
    reading: str = ""
    # The options whose words the model has looked at, and found to be about something else.
    turned_down: tuple[str, ...] = ()
    # By option: its mentions beside the question's subject, and the sizes or counts in the record that would give it.
    beside: tuple[int, ...] = ()
    figures: tuple[int, ...] = ()
    # Digests of words, parted by spaces: by option those around its mentions and figures, and those around the subject.
    contexts: tuple[str, ...] = ()
    words: str = ""

    def __post_init__(self) -> None:
        if not self.options or len(set(self.options)) != len(self.options):
            raise ValueError(f"{self.question} needs options, each listed once.")
        if len(self.scores) not in (1, 2):
            raise ValueError(f"{self.question} needs the scores of one or two wordings.")
        if any(len(row) != len(self.options) for row in (*self.scores, self.mentions)):
            raise ValueError(f"{self.question} needs a score and a count of mentions for each option.")
        if any(math.isnan(value) for row in (*self.scores, (self.unexplored,)) for value in row):
            raise ValueError(f"{self.question} has a score that is not a number.")
        if min(self.mentions) < 0:
            raise ValueError(f"{self.question} has a negative count of mentions.")

    @property
    def agreed(self) -> str | None:
        """The option that both wordings put first, alone."""
        firsts = {at for row in self.scores for at, score in enumerate(row) if score == max(row)}
        return self.options[firsts.pop()] if len(self.scores) == 2 and len(firsts) == 1 else None

    @property
    def shares(self) -> dict[str, float]:
        """The wordings' probabilities, averaged."""
        chances = [sum(map(math.exp, scores)) for scores in zip(*self.scores, strict=True)]
        return {option: chance / sum(chances) for option, chance in zip(self.options, chances, strict=True)}

    @property
    def scored_mass(self) -> float:
        """The model's chance of replying with one of the options that have a score."""
        return self.mass * (1 - self.unexplored)

    @property
    def readings_differ(self) -> bool:
        return bool(self.named and self.derived) and self.named not in self.derived

    @property
    def stated(self) -> tuple[int, ...]:
        """The mentions that count: "unknown" in a record is about something else."""
        return self.counted(self.mentions)

    def counted(self, counts: tuple[int, ...]) -> tuple[int, ...]:
        ignored = (self.silent, *self.turned_down)
        return tuple(0 if option in ignored else n for option, n in zip_longest(self.options, counts, fillvalue=0))


@dataclass(frozen=True)
class Example:
    observation: Observation
    truth: str
    patient: str


@dataclass(frozen=True)
class Prediction:
    answer: str
    confidence: float
    # If open-ended, these add up to less than 1: the rest is the chance that it is none of them.
    probabilities: dict[str, float]
    # The labels cannot vouch for this answer, so it needs review whatever its confidence.
    guarded: bool
