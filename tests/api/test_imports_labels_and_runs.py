import io
import uuid
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile

from patients.access import accounts
from patients.audit import Actor
from patients.models import Grant, Patient
from qa.evaluation.models import Run
from qa.review.models import GoldLabel
from tests import factories
from tests.api.helpers import Caller, failure, logged, upload

ROWS = [{"patient_id": "A1", "text": "Left breast."}, {"patient_id": "", "text": "Whose?"}]


def test_an_import_reports_every_row_and_can_be_sent_again(clinician, colleague):
    caller = Caller(clinician)
    first, again = (caller.send("/imports", files=[upload(ROWS)]).json() for _ in range(2))
    assert [(each["added"], each["unchanged"], each["complete"]) for each in (first, again)] == [
        (1, 0, False),
        (0, 1, False),
    ]
    assert first["rejected"][0]["where"] == "notes.csv line 3"
    assert caller.get(f"/imports/{first['id']}").json() == first
    assert caller.get("/imports").json()["total"] == 2
    failure(Caller(colleague).get(f"/imports/{first['id']}"), 404)
    assert logged(allowed=False) == [("view_import", None)]
    assert logged(token=caller.token.public_id) == [("import", Patient.objects.get().public_id)] * 2


def test_archives_documents_and_reading_options_are_taken(clinician):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("letters/one.txt", "Left breast.")
    files = [
        SimpleUploadedFile("a.zip", packed.getvalue()),
        upload([{"who": "B2", "day": "01/02/2024", "text": "Seen."}]),
    ]
    options = {"patient": "B1", "column": ["who=patient_id", "day=date"], "dates": "day-first", "source": "lab"}
    assert Caller(clinician).send("/imports", files=files, **options).json()["complete"]
    assert sorted(Patient.objects.values_list("source", "identifier")) == [("lab", "B1"), ("lab", "B2")]
    assert str(Patient.objects.get(identifier="B2").documents.get().date) == "2024-02-01"


def test_imports_that_cannot_be_meant_are_refused(clinician, stranger, patient):
    caller = Caller(clinician)
    assert "General" in failure(caller.send("/imports", files=[upload(ROWS)], unit="Elsewhere"), 422)
    assert "'more'" in failure(caller.send("/imports", files=[upload(ROWS)], more=upload(ROWS)), 422)
    assert "files" in failure(caller.send("/imports", source="lab"), 422)
    assert "100 files" in failure(caller.send("/imports", files=[upload(ROWS) for _ in range(101)]), 413)
    foreign = Caller(stranger).send("/imports", files=[upload([{"patient_id": "P1", "text": "Added."}])])
    assert "care unit that you are not in" in failure(foreign, 422)
    clinician.user.units.add(accounts.care_unit("Second"))
    assert "General, Second" in failure(caller.send("/imports", files=[upload(ROWS)]), 422)
    assert Patient.objects.get().documents.count() == 1


def test_labels_are_written_and_read(curator, patient):
    caller, path = Caller(curator), f"/patients/{patient.public_id}/labels"
    assert caller.post(path, {"key": "cq3", "answer": "left"}).json()["answer"] == "Left"
    assert "Left, Right" in failure(caller.post(path, {"key": "CQ3", "answer": "Up"}), 422)
    rows = [{"patient_id": each, "question": "CQ3", "answer": "Right"} for each in ("P1", "P9")]
    report = caller.send("/labels", file=upload(rows)).json()
    assert (report["added"], len(report["rejected"]), GoldLabel.objects.count()) == (1, 1, 2)
    assert "No label" in failure(caller.send("/labels", file=upload(rows[1:])), 422)
    for stray in ({"set": "other"}, {"more": upload(rows)}):
        assert "no field" in failure(caller.send("/labels", file=upload(rows), **stray), 422)
    for listed in (caller.get(path), caller.get("/labels", key="cq3")):
        assert [(each["answer"], each["created_by"]) for each in listed.json()["items"]] == [("Right", "curator")]
    assert caller.get("/labels", key="CQ5").json()["items"] == []
    assert logged(action="view_labels") == [("view_labels", patient.public_id)] * 2


def test_a_label_for_another_units_patient_is_refused_like_any_unknown_and_logged(patient):
    caller = Caller(Actor(factories.user("outsider", "curator", "Elsewhere")))
    tables = (upload([{"patient_id": each, "question": "CQ3", "answer": "Right"}]) for each in ("P1", "P9"))
    existing, unknown = (failure(caller.send("/labels", file=table), 422) for table in tables)
    assert existing == unknown
    assert logged(allowed=False) == [("find_patient", patient.public_id)]


def test_annotators_stay_blind_whatever_their_roles(curator, study):
    annotated, other = study.patients("S", 2)
    run = study.run()
    annotator = Actor(factories.user("annotator"))
    for actor in (curator, annotator):
        Grant.objects.create(user=actor.user, patient=Patient.objects.get(public_id=annotated), task="project")
    caller = Caller(curator)
    assert [each["patient"] for each in caller.get("/labels").json()["items"]] == [str(other)]
    assert caller.get("/runs").json()["total"] == 0
    failure(caller.post(f"/patients/{annotated}/labels", {"key": "CQ3", "answer": "Left"}), 404)
    only_annotates = Caller(annotator).with_every_scope()
    for path in (f"/patients/{annotated}/labels", f"/runs/{run.pk}/report"):
        failure(caller.get(path), 404)
        failure(only_annotates.get(path), 403)


def test_a_run_is_started_once_polled_and_reported(curator, study):
    ids = list(map(str, study.patients("S", 4)))
    caller = Caller(curator)
    started, again = (caller.post("/runs", {"patients": ids[:3]}, key="k").json() for _ in range(2))
    assert (started["state"], started["planned"], again["id"]) == ("running", 3, Run.objects.get().pk)
    factories.drain()
    assert caller.get(f"/runs/{started['id']}").json()["state"] == "finished"
    report = caller.get(f"/runs/{started['id']}/report").json()
    assert report.keys() == study.report(Run.objects.get()).keys()
    assert (report["n"], report["accuracy"]) == (3, 1.0)
    second = caller.post("/runs", {"wording": "1"}).json()["id"]
    assert caller.get(f"/runs/{second}/report").json()["n"] == 0
    assert caller.post(f"/runs/{second}/cancel").json()["state"] == "cancelled"
    assert [each["id"] for each in caller.get("/runs").json()["items"]] == [started["id"], second]
    failure(caller.post("/runs", {"patients": [ids[0], str(uuid.uuid4())]}), 404)
    failure(caller.get(f"/runs/{10**30}"), 404)
