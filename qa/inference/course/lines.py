"""Lines of therapy, derived by rule from dated drugs, operations, metastases and progressions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from qa.catalog.partial_dates import YEAR, is_after, is_near
from qa.inference.course.events import ALONGSIDE, NO_DRUGS, NODES, SPREAD, TAKEN, Event, EventKind, Status

# In days. Drugs that start within the first are one regimen.
SAME_LINE = 28
AROUND_OPERATION = 365
# A progression or a side effect this long before a stop is taken for its reason.
BEFORE_STOP = 92
PALLIATIVE = "palliative"


class Gap(StrEnum):
    """What a line's inputs lack."""

    START = "start"
    END = "end"
    INTENT = "intent"
    REASON = "reason"
    # A line with no date may have come before it, and so changed its number.
    ORDER = "order"
    UNSURE = "unsure"


@dataclass
class Line:
    drugs: list[Event]
    intent: str = ""
    # Only lines for metastatic disease are numbered.
    number: int = 0
    end: str = ""
    # The next line's start stands in for an end that is not stated.
    end_inferred: bool = False
    ongoing: bool = False
    # Its drugs that are not known to be over.
    going: list[Event] = field(default_factory=list)
    # The progression or the side effect.
    reason: Event | None = None
    inputs: list[Event] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    @property
    def start(self) -> str:
        return min((drug.start for drug in self.drugs if drug.start), default="")

    @property
    def held(self) -> bool:
        return self.ongoing and any(drug.status == Status.HELD for drug in self.going)

    @property
    def place(self) -> str:
        return min(map(_place, self.drugs))


def lines_of(events: Sequence[Event]) -> list[Line]:
    drugs = sorted(taken_drugs(events), key=_place)
    lines = _grouped([each for each in drugs if each.group not in ALONGSIDE])
    for drug in (each for each in drugs if each.group in ALONGSIDE):
        if beside := next((line for line in lines if _belongs(drug, line)), None):
            beside.drugs.append(drug)
        elif drug.group == "suppression":  # androgen deprivation is a therapy by itself
            lines.append(Line([drug]))
    lines.sort(key=lambda line: line.place)
    for line in lines:
        _find_intent(line, events)
    palliative = [line for line in lines if line.intent == PALLIATIVE]
    for number, line in enumerate(palliative, 1):
        line.number = number
    for at, line in enumerate(lines):
        _find_end(line, [later for later in lines[at + 1 :] if _replaces(later, line)], events)
        _find_gaps(line, lines[:at])
    return lines


def taken_drugs(events: Sequence[Event]) -> list[Event]:
    treatments = (each for each in events if each.kind == EventKind.TREATMENT and each.status in TAKEN)
    return [each for each in treatments if each.group not in NO_DRUGS]


def metastases(events: Sequence[Event]) -> list[Event]:
    return [each for each in events if each.group in ("site", "spread") and each.status == Status.PRESENT]


def is_distant(metastasis: Event) -> bool:
    """ "Metastatic" is also said of regional nodes, and which nodes are regional depends on the primary."""
    return metastasis.confirmed or (metastasis.sure and metastasis.name not in (SPREAD, NODES))


def _place(drug: Event) -> str:
    return drug.start or drug.planned_on or drug.first_seen


def _grouped(drugs: Sequence[Event]) -> list[Line]:
    lines: list[Line] = []
    for drug in drugs:
        if own := next((line for line in reversed(lines) if _belongs(drug, line)), None):
            own.drugs.append(drug)
        else:
            lines.append(Line([drug]))
    return lines


def _belongs(drug: Event, line: Line) -> bool:
    """Drugs with no date are one line only if they are of one kind, or planned together, and first told of together."""
    first = line.drugs[0]
    if drug.start or first.start:
        return is_near(drug.start, first.start, SAME_LINE) and min(len(drug.start), len(first.start)) > YEAR
    return _place(drug) == _place(first) and (drug.group == first.group or bool(drug.planned_on) or drug.ongoing)


