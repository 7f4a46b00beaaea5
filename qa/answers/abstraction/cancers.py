"""What a record's pathology reports state in so many words: how many cancers, and where the reports differ."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from patients.importers.rows import Kind
from patients.records.text import Record, RecordEntry
from qa.answers.scope import Scope
from qa.catalog.mentions import asserts, options_stated
from qa.catalog.questions import Question
from qa.catalog.sides import SIDES, breasts_named, only_breast
from qa.inference.passages import Passage, sentence_spans

# Biopsy, neoadjuvant therapy, surgery and a re-excision all fall well within this of each other.
NEW_CANCER_AFTER = dt.timedelta(days=548)
# The imaging and visits that lead to a biopsy belong to the cancer that it finds.
WORK_UP = dt.timedelta(days=90)
# What a request tells the pathologist, which is no finding of that report.
_EARLIER = re.compile(
    r"\b(history|previous|prior|known|status post|s/p|clinical (information|details|data|diagnosis)|indication"
    r"|rule out|suspected|mother|sister|aiem|aikaisem|esitie|kliiniset tiedot|lähetetie|anamnee|epäily|äidil|sisar)",
    re.I,
)
_NO_NEW_TUMOUR = re.compile(r"metasta|etäpesäk|\b(free (of|from)|uninvolved|no involvement)", re.I)
# Staged as a benign finding, whatever its name.
_LCIS = re.compile(r"\b(lobular carcinoma|lobulaari\w+ karsinooma)\W+in\W*situ", re.I)
_OTHER_ORGAN = re.compile(
    r"\b(liver|lung|pleura|bone\b|brain|colon|rectum|stomach|endometri|uterus|cervix|ovar|thyroid|kidney|bladder"
    r"|basal cell|maksa|keuhko|luust|aivo|paksusuol|peräsuol|koh[dt]u|munasarj|kilpirauha|munuai|tyvisolu)",
    re.I,
)
_OTHER_MEASURE = re.compile(r"margin|node|metasta|imusolmu|etäpesäk|reuna", re.I)


@dataclass
class _Episode:
    first: dt.date | None
    last: dt.date | None
    sides: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Statement:
    value: str
    passage: Passage


def cancers_in(record: Record, cancer: str, *, both_sides: bool = False) -> list[Scope]:
    """A scope for each cancer, the earliest first. With one cancer or none, the whole record's."""
    episodes = _episodes(record, cancer) or [_Episode(None, None)]
    if both_sides and len({side for episode in episodes for side in episode.sides}) < len(SIDES):
        for episode in episodes:
            episode.sides = set(SIDES)
    sided = len({side for episode in episodes for side in episode.sides}) > 1
    starts = [None, *(episode.first and episode.first - WORK_UP for episode in episodes[1:]), None]
    return [
        Scope(since, following and following - dt.timedelta(days=1), side)
        for episode, since, following in zip(episodes, starts, starts[1:], strict=False)
        for side in (sorted(episode.sides) if sided else [""])
    ]


def differing_statements(question: Question, record: Record, scope: Scope) -> list[Statement]:
    """The first statement of each value, where reports give more than one. Otherwise none."""
    first: dict[str, Statement] = {}
    for entry in _reports(scope.of(record)):
        own = {
            statement.value: statement
            for passage in reversed(_sentences_on(entry, scope))
            if not (question.unit == "mm" and _OTHER_MEASURE.search(passage.text))
            for statement in (Statement(value, passage) for value in _stated(question, passage.text))
        }
        # A report with several values is about several foci or specimens, and contradicts none.
        if len(own) == 1:
            first = own | first
    if question.type == "code":  # T1 and T1c agree
        first = {value: each for value, each in first.items() if not any(_refines(other, value) for other in first)}
    found = sorted(first.values(), key=lambda each: each.passage.entry.date or dt.date.min)
    return found if len(found) > 1 else []


def _stated(question: Question, sentence: str) -> list[str]:
    """Reports give a lost receptor as "negative" more often than as 0 %."""
    if values := options_stated(question, sentence):
        return values
    negative = rf"(?:{question.cues})((?!positi)[^.;,%\d]){{0,30}}negati"
    return ["0"] if question.unit == "%" and "0" in question.mentions and re.search(negative, sentence, re.I) else []


def _refines(code: str, other: str) -> bool:
    return code != other and code.startswith(other)


def _episodes(record: Record, cancer: str) -> list[_Episode]:
    episodes: list[_Episode] = []
    for entry in _reports(record) if cancer else ():
        if not (sides := _sides_with_cancer(entry, cancer)):
            continue
        last = episodes[-1].last if episodes else None
        if not episodes or (entry.date and last and entry.date - last > NEW_CANCER_AFTER):
            episodes.append(_Episode(entry.date, entry.date))
        episodes[-1].last = entry.date
        episodes[-1].sides |= sides
    return episodes


def _sides_with_cancer(entry: RecordEntry, cancer: str) -> set[str]:
    """A report that names no breast, such as a liver biopsy's, is of no new cancer."""
    return {side for passage, side in _by_side(entry) if side and _finds(cancer, passage.text)}


def _finds(cancer: str, sentence: str) -> bool:
    """What follows "previous" or "metastatic" is no new tumour, but "carcinoma at the previous biopsy site" is."""
    marks = (pattern.search(sentence) for pattern in (_EARLIER, _NO_NEW_TUMOUR))
    end = min((mark.start() for mark in marks if mark), default=len(sentence))
    return asserts(cancer, _LCIS.sub("", sentence[:end]))


def _by_side(entry: RecordEntry) -> list[tuple[Passage, str]]:
    """Each sentence is about the breast that was last named, until another organ is."""
    side, found = only_breast(entry.text), []
    for span in sentence_spans(entry.text):
        passage = Passage(entry, *span)
        if named := breasts_named(passage.text):
            side = named[0] if len(named) == 1 else ""
        if _OTHER_ORGAN.search(passage.text) and not _EARLIER.search(passage.text):
            side = ""
        found.append((passage, side))
    return found


def _sentences_on(entry: RecordEntry, scope: Scope) -> list[Passage]:
    return [passage for passage, side in _by_side(entry) if not scope.side or side == scope.side]


def _reports(record: Record) -> Sequence[RecordEntry]:
    return [entry for entry in record.entries if entry.kind == Kind.PATHOLOGY and not entry.unread]
