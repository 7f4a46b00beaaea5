"""The receptors, genes, markers and scores that a passage gives."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from patients.importers.rows import Kind
from qa.catalog.figures import figures, has_date
from qa.catalog.vocabulary import Match
from qa.inference.course.events import EventKind, Mention, Says
from qa.inference.course.reading.source import Source

# In characters: how far after its name a result may stand.
REACH = 60
MOST_NUMBERS = 5
# A result that the model gives less than this is not taken, even if the passage has words for no other.
POSSIBLE = 0.1

_PERCENTAGE = re.compile(
    r"[\s:=(-]{0,4}(?P<figure>(?P<sign>[<>≥]\s?)?(?P<number>\d{1,3}(?:[.,]\d)?)(?P<to>[-–]\d{1,3})?\s?%)"
)
_SCORE = re.compile(r"[\s:=(-]{0,4}(?:(?:IHC|score)\W{1,3})?(?P<figure>[0-3] ?\+|0(?![\d.,]\d))", re.I)
_BY_SCORE = {"0": "negative", "1": "low", "2": "equivocal", "3": "positive"}
_ISH = re.compile(r"\b[A-Z]{0,2}ISH\b|(?i:amplifi|hybridi|monistu)")
_BY_GENE = {"Yes": "positive", "No": "low"}
_DENIAL = re.compile(r"\b(?:no|not|non|none|nor|without|negative for|ei|eikä)\b", re.I)
# Words that propose a result. A small model may otherwise give one that the passage has no word for.
_WORDS = {
    "positive": re.compile(
        r"\+|\b[A-Z]\d{2,4}[A-Z*]|\b[cp]\.\w|[\dA-Z]m\b|(?i:pos|express|mut|patho?gee?n|variant|carrier|kantaja|detected"
        r"|found|todet|del|exon|fusion|fuusio|rearrang|transloc|amplifi|meth?yl|alter|abn|high|-H\b|deficien|dMMR|loss)"
    ),
    "negative": re.compile(r"[-–](?![\w+])|neg|wt\b|wild|villi|normal|unm|stable|MSS|pMMR|proficien|intact", re.I),
    "equivocal": re.compile(r"equivocal|borderline|indetermin|raja-arvo", re.I),
    "low": re.compile(r"\blow|matala", re.I),
}
# As in a laboratory's list, the name and the number are all of their clause: "CEA 12 (was 8), ECOG 1."
_CLAUSE_START = re.compile(r"(?:^|[,;.] )$")
_LISTED = re.compile(r"[\s:=]{1,3}(?P<number><?\d{1,6}(?:[.,]\d{1,3})?)(?: ?(?:%|\w+/\w+))?(?:$|[,;.](?: |$)| \()")


def results_in(source: Source) -> Iterator[Mention]:
    named = set()
    for match in source.of("results"):
        term = match.term
        # A passage may give a receptor for each breast. Of other words that come twice, the model is asked once.
        if term in named and not (term.group == "receptor" and _figure(source, match)):
            continue
        named.add(term)
        value, figure, chance = _READERS.get(term.group, _number)(source, match)
        if value:
            began = source.date_of(f"When was {term.name} tested?", past=True)
            told = source.mention(EventKind.RESULT, term.name, term.group, Says.NOW, chance)
            yield replace(told, value=value, figure=figure, began=began)


def _receptor(source: Source, match: Match) -> tuple[str, str, float]:
    """A figure gives the result by rule. Outside a pathology report, the model says whether it is a result."""
    name = match.term.name
    found = _figure(source, match)
    if not found:
        offered = ["Positive", "Negative", *["Equivocal", "Low"] * (name == "HER2")]
        if not (source.checker and _worded(source, match)):
            return "", "", 0.0
        shares = source.shares(f"What is the {source.written(match)} status?", offered)
        return _likeliest(source, match, {reply.lower(): share for reply, share in shares.items()})
    written, chance = found["figure"], 1.0
    if source.passage.entry.kind != Kind.PATHOLOGY:
        written, chance = source.choose(f"What is the result of {name}?", [written])
    if not written:
        return "", "", 0.0
    if name == "HER2":
        value, decided = _her2(source, written[0])
        return value, written, min(chance, decided)
    number, sign = float(found["number"].replace(",", ".")), (found["sign"] or "").strip()
    figure = f"{sign}{found['number']}{found['to'] or ''} %"
    if number < 1 and found["to"]:
        return "equivocal", figure, chance
    return "negative" if number < 1 or (number == 1 and sign == "<") else "positive", figure, chance


def _figure(source: Source, match: Match) -> re.Match[str] | None:
    return (_SCORE if match.term.name == "HER2" else _PERCENTAGE).match(source.after(match, REACH))


def _her2(source: Source, score: str) -> tuple[str, float]:
    """2+ waits for the gene's test, and an amplified gene outweighs a lower score."""
    is_tested = score != "3" and _ISH.search(source.text)
    amplified, chance = source.choose("Is the HER2 gene amplified?", list(_BY_GENE) if is_tested else [])
    if amplified == "Yes" or (amplified and score == "2"):
        return _BY_GENE[amplified], chance
    return _BY_SCORE[score], 1.0


def _gene(source: Source, match: Match) -> tuple[str, str, float]:
    if not (source.checker and _worded(source, match)):
        return "", "", 0.0
    (shares,) = source.checker.told_of("gene", [(match.term.name, source.shown)])
    return _likeliest(source, match, shares)


def _worded(source: Source, match: Match) -> list[str]:
    """The words after its name count first. In "EGFR and ALK are negative" they come only after the next name."""
    own = source.written(match) + source.after(match, REACH)
    found = [result for result, words in _WORDS.items() if words.search(own)]
    found = found or [result for result, words in _WORDS.items() if words.search(source.shown)]
    return [*found, "negative"] if _DENIAL.search(source.shown) else found


def _likeliest(source: Source, match: Match, shares: Mapping[str, float]) -> tuple[str, str, float]:
    worded = {result: shares[result] for result in _worded(source, match) if result in shares}
    best, neither = max(worded, key=worded.__getitem__, default=""), shares["silent"]
    if not best or worded[best] < max(neither, POSSIBLE):
        return "", "", 0.0
    return best, "", worded[best] / (sum(worded.values()) + neither)


def _number(source: Source, match: Match) -> tuple[str, str, float]:
    after, most = source.after(match, REACH), match.term.most
    numbers = {
        f"{'<' * (f'<{each.text}' in after.replace(' ', ''))}{each.text}": each.number
        for each in figures(after)
        if each.number is not None and each.text[0].isdigit() and not each.millimetres
        if (most is None or each.number <= most) and not (most and has_date(each.text))
    }
    offered = list(numbers)[:MOST_NUMBERS]
    listed = _CLAUSE_START.search(source.text[: match.span[0]]) and _LISTED.match(source.text, match.span[1])
    if offered and (
        (listed and listed["number"] == offered[0] and not has_date(offered[0]))
        or (len(offered) == 1 and source.passage.entry.kind == Kind.LABORATORY)
    ):
        written, chance = offered[0], 1.0
    else:
        written, chance = source.choose(f"What is the result of {match.term.name}?", offered)
    return (f"{'<' * written.startswith('<')}{numbers[written]}", "", chance) if written else ("", "", 0.0)


_READERS = {"receptor": _receptor, "gene": _gene}
