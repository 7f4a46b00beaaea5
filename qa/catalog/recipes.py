"""A recipe is how a record and its standard questions are put to a model: prompts, spellings and the scorer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from qa.catalog import data
from qa.catalog.mentions import is_code, is_staged
from qa.catalog.questions import Question
from qa.catalog.staging import bare
from qa.engine.requests import Choice, Ending, Prompt, Reading, Scorer

# A model's check chooses among these. Of two that do equally well, it takes the earlier.
CHECKED_RECIPES = ("listed", "opened")
# Also checked for a model too weak to judge passages, which follows no instruction on how to reply either.
PLAINEST_RECIPE = "stem"
# Raise it with any change to how a record is condensed or options are searched: old calibrators then step aside.
SCORING = 1
SILENT_SPELLINGS = ("Unknown", "Not documented", "Not stated", "Not specified")
_PATHOLOGICAL = re.compile(r"[Pp]atholog|\bp[TN]\b")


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
class Phrasing:
    """A recipe's own way with one question."""

    stems: list[str] = field(default_factory=list)
    note: str = ""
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
    condensed: bool
    question: str
    stem: str
    scorer: Scorer
    ending: Ending
    guidance: bool
    natural_spellings: bool
    options_note: str
    codes_note: str
    questions: dict[tuple[str, str], Phrasing]
    kinds: dict[str, Phrasing]

    def reading(self, record: str, glossary: str = "", example: tuple[str, str] | None = None) -> Reading:
        text = f"{glossary}\n\n{record}" if self.glossary and glossary else record
        return Reading(self.system, self.record.format(record=text), (example,) if example else ())

    def worked_example(self, record: str, question: Question, answer: str, variant: Variant) -> tuple[str, str]:
        choice = self.choice(question, variant)
        prompt = choice.wordings[0]
        return self.record.format(record=record) + prompt.question, prompt.stem + choice.spellings[answer][0]

    def choice(self, question: Question, variant: Variant, focus: str = "", codes: Sequence[str] = ()) -> Choice:
        """`focus` names the side or tumour, and `codes` are the options that stand in the record."""
        phrasing = self.questions.get((question.family, question.key)) or self.kinds.get(_kind(question), Phrasing())
        stems = phrasing.stems or [self.stem] * len(question.wordings)
        notes = [
            question.instruction,
            question.guidance if variant.guidance or (self.guidance and not phrasing.stems) else "",
            focus,
            phrasing.note if phrasing.stems else self.options_note.format(options=question.offer),
            self.codes_note.format(codes=", ".join(codes)) if codes else "",
        ]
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
        spelt, ending = {o: _spellings(question, o, phrasing) for o in question.all_options}, self.ending
        if self.natural_spellings:
            # Codes run together, and a full stop ends a clause but may be a decimal point.
            ending = (
                "any" if question.type == "code" else "line" if question.is_numeric and ending == "clause" else ending
            )
            spelt = _with_natural_spellings(question, spelt, full_stop=ending == "line")
        spellings = {option: _led(stems[0], texts) for option, texts in spelt.items()}
        if question.is_numeric:
            # A mean over tokens cannot be bounded, so numbers could not be explored best first by it.
            return Choice(prompts, spellings, "sum", ending, certain=tuple(question.options))
        return Choice(prompts, spellings, variant.scorer or phrasing.scorer or self.scorer, ending)

    def signature(self, question: Question, variant: Variant, with_example: bool = False) -> str:
        """Changes with anything that changes the question's scores, and with nothing else in the recipe."""
        return data.fingerprint([SCORING, self.condensed, self.prompt_signature(question, variant, with_example)])

    def prompt_signature(self, question: Question, variant: Variant, with_example: bool = False) -> str:
        """Of the question's prompts and options alone, which is all that an adapter acts on."""
        frame: list[Any] = [self.system, self.record, self.glossary, variant.free_text, with_example]
        if self.codes_note and question.type == "code":
            frame += [self.codes_note, question.mentions, *filter(None, [question.synonyms])]
        return data.fingerprint([frame, asdict(self.choice(question, variant))])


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
    kinds = {kind: Phrasing(**fields) for kind, fields in stored.pop("kinds", {}).items()}
    return Recipe(name=name, questions=phrasings, kinds=kinds, **stored)


def _kind(question: Question) -> str:
    """pT, pN, size or nodes: what reports of any cancer write in one way."""
    letters = {bare(option)[0] for option in question.options if is_code(option)}
    if is_staged(question) and len(letters) == 1 and _PATHOLOGICAL.search(" ".join(question.wordings)):
        return f"p{letters.pop()}"
    return question.quantity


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


def _with_natural_spellings(question: Question, spelt: dict[str, list[str]], full_stop: bool) -> dict[str, list[str]]:
    """A spelling that is another option's own is left to it."""
    taken = {text for texts in spelt.values() for text in texts}
    result = {}
    for option, texts in spelt.items():
        others = []
        if option == question.silent_option:
            others = [form for text in SILENT_SPELLINGS for form in (text, text.lower())]
        elif question.type == "choice":
            others = [option, option.lower(), option.capitalize()]
        elif question.type == "code":
            others = [option, f"p{option}"] if option[0].isupper() else []
        elif question.type == "ratio":
            others = [option.replace("/", " of ")]
        others += [f"{text}." for text in (*texts, *others)] if full_stop else []
        result[option] = [*texts, *(text for text in dict.fromkeys(others) if text not in taken)]
        taken.update(result[option])
    return result


def _option_list(question: Question) -> str:
    lines = sorted(question.options, key=str.casefold)
    if question.type == "number":
        unit = f" ({question.unit})" if question.unit else ""
        lines.insert(0, f"a whole number from {question.range[0]} to {question.range[1]}{unit}")
    elif question.type == "ratio":
        lines.insert(0, "two whole numbers, written as n/m")
    return "\n".join(f"- {line}" for line in lines)
