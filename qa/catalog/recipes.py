"""A recipe is how questions are put to a model: every word of the prompts, the spellings and the scorer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from qa.catalog import data
from qa.catalog.questions import Question
from qa.engine.requests import Choice, Ending, Prompt, Reading, Scorer

SMALL_MODEL_RECIPE = "stem"
LARGE_MODEL_RECIPE = "study"


@dataclass(frozen=True)
class Variant:
    """What an evaluation may change in a recipe. The defaults are what a clinician gets."""

    free_text: bool = False
    wordings: tuple[int, ...] = (1, 2)
    guidance: bool = False
    scorer: Scorer | None = None
    quotes: bool = True

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Variant":
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        return cls(**fields)


@dataclass(frozen=True)
class FreeQuestion:
    """`earlier` holds the questions and answers that it follows up, and `focus` passages to repeat beside it."""

    text: str
    language: str
    earlier: list[tuple[str, str]] = field(default_factory=list)
    focus: list[str] = field(default_factory=list)

    @property
    def with_context(self) -> str:
        """A follow-up such as "When?" cannot be quoted for, or checked, on its own."""
        return " ".join([*(f"{question} {answer}." for question, answer in self.earlier[-1:]), self.text])


@dataclass(frozen=True)
class Phrasing:
    """A recipe's own way with one question."""

    stems: list[str] = field(default_factory=list)
    spellings: dict[str, list[str]] = field(default_factory=dict)
    lower_case: bool = False
    code_prefix: str = ""
    scorer: Scorer | None = None


@dataclass(frozen=True)
class Recipe:
    name: str
    system: str
    record: str
    glossary: bool
    question: str
    stem: str
    scorer: Scorer
    ending: Ending
    quote: dict[str, Any]
    gather: dict[str, str]
    sides: dict[str, dict[str, str]]
    support: dict[str, str]
    free: dict[str, dict[str, Any]]
    questions: dict[tuple[str, str], Phrasing]

    def reading(self, record: str, glossary: str = "", example: tuple[str, str] | None = None) -> Reading:
        text = f"{glossary}\n\n{record}" if self.glossary and glossary else record
        return Reading(self.system, self.record.format(record=text), example)

    def worked_example(self, record: str, question: Question, answer: str, variant: Variant) -> tuple[str, str]:
        choice = self.choice(question, variant)
        prompt = choice.wordings[0]
        return self.record.format(record=record) + prompt.question, prompt.stem + choice.spellings[answer][0]

    def choice(self, question: Question, variant: Variant, side: str = "") -> Choice:
        phrasing = self.questions.get((question.family, question.key), Phrasing())
        stems = phrasing.stems or [self.stem] * len(question.wordings)
        notes = [question.instruction, question.guidance if variant.guidance else "", self.sides["en"].get(side)]
        prompts = tuple(
            Prompt(
                self.question.format(
                    question=question.wordings[number - 1],
                    guidance="".join(f"\n{note}" for note in notes if note),
                    options=_option_list(question),
                ),
                stems[number - 1],
            )
            for number in variant.wordings
        )
        spellings = {o: _led(stems[0], _spellings(question, o, phrasing)) for o in question.all_options}
        if question.is_numeric:
            # A mean over tokens cannot be bounded, so numbers could not be explored best first by it.
            return Choice(prompts, spellings, "sum", self.ending, certain=tuple(question.options))
        return Choice(prompts, spellings, variant.scorer or phrasing.scorer or self.scorer, self.ending)

    def signature(self, question: Question, variant: Variant, with_example: bool = False) -> str:
        """Changes with anything that changes the question's scores, and with nothing else in the recipe."""
        frame = [self.system, self.record, self.glossary, variant.free_text, with_example]
        return data.fingerprint([frame, asdict(self.choice(question, variant))])

    def free_signature(self) -> str:
        return data.fingerprint([self.system, self.record, self.glossary, self.free, self.quote, self.support])

    def free_prompt(self, asked: FreeQuestion, form: str = "question") -> Prompt:
        words = self.free[asked.language]
        earlier = "".join(
            words["earlier"].format(question=question, answer=answer) for question, answer in asked.earlier
        )
        template = words[f"focused_{form}" if asked.focus else form]
        text = template.format(question=asked.text, passages="\n".join(asked.focus))
        return Prompt(earlier + text, words["stem"])

    def yes_no_choice(self, asked: FreeQuestion) -> Choice:
        """An option must end its clause, or "No information" would count as No."""
        prompt, spellings = self.free_prompt(asked, "yes_no"), self.free[asked.language]["spellings"]
        return Choice((prompt,), {o: _led(prompt.stem, texts) for o, texts in spellings.items()}, ending="clause")

    def listed_choice(self, asked: FreeQuestion, options: list[str]) -> Choice:
        prompt = self.free_prompt(asked)
        return Choice((prompt,), {option: _led(prompt.stem, [option]) for option in options}, "mean")

    def quote_prompt(self, question: str, answer: str) -> Prompt:
        text = self.quote["question"].format(question=question, answer=answer, nothing=self.quote["nothing"])
        return Prompt(text, self.quote["stem"])

    def gather_prompt(self, question: str) -> Prompt:
        return Prompt(
            self.gather["question"].format(question=question, nothing=self.quote["nothing"]), self.quote["stem"]
        )

    def with_side(self, question: str, side: str, language: str = "en") -> str:
        return f"{question} {self.sides[language][side]}" if side else question

    def support_choice(self, question: str, answer: str, quote: str) -> Choice:
        text = self.support["question"].format(question=question, answer=answer, quote=quote)
        prompt = Prompt(text, self.support["stem"])
        return Choice((prompt,), {option: _led(prompt.stem, [option]) for option in ("Yes", "No")})


def recipe_names() -> list[str]:
    return data.names_in("recipes")


@cache
def recipe(name: str) -> Recipe:
    stored = data.load("recipes", name, "recipe")
    phrasings = {
        (family, key): Phrasing(**fields)
        for family, own in stored.pop("questions", {}).items()
        for key, fields in own.items()
    }
    return Recipe(name=name, questions=phrasings, **stored)


def _led(stem: str, spellings: list[str]) -> tuple[str, ...]:
    return tuple(f" {text}" if stem else text for text in spellings)


def _spellings(question: Question, option: str, phrasing: Phrasing) -> list[str]:
    if option in phrasing.spellings:
        return phrasing.spellings[option]
    if question.unit and option.isdigit():
        # After a stem a bare number could go on as a decimal or in other units, so the unit is required.
        with_unit = [f"{option} {question.unit}", f"{option}{question.unit}"]
        return with_unit if phrasing.stems else [option, *with_unit]
    if phrasing.code_prefix and option[0].isupper() and option != question.silent_option:
        return [phrasing.code_prefix + option]
    return [option.lower() if phrasing.lower_case else option]


def _option_list(question: Question) -> str:
    lines = sorted(question.options, key=str.casefold)
    if question.type == "number":
        unit = f" ({question.unit})" if question.unit else ""
        lines.insert(0, f"a whole number from {question.range[0]} to {question.range[1]}{unit}")
    elif question.type == "ratio":
        lines.insert(0, "two whole numbers, written as n/m")
    return "\n".join(f"- {line}" for line in lines)
