import random

import numpy as np
import pytest
from django.urls import reverse

from ccqa_core.errors import Refusal
from ccqa_site import demo
from patients.audit import SYSTEM, Actor
from patients.models import Patient
from patients.privacy.erasure import erase_patient
from qa.answers import sets
from qa.answers.calibrators import stop_question
from qa.answers.models import Answer, Calibrator, Job
from qa.evaluation import calibration, runs
from qa.evaluation.calibrator_report import edited_keys
from qa.evaluation.models import Pick, Run
from qa.evaluation.planned_calibration import calibrate_as_planned
from qa.facts.models import Tumour
from qa.review import projects
from qa.review.models import GoldLabel, Project, Task
from qa.stats.threshold import most_errors
from qa.validation import sampling, validations
from qa.validation.models import DrawnPatient, Validation
from qa.validation.standing import State
from tests import factories
from tests.validation.helpers import address, finish_look, label_all, standing, start, unlabelled, work

pytestmark = pytest.mark.usefixtures("study")


def test_a_second_sample_certifies_what_the_first_could_not_and_nothing_is_done_twice(curator, team, reader, lenient):
    unlabelled(30)
    validation = start(curator, annotators=team, batch=12, looks=2)
    now = standing(validation)
    assert (now.state, now.tasks, now.answers.done) == (State.LABELLING, {"total": 15, "done": 0}, 12)
    assert [(each.labels, each.lacking) for each in now.meters] == [(0, 17)]
    with pytest.raises(Refusal, match="not finished"):
        validations.certify(curator, validation, 1)

    now = finish_look(validation, curator)
    assert (now.state, now.certified, now.wanting, now.following.size) == (State.TESTED, [], True, 12)
    assert now.calibrator.error_confidence == 0.975

    for _click in range(2):
        validations.draw_more(curator, validation, 2, team)
    work()
    assert standing(validation).meters[0].labels == 12
    now = finish_look(validation, curator)
    assert (now.certified, now.following, now.calibrator.certificate("CQ3").labels) == (["CQ3"], None, 24)
    assert (Project.objects.count(), GoldLabel.objects.count(), Answer.objects.filter(repeats=None).count()) == (
        2,
        24,
        24,
    )
    assert not Project.objects.filter(closed_at=None).exists()
    with pytest.raises(Refusal, match="Every planned sample"):
        validations.draw_more(curator, validation, 3, team)


@pytest.mark.parametrize("older", ["prompts", "readings"])
def test_answers_to_older_prompts_are_asked_again(study, older):
    study.patients("L", 24)
    validation = start(batch=12, looks=2)
    for answer in Answer.objects.all():
        read = {"scores": answer.scores | {"reading": "older"}, "question_version": "older"}
        Answer.objects.filter(pk=answer.pk).update(**{"recipe_signature": "older"} if older == "prompts" else read)
    validations.draw_more(SYSTEM, validation, 2, [])
    work()
    assert standing(validation).calibrator.certificate("CQ3").labels == 24


def test_planned_tests_together_keep_the_confidence():
    """Answers that err at the limit. Testing each time at the site's own confidence would pass too many."""
    sizes = np.arange(1, 6) * 200
    errors = np.random.default_rng(1).binomial(200, 0.05, (20_000, 5)).cumsum(axis=1)
    shared, unshared = (
        (errors <= most_errors(sizes, 0.05, confidence)).any(axis=1).mean()
        for confidence in (Validation(error_confidence=0.95, planned_looks=5).look_confidence, 0.95)
    )
    assert shared < 0.05 < unshared


@pytest.mark.parametrize(("confidence", "certified"), [(0.95, ["CQ3"]), (0.999, [])])
def test_a_planned_test_certifies_at_its_own_confidence(study, confidence, certified):
    run = study.run(study.patients("L", 24))
    run.max_error, run.error_confidence = 0.2, confidence
    assert calibrate_as_planned(SYSTEM, run).certified_keys == certified


