import io
import json

from django.core.management import call_command

from patients.audit import SYSTEM
from patients.duplicates.merging import merge_patients
from patients.duplicates.unmerging import unmerge
from patients.models import Patient
from patients.records import documents
from patients.records.versions import load_record
from tests import factories


def stored(identifier, *texts, source="hospital", unit="General", **columns):
    """Past the importer's check for near matches, as earlier releases stored twins."""
    rows = [{"patient_id": "new", "date": "2021-03-04", "text": text, **columns} for text in texts or ["A note."]]
    factories.load(rows, source="being made", unit=unit)
    patient = Patient.objects.get(source="being made")
    patient.source, patient.identifier = source, identifier
    patient.save()
    return patient


def texts(patient, number=None):
    version = patient.versions.get(number=number) if number else patient.current_version()
    return sorted(entry.text for entry in load_record(version).entries)


def merge(kept, other, actor=SYSTEM, **choices):
    done = merge_patients(actor, kept.public_id, other.public_id, "One person.", **choices)
    kept.refresh_from_db()
    other.refresh_from_db()
    return done


def part(kept, other, actor=SYSTEM, **choices):
    unmerge(actor, kept.public_id, other.public_id, "Two people.", **choices)
    kept.refresh_from_db()
    other.refresh_from_db()


def current(patient, text):
    return patient.documents.get(text=text, until_version=None)


def withdraw(patient, text, **options):
    documents.withdraw(SYSTEM, patient.public_id, current(patient, text).pk, "In error.", **options)


def command(*arguments):
    call_command(*map(str, arguments), "--json", stdout=(output := io.StringIO()))
    return json.loads(output.getvalue())
