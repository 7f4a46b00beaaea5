"""The report of an import: what was rejected, left unread or kept apart."""

import hashlib
import re
from typing import Any

from django.db.models import Count, Min

from ccqa_core.messages import edited
from patients.importers.text import normalise
from patients.imports.models import ImportNote
from patients.models import ImportRun

_CAUSES_SHOWN = 50


def note(run: ImportRun, kind: str, where: str, reason: str, **fields: Any) -> ImportNote:
    """Unsaved."""
    where, reason = edited(where, normalise), edited(reason, normalise)
    return ImportNote(run=run, kind=kind, where=where, reason=reason, cause=cause_of(reason), **fields)


def cause_of(reason: str) -> str:
    return hashlib.sha256(re.sub(r"\b\d[\d,]*", "", reason).encode()).hexdigest()[:16]


def rejections_by_reason(run: ImportRun) -> list[tuple[ImportNote, int]]:
    """The first rejection of each cause, with how many there are. The commonest come first."""
    rejected = run.notes.filter(kind=ImportNote.Kind.REJECTED)
    causes = rejected.values("cause").annotate(count=Count("pk"), first=Min("pk")).order_by("-count", "first")
    counts = {each["first"]: each["count"] for each in causes[:_CAUSES_SHOWN]}
    firsts = rejected.in_bulk(counts)
    return [(firsts[pk], count) for pk, count in counts.items()]
