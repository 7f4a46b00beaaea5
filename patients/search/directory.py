"""The list of patients, narrowed by name, identifier or birth date."""

import datetime as dt
from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.db.models import Count, Max

from patients import access, audit
from patients.audit import Actor
from patients.models import Document, Patient
from patients.roles import READS_RECORDS
from patients.search.people import narrowed

PAGE_SIZE = 50


class Row(NamedTuple):
    patient: Patient
    entries: int = 0
    latest: dt.date | None = None


def list_patients(actor: Actor, search: str, page_number: str | None = None) -> tuple[Page, list[Row]]:
    access.require_role(actor, READS_RECORDS, "list")
    patients = access.readable_patients(actor).filter(merged_into=None).order_by("pk")
    page = Paginator(narrowed(patients, search), PAGE_SIZE).get_page(page_number)
    shown = list(page)
    audit.record_each(actor, "search" if search else "list", (patient.public_id for patient in shown))
    documents = Document.objects.filter(patient__in=shown, until_version=None).values_list("patient")
    totals = {patient: rest for patient, *rest in documents.annotate(Count("pk"), Max("date"))}
    return page, [Row(patient, *totals.get(patient.pk, ())) for patient in shown]
