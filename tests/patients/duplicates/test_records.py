"""What a merge, and undoing it, does to the two records."""

import datetime as dt

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from patients.access.accounts import care_unit
from patients.audit import SYSTEM
from patients.duplicates.merging import Unsettled
from patients.duplicates.models import Merge
from patients.importers.rows import Original
from patients.imports.runs import import_files
from patients.models import Patient
from patients.records import documents, originals
from patients.records.versions import load_record
from tests import factories
from tests.patients.duplicates.helpers import current, merge, part, stored, texts, withdraw
from tests.patients.samples import file
from tests.patients.test_corrections import HISTORIES, record

pytestmark = pytest.mark.django_db


def add(identifier, text, **columns):
    factories.load([{"patient_id": identifier, "date": "2021-03-04", "text": text, **columns}])


def test_the_kept_record_gains_a_version_with_what_it_lacked():
    kept = stored("qa1002", "Both.", "Kept.", type="letter")
    other = stored("QA1002", "Both.", "Scan.", name="Ann Example", birth_date="1960-03-02", type="pathology")
    original = originals.keep(other, Original(b"%PDF", "application/pdf"))
    carried = {"ocr": True, "results": [{"analyte": "Hb", "value": "120"}], "place": 7, "repeated_in": [99]}
    other.documents.update(original=original, **carried)
    merge(kept, other)
    assert (texts(kept), texts(kept, 1)) == (["Both.", "Kept.", "Scan."], ["Both.", "Kept."])
    assert (kept.name, kept.current_version().birth_date) == ("Ann Example", dt.date(1960, 3, 2))
    assert list(kept.aliases.values_list("value", flat=True)) == ["QA1002"]
    assert load_record(kept.current_version()).entries[0].sources == ("letter", "pathology")
    copy, source, shared = current(kept, "Scan."), current(other, "Scan."), current(kept, "Both.")
    assert {name: getattr(copy, name) for name in carried} == carried
    assert (copy.run, copy.original, shared.original) == (source.run, kept.originals.get(), kept.originals.get())
    assert source.run_id in shared.repeated_in

    part(kept, other)
    entries = load_record(kept.current_version()).entries
    assert {entry.text: entry.sources for entry in entries} == {"Both.": ("letter",), "Kept.": ("letter",)}
    assert (kept.name, kept.birth_date, kept.aliases.count(), kept.originals.count()) == ("", None, 0, 0)
    assert (other.merged_into, texts(other), other.originals.count()) == (None, ["Both.", "Scan."], 1)
    assert texts(kept, 2) == ["Both.", "Kept.", "Scan."]
    add("qa1002", "Scan.")
    assert "Scan." in texts(kept)


def test_the_same_words_at_two_times_are_two_documents():
    kept, other = stored("A", "Dose.", time="08:00"), stored("B", "Dose.", time="20:00")
    merge(kept, other)
    assert texts(kept) == ["Dose.", "Dose."]


def test_what_was_withdrawn_stays_out_when_imported_again():
    kept, other = (
        stored("A", "Ours.", "Out of ours.", "Moved here."),
        stored("B", "Out of ours.", "Out.", "Moved here."),
    )
    withdraw(kept, "Out of ours.")
    withdraw(other, "Out.")
    withdraw(other, "Moved here.")
    merge(kept, other)
    for text in ("Out.", "Out of ours."):
        add("A", text)
    assert texts(kept) == ["Moved here.", "Ours."]
    assert sorted(each.text for each in documents.removed_documents(kept)) == ["Out of ours.", "Out."]


@pytest.mark.parametrize("name", [name for name, (files, _) in HISTORIES.items() if len(files) == 2])
def test_a_correction_in_one_record_reaches_its_report_in_the_other(name):
    files, expected = HISTORIES[name]
    for source, content in zip("ab", files, strict=True):
        import_files(SYSTEM, [file("f", content)], "new", care_unit("General"))
        Patient.objects.filter(source="new").update(source=source, identifier=source, name="", birth_date=None)
        Patient.objects.get(source=source).aliases.all().delete()
    pair = list(Patient.objects.order_by("pk"))
    before = [record(each) for each in pair]
    for kept, other in (pair, pair[::-1]):
        merge(kept, other)
        assert record(kept) == expected
        part(kept, other)
        assert [record(each) for each in pair] == before


@pytest.mark.parametrize("keep", [0, 1])
def test_of_unnumbered_revisions_the_later_import_stands(keep):
    pair = [stored("A", "Left.", document_id="7"), stored("B", "Right.", document_id="7")]
    merge(pair[keep], pair[1 - keep])
    assert [text.split()[0] for text in texts(pair[keep])] == ["Right."]


def test_a_restored_document_is_not_superseded_again():
    kept, other = stored("A", "Ours."), stored("B", "Left.", document_id="7")
    add("B", "Right.", document_id="7")
    documents.restore(SYSTEM, other.public_id, other.documents.get(until_version=2).pk, "Both hold.")
    merge(kept, other)
    assert len(texts(kept)) == 3


