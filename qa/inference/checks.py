"""What the model is asked with no record in sight.

With the record before it, a model finds that any passage supports what it has read elsewhere.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from qa.catalog import data
from qa.catalog.prompts import check
from qa.catalog.words import share_found
from qa.engine.requests import Choice, Reader

# A question that is wrongly taken to stand alone finds nothing. One wrongly joined gets another question's answer.
SURELY_FOLLOWS = 0.8
# In doubt the model writes its reply, which can still be a yes or no.
SURELY_YES_OR_NO = 0.6

# By the fingerprint of a check and its prompt, the chance of each reply.
Verdicts = dict[str, dict[str, float]]


class Form(StrEnum):
    YES_NO = "yes_no"
    FACT = "fact"
    LIST = "list"
    SUMMARY = "summary"
    ADVICE = "advice"


@dataclass(frozen=True)
class Checker:
    reader: Reader
    pause: Callable[[], None]
    known: Verdicts

    def form(self, question: str, may_be_advice: bool = True) -> Form:
        (chances,) = self._chances("form", [{"question": question}])
        allowed = shares({form: chances[form] for form in Form if may_be_advice or form != Form.ADVICE})
        best = Form(max(allowed, key=allowed.__getitem__))
        return Form.FACT if best == Form.YES_NO and allowed[best] < SURELY_YES_OR_NO else best

    def follows_up(self, question: str) -> bool:
        (chances,) = self._chances("follow_up", [{"question": question}])
        return shares(chances)["follows"] >= SURELY_FOLLOWS

    def relevance(self, question: str, passages: Sequence[str]) -> list[float]:
        """For each passage, the chance that it answers the question."""
        found = self._chances("relevance", [{"question": question, "passage": each} for each in passages])
        return [1 - chances["silent"] for chances in found]

    def bear_on(self, question: str, passages: Sequence[str]) -> list[bool]:
        found = self._chances("topic", [{"question": question, "passage": each} for each in passages])
        return [chances["Yes"] > chances["No"] for chances in found]

    def yes_or_no(self, question: str, passages: Sequence[str]) -> list[dict[str, float]]:
        """For each passage, the shares of Yes, No and Unknown."""
        return list(map(shares, self._chances("yes_no", [{"question": question, "passage": p} for p in passages])))

    def true_of(self, criterion: str, passages: Sequence[str]) -> list[dict[str, float]]:
        """For each passage, the shares of Yes, No and Unknown."""
        return list(map(shares, self._chances("criterion", [{"criterion": criterion, "passage": p} for p in passages])))

    def support(self, question: str, answer: str, passage: str) -> dict[str, float]:
        """The shares of Yes, of No (it gives another answer) and of Unknown."""
        return shares(self._chances("support", [{"question": question, "answer": answer, "passage": passage}])[0])

    def has_ended(self, subject: str, passage: str) -> float:
        return shares(self._chances("ended", [{"subject": subject, "passage": passage}])[0])["ended"]

    def cancer_in(self, organ: str, passage: str) -> dict[str, float]:
        """The shares of what the passage may tell of that organ: a `primary` cancer, an `earlier` one, and others."""
        return shares(self._chances("cancer", [{"organ": organ, "passage": passage}])[0])

    def is_own(self, passage: str) -> float:
        """The chance that the passage's cancer is the patient's, and no relative's."""
        return shares(self._chances("whose", [{"passage": passage}])[0])["patient"]

    def length_of(self, figure: str, passage: str) -> dict[str, float]:
        """The shares of what it may measure: the `tumour`, and others."""
        return shares(self._chances("length", [{"figure": figure, "passage": passage}])[0])

    def nodes_in(self, passage: str) -> dict[str, float]:
        """The shares of its lymph nodes being `positive` or `negative`, and of its being `silent` on that."""
        return shares(self._chances("nodes", [{"passage": passage}])[0])

    def told_of(self, name: str, cases: Sequence[tuple[str, str]]) -> list[dict[str, float]]:
        """For each subject and passage, the shares of the replies to one of the checks in course.toml."""
        return list(map(shares, self._chances(name, [{"subject": each, "passage": text} for each, text in cases])))

    def choose(self, question: str, offered: Sequence[str], passage: str, name: str = "choose") -> dict[str, float]:
        """The shares of what is offered, and of the passage's being `silent` on the question."""
        return shares(self._chances(name, [{"question": question, "passage": passage}], offered)[0])

    def _chances(
        self, name: str, cases: Sequence[dict[str, str]], offered: Sequence[str] = ()
    ) -> list[dict[str, float]]:
        task = check(name)
        choices: list[Choice] = [task.choice(offered, **case) for case in cases]
        keys = [data.fingerprint([name, choice.wordings[0].question]) for choice in choices]
        if new := {key: choice for key, choice in zip(keys, choices, strict=True) if key not in self.known}:
            scored = self.reader.score_apart(task.reading, list(new.values()), self.pause)
            for key, (scores,) in zip(new, scored, strict=True):
                self.known[key] = {verdict: math.exp(score) for verdict, score in scores.options.items()}
        return [self.known[key] for key in keys]


class WordChecker(Checker):
    """For a model whose verdicts on passages are noise. A passage counts only if it has the very words."""

    def follows_up(self, question: str) -> bool:
        return False

    def relevance(self, question: str, passages: Sequence[str]) -> list[float]:
        return [0.5 * bears for bears in self.bear_on(question, passages)]

    def bear_on(self, question: str, passages: Sequence[str]) -> list[bool]:
        return [share_found(question, passage) > 0 for passage in passages]

    def yes_or_no(self, question: str, passages: Sequence[str]) -> list[dict[str, float]]:
        """Which of the two it says is left to the model's reading of the whole record."""
        halves = (0.5 * (share_found(question, passage) == 1) for passage in passages)
        return [{"Yes": half, "No": half, "Unknown": 1 - 2 * half} for half in halves]

    def true_of(self, criterion: str, passages: Sequence[str]) -> list[dict[str, float]]:
        return self.yes_or_no(criterion, passages)

    def support(self, question: str, answer: str, passage: str) -> dict[str, float]:
        return {"Yes": 0.5, "No": 0.0, "Unknown": 0.5}

    def has_ended(self, subject: str, passage: str) -> float:
        return 0.0


def shares(chances: dict[str, float]) -> dict[str, float]:
    total = sum(chances.values()) or 1.0
    return {verdict: chance / total for verdict, chance in chances.items()}
