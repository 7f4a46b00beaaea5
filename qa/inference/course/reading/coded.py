"""Coded entries and laboratory results say what they mean by their form, and need no model."""

import re
from collections.abc import Iterator
from dataclasses import replace

from patients.records.text import RecordEntry
from qa.catalog.figures import dates_in
from qa.catalog.vocabulary import Term, Vocabulary
from qa.inference.course.events import EventKind, Mention, Says
from qa.inference.course.reading.source import Source
from qa.inference.course.reading.treatments import DOSE, UNEVEN, cycles_in, named_treatments, parts_of
from qa.inference.passages import Passage

_COURSES = ("kuuri1", "kuuri2", "kuuri3")
_COLUMNS = {
    **dict.fromkeys(("kemokur", "leikkaukset", "sadehoidot"), Says.NOW),
    **dict.fromkeys(_COURSES, Says.EARLIER),
    "reseptit_laakemaaraykset": Says.PRESCRIBED,
}
# As the readers of FHIR, CDA and HL7 v2 open an entry. One with a status, such as "Procedure (not-done):", is read.
_OPENINGS = {
    "Medication administered:": Says.NOW,
    "Procedure:": Says.NOW,
    "Prescription:": Says.PRESCRIBED,
    "Medication dispensed:": Says.PRESCRIBED,
}
_NOMESCO = re.compile(r"\b[A-Z]{3}\d\d\b")
_NUMBER = re.compile(r"[<>]?\s?\d+(?:[.,]\d+)?")


def coded_as(entry: RecordEntry) -> Says | None:
    openings = (
        says for words, says in _OPENINGS.items() if entry.text.startswith(words) and words[:-1] in entry.sources
    )
    return next((_COLUMNS[source] for source in entry.sources if source in _COLUMNS), next(openings, None))


def coded_treatments(entry: RecordEntry, vocabulary: Vocabulary, says: Says) -> Iterator[Mention]:
    """What follows the first clause may be the reason, and not the thing."""
    source = Source(Passage(entry, 0, len(re.split(r"[;\n]", entry.text)[0])), vocabulary, None)
    terms = [part for match in named_treatments(source) for part in parts_of(source, match.term)]
    stated = dates_in(source.text) if says == Says.EARLIER else []
    began, ended = (stated[0], stated[1:][-1] if stated[1:] else "") if stated else (str(entry.date or ""), "")
    for term in dict.fromkeys(terms or _by_code(source.text, vocabulary)):
        told = source.mention(EventKind.TREATMENT, term.name, term.group, says, 1.0)
        told = replace(told, began=(began, began), ended=(ended, ended), coded=True)
        if term.cumulative:
            doses = DOSE.findall(entry.text) if len(terms) == 1 else []
            count = max(cycles_in(source.text).values(), default=0)
            told = replace(told, dose=doses[0] if len(doses) == 1 else "", cycles=count)
            told = replace(told, uneven=bool(UNEVEN.search(entry.text)))
        yield told


def coded_results(entry: RecordEntry, vocabulary: Vocabulary) -> Iterator[Mention]:
    for result in entry.results:
        markers = [each.term for each in vocabulary.matches(result.analyte) if each.term.group == "marker"]
        if markers and _NUMBER.fullmatch(result.value) and not re.search(r"free|vapaa|ratio|-V\b|%", result.line, re.I):
            at = max(entry.text.find(result.analyte), 0)
            end = entry.text.find("\n", at)
            span = (at, end if end > 0 else len(entry.text))
            value = result.value.replace(",", ".").replace(" ", "")
            yield Mention(
                EventKind.RESULT, markers[0].name, "marker", Says.NOW, 1.0, span, value=value, figure=result.unit
            )


def _by_code(text: str, vocabulary: Vocabulary) -> list[Term]:
    codes = _NOMESCO.findall(text)[:1]
    return [term for term in vocabulary.terms for code in codes if term.codes and code.startswith(term.codes)][:1]
