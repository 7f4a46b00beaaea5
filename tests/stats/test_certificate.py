import numpy as np
import pytest

from benchmarks import promise
from qa.stats.certificate import Outcome, certify_question
from qa.stats.threshold import Reason


def outcomes(findings, clear, misses=()):
    """Right answers from 99 % down to 90 %, and all-clears with the confidences `misses` whose label is a finding."""
    rows = [(c, True, False, True) for c in np.linspace(0.99, 0.9, findings)]
    rows += [(c, True, True, False) for c in np.linspace(0.99, 0.9, clear)]
    rows += [(c, False, True, True) for c in misses]
    return [Outcome(c, right, True, n, *kind) for n, (c, right, *kind) in enumerate(rows)]


def test_with_too_few_findings_only_the_other_answers_are_accepted():
    found = certify_question(outcomes(100, 200), max_missed=0.02)
    assert (found.reason, found.accepted, found.threshold_for(all_clear=True)) == (Reason.CERTIFIED, 100, None)
    assert (found.findings_needed, found.labels_for_findings) == (49, 147)
    assert certify_question(outcomes(149, 200), max_missed=0.02).accepted == 349


def test_all_clears_are_accepted_only_above_the_miss_that_is_one_too_many():
    found = certify_question(outcomes(200, 200, misses=[0.95, 0.93]), max_missed=0.02)
    assert (found.threshold, found.missed, found.errors) == (0.9, 0, 0)
    assert 0.95 < found.all_clear_threshold < 0.9501
    found = certify_question(outcomes(240, 200, misses=[0.95, 0.93]), max_missed=0.02)
    assert (found.all_clear_threshold, found.missed) == (pytest.approx(0.93), 1)


def test_a_miss_that_is_surer_than_every_all_clear_asks_for_findings_enough_to_bear_it():
    found = certify_question(outcomes(199, 200, misses=[0.999]), max_missed=0.02)
    assert (found.all_clear_threshold, found.findings_needed) == (None, 36)


def test_a_miss_that_goes_to_review_anyway_does_not_count():
    guarded = Outcome(0.999, right=False, acceptable=False, patient="x", all_clear=True, finding=True)
    assert certify_question([*outcomes(200, 200), guarded], max_missed=0.02).accepted == 400


def test_a_patients_findings_count_as_one():
    twice = [each._replace(patient=each.patient // 2) for each in outcomes(200, 200)]
    assert certify_question(twice, max_missed=0.02).findings_needed == 49


@pytest.mark.slow
def test_the_limit_on_missed_findings_holds_where_the_error_alone_would_pass():
    """A tenth of findings are called clear, evenly over the all-clears' confidences."""
    random, broken = np.random.default_rng(1), []
    for _ in range(200):
        misses = random.uniform(0.9, 0.99, random.binomial(250, 0.1))
        least = certify_question(outcomes(250 - len(misses), 100, misses), max_missed=0.02).all_clear_threshold
        broken.append(least is not None and 0.1 * (0.99 - least) / 0.09 > 0.02)
    assert np.mean(broken) <= 0.05


@pytest.mark.slow
def test_at_a_simulated_site_an_easy_question_does_not_pay_for_a_hard_one(monkeypatch):
    monkeypatch.setattr(promise, "POPULATION", 300)
    monkeypatch.setattr(promise, "QUESTIONS", promise.QUESTIONS[1:3])
    random = np.random.default_rng(1)
    populations = {each.name: promise.population(each, random) for each in promise.QUESTIONS}
    easy, hard = promise.site(populations, 250, 0.0, random)
    assert easy.accepted > 0.7 > hard.accepted
    assert max(easy.error, hard.error) <= promise.MAX_ERROR
