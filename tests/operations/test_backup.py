import datetime as dt
import hashlib
import json
import math
import pickle
import subprocess
import sys
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import numpy as np
import psycopg
import pytest
from django.db import connection, models
from django.db.models import Value
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from ccqa_site import home
from ccqa_site.operations.backup import archive, dump, restore, rows
from ccqa_site.operations.models import Backup
from patients import audit
from patients.audit import SYSTEM
from patients.importers.rows import Original, Word
from patients.models import AuditEvent, Patient
from patients.records import originals
from qa.answers.models import Calibrator, Job
from qa.cohorts import library
from qa.cohorts.retrieval.chunks import Chunk
from qa.pipeline import submission
from tests import factories, postgres
from tests.conftest import ROOT
from tests.course.deciding import decided
from tests.course.helpers import scripted, work_out
from tests.operations.contents import contents
from tests.system.installation import Installation

pytestmark = pytest.mark.slow

# Taken on SQLite, before the audit log had its chain. Never make it anew: it stands for the backups that sites hold.
FIRST_BACKUP = Path(__file__).with_name("format-1.zip")
CHUNK, VECTOR = Chunk("prose", "Staging", "TNM", "a guide"), np.linspace(-1, 1, 384, dtype=np.float32)
AWKWARD = {"ä\u2028": [0.1 + 0.2, 1e-320, 2**70, None, "\\u0000 %s \r\n 🩺"]}


@pytest.fixture
def own_home(transactional_db, settings, tmp_path):
    settings.CCQA_HOME, settings.CCQA_MODELS = tmp_path / "pilot", tmp_path / "pilot" / "models"
    settings.SECRET_KEY_FILE, settings.SECRET_KEY = settings.CCQA_HOME / "secret_key", "replaced by the home's"
    settings.CCQA_MODELS.mkdir(parents=True)
    home.ensure_key()
    return settings.CCQA_HOME


@pytest.fixture
def pilot(own_home, study, reader, clinician, client, tmp_path):
    """A site with something in most kinds of column, and in each kind of file."""
    study.run(study.patients("S", 2), keys=["CQ3"])
    patient = factories.patient(time="08:15:01", name='Åsa "Ö"')
    factories.answered(submission.ask_standard(clinician, patient.public_id, ["CQ3"])[0])
    scripted(reader)
    work_out(patient)
    decided(clinician, patient, "confirm", "allergy: penicillin")
    scan = Original(bytes(range(256)) * 300, "image/png", (Word("ä", 1, 0.1, 0.2, 0.3, 0.4, 0.55),))
    patient.documents.update(original=originals.keep(patient, scan))
    Job.objects.update(created_at=dt.datetime(2024, 2, 29, 23, 59, 59, 999_999, dt.UTC))
    if connection.vendor == "sqlite":
        Job.objects.update(worker="longer than PostgreSQL's column " * 20)
    fitted = {"covers": AWKWARD, "parameters": [], "outcomes": "", "synthetic": True, "error_confidence": 1 / 3}
    for without_model in (None, Value(None, models.JSONField())):
        Calibrator.objects.create(parameters_without_model=without_model, max_error=1e-300, **fitted)
    (tmp_path / "elsewhere.gguf").write_bytes(b"GGUF adapter")
    factories.model("tuned", base=Job.objects.first().model, file=str(tmp_path / "elsewhere.gguf"))
    (own_home / "models" / "scripted.gguf").write_bytes(b"GGUF base")
    (own_home / "omop.duckdb").write_bytes(b"cohorts")
    with closing(library.open_store()) as store:
        store.replace(CHUNK.origin, [CHUNK], VECTOR[None])
    client.force_login(clinician.user)
    erased = Patient.objects.create(identifier="erased")
    last_key = erased.pk
    erased.delete()
    return last_key


def new_site(folder, **environment):
    folder.mkdir()
    site = Installation(folder)
    site.environment = {k: v for k, v in site.environment.items() if k != "DATABASE_URL"} | environment
    return site


def examine(site):
    command = [sys.executable, "-m", "tests.operations.contents", site.folder / "found"]
    subprocess.run(command, env=site.environment, cwd=ROOT, check=True, timeout=600)
    return pickle.loads((site.folder / "found").read_bytes())


