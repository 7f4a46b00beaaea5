"""From criteria to verdicts, the ranking, decisions, and a saved screen's news."""

import datetime as dt
import json

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse
from django.utils import timezone

from ccqa_core.errors import Refusal
from patients.access import accounts
from patients.audit import SYSTEM
from patients.duplicates.merging import merge_patients
from patients.importers.files import InputFile
from patients.imports.runs import import_files
from patients.privacy.erasure import erase_patient
from patients.records import documents
from patients.records.patient_picker import Filters
from qa.answers.models import Job
from qa.facts.models import Case, CourseEvent
from qa.inference.criteria.judging import opposite
from qa.registry import batches, row_index
from qa.registry.models import Batch, Criterion, Decision, Standing
from qa.registry.screening import decisions, log, screens, standings, watching
from qa.registry.screening.drafts import Draft
from tests import factories
from tests.registry.helpers import csv_rows, logged, work
from tests.screening.helpers import (
    BIOPSY,
    BRAIN,
    CLEAR_BRAIN,
    ago,
    candidate,
    decide,
    measure,
    person,
    screen_of,
    settle,
    verdict,
    watch,
)

pytestmark = pytest.mark.usefixtures("judge")
Group = Standing.Group


def said(screen, patient):
    return {each.criterion.key: (each.value, each.sure) for each in candidate(screen, patient).verdicts}


def test_patients_are_ranked_and_only_a_sure_verdict_rules_out(clinician):
    anaemic, spread = person("A", BIOPSY, haemoglobin="80"), person("B", BIOPSY, BRAIN, haemoglobin="120")
    silent, fit = person("C"), person("D", BIOPSY, CLEAR_BRAIN, haemoglobin="120")
    screen = screen_of(clinician, [anaemic, spread, silent, fit])

    ranked = [(row.patient, row.standing.group) for row in standings.ranked(screen.rows.all())]
    assert ranked == [
        (fit, Group.LIKELY),
        (silent, Group.POSSIBLE),
        (spread, Group.UNLIKELY),
        (anaemic, Group.RULED_OUT),
    ]
    assert said(screen, fit) == {
        "I1": ("met", True),
        "I2": ("met", False),
        "I3": ("met", True),
        "E1": ("not_met", False),
        "E2": ("not_documented", False),
    }
    assert [each.criterion.key for each in candidate(screen, silent).missing] == ["I2", "I3", "E1", "E2"]
    assert [each["text"] for each in verdict(screen, spread, "E1").quotes] == [BRAIN]
    assert verdict(screen, anaemic, "I3").quotes[0]["text"].startswith("B-Hb: 80 g/l")
    assert not Case.objects.exists()

    settle(clinician, screen, spread, "E1", "met")
    settle(clinician, screen, anaemic, "I3", "met")
    assert (candidate(screen, spread).group, candidate(screen, anaemic).group) == (Group.RULED_OUT, Group.LIKELY)
    row_index.refresh(screen)
    assert standings.counts_of(screen.rows.all())["likely"] == 2


def test_an_answer_with_no_passage_is_not_documented(clinician, judge):
    judge.favours = ["No"]
    patient = person("A", "Her breast cancer was discussed.")
    found = verdict(screen_of(clinician, [patient], "Histologically confirmed breast cancer"), patient, "I1")
    assert (found.value, found.fact.answer.withheld) == ("not_documented", 1)


def test_figures_in_a_note_are_taken_on_the_models_word_and_are_not_sure(clinician, judge):
    patient = person("A", "A 16-year-old girl.", "Hb 8.1 g/dL, platelets 300.", born="")
    screen = screen_of(clinician, [patient], "Age ≥ 18\nHaemoglobin ≥ 9 g/dL\nPlatelets ≥ 100 x 10^9/L")
    assert said(screen, patient) == {"I1": ("not_met", False), "I2": ("not_met", False), "I3": ("met", False)}
    assert not [name for name, _ in judge.checks if name == "criterion"]

    judge.chooses = lambda prompt: "silent"
    other = person("B", "Her mother's Hb was 8.1 g/dL.")
    assert verdict(screen_of(clinician, [other], "Haemoglobin ≥ 9 g/dL"), other, "I1").value == "not_documented"


