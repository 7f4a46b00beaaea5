"""Histories in which the test says what the model makes of each sentence."""

import datetime as dt
import math
import re

from patients.records.text import Record, RecordEntry
from qa.catalog.vocabulary import vocabulary
from qa.chart.searching import work_out_now
from qa.engine.requests import Scores
from qa.facts.course import course_of
from qa.inference.checks import Checker
from qa.inference.course import standing
from qa.inference.course.lines import lines_of
from qa.inference.course.merging import events_of
from qa.inference.course.reading import read_entry
from tests.scripted import ScriptedReader

TREATMENT = {
    r"\bmother": "relative",
    "plan|will": "planned",
    "declin": "refused",
    "stop": "stopped",
    "held": "paused",
    "continu": "ongoing",
    "start": "started",
}
FINDING = {r"\bno\b|denies": "absent", r"\?": "suspected", "history": "past", "positive|negative|%": "other"}


def _by_words(verdicts, otherwise):
    def verdict(prompt):
        passage = prompt.split("\n")[0].lower()
        return next((reply for words, reply in verdicts.items() if re.search(words, passage)), otherwise)

    return verdict


def _choice(prompt):
    passage, question, offered = prompt.split("\n")
    offered = offered.removeprefix("Choices: ").split("; ")
    if question.endswith(" started?") and len(offered) == 1 and re.search("stop|held|completed", passage.lower()):
        return "silent"
    if "amplified" in question:
        return "No" if "not amplified" in passage else "Yes"
    if "earlier size" in question:
        return offered[-1]
    if question.endswith(" end?"):
        return offered[-1] if len(offered) > 1 or re.search("stop|held|completed", passage.lower()) else "silent"
    if "status" in question:
        return next((each for each in offered if each.lower() in passage.lower()), "silent")
    if "allergic" in question:
        return next((each for each in offered if re.search("ini?$|^asa$", each)), "silent")
    return "History" if "History" in offered and "history" in passage.lower() else offered[0]


def scripted(reader):
    reader.treatment, reader.finding = _by_words(TREATMENT, "completed"), _by_words(FINDING, "present")
    reader.chooses = _choice
    return reader


class _Wavering(ScriptedReader):
    """Of a treatment that was "perhaps" started, it is not sure."""

    def score_apart(self, reading, choices, pause):
        scored = super().score_apart(reading, choices, pause)
        for at, choice in enumerate(choices):
            if "perhaps" in choice.wordings[0].question and "started" in choice.spellings:
                chances = {"started": 0.55, "planned": 0.45}
                scored[at] = [Scores({each: math.log(chances.get(each, 1e-6)) for each in choice.spellings})]
        return scored


def record_of(*lines):
    """Each is a date or none, a kind if it is no note, and the text, parted by bars."""
    entries = []
    for number, line in enumerate(lines, 1):
        date, *kind, text = line.split("|")
        kind, _, source = (kind[0] if kind else "note").partition(":")
        day = dt.date.fromisoformat(date) if date else None
        entries.append(RecordEntry(number, day, None, kind, (source or kind,), text))
    return Record(tuple(entries))


def events(*lines, judges=True, **verdicts):
    reader = scripted(_Wavering())
    vars(reader).update(verdicts)
    record, checker = record_of(*lines), Checker(reader, lambda: None, {}) if judges else None
    readings = {entry.document_id: read_entry(entry, vocabulary(), checker) for entry in record.entries}
    return events_of(record, readings, vocabulary())


def therapy(*history):
    found = events(*history)
    return standing.current_therapy(found, lines_of(found), history[-1][:10])


def brief(found, kind="treatment"):
    return [(each.name, each.status, each.start, each.end) for each in found if each.kind == kind]


HISTORY = [
    ("2018-03-06", "Pathology", "Left breast core: invasive ductal carcinoma. ER 90%, PR 40%, HER2 1+."),
    ("2018-03-20", "Note", "Allergy: penicillin. Plan neoadjuvant epirubicin 90 mg/m2."),
    ("2018-10-02", "Pathology", "Left mastectomy: residual carcinoma."),
    ("2019-01-15", "Note", "Had epirubicin x4. Tamoxifen started. BRCA2 is pathogenic."),
    ("2022-05-10", "Imaging", "New liver and bone metastases. CA 15-3 88."),
    ("2022-05-24", "Pathology", "Liver core: metastatic carcinoma. ER 60%, PR 0%, HER2 0."),
    ("2022-06-07", "Note", "Stop tamoxifen. Letrozole, ribociclib and denosumab started."),
    ("2023-01-10", "Note", "Partial response. CA 15-3 31. Continues letrozole and ribociclib."),
    ("2024-02-13", "Note", "Progression. CA 15-3 140. Olaparib started today. ECOG 1."),
    ("2024-09-01", "Note", "Olaparib held for G2 pneumonitis."),
]


def work_out(patient):
    work_out_now(patient)
    return course_of(patient)


def row_named(patient, name):
    return patient.events.filter(name=name).latest("number")
