"""One passage with the vocabulary's words in it, and how the model is asked about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from patients.importers.rows import Kind
from qa.catalog.vocabulary import Match, Vocabulary
from qa.inference.checks import Checker
from qa.inference.course.events import EventKind, Mention, Says
from qa.inference.course.reading import dates
from qa.inference.course.reading.dates import Readings
from qa.inference.passages import Passage

# The model must give a reply this much for it to be taken.
LIKELY = 0.5
MOST_DATES = 8
UNDATED = ("", "")


@dataclass(frozen=True)
class Source:
    """`checker` is None for a model that cannot judge a passage."""

    passage: Passage
    vocabulary: Vocabulary
    checker: Checker | None

    @cached_property
    def text(self) -> str:
        return self.passage.flat

    @cached_property
    def matches(self) -> list[Match]:
        return self.vocabulary.matches(self.text)

    @property
    def is_report(self) -> bool:
        return self.passage.entry.kind in (Kind.PATHOLOGY, Kind.IMAGING, Kind.OPERATION, Kind.LABORATORY)

    def of(self, *tables_or_groups: str) -> list[Match]:
        return [each for each in self.matches if {each.term.table, each.term.group} & {*tables_or_groups}]

    def written(self, match: Match) -> str:
        return self.text[slice(*match.span)]

    def after(self, match: Match, length: int) -> str:
        """As far as the next term of its table."""
        following = (each.span[0] for each in self.of(match.term.table) if each.span[0] >= match.span[1])
        return self.text[match.span[1] : min(match.span[1] + length, *following, len(self.text))]

    def mention(self, kind: EventKind, name: str, group: str, says: Says, chance: float) -> Mention:
        return Mention(kind, name, group, says, round(chance, 3), (self.passage.start, self.passage.end))

    def choose(self, question: str, offered: Sequence[str]) -> tuple[str, float]:
        """Nothing, if the passage does not say."""
        if not (offered and self.checker):
            return "", 0.0
        shares = self.checker.choose(question, offered, self.text)
        best = max(offered, key=shares.__getitem__)
        return (best, shares[best]) if shares["silent"] < LIKELY else ("", 0.0)

    def date_of(self, question: str, past: bool) -> Readings:
        found = dates.proposed(self.text, self.passage.entry.date, past)
        written, chance = self.choose(question, list(found)[:MOST_DATES])
        return found[written] if chance >= LIKELY else UNDATED
