import importlib
import json

import numpy as np
import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from patients.models import AuditEvent
from qa.answers import all_clears
from qa.answers.assessment import assess
from qa.answers.calibrators import Uncovered, stop_question
from qa.answers.models import Answer, Calibrator
from qa.catalog.definitions import build_set, builtin_definition
from qa.facts.fact import Status
from qa.facts.resolver import fact_of
from qa.registry import batches
from qa.stats.calibration import Observation
from qa.stats.threshold import Reason
from tests.registry.helpers import calibrate_and_accept, groups_of, line_of, many, run_table, sign

UPGRADE = importlib.import_module("qa.answers.migrations.0012_certificates")
N_CLASS = build_set("breast", builtin_definition("breast")).questions["CQ10"]


def old_outcomes(key, count, wrong_every=None):
    """As a calibrator with one threshold stored them."""
    confidences = enumerate(np.linspace(0.999, 0.96, count).tolist())
    return [[key, each, not wrong_every or n % wrong_every > 0, True, n] for n, each in confidences]


def codes(answer):
    return [each["code"] for each in fact_of(Answer.objects.get(pk=answer.pk)).reasons]


@pytest.fixture
def signed(clinician, reader):
    """A table's row that was signed on two accepted answers."""
    reader.favours = ["Left", "Ductal"]
    (patient,) = many(1)
    table = run_table(clinician, [patient])
    calibrate_and_accept(confidence=0.97)
    sign(clinician, table, patient)
    return table, patient, *(Answer.objects.get(job__key=key) for key in ("CQ3", "CQ5"))


def test_an_upgrade_certifies_each_question_and_what_rested_on_the_one_threshold_follows(signed):
    table, patient, side, subtype = signed
    outcomes = [
        *old_outcomes("CQ3", 300, wrong_every=100),
        *old_outcomes("CQ5", 300, wrong_every=8),
        *old_outcomes("CQ7", 40),
        *old_outcomes("CQ8", 300, wrong_every=28),
        *old_outcomes("CQ10", 300),
    ]
    Calibrator.objects.update(outcomes=outcomes, certificates={})
    UPGRADE.certify_each_question(apps, None)

    found = Calibrator.objects.get().certificate
    assert (found("CQ3").threshold, found("CQ3").accepted, found("CQ3").errors) == (0.96, 300, 3)
    assert found("CQ3").error_bound == pytest.approx(0.0256, abs=1e-4)
    assert (found("CQ5").reason, found("CQ10").reason) == (Reason.TOO_MANY_ERRORS, Reason.FIT_AGAIN)
    assert (found("CQ7").labels_needed, found("CQ8").reason) == (19, Reason.TOO_FEW_LABELS)
    assert (codes(side), codes(subtype)) == ([], ["no_threshold"])
    assert line_of(table, patient).lapse
    assert "lapsed" in groups_of(table, patient)


def test_an_upgrade_that_still_accepts_a_rows_answers_leaves_its_sign_off(signed):
    table, patient, side, _ = signed
    Calibrator.objects.update(outcomes=old_outcomes("CQ3", 100) + old_outcomes("CQ5", 100))
    UPGRADE.certify_each_question(apps, None)
    assert "signed" in groups_of(table, patient)
    Answer.objects.filter(pk=side.pk).update(confidence=0.85)
    assert (codes(side), "lapsed" in groups_of(table, patient)) == (["below_threshold"], True)


@pytest.mark.parametrize(
    "outcomes",
    [[[0.9, True, False, 0]] * 80, [[0.0, True, True, n] for n in range(80)], [[0.9, True, True, 0]] * 80],
    ids=["all guarded", "no confidence", "one patient"],
)
def test_an_upgrade_certifies_nothing_on_outcomes_that_show_nothing(outcomes):
    assert "threshold" not in json.dumps(UPGRADE.certificate(outcomes, 0.05, 0.95))


@pytest.mark.slow
def test_the_upgrades_own_test_keeps_the_promise():
    random, confidences = np.random.default_rng(1), np.linspace(0.999, 0.9, 200)
    sites = ([[c, random.random() > 0.053, True, n] for n, c in enumerate(confidences)] for _ in range(300))
    assert np.mean(["threshold" in UPGRADE.certificate(each, 0.05, 0.95) for each in sites]) <= 0.05


def test_a_stop_takes_back_one_questions_acceptance_once(signed):
    table, patient, side, subtype = signed
    calibrator = Calibrator.objects.get()
    assert [stop_question(calibrator, "CQ5", why) for why in ("Too many errors.", "Again.")] == [True, False]
    assert (codes(side), codes(subtype)) == ([], ["question_stopped"])
    assert Calibrator.objects.get().certificate("CQ5").stopped == "Too many errors."
    assert AuditEvent.objects.filter(action="stop_question").count() == 1
    assert "lapsed" in groups_of(table, patient)
    assert batches.unfinished(table.rows.all()).exists()


def test_an_answer_with_a_conflict_is_not_accepted_whatever_reasons_it_was_stored_with(signed):
    *_, side, _ = signed
    assert fact_of(side).status == Status.ACCEPTED
    Answer.objects.filter(pk=side.pk).update(conflicts=side.quotes)
    assert codes(side) == ["conflict"]


@pytest.mark.parametrize(("derived", "differ"), [(("T2",), False), (("T1c",), True), ((), False)])
def test_readings_that_differ_need_review_though_no_passage_was_looked_for(derived, differ):
    seen = Observation("CQ8", ("T1c", "T2"), ((-9.0, 0.0),), (0, 1), named="T2", derived=derived)
    assert ("readings_differ" in [each["code"] for each in assess(seen, Uncovered("")).review_reasons]) == differ


def test_the_resolver_loads_no_weights(signed):
    with CaptureQueriesContext(connection) as queries:
        fact_of(signed[-1])
    assert [each["sql"] for each in queries if "certificates" in each["sql"]]
    assert not [each["sql"] for each in queries if "parameters" in each["sql"]]


@pytest.mark.parametrize(
    ("clues", "finding"),
    [
        ({}, None),
        ({"mentions": (2, 0, 1, 1), "figures": (3, 0, 0, 0), "derived": ("N0",)}, None),
        ({"mentions": (3, 1, 0, 0)}, "N1a"),
        ({"mentions": (3, 1, 0, 0), "turned_down": ("N1a",)}, "N1a"),
        ({"figures": (2, 1, 0, 0)}, "N1a"),
        ({"named": "N0", "derived": ("N1a",)}, "N1a"),
        ({"named": "N1a"}, "N1a"),
        ({"implied": ("N2a",)}, "N2a"),
    ],
)
def test_what_speaks_against_an_all_clear(clues, finding):
    options = ("N0", "N1a", "NX", "Unknown")
    seen = Observation(
        "CQ10", options, ((0.0, -9.0, -9.0, -9.0),), silent="Unknown", **{"mentions": (1, 0, 0, 0)} | clues
    )
    given = all_clears.given_by_record(seen)
    assert all_clears.finding_against(N_CLASS, "N0", given) == finding
    assert all_clears.finding_against(N_CLASS, "N3a", given) is None