def test_a_later_figure_in_a_note_outdates_a_coded_result_unless_it_repeats_it(clinician):
    transfused, same, earlier = (person(name, haemoglobin="80") for name in "ABC")
    for name, days, text in (
        ("A", 1, "Hb 112 g/l after transfusion."),
        ("B", 1, "Hb 8,0 g/dL."),
        ("C", 4, "Hb 112 g/l."),
    ):
        factories.load([{"patient_id": name, "date": ago(days), "text": text}])
    screen = screen_of(clinician, [transfused, same, earlier], "Haemoglobin ≥ 9 g/dL")
    assert said(screen, transfused) == {"I1": ("met", False)}
    assert said(screen, same) == said(screen, earlier) == {"I1": ("not_met", True)}


def test_a_yes_to_both_a_criterion_and_its_opposite_settles_nothing(clinician, judge):
    judge.criterion = lambda prompt: "Yes"
    judge.favours = lambda record, prompt: ["Yes"]
    patient = person("A", "She denies any drug allergies.")
    assert said(screen_of(clinician, [patient], "Drug allergies"), patient)["I1"][0] == "not_documented"


@pytest.mark.parametrize(
    ("criterion", "other"),
    [
        ("Known brain metastases", "No known brain metastases"),
        ("HER2-positive cancer", "No HER2-positive cancer"),
        ("Patients with no prior chemotherapy", "Prior chemotherapy"),
        ("Non-small cell lung cancer", "No non-small cell lung cancer"),
        ("Normal liver function", "No normal liver function"),
        ("Must not be pregnant", ""),
        ("No", ""),
    ],
)
def test_the_opposite_of_a_criterion(criterion, other):
    assert opposite(criterion) == other


@pytest.mark.parametrize(
    ("criterion", "passage", "value"),
    [
        ("Cancer treatment", "Cancers", "met"),
        ("Haemoglobin ≥ 9 g/dL", "Haemoglobin is normal.", "met"),
        ("Haemoglobin ≥ 9 g/dL", "ER 9 %, platelets 9 g/dL.", "not_documented"),
        ("Known brain metastases", "Cerebellar metastases.", "met"),
        ("Known brain metastases", "Liver metastases.", "not_documented"),
        ("Breast cancer", "Mother had breast cancer.", "not_documented"),
        ("Breast cancer in a relative", "Mother had breast cancer.", "met"),
    ],
)
def test_a_passage_about_something_else_settles_nothing(clinician, judge, criterion, passage, value):
    judge.criterion = lambda prompt: "No" if "Statement: No " in prompt else "Yes"
    judge.favours = lambda record, prompt: ["Yes"]
    patient = person("A", passage, born="")
    assert said(screen_of(clinician, [patient], criterion), patient) == {"I1": (value, False)}


def test_a_criterion_with_an_exception_is_read_by_the_model_which_is_shown_the_arithmetic(clinician, judge):
    patient = person("A", haemoglobin="80")
    found = verdict(screen_of(clinician, [patient], "Haemoglobin ≥ 9 g/dL unless transfused"), patient, "I1")
    assert (found.source, found.value, found.results[0].holds) == ("model", "not_documented", False)
    assert "it is false that haemoglobin ≥ 9 g/dL" in judge.prompts[-1].question


def test_a_washout_ends_by_the_calendar_and_its_owner_is_told(clinician, monkeypatch):
    patient = person("A", BIOPSY, f"Docetaxel was stopped on {ago(10)}.", haemoglobin="120")
    screen = screen_of(clinician, [patient], fresh_days=90)
    assert (said(screen, patient)["E2"], candidate(screen, patient).group) == (("met", False), Group.UNLIKELY)
    event = CourseEvent.objects.get(name="docetaxel")
    CourseEvent.objects.filter(pk=event.pk).update(state="confirmed", found_then=event.found, decided_at=timezone.now())
    assert candidate(screen, patient).group == Group.RULED_OUT
    settle(clinician, screen, patient, "E2", "met")

    later, asked = timezone.now() + dt.timedelta(days=20), Job.objects.count()
    monkeypatch.setattr(timezone, "now", lambda: later)
    watch()
    found = verdict(screen, patient, "E2")
    assert (found.value, found.earlier_word, Job.objects.count()) == ("not_met", "Met", asked)
    assert standings.screens_with_news(clinician) == [(screen, 1)]


