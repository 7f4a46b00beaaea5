"""Features that are learnt from the labels: the words around an option's mentions, and around the subject.

They are how a fit finds out that "ductal" before "in situ" is no subtype, in a site's own language and style.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from qa.stats.calibration.values import Example, Observation

# A word that fewer patients have teaches nothing, and could tell of one of them.
LEAST_PATIENTS = 5
MOST_WORDS = 1000
# The length of each row of features, which sets how far the words together can move an option.
CONTEXT_LENGTH, SUBJECT_LENGTH = 1.25, 1.75
# Smaller weights are not stored.
LEAST_WEIGHT = 0.02
# In place of an option, for the words around the mentions of any.
ANY_OPTION = ""

# By option, and then by word.
WordWeights = Mapping[str, Mapping[str, float]]
Column = tuple[str, str, str]


def word_utility(observation: Observation, at: int, weights: WordWeights) -> float:
    of_option = weights.get(observation.options[at], {})
    return _sum(_context(observation, at), CONTEXT_LENGTH, weights.get(ANY_OPTION, {})) + (
        _sum(observation.words.split(), SUBJECT_LENGTH, of_option) if of_option else 0.0
    )


def word_design(examples: Sequence[Example], is_common: Callable[[Observation, str], bool]) -> tuple[Any, list[Column]]:
    """A sparse matrix with a row for each option, and its columns as (question, option, word)."""
    from scipy.sparse import csr_array

    contexts, subjects = _vocabularies(examples)
    # Each question and option has a run of columns, one for each word of a vocabulary.
    starts: dict[tuple[str, str], int] = {}
    columns: list[Column] = []
    cells, values, sizes = [np.zeros(0, np.int32)], [np.zeros(0)], []

    def add(question: str, option: str, vocabulary: dict[str, int], known: list[int], value: float) -> int:
        if (question, option) not in starts:
            starts[question, option] = len(columns)
            columns.extend((question, option, word) for word in vocabulary)
        cells.append(np.array(known, np.int32) + starts[question, option])
        values.append(np.full(len(known), value))
        return len(known)

    for example in examples:
        observation, key = example.observation, example.observation.question
        of_subject = _encoded(observation.words.split(), SUBJECT_LENGTH, subjects[key])
        for at, option in enumerate(observation.options):
            size = 0
            if context := _context(observation, at):
                size += add(key, ANY_OPTION, contexts[key], *_encoded(context, CONTEXT_LENGTH, contexts[key]))
            if observation.words and is_common(observation, option):
                size += add(key, option, subjects[key], *of_subject)
            sizes.append(size)
        sizes += [0] * observation.open_ended
    matrix = (np.concatenate(values), np.concatenate(cells), np.cumsum([0, *sizes]))
    return csr_array(matrix, shape=(len(sizes), len(columns))), columns


def _vocabularies(examples: Sequence[Example]) -> Iterator[dict[str, dict[str, int]]]:
    """By question, those of the contexts and then those of the subject."""
    for of_contexts in (True, False):
        seen: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for example in examples:
            observation = example.observation
            words = " ".join(observation.contexts) if of_contexts else observation.words
            seen[observation.question][example.patient].update(words.split())
        yield {question: _vocabulary(list(by_patient.values())) for question, by_patient in seen.items()}


def _vocabulary(by_patient: list[set[str]]) -> dict[str, int]:
    counts = Counter(word for words in by_patient for word in words)
    common = sorted((-count, word) for word, count in counts.items() if count >= LEAST_PATIENTS)
    return {word: at for at, (_, word) in enumerate(common[:MOST_WORDS])}


def _context(observation: Observation, at: int) -> list[str]:
    counts = observation.contexts and observation.options[at] not in observation.turned_down
    return observation.contexts[at].split() if counts else []


def _encoded(words: list[str], length: float, vocabulary: dict[str, int]) -> tuple[list[int], float]:
    return [vocabulary[word] for word in words if word in vocabulary], length / math.sqrt(len(words) or 1)


def _sum(words: list[str], length: float, weights: Mapping[str, float]) -> float:
    return sum(weights.get(word, 0.0) for word in words) * length / math.sqrt(len(words) or 1)
