import pytest
from django.utils import timezone

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from ccqa_site.worker import serving
from patients.audit import SYSTEM
from patients.models import Patient
from qa.answers.calibrators import stop_question
from qa.answers.models import Calibrator, LanguageModel
from qa.answers.scope import Scope
from qa.catalog.recipes import Variant, recipe_names
from qa.evaluation import follow_ups
from qa.evaluation.calibration import calibrate_run, withdraw
from qa.evaluation.calibrator_report import describe
from qa.evaluation.report import SEEN_BY_CALIBRATOR
from qa.evaluation.runs import RunOptions, start_run
from qa.facts.models import Flag
from qa.pipeline import submission
from tests import factories
from tests.factories import answered

pytestmark = pytest.mark.slow

LIKE_THE_FITTED = "The carcinoma is in the left breast, and the margins are clear."


def ask(text=LIKE_THE_FITTED, key="CQ3", model=None, **columns):
    patient = factories.patient("new", text, date="", **columns)
    return answered(submission.ask_standard(SYSTEM, patient.public_id, [key], model_name=model)[0])


@pytest.fixture
def fitted(study):
    study.patients("W", 2, "The {} breast has the carcinoma.")
    study.patients("X", 2, "The carcinoma is in the {} breast, and all of the margins are found to be clear of it.")
    study.patients("F", 36)
    return study.run()


def test_a_calibrated_answer_explains_itself_and_says_what_is_lacking(fitted):
    calibrator = calibrate_run(SYSTEM, fitted.pk)
    answer = ask()
    assert answer.calibrator == calibrator
    assert answer.calibration_note == "Right in 40 of 40 answers like this one here."
    assert calibrator.certificate("CQ3").labels_needed == 19
    assert "Labels that it lacks: about 19." in answer.review_reasons[0]["message"]
    assert Flag.objects.filter(case__answer=answer, cause="no_threshold").exists()


@pytest.mark.parametrize("recipe_name", recipe_names())
def test_every_recipe_can_be_calibrated(study, recipe_name):
    LanguageModel.objects.update(recipe=recipe_name)
    study.patients("F", 12)
    calibrator = calibrate_run(SYSTEM, study.run().pk)
    answer = ask()
    assert (calibrator.recipe, answer.calibrator, answer.value) == (recipe_name, calibrator, "Left")
    assert answer.quotes[0]["text"] == LIKE_THE_FITTED


def test_sure_answers_are_accepted_but_not_called_verified(fitted, browse, clinician):
    calibrate_run(SYSTEM, fitted.pk, max_error=0.3)
    answer = ask()
    assert (answer.needs_review, Flag.objects.count()) == (False, 0)
    assert (
        "No person has verified it" in browse(clinician).get(f"/patients/{answer.job.version.patient.public_id}/").text
    )


def test_a_doubtful_answer_is_flagged_by_itself(fitted):
    calibrate_run(SYSTEM, fitted.pk, max_error=0.3)
    assert [
        flag.cause for flag in ask("The carcinoma is in the right breast, not the left one.").cases.get().flags.all()
    ] == ["below_threshold"]


def test_the_quote_is_for_the_calibrated_answer(study):
    study.reader.favours = ["Right"]
    calibrate_run(
        SYSTEM,
        study.run(study.patients("F", 20, "The right arm is well. Carcinoma of the {0} breast, {0} side, {0}.")).pk,
    )
    answer = ask("The right arm is well. Carcinoma of the left breast, left side, left.")
    assert (answer.wording_answers, answer.value) == (["Right", "Right"], "Left")
    assert "left breast" in answer.quotes[0]["text"]


def test_a_rare_option_that_the_record_states_is_not_argued_away(study, fitted):
    calibrate_run(SYSTEM, fitted.pk, max_error=0.3)
    study.reader.favours = ["Bilateral"]
    answer = ask("The patient has bilateral breast cancer, and the margins are clear.")
    assert (answer.value, answer.calibrated, answer.needs_review) == ("Bilateral", True, True)


