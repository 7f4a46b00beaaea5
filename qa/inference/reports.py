"""Finds where pathology reports give different answers to one question, as when a metastasis has lost a receptor."""

import re
from itertools import combinations

from patients.importers.rows import Kind
from qa.catalog.mentions import options_stated, subject_spans
from qa.catalog.questions import UNKNOWN, Question
from qa.inference.context import Context
from qa.inference.passages import Passage

# Of each report.
MOST_CHECKED = 2
# In characters, from the words of its subject.
RESULT_WITHIN = 46


def differing_reports(context: Context, question: Question) -> list[tuple[str, Passage]]:
    """The first statement of each value or class, the earliest first. Empty where the reports agree."""
    proposed: dict[int, list[tuple[Passage, list[str]]]] = {}
    for passage in sorted(context.passages, key=lambda each: each.place):
        if passage.entry.kind == Kind.PATHOLOGY and (values := _proposed(question, passage)):
            proposed.setdefault(passage.entry.document_id, []).append((passage, values))
    every = [value for own in proposed.values() for _, values in own for value in values]
    if len(proposed) < 2 or not _differ(question, every):
        return []
    first: dict[str, Passage] = {}
    for own in proposed.values():
        read = ((_decided(context, question, passage, values), passage) for passage, values in own[:MOST_CHECKED])
        stated = [(value, passage) for value, passage in read if value]
        # A report with several values is about several foci or specimens, and contradicts none.
        if stated and not _differ(question, [value for value, _ in stated]):
            first.setdefault(*stated[0])
    return list(first.items()) if _differ(question, list(first)) else []


def _proposed(question: Question, passage: Passage) -> list[str]:
    """The classes of the figures that it seems to state, or else the names that stand after the subject's words."""
    values = [question.class_of(each) for each in options_stated(question, passage.text)]
    if not values:
        names = question.classes or [each for each in question.options if each != UNKNOWN and not question.is_open]
        after = [passage.flat[end : end + RESULT_WITHIN] for _, end in subject_spans(question, passage.flat)]
        values = [name for name in names if any(re.match(rf"[^;]*\b{re.escape(name[:6])}", t, re.I) for t in after)]
    return list(dict.fromkeys(values))


def _decided(context: Context, question: Question, passage: Passage, values: list[str]) -> str:
    """A figure is checked as it is stated, since a small model cannot tell which class it is in."""
    figures = {question.class_of(each): f"{each} {question.unit}" for each in options_stated(question, passage.text)}
    # A class is no answer to a question that asks for a figure.
    asked = f"What is the result for {question.title}?" if question.classes and not figures else question.wordings[0]
    answers = {value: figures.get(value, value).strip() for value in values}
    chances = {value: context.checker.support(asked, said, passage.flat)["Yes"] for value, said in answers.items()}
    best = [value for value, chance in chances.items() if chance == max(chances.values()) >= 0.5]
    return best[0] if len(best) == 1 else ""


def _differ(question: Question, values: list[str]) -> bool:
    """Two measurements are seldom equal, so numbers with no classes differ only as none and some."""
    if question.type == "number" and not question.classes:
        return len({question.number_of(value) == 0 for value in values}) > 1
    return not all(question.agrees(*pair) for pair in combinations(set(values), 2))
