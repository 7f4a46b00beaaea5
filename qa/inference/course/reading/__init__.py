"""Reads one entry for the events that it tells of. The vocabulary proposes, and the model decides."""

from collections.abc import Sequence
from itertools import permutations

from patients.records.text import RecordEntry
from qa.catalog import data, prompts
from qa.catalog.vocabulary import Vocabulary
from qa.inference.checks import Checker
from qa.inference.course.events import Mention
from qa.inference.course.reading.coded import coded_as, coded_results, coded_treatments
from qa.inference.course.reading.findings import findings_in
from qa.inference.course.reading.results import results_in
from qa.inference.course.reading.source import Source, sources_of
from qa.inference.course.reading.treatments import treatments_in

# Raise it with any change of code to what an entry is read as: stored readings are then made again.
METHOD = 3


def read_entry(entry: RecordEntry, vocabulary: Vocabulary, checker: Checker | None) -> list[Mention]:
    """With no checker, what needs a model is left unclear."""
    if entry.unread:
        return []
    if entry.results:
        return list(coded_results(entry, vocabulary))
    if says := coded_as(entry):
        return list(coded_treatments(entry, vocabulary, says))
    sources = list(sources_of(entry, vocabulary, checker))
    found = [*treatments_in(sources, checker), *findings_in(sources, checker)]
    found += [each for source in sources for each in results_in(source)]
    return _without_rivals(found, sources)


def _without_rivals(found: list[Mention], sources: Sequence[Source]) -> list[Mention]:
    """ "PR" is a partial response or a receptor, and not both."""
    ambiguous = {
        (source.passage.start, one.term.name)
        for source in sources
        for one, other in permutations(source.of("status", "results"), 2)
        if one.span == other.span
    }
    rivals = sorted((each for each in found if (each.span[0], each.name) in ambiguous), key=lambda each: each.chance)
    meant = {each.span: each.name for each in rivals}
    return [each for each in found if (each.span[0], each.name) not in ambiguous or meant[each.span] == each.name]


def reading_signature(vocabulary: Vocabulary, judges: bool) -> str:
    return data.fingerprint([METHOD, prompts.course_fingerprint(), vocabulary.fingerprint, judges])