@pytest.mark.parametrize(
    ("asked", "note"),
    [
        ({"text": "Vasemmassa rinnassa on karsinooma, ja marginaalit ovat puhtaat."}, "another language"),
        ({"text": LIKE_THE_FITTED * 3}, "longer than"),
        ({"synthetic": "yes"}, "real records only"),
        ({"key": "CQ5"}, "not been calibrated"),
        ({"model": "other"}, "not been calibrated"),
    ],
)
def test_outside_what_it_was_fitted_on_nothing_is_calibrated(fitted, asked, note):
    factories.model("other")
    calibrate_run(SYSTEM, fitted.pk)
    answer = ask(**asked)
    assert not answer.calibrated
    assert note in answer.calibration_note


def test_synthetic_records_calibrate_synthetic_records_only(study):
    calibrate_run(SYSTEM, study.run(study.patients("S", 12, synthetic="yes")).pk)
    assert "synthetic records only" in ask().calibration_note


def test_a_calibrator_holds_for_its_own_prompts_only(study):
    calibrate_run(SYSTEM, study.run(study.patients("F", 12), variant=Variant(guidance=True)).pk)
    assert "prompt differs" in ask().calibration_note


def test_a_withdrawn_calibrator_no_longer_speaks(fitted):
    withdraw(SYSTEM, calibrate_run(SYSTEM, fitted.pk).pk)
    assert not ask().calibrated


def test_an_evaluation_leaves_the_calibrators_patients_out(study, fitted):
    earlier = study.run(study.patients("C", 4))
    calibrate_run(SYSTEM, fitted.pk)
    assert study.report(earlier)["calibrated"] == 4
    mixed = study.report(study.run())
    assert (mixed["n"], mixed["calibrated"], mixed["left_out"]) == (4, 4, {SEEN_BY_CALIBRATOR: 40})
    own = study.report(fitted)
    assert (own["calibrated"], own["seen_by_calibrator"], own["ece"]) == (0, 40, pytest.approx(own["raw_ece"]))


def test_calibration_is_refused_on_too_little_or_unfinished_or_outdated_work(study):
    with pytest.raises(Refusal, match="10 labelled patients"):
        calibrate_run(SYSTEM, study.run(study.patients("A", 4)).pk)
    run = start_run(SYSTEM, RunOptions(patients=study.patients("B", 12)))
    with pytest.raises(Refusal, match="not finished"):
        calibrate_run(SYSTEM, run.pk)
    factories.drain()
    study.label({"B0": "Right"})
    with pytest.raises(Refusal, match="has changed"):
        calibrate_run(SYSTEM, run.pk)


def test_a_run_can_calibrate_itself_when_it_is_done(study):
    run = start_run(SYSTEM, RunOptions(patients=study.patients("F", 12), calibrate_when_done=True))
    serving.serve_queue()
    serving.serve_queue()
    assert list(run.calibrators.all()) == [Calibrator.objects.get()]


def test_a_stray_word_cannot_overrule_a_reliable_model_without_review(study, fitted, browse, clinician):
    calibrate_run(SYSTEM, fitted.pk, max_error=0.3)
    study.reader.favours = ["Right"]
    answer = ask("Carcinoma. She is left-handed, left work, and left early; left.")
    assert answer.value == "Right" or "unlike_the_labels" in [reason["code"] for reason in answer.review_reasons]
    assert answer.needs_review


def test_each_question_has_its_own_scope_and_a_thin_one_is_never_accepted(study, fitted):
    study.label({f"F{n}": "Ductal" for n in range(12)}, key="CQ5")
    calibrate_run(SYSTEM, study.run().pk, max_error=0.3)
    thin = ask(key="CQ5")
    assert (thin.calibrated, thin.needs_review) == (True, True)
    assert "Right in" not in thin.calibration_note
    Patient.objects.get(identifier="new").delete()
    assert "shorter than" in ask("The left breast has the carcinoma.", key="CQ5").calibration_note


