"""Choosing patients, by filters or by a list of identifiers. Nobody on a list is left out in silence."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message, joined
from patients import access, audit
from patients.audit import Actor
from patients.importers.files import InputFile
from patients.importers.formats import Format, recognise
from patients.importers.rows import FHIR_ID, Rejection, UnreadableFile
from patients.importers.tables import headers
from patients.importers.tables.reading import read_table, text_table
from patients.importers.tables.table import Table
from patients.importers.text import normalise
from patients.models import Alias, CareUnit, Document, Patient
from patients.search.people import narrowed

MAX_LIST_BYTES = 20 * 2**20
MAX_IDENTIFIERS = 50_000
NAMED_IN_A_MESSAGE = 20
# A title and empty lines may stand above the header.
_HEADER_LINES = 10
_SEPARATOR = re.compile(r"[\n,;\t]")


@dataclass(frozen=True)
class Filters:
    """`kind`, `since` and `until` describe one entry that the record must have."""

    search: str = ""
    unit: CareUnit | None = None
    source: str = ""
    kind: str = ""
    since: dt.date | None = None
    until: dt.date | None = None


@dataclass(frozen=True)
class Found:
    patients: list[int]
    unknown: list[str]
    ambiguous: list[str]

    def complete(self, without_unknown: bool = False) -> list[int]:
        if self.ambiguous:
            message = _("Several patients have these identifiers. Give a source or a record number: %(identifiers)s.")
            raise Refusal(message % {"identifiers": _some(self.ambiguous)})
        if self.unknown and not (without_unknown and self.patients):
            message = _("No patient that you may see has these identifiers: %(identifiers)s.")
            raise Refusal(message % {"identifiers": _some(self.unknown)})
        return self.patients


def matching(actor: Actor, filters: Filters) -> QuerySet[Patient]:
    patients = narrowed(access.visible_patients(actor).filter(merged_into=None).order_by("pk"), filters.search)
    if filters.unit:
        patients = patients.filter(units=filters.unit)
    if filters.source:
        patients = patients.filter(source=filters.source)
    entry = {"kind": filters.kind, "date__gte": filters.since, "date__lte": filters.until}
    if wanted := {name: value for name, value in entry.items() if value}:
        patients = patients.filter(
            Exists(Document.objects.filter(patient=OuterRef("pk"), until_version=None, **wanted))
        )
    return patients


def identifiers_in_text(text: str, name: str = "list") -> list[str]:
    """A table with a column of identifiers, or else nothing but identifiers."""
    text = normalise(text).lstrip("\ufeff")
    top = _cells("\n".join(text.strip().split("\n", _HEADER_LINES)[:_HEADER_LINES]))
    if not any(map(headers.is_identifier, top)):
        return _distinct(_cells(text))
    try:
        return _column(text_table(name, text))
    except UnreadableFile as error:
        raise Refusal(str(error)) from None


def identifiers_in_file(file: InputFile) -> list[str]:
    name = PurePath(file.name).name
    if file.size > MAX_LIST_BYTES:
        raise Refusal(_("A list takes at most %(most)d MB.") % {"most": MAX_LIST_BYTES // 2**20})
    try:
        data = file.content()
        found, text = recognise(data)
        if found is Format.TEXT and not text.lstrip().startswith("{"):
            return identifiers_in_text(text, name)
        return _column(read_table(name, data))
    except UnreadableFile as error:
        raise Refusal(joined(name, error, separator=": ")) from None


def find(actor: Actor, identifiers: Sequence[str], source: str = "") -> Found:
    """In the list's order. Another unit's patient is as unknown as one who does not exist."""
    visible = matching(actor, Filters(source=source))
    exact, folded, aliased = defaultdict(set), defaultdict(set), defaultdict(set)
    merged = Patient.objects.filter(merged_into__in=matching(actor, Filters()), **{"source": source} if source else {})
    for pk, identifier in (*visible.values_list("pk", "identifier"), *merged.values_list("merged_into", "identifier")):
        exact[identifier].add(pk)
        folded[identifier.casefold()].add(pk)
    aliases = Alias.objects.filter(patient__in=visible).exclude(issuer=FHIR_ID)  # as in `access.identify`
    for pk, alias in aliases.values_list("patient", "value"):
        aliased[alias.casefold()].add(pk)

    def bearers(identifier: str) -> set[int]:
        return exact.get(identifier) or folded.get(identifier.casefold()) or aliased.get(identifier.casefold(), set())

    found = Found([], [], [])
    for entry in identifiers:
        # An identifier may have a space in it, so spaces part only what would otherwise be unknown.
        words = entry.split()
        for identifier in words if not bearers(entry) and all(map(bearers, words)) else [entry]:
            if len(patients := bearers(identifier)) == 1:
                found.patients.extend(patients)
            else:
                (found.ambiguous if patients else found.unknown).append(identifier)
    if found.unknown:
        audit.record(actor, "pick_patients", subject=f"{len(found.unknown)} not found", allowed=False)
    return found


def listed_identifiers(file: InputFile) -> list[str]:
    if not (identifiers := identifiers_in_file(file)):
        raise Refusal(Message("{file} lists no patient.", file=file.name))
    return identifiers


def listed_in(actor: Actor, file: InputFile, source: str | None = None) -> list[UUID]:
    """Everyone on the list, in its order, or else a refusal."""
    keys = find(actor, listed_identifiers(file), source or "").complete()
    public_ids = dict(access.visible_patients(actor).values_list("pk", "public_id"))
    return [public_ids[key] for key in dict.fromkeys(keys)]


def listed_or_all(actor: Actor, file: InputFile | None, source: str | None) -> list[UUID] | None:
    """None stands for every patient, which whoever names a source cannot mean."""
    if source and not file:
        raise Refusal("A source only says whose identifiers a list holds. Give the list of patients too.")
    return listed_in(actor, file, source) if file else None


def _cells(text: str) -> list[str]:
    return [cell.strip().strip("\"'\u200b").strip() for cell in _SEPARATOR.split(text)]


def _column(table: Table) -> list[str]:
    if not (column := headers.find(table.columns, headers.IDENTIFIER)):
        raise Refusal(_("The list has no column of identifiers. Head one patient_id."))
    identifiers = []
    for row in table.rows():
        if isinstance(row, Rejection):
            raise Refusal(joined(row.where, row.reason, separator=": "))
        if not row.cells[column] and any(row.cells.values()):
            raise Refusal(_("%(where)s: the identifier is missing.") % {"where": row.where})
        identifiers.append(row.cells[column])
    return _distinct(identifiers)


def _distinct(identifiers: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(filter(None, identifiers)))
    if len(distinct) > MAX_IDENTIFIERS:
        raise Refusal(_("A list takes at most %(most)d identifiers.") % {"most": MAX_IDENTIFIERS})
    return distinct


def _some(identifiers: list[str]) -> str:
    named = ", ".join(identifier[:40] for identifier in identifiers[:NAMED_IN_A_MESSAGE])
    if (more := len(identifiers) - NAMED_IN_A_MESSAGE) > 0:
        return _("%(named)s and %(more)d more") % {"named": named, "more": more}
    return named
