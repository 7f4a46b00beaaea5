"""What a patient's record documents, in no language. A value of None is left out of the record."""

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum


class Modality(StrEnum):
    CHEMO = "chemo"
    RADIO = "radio"
    HORMONAL = "hormonal"
    ANTI_HER2 = "anti_her2"


@dataclass(frozen=True)
class Markers:
    er: int
    pr: int
    ki67: int
    her2_ihc: int
    amplified: bool | None = None
    receptors_in_words: bool = False
    ki67_as_range: bool = False

    @property
    def her2_positive(self) -> bool | None:
        return self.amplified if self.her2_ihc == 2 else self.her2_ihc == 3


@dataclass(frozen=True)
class Histology:
    """`kind` is "dcis", an invasive subtype such as "lobular", or "unspecified" (invasive, not typed)."""

    kind: str
    grade: int | None = None
    markers: Markers | None = None

    @property
    def invasive(self) -> bool:
        return self.kind != "dcis"


@dataclass(frozen=True)
class Nodes:
    """Nodes with only isolated tumour cells are not counted as involved, as in TNM."""

    sentinel_involved: int
    sentinel_removed: int
    cleared_involved: int = 0
    cleared_removed: int = 0
    largest_deposit_mm: float = 0

    @property
    def involved(self) -> int:
        return self.sentinel_involved + self.cleared_involved

    @property
    def removed(self) -> int:
        return self.sentinel_removed + self.cleared_removed


@dataclass(frozen=True)
class Resection:
    """`size_mm` is 0 after a complete response, and None where the tumour could not be measured."""

    date: dt.date
    mastectomy: bool
    histology: Histology
    size_mm: int | None
    nodes: Nodes | None
    margin_mm: int
    stage_stated: bool = True
    with_dcis: bool = False
    vascular_invasion: bool | None = None


@dataclass(frozen=True)
class Tumour:
    side: str
    biopsy_date: dt.date
    imaging_mm: int
    biopsy: Histology
    resection: Resection | None
    invades_skin: bool = False

    @property
    def final(self) -> Histology:
        return self.resection.histology if self.resection else self.biopsy


@dataclass(frozen=True)
class Therapy:
    """One course. `doses` counts cycles or fractions; a course with `cancelled` (why) was only planned."""

    modality: Modality
    start: dt.date
    drug: str = ""
    doses: int = 0
    palliative: bool = False
    cancelled: str | None = None
    side_effect: str | None = None

    @property
    def end(self) -> dt.date:
        if self.modality is Modality.RADIO:
            return self.start + dt.timedelta(days=self.doses * 7 // 5)
        return self.start + dt.timedelta(weeks=3 * max(self.doses - 1, 0))


@dataclass(frozen=True)
class Staging:
    """A CT of the body; `metastasis` is the site that it confirmed, or None if it was clear."""

    date: dt.date
    metastasis: str | None = None


@dataclass(frozen=True)
class Background:
    """Everyday facts. `allergy` is "none" where the record says that there is none."""

    allergy: str | None
    conditions: tuple[str, ...]
    smoking: str | None
    cigarettes: int
    quit_year: int
    occupation: str | None
    children: int | None
    height_and_weight: tuple[int, int] | None
    mothers_cancer_year: int | None = None


@dataclass(frozen=True)
class Screening:
    """`finding` is the benign lesion that a recall showed on `side`."""

    date: dt.date
    finding: str | None = None
    side: str = "left"
    size_mm: int = 0


@dataclass(frozen=True)
class Visit:
    """A visit that has nothing to do with the breast."""

    date: dt.date
    complaint: str
    blood_pressure: tuple[int, int]
    pulse: int
    haemoglobin: int


@dataclass(frozen=True)
class History:
    """With no `follow_up`, care moved elsewhere after surgery and the record is silent on therapy."""

    birth_date: dt.date
    background: Background
    tumours: tuple[Tumour, ...] = ()
    therapies: tuple[Therapy, ...] = ()
    stagings: tuple[Staging, ...] = ()
    screenings: tuple[Screening, ...] = ()
    visits: tuple[Visit, ...] = ()
    follow_up: dt.date | None = None
    neoadjuvant_named: bool = False

    @property
    def surgery_date(self) -> dt.date | None:
        return min((t.resection.date for t in self.tumours if t.resection), default=None)

    @property
    def neoadjuvant(self) -> tuple[Therapy, ...]:
        surgery = self.surgery_date
        return tuple(t for t in self.therapies if surgery and t.start < surgery)

    @property
    def adjuvant(self) -> tuple[Therapy, ...]:
        """Courses planned after surgery, given or not."""
        surgery = self.surgery_date
        return tuple(t for t in self.therapies if surgery and t.start > surgery and not t.palliative)
