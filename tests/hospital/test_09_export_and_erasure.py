"""One patient's data can be exported and erased, with answers, quotes and caches."""

import io
import json
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import pytest
from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection, models
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from ccqa_site.api import launch_links
from ccqa_site.worker import serving
from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.importers.files import InputFile
from patients.importers.rows import Original
from patients.imports.runs import import_files
from patients.models import Alias, AuditEvent, EmergencyAccess, ImportRun, Patient
from patients.privacy import erasure, secure_delete
from patients.privacy.erased import erased_ids
from patients.privacy.erasure import erase_patient
from patients.privacy.mentions import ERASED, Mentions
from patients.privacy.models import PrivacyRequest
from patients.privacy.register import registered, unexported
from patients.records import documents, originals
from patients.search.models import Word
from patients.signals import patient_erasing
from qa.answers.language_models import engines
from qa.answers.models import Job, ReadState
from qa.catalog.recipes import Variant
from qa.cohorts.models import Inquiry
from qa.engine.gguf_file import sha256_of, size_and_stamp
from qa.evaluation import adjudication, question_runs, runs
from qa.evaluation.calibration import calibrate_run
from qa.evaluation.models import Judgement, Pick
from qa.facts.models import Case
from qa.pipeline import submission
from qa.registry.models import Batch, SampledCell, SignOff
from qa.registry.screening import screens
from qa.registry.screening.drafts import Draft
from qa.review import annotation, flags, projects, review_queue
from qa.review.models import GoldLabel, Project
from qa.review.verifications import Decision
from tests import factories
from tests.api.helpers import Caller
from tests.engine.tiny_model import write_tiny_model
from tests.registry import helpers as registry
from tests.screening import helpers as screening

MARKER = "zqmarker"
CODE, NAME = f"{MARKER}7001", f"Äijä{MARKER} {MARKER}nen"
NOTE = f"The carcinoma is in the left breast, says {MARKER}note. " * 300


@pytest.fixture
def officer(db):
    return Actor(factories.user("privacy_officer"))


@pytest.fixture
def marked(study, model, clinician, curator, reviewer):
    """A patient of whom every app holds something, with the marker wherever text can go."""
    others = study.patients("S", 11)
    factories.patient(CODE, NOTE, name=NAME, birth_date="1950-02-03")
    patient = factories.patient(CODE, f"Misfiled {MARKER}, <script>.", "2022-01-01")
    files = [InputFile(name, 5, lambda d=data: d) for name, data in [(f"{CODE}.pdf", b"%PDF-"), (f"{NAME}.csv", b"")]]
    import_files(SYSTEM, files, "hospital", accounts.care_unit("General"))
    misfiled = patient.documents.get(text__startswith="Misfiled")
    documents.withdraw(clinician, patient.public_id, misfiled.pk, f"Wrong {MARKER}.")
    patient.documents.update(original=originals.keep(patient, Original(MARKER.encode(), "text/plain")))
    Alias.objects.create(patient=patient, source="hospital", issuer="national", value=f"{MARKER}-alias")

    study.label({CODE: "Left"})
    calibrate_run(SYSTEM, (run := study.run()).pk)
    adjudication.adjudicate_run(SYSTEM, run.pk)
    answer = run.jobs.get(version__patient=patient).answer
    Judgement.objects.update_or_create(adjudication=run.adjudication, answer=answer, defaults={"comment": MARKER})
    study.reader.reply = f"Left, as in {MARKER}"
    GoldLabel.objects.filter(version__patient=patient).update(example=True)
    adjudication.adjudicate_run(SYSTEM, study.run(with_example=True, variant=Variant(free_text=True)).pk)
    question_runs.start(SYSTEM, factories.jsonl([{"patient_id": CODE, "question": "Which side?", "answer": MARKER}]))
    Pick.objects.create(patient=patient, model=model)
    model.learnt_from.add(patient)

    Caller(clinician).post(f"/patients/{patient.public_id}/questions", {"text": f"What is {MARKER}?"}, key=MARKER)
    factories.drain()
    job = Job.objects.get(text__contains=MARKER)
    flags.flag_answer(clinician, patient.public_id, job.public_id, f"Not {MARKER}.")
    case = review_queue.take_case(reviewer, Case.objects.get(answer__job=job).public_id)
    review_queue.decide(reviewer, case.public_id, Decision(f"Other {MARKER}", "significant", comment=MARKER))
    table = registry.run_table(clinician, [patient, Patient.objects.get(identifier="S0")])
    table.name = f"For {NAME}"
    table.save()
    SignOff.objects.create(
        row=table.rows.get(patient=patient), user=clinician.user, version=job.version, answers={"CQ3": MARKER}
    )
    SampledCell.objects.create(row=table.rows.get(patient=patient), key="CQ3", answer=answer, among=2)
    listed = [row.patient_id for row in table.rows.all()]
    screen = screens.start(clinician, screens.Plan("Trial", [Draft(f"Known to {NAME}")]), listed)
    registry.work()
    screening.decide(clinician, screen, patient, "on_hold", f"Ask {MARKER}.")
    annotator = Actor(factories.user("annotator"))
    plan = projects.ProjectPlan(CODE, [patient.public_id, others[0]], [annotator.user], "repeat", keys=["CQ3"])
    projects.create_project(curator, plan)
    annotation.waiting_tasks(annotator).filter(item__version__patient=patient).update(
        value="Left", quote={"text": MARKER}
    )

    Inquiry.objects.create(patient_level=True, status="done", sql="SELECT *", rows=[[CODE]]).patients.add(patient)
    Inquiry.objects.create(status="failed", sql=f"SELECT 1 FROM person WHERE person_source_value = '{CODE}'")
    emergency = {"patient_public_id": patient.public_id, "reason": MARKER, "review_note": MARKER}
    EmergencyAccess.objects.create(user=clinician.user, patient=patient, ends_at=timezone.now(), **emergency)
    launch_links.create(clinician, CODE)
    ReadState.objects.get_or_create(patient=patient)
    submission.ask_free(clinician, others[0], f"Is her sister {NAME.upper()} affected?")
    submission.ask_free(clinician, patient.public_id, f"Still waiting, {MARKER}?")
    runs.start_run(SYSTEM, runs.RunOptions(with_example=True))
    return patient