def test_batches_take_nobody_twice_and_no_more_than_was_planned():
    draw = random.Random(3)
    for _case in range(200):
        everyone, cut = list(range(draw.randrange(60))), draw.choice([0, draw.randrange(20)])
        size, looks = draw.randint(1, 25), draw.randint(1, 5)
        batches = sampling.in_batches(everyone[:cut], everyone[cut:], size, looks)
        drawn, first = [each for batch in batches for each in batch], len(everyone[:cut])
        assert len(batches) <= looks
        assert len(set(drawn)) == len(drawn) == min(len(everyone), first + size * (looks - bool(first)))


def test_the_sample_is_of_the_curators_own_patients_with_the_sets_cancer(curator, team, model):
    unlabelled(12)
    factories.load([{"patient_id": "far", "text": "A note."}], unit="Elsewhere")
    Pick.objects.create(patient=factories.patient("picked"), model=model)
    for site in ("lung", "breast"):
        Tumour.objects.create(patient=factories.patient(site), number=1, site=site, state=Tumour.State.CONFIRMED)
    with pytest.raises(Refusal, match="in your care units: 1"):
        start(curator, annotators=team, listed_only=True)
    validation = start(curator, annotators=team)
    drawn = set(DrawnPatient.objects.values_list("patient__identifier", flat=True))
    assert drawn == {"breast", *(f"U{n:03}" for n in range(12))}
    assert (standing(validation).too_small, validation.planned_looks) == (59, 1)


def test_a_second_click_joins_and_a_rival_plan_is_refused(curator, team):
    unlabelled(12)
    validation = start(curator, annotators=team)
    assert start(curator, annotators=team) == validation
    with pytest.raises(Refusal, match="is at work"):
        start(curator, annotators=team, keys=["CQ3", "CQ7"])
    validations.end(curator, validation)
    assert Project.objects.get().closed_at
    with pytest.raises(Refusal, match="has been ended"):
        validations.certify(curator, validation, 1)


def test_disagreements_come_before_the_test(curator, team, browse):
    unlabelled(12)
    validation = start(curator, annotators=team)
    look = validation.latest_look
    label_all(look)
    item = next(each for each in look.project.items.all() if each.tasks.count() == 2)
    Task.objects.filter(pk=item.tasks.first().pk).update(value="Bilateral")
    assert "The annotators disagree on 1 label" in browse(curator).get(address(validation)).text
    projects.settle(curator, look.project, item.pk, "Left", example=False)
    assert standing(validation).state == State.LABELLED


def test_a_curator_who_annotates_follows_it_and_can_test_once_it_is_labelled(browse):
    unlabelled(12)
    both = Actor(factories.user("both", "curator"))
    both.user.groups.add(*factories.user("annotator").groups.all())
    both = Actor(type(both.user).objects.get(pk=both.user.pk))
    validation = start(both, annotators=[both.user])
    assert "is with the annotators" in browse(both).get(address(validation)).text
    label_all(validation.latest_look)
    assert standing(validation, both).state == State.BLINDED
    projects.close_project(both, validation.latest_look.project)
    assert finish_look(validation, both).state == State.TESTED


def test_a_cancelled_run_goes_on_and_a_looser_fit_of_it_is_not_the_test(study, curator):
    study.patients("L", 12)
    validation = validations.start(curator, validations.Plan(keys=["CQ3"]))
    run = Run.objects.get()
    factories.drain()
    Job.objects.filter(pk=run.jobs.last().pk).update(status=Job.Status.QUEUED)
    Answer.objects.filter(job=run.jobs.last()).delete()
    runs.cancel_run(curator, run)
    loose = calibration.calibrate_run(curator, run.pk, 0.5)
    assert (standing(validation).state, standing(validation).calibrator) == (State.FAILED, None)
    validations.try_again(curator, validation)
    work()
    assert standing(validation).calibrator.max_error == 0.05
    assert standing(validation).calibrator != loose


