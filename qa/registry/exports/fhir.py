"""A FHIR R4 Bundle: the Questionnaire, and a QuestionnaireResponse for each patient or tumour."""

import json
import uuid
from collections.abc import Iterator

from django.utils import timezone

from qa.catalog.questions import NOT_APPLICABLE, Question
from qa.chart.fhir import BASE, TEST_DATA, Json, entry, evidence, extension, identifier
from qa.registry.exports.contents import Contents, answer_facts, moment, patient_facts, tumour_facts
from qa.registry.lines import Cell, Line
from qa.registry.models import Batch

_TUMOUR_TYPES = ("Integer", "Code", "Code", "Date", "Boolean")


def bundle(contents: Contents) -> Iterator[bytes]:
    head = {"resourceType": "Bundle", "type": "collection", "timestamp": moment(timezone.now())}
    yield json.dumps(head).removesuffix("}").encode() + b', "entry": [\n' + _entry(_questionnaire(contents.table))
    for line in contents.lines():
        yield b",\n" + _entry(_response(contents.table, line))
    yield b"\n]}\n"


def _entry(resource: Json) -> bytes:
    return json.dumps(entry(resource), ensure_ascii=False).encode()


def _questionnaire(table: Batch) -> Json:
    return {
        "resourceType": "Questionnaire",
        "id": str(table.public_id),
        "extension": [extension("edition", "String", each) for each in table.question_set.editions],
        "url": table.public_id.urn,
        "version": str(table.set_version.number if table.set_version else table.revision + 1),
        "title": table.question_set.title or "Questions of a table",
        "status": "active",
        "subjectType": ["Patient"],
        "item": [
            {
                "linkId": question.key,
                "text": _text(question),
                # An integer item could not hold the answers that are not numbers, such as Unknown.
                "type": "open-choice" if question.is_open else "choice",
                "answerOption": [{"valueCoding": _coding(table, question, option)} for option in _options(question)],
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
            extension("record-version", "Integer", facts["record_version"]),
            extension("record-changed", "Boolean", facts["record_changed"]),
            extension("parts", "Integer", facts["parts"]),
            extension("unread-documents", "Integer", facts["unread_documents"]),
            extension("several-cancers", "Boolean", facts["several_cancers"]),
            *(
                extension(name.replace("_", "-"), kind, value)
                for (name, value), kind in zip(tumour_facts(line).items(), _TUMOUR_TYPES, strict=True)
            ),
            extension("sign-off", "Code", facts["sign_off"]),
            extension("lapsed-because", "Code", facts["lapsed_because"]),
        ],
        "questionnaire": table.public_id.urn,
        "status": "completed" if line.valid_sign_off else "in-progress",
        "subject": {"type": "Patient", "identifier": identifier(patient)},
        "authored": facts["signed_at"] or (line.row.asked_at and moment(line.row.asked_at)),
        "author": {"display": facts["signed_by"]},
        "item": [_item(table, cell) for cell in line.cells],
    }


def _item(table: Batch, cell: Cell) -> Json:
    facts = answer_facts(cell)
    coded = cell.value in _options(cell.question)
    value = {"valueCoding": _coding(table, cell.question, cell.value)} if coded else {"valueString": cell.value}
    return {
        "extension": [
            extension("status", "Code", facts["status"]),
            extension("confidence", "Decimal", facts["confidence"]),
            *map(evidence, cell.quotes),
            extension("verified-by", "String", facts["verified_by"]),
            extension("verified-at", "DateTime", facts["verified_at"]),
            extension("model-answer", "String", facts["model_answer"]),
            extension("model", "String", facts["model"]),
            extension("notes", "String", facts["notes"]),
            extension("code", "String", cell.code),
        ],
        "linkId": cell.question.key,
        "text": _text(cell.question),
        "answer": [value] if cell.value else [],
    }


def _options(question: Question) -> list[str]:
    return [*question.options, NOT_APPLICABLE] if question.not_when else question.options


def _text(question: Question) -> str:
    return question.wordings[0] + (f" ({question.unit})" if question.unit else "")


def _coding(table: Batch, question: Question, option: str) -> Json:
    system = table.question_set.name if question.key in table.keys else table.public_id
    return {"system": f"{BASE}/CodeSystem/{system}", "code": " ".join(option.split()), "display": option}
