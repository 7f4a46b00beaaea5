"""What every side is given."""

from dataclasses import dataclass
from pathlib import Path

from qa.catalog.questions import Question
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
    threads: int
    gpu_layers: int
    reading: Reading
    prefix: Tokens
    questions: dict[str, Question]
    choices: dict[str, Choice]
    asks: list[Ask]

    @property
    def context(self) -> int:
        return len(self.prefix) + max((len(ask.tokens) + ask.max_tokens for ask in self.asks), default=0) + 64

    def answers_in(self, replies: list[str]) -> dict[str, str]:
        """By question, the option with which the reply to its first wording begins."""
        answers, first = {}, 0
        for key, choice in self.choices.items():
            reply = f"{replies[first].strip().casefold()} "
            spelled = {text.strip().casefold(): option for option, texts in choice.spellings.items() for text in texts}
            begun = [text for text in spelled if reply.startswith(text) and not reply[len(text)].isdigit()]
            answers[key] = spelled[max(begun, key=len)] if begun else ""
            first += len(choice.wordings)
        return answers
