import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import binomtest

from qa.stats.threshold import Reason, _boundary, certify

pytestmark = pytest.mark.slow

RANKS = (np.arange(2000) + 0.5) / 2000


def flawless(patients, answers_each=1):
    n = patients * answers_each
    return np.linspace(0.999, 0.98, n), np.ones(n, dtype=bool), np.arange(n) % patients


def simulate(patients, answers_each, error_at, claimed_at, spoilt=0.0, alike=0.0, draws=300):
    """The share of draws that break the promise, and each draw's coverage.

    An answer has a rank from 0 (surest) to 1, correlated by `alike` within a patient. On a `spoilt` share
    of the patients every answer is wrong.
    """
    random = np.random.default_rng(1)
    owners = np.repeat(np.arange(patients), answers_each)
    broken, coverages = 0, []
    for _ in range(draws):
        shared, own = random.normal(size=patients)[owners], random.normal(size=len(owners))
        ranks = ndtr(alike**0.5 * shared + (1 - alike) ** 0.5 * own)
        wrong = (random.random(patients) < spoilt)[owners] | (random.random(len(owners)) < error_at(ranks))
        threshold = certify(1 - claimed_at(ranks), ~wrong, owners)
        coverages.append(threshold.accepted / len(owners))
        if threshold.value is not None:
            accepted = RANKS[1 - claimed_at(RANKS) >= threshold.value]
            broken += spoilt + (1 - spoilt) * error_at(accepted).mean() > 0.05
    return broken / draws, np.array(coverages)


def too_sure(ranks):
    return 0.01 + 0.02 * ranks


def rising(ranks):
    """2.3 % wrong in the surest 60 %, and 13 % in all."""
    return np.interp(ranks, [0, 0.6, 1], [0.006, 0.04, 0.54])


def level_then_rising(ranks):
    return np.interp(ranks, [0, 0.6, 1], [0.022, 0.024, 0.56])


@pytest.mark.parametrize(
    ("patients", "answers_each", "lone", "spoilt", "alike"),
    [
        pytest.param(100, 1, 0.053, 0, 0, id="few labels"),
        pytest.param(350, 1, 0.053, 0, 0, id="independent"),
        pytest.param(358, 4, 0, 0.051, 0, id="all wrong together"),
        pytest.param(358, 4, 0.026, 0.026, 0.9, id="half together"),
        pytest.param(100, 21, 0, 0.051, 0, id="many answers wrong together"),
    ],
)
def test_the_promise_holds_when_every_threshold_is_just_too_loose(patients, answers_each, lone, spoilt, alike):
    broken, _ = simulate(patients, answers_each, lambda r: np.full_like(r, lone), too_sure, spoilt, alike)
    assert broken <= 0.05


def easy(ranks):
    """3 % wrong in all."""
    return 0.01 + 0.25 * ranks**12


@pytest.mark.parametrize(
    ("labels", "error_at", "share"), [(350, easy, 0.85), (1000, rising, 0.5), (1000, level_then_rising, 0.5)]
)
def test_a_good_calibrator_has_most_answers_accepted(labels, error_at, share):
    broken, coverages = simulate(labels, 1, error_at, error_at, draws=100)
    assert broken <= 0.05
    assert np.mean(coverages > share) >= 0.9


def test_with_one_answer_a_patient_the_bound_is_the_exact_binomial():
    confidences, correct, patients = flawless(400)
    correct[[0, 150, 399]] = False
    threshold = certify(confidences, correct, patients)
    assert (threshold.value, threshold.accepted, threshold.errors) == (0.98, 400, 3)
    assert threshold.error_bound == pytest.approx(binomtest(3, 400, alternative="less").proportion_ci().high)
    assert (threshold.reason, threshold.labels_needed) == (Reason.CERTIFIED, 0)


def test_a_few_wrong_labels_among_the_surest_end_nothing():
    confidences, correct, patients = flawless(350)
    correct[:4] = False
    assert certify(confidences, correct, patients).accepted == 350


@pytest.mark.parametrize("size", [60, 350, 900])
def test_answers_at_the_limit_meet_the_boundary_no_more_often_than_allowed(size):
    boundary = _boundary(np.linspace(0, 0.05, size + 1), 0.05)
    errors = np.cumsum(np.random.default_rng(1).random((10_000, size)) < 0.05, axis=1)
    assert 0.03 < np.mean((errors <= boundary[1:]).any(axis=1)) <= 0.055


def test_a_tie_is_never_parted():
    correct = [True] * 300 + [False] * 100
    assert certify([0.99] * 400, correct, range(400)).reason == Reason.TOO_MANY_ERRORS


def test_confidence_zero_is_never_accepted():
    confidences, correct, patients = flawless(400)
    confidences[300:] = 0
    assert certify(confidences, correct, patients).accepted == 300
    assert certify([0] * 400, correct, patients).value is None


@pytest.mark.parametrize(("patients", "answers_each"), [(0, 1), (2, 4), (40, 1), (20, 21)])
def test_too_few_labels_accept_nothing_and_ask_for_enough(patients, answers_each):
    threshold = certify(*flawless(patients, answers_each))
    assert (threshold.value, threshold.accepted, threshold.reason) == (None, 0, Reason.TOO_FEW_LABELS)
    assert 0 < threshold.labels_needed < 3000
    more = -(-threshold.labels_needed // answers_each)
    assert certify(*flawless(patients + more, answers_each)).reason == Reason.CERTIFIED


@pytest.mark.parametrize(("every", "reason"), [(8, Reason.TOO_MANY_ERRORS), (28, Reason.TOO_FEW_LABELS)])
def test_more_labels_are_asked_for_only_if_they_could_help(every, reason):
    confidences, correct, patients = flawless(600)
    correct[::every] = False
    threshold = certify(confidences, correct, patients)
    assert threshold.reason == reason
    assert (threshold.labels_needed > 0) == (reason == Reason.TOO_FEW_LABELS)


def test_a_looser_promise_needs_fewer_labels():
    assert certify(*flawless(60), max_error=0.2).accepted == 60


@pytest.mark.parametrize("arguments", [([0.5], [], ["a"]), ([float("nan")], [True], ["a"]), ([0.5], [True], ["a"], 5)])
def test_refuses_impossible_input(arguments):
    with pytest.raises(ValueError, match=r"needs|must be"):
        certify(*arguments)
