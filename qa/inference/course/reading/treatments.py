"""What a passage says of the drugs, operations and radiotherapy that it names."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from patients.importers.rows import Kind
from qa.catalog.figures import figures
from qa.catalog.vocabulary import Match, Term
from qa.inference.checks import Checker
from qa.inference.checks import shares as normalised
from qa.inference.course.events import NO_DRUGS, EventKind, Mention, Says
from qa.inference.course.reading.source import LIKELY, UNDATED, Source

DOSE = re.compile(r"\d{1,5}(?:[.,]\d{1,3})? ?(?:mg|g|units|IU|U)(?: ?/ ?(?:m[2²]|kg))?(?![\w/])", re.I)
# "x4" and "4 cycles" are the whole course, and "C3" and "3 of 6 cycles" are how far it has come.
_CYCLES = r"(?:cycles|courses|sykli\w*|kuuri\w+)"
CYCLES = re.compile(
    rf"(?<![\d ])[ ]?[x×] ?(\d\d?)\b|\b(?P<part>\w+)(?: of (?:the )?(?:planned )?|/)\w+ (?:planned )?{_CYCLES}"
    rf"|\b(\w+) {_CYCLES}|\bC(?P<reached>\d\d?)\b",
    re.I,
)
# A dose that was changed, is given several times a cycle, or is a total already.
UNEVEN = re.compile(
    r"\d ?%|\b(?:reduc|lower|omit|redus|pienenn|vähenn|cumulat|kumulat|total|yhteensä|kokonais|daily|weekly|viikoit)"
    r"|\b(?:d|days?|pv|päivinä) ?\d+ ?(?:[-–,+&]|and|to|ja) ?d?\d",
    re.I,
)
_STEMS = re.compile(
    r"\b[a-z]{3,30}(?:mab|[ei]nib|ciclib|parib|lisib|rasib|zomib|clax|lutamide|leucel"
    r"|(?P<cytotoxic>platin|taxel|rubicin|tecan|mustine|citabine))\b",
    re.I,
)
GRAYS = re.compile(r"\d{1,4}(?:[.,]\d{1,2})? ?c?Gy\b")
# "Ongoing" is what a model in doubt replies.
ONGOING_WEIGHT = 0.5
# What the model must give a dose, a count of cycles, or a report's being that of an operation.
CLEARLY = 0.75
# Of the drugs of a regimen whose name has two meanings: enough to begin a course, and not to be sure.
AMBIGUOUS = 0.65
# In characters.
INTENT_REACH = 50

_HAD = {
    "started": Says.NOW,
    "ongoing": Says.ONGOING,
    "completed": Says.EARLIER,
    "paused": Says.HELD,
    "stopped": Says.STOPPED,
}
_GOING = ("started", "ongoing", "paused")
_NOT_HAD = {"planned": Says.PLANNED, "refused": Says.REFUSED}
_AS_LATER = {Says.NOW: Says.PLANNED} | dict.fromkeys((Says.ONGOING, Says.HELD, Says.STOPPED), Says.UNCLEAR)
_SPECIMEN, _HISTORY = "This specimen", "History"


def treatments_in(sources: Sequence[Source], checker: Checker | None) -> Iterator[Mention]:
    named = [(source, match) for source in sources for match in (*named_treatments(source), *_unlisted(source))]
    operations = [each for each in named if each[1].term.group == "operation"]
    others = [each for each in named if each[1].term.group != "operation"]
    judged = [*_operations(operations, checker), *_others(others, checker)] if checker else [{}] * len(named)
    for (source, match), shares in zip([*operations, *others], judged, strict=True):
        says, chance = _verdict(shares) if shares else (Says.UNCLEAR, 0.0)
        if says is None:
            continue
        if not source.vocabulary.named(match.term.name):
            # It may be given for another disease.
            yield source.mention(EventKind.TREATMENT, match.term.name, match.term.group, Says.UNCLEAR, 0.0)
            continue
        told, subject = source.mention(EventKind.TREATMENT, "", "", says, chance), _subject(source, match)
        if says in _HAD.values():
            told = replace(told, goes_on=round(sum(shares[reply] for reply in _GOING) / chance, 3))
        if says != Says.REFUSED:
            dated = _operation_dated if match.term.group == "operation" else _dated
            told = _with_intent(source, match, subject, dated(source, subject, told))
        for term in parts_of(source, match.term):
            own = as_part(told, term, match.term)
            is_dosed = term.cumulative or term.group == "radiotherapy"
            yield _with_dose(source, subject, own, bool(match.term.later)) if is_dosed else own


def as_part(told: Mention, part: Term, whole: Term) -> Mention:
    """What is told of a regimen, as told of one of its drugs. AC-T that has begun has not come to its taxane."""
    regimen = "" if part.group in NO_DRUGS else "+".join(whole.parts)
    told = replace(told, name=part.name, group=part.group, regimen=regimen)
    if whole.ambiguous:
        told = replace(told, chance=min(told.chance, AMBIGUOUS))
    if part.name in whole.later:
        return replace(told, says=_AS_LATER.get(told.says, told.says), began=UNDATED)
    if part.group == "radiotherapy" and told.says == Says.ONGOING:
        # It takes weeks, and is retold for years.
        return replace(told, says=Says.EARLIER)
    return replace(told, goes_on=0.0) if whole.later and told.says == Says.ONGOING else told


def named_treatments(source: Source) -> list[Match]:
    """Each once, and no class beside a drug of its own: "chemotherapy with docetaxel" is one treatment."""
    named = list({each.term: each for each in reversed(source.of("drugs", "regimens", "procedures"))}.values())[::-1]
    drugs = [part.name for each in named for part in parts_of(source, each.term)]
    return [each for each in named if not any(source.vocabulary.is_of_class(drug, each.term.name) for drug in drugs)]


def _unlisted(source: Source) -> Iterator[Match]:
    """A drug that the vocabulary lacks is known by its ending, and is left to a person."""
    for found in _STEMS.finditer(source.text):
        if not any(each.span[0] < found.end() and found.start() < each.span[1] for each in source.matches):
            group = "chemotherapy" if found["cytotoxic"] else "targeted"
            yield Match(Term(found[0].lower(), "drugs", group), found.span())


def parts_of(source: Source, term: Term) -> list[Term]:
    return [part for name in term.parts if (part := source.vocabulary.named(name))] or [term]


def cycles_in(text: str) -> dict[str, int]:
    counts = {found[0].strip(): figures("".join(found.groups(""))) for found in CYCLES.finditer(text)}
    return {written: int(own[0].number) for written, own in counts.items() if own and own[0].number}


def _subject(source: Source, match: Match) -> str:
    """A small model does not know that "tam" is a drug."""
    written, term = source.written(match), match.term
    meaning = " and ".join(term.parts) or term.name
    return written if meaning.casefold() in written.casefold() else f"{written} ({meaning})"


def _operations(named: Sequence[tuple[Source, Match]], checker: Checker) -> list[dict[str, float]]:
    found = checker.told_of("operation", [(source.written(match), source.shown) for source, match in named])
    return [dict.fromkeys(_HAD, 0.0) | each for each in found]


def _others(named: Sequence[tuple[Source, Match]], checker: Checker) -> list[dict[str, float]]:
    """Each is asked about by its name and without it. The two err in different places."""
    by_name = checker.told_of("treatment", [(source.written(match), source.shown) for source, match in named])
    masked = checker.told_of("masked_treatment", [("", source.masked(match)) for source, match in named])
    pairs = zip(by_name, masked, strict=True)
    means = [{reply: math.sqrt(one[reply] * other[reply]) for reply in one} for one, other in pairs]
    return [normalised(each | {"ongoing": each["ongoing"] * ONGOING_WEIGHT}) for each in means]


def _verdict(shares: dict[str, float]) -> tuple[Says | None, float]:
    """Whether the patient had it is settled first, as five replies share that between them."""
    had = sum(shares[reply] for reply in _HAD)
    if had >= LIKELY:
        return _HAD[max(_HAD, key=shares.__getitem__)], had
    best = max((reply for reply in shares if reply not in _HAD), key=shares.__getitem__)
    if shares[best] < had:
        return Says.UNCLEAR, had
    return _NOT_HAD.get(best), shares[best]


def _dated(source: Source, subject: str, told: Mention) -> Mention:
    is_over = told.says in (Says.EARLIER, Says.STOPPED, Says.HELD)
    began = source.date_of(f"When was {subject} started?", past=is_over)
    ended = source.date_of(f"When did {subject} end?", past=True) if is_over else UNDATED
    if began != ended:
        return replace(told, began=began, ended=ended)
    # One date for both is when a treatment was had, or when it was stopped.
    return replace(told, began=began) if told.says == Says.EARLIER else replace(told, ended=ended)


def _operation_dated(source: Source, subject: str, told: Mention) -> Mention:
    """With no date of its own, an operation takes its report's, if the report does not only recall it."""
    began = source.date_of(f"When was {subject} done?", past=told.says == Says.EARLIER)
    if told.says not in _HAD.values():
        return replace(told, began=began)
    if began == UNDATED and source.passage.entry.kind in (Kind.PATHOLOGY, Kind.OPERATION):
        asked = f"Is {subject} the operation that this report is about, or the patient's history?"
        whose, chance = source.choose(asked, [_SPECIMEN, _HISTORY], CLEARLY)
        if whose == _SPECIMEN:
            return replace(told, says=Says.NOW, chance=min(told.chance, round(chance, 3)))
    return replace(told, says=Says.EARLIER, began=began)


