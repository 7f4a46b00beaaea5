"""Words for the label and the value of an OBX segment."""

import re
from collections import defaultdict
from itertools import pairwise

from patients.importers.dates import standard_timestamp
from patients.importers.rows import LabResult
from patients.importers.standards.hl7v2.segments import Segment, Value
from patients.importers.standards.laboratory import FLAGS, interval

PROSE = ("TX", "FT", "ST", "")
CODED = ("CE", "CWE", "CNE", "CF")


def label_of(segment: Segment) -> str:
    words = segment[3].words.rstrip(": ")
    # A code with no name says nothing before words, but a number needs any label that it can get.
    nameless = words == segment[3].part(1) and segment[3].part(3) and not any(map(str.isalpha, words))
    return "" if nameless and segment[2].code in PROSE + CODED and not segment[6].raw else words


def specimen_numbers(results: list[Segment], several_specimens: bool) -> set[tuple[str, str]]:
    """The labels to show with their OBX-4: where it ties a specimen's findings together, and not just counts lines."""
    pairs = [(label_of(each), each[4].text.strip()) for each in results]
    pairs = [(label, group) for label, group in pairs if group and label.casefold() != "header"]
    groups, labels = defaultdict(set), defaultdict(set)
    for label, group in pairs:
        groups[label].add(group)
        labels[group].add(label)
    if several_specimens or any(group[0].isalpha() and len(groups[label]) > 1 for label, group in pairs):
        return set(pairs)
    short = {(label, group) for label, group in pairs if group.isalnum() and len(group) <= 2}
    shown = {(label, group) for label, group in short if len(groups[label]) > 1 and len(labels[group]) > 1}
    # Where the sites are listed first, as 1 and 2, nothing else says which a finding under 2 or 1.1 is of.
    tops = [(label, group.partition(".")[0]) for label, group in pairs]
    listed = {pair for two in pairwise(tops) if two[0][0] == two[1][0] and two[0] != two[1] for pair in two}
    sites, numbers = {label for label, _ in listed}, {top for _, top in listed if len(top) <= 2}
    tied = {(label, group) for label, group in pairs if group.partition(".")[0] in numbers}
    if any("." in group or (label not in sites and "1" not in groups[label]) for label, group in tied):
        return shown | tied
    return shown


def result_of(segment: Segment) -> LabResult:
    value_type, values = segment[2].code, segment.all(5)
    if value_type in PROSE:
        value = "\n".join(segment.lines(5)).strip()
    else:
        value = ", ".join(filter(None, (_typed(each, value_type) for each in values)))
    flag = ", ".join(filter(None, (FLAGS.get(each.part(1), each.words) for each in segment.all(8))))
    reference = "~".join(each.text for each in segment.all(7)).strip()
    return LabResult(label_of(segment) or segment[3].part(1), value, _unit(segment[6]), reference, flag)


def _unit(value: Value) -> str:
    code, rest = value.part(1), value.part(2)
    # Senders leave the ^ of a power unescaped: 10^9/L, mg/m^2.
    if re.fullmatch(r".*(?<![\d.])10 -?\d.*|.*m [23](?:\W.*)?", f"{code} {rest}") and " " not in rest:
        return f"{code}^{rest}"
    return rest if rest and (not code or code.isdigit()) else code


def _typed(value: Value, value_type: str) -> str:
    if value_type in CODED:
        return value.words
    if value_type in ("DT", "TS", "DTM"):
        return str(standard_timestamp(value.part(1))[0] or value.text)
    if value_type == "DR":
        ends = [str(standard_timestamp(value.part(number))[0] or value.part(number)) for number in (1, 2)]
        return " ".join(f"{word} {end}" for word, end in zip(("from", "to"), ends, strict=True) if end)
    if value_type == "SN":
        parts = [value.part(number) for number in range(1, 5)]
        # Two numbers with no separator must not run into one.
        return "".join(parts) if parts[2] or not parts[3] else f"{parts[0]}{parts[1]} {parts[3]}"
    if value_type == "NR":
        return interval(value.part(1), value.part(2), joint="-")
    text = value.text if value_type == "NM" else value.text.replace(value.encoding.component, " ")
    return " ".join(text.split())
