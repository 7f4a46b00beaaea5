"""What a file's path says of its patient and its date."""

import datetime as dt
import re
from contextlib import suppress
from dataclasses import dataclass

from patients.importers.dates import DateError, parse_timestamp
from patients.importers.text import words_in

_DATE = re.compile(
    r"(?<![^\W_])(?:(?:19|20)\d\d([-_.]?)[01]\d\1[0-3]\d(?:T\d{4,6})?|[0-3]?\d([-.])[0-3]?\d\2(?:19|20)\d\d)(?![^\W_])"
)
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-_]?[qh]\d|[-_][01]\d)?", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_EXTENSION = re.compile(r"(?:\.[a-z][a-z0-9]{1,4})+$", re.IGNORECASE)
_PATIENT_WORDS = frozenset({"patient", "pat", "pt", "p", "potilas", "case", "subject", "mrn", "id"})
# With a number these count documents or name a test, as in scan003 and HER2.
_OTHER_WORDS = frozenset(
    words_in(
        "note text txt doc file scan img page part copy day week year visit set run test tmp temp data dump out lot "
        "ward unit site dept sivu osa era ver rev v ct mri pet us rtg lab op pad path her ki brca cd"
    )
)


@dataclass(frozen=True)
class Clues:
    """`folders` are those named like a patient, the nearest last, and `in_name` is such a word of the file's name."""

    folders: tuple[str, ...]
    in_name: str
    parent: str
    stem: str
    date: dt.date | None

    @classmethod
    def of(cls, path: str, root: str = "", day_first: bool | None = None) -> "Clues":
        *archives, inside = path.split("//")
        *parents, name = [part for part in inside.split("/") if part not in ("", ".", "..")] or [""]
        stem = _EXTENSION.sub("", name)
        # In 2021/03/04 the month and the day are no patients.
        dated = re.sub(r"(?<![^/])(?:19|20)\d\d(?:/[0-3]\d){1,2}(?![^/])", "", "/".join(parents))
        folders = [found for part in dated.split("/") if (found := _in_folder(part))]
        in_name = _in_words(stem)
        outer = _EXTENSION.sub("", archives[-1].rpartition("/")[2]) if archives else root
        if not folders and (not in_name or _is_count(in_name)) and _is_identifier(outer) and re.search(r"\d{3}", outer):
            folders = [outer]
        dates = (_date(part, day_first) for part in (stem, *reversed(parents)))
        return cls(tuple(folders), in_name, parents[-1] if parents else outer, stem, next(filter(None, dates), None))

    @property
    def candidates(self) -> list[str]:
        """Every word that could be the patient's identifier. More than one leaves the matter open."""
        found = [folder for folder in self.folders if len(folder) > 2 or not folder.isdigit()] or [*self.folders[:1]]
        repeats_folder = any(re.search(rf"(?<![^\W_]){re.escape(each)}(?![^\W_])", self.stem) for each in found)
        if self.in_name and not (found and (repeats_folder or _is_count(self.in_name))):
            found.append(self.in_name)
        return list(dict.fromkeys(found))


def _is_count(word: str) -> bool:
    return word.isdigit() and len(word) <= 4


def _in_folder(name: str) -> str:
    return name if _is_identifier(name) else _in_words(name)


def _in_words(name: str) -> str:
    undated = _DATE.sub("_", re.sub(r"\(\d+\)", "", name))
    words = [word.strip("-") for word in re.split(r"[_ .,]+", undated) if word.strip("-")]
    for before, word in zip(["", *words], words, strict=False):
        if before.lower() in _PATIENT_WORDS and word.isdigit():
            return f"{before}_{word}" if f"{before}_{word}" in name else word
        if not _UUID.fullmatch(word):
            word = re.sub(
                r"(?:-[^\W\d_][a-zäöå]{2,}\d*)+$|^(?!patient|potilas|subject)(?:[^\W\d_][a-zäöå]{4,}-)+", "", word
            )
        # In report_2 and 01_report, the number counts the documents.
        counts = word.isdigit() and (len(word) <= 4 if before else len(word) <= 2 and len(words) > 1)
        if _is_identifier(word) and not counts:
            return word
    return ""


def _is_identifier(word: str) -> bool:
    if _UUID.fullmatch(word):
        return True
    if not re.fullmatch(r"[\w+-]*\d[\w+-]*", word[:200]) or _PERIOD.fullmatch(word) or _DATE.search(word):
        return False
    letters = re.findall(r"[^\W\d_]+", word.lower())
    if letters and letters[0] in _OTHER_WORDS and word[0].isalpha():
        return False
    return all(len(run) <= 4 or run in _PATIENT_WORDS for run in letters)


def _date(name: str, day_first: bool | None) -> dt.date | None:
    if found := _DATE.search(name):
        with suppress(DateError):
            return parse_timestamp(found[0].partition("T")[0].replace("_", "-"), day_first)[0]
    return None