def test_a_step_that_fails_says_why_and_can_be_tried_again(study, curator, browse):
    unlabelled(12)
    validation = start(curator)
    assert "None of these patients has a label" in browse(curator).get(address(validation)).text
    study.label({f"U{n:03}": ("Left", "Right")[n % 2] for n in range(12)})
    browse(curator).post(address(validation), {"action": "retry"})
    work()
    assert standing(validation).state == State.TESTED


def test_a_stopped_or_withdrawn_certificate_no_longer_counts(study, lenient):
    study.patients("L", 24)
    validation = start(labelled_first=True)
    calibrator = standing(validation).calibrator
    calibration.withdraw(SYSTEM, calibrator.pk)
    assert [each.state for each in standing(validation).meters] == ["unused"]
    calibration.use_again(SYSTEM, calibrator.pk)
    assert standing(validation).certified == ["CQ3"]
    stop_question(calibrator, "CQ3", "Too many were wrong.")
    assert [each.state for each in standing(validation).meters] == ["stopped"]


def test_an_erased_patient_leaves_the_sample(team):
    unlabelled(13)
    validation = start(annotators=team)
    erase_patient(SYSTEM, Patient.objects.first().public_id, "Request 1")
    assert finish_look(validation).calibrator.patients.count() == 12


def test_each_of_a_patients_tumours_is_labelled_and_tested(study, team):
    study.patients("L", 12)
    half, whole = (factories.two_tumours(each) for each in Patient.objects.order_by("pk")[:2])
    GoldLabel.objects.filter(version__patient=half).update(tumour=1)
    validation = start(annotators=team)
    asked = set(validation.latest_look.project.items.values_list("version__patient", "tumour"))
    assert asked == {(each.pk, number) for each in (half, whole) for number in (1, 2)}

    calibrator = finish_look(validation).calibrator
    assert set(Run.objects.get().items.values_list("label__version__patient", "label__tumour")) > asked
    assert (len(calibrator.outcomes), calibrator.covers["CQ3"]["subjects"]) == (14, ["record"])
    assert Answer.objects.count() == 14


def test_an_edit_of_its_all_clears_ends_a_certificate(study, lenient):
    study.patients("L", 24)
    validation = start(labelled_first=True)
    definition = sets.current_version().definition
    definition["questions"]["CQ3"] |= {"finding": "Left", "all_clear": "Right"}
    sets.save_set(SYSTEM, "breast", definition)
    now = standing(validation)
    assert ([each.state for each in now.meters], edited_keys(now.calibrator)) == (["unused"], ["CQ3"])


def test_the_form_says_what_is_wrong(curator, team, browse):
    unlabelled(3)
    client, new = browse(curator), reverse("new-validation")
    plan = {"keys": ["CQ3"], "first": "random", "batch": 200, "looks": 3, "annotators": [team[0].pk]}
    assert "Choose at least one annotator" in client.post(new, plan | {"annotators": []}).text
    assert "Choose at least one question" in client.post(new, plan | {"keys": []}).text
    assert "in your care units: 3" in client.post(new, plan).text
    assert not Validation.objects.exists()


def test_the_demo_keeps_the_limit_and_says_what_is_certified(study, model, monkeypatch):
    monkeypatch.setattr(demo, "VALIDATION_PATIENTS", 12)
    monkeypatch.setattr(demo, "CALIBRATION_KEYS", ("CQ2",))
    monkeypatch.setattr(demo, "PATIENTS", 2)
    demo.ensure_validation(model, demo.ensure_patients(), print)
    none = "Certified on synthetic patients (5 % error, 95 % confidence): no question."
    assert demo.certificates_said(model)[0] == none
    assert "runs in the background" in demo.certificates_said(model)[1]
    work()
    calibrator = Calibrator.objects.get()
    assert (calibrator.max_error, demo.certificates_said(model)) == (0.05, [none])
    calibrator.certificates["CQ2"] |= {"threshold": 0.9, "reason": "certified"}
    calibrator.save()
    assert demo.certificates_said(model) == [none.replace("no question", "CQ2")]