def marked_tables():
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            found |= {table} if MARKER in str(cursor.fetchall()).lower() else set()
    return found


def marked_files():
    """Read by another process, since closing a database's file here would drop SQLite's locks on it."""
    return subprocess.run(["grep", "-rlia", MARKER, settings.CCQA_HOME], capture_output=True, text=True).stdout.split()


def test_every_model_that_leads_to_a_patient_is_registered():
    every = apps.get_models(include_auto_created=True)
    leading = {Patient} | {
        m
        for m in every
        for f in m._meta.concrete_fields
        if f.name.startswith("patient_") and isinstance(f, models.UUIDField)
    }
    keys = [(m, f) for m in every for f in m._meta.concrete_fields if f.is_relation]
    while more := {model for model, key in keys if key.related_model in leading} - leading:
        leading |= more
    assert leading - {each.model for each in registered.values()} - unexported.keys() == set()
    blocking = (models.PROTECT, models.RESTRICT, models.DO_NOTHING)
    assert [key for _, key in keys if key.related_model in leading and key.remote_field.on_delete in blocking] == []


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_after_an_erasure_nothing_is_left_and_the_rest_still_opens(marked, browse, officer, curator, model):
    if connection.vendor == "sqlite":
        # As SQLite is built by default. Some distributions turn it on.
        connection.cursor().execute("PRAGMA secure_delete = off")
        assert marked_files()
    assert len(marked_tables()) >= 16
    before, others = AuditEvent.objects.filter(patient_id=marked.public_id).count(), Patient.objects.count() - 1
    confirmed = {"erase-reason": "Case 12", "erase-identifier": CODE}
    page = browse(officer).post(f"/privacy/{marked.public_id}/erase/", confirmed, follow=True).text

    assert "has been erased" in page
    assert "traces may remain" not in page
    assert (marked_tables(), marked_files(), Patient.objects.count()) == (set(), [], others)
    assert Word.objects.filter(text="carcinoma").exists()
    assert AuditEvent.objects.filter(patient_id=marked.public_id).count() == before + 1
    assert erased_ids(CODE) == erased_ids(f"{MARKER}-alias", "hospital") == [marked.public_id]
    assert browse(officer).post("/privacy/", {"identifier": CODE}).url.endswith("/erased/")
    model.refresh_from_db()
    assert (model.erased_patients, EmergencyAccess.objects.get().reason) == (1, ERASED)
    assert Job.objects.get(text__startswith="Is her sister").text == f"Is her sister {ERASED} affected?"

    client, (calibrated, taught, unanswered) = browse(curator), runs.visible_runs(SYSTEM).order_by("pk")
    assert (calibrated.items.count(), calibrated.left_out) == (11, {"the patient has been erased": 1})
    assert (taught.items.count(), unanswered.items.count()) == (11, 0)
    registry.work()
    pages = [reverse("run", args=[run.pk]) for run in (calibrated, taught, unanswered)] + [
        reverse("calibrator", args=[calibrated.calibrators.get().pk]),
        reverse("project", args=[Project.objects.get().pk]),
        reverse("chart", args=[Patient.objects.get(identifier="S0").public_id]),
        *(each.get_absolute_url() for each in Batch.objects.all()),
    ]
    assert {page: client.get(page).status_code for page in pages} == dict.fromkeys(pages, 200)


