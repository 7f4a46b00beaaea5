"""Answers a job that looks for a record's tumours."""

import time
from dataclasses import replace

from qa.answers.models import Answer, Job
from qa.inference.context import Context
from qa.inference.tumours import find_tumours
from qa.pipeline.standard_answers import new_answer


def search(context: Context, job: Job) -> Answer:
    """The verdicts of the last search are used again, so a new note costs only itself."""
    started, answer = time.perf_counter(), new_answer(context, job, "en")
    alike = Answer.objects.filter(model_sha256=answer.model_sha256, method=answer.method, job__purpose=job.purpose)
    last = alike.filter(job__version__patient=job.version.patient_id).order_by("pk").last()
    answer.scores = dict(last.scores) if last else {}
    found = find_tumours(replace(context, verdicts=answer.scores))
    answer.items = [
        {
            "site": each.primary.site,
            "side": each.primary.side,
            "diagnosed": each.primary.diagnosed,
            "sure": each.sure,
            "quotes": [passage.as_quote() for passage in dict.fromkeys(each.passages)],
        }
        for each in found
    ]
    answer.outcome = Answer.Outcome.STATED if found else Answer.Outcome.NOT_DOCUMENTED
    answer.value = answer.shown = "; ".join(each.primary.name() for each in found if each.sure)
    answer.timings = {"answer_seconds": time.perf_counter() - started}
    return answer
