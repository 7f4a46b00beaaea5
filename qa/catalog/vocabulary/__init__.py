"""The drugs, operations, findings, results and side effects whose words propose the events of a disease's course."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from qa.catalog import data, phrases
from qa.catalog.data import CatalogError
from qa.catalog.phrases import ANY_ENDING, Span

TABLES = ("drugs", "regimens", "procedures", "findings", "results", "toxicities")
# A shorter stem would be found within unrelated words.
SHORTEST_INNER_STEM = 7

# The M of "pT2N1M0" is a word too.
_FIRST_WORD = re.compile(r"(?<!\w)(?:[^\W\d]+|\d+)|(?:(?<=N[0-3xX])|(?<=N[0-3][a-c])|(?<=N1mi))[cp]?M(?=[01])")
_PREFIX = 3
_LISTS = ("words", "parts", "later", "codes")
# "ECx4" is four cycles of EC.
_END = r"(?=[x×]\d|\W|$)"


@dataclass(frozen=True)
class Term:
    name: str
    table: str
    group: str = ""
    fi: str = ""
    words: tuple[str, ...] = ()
    # ATC for a drug, SNOMED CT for a procedure, LOINC for a result.
    code: str = ""
    # Beginnings of NOMESCO codes, or of the ATC codes of a class that is only a part of its group.
    codes: tuple[str, ...] = ()
    # What a regimen is made of.
    parts: tuple[str, ...] = ()
    # Those of its parts that are given after the others.
    later: tuple[str, ...] = ()
    # Its name stands for other drugs in other cancers.
    ambiguous: bool = False
    # A class of drugs.
    general: bool = False
    cumulative: bool = False
    unit: str = ""
    most: float | None = None

    def label(self, language: str) -> str:
        return (language == "fi" and self.fi) or self.name

    def is_within(self, word: str) -> bool:
        """Finnish writes "liver metastasis" as one word."""
        stems = (each.removesuffix(ANY_ENDING).lower() for each in self.words if each.endswith(ANY_ENDING))
        return any(len(stem) >= SHORTEST_INNER_STEM and stem in word.lower() for stem in stems)


@dataclass(frozen=True)
class Match:
    term: Term
    span: Span


@dataclass(frozen=True, eq=False)
class Vocabulary:
    terms: tuple[Term, ...]

    @cached_property
    def fingerprint(self) -> str:
        return data.fingerprint([asdict(term) for term in self.terms])

    def named(self, name: str) -> Term | None:
        """A regimen may share its name with a drug or a result, and gives way."""
        return self._by_name.get(name.casefold())

    def is_class(self, name: str) -> bool:
        return bool((term := self.named(name)) and term.general)

    def is_of_class(self, name: str, class_name: str) -> bool:
        drug, kind = self.named(name), self.named(class_name)
        if not (drug and kind and kind.general) or drug.general or drug.group != kind.group:
            return False
        return not (kind.codes and drug.code) or drug.code.startswith(kind.codes)

    def of_group(self, group: str) -> list[Term]:
        return [term for term in self.terms if term.group == group]

    def matches(self, text: str) -> list[Match]:
        """In the text's order. Of two that overlap the longer is kept, and both if they are the same words."""
        found: list[Match] = []
        for word in _FIRST_WORD.finditer(text):
            here = [
                Match(term, match.span())
                for key in dict.fromkeys([word[0][:_PREFIX], word[0].removesuffix("x")[:_PREFIX]])
                for phrase, term in self._index.get(key.lower(), ())
                if (match := _compiled(phrase).match(text, word.start()))
            ]
            end = max((each.span[1] for each in here), default=0)
            if here and (not found or end > found[-1].span[1]):
                found += dict.fromkeys(each for each in here if each.span[1] == end)
        return found

    @cached_property
    def _by_name(self) -> dict[str, Term]:
        return {term.name.casefold(): term for term in sorted(self.terms, key=lambda term: term.table != "regimens")}

    @cached_property
    def _index(self) -> dict[str, list[tuple[str, Term]]]:
        index = defaultdict(list)
        for term in self.terms:
            for phrase in dict.fromkeys(filter(None, (term.name, term.fi, *term.words))):
                if first := _FIRST_WORD.match(phrase):
                    index[first[0][:_PREFIX].lower()].append((phrase, term))
        return dict(index)


@cache
def vocabulary(site_folder: Path | None = None) -> Vocabulary:
    """A site's files have the names of ours. Its `words` are added to a term that we have, and the rest replaces."""
    tables = {name: _read(_own(name)) for name in TABLES}
    for path in sorted(site_folder.glob("*.toml")) if site_folder else ():
        if path.stem not in tables:
            raise CatalogError(f"{path} is no part of the vocabulary. Name it after one of {', '.join(TABLES)}.")
        for name, fields in _read(path).items():
            ours = tables[path.stem].get(name, {})
            tables[path.stem][name] = ours | fields | {"words": [*ours.get("words", ()), *fields.get("words", ())]}
    found = Vocabulary(tuple(_terms(tables)))
    for term in found.terms:
        if unknown := [part for part in term.parts if not found.named(part)]:
            raise CatalogError(f"The regimen {term.name} has a part that the vocabulary lacks: {unknown[0]}.")
    return found


def _read(path: Path) -> dict[str, dict[str, Any]]:
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise CatalogError(f"{path} cannot be read: {error}") from error
    for name, fields in stored.items():
        lists = [fields.get(key, []) for key in _LISTS] if isinstance(fields, dict) else [None]
        if not all(isinstance(own, list) and all(isinstance(each, str) for each in own) for own in lists):
            raise CatalogError(f'In {path}, {name} must be a table, such as {{ words = ["one", "another"] }}.')
    return stored


def _terms(tables: dict[str, dict[str, dict[str, Any]]]) -> Iterator[Term]:
    groups = {table: {each.get("group", "") for each in _read(_own(table)).values()} for table in tables}
    for table, stored in tables.items():
        for name, fields in stored.items():
            own: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
            try:
                term = Term(name, table, **own)
            except TypeError as error:
                raise CatalogError(f"The term {name} of {table}.toml has a field that is not known: {error}") from error
            if term.group not in groups[table]:
                known = ", ".join(sorted(groups[table])) or "none"
                raise CatalogError(f"The term {name} of {table}.toml needs one of these as its group: {known}.")
            yield term


def _own(table: str) -> Path:
    return Path(__file__).with_name(f"{table}.toml")


@lru_cache(maxsize=8192)
def _compiled(phrase: str) -> re.Pattern[str]:
    return re.compile(phrases.pattern_of(phrase) + _END, re.I)
