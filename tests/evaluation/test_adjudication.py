import pytest
from django.http import Http404

from ccqa_core.errors import Refusal
from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.models import User
from qa.answers.models import Calibrator
from qa.evaluation import adjudication, runs, safety
from qa.evaluation.calibration import calibrate_run
from qa.evaluation.models import Judgement
from qa.facts.models import Case
from qa.pipeline import submission
from qa.review import claims
from qa.review.models import GoldLabel
from qa.stats.intervals import clopper_pearson
from tests import factories
from tests.factories import answered

pytestmark = pytest.mark.slow


@pytest.fixture
def run(study):
    """Ten right, four wrong, and two on which only the second wording is wrong."""
    study.patients("R", 10)
    study.patients("W", 4, "A misleading report on the {} breast.")
    study.patients("S", 2, "A splitting report on the {} breast.")
    usual = study.reader.favours

    def favours(record, prompt):
        second_goes_wrong = "splitting" in record and "laterality" in prompt.question
        return ["Bilateral", "Unknown"] if second_goes_wrong else usual(record, prompt)

    study.reader.favours = favours
    started = study.run()
    adjudication.adjudicate_run(SYSTEM, started.pk)
    return started


def judge_all(judge, verdict_of):
    while judgement := claims.claim_first(judge, adjudication.queue_for(judge)):
        adjudication.give_verdict(judge, judgement, verdict_of(judgement))


def identifier(judgement):
    return judgement.answer.job.version.patient.identifier


def test_every_error_and_split_pair_is_drawn_with_right_answers_mixed_in(run):
    adjudication.adjudicate_run(SYSTEM, run.pk)
    drawn = sorted((identifier(each)[0], each.graded_wrong, each.split_pair) for each in Judgement.objects.all())
    assert drawn == [("R", False, False)] * 5 + [("S", False, True)] * 2 + [("W", True, False)] * 4
    assert {each.value for each in Judgement.objects.filter(split_pair=True)} == {"Bilateral"}


def test_the_order_is_not_that_of_drawing(study, reviewer):
    study.patients("W", 20, "A misleading report on the {} breast.")
    adjudication.adjudicate_run(SYSTEM, study.run().pk)
    order = [each.pk for each in adjudication.queue_for(reviewer)]
    assert order != sorted(order)


def test_verdicts_make_the_safety_table_and_can_mend_a_label(run, study, reviewer, curator, browse):
    verdicts = {"W0": "correct", "W1": "significant", "W2": "significant", "W3": "cannot_judge", "S0": "insignificant"}
    assert study.report(run)["safety"]["graded_wrong"]["significant_share"] is None
    judge_all(reviewer, lambda each: verdicts.get(identifier(each), "correct"))
    table = study.report(run)["safety"]
    wrong = table["graded_wrong"]
    assert [wrong[name] for name in ("n", "correct", "insignificant", "significant", "cannot_judge")] == [4, 1, 0, 2, 1]
    assert (wrong["significant_share"], wrong["significant_ci"]) == (2 / 16, list(clopper_pearson(2, 16)))
    assert (table["split_pairs"]["insignificant"], table["graded_right"]["correct"], table["waiting"]) == (1, 5, 0)

    by_patient = {identifier(each): each.public_id for each in Judgement.objects.all()}
    with pytest.raises(Refusal):
        adjudication.mend_gold(curator, run.pk, by_patient["W1"])
    page = browse(curator).post(f"/evaluation/runs/{run.pk}/mend/{by_patient['W0']}/", follow=True).text
    assert "1 gold label has changed" in page
    history = GoldLabel.objects.filter(version__patient__identifier="W0").order_by("pk")
    assert [(each.number, each.value, each.origin) for each in history] == [
        (1, "Left", "import"),
        (2, "Right", "mended"),
    ]
    runs.regrade_run(curator, run)
    assert study.report(run)["accuracy"] == 13 / 16


