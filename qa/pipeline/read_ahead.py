"""Reading a record when its chart is opened or a clinic's list has it, so that the first question finds it read."""

import datetime as dt

from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from patients.models import Patient
from patients.records.versions import load_record
from qa.answers.language_models import engines, lockers
from qa.answers.models import LanguageModel, ReadState
from qa.answers.queue import jobs
from qa.catalog.recipes import recipe
from qa.engine.errors import RecordTooLong
from qa.engine.requests import Checkpoint, Reader
from qa.inference.context import Context
from qa.inference.parts import Room, in_order

# Whoever opened the chart longer ago than this has probably moved on.
STILL_WANTED = dt.timedelta(minutes=2)


def request(patient: Patient) -> None:
    if settings.CCQA_READ_AHEAD and jobs.live_workers().exists():
        ReadState.objects.update_or_create(patient=patient, defaults={"wanted_at": jobs.database_now()})
        jobs.wake_worker(patient=patient)


def request_for_clinic(patient: int) -> None:
    if settings.CCQA_KEEP_DISK_GB != 0:
        ReadState.objects.filter(patient=patient).update(for_clinic=True)


def wanted() -> QuerySet[ReadState]:
    """The latest first, less those that another worker has read before."""
    recent = ReadState.objects.filter(wanted_at__gt=Now() - STILL_WANTED)
    return recent.filter(~Q(worker__in=jobs.other_workers())).order_by("-wanted_at")


def take() -> ReadState | None:
    """It is taken off the list before it is read, so a record that kills the worker is not tried again."""
    if state := wanted().select_related("patient").first():
        taken = ReadState.objects.filter(pk=state.pk, wanted_at=state.wanted_at).update(wanted_at=None)
    elif state := ReadState.objects.filter(for_clinic=True, keep_until__gt=Now()).select_related("patient").first():
        state.wanted_at = None
        taken = ReadState.objects.filter(pk=state.pk, for_clinic=True).update(for_clinic=False)
    return state if state and taken else None


def opened_since(state: ReadState) -> bool:
    later = wanted().filter(wanted_at__gt=state.wanted_at) if state.wanted_at else wanted()
    return later.exclude(pk=state.pk).exists()


def put_back(state: ReadState) -> None:
    if state.wanted_at:
        ReadState.objects.filter(pk=state.pk, wanted_at=None).update(wanted_at=state.wanted_at)
    else:
        request_for_clinic(state.patient_id)


def read(reader: Reader, model: LanguageModel, state: ReadState, checkpoint: Checkpoint) -> None:
    lockers.keep_for_a_while(state.patient_id)
    version = state.patient.current_version()
    record, locker = load_record(version), lockers.for_record(version, ahead=not state.wanted_at)
    with engines.embedder_for(locker) as embedder:
        context = Context(record, recipe(model.recipe), reader, embedder, pause=lambda: checkpoint(0, 0))
        try:
            reader.read(context.reading_of(record), [], checkpoint, True, locker)
        except RecordTooLong:
            parts = Room(context, []).split(in_order(record))
            # Where the later parts would push out the first, a question would find nothing read.
            for part in parts if reader.can_keep(sum(part.tokens for part in parts), locker) else parts[:1]:
                reader.read(part.reading, [], checkpoint, True, locker)
        reader.store()
        _ = context.index.vectors
