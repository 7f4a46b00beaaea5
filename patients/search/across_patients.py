"""Searches the records of every patient that the actor may read."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator
from django.db import transaction
from django.db.models import Aggregate, F, Max, QuerySet, TextField

from patients import access, audit
from patients.audit import Actor
from patients.models import Document, Patient
from patients.roles import READS_RECORDS
from patients.search import postings, vocabulary
from patients.search.matching import Query, Term, parse_query
from patients.search.models import IndexedDocument
from patients.search.snippets import Piece, snippet

ACTION = "search_records"
PAGE_SIZE = 20
HITS_SHOWN = 3


@dataclass(frozen=True)
class Hit:
    document: Document
    snippet: list[Piece]

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(listing.source for listing in self.document.listings.all()))


@dataclass(frozen=True)
class PatientHits:
    patient: Patient
    entries: int
    latest: list[Hit]

    @property
    def more(self) -> int:
        return self.entries - len(self.latest)


@dataclass(frozen=True)
class Results:
    page: Page
    entries: int
    patients: list[PatientHits]
    query: Query


class _Listed(Aggregate):
    """Ids joined by commas: one row a patient is much quicker to fetch than one a document."""

    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="STRING_AGG(%(expressions)s::text, ',')", **extra)


def matching_documents(query: Query, patients: QuerySet[Patient] | list[int] | None = None) -> QuerySet[Document]:
    """The current documents in which `query.spans` finds something.

    Given `patients`, it is quicker, but exact for those only.
    """
    if not query:
        return Document.objects.none()
    sure, doubtful = zip(*map(_runs, query.terms), strict=True)
    possible = (one + other for one, other in zip(sure, doubtful, strict=True))
    found = Document.objects.filter(postings.holding(IndexedDocument, *possible), until_version=None)
    if not any(doubtful):
        return found
    # The index has neither signs nor hyphens, so what rests on those is read.
    unsure = found.exclude(postings.holding(IndexedDocument, *sure)) if all(sure) else found
    if patients is not None:
        unsure = unsure.filter(patient__in=patients)
    wrong = [pk for pk, text in unsure.values_list("pk", "text").iterator() if not query.spans(text)]
    return found.exclude(postings.among(wrong))


def search_records(actor: Actor, text: str, page_number: str | None = None) -> Results:
    """The patient with the newest hit comes first."""
    access.require_role(actor, READS_RECORDS, ACTION)
    query = parse_query(text)
    own = access.readable_patients(actor).filter(merged_into=None)
    by_patient = (
        matching_documents(query, own).values_list("patient").annotate(ids=_Listed("pk")).alias(latest=Max("date"))
    )
    # Apart from the search, where PostgreSQL would check the care units again for every hit.
    readable = set(own.values_list("pk", flat=True))
    found = [row for row in by_patient.order_by(F("latest").desc(nulls_last=True), "patient") if row[0] in readable]
    page = Paginator(found, PAGE_SIZE).get_page(page_number)
    shown = {patient_id: set(map(int, ids.split(","))) for patient_id, ids in page}
    patients = Patient.objects.in_bulk(shown)
    with transaction.atomic():
        # The totals tell something too, even where no patient is shown.
        audit.record(actor, ACTION)
        audit.record_each(actor, ACTION, (patient.public_id for patient in patients.values()))
    hits = _latest_hits(shown, query)
    rows = [PatientHits(patients[each], len(ids), hits[each]) for each, ids in shown.items() if each in patients]
    return Results(page, sum(ids.count(",") + 1 for _, ids in found), rows, query)


def _runs(term: Term) -> tuple[list[list[str]], list[list[str]]]:
    """Those that are the term wherever they stand, and those that only may be."""
    leads = vocabulary.known(word for each in term.sequences for word in each.lead)
    possible = [each for each in term.sequences if leads.issuperset(each.lead)]
    whole = vocabulary.known(word for each in possible if each.last.whole for word in each.last.roots)
    sure: list[list[str]] = []
    doubtful: list[list[str]] = []
    for each in possible:
        lasts = each.last.roots & whole if each.last.whole else vocabulary.fitting(each.last)
        runs = doubtful if term.status or each.needs_text else sure
        runs += [list(map(vocabulary.key_of, (*each.lead, last))) for last in lasts]
    return sure, doubtful


def _latest_hits(matching: dict[int, set[int]], query: Query) -> dict[int, list[Hit]]:
    newest_first = Document.objects.order_by(F("date").desc(nulls_last=True), "-pk")
    chosen: dict[int, list[int]] = defaultdict(list)
    for patient_id, document_id in newest_first.filter(patient__in=matching).values_list("patient", "pk"):
        if document_id in matching[patient_id] and len(chosen[patient_id]) < HITS_SHOWN:
            chosen[patient_id].append(document_id)
    hits: dict[int, list[Hit]] = defaultdict(list)
    wanted = [document_id for ids in chosen.values() for document_id in ids]
    for document in newest_first.filter(pk__in=wanted).prefetch_related("listings"):
        hits[document.patient_id].append(Hit(document, snippet(document.text, query.spans(document.text))))
    return hits
