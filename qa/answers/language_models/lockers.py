"""Whose readings are kept on this host's disk, and under which keys."""

import datetime as dt
import secrets
from itertools import chain

from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from patients.models import Patient, RecordVersion
from patients.records.documents import withdrawn_ids
from qa.answers.models import ReadState
from qa.engine.kept.disk import Locker, StateFolder

# A clinic's list may be read over a weekend.
WHILE = dt.timedelta(days=3)
# The model's own instructions hold nothing of a patient.
_INSTRUCTIONS = "instructions"


def folder() -> StateFolder:
    gigabytes = settings.CCQA_KEEP_DISK_GB
    return StateFolder(settings.CCQA_KEEP_FOLDER, None if gigabytes is None else gigabytes * 2**30)


def keep_for_a_while(patient: int) -> None:
    """For a record that someone is about to ask of. A table of thousands would push all of those out."""
    state, _ = ReadState.objects.get_or_create(patient_id=patient)
    own, now = ReadState.objects.filter(pk=state.pk), timezone.now()
    if not state.key:
        own.filter(key="").update(key=secrets.token_hex(32))
    if not state.keep_until or state.keep_until < now + WHILE - dt.timedelta(hours=1):
        own.update(keep_until=now + WHILE)


def for_record(version: RecordVersion, ahead: bool = False) -> Locker | None:
    """An earlier version is not written: it may hold a document that was withdrawn before this key was made."""
    if not (state := ReadState.objects.filter(patient=version.patient_id).exclude(key="").first()):
        return None
    outdated = RecordVersion.objects.filter(patient=version.patient_id, number__gt=version.number)
    wanted = state.keep_until is not None and state.keep_until > timezone.now()
    return _locker(state.key, writes=wanted and not outdated.exists(), ahead=ahead)


def for_instructions() -> Locker | None:
    return _locker(_INSTRUCTIONS, writes=True)


def forget_withdrawn(patient: Patient) -> None:
    """A document that has just been withdrawn may be someone else's, and must not outlast their erasure here."""
    if (keyed := ReadState.objects.filter(patient=patient).exclude(key="")).exists():
        ended = patient.documents.filter(until_version=patient.current_version().number)
        if not withdrawn_ids(patient.pk).isdisjoint(ended.values_list("pk", flat=True)):
            keyed.update(key=secrets.token_hex(32))


def sweep() -> None:
    """A state whose key is gone can no longer be read on any host. This deletes it here."""
    in_use = ReadState.objects.exclude(key="").values_list("key", flat=True).iterator()
    folder().sweep(map(_key, chain([_INSTRUCTIONS], in_use)))


def _locker(secret: str, writes: bool, ahead: bool = False) -> Locker | None:
    return None if settings.CCQA_KEEP_DISK_GB == 0 else folder().locker(_key(secret), writes, ahead)


def _key(secret: str) -> bytes:
    """Neither the database nor the site's key opens a state alone."""
    return salted_hmac("kept states", secret, algorithm="sha256").digest()
