"""What the notes of early and of advanced disease have in common."""

import datetime as dt

from patients.synthetic.metastatic.burden import performance_status
from patients.synthetic.metastatic.chart import Chart, Note
from patients.synthetic.metastatic.facts import Course, Fact, Regimen, When
from patients.synthetic.metastatic.notes import recap
from patients.synthetic.metastatic.story import later


def visit(chart: Chart, day: dt.date, share_with_history: float = 0.4) -> Note:
    note = chart.note(day, "clinic")
    if chart.voice.chance(share_with_history):
        recap.summary(chart, note)
        if chart.voice.chance(0.5):
            recap.background(chart, note)
        note.paragraph("today")
    return note


def examine(chart: Chart, note: Note) -> None:
    score = performance_status(chart.story, note.date)
    note.add(f"condition.{score}")
    note.add("ecog", [Fact("result", "ECOG", note.date, value=str(score))], score=score)


def side_effect(note: Note, key: str, name: str, since: dt.date | None = None, **slots: object) -> None:
    fact = Fact("toxicity", name, since or note.date)
    note.add(key, [fact], effect=note.voice.say(f"effect.{name}"), **slots)


def drugs(note: Note, key: str, facts: list[Fact], **slots: object) -> None:
    note.add(key, facts, what=note.voice.names(fact.name for fact in facts), **slots)


def not_given(note: Note, key: str, regimen: Regimen, status: str = "planned") -> None:
    note.add(key, regimen.not_given(status), what=note.voice.regimen(regimen))


def first_weeks(chart: Chart, course: Course) -> None:
    """The start has a note of its own, or is told at the first review."""
    voice, regimen = chart.voice, course.regimen
    on_the_day = voice.chance(0.6)
    if on_the_day:
        note = chart.note(course.start.date, "treatment")
        note.add(f"start.{regimen.form}", course.facts, what=voice.dosed(regimen))
        note.add("advice")
        if course.intent != "palliative":
            return
    note = visit(chart, later(course.start.date, 2 * regimen.cycle_days - 1), 0.15)
    if on_the_day:
        note.add("review", course.facts, what=voice.regimen(regimen))
    else:
        note.add("started", course.facts, what=voice.dosed(regimen), start=course.start)
    side_effect(note, "mild", regimen.mild, grade=voice.rng.choice((1, 1, 2)))
    examine(chart, note)
    note.add("carry_on")


def end_of_induction(chart: Chart, course: Course) -> None:
    if day := course.induction_end:
        note = chart.note(day, "treatment")
        ended = [fact for fact in course.facts if fact.name in course.regimen.induction]
        drugs(note, "induction_ends", ended, cycles=course.regimen.induction_cycles)
        drugs(note, "maintenance", course.drugs_on(day))


def radiotherapy(chart: Chart, course: Course, end: When) -> None:
    note, voice = chart.note(end.date, "radiotherapy"), chart.voice
    what, dose = voice.regimen(course.regimen), course.regimen.doses["radiotherapy"]
    note.add("irradiated", course.facts, what=what, dose=dose, start=course.start, end=end)
    if course.intent == "adjuvant" and voice.chance(0.6):
        side_effect(note, "mild", "radiation dermatitis", grade=1)
    else:
        note.add("uneventful")


def shelved_plan(chart: Chart, note: Note, regimen: Regimen) -> None:
    name = next(iter(regimen.doses))
    not_given(note, f"plan.{name}", regimen)
    not_given(chart.note(later(note.date, chart.voice.rng.randint(18, 24)), "call"), f"shelved.{name}", regimen)
