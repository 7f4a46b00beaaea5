"""Imports go to the right patient and the right readers, and can be corrected and undone."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from patients import access
from patients.access.accounts import care_unit
from patients.audit import SYSTEM, Actor
from patients.importers.options import ANY_TABLE, Options
from patients.importers.tables.layout import Use
from patients.importers.text import loose_key
from patients.imports import near_matches, queue, runs, undo
from patients.imports.choices import Choices
from patients.imports.models import NearMatch
from patients.models import AuditEvent, Document, ImportRun, Patient
from patients.records import documents
from patients.records.versions import load_record
from tests import factories
from tests.patients import samples

pytestmark = pytest.mark.django_db


def note(text, who="P1", **columns):
    return {"patient_id": who, "date": "2021-03-04", "text": text, **columns}


def load(*rows, actor=SYSTEM, source="hospital", unit="General", uses=None, **choices):
    files = [samples.file("f", rows[0]) if isinstance(rows[0], str) else factories.table(rows)]
    chosen = Choices(Options({ANY_TABLE: uses or {}}), **choices)
    return runs.import_files(actor, files, source, care_unit(unit), chosen)


def texts(identifier="P1"):
    return [entry.text for entry in load_record(Patient.objects.get(identifier=identifier).current_version()).entries]


def units(identifier="P1"):
    return sorted(Patient.objects.get(identifier=identifier).units.values_list("name", flat=True))


def undone(run, actor=SYSTEM):
    undo.ask(actor, run.public_id, "The wrong file")
    queue.work_once()
    run.refresh_from_db()
    return run.is_undone


def test_a_note_for_a_stored_patient_widens_no_access_unless_that_is_chosen():
    load(note("One."))
    load(note("Two."), note("New.", "P2"), unit="Surgery")
    assert (units(), units("P2")) == (["General"], ["Surgery"])
    run = load(note("Two."), unit="Surgery", share=True)
    assert units() == ["General", "Surgery"]
    assert AuditEvent.objects.get(action="add_to_unit").subject == "Surgery"
    assert undone(run) and units() == ["General"]


@given(st.from_regex(r"[A-Z]{0,2}[1-9][0-9]{0,6}", fullmatch=True), st.integers(0, 3))
@settings(derandomize=True, max_examples=50)
def test_case_zeros_and_punctuation_do_not_tell_identifiers_apart(identifier, zeros):
    letters = identifier.rstrip("0123456789")
    typed = f"{letters.lower()}-{'0' * zeros}{identifier[len(letters) :]} "
    assert loose_key(typed) == loose_key(identifier) != loose_key(identifier + "0")


@pytest.mark.parametrize(
    ("stored", "source", "typed"), [("QA1002", "hospital", "qa1002"), ("001004", "hospital", "1004"), ("7", "lab", "7")]
)
def test_a_near_match_makes_no_twin_unless_it_is_said_to_be_someone_else(stored, source, typed):
    load(note("Hers.", stored, name="Ann Example"), source=source)
    run = load(note("Whose?", typed), note("Other.", "X9"))
    assert (run.patients, [each["reason"] for each in run.rejected]) == (1, [near_matches.REASON])
    assert undone(load(note("Whose?", typed), near_matches="same")) and texts(stored) == ["Hers."]
    assert load(note("Whose?", typed)).rejected
    load(note("Whose?", typed), near_matches="same")
    assert load(note("Later.", typed)).added == 1 and texts(stored) == ["Hers.", "Whose?", "Later."]


def test_someone_else_by_choice_or_by_birth_date_is_a_new_patient():
    load(note("One.", "QA1", birth_date="1960-01-01"))
    load(note("Two.", "qa1", birth_date="1970-01-01"))
    load(note("Three.", "qa01"), near_matches="different")
    assert [texts(each) for each in ("QA1", "qa1", "qa01")] == [["One."], ["Two."], ["Three."]]


def test_the_page_names_near_matches_and_holds_their_rows_for_a_decision(browse, clinician):
    load(*(note("Stored.", f"QA{n}", name="Ann Example") for n in range(4)))
    load(note("Stored.", "QA4", name="Secret Name"), unit="Elsewhere")
    client, content = (
        browse(clinician),
        factories.table([note("New.", w) for w in ["QA0", "qa1", "qa2", "qa3", "qa4", "B5"]]),
    )
    form = {"source": "hospital", "unit": care_unit("General").pk}
    preview = client.post("/import/preview/", form | {"uploads": SimpleUploadedFile("a.csv", content.read())})
    assert [each.outcome for each in preview.context["people"]] == ["matched", *["near"] * 4, "new"]

    result = client.post("/import/", form | {"uploads": SimpleUploadedFile("a.csv", content.read())}).url
    queue.work_once()
    page = client.get(result).text
    assert "until you decide" in page and "Ann Example" in page and "Secret Name" not in page + preview.text
    one, two, three, barred = (f"match-{each.pk}" for each in NearMatch.objects.order_by("pk"))
    assert "Only someone who may read" in client.post(f"{result}decide/", {barred: "same"}).text
    for _twice in range(2):
        client.post(f"{result}decide/", {one: "same", two: "different", three: "leave_out", barred: "different"})
        queue.work_once()
    assert [texts(each) for each in ("QA1", "QA2", "qa2", "QA3")] == [
        ["Stored.", "New."],
        ["Stored."],
        ["New."],
        ["Stored."],
    ]
    run = client.get(result).context["run"]
    assert (run.added, [each["where"] for each in run.rejected]) == (5, ["a.csv line 5"])


def test_held_rows_keep_their_originals_and_lineages():
    load(note("Stored.", "QA1"))
    message = samples.hl7(samples.obr(), samples.obx("Benign, 5 µm."), patient="qa1")
    load(message, near_matches="ask")
    assert near_matches.rows_of(NearMatch.objects.get()) == samples.read(message)


def test_importing_again_with_a_corrected_column_replaces_the_first_reading():
    rows = [note("One.", seen="2022-01-01"), note("Two.", seen="2022-02-02")]
    load(*rows)
    corrected = {"seen": Use.DATE, "date": Use.IGNORE}
    run = load(*rows, uses=corrected)
    assert (texts(), run.superseded) == (["One.", "Two."], 2)
    assert load(*rows, uses=corrected).unchanged == 2
    assert undone(run) and texts() == ["One.", "Two."]


def test_a_corrected_identifier_column_takes_the_notes_from_the_wrong_patient():
    load(note("Hers."))
    row = note("His.", right="P2")
    load(row)
    run = load(row, uses={"right": Use.PATIENT_ID, "patient_id": Use.IGNORE})
    assert (texts(), texts("P2")) == (["Hers."], ["His."])
    assert undone(run) and texts() == ["Hers.", "His.\nright: P2"]


def test_a_second_reading_neither_drops_what_it_rejects_nor_brings_back_what_was_withdrawn():
    rows = [note("One.", seen="soon"), note("Two.", seen="2022-02-02")]
    load(*rows)
    second = Document.objects.get(text__startswith="Two.")
    documents.withdraw(SYSTEM, second.patient.public_id, second.pk, "Wrong patient")
    load(*rows, uses={"seen": Use.DATE, "date": Use.IGNORE})
    assert texts() == ["One.\nseen: soon"]


def test_the_same_letter_for_two_patients_stays_with_both():
    for who in ("P1", "P2"):
        choices = Choices(Options(patient=who))
        runs.import_files(SYSTEM, [samples.file("a.txt", "A leaflet.")], "hospital", care_unit("General"), choices)
    assert texts() == texts("P2") == ["A leaflet."]
    assert [each["where"] for each in ImportRun.objects.last().filed_twice] == ["a.txt"]


def test_undoing_takes_out_only_what_no_other_import_brought():
    load(note("Before."))
    run = load(note("Before."), note("Wrong."), note("Also later.", name="Bea Sample", birth_date="1970-01-01"))
    later = load(note("Also later."))
    assert undone(run) and texts() == ["Before.", "Also later."]
    assert Patient.objects.values_list("name", "birth_date").get() == ("", None)
    assert undone(later) and texts() == ["Before."]
    assert load(note("Wrong.")).added == 1 and texts() == ["Before.", "Wrong."]


def test_undoing_deletes_new_patients_whom_no_one_has_opened(clinician):
    run = load(note("One."), note("Two.", "P2", birth_date="1960-02-01"), actor=clinician)
    access.open_patient(clinician, Patient.objects.get(identifier="P2").public_id, "view_record")
    assert undone(run, clinician)
    assert [patient.identifier for patient in Patient.objects.all()] == ["P2"] and texts("P2") == []
    again = load(note("Two.", "P2", birth_date="1960-01-02"), unit="Surgery")
    assert (again.added, units("P2"), again.imported.get().new) == (1, ["Surgery"], True)


@pytest.mark.parametrize("status", ["C", "W"])
def test_undoing_a_correction_or_a_withdrawal_brings_the_report_back(status):
    load(samples.hl7(samples.obr(), samples.obx("Benign.")))
    before = texts()
    change = samples.hl7(samples.obr("C"), samples.obx("Malignant.", status=status), sent="20210306120000")
    run = load(change)
    after = texts()
    assert before[0] not in after
    assert undone(run) and texts() == before
    load(change)
    assert texts() == after


@pytest.mark.parametrize("which", range(3))
def test_undoing_one_of_a_reports_messages_leaves_what_the_others_alone_give(which):
    def messages(who):
        results = [samples.obx(text, label=label) for label, text in (("A^Left", "One."), ("B^Right", "Two."))]
        sent = [
            [samples.obr(), *results, samples.obx("Three.", label="C^Nodes")],
            [samples.obr("C"), samples.obx("Uno.", label="A^Left", status="C")],
            [samples.obr("C"), samples.obx("Due.", label="B^Right", status="C")],
        ]
        return [samples.hl7(*each, patient=who, sent=f"2021031{day}120000") for day, each in enumerate(sent)]

    imports = [load(message) for message in messages("P1")]
    for number, message in enumerate(messages("P2")):
        if number != which:
            load(message)
    assert undone(imports[which]) and sorted(texts()) == sorted(texts("P2"))


def test_undoing_a_version_does_not_bring_back_one_that_a_later_version_replaces():
    imports = [load(note(f"Text {n}.", note_id="7", version=str(n))) for n in (1, 2, 3)]
    assert undone(imports[1]) and [text[:7] for text in texts()] == ["Text 3."]


def test_an_import_of_an_earlier_release_can_be_undone():
    load(note("First.", note_id="7"))
    run = load(note("Second.", note_id="7"))
    run.imported.all().delete()
    ImportRun.objects.update(source="")
    Document.objects.update(place=None)
    assert undone(run) and texts() == ["First.\nnote id: 7"]


def test_only_ones_own_ended_import_is_undone_and_only_in_records_one_may_read(browse, clinician, colleague):
    run = load(note("One."), actor=clinician)
    address = reverse("import-undo", args=[run.public_id])
    assert browse(colleague).post(address, {"reason": "Mine"}).status_code == 404
    assert "Give a reason" in browse(clinician).post(address, {"reason": " "}).text
    Patient.objects.get().units.set([care_unit("Elsewhere")])
    assert not undone(run, clinician) and "left as they are" in run.failure and texts() == ["One."]
    waiting = runs.queue_files(SYSTEM, [factories.table([note("Two.")])], "hospital", care_unit("General"), Choices())
    with pytest.raises(Refusal, match="still running"):
        undo.ask(Actor(None), waiting.public_id, "Too soon")


def test_a_table_of_laboratory_results():
    run = load(
        "mrn;pvm;tutkimus;tulos;yksikkö;viitearvot;kommentti\n"
        "P1;4.3.2021;NA;139;mmol/l;137–145;\nP1;4.3.2021;CA 15-3;<5;kU/l;;hemolysoitunut\nP1;4.3.2021;;7;;;\n"
    )
    assert texts() == ["NA: 139 mmol/l (reference 137–145)", "CA 15-3: <5 kU/l\nkommentti: hemolysoitunut"]
    stored = Document.objects.last()
    assert (stored.kind, str(stored.date), len(run.rejected)) == ("laboratory", "2021-03-04", 1)
    assert stored.results == [{"analyte": "CA 15-3", "value": "<5", "unit": "kU/l", "reference": "", "flag": ""}]


@pytest.mark.parametrize("numbered", [True, False])
@given(st.lists(st.integers(1, 3), min_size=2, max_size=4), st.randoms(use_true_random=False))
@settings(max_examples=8, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
def test_after_any_undoing_the_latest_version_left_stands_and_the_files_import_again(numbered, versions, random):
    def bring(version):
        return load(note(f"Text {version}.", note_id="7", **{"version": str(version)} if numbered else {}))

    Patient.objects.all().delete()
    load(note("Other."))
    left = [(version, bring(version)) for version in (versions if numbered else sorted(versions))]
    random.shuffle(left)
    while left:
        assert undone(left.pop()[1])
        assert [text[:7] for text in texts()[1:]] == [f"Text {each}." for each in sorted(dict(left))[-1:]]
    assert bring(1).added == 1 and len(texts()) == 2


def test_undoing_a_wrong_reading_between_two_right_ones_doubles_nothing():
    row = note("Text.", seen="2022-01-01")
    imports = [load(row, uses=uses) for uses in ({}, {"seen": Use.IGNORE}, {})]
    assert undone(imports[1]) and texts() == ["Text.\nseen: 2022-01-01"]


def test_the_latest_cumulative_extract_can_be_read_again():
    rows = [note("One.", seen="2022-01-01"), note("Two.", seen="2022-02-02")]
    load(rows[0])
    load(*rows)
    load(*rows, uses={"seen": Use.IGNORE})
    assert texts() == ["One.", "Two."]


def test_a_second_reading_leaves_out_the_one_entry_that_was_withdrawn():
    row = {"patient_id": "P1", "date": "2021-03-04", "seen": "2022-01-01", "text": "Hers.", "report": "His."}
    load(row, uses={"seen": Use.IGNORE})
    wrong = Document.objects.get(text="His.")
    documents.withdraw(SYSTEM, wrong.patient.public_id, wrong.pk, "Wrong patient")
    load(row, uses={"seen": Use.DATE, "date": Use.IGNORE})
    assert texts() == ["Hers."]


def test_what_was_withdrawn_before_an_upgrade_does_not_return_in_a_new_reading():
    load(note("Read wrongly."))
    Document.objects.update(place=None)
    documents.withdraw(SYSTEM, Patient.objects.get().public_id, Document.objects.get().pk, "Wrong patient")
    assert "has withdrawn" in load(note("Read rightly.")).rejected[0]["reason"] and texts() == []


def test_rows_that_waited_for_a_decision_do_not_replace_a_later_correction():
    load(note("Other.", "QA1"))
    run = load(note("50 mg.", "qa1", note_id="7"), near_matches="ask")
    load(note("5 mg.", "QA1", note_id="7"))
    near_matches.decide(SYSTEM, run.public_id, {NearMatch.objects.get().pk: "same"})
    queue.work_once()
    assert texts("QA1") == ["Other.", "5 mg.\nnote id: 7"]


def test_an_import_is_not_undone_beneath_a_merge():
    load(note("Hers."))
    run = load(note("Also hers.", "K2"))
    Patient.objects.filter(identifier="K2").update(merged_into=Patient.objects.get(identifier="P1"))
    with pytest.raises(Refusal, match="Undo that merge first"):
        undo.ask(SYSTEM, run.public_id, "The wrong file")


def test_a_laboratory_result_is_replaced_only_by_its_own_correction():
    header = "mrn,date,time,test,value,unit,report_id,replaces\n"
    load(header + "P1,2021-03-04,08:00,Glucose,5,mmol/l,O1,\nP1,2021-03-04,08:00,Hb,18,g/l,O1,\n")
    load(header + "P1,2021-03-04,10:00,Glucose,9,mmol/l,O1,\nP1,2021-03-04,08:00,Hb,118,g/l,O2,O1\n")
    assert [text.split("\n")[0] for text in texts()] == ["Glucose: 5 mmol/l", "Hb: 118 g/l", "Glucose: 9 mmol/l"]
