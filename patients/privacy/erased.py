"""What is left of erased patients: enough to find their access log, given the identifier and the site's key."""

from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from patients.importers.rows import FHIR_ID
from patients.models import Patient
from patients.privacy.models import Fingerprint, PrivacyRequest


def erasures() -> QuerySet[PrivacyRequest]:
    return PrivacyRequest.objects.filter(kind=PrivacyRequest.Kind.ERASURE)


def erased_ids(identifier: str, source: str | None = None) -> list[UUID]:
    """The opaque ids of those who had the identifier. One who is imported again gets a new id."""
    digests = [_digest(identifier, key) for key in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)]
    found = Fingerprint.objects.filter(digest__in=digests, **{"source": source} if source else {})
    return list(dict.fromkeys(found.order_by("pk").values_list("erasure__patient_id", flat=True)))


def fingerprints_of(patient: Patient) -> list[Fingerprint]:
    """Unsaved, and without their erasure."""
    known = {
        (patient.source, patient.identifier),
        *patient.aliases.exclude(issuer=FHIR_ID).values_list("source", "value"),
    }
    return [Fingerprint(source=source, digest=_digest(value, settings.SECRET_KEY)) for source, value in known]


def _digest(identifier: str, key: str | bytes) -> str:
    return salted_hmac("erased patient", identifier.strip(), key, algorithm="sha256").hexdigest()
