"""How things stand, each as of a date: the current therapy, the disease, and allergies. Silence is never "none"."""

from collections.abc import Sequence
from dataclasses import dataclass

from qa.catalog.partial_dates import is_after
from qa.inference.course.events import ALLERGY, SPREAD, Event, EventKind, Status
from qa.inference.course.lines import ALONGSIDE, NO_DRUGS, Line, is_distant, metastases, taken_drugs

# In days before the record's last entry. What was last told longer ago than this may have changed.
RECENT, RECENT_FOR_TABLETS = 120, 400


@dataclass(frozen=True)
class Standing:
    """With no events, nothing was found."""

    events: list[Event]
    as_of: str
    sure: bool


def current_therapy(events: Sequence[Event], lines: Sequence[Line], last_entry: str) -> Standing:
    going = [drug for line in lines if line.ongoing for drug in line.drugs if drug.ongoing]
    since = min((line.place for line in lines if line.ongoing), default=lines[-1].place if lines else "")
    beside = (each for each in taken_drugs(events) if each.group in ALONGSIDE and each.ongoing and each not in going)
    going += [drug for drug in beside if not is_after(since, drug.last_seen)]
    as_of = max((drug.last_seen for drug in going), default="")
    main = [drug for drug in going if drug.group not in ALONGSIDE] or going
    recent = all(not is_after(last_entry, drug.last_seen, _recent(drug)) for drug in main)
    told = all(drug.sure and drug.last_seen and drug.status != Status.PRESCRIBED for drug in going)
    told &= all(drug.confirmed or not drug.may_be_over for drug in going)
    latest = max((drug.by for drug in main), default="")
    overtaken = any(_may_change(each, as_of, latest) for each in events)
    return Standing(going, as_of, bool(going) and recent and told and not overtaken)


def spread(events: Sequence[Event], last_entry: str) -> Standing:
    """The distant metastases, or else the latest statement that there are none."""
    found = metastases(events)
    denied = [each for each in events if each.name == SPREAD and each.status == Status.ABSENT]
    if found:
        as_of = max(each.last_seen for each in found)
        is_denied_since = any(is_after(each.by, as_of) for each in denied)
        return Standing(found, as_of, any(map(is_distant, found)) and not is_denied_since)
    as_of = max((each.by for each in denied), default="")
    doubts = (each for each in events if each.kind == EventKind.DISEASE and each.status != Status.ABSENT)
    raised = any(_raises_doubt(each) and not is_after(as_of, each.last_seen) for each in doubts)
    recent = bool(as_of) and not is_after(last_entry, as_of, RECENT_FOR_TABLETS)
    return Standing(denied, as_of, recent and not raised and all(each.sure for each in denied))


def disease_status(events: Sequence[Event]) -> Standing:
    """The latest word on it: progression, response and the like."""
    told = [each for each in events if each.group == "status" and each.status == Status.PRESENT]
    latest = max(told, key=lambda each: each.by, default=None)
    if latest is None:
        return Standing([], "", False)
    later = (each for each in events if each.kind == EventKind.DISEASE and is_after(each.by, latest.last_seen))
    return Standing([latest], latest.last_seen, latest.sure and not any(map(_raises_doubt, later)))


def allergies(events: Sequence[Event]) -> Standing:
    """A later "no known allergies" takes none away."""
    told = [each for each in events if each.group == ALLERGY]
    found = [each for each in told if each.status != Status.ABSENT] or told
    return Standing(found, max((each.last_seen for each in found), default=""), all(each.sure for each in found))


def _recent(drug: Event) -> int:
    return RECENT_FOR_TABLETS if drug.group in ("endocrine", *ALONGSIDE) else RECENT


def _may_change(event: Event, as_of: str, begun: str) -> bool:
    """A progression, or a plan for another drug, that is no older than the last word on the therapy."""
    if event.kind == EventKind.TREATMENT:
        is_open = event.status in (Status.PLANNED, Status.UNCLEAR) and event.group not in NO_DRUGS
        return is_open and not is_after(as_of, event.last_seen)
    is_new = is_after(event.by, begun) and not is_after(as_of, event.by)
    return event.status == Status.PRESENT and _raises_doubt(event) and is_new


def _raises_doubt(event: Event) -> bool:
    return event.status != Status.ABSENT and (event.group in ("site", "spread") or event.name in _WORSE)


_WORSE = ("progression", "recurrence")
