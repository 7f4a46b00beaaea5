"""What one passage tells, and the events that passages add up to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from qa.inference.passages import Passage

# An event that the model gave less than this is shown as unsure.
SURE = 0.7


class EventKind(StrEnum):
    TREATMENT = "treatment"
    DISEASE = "disease"
    RESULT = "result"
    TOXICITY = "toxicity"


class Says(StrEnum):
    # Started, done or found at the time of the entry.
    NOW = "now"
    ONGOING = "ongoing"
    EARLIER = "earlier"
    HELD = "held"
    STOPPED = "stopped"
    PRESCRIBED = "prescribed"
    PLANNED = "planned"
    REFUSED = "refused"
    SUSPECTED = "suspected"
    ABSENT = "absent"
    # The words stand there, and the model cannot tell what is said of them.
    UNCLEAR = "unclear"


class Status(StrEnum):
    GIVEN = "given"
    HELD = "held"
    STOPPED = "stopped"
    PRESCRIBED = "prescribed"
    PLANNED = "planned"
    REFUSED = "refused"
    PRESENT = "present"
    SUSPECTED = "suspected"
    ABSENT = "absent"
    UNCLEAR = "unclear"


# These go beside any line, and begin none.
ALONGSIDE = ("suppression", "bone")
NO_DRUGS = ("operation", "radiotherapy", "other")
TAKEN = (Status.GIVEN, Status.HELD, Status.STOPPED, Status.PRESCRIBED)
ALLERGY, DIAGNOSIS, SPREAD = "allergy", "diagnosis", "distant metastasis"
NODES = "distant lymph node metastasis"


@dataclass(frozen=True)
class Mention:
    """`span` is its passage's place in the entry. A date is read with the day first, and with the month first."""

    kind: EventKind
    name: str
    group: str
    says: Says
    chance: float
    span: tuple[int, int]
    began: tuple[str, str] = ("", "")
    ended: tuple[str, str] = ("", "")
    # A result, or a side effect's grade. `figure` is what a receptor's result was derived from.
    value: str = ""
    figure: str = ""
    intent: str = ""
    dose: str = ""
    cycles: int = 0
    coded: bool = False
    # The chance that a treatment goes on, if it was had.
    goes_on: float = 1.0
    # The passage has a lesion in that site, and does not call it a metastasis.
    only_lesion: bool = False
    # It is told only by a stage, such as M0, which notes go on giving as it was at diagnosis.
    staged: bool = False
    # The drugs of the regimen by whose name it is told.
    regimen: str = ""
    # Its passage hints that the dose times the cycles is not what was given.
    uneven: bool = False

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Mention":
        pairs = {name: tuple(stored[name]) for name in ("span", "began", "ended")}
        return cls(**{**stored, **pairs, "kind": EventKind(stored["kind"]), "says": Says(stored["says"])})


@dataclass(frozen=True)
class Told:
    """A mention in its record. `on` is its entry's date, and `copied` says that an earlier entry has the same words.

    A `repeated` passage may be too short to tell. A start is `anew` if it follows a stop in its own entry.
    """

    mention: Mention
    passage: Passage
    on: str
    began: str
    ended: str
    copied: bool
    repeated: bool
    anew: bool = False

    def saying(self, **changes: Any) -> "Told":
        return replace(self, mention=replace(self.mention, **changes))


@dataclass(frozen=True)
class Dose:
    """`cycles` is how many had been given by then, where that is said. A coded administration is `single`."""

    amount: str
    cycles: int
    on: str
    planned: bool = False
    single: bool = False
    # It is told with the course's end.
    final: bool = False
    uneven: bool = False


@dataclass
class Event:
    """Dates are partial ones. A course that is neither `ongoing` nor has an `end` ended at a time that is not known."""

    kind: EventKind
    name: str
    group: str
    status: Status
    chance: float
    start: str = ""
    end: str = ""
    # No passage dates it. The start is that of its plan, or of the entry that tells of it as new.
    start_inferred: bool = False
    # If its end is only the month of the entry that stops it: when it had last been named before.
    stopped_after: str = ""
    ongoing: bool = False
    # It is taken to go on, though the last passage may say otherwise.
    may_be_over: bool = False
    value: str = ""
    figure: str = ""
    intent: str = ""
    # The dates of the entries that planned it, and that first and last tell of it as a fact.
    planned_on: str = ""
    first_seen: str = ""
    last_seen: str = ""
    # When a drug was last given, by a passage that is neither a copy nor retold history.
    last_going: str = ""
    regimen: str = ""
    doses: list[Dose] = field(default_factory=list)
    quotes: list[dict[str, Any]] = field(default_factory=list)
    # Its row's number among the patient's, once it has one, and whether a person vouches for it as it stands.
    number: int = 0
    confirmed: bool = False
    # A diagnosis is a tumour, and has that one's number instead.
    tumour: int = 0

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Event":
        doses = [Dose(**each) for each in stored.get("doses", ())]
        return cls(**{**stored, "kind": EventKind(stored["kind"]), "status": Status(stored["status"]), "doses": doses})

    @property
    def sure(self) -> bool:
        return self.confirmed or (self.chance >= SURE and self.status != Status.UNCLEAR)

    @property
    def by(self) -> str:
        """The date by which it had begun."""
        return self.start or self.first_seen
