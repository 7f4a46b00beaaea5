import datetime as dt
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.commands import SiteCommand, add_patient_arguments, patient_from
from patients.models import Document
from patients.records import documents

_COLUMNS = ("document", "date", "kind", "state", "origin", "start")


class Command(SiteCommand):
    help = "List a patient's documents, withdraw one from the record, restore one, or give one a date."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "withdraw", "restore", "date"])
        add_patient_arguments(parser)
        parser.add_argument("document", nargs="?", type=int, help="its number, from `documents list`")
        parser.add_argument("--date", type=dt.date.fromisoformat, metavar="YYYY-MM-DD", help="the date to give it")
        parser.add_argument("--reason", default="", help="why; needed to withdraw or restore")
        parser.add_argument("--corrected-by", type=int, metavar="N", help="the document that takes its place")

    def run(self, **options: Any) -> Outcome:
        patient = patient_from(options, "list_documents")
        if options["action"] == "list":
            rows = [_row(document) for document in patient.documents.order_by("pk").prefetch_related("changes")]
            lines = ["\t".join(str(row[column] or "") for column in _COLUMNS) for row in rows]
            return Outcome(rows, "\n".join(["\t".join(_COLUMNS), *lines]))

        number, reason = options["document"], options["reason"]
        if number is None or not patient.documents.filter(pk=number).exists():
            raise Refusal("Give the number of one of this patient's documents. `ccqa documents list ID` shows them.")
        if options["action"] == "restore":
            document = documents.restore(SYSTEM, patient.public_id, number, reason)
        elif options["action"] == "date":
            if options["date"] is None:
                raise Refusal("Give the date, as in --date 2021-03-04.")
            document = documents.set_date(SYSTEM, patient.public_id, number, options["date"], reason)
        else:
            correction = options["corrected_by"]
            document = documents.withdraw(SYSTEM, patient.public_id, number, reason, correction_id=correction)
        row = _row(document) | {"version": patient.current_version().number}
        return Outcome(row, "Document {document} is {state}. The record is at version {version}.".format(**row))


def _row(document: Document) -> dict[str, Any]:
    latest = max(document.changes.all(), key=lambda change: change.pk, default=None)
    return {
        "document": document.pk,
        "date": document.date,
        "kind": document.kind,
        "state": latest.action if latest else "unread" if document.unread else "current",
        "origin": document.origin,
        "start": " ".join(document.text[:60].split()),
        "ocr": document.ocr,
        "has_original": document.original_id is not None,
    }
