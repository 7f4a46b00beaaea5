"""A text, Word or PDF file that is one document. Its path or its heading must say whose it is."""

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ccqa_core.messages import joined
from patients.importers.dates import DateError, parse_timestamp
from patients.importers.documents.attachments import problem_of, read_document
from patients.importers.documents.paths import Clues
from patients.importers.files import InputFile
from patients.importers.kinds import kind_of
from patients.importers.options import Options
from patients.importers.people import Person
from patients.importers.rows import Entry, Kind, Rejection, Row
from patients.importers.tables.grid import banner_lines

_HEADING_CHARACTERS = 1500
_TITLE_CHARACTERS = 60
_LABEL = r"(?im)(?:^|[\t|;,]|(?<! )  )[ *]*+(?:{})\.?[ \t*]*[:|#\t][ \t|*]*"
_IDENTIFIER = re.compile(
    _LABEL.format(r"patient[ _]?(?:id|number|no)|mrn|medical record (?:number|no)|potilasnumero|henkilötunnus|hetu")
    + r"((?=[\w+-]{0,40}\d)[\w+-]{1,64})"
)
_A_DATE = r"(\d[\d./-]{5,9}\d|\d{1,2}\.? \w{3,12} \d{4}|\w{3,9} \d{1,2}, \d{4})"
_BORN = re.compile(_LABEL.format(r"date of birth|birth ?date|dob|syntymäaika") + _A_DATE)
_WRITTEN = re.compile(
    _LABEL.format(r"date|(?:report|visit|note|service) date|date of (?:report|visit|service)|päivämäärä|päiväys|pvm")
    + _A_DATE
)
_SAY_WHOSE = "Put it in a folder named for the patient's identifier, or start its name with that, or name the patient."
_SAY_WHICH = "Choose whether the folder or the file's name gives it."


class _Unsure(Exception):
    pass


def read(file: InputFile, data: bytes, options: Options) -> Iterator[Row | Rejection]:
    entries = read_document(data, Entry("", "document"))
    heading = next((entry.text[:_HEADING_CHARACTERS] for entry in entries if not entry.unread), "").replace("\xa0", " ")
    if banner := banner_lines(heading):
        heading += f"\n{banner}"
    clues = Clues.of(file.name, file.folder, options.day_first)
    problem = "" if heading else problem_of(entries[0])
    try:
        identifier = _patient(clues, list(dict.fromkeys(_IDENTIFIER.findall(heading))), options)
    except _Unsure as unsure:
        yield Rejection(file.name, joined(problem, unsure))
        return

    kind = kind_of(file.name.rpartition("//")[2], kind_of(_title(heading)))
    date = clues.date or _labelled_date(_WRITTEN, heading, options)
    # A file's name may hold the patient's, so it is no source: sources are shown where names are masked.
    source = "document" if kind is Kind.NOTE else f"{kind} document"
    person = Person.of([("", identifier)], born=str(_labelled_date(_BORN, heading, options) or ""))
    yield person.row(file.name, (replace(entry, source=source, kind=kind, date=date) for entry in entries))
    if problem:
        yield Rejection(file.name, joined(problem, "The patient's record says that a document could not be read."))


def _patient(clues: Clues, in_text: list[str], options: Options) -> str:
    if options.patient:
        candidates = [options.patient]
    elif options.patient_from == "folder":
        candidates = [clues.folders[-1] if clues.folders else clues.parent]
    elif options.patient_from == "name":
        candidates = [clues.in_name or clues.stem]
    else:
        candidates = clues.candidates
    if any(_rivals(one, other) for one in in_text for other in in_text):
        raise _Unsure("Its heading gives the identifiers of several patients. Give each a file of its own.")
    if confirmed := [each for each in candidates if each.casefold() in map(str.casefold, in_text)]:
        return confirmed[-1]
    if len(candidates) > 1:
        raise _Unsure(joined("Its path holds several words that could be the patient's identifier.", _SAY_WHICH))
    if not any(candidates):
        if not in_text:
            raise _Unsure(
                joined("The file is not a table of patients, and nothing says whose document it is.", _SAY_WHOSE)
            )
        return in_text[0]
    if any(_rivals(candidates[0], other) for other in in_text):
        raise _Unsure("Its heading gives another patient's identifier than the one that it is filed under.")
    # A code in a file's name that its heading does not give is probably the document's own.
    named_only = not (clues.folders or options.patient or options.patient_from)
    return in_text[0] if in_text and named_only else candidates[0]


def _title(heading: str) -> str:
    """The first line that is not a name and its value, if it is short enough for a title."""
    first = next((line for line in heading.split("\n") if line.strip() and ":" not in line.rstrip(": ")), "")
    return first if len(first) <= _TITLE_CHARACTERS and not first.endswith(".") else ""


def _rivals(one: str, other: str) -> bool:
    """Two identifiers of one numbering, and so of two people. A record number and an identity code are not."""
    return one.casefold() != other.casefold() and re.sub(r"\d", "0", one.lower()) == re.sub(r"\d", "0", other.lower())


def _labelled_date(label: re.Pattern[str], heading: str, options: Options) -> dt.date | None:
    if found := label.search(heading):
        with suppress(DateError):
            return parse_timestamp(found[1], options.day_first)[0]
    return None