def test_a_saved_screen_follows_records_and_newcomers_and_tells_only_its_maker(clinician, colleague, browse):
    anaemic, fit = person("A", BIOPSY, haemoglobin="80"), person("B", BIOPSY, haemoglobin="120")
    screen = screen_of(clinician, [anaemic, fit])
    watching.follow(clinician, screen, Filters(source="hospital"))
    decide(clinician, screen, anaemic, "not_eligible")
    assert not standings.news_for(clinician).exists()

    measure("A", "110", ago(0))
    assert candidate(screen, anaemic).group == Group.UNLIKELY
    newcomer, _child = person("C", BIOPSY, haemoglobin="130"), person("D", BIOPSY, born="2020-01-01")
    factories.load([{"patient_id": "E", "text": BIOPSY}], unit="Elsewhere")
    watch()
    assert screen.rows.count() == 4
    assert {each.row.patient for each in standings.news_for(clinician)} == {anaemic, newcomer}
    assert not standings.news_for(colleague).exists()
    assert candidate(screen, anaemic).changed_since == "The record has changed since."

    client = browse(clinician)
    assert "2 new candidates for TRIAL-1" in client.get(reverse("notices")).text
    client.get(reverse("screen-row", args=[screen.public_id, newcomer.public_id]))
    client.post(reverse("screen-seen", args=[screen.public_id]), {"row": screen.rows.get(patient=anaemic).pk})
    watch()
    assert not standings.news_for(clinician).exists()


def test_a_screen_that_is_not_saved_waits_and_nobody_is_decided_on_an_old_record(clinician):
    patient = person("A", BIOPSY, haemoglobin="80")
    screen = screen_of(clinician, [patient], watching=False)
    documents.withdraw(clinician, patient.public_id, patient.documents.get(kind="laboratory").pk, "Another's.")
    watch()
    assert (verdict(screen, patient, "I3").value, verdict(screen, patient, "I3").quotes) == ("not_documented", [])
    with pytest.raises(Refusal, match="record has changed"):
        decide(clinician, screen, patient, "eligible", "Checked.")


def test_a_decision_needs_a_reason_unless_the_answers_give_it_and_is_kept(clinician, reviewer):
    patient = person("A", BIOPSY, BRAIN, haemoglobin="120")
    screen = screen_of(clinician, [patient])
    with pytest.raises(Refusal, match="Give the reason"):
        decide(clinician, screen, patient, "not_eligible")
    with pytest.raises(PermissionDenied):
        decide(reviewer, screen, patient, "eligible", "Why not.")
    seen = candidate(screen, patient).fingerprint
    settle(clinician, screen, patient, "E1", "met")
    with pytest.raises(Refusal, match="changed meanwhile"):
        decisions.decide(clinician, screen, patient.public_id, "eligible", "Seen before.", seen)

    seen = candidate(screen, patient).fingerprint
    first, again = (decisions.decide(clinician, screen, patient.public_id, "not_eligible", "", seen) for _ in range(2))
    assert first == again
    assert {
        "criterion": verdict(screen, patient, "E1").criterion.pk,
        "key": "E1",
        "verdict": "met",
        "sure": True,
    } in first.verdicts
    decide(clinician, screen, patient, "on_hold", "=Ask the sponsor.")
    assert logged("decide_candidate", allowed=True) == [patient.public_id] * 2
    with pytest.raises(Refusal, match="stay in the screen"):
        batches.remove_patient(clinician, screen, patient.public_id)
    (row,) = csv_rows(b"".join(log.as_csv(clinician, screen)))
    assert (row["standing"], row["decision"], row["reason"]) == ("ruled_out", "on_hold", "'=Ask the sponsor.")
    assert (row["E1 Known brain metastases"], row["E1_by"], row["E1_evidence"]) == ("met", "person", BRAIN)

    with pytest.raises(Refusal, match="so it is kept"):
        batches.delete(clinician, screen)
    assert Decision.objects.count() == 2

    erase_patient(SYSTEM, patient.public_id, "Request 1")
    assert not (Decision.objects.exists() or Standing.objects.exists())