def assert_same(found, expected):
    """But for what a restore adds, and what it leaves out."""
    added = {"patients.AuditEvent": "restore", "operations.Backup": None, "operations.Removal": None}
    for label, rows_then in expected.items():
        if label in ("sessions.Session", "signin.SignIn", "answers.ReadState"):
            assert found[label] == []
        elif label == "operations.BackupKey":  # made by the backup
            assert len(found[label]) == 1
        elif label in added:
            assert found[label][: len(rows_then)] == rows_then
            assert found[label][-1].get("action") == added[label]
        elif label == "answers.LanguageModel":  # a file from outside comes into the folder of models
            assert [row | {"file": 0} for row in found[label]] == [row | {"file": 0} for row in rows_then]
        else:
            assert found[label] == rows_then, label


def test_a_running_pilot_moves_to_postgresql_and_back(pilot, tmp_path, monkeypatch):
    def write_elsewhere():
        factories.patient(f"late-{uuid.uuid4()}")
        connection.close()

    def add_and_be_disturbed(writer, name, *arguments):
        add(writer, name, *arguments)
        if name in ("tables/answers_answer.jsonl", "tables/patients_document.jsonl"):
            with ThreadPoolExecutor() as pool:
                pool.submit(write_elsewhere).result()

    add, expected = archive.Writer.add, contents()
    monkeypatch.setattr(archive.Writer, "add", add_and_be_disturbed)
    first = dump.back_up(SYSTEM, tmp_path).file
    assert Patient.objects.filter(identifier__startswith="late-").count() == 2
    assert first.stat().st_mode & 0o777 == 0o600
    expected["patients.AuditEvent"] += (
        AuditEvent.objects.filter(action__in=["new_backup_key", "backup"]).order_by("pk").values()
    )
    assert Backup.objects.get().size == first.stat().st_size

    url = postgres.new_database("vector")
    hospital = new_site(tmp_path / "hospital", DATABASE_URL=url, CCQA_COHORT_STORE=url)
    hospital.json("init")
    restored = hospital.json("restore", first)
    assert restored["patients"] == 3
    assert restored["removals"] == {"complete": True, "repeated": {}, "tokens_ended": 0}
    assert "The file of the model scripted is not here" in restored["notes"][0]
    second = hospital.json("backup", tmp_path / "second.zip")["file"]
    laptop = new_site(tmp_path / "laptop")
    laptop.json("restore", second)

    for site in (hospital, laptop):
        found = examine(site)
        if site is hospital:  # where a backup was taken since
            assert found["tables"]["patients.AuditEvent"].pop()["action"] == "backup"
        assert_same(found["tables"], expected)
        assert (found["audit_problems"], found["audit_guarded"], found["json_nulls"]) == ([], True, 1)
        assert (found["hits"], found["library"]) == (1, [(CHUNK, VECTOR.tolist())])
        assert found["next_patient"] > pilot
        adapter = site.folder / "home" / "models" / found["tables"]["answers.LanguageModel"][1]["file"]
        assert (adapter.read_bytes(), adapter.stat().st_mode & 0o777) == (b"GGUF adapter", 0o600)
        assert (site.folder / "home" / "omop.duckdb").read_bytes() == b"cohorts"


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_of_an_older_release_is_migrated_forward(tmp_path, database):
    site = new_site(tmp_path / "site", **{"DATABASE_URL": postgres.new_database()} if database != "sqlite" else {})
    site.json("restore", FIRST_BACKUP)
    found = examine(site)
    assert [row["value"] for row in found["tables"]["answers.Answer"]] == ["Left"]
    assert [row["position"] for row in found["tables"]["patients.AuditEvent"]][:2] == [1, 2]
    assert (found["audit_problems"], found["audit_guarded"], found["hits"]) == ([], True, 1)


def rewritten(target, manifest=None, replacing=(b"", b""), checksums=False):
    with zipfile.ZipFile(FIRST_BACKUP) as source, zipfile.ZipFile(target, "w") as copy:
        facts = json.loads(source.read(archive.MANIFEST))
        for name in facts["members"]:
            copy.writestr(name, content := source.read(name).replace(*replacing))
            if checksums:
                facts["members"][name] = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        copy.writestr(archive.MANIFEST, json.dumps(facts | (manifest or {})))
    return target


