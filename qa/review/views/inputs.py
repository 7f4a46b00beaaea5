"""The field in which a person gives an answer: numbered buttons for a few options, else a box to type in."""

from typing import Any

from qa.answers.models import Job
from qa.catalog.question_sets import QuestionSet
from qa.catalog.questions import Question

DIGIT_KEYS = 9


def answer_input(questions: QuestionSet | Job, question: Question | None, value: str) -> dict[str, Any]:
    options = question.options if question else ["Yes", "No", "Not documented"]
    return {
        "buttons": question is not None and not question.is_open and len(options) <= DIGIT_KEYS,
        "options": options,
        "questions": questions,
        "offer": question.offer if question else "",
        "value": value,
    }
