"""All that is held of one patient, as a zip: JSON for programs, a page for people, and the originals."""

import datetime as dt
import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.core.serializers.json import DjangoJSONEncoder
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.formats import localize
from django.utils.translation import gettext as _

from patients import access
from patients.audit import Actor
from patients.models import Patient, User
from patients.privacy import requests
from patients.privacy.models import PrivacyRequest
from patients.privacy.register import PersonalData, registered
from patients.privacy.withholding import without_doubted
from patients.records import originals
from patients.records.versions import load_record

FORMAT = 1
Row = dict[str, Any]


def export_patient(
    actor: Actor, patient_id: UUID, reason: str, with_withdrawn: bool = False
) -> tuple[PrivacyRequest, bytes]:
    patient = requests.reach(actor, patient_id, "export_patient")
    # It holds what an annotator must not see.
    if actor.user and actor.user.grants.filter(patient__in=[patient, *patient.merged.all()]).exists():
        access.refuse(actor, "export_patient", patient_id)
    reason = requests.checked_reason(patient, reason)
    held = {name: list(_rows(kind, patient)) for name, kind in registered.items()}
    held, withheld = (held, 0) if with_withdrawn else without_doubted(held, patient)
    counts = {name: len(held[name]) for name in registered if held[name]}
    export = requests.note(actor, PrivacyRequest.Kind.EXPORT, patient_id, reason, counts)
    data = {"format": FORMAT, "exported_at": export.at, "patient_id": patient_id, "holdings": held}
    data["withheld_documents"] = withheld
    context = {
        "patient": patient,
        "export": export,
        "withheld": withheld,
        "record": load_record(patient.current_version()),
        "sections": [_section(registered[name], held[name]) for name in counts],
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("patient.html", render_to_string("privacy/readable.html", context))
        archive.writestr("patient.json", json.dumps(data, cls=DjangoJSONEncoder, ensure_ascii=False, indent=1))
        for row in held["originals"]:
            archive.writestr(row["file"], originals.content(row["id"]))
    return export, packed.getvalue()


def _rows(kind: PersonalData, patient: Patient) -> Iterator[Row]:
    """Every field that is not left out by name, so that a new one is exported without anyone remembering to."""
    found = kind.rows(patient)
    derived = kind.derived(found) if kind.derived else {}
    lookups = {
        field.name: f"{field.name}__username" if field.related_model is User else field.name
        for field in kind.model._meta.concrete_fields
        if field.name not in kind.omit
    } | {_key(lookup): lookup for lookup in kind.shown if "__" in lookup}
    for row in found.values("pk", *lookups.values()):
        yield {key: row[lookup] for key, lookup in lookups.items()} | {**derived.get(row["pk"], {})}


def _key(lookup: str) -> str:
    return lookup.replace("__", "_")


def _section(kind: PersonalData, rows: list[Row]) -> dict[str, Any]:
    labels = {field.name: dict(field.flatchoices) for field in kind.model._meta.concrete_fields}
    table = [[_in_words(row.get(_key(lookup)), labels.get(lookup, {})) for lookup in kind.shown] for row in rows]
    return {"title": kind.title, "count": len(rows), "headings": list(kind.shown.values()), "rows": table}


def _in_words(value: Any, labels: dict[Any, Any]) -> str:
    match value:
        case None:
            return ""
        case bool():
            return _("Yes") if value else _("No")
        case dt.datetime():
            return str(localize(timezone.localtime(value)))
        case list():
            return "\n".join(_in_words(each, labels) for each in value)
        case {"text": quote}:
            return f"“{quote}”"
        case dict():
            return "\n".join(f"{key}: {_in_words(each, labels)}" for key, each in value.items())
    return str(labels.get(value) or localize(value))
