"""A resource's statuses, whichever release and whichever coding gives them."""

from patients.importers.standards.fhir.parsing import Json, at, string

KEYS = ("status", "docStatus", "clinicalStatus", "verificationStatus", "lifecycleStatus", "intent")
# Exports mark every note but the newest as superseded, so only `relatesTo` shows that one was replaced.
_ORDINARY = frozenset({"final", "completed", "confirmed", "finished", "current", "superseded", "order", "available"})
# These go with a resource wherever it is named.
_DENYING = frozenset(
    {"refuted", "entered-in-error", "not-done", "not-taken", "cancelled", "unconfirmed", "provisional", "differential"}
)


def codes(resource: Json, key: str) -> list[str]:
    """Codings have no order. FHIR's own codes are words, and of any other coding only the display can be read."""
    if plain := string(resource, key):
        return [plain.lower()]
    codings = at(resource, key, "coding")
    own = [
        code
        for each in codings
        if (code := string(each, "code").lower())
        and ("hl7.org" in string(each, "system") or code in _ORDINARY | _DENYING)
    ]
    unnamed = [each for each in codings if not string(each, "system") and string(each, "code")[:1].isalpha()]
    other = string(unnamed, "code") or string(resource, key, "text") or string(codings, "display")
    return own or [words.lower() for words in [other or string(codings, "code")] if words]


def statuses(resource: Json) -> list[str]:
    return list(dict.fromkeys(code for key in KEYS for code in codes(resource, key)))


def remark(resource: Json) -> str:
    return ", ".join(status for status in statuses(resource) if status not in _ORDINARY)


def denial(resource: Json) -> str:
    return ", ".join(status for status in statuses(resource) if status in _DENYING)
