"""How things stand, each as of a date: the current therapy, the disease, and allergies. Silence is never "none"."""

from collections.abc import Sequence
from dataclasses import dataclass

from qa.catalog.partial_dates import is_after
from qa.inference.course.events import ALLERGY, ALONGSIDE, NO_DRUGS, SPREAD, Event, EventKind, Status
from qa.inference.course.lines import SAME_LINE, Line, is_distant, metastases, taken_drugs

# In days before the record's last entry. What was last told longer ago than this may have changed.
RECENT, RECENT_FOR_TABLETS = 120, 400
# Chemotherapy that its partner has been named without for so long may have given way to maintenance.
TWO_CYCLES = 45
_WORSE = ("progression", "recurrence")


@dataclass(frozen=True)
class Standing:
    """With no events, nothing was found."""

    events: list[Event]
    as_of: str
    sure: bool


def current_therapy(events: Sequence[Event], lines: Sequence[Line], last_entry: str) -> Standing:
    going = [drug for line in lines if line.ongoing for drug in line.going]
    since = min((line.place for line in lines if line.ongoing), default=lines[-1].place if lines else "")
    beside = (each for each in taken_drugs(events) if each.group in ALONGSIDE and each.ongoing and each not in going)
    going += [drug for drug in beside if not is_after(since, drug.last_seen)]
    as_of = max((drug.last_seen for drug in going), default="")
    main = [drug for drug in going if drug.group not in ALONGSIDE] or going
    recent = all(not is_after(last_entry, drug.last_seen, _recent(drug)) for drug in going)
    told = all(drug.sure and drug.last_seen and drug.status != Status.PRESCRIBED for drug in going)
    told &= all(drug.confirmed or not drug.may_be_over for drug in going)
    told &= not any(_may_have_given_way(drug, other) for drug in main if not drug.confirmed for other in main)
    told &= not any(_may_be_added_to(line, main, last_entry) for line in lines)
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
    # One that is only recalled may be older than any that has a date.
    latest = max(told, key=lambda each: (bool(each.start), each.by), default=None)
    if latest is None:
        return Standing([], "", False)
    others = [each for each in events if each.kind == EventKind.DISEASE and each is not latest]
    later = (each for each in others if is_after(each.by, latest.last_seen) or not each.by)
    rivals = (each for each in told if each.start == latest.start and (each.name in _WORSE) != (latest.name in _WORSE))
    is_told = latest.confirmed or (latest.sure and bool(latest.start) and not any(rivals))
    return Standing([latest], latest.last_seen, is_told and not any(map(_raises_doubt, later)))


def allergies(events: Sequence[Event]) -> Standing:
    """A later "no known allergies" takes none away."""
    told = [each for each in events if each.group == ALLERGY]
    found = [each for each in told if each.status != Status.ABSENT] or told
    return Standing(found, max((each.last_seen for each in found), default=""), all(each.sure for each in found))


def _recent(drug: Event) -> int:
    return RECENT_FOR_TABLETS if drug.group in ("endocrine", *ALONGSIDE) else RECENT


def _may_have_given_way(drug: Event, other: Event) -> bool:
    """Few notes say that a drug is left off. It takes a fresh word to show that it goes on beside a later one."""
    if drug.group == "chemotherapy" and is_after(other.last_seen, drug.last_seen, TWO_CYCLES):
        return True
    is_beside = is_after(drug.last_going, other.start) if other.start else drug.last_going >= other.first_seen
    return is_after(other.by, drug.by, SAME_LINE) and not is_beside


def _may_be_added_to(line: Line, current: Sequence[Event], last_entry: str) -> bool:
    """A drug of another kind that begins with no stop and no reason, as ribociclib after letrozole, may be added."""
    ended = ("chemotherapy", *ALONGSIDE, *(drug.group for drug in current))
    left = (drug for drug in line.going if not (drug.confirmed or drug.may_be_over or drug.group in ended))
    is_recent = any(not is_after(last_entry, drug.last_seen, _recent(drug)) for drug in left)
    return is_recent and not (line.ongoing or line.reason)


def _may_change(event: Event, as_of: str, begun: str) -> bool:
    """A progression, or a plan for another drug, that is no older than the last word on the therapy."""
    if event.kind == EventKind.TREATMENT:
        is_open = event.status in (Status.PLANNED, Status.UNCLEAR) and event.group not in NO_DRUGS
        return is_open and not is_after(as_of, event.last_seen)
    is_new = not event.by or (is_after(event.by, begun) and not is_after(as_of, event.by))
    return event.status == Status.PRESENT and _raises_doubt(event) and is_new


def _raises_doubt(event: Event) -> bool:
    return event.status != Status.ABSENT and (event.group in ("site", "spread") or event.name in _WORSE)