def test_an_edit_asks_only_what_changed_and_overwrites_nobody(clinician):
    patient = person("A", BIOPSY, haemoglobin="95")
    screen = screen_of(clinician, [patient])
    settle(clinician, screen, patient, "I2", "met")
    decide(clinician, screen, patient, "eligible", "Seen.")
    edited = [Draft.of(each) for each in Criterion.in_force(screen)][1:]
    edited[1], asked = Draft.proposed("Haemoglobin ≥ 10 g/dL", False), Job.objects.count()

    screens.change(clinician, screen, screens.Plan("TRIAL-1", edited), 0)
    work()
    assert Job.objects.count() == asked + 1
    assert [said(screen, patient)[key] for key in ("I1", "I2")] == [("met", True), ("not_met", True)]
    assert candidate(screen, patient).changed_since == "The criteria have changed since."
    screens.change(clinician, screen, screens.Plan("TRIAL-1", edited), 0)  # sent twice
    with pytest.raises(Refusal, match="someone has changed"):
        screens.change(clinician, screen, screens.Plan("Mine", edited[:1]), 0)


def test_new_words_do_not_keep_the_old_computation_unseen(clinician, browse):
    old = Draft.proposed("Age ≥ 18", False)
    fields = {"name": "T", "fresh_days": 30, "revision": 0, "step": "save", "kind": "inclusion", "stamp": old.stamp}

    def post(**more):
        return browse(clinician).post(reverse("new-screen"), fields | {"way": old.way, "formula": old.formula} | more)

    assert all(words in post(text="Age ≥ 50").text for words in ("Not saved yet", "age ≥ 50 years"))
    assert "Not saved yet" in post(text="Women, age ≥ 18").text
    assert "This cannot be computed: unless fit" in post(text=old.text, formula="age < 80 unless fit").text
    assert "cannot be computed: and, or" in post(text=old.text, formula="age < 18, ECOG ≥ 2").text
    assert not Criterion.objects.exists()
    assert post(text=old.text).url == post(text=old.text).url
    assert "of this name already" in post(text=old.text, fresh_days=14).text
    assert Criterion.objects.count() == 1


@pytest.mark.parametrize(
    ("pasted", "words"),
    [(" ", "this has 0"), ("- a\n" * 101, "this has 101"), ("a" * 50_001, "50000")],
    ids=["none", "many", "long"],
)
def test_criteria_that_cannot_be_taken_are_refused_with_the_cause(clinician, browse, pasted, words):
    assert words in browse(clinician).post(reverse("new-screen"), {"name": "T", "pasted": pasted}).text


def test_a_record_too_long_to_read_at_once_is_screened(clinician, judge):
    factories.load(
        [{"patient_id": "A", "date": ago(400 - n), "text": f"Visit {n}. " + "She feels well. " * 30} for n in range(20)]
    )
    patient, judge.limit = person("A", BIOPSY, haemoglobin="120"), 1000
    screen = screen_of(clinician, [patient], "Histologically confirmed breast cancer\nHaemoglobin ≥ 9 g/dL")
    assert said(screen, patient) == {"I1": ("met", False), "I2": ("met", True)}
    assert verdict(screen, patient, "I1").fact.answer.parts > 1


def test_a_colleague_changes_a_verdict_and_the_first_is_told(clinician, colleague, browse):
    patient = person("A", BIOPSY, haemoglobin="120")
    screen = screen_of(clinician, [patient])
    settle(clinician, screen, patient, "I3", "not_met")
    settle(colleague, screen, patient, "I3", "met")
    found, client = verdict(screen, patient, "I3"), browse(clinician)
    assert (found.value, len(found.fact.history)) == ("met", 2)
    assert "Haemoglobin ≥ 9 g/dL" in client.get(reverse("notices")).text
    chart = client.get(reverse("chart", args=[patient.public_id]), {"question": found.job.public_id})
    assert "Haemoglobin ≥ 9 g/dL" in chart.text


def test_a_patient_whom_the_model_fails_on_is_not_ranked_as_anything(clinician, judge, browse):
    judge.while_reading = lambda: 1 / 0
    patient = person("A", BIOPSY)
    screen = screen_of(clinician, [patient], "Breast cancer")
    page = browse(clinician).get(screen.get_absolute_url()).text
    assert all(words in page for words in ("Not screened", "unexpected error", "Ask again"))
    assert decide(clinician, screen, patient, "eligible", "Read by hand.").verdicts[0]["verdict"] == "unanswered"


@pytest.mark.parametrize(
    "criteria", ["Haemoglobin ≥ 90", "One of these:\nHaemoglobin ≥ 9 g/dL\nAge ≥ 18"], ids=["unit", "list"]
)
def test_a_computation_that_rests_on_a_guess_rules_nobody_out(clinician, criteria):
    patient = person("A", haemoglobin="80")
    assert candidate(screen_of(clinician, [patient], criteria), patient).group == Group.UNLIKELY


