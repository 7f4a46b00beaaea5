"""Whom a message or a document is about, in terms that are the same in every standard."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ccqa_core.messages import Message, edited
from patients.importers.dates import has_either_order, standard_timestamp
from patients.importers.limits import MAX_DOCUMENT_CHARACTERS, MAX_IDENTIFIER, MAX_NAME, MAX_SOURCE
from patients.importers.rows import Entry, Lineage, Original, Rejection, Row
from patients.importers.text import normalise

SSN = "2.16.840.1.113883.4.1"
IDENTITY_CODE = "1.2.246.21"

# Raise it when a standard is read differently, so that a repeated import replaces what was misread.
_READING = 1
_ISSUERS = {"http://hl7.org/fhir/sid/us-ssn": SSN, "SS": SSN, "SSN": SSN, "HETU": IDENTITY_CODE}
# What senders write for a patient whom they cannot name, and so for many people.
_PLACEHOLDERS = frozenset({"", "UNK", "UNKNOWN", "NA", "N/A", "NULL", "NONE", "TUNTEMATON"})


class Identifier(NamedTuple):
    issuer: str
    value: str


@dataclass(frozen=True)
class Person:
    """The first identifier is the one that the patient is filed under."""

    identifiers: tuple[Identifier, ...]
    name: str = ""
    birth_date: dt.date | None = None
    unclear_birth_date: bool = False

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]], name: str = "", born: str = "") -> "Person":
        identifiers = (Identifier(_issuer(issuer), _one_line(value)) for issuer, value in pairs)
        usable = (each for each in identifiers if each.value.strip('"?0-').upper() not in _PLACEHOLDERS)
        birth_date = standard_timestamp(born)[0]
        unclear = birth_date is None and has_either_order(born)
        return cls(tuple(dict.fromkeys(usable)), _one_line(name)[:MAX_NAME], birth_date, unclear)

    def row(self, where: str, entries: Iterable[Entry], original: Original | None = None) -> Row | Rejection:
        """`original` is for the entries that have none of their own, as an attachment has."""
        if not self.identifiers:
            return Rejection(where, "It gives no identifier for its patient.")
        if self.unclear_birth_date:
            return Rejection(where, "Its patient's birth date is ambiguous: day and month could be either way round.")
        if any(len(each.value) > MAX_IDENTIFIER for each in self.identifiers):
            return Rejection(where, Message("An identifier is longer than {most} characters.", most=MAX_IDENTIFIER))
        clean = tuple(
            replace(
                entry,
                text=text,
                source=_one_line(entry.source)[:MAX_SOURCE],
                lineage=_storable(entry.lineage),
                original=entry.original or original,
            )
            for entry in entries
            if (text := edited(entry.text, normalise) if entry.unread else normalise(entry.text).strip())
        )
        if any(len(entry.text) > MAX_DOCUMENT_CHARACTERS for entry in clean):
            return Rejection(
                where, Message("Its text is over the limit of {most:,} characters.", most=MAX_DOCUMENT_CHARACTERS)
            )
        (issuer, value), *others = self.identifiers
        return Row(where, value, clean, self.name, self.birth_date, issuer=issuer, aliases=tuple(others))


def _storable(lineage: Lineage | None) -> Lineage | None:
    """JSON can spell a NUL or half a character, and PostgreSQL stores neither."""
    if lineage is None:
        return None
    return replace(
        lineage,
        names=tuple(map(normalise, lineage.names)),
        replaces=tuple(map(normalise, lineage.replaces)),
        series=tuple(map(normalise, lineage.series)),
        revision=lineage.revision and normalise(lineage.revision),
        traits=tuple((name, normalise(value)) for name, value in lineage.traits if value),
        observations=tuple((normalise(key), state, start, end) for key, state, start, end in lineage.observations),
        reading=_READING,
    )


def _issuer(name: str) -> str:
    name = _one_line(name).removeprefix("urn:oid:")
    return _ISSUERS.get(name, name)[:MAX_IDENTIFIER]


def _one_line(text: str) -> str:
    return " ".join(normalise(text).split())
