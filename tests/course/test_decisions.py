"""What becomes of a person's decision as the record and the model change."""

import pytest
from django.utils import timezone

from qa.answers.models import LanguageModel
from qa.catalog.vocabulary import vocabulary
from qa.chart.overview.forms import named
from qa.facts.course import course_of
from qa.facts.models import EntryReading
from qa.inference.course.events import EventKind
from tests import factories
from tests.course.deciding import added, decided
from tests.course.helpers import work_out
from tests.course.test_workflow import send
from tests.patients.duplicates.helpers import withdraw

STARTED, LIVER = "Olaparib started today.", "New liver metastases."


def event(patient, name):
    (found,) = [each for each in course_of(patient).events if each.name == name]
    return found


def therapy(patient):
    standing = course_of(patient).therapy
    return [each.name for each in standing.events], standing.sure


def test_an_overtaken_drug_is_confirmed_as_over_and_goes_on_only_if_a_person_says_so(note, clinician):
    note("Letrozole started.", "2023-01-10")
    patient = note(f"{LIVER} {STARTED}")
    decided(clinician, patient, "confirm", "letrozole")
    decided(clinician, patient, "reject", "olaparib")
    assert (event(patient, "letrozole").confirmed, therapy(patient)[0]) == (True, [])
    decided(clinician, patient, "confirm", "olaparib")
    decided(clinician, patient, "correct", "letrozole", ongoing=True)
    decided(clinician, patient, "correct", "letrozole", start="2022-12")
    assert therapy(patient)[0] == ["letrozole", "olaparib"]
    assert event(patient, "letrozole").last_seen == timezone.localdate().isoformat()


def test_another_reading_of_the_same_passages_changes_no_decision(note, clinician, reader):
    patient = note(f"{STARTED} {LIVER}")
    decided(clinician, patient, "confirm", "olaparib")
    decided(clinician, patient, "reject", "liver metastasis")
    reader.treatment, reader.finding = lambda prompt: "stopped", lambda prompt: "suspected"
    EntryReading.objects.all().delete()
    note("Seen.", "2024-09-02")
    assert patient.events.get(name="olaparib").found["status"] == "stopped"
    assert [
        (each.status, each.confirmed) for each in course_of(patient).events if each.name != "distant metastasis"
    ] == [("given", True)]


def test_a_model_that_cannot_judge_takes_no_decided_value_away(note, clinician):
    patient = note(STARTED)
    decided(clinician, patient, "confirm", "olaparib")
    LanguageModel.objects.update(facts={"check": {"judges_passages": False}})
    factories.patient("P1", "Olaparib, see above.", "2024-10-01")
    work_out(patient)
    assert therapy(patient)[0] == ["olaparib"]


def test_a_rejected_metastasis_comes_back_unsure_with_new_words_and_not_with_a_copy(note, clinician):
    said = "The scan of the abdomen was thought to show liver metastases."
    patient = note(said)
    decided(clinician, patient, "reject", "liver metastasis")
    note(said, "2024-10-01")
    assert course_of(patient).spread.events == []
    note("The biopsy confirms liver metastases.", "2025-06-01")
    assert not event(patient, "liver metastasis").sure


def test_the_end_that_a_person_gave_outlasts_a_note_that_tells_of_the_stop(note, clinician):
    patient = note(STARTED, "2024-02-01")
    decided(clinician, patient, "correct", "olaparib", status="stopped", end="2024-03-15", ongoing=False)
    note("Olaparib was stopped.", "2024-06-01")
    assert (event(patient, "olaparib").end, event(patient, "olaparib").confirmed) == ("2024-03-15", True)


def test_a_drug_that_goes_on_after_the_end_that_a_person_gave_is_not_settled(note, clinician):
    patient = note(STARTED, "2024-02-01")
    decided(clinician, patient, "correct", "olaparib", status="stopped", end="2024-03-15", ongoing=False)
    note("Continues olaparib.", "2024-06-01")
    (drug,) = course_of(patient).doubts["therapy"]
    assert (drug.end, drug.sure) == ("2024-03-15", False)
    decided(clinician, patient, "confirm", "olaparib")
    assert course_of(patient).doubts["therapy"] == []


def test_a_real_stop_is_not_hidden_by_the_correction_of_a_misread_one(note, clinician):
    note(STARTED, "2024-02-01")
    patient = note("She would hate to stop olaparib.", "2024-03-01")
    decided(clinician, patient, "correct", "olaparib", status="given", end="", ongoing=True)
    assert therapy(patient) == (["olaparib"], True)
    note("Olaparib is stopped for good.", "2024-04-01")
    assert therapy(patient) == (["olaparib"], False)


def test_the_stop_of_a_drug_that_a_person_added_makes_the_therapy_unsure(note, clinician):
    patient = note("Seen.", "2024-02-01")
    added(clinician, patient, "treatment", "eribulin", "chemotherapy", "given", start="2024-01", ongoing=True)
    assert therapy(patient) == (["eribulin"], True)
    note("Eribulin is stopped.")
    assert not therapy(patient)[1]


