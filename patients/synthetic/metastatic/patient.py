"""A patient with a long history, and which cancer and language each position in a set gets."""

import datetime as dt
from dataclasses import dataclass
from itertools import count as counting
from random import Random
from typing import NamedTuple

from patients.synthetic.metastatic.chart import Event
from patients.synthetic.metastatic.facts import Story
from patients.synthetic.metastatic.notes import write_chart
from patients.synthetic.metastatic.pathways import PATHWAYS
from patients.synthetic.metastatic.story import draw_story
from patients.synthetic.metastatic.voice import Voice
from patients.synthetic.patient import LANGUAGES

# Of odd length, so that each cancer comes in both languages. The commonest comes twice.
_CYCLE = (*PATHWAYS, "breast_luminal")


class Row(NamedTuple):
    """A row of the CSV file: a note has a type and a text, and a laboratory result has the rest."""

    patient_id: str
    name: str
    birth_date: dt.date
    synthetic: str
    date: dt.date
    type: str = ""
    text: str = ""
    analyte: str = ""
    value: str = ""
    unit: str = ""
    reference: str = ""
    flag: str = ""


@dataclass(frozen=True)
class MetastaticPatient:
    identifier: str
    language: str
    cancer: str
    rows: tuple[Row, ...]
    events: tuple[Event, ...]
    current_therapy: tuple[str, ...]
    story: Story


def generate(count: int, seed: int = 0, language: str | None = None, notes: int = 0) -> list[MetastaticPatient]:
    """The first `count` patients of a seed. Routine visits bring a history that has fewer up to `notes` notes."""
    if count < 0:
        raise ValueError(f"The number of patients cannot be negative: {count}.")
    patients = []
    for index in range(count):
        own, cancer = language or LANGUAGES[index % 2], _CYCLE[index % len(_CYCLE)]
        identifier = f"SYN-M{seed}-{own.upper()}-{index + 1:03}"
        patients.append(_patient(identifier, own, cancer, _story(identifier, cancer), notes))
    return patients


def demo_rows(language: str = "en") -> tuple[Row, ...]:
    """One breast cancer with much to show: BRCA2, a lost receptor, new liver metastases, and a line on hold."""
    story = next(filter(_has_much_to_show, (_story(f"demo {n}", "breast_luminal") for n in counting())))
    return _patient(f"SYN-M-DEMO-{language.upper()}", language, "breast_luminal", story, 0).rows


def _has_much_to_show(story: Story) -> bool:
    pathway, last = story.pathway, story.lines[-1]
    return bool(
        pathway.genes["BRCA2"]
        and pathway.receptors_at_relapse
        and not pathway.receptors_at_relapse.pr
        and any(line.scans[-1].new_site == "liver" for line in story.lines)
        and len(story.lines) > 2
        and last.held_on(story.last_day)
        and story.allergy
        and not story.transferred
    )


def _story(seed: str, cancer: str) -> Story:
    rng = Random(f"{seed} facts")
    return draw_story(rng, PATHWAYS[cancer](rng))


def _patient(identifier: str, language: str, cancer: str, story: Story, notes: int) -> MetastaticPatient:
    if language not in LANGUAGES:
        raise ValueError(f"Unknown language {language!r}: choose {' or '.join(LANGUAGES)}.")
    rng = Random(f"{identifier} text")
    voice = Voice(language, rng)
    who = (identifier, f"{voice.say(f'name.{story.pathway.sex}')} {voice.say('surname')}", story.birth_date, "yes")
    chart = write_chart(story, language, rng, notes)
    rows = [Row(*who, r.date, "", "", r.analyte, r.value, r.unit, r.reference, r.flag) for r in chart.results]
    rows += [Row(*who, note.date, note.type, note.text) for note in chart.notes]
    return MetastaticPatient(
        identifier=identifier,
        language=language,
        cancer=cancer,
        rows=tuple(sorted(rows, key=lambda row: row.date)),
        events=tuple(chart.events()),
        current_therapy=tuple(sorted(f.name for course in story.courses for f in course.drugs_on(story.last_day))),
        story=story,
    )
