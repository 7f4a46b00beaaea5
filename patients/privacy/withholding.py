"""A document that was withdrawn, or whose import was undone, may be about someone else. An export leaves it out."""

from collections.abc import Mapping
from typing import Any

from patients.models import DocumentChange, Patient
from patients.privacy.register import registered
from patients.records.documents import removed_ids

WITHHELD = "[withheld]"
_DOUBTED = (DocumentChange.Action.WITHDRAWN, DocumentChange.Action.UNDONE)
# Anything shorter, such as an answer's "left", is no quotation.
_QUOTE_LENGTH = 20

Holdings = dict[str, list[dict[str, Any]]]


def doubted_ids(patient: Patient) -> set[int]:
    """With their earlier copies and readings."""
    person = [patient.pk, *patient.merged.values_list("pk", flat=True)]
    removed = removed_ids(*person)
    changes = DocumentChange.objects.filter(document__patient__in=person)
    found = set(changes.filter(action__in=_DOUBTED).values_list("document", flat=True)) & removed
    for earlier, later in changes.exclude(successor=None).order_by("-pk").values_list("document", "successor"):
        if later in found and earlier in removed:
            found.add(earlier)
    return found


def quoted_documents(found: Mapping[str, Any]) -> set[int]:
    return {quote["document"] for quote in found.get("quotes", ())}


def without_doubted(held: Holdings, patient: Patient) -> tuple[Holdings, int]:
    """Also gives how many documents that is. Their rows stay, to show that something is held."""
    if not (ids := doubted_ids(patient)):
        return held, 0
    doubted, kept = ([row for row in held["documents"] if (row["id"] in ids) == wanted] for wanted in (True, False))
    theirs, others = ("\0".join(row["text"] for row in rows) for rows in (doubted, kept))

    def is_theirs(documents: set[int]) -> bool:
        return bool(documents) and documents <= ids

    def struck_row(name: str, row: dict[str, Any]) -> dict[str, Any]:
        if (made_from := registered[name].made_from) and is_theirs(made_from(row)):
            return dict.fromkeys(row, WITHHELD) | {"id": row["id"]}
        # A search lists what it has found, each with its quotes.
        found = [WITHHELD if is_theirs(quoted_documents(each)) else each for each in row.get("items") or ()]
        return struck(row | {"items": found} if found else row)

    def struck(value: Any, is_text: bool = False) -> Any:
        if isinstance(value, dict):
            return {key: struck(each, key.endswith("text")) for key, each in value.items()}
        if isinstance(value, list):
            return [struck(each) for each in value]
        quoted = isinstance(value, str) and len(value) >= (1 if is_text else _QUOTE_LENGTH) and value in theirs
        return WITHHELD if quoted and value not in others else value

    files = {row["original"] for row in doubted} - {row["original"] for row in kept}
    blank: dict[str, Any] = {"text": WITHHELD, "origin": WITHHELD, "results": [], "lineages": [], "original": None}
    return {name: [struck_row(name, row) for row in rows] for name, rows in held.items() if name != "documents"} | {
        "documents": [row | blank if row["id"] in ids else row for row in held["documents"]],
        "originals": [row for row in held["originals"] if row["id"] not in files],
    }, len(ids)
