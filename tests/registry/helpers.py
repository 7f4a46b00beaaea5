import csv
import io
import json
import re

from django.core.management import call_command

from ccqa_site.worker import serving
from patients.audit import SYSTEM
from patients.models import AuditEvent, Patient
from qa.answers.models import Answer, Job
from qa.engine.requests import Reply
from qa.facts.models import Case
from qa.pipeline import worker
from qa.registry import batches, exports, row_index, sign_offs
from qa.registry.lines import lines_of
from qa.registry.row_filters import sift
from qa.review import flags, review_queue
from qa.review.verifications import Decision
from tests import factories
from tests.certificates import certifying_all

LEFT = ["Left", "Ductal"]
KEYS = ["CQ3", "CQ5"]


def many(count, prefix="M", **options):
    factories.load([{"patient_id": f"{prefix}{n}", "text": factories.NOTE} for n in range(count)], **options)
    return list(Patient.objects.filter(identifier__startswith=prefix).order_by("pk"))


def start(actor, patients, keys=KEYS):
    return batches.start_table(actor, "Audit", [each.pk for each in patients], "breast", keys)


def work(turns=10_000):
    """As a worker does."""
    for _ in range(turns):
        worked = worker.work_once(Job.objects.all())
        serving.between_batches()
        if not worked and not Job.objects.filter(status__in=Job.PENDING).exists():
            return


def run_table(actor, patients, keys=KEYS):
    table = start(actor, patients, keys)
    work()
    return table


def line_of(table, patient):
    return lines_of(table, [table.rows.get(patient=patient)])[0]


def groups_of(table, patient):
    row_index.refresh(table)
    row = table.rows.get(patient=patient)
    return {name for name, rows in sift(table, table.rows.all()).items() if row.pk in rows} - {"all"}


def sign(actor, table, patient):
    return sign_offs.sign_off(actor, table, patient.public_id, line_of(table, patient).fingerprint)


def calibrate_and_accept(confidence=0.97):
    calibrator = certifying_all()
    Answer.objects.filter(job__purpose="chart").update(calibrator=calibrator, confidence=confidence, review_reasons=[])
    Case.objects.all().delete()


def dispute(actor, table, patient, key="CQ3", reason="Wrong side."):
    job = table.rows.get(patient=patient).jobs.get(key=key)
    flags.flag_answer(actor, patient.public_id, job.public_id, reason)


def decide(reviewer, table, patient, value, key="CQ3", passage=""):
    case = sign_offs.take_for_review(reviewer, table, patient.public_id, key)
    review_queue.decide(reviewer, case.public_id, Decision(value, "significant", passage))


def exported(table, format_name, actor=SYSTEM, **options):
    return b"".join(exports.export(actor, table, format_name, **options))


def csv_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def logged(action, **fields):
    return list(AuditEvent.objects.filter(action=action, **fields).values_list("patient_id", flat=True))


def writing_sizes(reader):
    """It writes the size that stands in the record which it has last read."""

    def write(*_arguments, **_options):
        found = re.search(r"\d+ mm", reader.readings[-1].record)
        return Reply(found[0] if found else "Not documented", (-0.1,), True)

    reader.write = write


def ccqa(*arguments):
    call_command(*map(str, arguments), "--json", stdout=(out := io.StringIO()), stderr=io.StringIO())
    return json.loads(out.getvalue())
