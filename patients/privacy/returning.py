"""Knows an erased patient when a file or an extract brings them again."""

import datetime as dt
from collections.abc import Callable, Sequence
from uuid import UUID

from django.db.models import Q

from patients.importers.rows import FHIR_ID, Row
from patients.importers.text import loose_key
from patients.models import DEFAULT_SOURCE, Patient
from patients.privacy import erased
from patients.privacy.mentions import TELLING_LENGTH
from patients.privacy.models import Fingerprint

ERASED_PATIENT = (
    "A patient with this identifier has been erased. Only a privacy officer can allow them to be imported again."
)
NEARLY_ERASED_PATIENT = (
    "An erased patient had nearly this identifier, or had it in another source. "
    "If this is someone else, give their birth date, or import with near matches as different."
)


def recognise(rows: Sequence[Row], person: Row, source: str, *, near_too: bool = True) -> tuple[UUID, str] | None:
    """For rows that are no stored patient's: whose erasure bars them, and why. `person` is the most telling row."""
    own = (person.issuer, person.identifier)
    pairs = {own, *((issuer, value) for row in rows for issuer, value in row.aliases if issuer)}
    near = None
    for issuer, value in sorted(pairs):
        exact = erased.digests(value)
        alike = erased.barred().filter(Q(digest__in=exact) | Q(near__in=erased.near_digests(value)))
        for each in alike.select_related("erasure").order_by("-pk"):
            is_own, same_birth = (issuer, value) == own, _same_birth(each, value, person.birth_date)
            is_same = each.digest in exact and each.source == source and _issued_alike(each, issuer, value, is_own)
            # Two people may share an alias, but not the identifier that a record is filed under.
            if same_birth or (is_same and (same_birth is None or (is_own and each.own))):
                return each.erasure.patient_id, ERASED_PATIENT
            if near_too and is_own and same_birth is None and _is_near(each, person, source):
                near = each.erasure.patient_id, NEARLY_ERASED_PATIENT
    return near


def recogniser(source: str) -> Callable[[str], bool] | None:
    """Whether an identifier, with no issuer to go by, is an erased patient's. None where no one's can be."""
    found = erased.barred().filter(source=source).exclude(issuer=FHIR_ID, own=False)
    own: dict[str, bool] = dict(found.order_by("own").values_list("digest", "own"))

    def is_erased(identifier: str) -> bool:
        telling = len(identifier.strip()) >= TELLING_LENGTH
        if not any(own[each] or telling for each in erased.digests(identifier) if each in own):
            return False
        return not Patient.objects.filter(source=source, identifier=identifier.strip()).exclude(units=None).exists()

    return is_erased if own else None


def _issued_alike(known: Fingerprint, issuer: str, value: str, is_own: bool) -> bool:
    if known.issuer == issuer:
        return True
    # Every system has a patient 14. Older fingerprints name no issuer, so theirs may be any.
    issuers, unknown = {known.issuer, issuer}, not known.near and is_own
    return unknown or ("" in issuers and FHIR_ID not in issuers and len(value) >= TELLING_LENGTH)


def _same_birth(known: Fingerprint, value: str, birth_date: dt.date | None) -> bool | None:
    """None where either date is unknown."""
    return known.born in erased.born_digests(value, birth_date) if known.born and birth_date else None


def _is_near(known: Fingerprint, person: Row, source: str) -> bool:
    """As with a stored patient, another issuer rules it out."""
    issuers = {known.issuer, person.issuer} - {""}
    in_reach = source == DEFAULT_SOURCE or loose_key(known.source) == loose_key(source)
    return known.own and in_reach and len(issuers) < 2 and FHIR_ID not in issuers
