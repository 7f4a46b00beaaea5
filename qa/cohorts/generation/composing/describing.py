"""Says in plain words what a plan computes, with each convention that the question left open."""

from qa.cohorts.generation.composing.parts import (
    OVER_TIME,
    SHARES,
    AgeNow,
    Born,
    Bounds,
    Combined,
    Criterion,
    Event,
    Group,
    Not,
    Period,
    Plan,
    Timing,
    Trait,
)
from qa.cohorts.generation.composing.predicates import counted_times, window_days
from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.domains import ABSTRACTED_EVENTS, EVENT_TABLES

_SIGNS = {">": "over {}", ">=": "at least {}", "<": "under {}", "<=": "at most {}", "=": "exactly {}"}
_GROUPS = {
    "gender_concept_id": "sex", "race_concept_id": "race", "ethnicity_concept_id": "ethnicity",
    "age now": "age this year", "age": "age at that time", "year": "its year", "month": "its month",
    "code": "concept, with its id", "days": "the days from its start to its end",
    "followed": "the whole years of observation after it, if it lies in an observation period",
}  # fmt: skip
_OF_YEARS = {"year": "calendar year", "age": "age in each year"}
_RELATIONS = {
    "during": "during",
    "holding": "that takes in",
    "overlapping": "that overlaps",
    "same year": "in the same year as",
}
_COUNTED = {"": "records", "concept": "different concepts", "start": "different days"}
_UNITS = {1: "days", 7: "weeks", 30: "months of 30 days", 365.25: "years"}


def describe(plan: Plan) -> str:
    text = _measure(plan)
    if plan.groups:
        text += ", by " + " and ".join(_group(group, plan) for group in plan.groups)
    if plan.top:
        text += f", keeping the top {plan.top}"
    if plan.change:
        text += ", with the change from the year before"
    notes = _following(plan) if plan.measure in OVER_TIME and plan.measure != "sequences" else []
    timings = [each.timing for each in plan.criteria() if isinstance(each, Event) and each.timing]
    if plan.focus and plan.once_a_patient and any(each.anchor is plan.focus for each in timings):
        notes.append("What is timed by the index event is timed by that earliest record")
    notes += [
        "Only patients whose course has been worked out count, and a month or a year starts on its first day"
    ] * plan.uses_course
    return ". ".join([text[0].upper() + text[1:], *notes]) + "."


def _following(plan: Plan) -> list[str]:
    study, outcomes = plan.study, [each for each in plan.outcomes if isinstance(each, Event)]
    start = "that index event" if plan.focus else "the start of their observation"
    start = f"day {study.risk_from} after {start}" if study.risk_from else start
    if study.follow_up == "observation":
        end = " or the end of their observation"
    else:
        end = (", or else" if any(each.table == "Death" for each in outcomes) else " or") + " their record's last entry"
    limits = [f"at most to day {study.risk_until} after the index"] * (study.risk_until is not None)
    limits += [f"once observed for {study.washout} days"] * bool(study.washout)
    for limit in _period(study.period):
        limits.append(f"for index events {limit}" if plan.measure == "survival" and "from" in limit else limit)
    notes = [", ".join([f"Patients are followed from {start} until death{end}", *limits])]
    if study.follow_up == "record":
        notes.append("A patient whose record has entries that were not read is left out")
    elif plan.focus:
        notes.append("The index event must lie in an observation period")
    period = study.period
    is_dated = (
        plan.measure != "prevalence" or (period and period.last) or (not study.cumulative and (period or plan.focus))
    )
    if is_dated and any(each.table in ABSTRACTED_EVENTS for each in outcomes):
        notes.append("A patient whose outcome has no date is left out")
    if plan.measure == "prevalence":
        when = "at any time up to the period's end" if study.cumulative else "in the period"
        return [*notes, f"Of those followed on any day of a period, a case has the outcome recorded {when}"]
    if plan.focus and not study.risk_from and all(each.is_same_as(plan.focus) for each in outcomes):
        notes.append("The next record after the index counts")
    else:
        earlier = "are left out" if study.first_ever else "stay, and their next one counts"
        notes.append(f"Those who had the outcome before the first day {earlier}")
    if plan.measure == "survival":
        steps = (
            f"a life table in steps of {study.step} month{'s' * (study.step > 1)}"
            if study.step
            else "Kaplan and Meier's, by the day"
        )
        notes.append(f"The estimate is {steps}, for up to {study.horizon} years")
    return notes


def _period(period: Period | None) -> list[str]:
    return [f"{word} {day}" for word, day in (("from", period.first), ("up to", period.last)) if day] if period else []


def _measure(plan: Plan) -> str:
    patients = f"patients who {' and '.join(map(_who, plan.cohort))}" if plan.cohort else "patients"
    among = f", among {patients}" if plan.cohort else ""
    focus = (
        _event(plan.focus) + (", taking each patient's earliest" * (plan.once_a_patient and not plan.focus.first))
        if plan.focus
        else ""
    )
    if plan.measure in SHARES:
        counted = f"who {_who(plan.subject)}" if plan.subject else "in each group"
        share = SHARES[plan.measure] if plan.per == 100 else f"number in {plan.per:,}"
        whose = f"patients who have {focus}{among}" if focus else patients
        return f"of all {whose}, the {share} {counted}"
    if plan.measure in OVER_TIME:
        outcome = " or ".join(_event(each) for each in plan.outcomes if isinstance(each, Event))
        after = f", after {focus}" if focus else ""
        return {
            "incidence": f"the incidence of {outcome} in {plan.per:,} person-years{after}",
            "prevalence": f"the prevalence of {outcome} in {plan.per:,} patients{after}",
            "survival": f"the time from {focus}, to {outcome}",
            "sequences": f"the number of patients by the first {plan.study.depth} steps in the order of records "
            f"that are {focus}{'' if plan.focus and plan.focus.table == 'Line' else ', each at its first start'}",
        }[plan.measure] + among
    if plan.measure == "statistics":
        return f"the {' and '.join(plan.statistics)} {_quantity(plan, focus)}{among}"
    return {
        "patients": f"the number of patients who have {focus}{among}" if focus else f"the number of {patients}",
        "records": f"the number of records that are {focus}{among}",
        "concepts": f"the number of different concepts among records that are {focus}{among}",
        "list": f"the {patients}, listed",
    }[plan.measure]


