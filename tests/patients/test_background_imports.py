import io
import os
import time

import pytest
from django.db.models.functions import Now
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patients.access import accounts
from patients.audit import SYSTEM
from patients.importers import contents, decoding
from patients.importers.tables import delimited
from patients.imports import feed, queue, runs, storing
from patients.imports.choices import Choices
from patients.imports.models import UploadPiece
from patients.models import AuditEvent, Document, ImportRun, Patient
from patients.records.versions import load_record
from tests import factories
from tests.patients import samples

pytestmark = pytest.mark.django_db

ROWS = [{"patient_id": f"P{number}", "text": f"Note {number}."} for number in range(3)] + [{"text": "No one's."}]


def queued(actor=SYSTEM, rows=ROWS):
    return runs.queue_files(actor, [factories.table(rows)], "hospital", accounts.care_unit("General"), Choices())


def counts(run):
    run.refresh_from_db()
    return run.status, run.patients, run.added, run.unchanged, len(run.rejected)


def before_storing(monkeypatch, identifier, happening):
    def store_group(claim, actor, choices, rows):
        if rows[0].identifier == identifier:
            happening(claim.task)
        storing.store_group(claim, actor, choices, rows)

    monkeypatch.setattr(runs, "store_group", store_group)


def test_an_upload_returns_before_anything_is_stored_and_its_page_follows_it(browse, clinician, monkeypatch):
    client, file, seen = browse(clinician), io.BytesIO(factories.table(ROWS).read()), []
    file.name = "notes.csv"
    result = client.post("/import/", {"uploads": file, "source": "h", "unit": clinician.user.units.get().pk}).url
    assert "Waiting for a worker" in client.get(result).text and not Patient.objects.exists()

    before_storing(monkeypatch, "P2", lambda run: seen.append(client.get(f"{result}progress/").text))
    assert queue.work_once()
    assert "Storing: 2 of 3 patients" in seen[0] and "of whom 2 new" in seen[0]
    assert client.get(f"{result}progress/")["HX-Refresh"] == "true"
    page = client.get(result).text
    assert "notes.csv line 5" in page and page.count("New patient<") == 3
    assert not UploadPiece.objects.exists()
    assert AuditEvent.objects.filter(username="clinician", action="view_import", patient_id__isnull=False).count() == 3


def test_after_a_kill_the_counts_are_true_and_the_import_goes_on(monkeypatch):
    class Killed(BaseException):
        pass

    def kill(run):
        raise Killed

    run = queued()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        before_storing(patch, "P2", kill)
        patch.setattr("ccqa_core.tasks.despite_outage", lambda write: None)
        queue.work_once()
    assert counts(run) == ("running", 2, 2, 0, 1)
    ImportRun.objects.update(lease_until=Now())
    time.sleep(0.01)
    assert queue.work_once()
    assert counts(run) == ("done", 3, 3, 0, 1) and run.finished


def test_a_command_that_was_killed_is_not_left_running():
    run = factories.load(ROWS)
    ImportRun.objects.update(status="running", finished=False, lease_until=Now() - ImportRun.LEASE)
    assert not queue.waiting()
    assert counts(run)[:2] == ("failed", 3) and "interrupted" in run.failure


def test_cancelling_keeps_who_was_stored_and_stores_no_one_else(monkeypatch):
    run = queued()
    before_storing(monkeypatch, "P1", lambda run: runs.cancel(SYSTEM, run.public_id))
    queue.work_once()
    assert counts(run)[:3] == ("cancelled", 1, 1)
    assert (Patient.objects.count(), UploadPiece.objects.count()) == (1, 0)


def test_an_import_waits_with_its_senders_rights(clinician):
    run = queued(clinician)
    clinician.user.units.clear()
    queue.work_once()
    assert counts(run)[:2] == ("failed", 0) and "rights" in run.failure


def test_rejections_are_counted_by_reason(browse, clinician):
    rows = [{"patient_id": "P1", "date": "soon", "text": "A."}] + [{"text": "B."}] * 3
    page = browse(clinician).get(reverse("import-result", args=[factories.load(rows, clinician).public_id]))
    assert [(first.where, count) for first, count in page.context["causes"]] == [
        ("notes.csv line 3", 3),
        ("notes.csv line 2", 1),
    ]


NOTES = st.tuples(st.sampled_from("12"), st.sampled_from("78"), st.sampled_from(["Left.", "Rïght,\n2 cm.", "Nodes."]))


