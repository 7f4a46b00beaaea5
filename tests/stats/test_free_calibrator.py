import json

import numpy as np
import pytest
from scipy.special import expit

from qa.stats.calibration import FreeCalibrator, cross_fit_free, fit_free


def judged(n):
    random = np.random.default_rng(0)
    return [
        ({"support": support, "length": 500 * noise, "constant": 1.0}, random.random() < expit(2 * support))
        for support, noise in random.normal(size=(n, 2)).tolist()
    ]


def test_recovers_the_true_probabilities():
    calibrator = fit_free(judged(1500))
    for support in (-1, 0, 1):
        assert calibrator.predict({"support": support}) == pytest.approx(expit(2 * support), abs=0.04)


def test_does_not_extrapolate():
    calibrator = fit_free(judged(50))
    assert calibrator.predict({"support": 10}) == calibrator.predict({"support": np.inf, "new": 1}) < 1


def test_a_few_right_answers_do_not_give_certainty():
    assert fit_free([]).predict({}) == 0.5
    assert 0.5 < fit_free([({"support": 1.0}, True)] * 5).predict({"support": 1.0}) < 0.92


def test_survives_json():
    calibrator = fit_free(judged(50))
    stored = json.loads(json.dumps(calibrator.to_dict(), allow_nan=False))
    assert FreeCalibrator.from_dict(stored) == calibrator
    with pytest.raises(ValueError, match="Fit it again"):
        FreeCalibrator.from_dict({})


def test_cross_fitting_never_sees_the_patients_own_verdicts():
    examples, patients = judged(40), [f"p{n // 2}" for n in range(40)]
    flipped = [(features, not right) for features, right in examples[:2]] + examples[2:]
    before, after = cross_fit_free(examples, patients), cross_fit_free(flipped, patients)
    assert before[:2] == after[:2]
    assert before != after
