import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

from qa.stats.calibration import Example, Observation, OptionCalibrator, cross_fit, fit
from qa.stats.metrics import brier, reliability

OPTIONS = {"side": ("Left", "Right", "Bilateral", "Unknown"), "stage": ("T1", "T2", "ypT2", "Unknown")}


def observe(question, logits, mentions):
    scores = tuple(log_softmax(logits).tolist())
    return Observation(question, OPTIONS[question], (scores, scores), tuple(mentions), "Unknown")


def closed_examples(patients, seed):
    """The model leans to the first option. The third is sometimes mentioned, but never true."""
    random = np.random.default_rng(seed)
    examples = []
    for patient in range(patients):
        for question, options in OPTIONS.items():
            true = np.eye(4)[random.choice(4, p=[0.45, 0.45, 0, 0.1])]
            logits = 1.5 * true + [2, 0, 0, 0] + random.normal(size=(2, 4))
            scores = tuple(map(tuple, log_softmax(logits, axis=1).tolist()))
            mentions = tuple(random.poisson(1.5 * true + [0.3, 0.3, 0.1, 0]).tolist())
            observation = Observation(question, options, scores, mentions, "Unknown")
            examples.append(Example(observation, options[true.argmax()], f"p{patient}"))
    return examples


def number_examples(patients, seed):
    """The model is always sure of its first candidate, but in a third the truth was never explored."""
    random = np.random.default_rng(seed)
    scores = (tuple(log_softmax([5, 0, 0]).tolist()),)
    examples = []
    for patient in range(patients):
        first, second, unexplored = map(str, random.choice(300, 3, replace=False))
        observation = Observation("size", (first, second, "Unknown"), scores, (1, 0, 0), "Unknown", True, 0.01)
        examples.append(Example(observation, first if patient % 3 else unexplored, f"p{patient}"))
    return examples


@pytest.fixture(scope="module")
def calibrator():
    return fit(closed_examples(400, seed=0) + number_examples(150, seed=0))


@pytest.fixture(scope="module")
def unseen():
    return closed_examples(500, seed=1)


def test_corrects_a_bias_and_means_what_it_says(calibrator, unseen):
    predictions = [calibrator.predict(example.observation) for example in unseen]
    correct = [p.answer == e.truth for p, e in zip(predictions, unseen, strict=True)]
    alone = [e.observation.options[np.mean(e.observation.scores, axis=0).argmax()] == e.truth for e in unseen]
    assert np.mean(correct) > np.mean(alone) + 0.15
    assert reliability([p.confidence for p in predictions], correct).ece < 0.04
    assert sum(predictions[0].probabilities.values()) == pytest.approx(1)


def test_the_baseline_ignores_the_model_and_does_worse(calibrator, unseen):
    baseline = fit(closed_examples(400, seed=0), use_model=False)
    truths = [example.truth for example in unseen]
    with_model, without = (
        brier([each.predict(example.observation).probabilities for example in unseen], truths)
        for each in (calibrator, baseline)
    )
    assert with_model < without
    one, other = (observe("side", logits, [1, 0, 1, 0]) for logits in ([0, 0, 9, 0], [0, 9, 0, 0]))
    assert baseline.predict(one) == baseline.predict(other)


@pytest.mark.parametrize("question", OPTIONS)
@pytest.mark.parametrize("mentions", [[0, 0, 1, 0], [3, 3, 3, 0], [1, 0, 2, 9]])
def test_a_stated_rare_option_that_the_model_chose_stays_the_answer(calibrator, question, mentions):
    prediction = calibrator.predict(observe(question, [0, 0, 0.1, 0], mentions))
    assert prediction.answer == OPTIONS[question][2]
    assert prediction.confidence == prediction.probabilities[prediction.answer]
    assert prediction.guarded


@pytest.mark.parametrize(("mentions", "guarded"), [([0, 2, 2, 0], True), ([0, 3, 2, 0], False), ([0, 0, 0, 0], False)])
def test_a_rare_option_stated_as_often_as_the_answer_forces_review(calibrator, mentions, guarded):
    prediction = calibrator.predict(observe("side", [0, 9, 0, 0], mentions))
    assert (prediction.answer, prediction.guarded) == ("Right", guarded)


def test_a_rare_option_is_held_back_only_where_the_record_is_silent(calibrator):
    weights, observation = calibrator.by_question["side"], observe("side", [0] * 4, [0] * 4)
    assert weights.bias(observation, "Bilateral", mentions=0) < 0
    assert weights.bias(observation, "Bilateral", mentions=1) >= 0


def test_a_question_that_was_not_fitted_is_guarded(calibrator):
    assert calibrator.questions == ("side", "size", "stage")
    assert calibrator.predict(replace(number_examples(1, seed=2)[0].observation, question="age")).guarded


def test_a_number_may_be_none_of_the_candidates(calibrator):
    observation = number_examples(1, seed=2)[0].observation
    prediction = calibrator.predict(observation)
    assert (prediction.answer, prediction.guarded) == (observation.options[0], False)
    assert prediction.confidence == pytest.approx(2 / 3, abs=0.03)
    assert sum(prediction.probabilities.values()) < 0.72
    assert set(calibrator.by_question["size"].biases) == {"Unknown"}


def test_an_impossible_option_breaks_nothing(calibrator):
    observation = observe("side", [0, -np.inf, -np.inf, -np.inf], [0] * 4)
    assert 0.5 < calibrator.predict(observation).confidence < 1
    assert 0 < fit([Example(observation, "Right", "p")]).predict(observation).confidence < 1


def test_survives_json(calibrator):
    stored = json.loads(json.dumps(calibrator.to_dict(), allow_nan=False))
    assert OptionCalibrator.from_dict(stored) == calibrator
    with pytest.raises(ValueError, match="Fit it again"):
        OptionCalibrator.from_dict(stored | {"format": 99})


def test_cross_fitting_never_sees_the_patients_own_labels():
    examples = closed_examples(30, seed=3)
    relabelled = [replace(e, truth="Unknown") if e.patient == "p0" else e for e in examples]
    before, after = cross_fit(examples, folds=3), cross_fit(relabelled, folds=3)
    assert before[:2] == after[:2]
    assert before != after


def test_cross_fitting_keeps_the_order_given():
    examples = closed_examples(30, seed=3)
    forwards, backwards = cross_fit(examples, folds=3), cross_fit(examples[::-1], folds=3)[::-1]
    assert [p.confidence for p in forwards] == pytest.approx([p.confidence for p in backwards], abs=1e-3)


def test_with_nothing_to_learn_from_the_model_stands_guarded():
    observation = observe("side", [0, 2, 0, 0], [0] * 4)
    assert cross_fit([]) == []
    assert fit([Example(observation, "not an option", "p")]).questions == ()
    (prediction,) = cross_fit([Example(observation, "Left", "p")])
    assert (prediction.answer, prediction.guarded) == ("Right", True)


def test_fits_numbers_that_have_no_silent_option():
    observation = Observation("year", ("2020",), ((0.0,),), (1,), open_ended=True)
    assert fit([Example(observation, "2020", "p")]).predict(observation).answer == "2020"


@pytest.mark.parametrize(
    "change",
    [
        {"options": ()},
        {"scores": ()},
        {"scores": ((np.nan,) * 4,)},
        {"mentions": (1,)},
        {"mentions": (-1,) * 4},
    ],
)
def test_refuses_a_malformed_observation(change):
    with pytest.raises(ValueError, match="side"):
        replace(observe("side", [0] * 4, [0] * 4), **change)
