"""The entries from the diagnosis to the end of follow-up."""

import datetime as dt

from patients.synthetic.metastatic.chart import Chart
from patients.synthetic.metastatic.facts import Course, Fact, When
from patients.synthetic.metastatic.notes import recap, visits
from patients.synthetic.metastatic.story import YEAR, later

_MOST_FOLLOW_UPS = 5


def write(chart: Chart) -> None:
    story = chart.story
    if story.transferred:
        _transfer(chart, story.transferred)
    else:
        _diagnosis(chart)
        for course in story.early:
            _treatment(chart, course)
    for course in story.early:
        if course.regimen.form == "continuous" and course.end and course.end.date < story.relapsed:
            _end_of_tablets(chart, course, course.end)
    _follow_up(chart)


def _transfer(chart: Chart, day: dt.date) -> None:
    note = chart.note(day, "clinic")
    note.add("transfer")
    recap.summary(chart, note)
    recap.background(chart, note)
    visits.examine(chart, note)
    note.add("follow_up.plan")


def _diagnosis(chart: Chart) -> None:
    story, pathway = chart.story, chart.story.pathway
    report = chart.note(story.diagnosed.date, "pathology")
    report.add(f"biopsy.{pathway.organ}", [story.diagnosis], **recap.side(chart))
    if found := pathway.receptors:
        report.add("receptors", found.facts(report.date), **found.slots)

    note = chart.note(later(report.date, 12), "clinic")
    note.add("referred", age=pathway.age, person=chart.voice.say(pathway.sex))
    note.add(f"presentation.{pathway.organ}", (), **recap.side(chart))
    note.add("diagnosed", [story.diagnosis], cancer=recap.cancer(chart), start=story.diagnosed)
    note.add("staging_clear")
    recap.background(chart, note)
    visits.examine(chart, note)
    note.paragraph("plan")
    first = story.early[0]
    key = "plan.operation" if first.regimen.form == "operation" else "plan.neoadjuvant"
    note.add(key, what=chart.voice.regimen(first.regimen))


def _treatment(chart: Chart, course: Course) -> None:
    voice, regimen = chart.voice, course.regimen
    if not course.end:
        _operation(chart, course)
    elif regimen.form == "radiotherapy":
        visits.radiotherapy(chart, course, course.end)
    elif regimen.form == "continuous":
        note = visits.visit(chart, course.start.date)
        note.add("start.endocrine", course.facts, what=voice.dosed(regimen))
        note.add("follow_up.plan")
    else:
        visits.first_weeks(chart, course)
        visits.end_of_induction(chart, course)
        note = chart.note(later(course.end.date, voice.rng.randint(7, 18)), "clinic")
        last = [fact for fact in course.facts if fact.name not in regimen.induction]
        what = voice.names(fact.name for fact in last) if regimen.induction else voice.regimen(regimen)
        note.add("completed", last, what=voice.say(course.intent, what=what), cycles=course.cycles, end=course.end)
        note.add("recovering")


def _operation(chart: Chart, course: Course) -> None:
    pathway = chart.story.pathway
    note = chart.note(course.start.date, "operation")
    note.add("operated", course.facts, what=chart.voice.regimen(course.regimen), cancer=recap.cancer(chart))
    note.add("after_operation")

    positive, removed = pathway.nodes
    prefix = "yp" if chart.story.early[0].intent == "neoadjuvant" else "p"
    stage = f"{prefix}T{1 if pathway.size <= 20 else 2} N{1 if positive <= 3 else 2}a"
    report = chart.note(later(note.date, 10), "pathology")
    if prefix == "yp":
        report.add("residual")
    report.add(f"resection.{pathway.organ}", size=pathway.size, positive=positive, removed=removed, stage=stage)

    if pathway.shelved and pathway.shelved.form != "operation":
        note = visits.visit(chart, later(note.date, 18), 0)
        note.add("recovering")
        visits.shelved_plan(chart, note, pathway.shelved)


def _end_of_tablets(chart: Chart, course: Course, end: When) -> None:
    note = visits.visit(chart, later(end.date, chart.voice.rng.randint(40, 80)), 0)
    key = "abandoned" if course.abandoned else "five_years"
    note.add(key, course.facts, what=chart.voice.regimen(course.regimen), end=end)
    if course.abandoned:
        # It began at some time before the visit, which nobody recalls.
        effect = course.regimen.mild
        note.add("because_of", [Fact("toxicity", effect)], effect=chart.voice.say(f"effect.{effect}"))
    note.add("follow_up.plan")


def _follow_up(chart: Chart) -> None:
    story = chart.story
    treated = max((each.end or each.start).date for each in story.early if each.regimen.form != "continuous")
    days = range(YEAR // 2, (story.relapsed - treated).days - YEAR // 2, YEAR)
    for offset in sorted(chart.voice.rng.sample(days, min(len(days), _MOST_FOLLOW_UPS))):
        note = visits.visit(chart, later(treated, offset + chart.voice.rng.randint(-20, 20)))
        note.add(f"follow_up.{story.pathway.organ}")
        note.add("no_disease", [Fact("disease", "no evidence of disease", note.date)])
        if taking := [fact for course in story.early for fact in course.drugs_on(note.date)]:
            visits.drugs(note, "continues", taking)
        note.add("follow_up.plan")
