"""A FHIR R4 Bundle: the Questionnaire, and a QuestionnaireResponse for each patient or tumour."""

import json
import re
import uuid
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from django.utils import timezone

from patients.importers.rows import FHIR_ID
from patients.models import Patient
from qa.catalog.questions import NOT_APPLICABLE, Question
from qa.registry.exports.contents import Contents, answer_facts, moment, patient_facts, tumour_facts
from qa.registry.lines import Cell, Line
from qa.registry.models import Batch

# FHIR wants a URL to name an extension. This one is a name only: .invalid never resolves.
BASE = "https://ccqa.invalid/fhir"
TEST_DATA = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}

Json = dict[str, Any]

_TUMOUR_TYPES = ("Integer", "Code", "Code", "Date", "Boolean")
_SYSTEMS = {
    "urn:oid:": re.compile(r"[0-2](?:\.(?:0|[1-9][0-9]*))+"),
    "urn:uuid:": re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE),
    "": re.compile(r"(?:[a-z][a-z0-9+.-]*://|urn:)\S+", re.IGNORECASE),
}
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def bundle(contents: Contents) -> Iterator[bytes]:
    head = {"resourceType": "Bundle", "type": "collection", "timestamp": moment(timezone.now())}
    yield json.dumps(head).removesuffix("}").encode() + b', "entry": [\n' + _entry(_questionnaire(contents.table))
    for line in contents.lines():
        yield b",\n" + _entry(_response(contents.table, line))
    yield b"\n]}\n"


def _entry(resource: Json) -> bytes:
    entry = {"fullUrl": f"urn:uuid:{resource['id']}", "resource": _pruned(resource)}
    return json.dumps(entry, ensure_ascii=False).encode()


def _pruned(value: Any) -> Any:
    """FHIR allows no empty element, and no control character in a string."""
    if isinstance(value, dict):
        return {name: kept for name, each in value.items() if (kept := _pruned(each)) not in (None, "", [], {})}
    if isinstance(value, list):
        return [_pruned(each) for each in value if each]
    return _CONTROL.sub(" ", value).strip() if isinstance(value, str) else value


def _questionnaire(table: Batch) -> Json:
    return {
        "resourceType": "Questionnaire",
        "id": str(table.public_id),
        "extension": [_extension("edition", "String", each) for each in table.asks.question_set.editions],
        "url": table.public_id.urn,
        "version": str(table.asks.number),
        "title": table.asks.question_set.title,
        "status": "active",
        "subjectType": ["Patient"],
        "item": [
            {
                "linkId": question.key,
                "text": _text(question),
                # An integer item could not hold the answers that are not numbers, such as Unknown.
                "type": "open-choice" if question.is_open else "choice",
                "answerOption": [{"valueCoding": _coding(table, option)} for option in _options(question)],
            }
            for question in table.questions
        ],
    }


def _response(table: Batch, line: Line) -> Json:
    facts, patient = patient_facts(line), line.row.patient
    return {
        "resourceType": "QuestionnaireResponse",
        "id": str(uuid.uuid5(table.public_id, f"{patient.public_id}{f'/{line.number}' if line.number else ''}")),
        "meta": {"security": [TEST_DATA if patient.synthetic else None]},
        "extension": [
            _extension("record-version", "Integer", facts["record_version"]),
            _extension("record-changed", "Boolean", facts["record_changed"]),
            _extension("parts", "Integer", facts["parts"]),
            _extension("unread-documents", "Integer", facts["unread_documents"]),
            _extension("several-cancers", "Boolean", facts["several_cancers"]),
            *(
                _extension(name.replace("_", "-"), kind, value)
                for (name, value), kind in zip(tumour_facts(line).items(), _TUMOUR_TYPES, strict=True)
            ),
            _extension("sign-off", "Code", facts["sign_off"]),
            _extension("lapsed-because", "Code", facts["lapsed_because"]),
        ],
        "questionnaire": table.public_id.urn,
        "status": "completed" if line.valid_sign_off else "in-progress",
        "subject": {"type": "Patient", "identifier": _identifier(patient)},
        "authored": facts["signed_at"] or (line.row.asked_at and moment(line.row.asked_at)),
        "author": {"display": facts["signed_by"]},
        "item": [_item(table, cell) for cell in line.cells],
    }


def _identifier(patient: Patient) -> Json:
    """An issuer's name alone is no system. The patient's source then stands for one."""
    issuer = "" if patient.issuer == FHIR_ID else patient.issuer
    if patient.issuer == "uuid":
        return {"system": "urn:ietf:rfc:3986", "value": f"urn:uuid:{patient.identifier.lower()}"}
    if system := next((prefix + issuer for prefix, form in _SYSTEMS.items() if form.fullmatch(issuer)), ""):
        return {"system": system.lower() if system.startswith("urn:uuid:") else system, "value": patient.identifier}
    system = f"{BASE}/source/{quote(patient.source, safe='')}"
    return {"system": system, "value": patient.identifier, "assigner": {"display": issuer}}


def _item(table: Batch, cell: Cell) -> Json:
    facts = answer_facts(cell)
    evidence = [
        [{"url": "text", "valueString": each["text"]}, each["date"] and {"url": "date", "valueDate": each["date"]}]
        for each in cell.quotes
    ]
    coded = cell.value in _options(cell.question)
    value = {"valueCoding": _coding(table, cell.value)} if coded else {"valueString": cell.value}
    return {
        "extension": [
            _extension("status", "Code", facts["status"]),
            _extension("confidence", "Decimal", facts["confidence"]),
            *({"url": f"{BASE}/StructureDefinition/evidence", "extension": parts} for parts in evidence),
            _extension("verified-by", "String", facts["verified_by"]),
            _extension("verified-at", "DateTime", facts["verified_at"]),
            _extension("model-answer", "String", facts["model_answer"]),
            _extension("model", "String", facts["model"]),
            _extension("notes", "String", facts["notes"]),
            _extension("code", "String", cell.code),
        ],
        "linkId": cell.question.key,
        "text": _text(cell.question),
        "answer": [value] if cell.value else [],
    }


def _options(question: Question) -> list[str]:
    return [*question.options, NOT_APPLICABLE] if question.not_when else question.options


def _text(question: Question) -> str:
    return question.wordings[0] + (f" ({question.unit})" if question.unit else "")


def _coding(table: Batch, option: str) -> Json:
    return {"system": f"{BASE}/CodeSystem/{table.asks.name}", "code": " ".join(option.split()), "display": option}


def _extension(name: str, kind: str, value: object) -> Json | None:
    return None if value in (None, "") else {"url": f"{BASE}/StructureDefinition/{name}", f"value{kind}": value}