def test_an_export_holds_everything_of_the_patient_and_no_one_else(marked, browse, officer):
    form = {"export-reason": "Case 12", "export-with_withdrawn": "on"}
    response = browse(officer).post(f"/privacy/{marked.public_id}/export/", form)
    assert MARKER not in response["Content-Disposition"]
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    data, readable = json.loads(archive.read("patient.json")), archive.read("patient.html").decode()
    held = data["holdings"]
    core = ("patients", "answers", "review", "registry", "evaluation", "cohorts")
    assert [name for name, each in registered.items() if each.model._meta.app_label in core and not held[name]] == []
    assert NOTE.strip() in [each["text"] for each in held["documents"]]
    assert f"Other {MARKER}" in [each["verified_value"] for each in held["answers"]]
    assert "clinician" in [each["raised_by"] for each in held["flags"]]
    assert all(text in readable for text in (NOTE.strip(), NAME, f"Other {MARKER}", "&lt;script&gt;"))
    assert "margins are clear" not in readable + json.dumps(data)
    assert AuditEvent.objects.get(action="export_patient", patient_id=marked.public_id).basis == "oversight"


def test_an_export_leaves_out_a_misfiled_document_with_its_quotes_and_file(reader, clinician, browse, officer):
    patient = factories.patient(text=f"Resection of the left breast of {MARKER}.")
    patient.documents.update(original=originals.keep(patient, Original(MARKER.encode(), "text/plain")))
    answer = factories.answered(submission.ask_standard(clinician, patient.public_id, ["CQ3"])[0])
    assert MARKER in str(answer.quotes)
    path, first = f"/privacy/{patient.public_id}/", patient.documents.get()
    assert "Include withdrawn" not in browse(officer).get(path).text
    doubted = factories.patient(text="Hers after all.").documents.latest("pk")
    misfiled = documents.set_date(clinician, patient.public_id, first.pk, first.date.replace(day=9))
    for each in (misfiled, doubted):
        documents.withdraw(clinician, patient.public_id, each.pk, "Wrong patient.")
    documents.restore(clinician, patient.public_id, doubted.pk, "It is hers.")

    assert "Include withdrawn" in browse(officer).get(path).text
    archive = zipfile.ZipFile(io.BytesIO(browse(officer).post(f"{path}export/", {"export-reason": "Case 12"}).content))
    assert [name for name in archive.namelist() if MARKER.encode() in archive.read(name)] == []
    data = json.loads(archive.read("patient.json"))
    assert [each["text"] for each in data["holdings"]["documents"]] == ["[withheld]", "Hers after all."] * 2
    assert data["withheld_documents"] == 2


def test_only_a_privacy_officer_who_confirms_and_gives_a_reason_erases(browse, officer, clinician):
    patient = factories.patient(CODE, name="Anna Maria Virtanen")
    path, confirmed = f"/privacy/{patient.public_id}/erase/", {"erase-reason": "Case 12", "erase-identifier": CODE}
    for actor in (clinician, Actor(factories.user("administrator"))):
        assert browse(actor).post(path, confirmed).status_code == 403
    for change, told in [
        ({"erase-identifier": "P2"}, "Nothing was erased"),
        ({"erase-reason": " "}, "required"),
        ({"erase-reason": "Asked by Virtanen, Anna"}, "must not name the patient"),
    ]:
        assert told in browse(officer).post(path, confirmed | change).text
    assert Patient.objects.exists()


def test_a_look_up_that_finds_no_one_is_logged_and_told_in_the_pages_words(browse, officer):
    for source in ("north", "south"):
        Patient.objects.create(source=source, identifier=CODE)
    assert "Give the source, or" in browse(officer).post("/privacy/", {"identifier": CODE}).text
    assert "exactly that identifier" in browse(officer).post("/privacy/", {"identifier": "P9"}).text
    assert AuditEvent.objects.filter(action="view_holdings", allowed=False).count() == 2


