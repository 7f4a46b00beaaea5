"""Tells laboratory results from pathology and from vital signs, which every standard sends in the same shape."""

import re

from patients.importers.kinds import kind_of
from patients.importers.rows import Kind

# HL7's table 0074, which FHIR's reports use too.
SECTIONS = (
    dict.fromkeys(("SP", "CP", "PAT"), Kind.PATHOLOGY)
    | dict.fromkeys(("RAD", "CT", "NMR", "RUS", "NMS", "RX", "XRC", "VUS"), Kind.IMAGING)
    | dict.fromkeys(
        ("LAB", "OSL", "CH", "HM", "BG", "BLB", "IMM", "MB", "MCB", "MYC", "SR", "TX", "VR", "URN"), Kind.LABORATORY
    )
    | dict.fromkeys(("EC", "EN", "CUS", "CTH", "PF", "NRS", "ICU", "PHY", "PT", "OT", "RC", "RT", "PHR"), Kind.NOTE)
)
# HL7's table 0078, likewise.
FLAGS = {
    "N": "",
    "H": "high",
    "L": "low",
    "HH": "critically high",
    "LL": "critically low",
    "A": "abnormal",
    "AA": "critically abnormal",
    "<": "below the measurable range",
    ">": "above the measurable range",
    "S": "susceptible",
    "R": "resistant",
    "I": "intermediate",
    "POS": "positive",
    "NEG": "negative",
    "IND": "indeterminate",
    "DET": "detected",
    "ND": "not detected",
}

# An amount in a volume, a cell's size or content, or a filtration rate.
_UNIT = re.compile(r"(?:/|\.(?=\w+-1$))(?:[mdcuµμn]?l|mm\^?3|mol|hpf)\b|^(?:fl|pg|mm/hr?)$|1[.,]73", re.IGNORECASE)
# Senders file pathology under the laboratory, and no code that they share tells the two apart.
_TISSUE = re.compile(
    r"(?:strogee?n|progestero+n)\w*[ -]?re[cs]ept|\b(?:er|pr|pgr)[ -](?:status|ihc|positive|negative)|^(?:er|pr|pgr)$"
    r"|\bher-?2|erbb-?2|\bki-?67|\bmib-?1\b|pd-?l1|immunohisto|immune stain|carcinoma\b(?! a[gn])|karsinoo|sarcoma"
    r"|biops|resection|ectomy|tumou?r (?:size|grade|site)|size\W+tumou?r|\bmargins?\b|lymph nodes?|gleason|nottingham"
    r"|\btnm\b|stage group|metasta|final diagnosis",
    re.IGNORECASE | re.MULTILINE,
)


def is_laboratory_unit(unit: str) -> bool:
    return _UNIT.search(unit) is not None


def laboratory_or_pathology(*words: str) -> Kind:
    """For what came as the laboratory's, by its names and its coded answers."""
    text = "\n".join(words)
    return Kind.PATHOLOGY if _TISSUE.search(text) or kind_of(text) is Kind.PATHOLOGY else Kind.LABORATORY


def interval(low: str, high: str, low_open: bool = False, high_open: bool = False, joint: str = " to ") -> str:
    """One end alone is a bound. Named `low` or `high`, it would read as the opposite."""
    above, below = f"{'>' if low_open else '≥'}{low}", f"{'<' if high_open else '≤'}{high}"
    if low and high:
        return f"{above if low_open else low}{joint}{below if high_open else high}"
    if (low or high).startswith(("<", ">")):
        return low or high
    return above if low else below if high else ""
