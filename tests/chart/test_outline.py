import datetime as dt

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patients.audit import SYSTEM
from patients.duplicates.merging import merge_patients
from patients.duplicates.unmerging import unmerge
from patients.models import Document, Listing, Patient, RecordVersion
from patients.privacy.erasure import erase_patient
from patients.records import documents, outline
from patients.records.models import StoredOutline
from patients.records.outline import LISTING, Outline, outline_of
from patients.records.paging import ENTRY_WEIGHT, PAGE_WEIGHT, Pages
from patients.records.versions import load_entries, load_record
from qa.answers.scope import Scope
from qa.chart.timeline import MOST_MARKS, MOST_TICKS, timeline_of
from tests import factories

DAYS = st.none() | st.dates(dt.date(2020, 1, 1), dt.date(2020, 1, 4))
KINDS, SOURCES, VERSIONS = st.sampled_from(["note", "laboratory"]), st.sampled_from(["a", "note"]), st.integers(1, 3)
TIMES = st.sampled_from([None, dt.time(0), dt.time(8), dt.time(8, 0, 0, 1)])
DOCUMENTS = st.tuples(
    DAYS, KINDS, st.booleans(), st.none() | VERSIONS, st.lists(st.tuples(SOURCES, TIMES, VERSIONS), max_size=3)
)
SCOPES = st.builds(Scope, DAYS, DAYS, kinds=st.lists(KINDS, max_size=1), sources=st.lists(SOURCES, max_size=1))


def outline_with(**columns):
    entries = np.zeros(len(next(iter(columns.values()))), LISTING)
    entries["document"] = range(1, len(entries) + 1)
    for name, values in columns.items():
        entries[name] = values
    return Outline(entries, entries, ["note"])


@pytest.fixture
def always_stored(monkeypatch):
    monkeypatch.setattr(outline, "STORED_FROM", 0)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(DOCUMENTS, max_size=6), SCOPES)
def test_an_outline_agrees_with_the_record_that_the_model_reads(db, always_stored, rows, scope):
    patient = Patient.objects.create(identifier=str(Patient.objects.count()))
    versions = RecordVersion.objects.bulk_create(RecordVersion(patient=patient, number=n) for n in (1, 2, 3))
    for date, kind, unread, until, places in rows:
        document = patient.documents.create(date=date, kind=kind, unread=unread, until_version=until, text="Seen.")
        for source, time, since in places:
            Listing.objects.create(document=document, source=source, time=time, since_version=since)
    for version in versions:
        found, entries = outline_of(version), load_record(version).entries[::-1]
        assert found.entries["document"].tolist() == [entry.document_id for entry in entries]
        assert found.within(scope.since, scope.until, scope.kinds, scope.sources).tolist() == [
            scope.holds(entry) for entry in entries
        ]
        assert found.sources == sorted({source for entry in entries for source in entry.sources})
        assert load_entries(version, Document.objects.values_list("pk", flat=True)) == list(entries[::-1])


def test_a_stored_outline_follows_its_record_and_is_erased_with_it(always_stored, patient):
    factories.patient(text="A later note.", date="2022-01-01")
    documents.withdraw(SYSTEM, patient.public_id, patient.documents.earliest("pk").pk, "Another's.")
    assert StoredOutline.objects.get().through == 3
    assert [len(outline_of(version)) for version in patient.versions.order_by("number")] == [1, 2, 1]
    erase_patient(SYSTEM, patient.public_id, "Request 1")
    assert not StoredOutline.objects.exists()


def test_an_outline_that_is_behind_its_record_is_made_again(always_stored, patient):
    behind = StoredOutline.objects.get()
    factories.patient(text="A later note.", date="2022-01-01")
    behind.save()
    assert len(outline_of(patient.current_version())) == 2


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.integers(0, 30_000) | st.integers(79_000, 400_000), max_size=20))
def test_every_character_is_on_one_page_and_no_page_is_overfull(lengths):
    pages = Pages(outline_with(characters=lengths))
    opened, reached = [pages.numbered(number) for number in range(1, pages.count + 1)], {}
    for page in opened:
        weight = 0
        for document in page.documents:
            length, cut = lengths[document - 1], page.part and page.part.document == document
            start, end = (page.part.start, min(page.part.end, length)) if cut else (0, length)
            assert start == reached.get(document, 0)
            assert pages.number_of(document, start) == pages.number_of(document, end - 1) == page.number
            reached[document], weight = end, weight + ENTRY_WEIGHT + end - start
        assert weight <= 2 * PAGE_WEIGHT + ENTRY_WEIGHT + 1
    assert list(reached.items()) == list(enumerate(lengths, 1))
    assert (pages.numbered(-5), pages.numbered(10**30), pages.number_of(10**30)) == (opened[0], opened[-1], 1)


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.dates(dt.date(1900, 1, 1), dt.date(2100, 1, 1)), min_size=2, max_size=9, unique=True))
def test_the_timeline_keeps_order_and_stays_on_its_axis(days):
    newest_first = [day.toordinal() for day in sorted(days, reverse=True)]
    timeline = timeline_of(outline_with(day=newest_first), np.zeros(len(days), bool))
    places = [float(mark.x[:-1]) for mark in timeline.lanes[0].marks]
    assert (len(places), sorted(places)) == (len(days), places)
    assert 0 < len(timeline.ticks) <= MOST_TICKS + 1
    assert all(0 <= place <= 100 for place in places + [float(tick.x[:-1]) for tick in timeline.ticks])


def test_on_a_crowded_timeline_days_share_marks_and_a_lone_hit_keeps_its_own():
    crowded = outline_with(day=range(735_000, 732_000, -1))
    marks = timeline_of(crowded, crowded.among([1234])).lanes[0].marks
    assert len(marks) == MOST_MARKS
    assert [(mark.document, "–" in mark.label) for mark in marks if not mark.dimmed] == [(1234, False)]


def test_an_outline_follows_the_erasure_of_what_a_wrong_merge_left(always_stored, patient):
    other = factories.patient("P2", "Another's long note. " * 9)
    merge = merge_patients(SYSTEM, patient.public_id, other.public_id, "Same", despite_names=True)
    unmerge(SYSTEM, patient.public_id, other.public_id, "Not the same")
    erase_patient(SYSTEM, other.public_id, "Request 1")
    merged = patient.versions.get(number=merge.version)
    assert outline_of(merged).entries["characters"].tolist() == [
        len(entry.text) for entry in reversed(load_record(merged).entries)
    ]
