"""Words for a CDA section's structured entries, where its narrative does not already say the same."""

from collections.abc import Iterator
from dataclasses import dataclass

from patients.importers.dates import standard_timestamp
from patients.importers.documents.markup import Element, own_text, tag, text_of

_STATEMENTS = [
    f"{{*}}{name}"
    for name in ("observation", "substanceAdministration", "procedure", "act", "encounter", "organizer", "supply")
]
_MOODS = {"INT": "planned", "RQO": "requested", "PRP": "proposed", "ARQ": "requested", "APT": "booked", "GOL": "goal"}
_NEGATED = "negated: absent or not done"
_STOPPED = ("aborted", "cancelled", "nullified", "obsolete", "suspended", "held")
# A Kanta prescription lists every tick box of its form, and most are not ticked.
_KANTA_PRESCRIPTION_FIELDS = "1.2.246.537.6.12.2002.126"
_DETAILS = {
    "{*}targetSiteCode": "site",
    "{*}methodCode": "method",
    "{*}interpretationCode": "interpretation",
    "{*}doseQuantity": "dose",
    "{*}routeCode": "route",
    "{*}participant/{*}participantRole/{*}playingEntity/{*}code": "agent",
    "{*}subject/{*}relatedSubject/{*}code[@displayName]": "about",
}
# A value as short as "2" or "left" stands in any narrative, of something else.
_TELLING_LENGTH = 9


@dataclass(frozen=True)
class _Fact:
    label: str
    value: str
    details: tuple[tuple[str, str], ...]
    remarks: tuple[str, ...]

    def __str__(self) -> str:
        asides = ", ".join([*self.remarks, *(f"{name} {words}" for name, words in self.details)])
        return ": ".join(filter(None, (self.label, self.value))) + (f" ({asides})" if asides else "")

    def told_in(self, narrative: str) -> bool:
        needed = [self.value, *(words for name, words in self.details if name in ("site", "agent"))]
        if len(self.value) < _TELLING_LENGTH:
            needed.append(self.label)
        return all(words.casefold() in narrative for words in needed)


def coded_facts(section: Element, narrative: str) -> Iterator[str]:
    """A line for each entry that adds something. Its first fact is kept, since the others are about that one."""
    told = " ".join(narrative.casefold().split())
    for entry in section.iterfind("{*}entry"):
        facts = [fact for statement in entry.iter(*_STATEMENTS) if (fact := _fact(statement))]
        if new := [fact for fact in facts if not fact.told_in(told)]:
            yield "; ".join(dict.fromkeys(map(str, [facts[0], *new])))


def _fact(statement: Element) -> _Fact | None:
    code = statement.find("{*}code")
    label = "" if code is None or code.get("code") == "ASSERTION" else _words(code)
    values = [_words(value) for value in statement.iterfind("{*}value")]
    if values == ["no"] and code is not None and code.get("codeSystem") == _KANTA_PRESCRIPTION_FIELDS:
        return None
    for path in ("{*}consumable/*/*", "{*}product/*/*"):
        for product in statement.iterfind(path):
            if tag(product) in ("manufacturedMaterial", "manufacturedLabeledDrug"):
                values += [_words(product.find("{*}code")), text_of(product.find("{*}name"))]
    values.append(_words(statement.find("{*}text")))
    value = ", ".join(dict.fromkeys(filter(None, values)))
    details = tuple(
        (name, words) for path, name in _DETAILS.items() for e in statement.iterfind(path) if (words := _words(e))
    )
    remarks = tuple(_remarks(statement))
    # With no value, an observation says nothing, and an act or an organizer that holds others is only their wrapper.
    holds_others = next(statement.iterdescendants(*_STATEMENTS), None) is not None
    speaks = tag(statement) in ("procedure", "encounter") or (tag(statement) == "act" and not holds_others)
    if not (value or details or (label and speaks) or (holds_others and _NEGATED in remarks)):
        return None
    return _Fact(label, value, details, remarks)


def _remarks(statement: Element) -> Iterator[str]:
    if statement.get("negationInd") == "true":
        yield _NEGATED
    if mood := _MOODS.get(statement.get("moodCode", "")):
        yield mood
    if (status := statement.find("{*}statusCode")) is not None and status.get("code") in _STOPPED:
        yield status.get("code", "")
    if (time := statement.find("{*}effectiveTime")) is not None:
        for prefix, element in (("", time), ("from ", time.find("{*}low")), ("to ", time.find("{*}high"))):
            if element is not None and (date := standard_timestamp(element.get("value", ""))[0]):
                yield f"{prefix}{date}"


def _words(element: Element | None) -> str:
    """For a value of any of CDA's data types."""
    if element is None or element.get("representation") == "B64":
        return ""
    if (value := element.get("value")) is not None:
        unit = element.get("unit", "1")
        return {"true": "yes", "false": "no"}.get(value, value) + ("" if unit == "1" else f" {unit}")
    ends = [(name, _words(element.find(f"{{*}}{name}"))) for name in ("low", "high", "numerator", "denominator")]
    if any(words for _, words in ends):
        return " ".join(f"{name} {words}" for name, words in ends if words)
    names = [element.get("displayName", "").strip(), text_of(element.find("{*}originalText"))]
    if not any(names):
        inner = (_words(each) for each in element if tag(each) in ("translation", "center", "width"))
        # A bare code is no use beside a narrative that the entry points to.
        bare = element.get("code", "") if tag(element) == "value" and element.find(".//{*}reference") is None else ""
        names = [next(filter(None, inner), "") or " ".join(own_text(element).split()) or bare]
    qualifiers = [
        f"{_words(each.find('{*}name'))} {words}".strip()
        for each in element.iterfind("{*}qualifier")
        if (words := _words(each.find("{*}value")))
    ]
    return ", ".join(dict.fromkeys(filter(None, [*names, *qualifiers])))
