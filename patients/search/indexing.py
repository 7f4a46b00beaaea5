"""Keeps the index equal to the records, in the transaction that changes them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from patients.models import Document, Patient
from patients.search import postings, vocabulary
from patients.search.models import IndexedDocument, Word
from patients.search.vocabulary import key_of
from patients.search.words import words_of
from patients.signals import record_changed

PATIENTS_AT_ONCE = 20


class Size(NamedTuple):
    documents: int
    words: int


@receiver(record_changed)
def follow_record(patient: Patient, **_: Any) -> None:
    documents = Document.objects.filter(patient=patient)
    states = list(documents.values_list("until_version", "indexed"))
    if any(until is not None and indexed for until, indexed in states):
        IndexedDocument.objects.filter(document__in=documents.exclude(until_version=None)).delete()
    _add(documents.filter(until_version=None, indexed=None).values_list("pk", "text"))


@receiver(pre_delete, sender=Patient)
def forget_patient(instance: Patient, **_: Any) -> None:
    """A name or an identity code would otherwise stay behind in the vocabulary."""
    IndexedDocument.objects.filter(document__patient=instance).delete()
    texts = instance.documents.values_list("text", flat=True)
    vocabulary.forget_unless_used({key_of(word) for text in texts for word in words_of(text)})


def rebuild() -> Size:
    """A few patients at a time, so that search keeps working and an interruption loses nothing."""
    # Rows cannot be taken out of an inverted index that is damaged.
    postings.renew(IndexedDocument)
    postings.renew(Word)
    used: set[str] = set()
    everyone = list(Patient.objects.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(everyone), PATIENTS_AT_ONCE):
        used |= _index_again(everyone[start : start + PATIENTS_AT_ONCE])
    vocabulary.forget_unless_used(set(Word.objects.values_list("key", flat=True)) - set(map(key_of, used)))
    postings.renew(IndexedDocument)
    postings.renew(Word)
    return Size(IndexedDocument.objects.count(), Word.objects.count())


@transaction.atomic
def _index_again(patient_ids: list[int]) -> set[str]:
    locked = list(Patient.objects.select_for_update().filter(pk__in=patient_ids).values_list("pk", flat=True))
    IndexedDocument.objects.filter(document__patient__in=locked).delete()
    return _add(Document.objects.filter(patient__in=locked, until_version=None).values_list("pk", "text"))


def _add(texts: Iterable[tuple[int, str]]) -> set[str]:
    rows, seen = [], set()
    for document_id, text in texts:
        words = words_of(text)
        seen.update(words)
        rows.append(IndexedDocument(document_id=document_id, tokens=" ".join(map(key_of, words))))
    vocabulary.learn(seen)
    IndexedDocument.objects.bulk_create(rows, batch_size=400)
    return seen
