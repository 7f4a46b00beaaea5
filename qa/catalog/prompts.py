"""The prompts that all recipes share: free questions, and the checks that are made with no record in sight."""

import datetime as dt
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from qa.catalog import data
from qa.catalog.sites import Primary
from qa.engine.requests import Choice, Prompt, Reading


@dataclass(frozen=True)
class Check:
    """A short task taught by examples. `replies` holds the spellings of each verdict."""

    system: str
    question: str
    replies: dict[str, list[str]]
    examples: list[list[str]]
    stem: str = ""

    @property
    def reading(self) -> Reading:
        return Reading(self.system, "", tuple((asked, replied) for asked, replied in self.examples))

    def choice(self, offered: Sequence[str] = (), **parts: str) -> Choice:
        """`offered` are further replies, which the question lists."""
        spellings = {each: (each,) for each in offered} | {each: tuple(texts) for each, texts in self.replies.items()}
        question = self.question.format(offered="; ".join(offered), **parts)
        return Choice((Prompt(question, self.stem.format(**parts)),), spellings)


@dataclass(frozen=True)
class RecordQuestion:
    """What code asks about the record on the way to an answer."""

    question: str
    stems: list[str]
    replies: dict[str, list[str]]

    def choice(self, focus: str, offered: dict[str, list[str]]) -> Choice:
        spellings = {reply: tuple(f" {text}" for text in texts) for reply, texts in (offered | self.replies).items()}
        return Choice(tuple(Prompt(f"{self.question} {focus}".rstrip(" "), stem) for stem in self.stems), spellings)


@dataclass(frozen=True)
class Wording:
    """What follows the record, in one language."""

    language: str
    today: str
    earlier: str
    passages: str
    question: str
    stem: str
    silent: str
    or_silent: str
    spellings: dict[str, list[str]]
    sides: dict[str, str]
    tumour: str
    tumour_passages: str
    copy: str
    copy_stem: str
    instead_stem: str
    instructions: dict[str, str]

    def prompt(
        self, form: str, question: str, today: dt.date, earlier: Sequence[tuple[str, str]], passages: Sequence[str]
    ) -> Prompt:
        """Told that it may say nothing, a model often does. So it is not told where passages seem to answer."""
        instruction = self.instructions[form] + ("" if passages or form == "yes_no" else self.or_silent)
        parts = [
            self.today.format(today=today),
            self.passages.format(passages="\n".join(passages)) if passages else "",
            *(self.earlier.format(question=asked, answer=answer) for asked, answer in earlier),
            self.question.format(question=question, instruction=instruction),
        ]
        return Prompt("".join(parts), f"{self.stem}\n-" if form in ("list", "summary") else self.stem)

    def yes_no(self, prompt: Prompt) -> Choice:
        """An option must end its clause, or "No information" would count as No."""
        spellings = {option: tuple(f" {text}" for text in texts) for option, texts in self.spellings.items()}
        return Choice((prompt,), spellings, ending="clause")

    def copy_prompt(self, question: str) -> Prompt:
        return Prompt(self.copy.format(question=question), self.copy_stem)

    def focus(self, side: str, tumour: Primary | None) -> str:
        return self.tumour.format(tumour=self._named(tumour)) if tumour else self.sides.get(side, "")

    def about(self, tumour: Primary, passages: Sequence[str]) -> str:
        return self.tumour_passages.format(tumour=self._named(tumour), passages="\n".join(passages))

    def _named(self, tumour: Primary) -> str:
        place = tumour.place(self.language)
        return f"{place} ({tumour.diagnosed[:4]})" if tumour.diagnosed else place


def check(name: str) -> Check:
    files = (_stored(), _stored("readings"), _stored("course"), screening())
    return Check(**next(each["apart"][name] for each in files if name in each["apart"]))


def screening() -> dict[str, Any]:
    return _stored("screening")


def record_question(name: str) -> RecordQuestion:
    return RecordQuestion(**_stored("readings")["record"][name])


def wording(language: str) -> Wording:
    return Wording(language, **_stored()[language])


def fingerprint() -> str:
    return data.fingerprint(_stored())


@cache
def readings_fingerprint() -> str:
    return data.fingerprint([_stored("readings"), _stored()["apart"]["support"]])


@cache
def course_fingerprint() -> str:
    return data.fingerprint(_stored("course"))


@cache
def _stored(name: str = "prompts") -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
