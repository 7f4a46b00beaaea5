"""Reads one entry for the events that it tells of. The vocabulary proposes, and the model decides."""

from itertools import permutations

from patients.records.text import RecordEntry
from qa.catalog import data, prompts
from qa.catalog.vocabulary import Vocabulary
from qa.inference.checks import Checker
from qa.inference.course.events import Mention
from qa.inference.course.reading.coded import coded_as, coded_results, coded_treatments
from qa.inference.course.reading.findings import findings_in
from qa.inference.course.reading.results import results_in
from qa.inference.course.reading.source import sources_of
from qa.inference.course.reading.treatments import treatments_in

# Raise it with any change of code to what an entry is read as: stored readings are then made again.
METHOD = 1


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
    for source in sources:
        # "PR" is a partial response or a receptor, and not both.
        pairs = permutations(source.of("status", "results"), 2)
        names = {one.term.name for one, other in pairs if one.span == other.span}
        rivals = [each for each in found if each.name in names and each.span[0] == source.passage.start]
        for weaker in sorted(rivals, key=lambda each: each.chance)[:-1]:
            found.remove(weaker)
    return found


def reading_signature(vocabulary: Vocabulary, judges: bool) -> str:
    return data.fingerprint([METHOD, prompts.course_fingerprint(), vocabulary.fingerprint, judges])
