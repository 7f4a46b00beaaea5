"""Answers about one record that cannot all be true."""

from collections import defaultdict
from collections.abc import Mapping

from qa.answers.models import Answer, Job, stored_set
from qa.answers.pipeline.assessment import Reasons, review_reason
from qa.catalog.questions import NEGATIVE_OPTIONS, UNKNOWN, QuestionSet


def contradiction_reasons(questions: QuestionSet, answers: Mapping[str, Answer]) -> list[tuple[Answer, Reasons]]:
    """Takes one record's answers by key. Gives those in a contradiction, with the reasons that they still lack."""
    values = {key: answer.value for key, answer in answers.items()}
    conflicts = [(rule.message, list(rule.answers)) for rule in questions.contradictions if rule.holds(values)]
    for key, value in values.items():
        if value not in (UNKNOWN, *NEGATIVE_OPTIONS) and (other := questions.excluded_by(key, values)):
            conflicts.append((f"{key} does not apply when {other} is {values[other]}, yet has an answer", [key, other]))
    found = defaultdict(list)
    for message, keys in conflicts:
        reason = review_reason("contradiction", f"{message}.")
        for key in keys:
            if reason not in answers[key].review_reasons:
                found[key].append(reason)
    return [(answers[key], reasons) for key, reasons in found.items()]


def mark_contradictions(answer: Answer) -> list[Answer]:
    """Sends every side of a contradiction in the chart to review. Returns the answers that changed."""
    job = answer.job
    if not job.key or job.purpose != Job.Purpose.CHART:
        return []
    siblings = Answer.objects.filter(
        job__version=job.version_id,
        job__purpose=job.purpose,
        job__set_digest=job.set_digest,
        job__model=job.model_id,
        job__scope=job.scope,
    ).exclude(job__key="")
    latest = {each.job.key: each for each in siblings.select_related("job").order_by("pk")} | {job.key: answer}
    changed = contradiction_reasons(stored_set(job.set_digest), latest)
    for each, reasons in changed:
        each.review_reasons += reasons
        each.save(update_fields=["review_reasons"])
    return [each for each, _ in changed]