def test_undoing_asks_whose_the_later_documents_are():
    kept, other = stored("A", "Ours."), stored("B", "Theirs.", "Wrong.", "Draft.")
    merge(kept, other)
    for text in ("Later ours.", "Later theirs.", "Final."):
        add("A", text)
    withdraw(kept, "Wrong.")
    withdraw(kept, "Draft.", correction_id=current(kept, "Final.").pk)
    with pytest.raises(Unsettled, match="came after the merge"):
        part(kept, other)
    with pytest.raises(Refusal, match="Only a document that came after"):
        part(kept, other, moved=[current(kept, "Ours.").pk])
    part(kept, other, moved=[current(kept, "Later theirs.").pk])
    assert (texts(kept), texts(other)) == (["Later ours.", "Ours."], ["Final.", "Later theirs.", "Theirs."])
    assert other.documents.get(text="Draft.").changes.get().successor == current(other, "Final.")


def test_a_date_given_before_or_during_a_merge_holds():
    kept, other = stored("A", "Ours."), stored("B", "First.", "Second.")
    documents.set_date(SYSTEM, other.public_id, current(other, "First.").pk, dt.date(2020, 1, 1))
    merge(kept, other)
    documents.set_date(SYSTEM, kept.public_id, current(kept, "Second.").pk, dt.date(2019, 1, 1))
    add("B", "First.")
    assert texts(kept) == ["First.", "Ours.", "Second."]
    part(kept, other)
    assert [current(other, text).date.year for text in ("First.", "Second.")] == [2020, 2019]


def test_an_import_under_the_others_identifier_follows_the_merge_and_its_undoing():
    kept, other = stored("QA1", "Ours."), stored("qa1", "Theirs.")
    merge(kept, other)
    add("qa1", "Theirs.")
    assert kept.current_version().number == 2
    add("qa1", "During.")
    part(kept, other, moved=[])
    add("qa1", "After.")
    assert (texts(kept), texts(other)) == (["During.", "Ours."], ["After.", "Theirs."])


def test_a_chain_points_at_its_end_and_is_undone_newest_first():
    first, second, third = stored("A", "a"), stored("B", "b"), stored("C", "c")
    assert merge(second, first) == merge(second, first)
    merge(third, second)
    assert set(third.merged.all()) == {first, second}
    for kept, other in [(first, third), (second, stored("D"))]:
        with pytest.raises(Refusal, match="has been merged into another"):
            merge(kept, other)
    with pytest.raises(Refusal, match="Undo that one first"):
        part(second, first)
    part(third, second)
    part(third, second)
    assert (list(second.merged.all()), texts(second), texts(third)) == ([first], ["a", "b"], ["c"])
    assert third.current_version().number == 3


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ({"birth_date": "1960-03-02"}, {"birth_date": "1960-03-03"}, "birth dates differ"),
        ({"name": "Ann Example"}, {"name": "Bob Other", "birth_date": "1960-03-02"}, "nothing in common"),
    ],
)
def test_two_people_are_not_merged(ours, theirs, message):
    with pytest.raises(Refusal, match=message):
        merge(stored("A", **ours), stored("B", **theirs), despite_names=True)
    assert not Merge.objects.exists()


def test_different_names_need_a_confirmation_and_both_are_remembered():
    kept = stored("A", name="Ann Example", birth_date="1960-03-02")
    other = stored("B", name="Eva Example", birth_date="1960-03-02")
    with pytest.raises(Unsettled, match="names differ"):
        merge(kept, other)
    merge(kept, other, despite_names=True)
    assert (kept.name, kept.other_names) == ("Ann Example", ["Eva Example"])
    add("A", "Later.", name="Eva Example")
    part(kept, other, moved=[])
    assert (kept.name, kept.other_names) == ("Ann Example", [])


NOTES = st.dictionaries(st.sampled_from("abcd"), st.booleans(), min_size=1)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(NOTES, min_size=3, max_size=3))
def test_merges_give_the_union_and_undoing_them_gives_each_record_back(records):
    with transaction.atomic():
        kept, *others = everyone = [stored(f"P{n}", *notes, type=f"t{n}") for n, notes in enumerate(records)]
        for patient, notes in zip(everyone, records, strict=True):
            for text in (text for text, stays in notes.items() if not stays):
                withdraw(patient, text)

        def contents():
            loaded = (load_record(each.current_version()).entries for each in everyone)
            return [sorted((entry.text, entry.sources) for entry in entries) for entries in loaded]

        before = contents()
        for other in others:
            merge(kept, other)
        assert texts(kept) == sorted(text for text, stays in (records[2] | records[1] | records[0]).items() if stays)
        for other in reversed(others):
            part(kept, other)
        assert contents() == before
        transaction.set_rollback(True)
