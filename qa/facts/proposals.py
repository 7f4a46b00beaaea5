"""Has the model look for a patient's tumours, and lists what it finds. What a person has decided lasts."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Min

from patients import access
from patients.audit import Actor
from patients.models import Listing, Patient, RecordVersion
from patients.roles import ASKS_QUESTIONS
from qa.answers.language_models.registry import model_named
from qa.answers.locks import lock_answers
from qa.answers.models import Answer, Job, stored_set
from qa.answers.queue import jobs
from qa.facts.models import Tumour
from qa.facts.tumours import TumourList, tumours_of

_UNRELATED = 4
SEARCH_TEXTS = {
    Job.Purpose.TUMOURS: "Which primary tumours does the record tell of?",
    Job.Purpose.COURSE: "What has the course of the disease been?",
}


def last_search(patient: Patient, purpose: Job.Purpose = Job.Purpose.TUMOURS) -> Job | None:
    found = Job.objects.filter(version__patient=patient, purpose=purpose)
    return found.select_related("version", "model").order_by("version__number", "pk").last()


def request_search(actor: Actor, patient_id: UUID, priority: Job.Priority) -> Job:
    access.require_role(actor, ASKS_QUESTIONS, "find_tumours", patient_id)
    return ensure_search(actor, access.open_patient(actor, patient_id, "find_tumours"), priority)


def ensure_search(
    actor: Actor, patient: Patient, priority: Job.Priority, purpose: Job.Purpose = Job.Purpose.TUMOURS, method: str = ""
) -> Job:
    """On today's record and model, and with `method` by that one. The caller has opened the patient."""
    model = model_named()
    with transaction.atomic():
        version = patient.versions.select_for_update().latest("number")  # two askers take turns
        searches = version.jobs.filter(purpose=purpose)
        searches.filter(status=Job.Status.QUEUED, priority__lt=priority).update(priority=priority)
        last = searches.order_by("pk").last()
        is_done = last and last.status == Job.Status.DONE and method in ("", last.answer.recipe_signature)
        if last and last.model == model and (last.is_pending or is_done):
            return last
        transaction.on_commit(lambda: jobs.wake_worker(patient=patient))
        return version.jobs.create(
            purpose=purpose,
            text=SEARCH_TEXTS[purpose],
            listed=False,
            asked_by=actor.user,
            priority=priority,
            model=model,
            recipe=model.recipe,
        )


def take_proposals(search: Answer) -> None:
    version = search.job.version
    later = Answer.objects.filter(job__purpose=Job.Purpose.TUMOURS, job__version__patient=version.patient_id)
    if later.filter(job__version__number__gt=version.number).exists():
        return
    with changing_tumours(version.patient) as before:
        unmatched, number = list(before.rows), len(before.rows)
        for found in _without_corrected(search.items, before):
            distance = partial(_distance, found=found)
            row = min((each for each in unmatched if distance(each) < _UNRELATED), key=distance, default=None)
            if row is None:
                row = Tumour(patient=version.patient, number=(number := number + 1), state=Tumour.State.PROPOSED)
            else:
                unmatched.remove(row)
            _update(row, found, before)
        for row in unmatched:
            if row.state in Tumour.UNDECIDED:
                row.state = Tumour.State.LAPSED
                row.save()


@contextmanager
def changing_tumours(patient: Patient) -> Iterator[TumourList]:
    """Every change is made within this. Questions that wait for a tumour that is no longer so listed are dropped."""
    with transaction.atomic():
        version = patient.current_version()
        lock_answers(version.pk)
        was = tumours_of(patient)
        # A proposal counts here even if its document has gone, since questions were asked of it.
        asked_before = TumourList(was.rows).as_asked
        yield was
        now = tumours_of(patient)
        if now.as_asked != asked_before:
            patient.tumours.update(revision=now.revision + 1)
            _drop_stale_jobs(version, now)


def save_tumour(row: Tumour) -> None:
    listings = Listing.objects.filter(document__in=[quote["document"] for quote in row.quotes])
    first = listings.aggregate(first=Min("since_version"))["first"] or row.since_version
    row.since_version = min(first, row.since_version) if row.pk else first
    row.save()


def _without_corrected(items: list[dict[str, Any]], before: TumourList) -> Iterator[dict[str, Any]]:
    """Where a person has changed a site or a side, the old passages stay theirs, and new ones may be a new cancer."""
    for found in items:
        rest = found["quotes"]
        for row in before.rows:
            if row.decided_at and row.found_as == [found["site"], found["side"]] and _is_elsewhere(row, found):
                own = [quote for quote in rest if quote["text"] in _texts(row.quotes)]
                _update(row, found | {"quotes": own}, before)
                rest = [quote for quote in rest if quote not in own]
        if rest == found["quotes"]:
            yield found
        elif rest:
            yield found | {"quotes": rest, "sure": False, "diagnosed": rest[0]["date"] or ""}


def _is_elsewhere(row: Tumour, found: dict[str, Any]) -> bool:
    return row.site != found["site"] or len({row.side, found["side"]} - {""}) > 1


def _distance(row: Tumour, found: dict[str, Any]) -> int:
    if _is_elsewhere(row, found):
        return _UNRELATED
    if row.found_as == [found["site"], found["side"]]:
        return int(_texts(row.quotes).isdisjoint(_texts(found["quotes"])))
    return 2 if row.side == found["side"] else 3


def _update(row: Tumour, found: dict[str, Any], before: TumourList) -> None:
    others = [each for each in before.rows if each.number != row.number and each.confirmed]
    # Those that a person has moved to another tumour stay there.
    moved = {text for each in others if not each.found_as for text in _texts(each.quotes)} - _texts(row.quotes)
    quotes = [quote for quote in found["quotes"] if quote["text"] not in moved]
    news = _texts(quotes) - _texts(row.quotes)
    if row.state in Tumour.UNDECIDED and not row.decided_at:
        row.site, row.side, row.diagnosed = found["site"], found["side"], found["diagnosed"]
        is_new = not row.pk or row.state != Tumour.State.PROPOSED
        doubled = is_new and any((each.site, each.side) == (row.site, row.side) for each in others)
        row.state = Tumour.State.PROPOSED if found["sure"] and not doubled else Tumour.State.POSSIBLE
    elif news and not row.confirmed:
        # A breast that was benign then may have a cancer now.
        row.state, row.merged_into = Tumour.State.POSSIBLE, 0
    row.quotes = quotes + [quote for quote in row.quotes if row.decided_at and quote["text"] not in _texts(quotes)]
    if not (row.decided_at and row.found_as):
        row.found_as = [found["site"], found["side"]]
    save_tumour(row)


def _drop_stale_jobs(version: RecordVersion, tumours: TumourList) -> None:
    waiting = version.jobs.filter(purpose=Job.Purpose.CHART, listed=False, status__in=Job.PENDING).exclude(key="")
    stale = [
        job.pk
        for job in waiting.exclude(priority=Job.Priority.WAITING_PERSON)
        if job.key not in (layout := stored_set(job.set_digest).summary).of_patient
        if job.tumours != (tumours.as_asked if tumours.apart(layout) else [])
    ]
    waiting.filter(pk__in=stale).delete()


def _texts(quotes: list[dict[str, Any]]) -> set[str]:
    """A restored document has a new id, so quotes are known by their words."""
    return {quote["text"] for quote in quotes}
