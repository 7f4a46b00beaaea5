"""A record without its text: enough to count, order and page its entries, and to draw its timeline.

A long record's outline is stored whenever the record changes, so that a page reads one row instead of every document.
"""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.dispatch import receiver
from numpy.typing import NDArray

from patients.models import Listing, Patient, RecordVersion
from patients.records.models import StoredOutline
from patients.signals import record_changed

# With fewer listings, making the outline is as quick as fetching it.
STORED_FROM = 500
UNDATED, UNTIMED, STILL_IN = 0, -1, 2**31 - 1
# A change here needs a migration that deletes the stored outlines. Each is made again when it is next wanted.
LISTING = np.dtype(
    [("document", "<i8"), ("time", "<i8")]
    + [(name, "<i4") for name in ("day", "kind", "source", "since", "until", "characters")]
    + [("unread", "?")]
)

Chosen = NDArray[np.bool_]


@dataclass(frozen=True)
class Outline:
    """Of one version. `entries` run from the newest to the oldest, with the undated last."""

    entries: NDArray[np.void]
    listings: NDArray[np.void]
    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def kinds(self) -> list[str]:
        return [self.names[number] for number in np.unique(self.entries["kind"])]

    @property
    def sources(self) -> list[str]:
        return sorted(self.names[number] for number in np.unique(self.listings["source"]))

    @property
    def unread(self) -> int:
        return int(self.entries["unread"].sum())

    def of_kinds(self, kinds: Iterable[str]) -> Chosen:
        return np.isin(self.entries["kind"], self._numbers(kinds))

    def among(self, documents: Iterable[int]) -> Chosen:
        return np.isin(self.entries["document"], list(documents))

    def within(
        self, since: dt.date | None, until: dt.date | None, kinds: Sequence[str], sources: Sequence[str]
    ) -> Chosen:
        """An undated entry belongs to every period, and an unread one to every kind and source."""
        days = self.entries["day"]
        in_period = ((since or dt.date.min).toordinal() <= days) & (days <= (until or dt.date.max).toordinal())
        fitting = self.of_kinds(kinds) if kinds else np.ones(len(self), bool)
        if sources:
            fitting &= self.among(self.listings["document"][np.isin(self.listings["source"], self._numbers(sources))])
        return (in_period | (days == UNDATED)) & (fitting | self.entries["unread"])

    def _numbers(self, names: Iterable[str]) -> list[int]:
        return [self.names.index(name) for name in names if name in self.names]


def period_of(entries: NDArray[np.void]) -> tuple[dt.date, dt.date] | None:
    days = entries["day"][entries["day"] != UNDATED]
    return (dt.date.fromordinal(days.min()), dt.date.fromordinal(days.max())) if len(days) else None


def outline_of(version: RecordVersion) -> Outline:
    """In the order of `load_record`, reversed."""
    stored = StoredOutline.objects.filter(patient=version.patient_id, through__gte=version.number).first()
    stored = stored or _make(version.patient)
    listings = np.frombuffer(stored.listings, LISTING)
    listings = listings[(listings["since"] <= version.number) & (version.number < listings["until"])]
    # An entry has the time of its first listing that gives one.
    timed_first = np.argsort(listings["time"] == UNTIMED, kind="stable")
    entries = listings[timed_first[np.unique(listings["document"][timed_first], return_index=True)[1]]]
    oldest_first = np.lexsort((entries["document"], entries["time"].clip(0), entries["day"]))
    return Outline(entries[oldest_first[::-1]], listings, stored.names)


@receiver(record_changed)
def follow_record(patient: Patient, **_: Any) -> None:
    if _listings_of(patient).count() >= STORED_FROM:
        _make(patient)


def _listings_of(patient: Patient) -> QuerySet[Listing]:
    return Listing.objects.filter(document__patient=patient)


def _make(patient: Patient) -> StoredOutline:
    # Read first: the listings may then be of a later version too, but never lack this one's.
    through = patient.current_version().number
    of_document = (f"document__{name}" for name in ("date", "kind", "until_version", "unread"))
    found = _listings_of(patient).order_by("pk")
    rows = found.values_list("document", "time", "source", "since_version", Length("document__text"), *of_document)
    names: dict[str, int] = {}
    listings = [
        (
            document,
            UNTIMED if time is None else _microseconds(time),
            date.toordinal() if date else UNDATED,
            names.setdefault(kind, len(names)),
            names.setdefault(source, len(names)),
            since,
            until or STILL_IN,
            characters,
            unread,
        )
        for document, time, source, since, characters, date, kind, until, unread in rows
    ]
    made = StoredOutline(
        patient=patient, through=through, listings=np.array(listings, LISTING).tobytes(), names=list(names)
    )
    if len(listings) >= STORED_FROM:
        StoredOutline.objects.bulk_create(
            [made], update_conflicts=True, unique_fields=["patient"], update_fields=["through", "listings", "names"]
        )
    return made


def _microseconds(time: dt.time) -> int:
    return (time.hour * 3600 + time.minute * 60 + time.second) * 10**6 + time.microsecond