def test_a_calibrator_warns_when_it_serves_nobody_or_displaces_a_better_one(study, fitted):
    good = calibrate_run(SYSTEM, fitted.pk, max_error=0.3)
    assert describe(good)["warnings"] == []
    assert f"place of calibrator {good.pk}" in describe(calibrate_run(SYSTEM, fitted.pk))["warnings"][-1]
    guided = study.run(variant=Variant(guidance=True))
    assert "did not ask as clinicians do" in describe(calibrate_run(SYSTEM, guided.pk))["warnings"][-1]


LONG = "The carcinoma is in the {} breast. " + "She walks the dog daily. " * 60


def test_an_answer_read_in_parts_is_calibrated_only_by_its_like(study):
    study.patients("F", 40, LONG)
    calibrate_run(SYSTEM, study.run().pk)
    study.reader.limit = 300
    answer = ask(LONG.format("left") + "!")
    assert (answer.parts, answer.calibrated) == (2, False)
    assert "read in parts" in answer.calibration_note

    calibrate_run(SYSTEM, study.run(study.patients("P", 40, LONG)).pk)
    assert answered(submission.ask_standard(SYSTEM, study.patients("Q", 1, LONG)[0], ["CQ3"])[0]).calibrated


def test_answers_that_it_will_not_cover_do_not_help_to_certify(study):
    """At 10 % it takes 29 answers with no error."""
    study.patients("F", 26)
    study.patients("P", 6, LONG)
    study.reader.limit = 300
    calibrator = calibrate_run(SYSTEM, study.run().pk, max_error=0.1)
    assert (calibrator.covers["CQ3"]["parts"], calibrator.certified_keys) == ([], [])
    assert sum(acceptable for _key, _confidence, _right, acceptable, *_rest in calibrator.outcomes) == 26


def test_a_scoped_answer_is_not_calibrated(fitted):
    calibrate_run(SYSTEM, fitted.pk)
    patient = factories.patient("new", LIKE_THE_FITTED, date="")
    answer = answered(submission.ask_standard(SYSTEM, patient.public_id, ["CQ3"], scope=Scope(side="left"))[0])
    assert (answer.calibrated, answer.needs_review) == (False, True)


def test_a_repeated_answer_takes_the_calibration_made_since(fitted, study):
    first = ask()
    calibrate_run(SYSTEM, fitted.pk)
    study.reader.readings.clear()
    again = ask()
    assert (first.calibrated, again.calibrated, again.repeats, study.reader.readings) == (False, True, first, [])


def test_a_summary_says_that_its_calibration_is_withdrawn_and_is_brought_up_to_date(fitted, browse, clinician):
    calibrator = calibrate_run(SYSTEM, fitted.pk)
    patient = ask().job.version.patient
    withdraw(SYSTEM, calibrator.pk)
    page, address = browse(clinician), f"/patients/{patient.public_id}/summary/?set=breast"
    assert "The calibration has changed" in page.get(address).context["text"]
    page.post(address.replace("?", "compute/?"))
    factories.drain()
    assert "The calibration has changed" not in page.get(address).text
    assert "Side: Left (not calibrated" in page.get(address).context["text"]


def test_a_calibration_whose_worker_died_is_taken_up_again(study):
    run = study.run(study.patients("F", 12), calibrate_when_done=True)
    tasks.claim(run.follow_ups.all())
    follow_ups.work_through()
    assert not run.calibrators.exists()
    run.follow_ups.update(lease_until=timezone.now() - tasks.LEASE)
    follow_ups.work_through()
    assert (run.calibrators.count(), run.follow_ups.get().status) == (1, "done")


def test_a_stop_outlives_a_fit_on_the_same_patients_and_not_one_with_new_ones(study, fitted):
    stop_question(calibrate_run(SYSTEM, fitted.pk, max_error=0.3), "CQ3", "Too many errors.")
    assert calibrate_run(SYSTEM, fitted.pk, max_error=0.3).certified_keys == []
    study.patients("N", 4)
    assert calibrate_run(SYSTEM, study.run().pk, max_error=0.3).certified_keys == []
    study.patients("M", 16)
    assert calibrate_run(SYSTEM, study.run().pk, max_error=0.3).certified_keys == ["CQ3"]