def test_new_words_with_two_readings_do_not_keep_a_sure_way():
    old = Draft.proposed("LVEF < 50 %", True)
    assert Draft("Previous LVEF < 50 %", True, old.way, old.formula).refreshed(old.stamp).way == Criterion.Way.CHECKED


def test_a_comment_on_a_verdict_that_stands_is_kept_once(clinician):
    patient = person("A", BIOPSY)
    screen = screen_of(clinician, [patient], "Breast cancer")
    settle(clinician, screen, patient, "I1", "met")
    shown = verdict(screen, patient, "I1")
    for _ in range(2):
        decisions.settle(clinician, screen, patient.public_id, shown.criterion.pk, "met", shown.state, "Slides seen.")
    assert [each.comment for each in verdict(screen, patient, "I1").fact.history] == ["", "Slides seen."]


def test_a_patient_who_has_died_is_no_candidate(clinician, browse):
    dead, mourning = person("A", BIOPSY), person("B", BIOPSY, "Died: 2020, her mother.")
    screen = screen_of(clinician, [dead, mourning], "Histologically confirmed breast cancer")
    resource = {"resourceType": "Patient", "id": "A", "identifier": [{"value": "A"}], "deceasedDateTime": ago(1)}
    content = json.dumps(resource).encode()
    import_files(
        SYSTEM, [InputFile("a.json", len(content), lambda: content)], "hospital", accounts.care_unit("General")
    )
    watch()
    rows = csv_rows(b"".join(log.as_csv(clinician, screen)))
    assert [(each["patient_id"], each["standing"]) for each in rows] == [("B", "likely"), ("A", "ruled_out")]
    assert browse(clinician).get(screen.get_absolute_url()).text.count("Has died") == 1


def test_a_merged_patient_goes_on_as_the_one_that_was_kept(clinician, browse):
    kept, duplicate = person("A", BRAIN), person("B", BIOPSY, haemoglobin="120")
    screen = screen_of(clinician, [duplicate])
    decide(clinician, screen, duplicate, "eligible", "Seen.")
    merge_patients(SYSTEM, kept.public_id, duplicate.public_id, "The same woman.")
    watch()
    assert [candidate(screen, each).group for each in (kept, duplicate)] == [Group.UNLIKELY, Group.UNANSWERED]
    first, second = (
        browse(clinician).get(reverse("screen-row", args=[screen.public_id, each.public_id])).text
        for each in (kept, duplicate)
    )
    assert ("recorded on a duplicate" in first, "Seen." in second) == (True, True)


def test_every_filter_is_followed_among_the_patients_of_whoever_picked_by_it(clinician, colleague):
    first = person("A", BIOPSY, haemoglobin="80")
    screen = screen_of(clinician, [first], "Histologically confirmed breast cancer")
    for source in ("hospital", "clinic"):
        watching.follow(clinician, screen, Filters(source=source))
    accounts.care_unit("Elsewhere").members.add(colleague.user)
    batches.resume(colleague, screen)
    for identifier, own in {"B": {}, "C": {"source": "clinic"}, "D": {"unit": "Elsewhere"}}.items():
        factories.load([{"patient_id": identifier, "text": BIOPSY}], **own)
    watch()
    assert sorted(screen.rows.values_list("patient__identifier", flat=True)) == ["A", "B", "C"]
    with pytest.raises(Refusal, match="Record a decision"):
        batches.remove_patient(clinician, Batch.objects.get(), first.public_id)

    screens.change(clinician, screen, screens.Plan("TRIAL-1", [Draft("A breast cancer")]), 0)
    work()
    assert standings.screens_with_news(clinician) == [(screen, 2)]


def test_the_ranking_names_the_result_that_is_against_and_those_that_are_missing(clinician, browse):
    patients = person("A", haemoglobin="80"), person("B", haemoglobin="120")
    screen = screen_of(clinician, patients, "Hb ≥ 9 g/dL; ANC ≥ 1500/mm3; platelets ≥ 100 x 10^9/L")
    page = browse(clinician).get(screen.get_absolute_url()).text
    assert all(f"I1</strong> {words}" in page for words in ("haemoglobin 80 g/l on", "neutrophils, platelets"))
