"""Answers about one record that cannot all be true."""

from collections import defaultdict
from collections.abc import Mapping

from qa.answers.assessment import Reasons, review_reason
from qa.answers.models import Answer, Job
from qa.catalog.questions import question_set


def contradiction_reasons(set_name: str, answers: Mapping[str, Answer]) -> list[tuple[Answer, Reasons]]:
    """Takes one record's answers by key. Gives those in a contradiction, with the reasons that they still lack."""
    values = {key: answer.value for key, answer in answers.items()}
    found = defaultdict(list)
    for rule in question_set(set_name).contradictions:
        reason = review_reason("contradiction", f"{rule.message}.")
        for key in rule.answers if rule.holds(values) else ():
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
        job__question_set=job.question_set,
        job__model=job.model_id,
    ).exclude(job__key="")
    latest = {each.job.key: each for each in siblings.select_related("job").order_by("pk")} | {job.key: answer}
    changed = contradiction_reasons(job.question_set, latest)
    for each, reasons in changed:
        each.review_reasons += reasons
        each.save(update_fields=["review_reasons"])
    return [each for each, _ in changed]
