"""What people see in place of an entry's sources. The model, stored data, JSON and flags keep them as they came."""

from collections import Counter
from collections.abc import Iterable

from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

# The hospital export files one text under every subject that it touches, as `subject_form`.
_SUBJECTS = {
    "rintasyopa": _("breast cancer"),
    "maligni": _("malignancy"),
    "insitu": _("in situ"),
    "benigni": _("benign finding"),
    "mastektomiat": _("mastectomy"),
    "kokopoistot": _("whole removal"),
    "osapoistot": _("partial resection"),
}
_FORMS = {"patlaus": _("Pathology report"), "pat_kertomus": _("Pathology entry"), "kert_muut": _("Clinical note")}
# Beside the first of each pair, the second adds nothing.
_IMPLIED = {"rintasyopa": "maligni", "mastektomiat": "kokopoistot", "patlaus": "pat_kertomus"}
_NAMES = {
    "topografia_morfologia": _("Site and histology codes"),
    "kuuri1": _("First drug course"),
    "kuuri2": _("Second drug course"),
    "kuuri3": _("Third drug course"),
    "reseptit_laakemaaraykset": _("Prescription"),
    "kemokur": _("Medication administered"),
    "leikkaukset": _("Operation"),
    "tmp": _("Procedure or imaging study"),
    "sadehoidot": _("Radiotherapy"),
    # Those that the importers give, where a file names none.
    "document": _("File"),
    "pathology document": _("Pathology file"),
    "imaging document": _("Imaging file"),
    "codes document": _("File of codes"),
    "medication document": _("Medication file"),
    "operation document": _("Operation file"),
    "procedure document": _("Procedure file"),
    "radiotherapy document": _("Radiotherapy file"),
    "laboratory document": _("Laboratory file"),
    "laboratory": _("Laboratory"),
    "text": _("Text"),
    "pathology_report": _("Pathology report"),
    "Allergy": _("Allergy"),
    "Allergy or intolerance": _("Allergy or intolerance"),
    "Diagnosis": _("Diagnosis"),
    "Family history, of a relative": _("Family history, of a relative"),
    "Imaging study": _("Imaging study"),
    "Immunization": _("Immunization"),
    "Medication": _("Medication"),
    "Medication administered": _("Medication administered"),
    "Medication dispensed": _("Medication dispensed"),
    "Medication to be given": _("Medication to be given"),
    "Message": pgettext_lazy("a source", "Message"),
    "Observation": _("Observation"),
    "Observations": _("Observations"),
    "Patient": _("Patient"),
    "Prescription": _("Prescription"),
    "Problem": pgettext_lazy("a source", "Problem"),
    "Procedure": _("Procedure"),
    "Reason for the visit": _("Reason for the visit"),
    "Requested service": _("Requested service"),
}


def source_name(source: str) -> str:
    """A site's own type of note stays as it was written. Only a column's name is made into words."""
    if parts := _subject_and_form(source):
        return _filed_under([parts])
    if source in _NAMES:
        return str(_NAMES[source])
    words = source if " " in source else " ".join(source.replace("_", " ").split()) or source
    return capfirst(words) if words.islower() else words


def source_names(sources: Iterable[str]) -> list[str]:
    """Of one entry. All the columns that the export has filed it in become one name."""
    parts = {source: _subject_and_form(source) for source in sources}
    filed = [each for each in parts.values() if each]
    others = (source_name(source) for source, each in parts.items() if not each)
    return list(dict.fromkeys([_filed_under(filed), *others] if filed else others))


def source_choices(sources: Iterable[str]) -> list[tuple[str, str]]:
    """Each with its name, in the order of those. Two that would read the same are told apart."""
    names = {source: source_name(source) for source in sources}
    counts = Counter(names.values())
    choices = [(raw, name if counts[name] == 1 or raw == name else f"{name} ({raw})") for raw, name in names.items()]
    return sorted(choices, key=lambda choice: choice[1].casefold())


def _subject_and_form(source: str) -> tuple[str, str] | None:
    subject, _separator, form = source.partition("_")
    return (subject, form) if subject in _SUBJECTS and form in _FORMS else None


def _filed_under(columns: list[tuple[str, str]]) -> str:
    parts = {part for column in columns for part in column}
    parts -= {_IMPLIED.get(part) for part in parts}
    forms, subjects = ([str(name) for part, name in names.items() if part in parts] for names in (_FORMS, _SUBJECTS))
    return f"{' · '.join(forms)} ({', '.join(subjects)})"