def test_a_restore_that_fails_midway_changes_nothing(tmp_path):
    site = new_site(tmp_path / "site", DATABASE_URL=postgres.new_database())
    site.json("init")

    def state():
        with psycopg.connect(site.environment["DATABASE_URL"]) as database:
            tables = database.execute("SELECT oid, relname FROM pg_class ORDER BY 1").fetchall()
        return tables, {path: path.is_file() and path.read_bytes() for path in site.folder.rglob("*")}

    before = state()
    result = site.run("restore", rewritten(tmp_path / "bad.zip", replacing=(b"Resection", b"\\u0000"), checksums=True))
    assert (result.returncode, state()) == (1, before)
    assert "PostgreSQL cannot store row 1 of answers_answer" in result.stderr


def test_another_key_is_refused_and_no_home_is_left(tmp_path):
    site = new_site(tmp_path / "site", CCQA_SECRET_KEY="another")
    assert "Unset CCQA_SECRET_KEY" in site.run("restore", FIRST_BACKUP).stderr
    assert list(site.folder.iterdir()) == []


def test_a_site_in_use_is_refused(own_home):
    audit.record(SYSTEM, "list_patients")
    key = (own_home / "secret_key").read_text()
    with pytest.raises(Refusal, match="in use: it has audit rows"):
        restore.restore(SYSTEM, FIRST_BACKUP)
    assert (own_home / "secret_key").read_text() == key


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replacing": (b"left", b"lift")}, "does not match its checksum"),
        ({"manifest": {"version": 3, "release": "9.0"}}, r"newer release of CCQA \(9.0\)"),
        ({"manifest": {"migrations": ["patients.9999_later"]}}, "newer release"),
        ({"manifest": {"members": {"home/../outside": {}}}}, "outside its folders"),
        ({"manifest": {"tables": None}}, "manifest is incomplete"),
        ({"manifest": {"format": "other"}}, "not a CCQA backup"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(tmp_path, change, message):
    with pytest.raises(Refusal, match=message):
        restore.check(rewritten(tmp_path / "changed.zip", **change))


@examples(max_examples=30, derandomize=True, deadline=None)
@given(place=st.integers(0, FIRST_BACKUP.stat().st_size - 1), bit=st.sampled_from([None, *range(8)]))
def test_damage_anywhere_is_refused_or_harmless(tmp_path_factory, place, bit):
    content, file = bytearray(FIRST_BACKUP.read_bytes()), tmp_path_factory.getbasetemp() / "damaged.zip"
    content[place:] = b"" if bit is None else bytes([content[place] ^ 1 << bit]) + content[place + 1 :]
    file.write_bytes(content)
    try:
        with archive.reading(file, None) as damaged, zipfile.ZipFile(FIRST_BACKUP) as whole:
            for name in whole.namelist():
                with damaged.open(name) as member:
                    assert member.read() == whole.read(name)
    except Refusal as refusal:
        assert "damaged" in str(refusal)


def test_a_backup_that_fails_leaves_no_file_and_replaces_none(own_home, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    (folder := tmp_path / "backups").mkdir()
    (earlier := folder / "earlier.zip").write_text("kept")
    with pytest.raises(Refusal, match="exists already"):
        dump.back_up(SYSTEM, earlier)
    monkeypatch.setattr(archive.Writer, "finish", full_disk)
    with pytest.raises(Refusal, match="No space left"):
        dump.back_up(SYSTEM, folder)
    assert (list(folder.iterdir()), earlier.read_text(), Backup.objects.count()) == ([earlier], "kept", 0)


def test_base_models_come_when_asked_for_and_a_key_from_outside_never(own_home, model, settings, tmp_path):
    model.path.write_bytes(b"GGUF")
    settings.SECRET_KEY = "from the environment"
    summary = dump.back_up(SYSTEM, tmp_path, with_models=True).as_json()
    assert summary["files"] == ["models/scripted.gguf"]
    assert "CCQA_SECRET_KEY is not in the backup" in summary["notes"][0]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        (models.BinaryField(), bytes(range(256))),
        (models.DecimalField(max_digits=30, decimal_places=20), Decimal("1.00000000000000000001")),
        (models.DurationField(), dt.timedelta(days=-1, microseconds=1)),
        (models.FloatField(), -math.inf),
        (models.TimeField(), dt.time(23, 59, 59, 1)),
    ],
)
def test_kinds_of_column_that_later_tables_may_have_come_back_exactly(field, value):
    assert field.to_python(json.loads(json.dumps(rows._plain(value), allow_nan=False))) == value
