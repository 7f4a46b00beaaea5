"""Puts a pathway on the calendar."""

import datetime as dt
from dataclasses import replace
from itertools import pairwise
from random import Random

from patients.synthetic.metastatic.facts import Course, Hold, Line, Pathway, Precision, Regimen, Scan, Story, When
from patients.synthetic.metastatic.pathways import regimens

YEAR = 365
ALLERGIES = ("penicillin", "sulfa", "latex", "codeine")
# Every history ends in one year, so that its drugs were in use when it gives them.
_LAST_YEAR = 2026


def later(day: dt.date, days: float) -> dt.date:
    """On a working day: a weekend gives way to the Monday after."""
    day += dt.timedelta(round(days))
    return day + dt.timedelta(7 - day.weekday() if day.weekday() > 4 else 0)


def draw_story(rng: Random, pathway: Pathway) -> Story:
    chosen = pathway.lines[: rng.randint(2, len(pathway.lines))]
    lengths = [rng.randint(30 * each.months[0], 30 * each.months[1]) for each in chosen]
    last_day = later(dt.date(_LAST_YEAR, 2, 1), rng.randint(0, 200))
    relapsed = later(last_day, -sum(lengths) - 25 * len(chosen) - 28)

    elsewhere = pathway.years[1] >= 7 and rng.random() < 0.4
    # The margins keep the record itself between five and ten years, wherever its last line comes to end.
    shortest = max(YEAR * max(pathway.years[0], 6.7 if elsewhere else 5.3), (last_day - relapsed).days + 2.2 * YEAR)
    diagnosed = later(last_day, -rng.uniform(shortest, max(shortest, YEAR * pathway.years[1] - 110)))

    ending = rng.choice(("ongoing", "ongoing", "held", "held", "switching"))
    if ending == "switching" and len(chosen) == len(pathway.lines):
        ending = "ongoing"
    lines, last_day = _lines(rng, pathway, list(zip(chosen, lengths, strict=True)), later(relapsed, 28), ending)
    early = _early(rng, pathway, diagnosed, relapsed, lines[0].decided)
    story = Story(
        pathway=pathway,
        birth_date=diagnosed - dt.timedelta(round(365.25 * pathway.age) + rng.randint(20, 300)),
        allergy=rng.choice((*ALLERGIES, None)),
        diagnosed=When(diagnosed),
        transferred=None,
        early=early,
        relapsed=relapsed,
        biopsied=later(relapsed, rng.randint(7, 11)),
        lines=lines,
        alongside=_alongside(rng, pathway, lines),
        next_line=pathway.lines[len(chosen)] if ending == "switching" else None,
        last_day=last_day,
    )
    return _begun_elsewhere(rng, story) if elsewhere else story


def _early(
    rng: Random, pathway: Pathway, diagnosed: dt.date, relapsed: dt.date, first_line: dt.date
) -> tuple[Course, ...]:
    courses, day = [], diagnosed
    for step in pathway.steps:
        regimen, day = step.regimen, later(day, rng.randint(24, 38))
        course = Course(regimen, step.intent, When(day), cycles=step.cycles)
        if regimen.form == "continuous":
            course = _endocrine(rng, course, relapsed, first_line)
        elif regimen.form != "operation":
            end = later(day, regimen.cycle_days * max(step.cycles - 1, 1))
            course = replace(course, end=When(end))
            day = course.induction_end or end
        courses.append(course)
    return tuple(courses)


def _endocrine(rng: Random, course: Course, relapsed: dt.date, first_line: dt.date) -> Course:
    """The clinic hears only afterwards that tablets have ended, unless it ends them itself."""
    abandoned = rng.random() < 0.3
    end = later(course.start.date, rng.randint(2 * YEAR, 3 * YEAR) if abandoned else 5 * YEAR)
    if (relapsed - end).days < 120:
        return replace(course, end=When(first_line))
    return replace(course, end=When(end, Precision.MONTH), abandoned=abandoned)


def _begun_elsewhere(rng: Random, story: Story) -> Story:
    finished = max((each.end or each.start).date for each in story.early if each.regimen.form != "continuous")
    transferred = later(finished, rng.randint(50, 80))
    known = rng.choice((Precision.MONTH, Precision.MONTH, Precision.YEAR))

    def blurred(course: Course) -> Course:
        if course.regimen.form == "continuous":
            return replace(course, start=course.start.at_most(known))
        precision = rng.choice((known, known, known, Precision.UNKNOWN))
        return replace(course, start=course.start.at_most(precision), end=course.end and course.end.at_most(precision))

    early = tuple(map(blurred, story.early))
    return replace(story, transferred=transferred, diagnosed=story.diagnosed.at_most(known), early=early)


def _lines(
    rng: Random, pathway: Pathway, chosen: list[tuple[Regimen, int]], day: dt.date, ending: str
) -> tuple[tuple[Line, ...], dt.date]:
    """With the day of the last visit."""
    lines: list[Line] = []
    new_sites = iter(pathway.later_sites)
    held = len(chosen) - 1 if ending == "held" else rng.randrange(len(chosen))
    for index, (regimen, length) in enumerate(chosen):
        recovering = bool(lines) and lines[-1].stopped_for == "toxicity"
        start = later(day, rng.randint(30, 40) if recovering else rng.randint(14, 24))
        end = later(start, length)
        goes_on = index == len(chosen) - 1 and ending != "switching"
        toxic = 0 < index < len(chosen) - 1 and rng.random() < 0.4

        responds = rng.random() < 0.55**index
        scans = [Scan(later(start, rng.randint(72, 82)), "response" if responds else "stable disease")]
        if length > 240:
            scans.append(Scan(later(start, 0.65 * length), "stable disease"))
        if not (goes_on or toxic):
            scans.append(Scan(later(end, -6), "progression", next(new_sites, None) if rng.random() < 0.7 else None))

        hold = None
        if index == held:
            paused = later(end, -12) if ending == "held" else later(start, rng.randint(110, 116))
            hold = Hold(paused, None if ending == "held" else later(paused, 21))
        course = Course(regimen, "palliative", When(start), None if goes_on else When(end))
        lines.append(Line(day, course, tuple(scans), None if goes_on else "toxicity" if toxic else "progression", hold))
        day = end
    return tuple(lines), day


def _alongside(rng: Random, pathway: Pathway, lines: tuple[Line, ...]) -> tuple[Course, ...]:
    def irradiated(regimen: Regimen, day: dt.date) -> Course:
        return Course(regimen, "palliative", When(day), When(later(day, regimen.cycle_days)))

    courses = []
    if pathway.backbone:
        courses.append(Course(pathway.backbone, "supportive", When(lines[0].decided)))
    if "bone" in pathway.sites:
        agent = rng.choice([each for each in (regimens.DENOSUMAB, regimens.ZOLEDRONIC_ACID) if each != pathway.shelved])
        courses.append(Course(agent, "supportive", When(later(lines[0].course.start.date, 28))))
        if rng.random() < 0.6:
            courses.append(irradiated(regimens.BONE_RADIOTHERAPY, later(lines[0].decided, 3)))
    for line, following in pairwise(lines):
        if line.scans[-1].new_site == "brain":
            courses.append(irradiated(regimens.BRAIN_RADIOTHERAPY, later(following.decided, 4)))
    return tuple(courses)
