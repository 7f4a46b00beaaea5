"""HL7 results that are corrected or withdrawn one at a time."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patients.audit import SYSTEM
from patients.models import Document, DocumentChange, Patient
from patients.records import documents
from patients.records.versions import load_record
from tests.patients.samples import hl7, obr, obx, segment
from tests.patients.test_corrections import load

pytestmark = pytest.mark.django_db


def record(identifier="P1"):
    version = Patient.objects.get(identifier=identifier).current_version()
    return sorted(entry.text for entry in load_record(version).entries)


def report(day, status, *segments, **message):
    return hl7(obr(status), *segments, sent=f"202103{day:02}", **message)


def specimen(number, site):
    return segment("SPM", f2=number, f8=f"^{site}")


def diagnosis(day, words, action, visit="1"):
    fact = segment("DG1", f3=f"C^{words}", f5="20210301", f20="1", f21=action)
    return hl7(segment("PV1", f19=visit), fact, event="BAR^P12", sent=f"202103{day:02}")


MARKERS = report(5, "F", obx("Negative", "^ER"), obx("Positive", "^HER2"), segment("NTE", f3="Strong"), obx("Ductal"))
NO_HER2 = report(6, "C", obx("Positive", "^HER2", status="W"))
WITHOUT_HER2 = "ER: Negative\nHER2: [withdrawn by its sender]\nDiagnosis: Ductal"
TWO_LINES = report(5, "F", obx("Ductal", f1="1"), obx("Clear", f1="2"))
HISTORIES = {
    "a text sent again with one line corrected": (
        [TWO_LINES, report(6, "C", obx("Ductal", f1="1"), obx("Involved", status="C", f1="2"))],
        ["Corrected report\nDiagnosis: Ductal\nInvolved"],
    ),
    "a text corrected to a shorter one": (
        [TWO_LINES, report(6, "C", obx("Benign", status="C", f1="1"))],
        ["Corrected report\nDiagnosis: Benign"],
    ),
    "only one line of a text sent again": (
        [TWO_LINES, report(6, "C", obx("Involved", status="C", f1="2"))],
        ["Corrected report\nDiagnosis: Involved", "Diagnosis: Ductal\nClear"],
    ),
    "only one line of a text deleted": (
        [TWO_LINES, report(6, "C", obx("Clear", status="D", f1="2"))],
        ["Diagnosis: Ductal\nClear", "Withdrawn by its sender: Diagnosis"],
    ),
    "one result corrected under its old number": (
        [report(5, "F", obx("1", "^ER", f1="1"), obx("DCIS", f1="2")), report(6, "C", obx("LCIS", status="C", f1="2"))],
        ["Corrected report\nDiagnosis: LCIS", "ER: 1\nDiagnosis: [replaced by: LCIS]"],
    ),
    "one result withdrawn": ([MARKERS, NO_HER2], [WITHOUT_HER2]),
    "one specimen corrected": (
        [
            report(5, "F", obx("Ductal", f4="1"), obx("Clear", f4="2")),
            report(6, "C", obx("Spread", status="C", f4="2")),
        ],
        ["Corrected report\nDiagnosis: Spread", "Diagnosis: Ductal\n[replaced by: Spread]"],
    ),
    "a correction that leaves out the side": (
        [report(5, "F", obx("Benign"), specimen("A", "Left")), report(6, "C", obx("DCIS", status="C"))],
        ["Corrected report\nDiagnosis: DCIS", "Specimen: Left\nDiagnosis: [replaced by: DCIS]"],
    ),
    "all sent again with one result corrected": (
        [report(5, "F", obx("1", "^ER"), obx("DCIS")), report(6, "C", obx("90", "^ER", status="C"), obx("DCIS"))],
        ["Corrected report\nER: 90\nDiagnosis: DCIS"],
    ),
    "an addendum beside a correction": (
        [report(5, "F", obx("1", "^ER"), obx("DCIS")), report(6, "C", obx("90", "^ER", status="C"), obx("More"))],
        ["Corrected report\nER: 90\nDiagnosis: More", "ER: [replaced by: 90]\nDiagnosis: DCIS"],
    ),
    "made final without its text": (
        [report(5, "P", obx("Lobular")), report(6, "F", obx("", status="U"))],
        ["Diagnosis: the preliminary result is now final, unchanged", "Preliminary report\nDiagnosis: Lobular"],
    ),
    "a final after a correction": (
        [report(5, "C", obx("Ductal", status="C")), report(6, "F", obx("Amplified"))],
        ["Corrected report\nDiagnosis: Ductal", "Diagnosis: Amplified"],
    ),
    "a final after a withdrawal": (
        [report(4, "F", obx("Ductal")), report(5, "C", obx("", status="W")), report(6, "F", obx("Ductal"))],
        ["Diagnosis: Ductal"],
    ),
    "cancelled after the final": (
        [report(5, "F", obx("Benign")), report(6, "X")],
        ["Diagnosis: Benign", "Order cancelled"],
    ),
    "clocks in two zones": (
        [
            hl7(obr("C"), obx("First"), sent="202103051000+0300"),
            hl7(obr("C"), obx("Second"), sent="202103050900+0000"),
        ],
        ["Corrected report\nDiagnosis: Second"],
    ),
    "a correction that fits two specimens": (
        [
            report(4, "F", obx("Ductal"), specimen("A", "Left")),
            report(5, "F", obx("Benign"), specimen("B", "Right")),
            report(6, "C", obx("Atypia")),
        ],
        [
            "Corrected report\nDiagnosis: Atypia",
            "Specimen: Left\nDiagnosis: Ductal",
            "Specimen: Right\nDiagnosis: Benign",
        ],
    ),
    "two orders of one message": (
        [report(5, "F", obx("Ductal"), obr("C"), obx("Atypia"))],
        ["Corrected report\nDiagnosis: Atypia", "Diagnosis: Ductal"],
    ),
    "two orders with one result": (
        [report(4, "F", obx("Benign")), report(5, "C", obx("", status="W")), hl7(obr(number="S2"), obx("Benign"))],
        ["Diagnosis: Benign"],
    ),
    "a deleted diagnosis": (
        [diagnosis(5, "Metastasis", "A"), diagnosis(6, "Metastasis", "D")],
        ["Diagnosis (deleted by its sender): Metastasis"],
    ),
    "a diagnosis of another visit": (
        [diagnosis(5, "Cancer", "A"), diagnosis(6, "Cough", "U", visit="2")],
        ["Diagnosis: Cancer", "Diagnosis: Cough"],
    ),
}


@pytest.mark.parametrize(("messages", "expected"), HISTORIES.values(), ids=HISTORIES)
def test_what_stands_forwards_and_backwards(messages, expected):
    backwards = [each.replace("P1^", "Q77^") for each in reversed(messages)]
    for pair in zip(messages, backwards, strict=True):
        assert load(*pair).rejected == []
    assert record() == record("Q77") == expected


RESULTS = st.lists(
    st.tuples(
        st.sampled_from(["ER", "DX"]), st.sampled_from("12"), st.sampled_from("ab"), st.sampled_from("FFCCPWUIX")
    ),
    min_size=1,
    max_size=3,
    unique_by=lambda result: result[:2],
)
MESSAGES = st.lists(st.tuples(st.integers(1, 5), st.sampled_from(["", "A", "B"]), RESULTS), min_size=2, max_size=4)


def message(day, number, results):
    segments = [obx("" if s in "UI" else value, f"{code}^{code}", status=s, f4=sub) for code, sub, value, s in results]
    return report(day, "", *segments, *([specimen(number, number)] if number else []))


@pytest.mark.slow
@settings(derandomize=True, max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
@given(MESSAGES, st.randoms())
def test_order_and_batching_change_nothing_and_no_result_vanishes(history, random):
    Patient.objects.all().delete()
    messages = [message(*each) for each in history]
    load("".join(messages))
    shuffled = [each.replace("P1^", "Q77^") for each in random.sample(messages, len(messages))]
    while shuffled:
        count = random.randint(1, 2)
        load("".join(shuffled[:count]))
        del shuffled[:count]
    assert set(record()) == set(record("Q77"))

    standing = "\n".join(record())
    for day, _, results in history:
        for code, sub, value, status in results:
            later = [own for when, _, others in history for own in others if when >= day and own[:2] == (code, sub)]
            if status == "F" and not any(own[3] in "CW" for own in later):
                assert value in [line.rpartition(": ")[2] for line in standing.split("\n")]


def test_the_amended_copy_succeeds_the_report_and_is_made_once():
    load(MARKERS)
    load(NO_HER2)
    change = DocumentChange.objects.get(action=DocumentChange.Action.SUPERSEDED)
    assert (change.successor.text, change.successor.original) == (WITHOUT_HER2, None)
    assert (load(MARKERS, NO_HER2).added, record()) == (0, [WITHOUT_HER2])


def test_a_report_that_a_person_withdrew_does_not_come_back_amended():
    load(MARKERS)
    documents.withdraw(SYSTEM, Patient.objects.get().public_id, Document.objects.get().pk, "Wrong patient")
    load(NO_HER2)
    assert record() == []


def test_a_withdrawn_laboratory_result_is_no_longer_listed():
    blood = segment("OBR", f3="B1", f4="^Blood count", f7="20210304")
    load(hl7(blood, obx("130", "^Hb", "NM", f6="g/l"), obx("13", "^WBC", "NM", f6="10*9/l")))
    load(hl7(blood, obx("", "^WBC", "NM", "W"), sent="20210306"))
    assert [each["analyte"] for each in Document.objects.get(until_version=None).results] == ["Hb"]


def as_the_last_release_stored_it(revision, *parts):
    Document.objects.update(
        lineages=[{"series": ["hl7 S1 11529-5 "], "revision": revision, "parts": parts}], place=None
    )


def test_a_report_stored_by_the_last_release_is_still_corrected():
    load(report(5, "F", obx("Benign")))
    as_the_last_release_stored_it("2 ", "DX")
    load(report(6, "C", obx("DCIS")))
    assert record() == ["Corrected report\nDiagnosis: DCIS"]


def test_a_withdrawal_shows_until_the_older_report_is_imported_again():
    load(MARKERS)
    as_the_last_release_stored_it("2 ", "DX", "ER", "HER2")
    load(NO_HER2)
    assert record()[1:] == ["Withdrawn by its sender: HER2"]
    assert (load(MARKERS).added, record()) == (0, [WITHOUT_HER2])
