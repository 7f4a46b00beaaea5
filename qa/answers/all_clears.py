"""Which answers are all-clears, and what speaks against one. A pattern that cannot be run counts against it."""

from collections.abc import Iterable
from itertools import zip_longest

from qa.answers.models import Answer
from qa.catalog.patterns import UnusablePattern
from qa.catalog.questions import Question
from qa.stats.calibration import Observation


def definition_of(question: Question) -> list[str]:
    """A certificate holds for what counted as a finding and an all-clear when it was made."""
    return [question.finding, question.all_clear] if question.all_clear else []


def is_all_clear(question: Question, value: str) -> bool:
    return _matches(question, question.all_clear, value)


def is_finding(question: Question, value: str) -> bool:
    return _matches(question, question.finding, value)


def finding_against(question: Question, value: str, others: Iterable[str]) -> str | None:
    """The first of `others` that is a finding, if `value` is an all-clear."""
    if not is_all_clear(question, value):
        return None
    return next((each for each in others if each != value and is_finding(question, each)), None)


def given_by_record(observation: Observation) -> list[str]:
    """The options that the record names, or that a figure in it or a rule gives.

    Also those that the model has turned down: it is the model's all-clear that is in question.
    """
    counts = zip_longest(observation.options, observation.mentions, observation.figures)
    written = (option for option, mentions, figures in counts if (mentions or figures) and option != observation.silent)
    return [*filter(None, [observation.named]), *observation.derived, *written, *observation.implied]


def given_by_reports(answer: Answer) -> list[str]:
    return [each["value"] for each in answer.reported]


def _matches(question: Question, pattern: str, value: str) -> bool:
    try:
        return bool(pattern) and question.matches(pattern, value)
    except UnusablePattern:
        return True