def _quantity(plan: Plan, focus: str) -> str:
    subject, unit = plan.subject, _UNITS[plan.days_a_unit]
    if isinstance(subject, Answer):
        return f"of the abstracted “{subject.title}”"
    if isinstance(subject, Event) and plan.quantity == "interval":
        return f"time in {unit} from {focus}, to the nearest later date of {_event(subject)}, for those who have one"
    if isinstance(subject, Event):
        zeros = "" if subject in plan.cohort else ", counting those with none"
        return (
            f"number of {_COUNTED[subject.distinct]} for each patient, over records that are {_event(subject)}{zeros}"
        )
    return {
        "age": f"age at {focus}",
        "age now": "age this year",
        "year_of_birth": "year of birth",
        "gap": f"time in {unit} from the {plan.gap_from} of {focus} to the next",
        "days": f"duration in {unit} of {focus}",
        "value_as_number": f"value of {focus}, in whatever unit it is recorded",
    }.get(plan.quantity, f"{plan.quantity.replace('_', ' ')} of {focus}")


def _group(group: Group, plan: Plan) -> str:
    names = _GROUPS | (_OF_YEARS if plan.measure in ("incidence", "prevalence") else {})
    name = f"the abstracted “{group.answer.title}”" if group.answer else names.get(group.by, group.by.replace("_", " "))
    if group.bands:
        return f"{name} ({', '.join(map(_bounds, group.bands))})"
    return name + (f" in bands of {group.width} years" if group.width > 1 else "")


def _who(criterion: Criterion) -> str:
    """Goes on from "patients who"."""
    match criterion:
        case Trait(label=label):
            return f"are {label}"
        case Not(Trait(label=label)):
            return f"are not {label}"
        case Born(years):
            return f"have a year of birth of {_bounds(years)}"
        case AgeNow(years):
            return f"are aged {_bounds(years)} this year"
        case Not(Event() as event):
            return f"do not have {_event(event)}"
        case Not(part):
            return f"are not among those who {_who(part)}"
        case Combined(operator, parts):
            return "(" + f" {operator} ".join(map(_who, parts)) + ")"
        case Answer(title=title, values=values, bounds=bounds):
            value = " or ".join(values) or (bounds and f"{_bounds(bounds)} {criterion.unit}".strip())
            return f"have an abstracted “{title}”" + (f" of {value}" if value else "")
    return f"have {_event(criterion)}"


def _event(event: Event) -> str:
    noun = EVENT_TABLES[event.table].noun
    names = " or ".join([*(link.label + " itself" * (not link.descendants) for link in event.links), *event.names])
    text = (
        f"{noun} {'to' if event.table == 'Drug' else 'of'} {names}"
        if names and event.table != "Visit"
        else names or noun
    )
    figure = "number" if event.table == "Line" else "value"
    article = "their first" if event.first else "an" if text[0].lower() in "aeiou" else "a"
    parts = [f"{article} {text}", *(f"other than {link.label}" for link in event.excluding)]
    parts += _period(event.period)
    parts += [f"at an age of {_bounds(event.age)}"] if event.age else []
    parts += [f"at an age of {' or '.join(map(_bounds, event.any_age))}"] if event.any_age else []
    parts += [f"with a {figure} of {_bounds(event.value)} {event.unit}".strip()] if event.value else []
    parts += [f"that lasts {_bounds(event.days)} days in one record"] if event.days else []
    parts += [_timing(event, event.timing)] if event.timing else []
    parts += [f"({_bounds(counted_times(event))} {_COUNTED[event.distinct]})"] if event.times else []
    return " ".join(parts)


def _timing(event: Event, timing: Timing) -> str:
    anchor = " and ".join(map(_event, (timing.anchor, *timing.others)))
    if event.table == "Period":
        return f"that reaches {_bounds(timing.days)} days {timing.relation} {anchor}"
    if timing.relation in _RELATIONS:
        return f"{_RELATIONS[timing.relation]} {anchor}"
    if timing.days == (("=", 0),):
        return f"on the same day as {anchor}"
    if timing.others:
        return f"with {anchor}, all {_bounds(timing.days)} days from each other"
    if timing.relation == "around":
        return f"{_bounds(timing.days)} days before or after {anchor}"
    return f"{_bounds(window_days(timing)) if timing.days else '1 or more'} days {timing.relation} {anchor}"


def _bounds(bounds: Bounds) -> str:
    if [sign for sign, _ in bounds] == [">=", "<="]:
        low, high = bounds[0][1], bounds[1][1]
        return str(low) if low == high else f"{low} to {high}"
    return " and ".join(_SIGNS[sign].format(number) for sign, number in bounds)
