"""The history that is copied forward. A sentence is worded once, and pasted from then on."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import replace

from patients.synthetic.metastatic.chart import Chart, Note, Statement, state
from patients.synthetic.metastatic.facts import Course, Fact, Precision, When


def summary(chart: Chart, note: Note) -> None:
    note.paragraph("history")
    note.paste(statement for _, statement in sorted(_past(chart, note.date), key=lambda each: each[0]))


def background(chart: Chart, note: Note) -> None:
    allergy = chart.story.allergy
    facts = [Fact("toxicity", f"allergy: {allergy}")] if allergy else []
    note.paragraph("background")
    note.lines[-1] += [
        _copy(chart, "conditions", "conditions"),
        _copy(chart, "family", f"family.{chart.story.pathway.organ}"),
        _copy(chart, "allergy", f"allergy.{allergy or 'none'}", facts),
    ]
    note.paragraph()


def cancer(chart: Chart) -> str:
    return chart.voice.say(f"cancer.{chart.story.pathway.organ}", **side(chart))


def side(chart: Chart) -> dict[str, str]:
    """The slots of the side, as Finnish needs it in two cases."""
    pathway, say = chart.story.pathway, chart.voice.say
    return {"side": say(pathway.side), "of": say(f"of.{pathway.side}"), "bowel": say(f"bowel.{pathway.side}")}


def _past(chart: Chart, day: dt.date) -> Iterator[tuple[dt.date, Statement]]:
    story, voice = chart.story, chart.voice
    diagnosed = story.diagnosed.at_most(Precision.MONTH)
    yield diagnosed.date, _copy(chart, "dx", "past.diagnosis", [story.diagnosis], cancer=cancer(chart), start=diagnosed)
    if found := story.pathway.receptors:
        facts = found.facts(diagnosed.date)
        yield diagnosed.date, _copy(chart, found, "past.receptors", facts, start=diagnosed, **found.slots)
    for course in story.courses:
        if course.start.date < day:
            yield course.start.date, _course(chart, course, day)
    if story.relapsed < day:
        sites, start = voice.metastases(story.pathway.sites), When(story.relapsed, Precision.MONTH)
        yield start.date, _copy(chart, "relapse", "past.relapse", story.relapse, sites=sites, start=start)
    for scan in (line.scans[-1] for line in story.lines):
        if scan.outcome == "progression" and scan.date < day:
            key = "past.new_site" if scan.new_site else "past.progression"
            sites, start = voice.metastases([scan.new_site]) if scan.new_site else "", When(scan.date, Precision.MONTH)
            yield scan.date, _copy(chart, scan, key, scan.facts, sites=sites, start=start)


def _course(chart: Chart, course: Course, day: dt.date) -> Statement:
    start = course.start.at_most(Precision.MONTH)
    end = course.end.at_most(Precision.MONTH) if course.end and course.end.date < day else None
    if not start.precision:
        key = "past.undated"
    elif course.regimen.form == "operation":
        key = "past.once"
    elif end:
        key = "past.within" if end.iso == start.iso else "past.ended"
    else:
        key = "past.begun"
    what = chart.voice.regimen(course.regimen)
    if course.cycles and end and not course.regimen.induction:
        what += f" x{course.cycles}"
    if course.regimen.form != "radiotherapy" and course.intent in ("neoadjuvant", "adjuvant"):
        what = chart.voice.say(course.intent, what=what)
    return _copy(chart, (course, key), key, course.facts, what=what, start=start, end=end)


def _copy(chart: Chart, subject: object, key: str, facts: Iterable[Fact] = (), **slots: object) -> Statement:
    if subject not in chart.copied:
        statement = replace(state(chart.voice, key, facts, **slots), pasted=True)
        if key == "past.within" and isinstance(end := slots["end"], When):
            # "In March 2021" dates both ends.
            statement = replace(statement, dates=(*statement.dates, end))
        chart.copied[subject] = statement
    return chart.copied[subject]
