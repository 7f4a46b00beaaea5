"""One passage with the vocabulary's words in it, and how the model is asked about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from patients.records.text import RecordEntry
from qa.catalog.vocabulary import Match, Vocabulary
from qa.inference.checks import Checker
from qa.inference.course.events import EventKind, Mention, Says
from qa.inference.course.reading import dates
from qa.inference.course.reading.dates import Readings
from qa.inference.passages import Passage, sentence_spans

# The model must give a reply this much for it to be taken.
LIKELY = 0.5
MOST_DATES = 8
LONGEST_HEADING = 40
UNDATED = ("", "")


@dataclass(frozen=True)
class Source:
    """`checker` is None for a model that cannot judge a passage. `heading` is that of the list that it stands in."""

    passage: Passage
    vocabulary: Vocabulary
    checker: Checker | None
    heading: str = ""

    @cached_property
    def text(self) -> str:
        return self.passage.flat

    @cached_property
    def matches(self) -> list[Match]:
        return self.vocabulary.matches(self.text)

    @property
    def shown(self) -> str:
        return f"{self.heading} {self.text}".lstrip()

    def masked(self, match: Match) -> str:
        return f"{self.heading} {self.text[: match.span[0]]}X{self.text[match.span[1] :]}".lstrip()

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

    def shares(self, question: str, offered: Sequence[str]) -> dict[str, float]:
        return self.checker.choose(question, offered, self.shown, "detail") if offered and self.checker else {}

    def choose(self, question: str, offered: Sequence[str], least: float = 0.0) -> tuple[str, float]:
        """Nothing, if the passage does not say."""
        shares = self.shares(question, offered)
        best = max(offered, key=shares.__getitem__) if shares else ""
        return (best, shares[best]) if best and shares["silent"] < LIKELY and shares[best] >= least else ("", 0.0)

    def date_of(self, question: str, past: bool) -> Readings:
        found = dates.proposed(self.text, self.passage.entry.date, past)
        return found.get(self.choose(question, list(found)[:MOST_DATES], LIKELY)[0], UNDATED)


def sources_of(entry: RecordEntry, vocabulary: Vocabulary, checker: Checker | None) -> Iterator[Source]:
    """A line such as "Family history:" says what the lines below it are, as far as a blank one or the next label.

    A list whose first line has a label, as "Penicillin: rash" does, goes on past labels.
    """
    heading, has_labels, last = "", False, 0
    for start, end in sentence_spans(entry.text):
        first, *rest = entry.text[start:end].splitlines()
        gap = entry.text[last:start]
        if gap.count("\n") > 1 or (_is_labelled(first) and not has_labels):
            heading = ""
        yield Source(Passage(entry, start, end), vocabulary, checker, heading if "\n" in gap else "")
        if rest and first.rstrip().endswith(":") and len(first) <= LONGEST_HEADING:
            heading, has_labels = first.strip(), _is_labelled(rest[0].strip())
        last = end


def _is_labelled(line: str) -> bool:
    return line[:1].isalpha() and ":" in line[:LONGEST_HEADING]
