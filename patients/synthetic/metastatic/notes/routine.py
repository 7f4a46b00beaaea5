"""Visits at which nothing changes. They repeat what other entries state, so they add nothing to the truth."""

import datetime as dt

from patients.synthetic.metastatic.chart import Chart
from patients.synthetic.metastatic.notes import visits
from patients.synthetic.metastatic.story import later

_KINDS = ("clinic", "call", "call", "nurse", "nurse", "physiotherapy", "dietitian", "social_work", "general_practice")


def pad(chart: Chart, notes: int) -> None:
    """Up to that many notes in all. Most fall after the relapse, as in a clinic."""
    story, rng = chart.story, chart.voice.rng
    # An import keeps only one of two equal entries.
    written = {(note.date, note.text) for note in chart.notes}
    while len(chart.notes) < notes:
        since = story.relapsed if rng.random() < 0.7 else later(story.first_day, 14)
        _visit(chart, later(since, rng.randint(1, (story.last_day - since).days - 4)))
        if (entry := (chart.notes[-1].date, chart.notes[-1].text)) in written:
            chart.notes.pop()
        written.add(entry)


def _visit(chart: Chart, day: dt.date) -> None:
    story, rng = chart.story, chart.voice.rng
    kind = rng.choice(_KINDS)
    note = visits.visit(chart, day, 0.7) if kind == "clinic" else chart.note(day, kind)
    note.add(f"routine.{kind}")
    if kind in ("clinic", "nurse", "general_practice"):
        note.add("vitals", systolic=rng.randint(112, 146), diastolic=rng.randint(66, 90), pulse=rng.randint(58, 92))
    if kind in ("clinic", "nurse", "call"):
        held = [fact for line in story.lines for fact in line.held_on(day)]
        taking = [fact for course in story.courses for fact in course.drugs_on(day) if fact not in held]
        if taking:
            haemoglobin, creatinine = rng.randint(120, 142), rng.randint(58, 92)
            if not held and kind != "call":
                note.add("bloods", haemoglobin=haemoglobin, creatinine=creatinine)
            visits.drugs(note, "continues", taking)
    note.add("routine.close")
