"""Says in plain words what a plan computes, with each convention that the question left open."""

from qa.cohorts.generation.composing.parts import (
    AgeNow, Born, Bounds, Combined, Criterion, Event, Group, Not, Plan, Timing, Trait,
)  # fmt: skip
from qa.cohorts.generation.composing.sql import counted_times, window_days
from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.domains import EVENT_TABLES

_SIGNS = {">": "over {}", ">=": "at least {}", "<": "under {}", "<=": "at most {}", "=": "exactly {}"}
_GROUPS = {
    "gender_concept_id": "sex", "race_concept_id": "race", "ethnicity_concept_id": "ethnicity", "age now": "age this year",
    "age": "age at that time", "year": "its year", "month": "its month", "concept": "its concept",
}  # fmt: skip
_UNITS = {1: "days", 7: "weeks", 30: "months of 30 days", 365.25: "years"}


def describe(plan: Plan) -> str:
    patients = "patients" + (f" {' and '.join(map(_who, plan.cohort))}" if plan.cohort else "")
    text = _measure(plan, patients)
    if plan.groups:
        text += ", by " + " and ".join(map(_group, plan.groups))
    if plan.top:
        text += f": the {plan.top} with the most patients"
    return text[0].upper() + text[1:] + "."


def _measure(plan: Plan, patients: str) -> str:
    focus, subject = _event(plan.focus) if plan.focus else "", plan.subject
    among = f", among {patients}" if plan.cohort else ""
    if plan.once_a_patient:
        focus += " (each patient's earliest)"
    if plan.measure in ("percent", "proportion"):
        counted = f"of those {_who(subject)}" if subject else "in each group"
        return f"among {patients if plan.cohort else 'all patients'}, the {plan.measure.replace('percent', 'percentage')} {counted}"
    if plan.measure != "statistics":
        return {
            "patients": f"the number of patients with {focus}{among}" if focus else f"the number of {patients}",
            "records": f"the number of records of {focus}{among}",
            "concepts": f"the number of different concepts in records of {focus}{among}",
            "list": f"the {patients}, listed",
        }[plan.measure]
    unit = _UNITS[plan.days_a_unit]
    if isinstance(subject, Answer):
        quantity = f"of “{subject.title}”"
    elif isinstance(subject, Event) and plan.quantity == "interval":
        quantity = f"time in {unit} from {focus} to the next record of {_event(subject)}, for those who have one"
    elif isinstance(subject, Event):
        zeros = "" if subject in plan.cohort else ", counting those with none"
        quantity = (
            f"number of {'different concepts' if subject.distinct else 'records'} a patient of {_event(subject)}{zeros}"
        )
    else:
        quantity = {"age": f"age at {focus}", "age now": "age this year", "year_of_birth": "year of birth",
                    "days": f"duration in {unit} of {focus}", "value_as_number": f"value of {focus}, in whatever unit",
                    }.get(plan.quantity, f"{plan.quantity.replace('_', ' ')} of {focus}")  # fmt: skip
    return f"the {' and '.join(plan.statistics)} {quantity}{among}"


def _group(group: Group) -> str:
    name = f"“{group.answer.title}”" if group.answer else _GROUPS.get(group.by, group.by.replace("_", " "))
    return name + (f" in bands of {group.width} years" if group.width > 1 else "")


def _who(criterion: Criterion) -> str:
    match criterion:
        case Trait(label=label):
            return f"who are {label}"
        case Born(years):
            return f"whose year of birth is {_bounds(years)}"
        case AgeNow(years):
            return f"whose age this year is {_bounds(years)}"
        case Not(Event() as event):
            return f"without {_event(event)}"
        case Not(part):
            return f"other than those {_who(part)}"
        case Combined(operator, parts):
            return "(" + f" {operator} ".join(map(_who, parts)) + ")"
        case Answer(title=title, values=values, bounds=bounds):
            value = " or ".join(values) or _bounds(bounds)
            return f"whose abstracted “{title}” is {value}" if value else f"who have an abstracted “{title}”"
    return f"with {_event(criterion)}"


def _event(event: Event) -> str:
    noun = EVENT_TABLES[event.table].noun
    names = " or ".join(link.label for link in event.links)
    text = (f"{names} ({noun})" if names else f"any {noun}").replace("any death", "a recorded death")
    parts = [f"a first {text.removeprefix('any ')}" if event.first else text]
    parts += [f"other than {link.label}" for link in event.excluding]
    if period := event.period:
        parts += [f"{word} {day}" for word, day in (("from", period.first), ("up to", period.last)) if day]
    parts += [f"at an age of {_bounds(event.age)}"] if event.age else []
    parts += [f"with a value of {_bounds(event.value)} {event.unit}".strip()] if event.value else []
    parts += [f"that lasts {_bounds(event.days)} days in one record"] if event.days else []
    parts += [_timing(event.timing)] if event.timing else []
    if event.times:
        parts.append(f"in {_bounds(counted_times(event))} {'different concepts' if event.distinct else 'records'}")
    return " ".join(parts)


def _timing(timing: Timing) -> str:
    anchor = _event(timing.anchor)
    if timing.relation in ("during", "overlapping"):
        return f"{timing.relation} {anchor}"
    if timing.relation == "around":
        return (
            f"on the same day as {anchor}"
            if timing.days == (("=", 0),)
            else f"{_bounds(timing.days)} days before or after {anchor}"
        )
    days = _bounds(window_days(timing)) if timing.days else "1 or more"
    return f"{days} days {timing.relation} the start of {anchor}"


def _bounds(bounds: Bounds) -> str:
    if [sign for sign, _ in bounds] == [">=", "<="]:
        low, high = bounds[0][1], bounds[1][1]
        return str(low) if low == high else f"{low} to {high}"
    return " and ".join(_SIGNS[sign].format(number) for sign, number in bounds)
