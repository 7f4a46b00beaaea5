"""Reads one entry for the events that it tells of. The vocabulary proposes, and the model decides."""

from patients.records.text import RecordEntry
from qa.catalog import data, prompts
from qa.catalog.vocabulary import Vocabulary
from qa.inference.checks import Checker
from qa.inference.course.events import Mention
from qa.inference.course.reading.coded import coded_as, coded_results, coded_treatments
from qa.inference.course.reading.findings import findings_in
from qa.inference.course.reading.results import results_in
from qa.inference.course.reading.source import Source
from qa.inference.course.reading.treatments import treatments_in
from qa.inference.passages import Passage, sentence_spans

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
    sources = (Source(Passage(entry, *span), vocabulary, checker) for span in sentence_spans(entry.text))
    readers = (treatments_in, findings_in, results_in)
    return [mention for source in sources if source.matches for read in readers for mention in read(source)]


def reading_signature(vocabulary: Vocabulary, judges: bool) -> str:
    return data.fingerprint([METHOD, prompts.course_fingerprint(), vocabulary.fingerprint, judges])