def test_an_erasure_that_fails_erases_nothing(patient, monkeypatch):
    seen = []

    def listen(patient, **kwargs):
        seen.append((patient.documents.count(), connection.in_atomic_block))

    patient_erasing.connect(listen)
    monkeypatch.setattr(erasure.requests.audit, "record", lambda *args, **kwargs: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        erase_patient(SYSTEM, patient.public_id, "Case 12")
    patient_erasing.disconnect(listen)
    assert (seen, patient.documents.count(), PrivacyRequest.objects.count()) == ([(1, True)], 1, 0)


def test_a_report_keeps_what_is_about_others(db):
    factories.load(
        [
            {"patient_id": "3", "text": "Hers."},
            {"patient_id": "", "text": "Whose?"},
            {"patient_id": "4", "text": "His."},
        ]
    )
    files, rejected = (run := ImportRun.objects.get()).files, run.rejected
    assert rejected[0]["where"] == "notes.csv line 3"
    erase_patient(SYSTEM, Patient.objects.get(identifier="3").public_id, "Case 12")
    assert (ImportRun.objects.get().files, run.rejected) == (files, rejected)


@pytest.mark.django_db(transaction=True)
def test_the_commands_export_ask_first_and_erase(patient, tmp_path):
    def command(*arguments):
        call_command(*arguments, "--reason", "Case 12", "--json", stdout=(printed := io.StringIO()))
        return json.loads(printed.getvalue())

    target = tmp_path / "export.zip"
    assert command("export_patient", "P1", "--to", target)["counts"]["documents"] == 1
    with pytest.raises(CommandError, match="exists"):
        command("export_patient", "P1", "--to", target)
    assert (zipfile.is_zipfile(target), target.stat().st_mode & 0o777) == (True, 0o600)
    with pytest.raises(CommandError, match="add --yes"):
        command("erase_patient", "P1")
    assert command("erase_patient", "P1", "--yes")["wiped"]
    command("readmit_patient", "P1")
    assert factories.patient().public_id not in erased_ids("P1")


@pytest.mark.django_db(transaction=True)
def test_files_that_a_reader_holds_are_reported_and_cleared_later():
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL's files are not overwritten.")
    patient = factories.patient(CODE, NOTE)
    connection.cursor().execute("PRAGMA busy_timeout = 50")
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM patients_patient")
        assert not erase_patient(SYSTEM, patient.public_id, "Case 12").wiped
    call_command("wipe_erased", stdout=io.StringIO())
    assert (list(secure_delete.unwiped()), marked_files()) == ([], [])
    connection.close()


@pytest.mark.django_db(transaction=True)
def test_a_worker_lets_go_of_what_it_has_read(tmp_path):
    path = write_tiny_model(tmp_path / "tiny.gguf")
    size, stamp = size_and_stamp(path)
    factories.model(file=str(path), sha256=sha256_of(path), size=size, modified_ns=stamp)
    patients = [factories.patient(name, f"Left breast of {name}.") for name in ("P1", "P2")]
    for patient in patients:
        ReadState.objects.create(patient=patient, wanted_at=timezone.now())
        serving.serve_queue()
    assert engines.loaded_facts()["kept_records"] == 2
    erase_patient(SYSTEM, patients[0].public_id, "Case 12")
    serving.serve_queue()
    assert engines.loaded_facts() == {}


def test_a_question_that_is_being_answered_goes_too(reader, clinician, patient):
    submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    reader.while_reading = lambda: erase_patient(SYSTEM, patient.public_id, "Case 12")
    factories.drain()
    assert (len(reader.readings), Job.objects.count()) == (1, 0)


words = st.text("aäÖbcé", min_size=2, max_size=8)


@examples(max_examples=60, derandomize=True, deadline=None)
@given(st.text("A1.*+(-\\", min_size=5, max_size=12), words, words)
def test_a_name_is_struck_in_any_order_and_case_and_nothing_else_is(identifier, first, last):
    mentions = Mentions([identifier, "14"], [f"{first} {last}"])
    for named in (identifier, f"{first} {last}", f"{last}, {first}".upper(), f"{last}_{first}"):
        assert mentions.struck_from(f"Of {named} today") == f"Of {ERASED} today"
    assert mentions.struck_from(f"14 mm, x{identifier}x, id = '14'").startswith("14 mm, x")
    assert mentions.found_in("id = '14'")
    assert mentions.found_in_path("14/scan.pdf")
