"""Chooses therapy from a tumour's biology and spread, roughly as Nordic practice does."""

import datetime as dt
from dataclasses import replace
from random import Random

from patients.synthetic.disease import after
from patients.synthetic.facts import Markers, Modality, Therapy, Tumour

SIDE_EFFECTS = {
    "docetaxel": ("neuropathy", "neutropenic_fever", "nail_changes"),
    "cef": ("nausea", "mouth_sores"),
    "capecitabine": ("hand_foot",),
    "tamoxifen": ("hot_flushes", "leg_cramps"),
    "letrozole": ("joint_pain", "hot_flushes"),
    "anastrozole": ("joint_pain", "insomnia"),
    "exemestane": ("joint_pain", "insomnia"),
}


def before_surgery(rng: Random, start: dt.date, markers: Markers) -> list[Therapy]:
    """Six cycles of chemotherapy, with trastuzumab beside the first three if HER2 is positive."""
    courses = _chemotherapy(rng, start)
    if markers.her2_positive:
        courses.insert(1, Therapy(Modality.ANTI_HER2, start, "trastuzumab", 3))
    return courses


def after_surgery(rng: Random, tumour: Tumour, age: int, pretreated: bool = False) -> list[Therapy]:
    resection = tumour.resection
    assert resection
    size = resection.size_mm or 0
    spread = bool(resection.nodes and resection.nodes.largest_deposit_mm > 2)
    markers = tumour.biopsy.markers or resection.histology.markers
    day = after(rng, resection.date, 35, 48)
    courses: list[Therapy] = []
    if markers and pretreated:
        if size and not markers.er and not markers.her2_positive:
            courses.append(_drug(rng, Modality.CHEMO, day, "capecitabine", 6))
    elif markers and (spread or (size > 5 and (markers.her2_positive or markers.ki67 >= 30))):
        courses += _chemotherapy(rng, day)
    free = after(rng, courses[-1].end, 24, 35) if courses else day
    if markers and markers.her2_positive and (courses or pretreated):
        courses.append(Therapy(Modality.ANTI_HER2, day, "trastuzumab", 14 if pretreated else 17))
    if not resection.mastectomy or spread or (markers and size > 50):
        reaction = rng.choice(("skin_redness", "fatigue", None, None))
        courses.append(Therapy(Modality.RADIO, free, doses=rng.choice((15, 16, 25)), side_effect=reaction))
        free = after(rng, courses[-1].end, 3, 14)
    if markers and markers.er:
        drug = "tamoxifen" if age < 52 else rng.choice(("letrozole", "letrozole", "anastrozole", "exemestane"))
        courses.append(_drug(rng, Modality.HORMONAL, free, drug))
    return courses


def for_metastases(rng: Random, start: dt.date, markers: Markers, endocrine: bool) -> list[Therapy]:
    if markers.her2_positive:
        courses = [
            Therapy(Modality.CHEMO, start, "docetaxel", 6),
            Therapy(Modality.ANTI_HER2, start, "trastuzumab", 9),
        ]
    elif markers.er and endocrine:
        courses = [Therapy(Modality.HORMONAL, start, "letrozole")]
    else:
        courses = [_drug(rng, Modality.CHEMO, start, "capecitabine", rng.randint(5, 8))]
    return [replace(course, palliative=True) for course in courses]


def _chemotherapy(rng: Random, start: dt.date) -> list[Therapy]:
    first = _drug(rng, Modality.CHEMO, start, "docetaxel", 3)
    return [first, _drug(rng, Modality.CHEMO, first.end + dt.timedelta(weeks=3), "cef", 3)]


def _drug(rng: Random, modality: Modality, start: dt.date, drug: str, cycles: int = 0) -> Therapy:
    side_effect = rng.choice(SIDE_EFFECTS[drug]) if rng.random() < 0.6 else None
    return Therapy(modality, start, drug, cycles, side_effect=side_effect)
