"""What a resource says of its own versions, and of the documents that it replaces."""

import datetime as dt
from contextlib import suppress

from patients.importers.rows import Lineage
from patients.importers.standards.fhir.parsing import Json, Located, at, string
from patients.importers.standards.fhir.statuses import codes, statuses

_RANKS = {"final": 1, "amended": 2, "corrected": 2, "appended": 2, "cancelled": 2, "entered-in-error": 9}


def relations(resource: Json, code: str) -> list[Json]:
    return [each for each in at(resource, "relatesTo") if code in codes(each, "code") + codes(each, "type")]


def lineage_of(located: Located, name: str, date: dt.date | None, is_report: bool, has_whole: bool) -> Lineage:
    resource, states = located.resource, statuses(located.resource)
    identifiers = at(resource, "masterIdentifier") + at(resource, "identifier")
    own = [located.address, located.full_url if located.full_url.startswith("urn:") else ""]
    replaced = relations(resource, "replaces")
    targets = at(replaced, "target") + at(replaced, "targetReference") + at(replaced, "resourceReference")
    replaces = ["/".join(string(each, "reference").partition("/_history/")[0].split("/")[-2:]) for each in targets]
    replaces += map(_identifier, at(targets, "identifier") + at(replaced, "targetIdentifier"))
    retracted = "entered-in-error" in states
    rank = max((_RANKS.get(status, 0) for status in states), default=0)
    updated, issued = _instant(string(resource, "meta", "lastUpdated")), _instant(string(resource, "issued"))
    version = string(resource, "meta", "versionId").replace(" ", "")
    server = located.full_url.partition("/_history/")[0].removesuffix(located.address).partition("://")[2]
    # With no version to go by, a result of another day is another result.
    unversioned = located.type == "Observation" and not (retracted or version or updated != "0")
    day = str(date) if date and unversioned else ""
    return Lineage(
        names=tuple(filter(None, own + [_identifier(each) for each in identifiers if is_report])),
        replaces=tuple(filter(None, own if retracted else replaces)),
        # Two servers may both have an Observation/1, so the same id must come with the same name or the same day.
        series=tuple(f"{located.address} {each}" for each in (name[:60], date) if each and located.address),
        # A result that came with its report says more than the same one alone.
        revision=f"{updated} {version:0>12} {rank} {issued}" + (" whole" if has_whole else ""),
        retracted=retracted,
        traits=(("server", server if located.address and not replaces else ""), ("day", day)),
    )


def _identifier(identifier: Json) -> str:
    return f"{string(identifier, 'system')}|{value}" if (value := string(identifier, "value")) else ""


def _instant(text: str) -> str:
    """In an order that sorts."""
    with suppress(ValueError, OverflowError):
        moment = dt.datetime.fromisoformat(text)
        return f"{moment.astimezone(dt.UTC) if moment.tzinfo else moment:%Y%m%d%H%M%S%f}"
    return "0"
