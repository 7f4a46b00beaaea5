"""What is left of erased patients: enough to know them again, given the identifier and the site's key."""

import datetime as dt
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from patients.importers.rows import FHIR_ID
from patients.importers.text import loose_key
from patients.models import Patient
from patients.privacy.models import Fingerprint, PrivacyRequest


def erasures() -> QuerySet[PrivacyRequest]:
    return PrivacyRequest.objects.filter(kind=PrivacyRequest.Kind.ERASURE)


def readmissions() -> QuerySet[PrivacyRequest]:
    return PrivacyRequest.objects.filter(kind=PrivacyRequest.Kind.READMISSION)


def barred() -> QuerySet[Fingerprint]:
    """Of those who have not been let in again."""
    return Fingerprint.objects.exclude(erasure__patient_id__in=readmissions().values("patient_id"))


def erased_ids(identifier: str, source: str | None = None) -> list[UUID]:
    """The opaque ids of those who had the identifier. One who is imported again gets a new id."""
    found = Fingerprint.objects.filter(digest__in=digests(identifier), **{"source": source} if source else {})
    found = found.exclude(issuer=FHIR_ID, own=False).order_by("pk")
    return list(dict.fromkeys(found.values_list("erasure__patient_id", flat=True)))


def fingerprints_of(patient: Patient) -> list[Fingerprint]:
    """Unsaved, and without their erasure."""
    own = {(each.source, each.issuer, each.identifier) for each in (patient, *patient.merged.all())}
    return [
        Fingerprint(
            source=source,
            issuer=issuer,
            own=(source, issuer, value) in own,
            digest=digests(value)[0],
            near=near_digests(value)[0],
            born=born_digests(value, patient.birth_date)[0] if patient.birth_date else "",
        )
        for source, issuer, value in sorted({*own, *patient.aliases.values_list("source", "issuer", "value")})
    ]


def digests(identifier: str) -> list[str]:
    """One for each of the site's keys, the current one first."""
    return _under_each_key("erased patient", identifier.strip())


def near_digests(identifier: str) -> list[str]:
    return _under_each_key("erased patient, loosely", loose_key(identifier))


def born_digests(identifier: str, birth_date: dt.date) -> list[str]:
    # With the identifier, as a date alone could be found by trying each.
    return _under_each_key("erased patient, born", f"{loose_key(identifier)} {birth_date}")


def _under_each_key(purpose: str, text: str) -> list[str]:
    keys = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    return [salted_hmac(purpose, text, key, algorithm="sha256").hexdigest() for key in keys]