def test_the_judge_sees_no_model_no_label_and_no_identity(study, model, reviewer, browse):
    model.trial = True
    model.save()
    text = "Mrs VIRTANEN (AB-4711, b. 2.3.1960) has a misleading left tumour. Liisalle kerrottu. Former name Koski."
    factories.patient("AB-4711", "An earlier note.", name="Liisa Koski", birth_date="1960-03-02")
    patient = factories.patient("AB-4711", text, name="Liisa Virtanen", birth_date="1960-03-02")
    study.label({"AB-4711": "Left"})
    run = study.run()
    adjudication.adjudicate_run(SYSTEM, run.pk)
    client = browse(reviewer)
    response = client.post("/judging/next/", follow=True)
    seen = response.text + response.redirect_chain[-1][0] + client.get("/judging/").text
    assert "misleading left tumour" in seen
    for secret in (
        "VIRTANEN",
        "Virtanen",
        "Liisa",
        "Koski",
        "4711",
        "2.3.1960",
        str(patient.public_id),
        model.name,
        "Left",
    ):
        assert secret not in seen
    for end in ("", "answers/", "report.csv"):
        assert client.get(f"/evaluation/runs/{run.pk}/{end}").status_code == 403


def test_one_who_can_look_up_the_gold_does_not_judge_a_run(run):
    accounts.add_user(SYSTEM, "both", ["reviewer", "curator"], ["General"])
    assert not adjudication.queue_for(Actor(User.objects.get(username="both")))


def test_two_judges_never_hold_or_save_the_same_item(run, reviewer, second_reviewer):
    mine, theirs = (claims.claim_first(each, adjudication.queue_for(each)) for each in (reviewer, second_reviewer))
    assert mine != theirs
    with pytest.raises(Http404):
        adjudication.open_judgement(second_reviewer, mine.public_id)
    with pytest.raises(Refusal):
        adjudication.give_verdict(second_reviewer, mine, "correct")
    adjudication.give_verdict(reviewer, mine, "significant")
    with pytest.raises(Refusal):
        adjudication.give_verdict(reviewer, mine, "correct")


def test_a_double_enter_goes_on_as_one_does(run, reviewer, browse):
    client = browse(reviewer)
    page = client.post("/judging/next/").url
    first, second = (client.post(page, {"verdict": "correct", "comment": "Fine.\r\n"}) for _ in range(2))
    assert first.url == second.url != page
    assert "This change was not saved" in client.post(page, {"verdict": "significant"}).text


@pytest.mark.parametrize(("wrong", "state"), [(0, "holds"), (5, "undecided"), (15, "broken")])
def test_daily_use_shows_whether_the_promise_holds(study, model, curator, reviewer, wrong, state):
    patients = study.patients("F", 40)
    calibrate_run(SYSTEM, study.run(patients).pk, max_error=0.3)
    for patient_id in patients[:20]:
        submission.ask_standard(SYSTEM, patient_id, ["CQ3"])
    factories.drain()
    assert adjudication.sample_daily_use(curator, 50, 30).judgements.count() == 20
    judge_all(reviewer, lambda each: "significant" if int(identifier(each)[1:]) < wrong else "correct")
    accepted = safety.daily_table(list(safety.daily_judgements(curator, model)))[0]
    assert (accepted["error"], accepted["promise"]["state"]) == (wrong / 20, state)
    assert Case.objects.filter(urgency=Case.Urgency.URGENT).count() == wrong
    with pytest.raises(Refusal, match="not been drawn before"):
        adjudication.sample_daily_use(curator, 50, 30)


def test_daily_verdicts_calibrate_free_questions(study, curator, reviewer, browse):
    def free(patient_id, supported):
        study.reader.reply, study.reader.quotes = "Clear", supported
        return answered(
            submission.ask_free(SYSTEM, patient_id, f"What {'are' if supported else 'were'} the margins like?")
        )

    patients, client = study.patients("F", 20), browse(curator)
    assert "needs 30 judged answers" in client.post("/evaluation/daily-use/", {"calibrate": ""}).text
    for patient_id in patients:
        free(patient_id, True)
        free(patient_id, False)
    client.post("/evaluation/daily-use/", {"size": 100, "days": 1})
    judge_all(reviewer, lambda each: "correct" if each.answer.quotes else "insignificant")
    assert "Free questions" in client.post("/evaluation/daily-use/", {"calibrate": ""}, follow=True).text
    supported, unsupported = free(patients[0], True), free(patients[0], False)
    assert supported.calibrator == Calibrator.objects.get(kind="free")
    assert unsupported.confidence < 0.2 < 0.8 < supported.confidence
    assert not answered(submission.ask_standard(SYSTEM, patients[0], ["CQ3"])[0]).calibrated