def _find_intent(line: Line, events: Sequence[Event]) -> None:
    line.intent = next((drug.intent for drug in line.drugs if drug.intent), "")
    if line.intent:
        return
    first = line.drugs[0]
    since = line.start or first.planned_on or (first.first_seen if first.ongoing else "")
    known = [each for each in metastases(events) if each.by and since and not is_after(each.by, since, SAME_LINE)]
    spread = list(filter(is_distant, known))
    if known and not spread and not any(each.name == SPREAD and each.status == Status.ABSENT for each in events):
        return
    operations = [each for each in events if each.group == "operation" and each.status == Status.GIVEN]
    near = [each for each in operations if is_near(each.start, since, AROUND_OPERATION)]
    before = [each for each in near if is_after(since, each.start)]
    after = [each for each in near if is_after(each.start, line.start or first.first_seen)]
    for intent, inputs in ((PALLIATIVE, spread), ("adjuvant", before), ("neoadjuvant", after)):
        if inputs:
            line.intent, line.inputs = intent, inputs[:1]
            return


def _replaces(later: Line, line: Line) -> bool:
    """Any line for metastatic disease may, and so may a switch within a kind, as from tamoxifen to letrozole."""
    return later.intent == PALLIATIVE or {drug.group for drug in line.drugs} <= {drug.group for drug in later.drugs}


def _find_end(line: Line, later: Sequence[Line], events: Sequence[Event]) -> None:
    """A later line ends this one, unless its drugs are told of as going on beside it."""
    main = [drug for drug in line.drugs if drug.group not in ALONGSIDE] or line.drugs
    line.going = [drug for drug in line.drugs if drug.ongoing and not _is_operated_on(drug, line, events)]
    going = [drug for drug in line.going if drug in main]
    seen = max(map(_last_known, going), default="")
    is_backbone = main[0].group in ALONGSIDE
    following = next((each for each in later if is_after(each.place, seen or line.place) and not is_backbone), None)
    if not going and all(drug.end for drug in main):
        line.end = max(drug.end for drug in main)
    elif following and (going or line.intent == PALLIATIVE):
        line.end, line.end_inferred = following.start, True
        line.inputs.append(following.drugs[0])
    line.ongoing = bool(going) and not following
    if not line.ongoing or line.held:
        line.reason = _reason(line, main, events)


def _last_known(drug: Event) -> str:
    return drug.last_going or drug.last_seen if drug.may_be_over and not drug.confirmed else drug.last_seen


def _is_operated_on(drug: Event, line: Line, events: Sequence[Event]) -> bool:
    """Neoadjuvant chemotherapy ends with its operation. Antibodies and tablets may go on after it."""
    operations = (each for each in events if each.group == "operation" and each.status == Status.GIVEN)
    is_before = (line.intent, drug.group) == ("neoadjuvant", "chemotherapy")
    return is_before and any(is_after(each.start, drug.by) for each in operations)


def _reason(line: Line, main: Sequence[Event], events: Sequence[Event]) -> Event | None:
    """A side effect in the sentence that stops or holds the drug, or else disease that grew shortly before."""
    stops = [drug for drug in main if drug.status in (Status.STOPPED, Status.HELD)]
    said = [quote for drug in stops for quote in drug.quotes[-1:]]
    present = [each for each in events if each.status == Status.PRESENT]
    for each in present:
        if each.kind == EventKind.TOXICITY and any(quote in said for quote in each.quotes):
            return each
    grown = (each for each in present if each.name in ("progression", "recurrence") or each.group == "site")
    timely = (each for each in grown if is_near(each.start, line.end, BEFORE_STOP) and is_after(each.start, line.start))
    return next((each for each in timely if not is_after(each.start, line.end, SAME_LINE)), None)


def _find_gaps(line: Line, earlier: Sequence[Line]) -> None:
    was_cut_short = line.intent == PALLIATIVE or any(drug.status == Status.STOPPED for drug in line.drugs)
    lacks = {
        Gap.START: not line.start,
        Gap.END: not (line.end or line.ongoing),
        Gap.INTENT: not line.intent,
        Gap.REASON: was_cut_short and not (line.ongoing or line.reason),
        Gap.ORDER: bool(line.number) and any(not each.intent for each in earlier),
        Gap.UNSURE: not all(drug.sure for drug in line.drugs),
    }
    line.gaps = [gap for gap, lacking in lacks.items() if lacking]
