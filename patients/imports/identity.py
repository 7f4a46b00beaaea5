"""Which patient a row is about. An identifier counts only with its issuer, and never against a name or a birth date."""

import re
import unicodedata

from ccqa_core.errors import Refusal
from ccqa_core.messages import joined
from patients.importers.limits import MAX_SOURCE
from patients.importers.rows import FHIR_ID, Row
from patients.importers.text import loose_key
from patients.models import DEFAULT_SOURCE, Alias, Patient

# Every system has a patient 14. A longer number is taken to be the source's own, if nothing says otherwise.
_TELLING_LENGTH = 5
# A UUID or a hash is the same whoever passes it on.
_UNIQUE_LENGTH = 32
OTHER_UNIT = "This patient belongs to a care unit that you are not in."
_IF_ANOTHER = "If this is another person, import the file under another source."


def patient_for(row: Row, source: str) -> Patient:
    """A stored patient, or a new one. Someone whose identifier is taken is kept apart, under `source/issuer`."""
    return kept(_named_by(row, source))


def kept(patient: Patient) -> Patient:
    """The one who holds the record after any merges."""
    while patient.merged_into:
        patient = patient.merged_into
    return patient


def is_vacant(patient: Patient) -> bool:
    """Whether the next import may take them as new: nothing is left of them but an identifier, as after an undo."""
    return not (patient.units.exists() or patient.documents.filter(until_version=None).exists() or patient.name)


def most_telling(rows: list[Row]) -> Row:
    return max(rows, key=lambda row: (bool(row.birth_date), bool(row.name)))


def near_matches(new: Patient, row: Row) -> list[Patient]:
    """Those whom a new patient's identifier may be meant for: mistyped, or given with no thought for the source."""

    def is_near(stored: Patient) -> bool:
        issuers = {stored.issuer, row.issuer} - {""}
        in_reach = new.source == DEFAULT_SOURCE or loose_key(stored.source) == loose_key(new.source)
        return in_reach and len(issuers) < 2 and FHIR_ID not in issuers and not conflict(kept(stored), row)

    alike = Patient.objects.filter(loose_key=loose_key(row.identifier)).order_by("pk")
    return list(dict.fromkeys(kept(each) for each in alike if is_near(each) and not is_vacant(kept(each))))


def _named_by(row: Row, source: str) -> Patient:
    holder = Patient.objects.filter(source=source, identifier=row.identifier).first()
    pairs = _pairs(row)
    aliases = list(
        Alias.objects.filter(source=source, value__in=[value for _, value in pairs]).select_related("patient")
    )

    def known_as(wanted: list[tuple[str, str]]) -> list[Patient]:
        return list(dict.fromkeys(kept(alias.patient) for alias in aliases if (alias.issuer, alias.value) in wanted))

    exact = [patient for patient in known_as(pairs[:1]) if not conflict(patient, row)]
    if len(exact) > 1 and not (exact := [patient for patient in exact if _confirmed(patient, row)][:1]):
        raise Refusal("Several patients have this identifier, and no name and birth date tell which one is meant.")
    if exact:
        return exact[0]
    if holder and (holder.issuer == row.issuer or _born_and_named_alike(holder, row) or _is_own_number(holder, row)):
        return holder
    for alias in aliases:
        issued_alike = (alias.issuer, alias.value) in pairs or not row.issuer
        if issued_alike and _confirmed(alias.patient, row):
            return alias.patient
    # Notes that came before their Patient resource were filed under its id.
    for patient in known_as([pair for pair in pairs if pair[0] == FHIR_ID]):
        if patient.issuer == FHIR_ID and not (patient.name or patient.birth_date or holder):
            patient.identifier, patient.issuer = row.identifier, row.issuer
            return patient

    own_source = f"{source[: MAX_SOURCE // 2]}/{row.issuer or 'other'}"[:MAX_SOURCE] if holder else source
    stored = Patient.objects.filter(source=own_source, identifier=row.identifier).first() if holder else None
    return stored or Patient(source=own_source, identifier=row.identifier, issuer=row.issuer, synthetic=row.synthetic)


def remember(patient: Patient, rows: list[Row], source: str) -> list[int]:
    """The ids of the new aliases."""
    filed_as = (patient.source, patient.identifier)
    telling = (row for row in rows if row.issuer or row.aliases or (source, row.identifier) != filed_as)
    if pairs := {pair for row in telling for pair in _pairs(row)}:
        pairs -= set(patient.aliases.filter(source=source).values_list("issuer", "value"))
    new = [Alias(patient=patient, source=source, issuer=issuer, value=value) for issuer, value in sorted(pairs)]
    return [alias.pk for alias in Alias.objects.bulk_create(new)]


def conflict(patient: Patient, row: Row) -> str:
    """Why the row seems to be about someone else, if it does."""
    theirs = name_words(row.name)
    ours = [name_words(name) for name in (patient.name, *patient.other_names)]
    if row.birth_date and patient.birth_date:
        if row.birth_date != patient.birth_date:
            return joined(
                "A patient with this identifier has another birth date. Two people are not merged.", _IF_ANOTHER
            )
        if theirs and ours[0] and not any(theirs & words for words in ours):
            return joined(
                "A patient with this identifier has another name altogether. They are not merged.", _IF_ANOTHER
            )
    elif not any(words <= theirs or theirs <= words for words in ours):
        return joined(
            "A patient with this identifier has another name, and no birth date shows it is the same.", _IF_ANOTHER
        )
    return ""


def name_words(name: str) -> set[str]:
    """Without case or accents, which some systems cannot write."""
    letters = "".join(each for each in unicodedata.normalize("NFD", name.casefold()) if not unicodedata.combining(each))
    return set(re.findall(r"\w+", letters))


def _pairs(row: Row) -> list[tuple[str, str]]:
    # A further identifier with no issuer could be any kind of number.
    return [(row.issuer, row.identifier), *((issuer, value) for issuer, value in row.aliases if issuer)]


def _is_own_number(holder: Patient, row: Row) -> bool:
    """Where one side names no issuer, as a table does not, the source stands for it."""
    if len(row.identifier) >= _UNIQUE_LENGTH:
        return True
    issuers = {holder.issuer, row.issuer}
    return "" in issuers and FHIR_ID not in issuers and len(row.identifier) >= _TELLING_LENGTH


def _born_and_named_alike(patient: Patient, row: Row) -> bool:
    return bool(
        row.birth_date and row.birth_date == patient.birth_date and name_words(row.name) & name_words(patient.name)
    )


def _confirmed(patient: Patient, row: Row) -> bool:
    """Twins share a birth date and a surname, so here one name must hold all of the other."""
    ours, theirs = name_words(patient.name), name_words(row.name)
    return _born_and_named_alike(patient, row) and (ours <= theirs or theirs <= ours)