def test_a_higher_grade_shows_on_a_confirmed_side_effect(note, clinician):
    patient = note(f"{STARTED} G2 pneumonitis.")
    decided(clinician, patient, "confirm", "pneumonitis")
    note("Now G4 pneumonitis.", "2024-10-01")
    assert (event(patient, "pneumonitis").value, event(patient, "pneumonitis").confirmed) == ("4", False)


def test_a_confirmed_plan_takes_its_start_once_it_is_carried_out(note, clinician):
    patient = note("Plan olaparib.", "2024-08-01")
    decided(clinician, patient, "confirm", "olaparib")
    note(STARTED)
    assert (event(patient, "olaparib").status, event(patient, "olaparib").start[:7]) == ("given", "2024-09")


def test_confirming_does_not_make_an_inferred_date_exact(note, clinician):
    patient = note(LIVER)
    decided(clinician, patient, "confirm", "liver metastasis")
    assert event(patient, "liver metastasis").start_inferred
    decided(clinician, patient, "correct", "liver metastasis", start="2024-08")
    assert not event(patient, "liver metastasis").start_inferred


def test_a_confirmed_event_is_unsure_once_its_passages_have_gone_until_it_is_confirmed_again(note, clinician):
    note("Seen.", "2024-01-01")
    patient = note(LIVER)
    decided(clinician, patient, "confirm", "liver metastasis")
    withdraw(patient, LIVER)
    assert not course_of(patient).spread.sure and not work_out(patient).spread.sure
    decided(clinician, patient, "confirm", "liver metastasis")
    assert event(patient, "liver metastasis").confirmed


def test_a_confirmation_follows_its_passage_into_a_corrected_note(note, clinician):
    patient = note(LIVER)
    decided(clinician, patient, "confirm", "liver metastasis")
    withdraw(patient, LIVER)
    note(f"{LIVER} Signed.")
    assert event(patient, "liver metastasis").confirmed and event(patient, "liver metastasis").quotes


def test_an_event_that_has_lost_a_passage_is_unsure_until_it_is_worked_out_again(note):
    note(STARTED)
    patient = note("Olaparib held.", "2024-10-01")
    withdraw(patient, "Olaparib held.")
    assert therapy(patient) == (["olaparib"], False)
    assert work_out(patient).therapy.sure


@pytest.mark.parametrize(
    ("typed", "name", "status"),
    [
        ("Penicillin allergy", "allergy: penicillin", "present"),
        ("Allergic reaction to docetaxel", "allergy: docetaxel", "present"),
        ("penisilliiniallergia", "allergy: penisilliini", "present"),
        ("anaphylaxis to latex", "allergy: anaphylaxis to latex", "present"),
        ("No known allergies", "allergy", "absent"),
    ],
)
def test_an_allergy_keeps_its_cause_however_it_is_typed(patient, clinician, browse, typed, name, status):
    send(browse(clinician), patient, "", "add", kind="toxicity", name=typed, status="present")
    assert [(each.name, each.status) for each in course_of(patient).allergies.events] == [(name, status)]


def test_an_allergy_that_was_added_is_not_doubled_by_a_note(note, clinician):
    patient = note("Seen.")
    added(clinician, patient, "toxicity", "allergy: penicillin", "allergy", "present")
    note("Allergy: penicillin.", "2024-10-01")
    assert event(patient, "allergy: penicillin").confirmed


@pytest.mark.parametrize(("typed", "value"), [("1,200", "1200"), ("1,5", "1.5"), ("raised, rising", "raised, rising")])
def test_a_comma_in_a_result_keeps_its_meaning(patient, clinician, browse, typed, value):
    send(browse(clinician), patient, "", "add", kind="result", name="CA 15-3", status="present", value=typed)
    assert event(patient, "CA 15-3").value == value


def test_a_corrected_marker_keeps_its_unit(note, clinician):
    patient = note("CA 15-3 88.")
    row = patient.events.get()
    patient.events.update(found=row.found | {"figure": "kU/l"})
    decided(clinician, patient, "correct", "CA 15-3", value="38")
    assert event(patient, "CA 15-3").figure == "kU/l"


def test_each_name_that_the_form_shows_is_saved_as_the_same_event():
    kinds = {"drugs": "treatment", "procedures": "treatment", "results": "result", "toxicities": "toxicity"}
    wrong = []
    for term in vocabulary().terms:
        if term.table == "regimens" or term.group in ("lesion", "intent"):
            continue
        kind = EventKind("toxicity" if term.group == "allergy" else kinds.get(term.table, "disease"))
        name = f"{term.name} metastasis" if term.group == "site" else term.name
        wrong += [shown for shown in (name, term.fi or name) if named(kind, shown) != (name, term.group)]
    assert wrong == []
