import csv
import io
import json

from patients.access import accounts
from patients.audit import SYSTEM
from patients.importers.files import InputFile
from patients.imports.runs import import_files
from patients.models import Patient, User
from qa.answers.models import Job, LanguageModel
from qa.answers.sets import current_version
from qa.facts.models import Tumour
from qa.facts.set_jobs import ensure_answers
from qa.pipeline import worker

NOTE = "Resection of the left breast. Invasive ductal carcinoma, 18 mm. ER 90 %. She is allergic to penicillin."


def user(name, role=None, unit="General"):
    accounts.add_user(SYSTEM, name, [role or name], [unit])
    return User.objects.get(username=name)


def table(rows, name="notes.csv"):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in rows for column in row)))
    writer.writeheader()
    writer.writerows(rows)
    return InputFile(name, text.tell(), text.getvalue().encode)


def jsonl(lines):
    content = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines).encode()
    return InputFile("questions.jsonl", len(content), lambda: content)


def load(rows, actor=SYSTEM, source="hospital", unit="General"):
    return import_files(actor, [table(rows)], source, accounts.care_unit(unit))


def patient(identifier="P1", text=NOTE, date="2021-03-04", **columns):
    load([{"patient_id": identifier, "date": date, "text": text, **columns}])
    return Patient.objects.get(identifier=identifier, source="hospital")


def two_tumours(patient):
    for number, side in enumerate(["left", "right"], 1):
        Tumour.objects.create(
            patient=patient, number=number, site="breast", side=side, diagnosed="2021-03-04", state="confirmed"
        )
    return patient


def model(name="scripted", **fields):
    defaults = {"file": "scripted.gguf", "sha256": name.ljust(64, "0"), "size": 1, "modified_ns": 1, "parameters": 1}
    in_use = not LanguageModel.objects.exists()
    return LanguageModel.objects.create(name=name, context=8192, recipe="stem", in_use=in_use, **defaults | fields)


def drain():
    while worker.work_once(Job.objects.all()):
        pass


def answered(job):
    drain()
    return Job.objects.get(pk=job.pk).answer


def ensure_summary(actor, patient_id, priority=Job.Priority.BATCH):
    return ensure_answers(actor, patient_id, current_version(), priority=priority).questions


def with_reports(*reports, identifier="P1"):
    load([{"patient_id": identifier, "date": day, "kind": "pathology", "text": text} for day, text in reports])
    return Patient.objects.get(identifier=identifier)
