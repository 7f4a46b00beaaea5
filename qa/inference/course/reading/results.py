"""The receptors, genes, markers and scores that a passage gives."""

import re
from collections.abc import Iterator
from dataclasses import replace

from patients.importers.rows import Kind
from qa.catalog.figures import figures, has_date
from qa.catalog.vocabulary import Match
from qa.inference.course.events import EventKind, Mention, Says
from qa.inference.course.reading.source import Source

# In characters: how far after its name a result may stand.
REACH = 60
MOST_NUMBERS = 5

_PERCENTAGE = re.compile(r"[\s:=(-]{0,4}(?P<under><\s?)?(?P<number>\d{1,3}(?:[.,]\d)?)\s?%")
_SCORE = re.compile(r"[\s:=(-]{0,4}(?:(?:IHC|score)\W{1,3})?(?P<score>[013] ?\+|0(?![\d.,]\d))", re.I)
_BY_SCORE = {"0": "negative", "1": "low", "3": "positive"}
_OF_A_GENE = {"Mutated": "positive", "Not mutated": "negative"}


def results_in(source: Source) -> Iterator[Mention]:
    for match in {each.term: each for each in reversed(source.of("results"))}.values():
        term = match.term
        value, figure, chance = _READERS.get(term.group, _number)(source, match)
        if value:
            began = source.date_of(f"When was {term.name} tested?", past=True)
            told = source.mention(EventKind.RESULT, term.name, term.group, Says.NOW, chance)
            yield replace(told, value=value, figure=figure, began=began)


def _receptor(source: Source, match: Match) -> tuple[str, str, float]:
    """A report's figure gives the result by rule. HER2 2+ gives none, as it waits for the gene's test."""
    name, after = match.term.name, source.after(match, REACH)
    if source.passage.entry.kind == Kind.PATHOLOGY:
        if name == "HER2" and (score := _SCORE.match(after)):
            return _BY_SCORE[score["score"][0]], score["score"], 1.0
        if name != "HER2" and (share := _PERCENTAGE.match(after)):
            number = float(share["number"].replace(",", "."))
            none = number < 1 or (number == 1 and share["under"])
            return "negative" if none else "positive", f"{'<' * bool(share['under'])}{share['number']} %", 1.0
    offered = ["Positive", "Negative", *["Equivocal", "Low"] * (name == "HER2")]
    value, chance = source.choose(f"What is the tumour's {source.written(match)} status?", offered)
    return value.lower(), "", chance


def _gene(source: Source, match: Match) -> tuple[str, str, float]:
    value, chance = source.choose(f"What did the test of {match.term.name} show?", list(_OF_A_GENE))
    return _OF_A_GENE.get(value, ""), "", chance


def _number(source: Source, match: Match) -> tuple[str, str, float]:
    after, most = source.after(match, REACH), match.term.most
    numbers = {
        f"{'<' * (f'<{each.text}' in after.replace(' ', ''))}{each.text}": each.number
        for each in figures(after)
        if each.number is not None and each.text[0].isdigit() and not each.millimetres
        if (most is None or each.number <= most) and not (most and has_date(each.text))
    }
    offered = list(numbers)[:MOST_NUMBERS]
    if len(offered) == 1 and source.passage.entry.kind == Kind.LABORATORY:
        written, chance = offered[0], 1.0
    else:
        written, chance = source.choose(f"What is the latest {match.term.name}?", offered)
    return (f"{'<' * written.startswith('<')}{numbers[written]}", "", chance) if written else ("", "", 0.0)


_READERS = {"receptor": _receptor, "gene": _gene}