def _with_intent(source: Source, match: Match, subject: str, told: Mention) -> Mention:
    """Only the words of its own clause are offered: "adjuvant FOLFOX in 2019; now regorafenib"."""
    between = {
        each: source.text[min(each.span[1], match.span[1]) : max(each.span[0], match.span[0])]
        for each in source.of("intent")
    }
    near = (each for each, words in between.items() if len(words) <= INTENT_REACH and ";" not in words)
    offered = list(dict.fromkeys(each.term.name for each in near if match.term.group != "operation"))
    return replace(told, intent=source.choose(f"With what intent is {subject} given?", offered)[0])


def _with_dose(source: Source, subject: str, told: Mention, is_sequence: bool) -> Mention:
    is_drug = told.group != "radiotherapy"
    counts, doses = cycles_in(source.text) if is_drug else {}, (DOSE if is_drug else GRAYS).findall(source.text)
    dose, _ = source.choose(f"What is the dose of {told.name}?", list(dict.fromkeys(doses)), CLEARLY)
    count, _ = source.choose(f"How many cycles of {subject}?", list(counts), CLEARLY)
    # The count of a course that goes on is what is aimed at, and that of a sequence is shared by its halves.
    is_reached = any(found["part"] or found["reached"] for found in CYCLES.finditer(count))
    is_given = not is_sequence and (is_reached or told.says in (Says.EARLIER, Says.STOPPED))
    uneven = is_drug and bool(UNEVEN.search(source.text))
    return replace(told, dose=dose, cycles=counts.get(count, 0) * is_given, uneven=uneven)