@given(st.lists(NOTES, min_size=1, max_size=8), st.randoms(use_true_random=False), st.integers(1, 4))
@settings(max_examples=12, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
def test_the_record_depends_on_neither_the_size_nor_the_order_of_the_files(monkeypatch, notes, random, parts):
    """Rows that share a note's number are its parts, wherever they stand in one import."""
    rows = [{"patient_id": f"P{who}", "date": "2021-03-04", "note_id": note, "text": text} for who, note, text in notes]
    random.shuffle(rows)
    files = [factories.table(rows[part::parts], f"{part}.csv") for part in range(min(parts, len(rows)))]
    Patient.objects.all().delete()
    with monkeypatch.context() as patch:
        patch.setattr(contents, "_READ_WHOLE_BYTES", 0)
        patch.setattr(decoding, "_PIECE", 48)
        patch.setattr(delimited, "MAX_ROW_CHARACTERS", 60)
        run = runs.import_files(SYSTEM, files, "hospital", accounts.care_unit("General"))
    stored = {
        (patient.identifier, entry.text)
        for patient in Patient.objects.all()
        for entry in load_record(patient.current_version()).entries
    }
    assert stored == {(f"P{who}", f"{text}\nnote id: {note}") for who, note, text in notes}
    assert (run.added + run.unchanged, run.superseded) == (len(rows), 0)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("line", ['P{0},"Päivä {0},\r\nhyvä."', '{{"id": "P{0}", "text": "Päivä {0}."}}'])
def test_a_long_table_reads_in_pieces_as_a_short_one_does_whole(monkeypatch, line, encoding):
    lines = [line.format(number) for number in range(40)]
    lines[20] = lines[20][:-1]
    data = "\r\n".join(["id,text"] * line.startswith("P") + lines).encode(encoding)
    whole = samples.read(data)
    monkeypatch.setattr(contents, "_READ_WHOLE_BYTES", 0)
    monkeypatch.setattr(decoding, "_PIECE", 100)
    monkeypatch.setattr(delimited, "MAX_ROW_CHARACTERS", 300)
    pieced = samples.read(data)
    assert pieced == whole and len(whole) == 40
    assert [getattr(row, "place", None) for row in pieced] == [getattr(row, "place", None) for row in whole]


@pytest.fixture
def folder(settings, tmp_path):
    settings.CCQA_IMPORT_FOLDER, settings.CCQA_IMPORT_QUIET_SECONDS = tmp_path, 0
    return tmp_path


def test_the_watched_folder_takes_each_file_once_and_leaves_it(folder, settings, browse, curator, colleague):
    (folder / "P1").mkdir()
    (folder / "P1" / "letter.txt").write_text("A letter.")
    (folder / "late.csv.part").write_text("patient_id,text\nP9,Half")
    settings.CCQA_IMPORT_QUIET_SECONDS = 60
    assert feed.take() is None
    settings.CCQA_IMPORT_QUIET_SECONDS = 0
    run = feed.take()
    assert queue.work_once() and feed.take() is None

    (folder / "P1" / "letter.txt").write_text("The next day's letter.")
    os.utime(folder / "P1" / "letter.txt", (0, 0))
    assert feed.take() and queue.work_once()
    assert sorted(Document.objects.filter(until_version=None).values_list("text", flat=True)) == [
        "A letter.",
        "The next day's letter.",
    ]
    result = reverse("import-result", args=[run.public_id])
    assert (browse(curator).get(result).status_code, browse(colleague).get(result).status_code) == (200, 404)


def test_the_status_page_says_when_the_folder_last_gave_files(folder, settings, client):
    client.force_login(factories.user("admin", "administrator"))
    assert "Watched folder" not in client.get("/status/").text
    (folder / "P1_letter.txt").write_text("A letter.")
    feed.take()
    page = client.get("/status/").text
    assert "Last took files" in page and "P1" not in page
    settings.CCQA_IMPORT_FOLDER = folder / "unmounted"
    assert feed.take() is None and "No such file or directory" in client.get("/status/").text


def test_the_watched_folder_is_read_through_links_and_a_delivery_at_a_time(folder, tmp_path_factory):
    (folder / "linked").symlink_to(elsewhere := tmp_path_factory.mktemp("feed"))
    for name, text in (("b.csv", "50 mg."), ("a.csv", "5 mg.")):
        (elsewhere / name).write_text(f"patient_id,date,note_id,text\nP1,2021-03-04,7,{text}\n")
        time.sleep(1.1 if name == "b.csv" else 0)
    while queue.work_once() or feed.take():
        pass
    assert Document.objects.get(until_version=None).text.startswith("5 mg.")
