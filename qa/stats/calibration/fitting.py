"""Fit one conditional logit for all questions with options."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa.stats.calibration.features import feature_names, features
from qa.stats.calibration.folds import split_by_patient
from qa.stats.calibration.logit import ConditionalLogit, Prior
from qa.stats.calibration.options import OptionCalibrator, QuestionWeights, has_bias
from qa.stats.calibration.values import Example, Prediction
from qa.stats.calibration.words import LEAST_WEIGHT, Column, word_design

SLOPE = Prior(spread=1.5)
# With no labels, the calibrator repeats the mean of the two wordings, and leans to the two readings.
SLOPES = {
    "first_wording": Prior(spread=1.5, mean=0.5),
    "second_wording": Prior(spread=1.5, mean=0.5),
    "unexplored": Prior(spread=1.5, mean=1.0),
    "named": Prior(spread=1.5, mean=1.0),
    "derived_and_nothing_named": Prior(spread=1.5, mean=2.0),
    "readings_agree": Prior(spread=1.5, mean=1.0, never_negative=True),
}
WORD = Prior(spread=1.0)
DEVIATION = Prior(spread=0.5)
BIAS = Prior(spread=1.5)
STATED_BIAS = Prior(spread=1.5, never_negative=True)


class _Bias(NamedTuple):
    question: str
    option: str
    stated_and_rare: bool


def fit(examples: Sequence[Example], use_model: bool = True) -> OptionCalibrator:
    """Without `use_model` this is the baseline that only counts words.

    A label that is not among a closed question's options teaches nothing about them, and is left out.
    """
    return _fit([(example, features(example.observation, use_model)) for example in examples], use_model)


def cross_fit(examples: Sequence[Example], folds: int = 10, use_model: bool = True) -> list[Prediction]:
    """A prediction for each example, in order, from a calibrator that never saw its patient."""
    encoded = [(example, features(example.observation, use_model)) for example in examples]
    predictions: dict[int, Prediction] = {}
    for fitting, held_out in split_by_patient([example.patient for example in examples], folds):
        calibrator = _fit([encoded[at] for at in fitting], use_model)
        predictions |= {at: calibrator.predict(examples[at].observation) for at in held_out}
    return [predictions[at] for at in range(len(examples))]


def _fit(encoded: Sequence[tuple[Example, NDArray[np.float64]]], use_model: bool) -> OptionCalibrator:
    names = feature_names(use_model)
    usable = [
        (example, rows)
        for example, rows in encoded
        if example.observation.open_ended or example.truth in example.observation.options
    ]
    if not usable:
        return OptionCalibrator(use_model, {name: SLOPES.get(name, SLOPE).mean for name in names}, {})
    examples, blocks = zip(*usable, strict=True)
    by_question = _count_labels(examples)
    design, biases, words = _design(examples, blocks, by_question)
    priors = [
        *(SLOPES.get(name, SLOPE) for name in names),
        *[DEVIATION] * (len(by_question) * len(names)),
        *(STATED_BIAS if bias.stated_and_rare else BIAS for bias in biases),
        *[WORD] * len(words),
    ]
    sizes = [len(block) for block in blocks]
    chosen = [_true_row(example) for example in examples]

    # Read back in the order of the columns.
    solved = iter(ConditionalLogit(design, sizes, chosen, priors).solve().tolist())
    slopes = {name: next(solved) for name in names}
    for weights in by_question.values():
        weights.deviations.update({name: next(solved) for name in names})
    for bias in biases:
        weights = by_question[bias.question]
        (weights.stated_biases if bias.stated_and_rare else weights.biases)[bias.option] = next(solved)
    for (question, option, word), weight in zip(words, solved, strict=True):
        if abs(weight) >= LEAST_WEIGHT:
            by_question[question].words.setdefault(option, {})[word] = round(weight, 3)
    return OptionCalibrator(use_model, slopes, by_question)


def _count_labels(examples: Sequence[Example]) -> dict[str, QuestionWeights]:
    by_question = defaultdict(list)
    for example in examples:
        by_question[example.observation.question].append(example)
    return {question: _counted(by_question[question]) for question in sorted(by_question)}


def _counted(examples: Sequence[Example]) -> QuestionWeights:
    wrong = [agreed != example.truth for example in examples if (agreed := example.observation.agreed)]
    # A number needs no count, and would carry a patient's own value into the stored calibrator.
    labels = Counter(example.truth for example in examples if has_bias(example.observation, example.truth))
    return QuestionWeights(len(examples), len(wrong), sum(wrong), dict(labels))


def _true_row(example: Example) -> int:
    options = example.observation.options
    return options.index(example.truth) if example.truth in options else len(options)


def _design(
    examples: Sequence[Example],
    blocks: Sequence[NDArray[np.float64]],
    by_question: dict[str, QuestionWeights],
) -> tuple[Any, list[_Bias], list[Column]]:
    """Columns for the shared slopes, each question's deviations, the biases and the words."""
    from scipy.sparse import csr_array, hstack

    dense = np.concatenate(blocks)
    height, width = dense.shape
    numbers = {question: number for number, question in enumerate(by_question)}
    questions = np.repeat(
        [numbers[example.observation.question] for example in examples], [len(block) for block in blocks]
    )
    rows, columns = np.nonzero(dense)
    deviations = csr_array(
        (dense[rows, columns], (rows, questions[rows] * width + columns)),
        shape=(height, width * len(numbers)),
    )
    bias_rows, bias_columns, biases = _bias_cells(examples, by_question)
    indicators = csr_array((np.ones(len(bias_rows)), (bias_rows, bias_columns)), shape=(height, len(biases)))
    of_words, words = word_design(examples, lambda seen, option: by_question[seen.question].is_common(seen, option))
    return hstack([csr_array(dense), deviations, indicators, of_words], format="csr"), biases, words


def _bias_cells(
    examples: Sequence[Example], by_question: dict[str, QuestionWeights]
) -> tuple[list[int], list[int], list[_Bias]]:
    biases: dict[_Bias, int] = {}
    rows, columns = [], []
    start = 0
    for example in examples:
        observation = example.observation
        weights = by_question[observation.question]
        for at, (option, mentions) in enumerate(zip(observation.options, observation.stated, strict=True)):
            if has_bias(observation, option):
                bias = _Bias(observation.question, option, mentions > 0 and weights.is_rare(observation, option))
                rows.append(start + at)
                columns.append(biases.setdefault(bias, len(biases)))
        start += len(observation.options) + observation.open_ended
    return rows, columns, list(biases)
