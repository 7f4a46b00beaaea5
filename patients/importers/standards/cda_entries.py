"""Words for a CDA section's structured entries, where its narrative does not already say the same."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from patients.importers.documents.markup import Element, tag, text_of
from patients.importers.rows import Kind
from patients.importers.standards.cda_values import SIDE, Narrative, absence, day, pointed_at, relative, words
from patients.importers.standards.laboratory import laboratory_or_pathology

_STATEMENTS = [
    f"{{*}}{name}"
    for name in ("observation", "substanceAdministration", "procedure", "act", "encounter", "organizer", "supply")
]
_MOODS = {"INT": "planned", "RQO": "requested", "PRP": "proposed", "ARQ": "requested", "APT": "booked", "GOL": "goal"}
_MOODS |= {"PRMS": "promised", "RSK": "a risk", "EXPEC": "expected", "EVN.CRT": "a criterion", "DEF": "a definition"}
_STOPPED = ("aborted", "cancelled", "nullified", "obsolete", "suspended", "held")
# A Kanta prescription lists every tick box of its form, and most are not ticked.
_KANTA_PRESCRIPTION_FIELDS = "1.2.246.537.6.12.2002.126"
_DETAILS = {
    "{*}targetSiteCode": "site",
    "{*}approachSiteCode": "by way of",
    "{*}specimen/{*}specimenRole/{*}specimenPlayingEntity/{*}code": "specimen",
    "{*}methodCode": "method",
    "{*}interpretationCode": "interpretation",
    "{*}doseQuantity": "dose",
    "{*}rateQuantity": "rate",
    "{*}effectiveTime/{*}period": "every",
    "{*}routeCode": "route",
    "{*}precondition/{*}criterion/{*}value": "only if",
    "{*}participant/{*}participantRole/{*}playingEntity/{*}code": "agent",
    "{*}participant/{*}participantRole/{*}playingDevice/{*}code": "device",
}
# Such a value, like one as short as "left", stands in any narrative, of something else.
_ANSWER = re.compile(r"[\W\d]|(?:not? |non|un)|.{,8}$|equivocal|amplified|identified|indeterminate", re.IGNORECASE)


@dataclass(frozen=True)
class _Fact:
    """`doubts` turn a fact round, so one that has any is never left to the narrative."""

    label: str
    value: str
    details: tuple[tuple[str, str], ...]
    doubts: tuple[str, ...]
    remarks: tuple[str, ...]
    only_heading: bool = False

    def __str__(self) -> str:
        asides = ", ".join([*self.doubts, *self.remarks, *(f"{name} {said}" for name, said in self.details)])
        return ": ".join(filter(None, (self.label, self.value))) + (f" ({asides})" if asides else "")

    def told_in(self, narrative: str) -> bool:
        if self.only_heading:
            return True
        needed = [self.value, *(said for name, said in self.details if name in ("site", "agent", "specimen"))]
        needed += [said.split()[0] for name, said in self.details if name == "dose" and " " in said]
        if self.doubts or not all(_plain(said) in narrative for said in needed):
            return False
        if not _ANSWER.match(self.value):
            return True
        # The answer must follow its own question, and not just stand somewhere.
        label, value = (re.escape(_plain(said)) for said in (self.label, self.value))
        return not self.label or re.search(rf"(?<!\w){label}\W{{0,20}}{value}(?![\w]|[.,]\d)", narrative) is not None


def coded_facts(section: Element, text: str, narrative: Narrative) -> Iterator[str]:
    """A line for each entry that adds something. A fact is kept with those that it is about, and with the first."""
    told = _plain(text)
    for entry in section.iterfind("{*}entry"):
        facts = {each: fact for each in entry.iter(*_STATEMENTS) if (fact := _fact(each, narrative))}
        if new := [statement for statement, fact in facts.items() if not fact.told_in(told)]:
            kept = {next(iter(facts)), *new, *(outer for each in new for outer in each.iterancestors(*_STATEMENTS))}
            yield "; ".join(dict.fromkeys(str(fact) for statement, fact in facts.items() if statement in kept))


def is_plain_fact(statement: Element) -> bool:
    """It did happen, and to the patient."""
    return not (any(_doubts(statement)) or relative(statement)) and statement.get("moodCode", "EVN") == "EVN"


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _fact(statement: Element, narrative: Narrative) -> _Fact | None:
    code, given = statement.find("{*}code"), statement.findall("{*}value")
    label = "" if code is None or code.get("code") == "ASSERTION" else words(code, narrative)
    values = [words(value, narrative) for value in given]
    if values == ["no"] and code is not None and code.get("codeSystem") == _KANTA_PRESCRIPTION_FIELDS:
        return None
    for path in ("{*}consumable/*/*", "{*}product/*/*"):
        for product in statement.iterfind(path):
            if tag(product) in ("manufacturedMaterial", "manufacturedLabeledDrug"):
                values += [words(product.find("{*}code"), narrative), text_of(product.find("{*}name"))]
    values.append(words(statement.find("{*}text"), narrative))
    value = ", ".join(dict.fromkeys(filter(None, values)))
    found = [(name, words(each, narrative)) for path, name in _DETAILS.items() for each in statement.iterfind(path)]
    details = tuple((name, said) for name, said in [*found, ("about", relative(statement))] if said)
    doubts = tuple(_doubts(statement))

    # An act or an organizer that holds others is only their wrapper, and an observation whose value is missing says
    # nothing. One that was never meant to have a value is itself the finding.
    holds_others = next(statement.iterdescendants(*_STATEMENTS), None) is not None
    is_finding = tag(statement) == "observation" and statement.get("classCode", "OBS") in ("OBS", "COND") and not given
    speaks = tag(statement) in ("procedure", "encounter") or (
        (tag(statement) == "act" or is_finding) and not holds_others
    )
    if not (value or details or (label and speaks) or (doubts and (holds_others or label))):
        # A wrapper's name may be all that tells which side or specimen its results are of.
        places = holds_others and (SIDE.search(label.casefold()) or laboratory_or_pathology(label) is Kind.PATHOLOGY)
        return _Fact(label, "", (), (), (), only_heading=True) if places else None
    if not (label or value):
        label = pointed_at(statement.find("{*}text"), narrative)
    if label and given and not value:
        value = absence(given[0])
    return _Fact(label, value, details, doubts, tuple(_remarks(statement)))


def _doubts(statement: Element) -> Iterator[str]:
    link = statement.getparent()
    flags = [value for name, value in statement.items() if str(name).lower().endswith("negationind")]
    if {"true", "1"} & {*flags, None if link is None else link.get("negationInd")}:
        yield "negated: absent or not done"
    if statement.get("nullFlavor"):
        yield "not known whether this is so"
    if statement.find("{*}uncertaintyCode[@code='U']") is not None:
        yield "uncertain"
    if (status := statement.find("{*}statusCode")) is not None and status.get("code") in _STOPPED:
        yield status.get("code", "")


def _remarks(statement: Element) -> Iterator[str]:
    if mood := _MOODS.get(statement.get("moodCode", "")):
        yield mood
    if (time := statement.find("{*}effectiveTime")) is not None:
        for prefix, element in (("", time), ("from ", time.find("{*}low")), ("to ", time.find("{*}high"))):
            if date := day(element):
                yield f"{prefix}{date}"
