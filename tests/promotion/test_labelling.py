import uuid

import pytest
from django.core.management import CommandError

from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent, Patient
from qa.answers.language_models.adapters import taught_prompts
from qa.answers.models import Job
from qa.catalog.recipes import recipe
from qa.evaluation import follow_ups, runs
from qa.evaluation.barred import LEARNT_FROM, PICKED
from qa.evaluation.calibration import calibrate_run
from qa.evaluation.models import Pick
from qa.review import annotation, projects
from qa.review.models import Project
from qa.tuning.models import Tuning
from tests import factories
from tests.promotion.helpers import command, printed

pytestmark = pytest.mark.slow

PAGE = "/evaluation/labelling/"


@pytest.fixture
def annotators(db):
    return [factories.user(name, "annotator") for name in ("ann", "bea")]


@pytest.fixture
def unlabelled(study):
    """The model is torn over those that name both sides."""
    study.patients("L", 10)
    texts = {"sure1": "left", "torn1": "left or right", "sure2": "right", "torn2": "left or right"}
    factories.load([{"patient_id": name, "text": f"The carcinoma is {side}."} for name, side in texts.items()])
    study.reader.favours = lambda record, _: [side for side in ("Left", "Right") if side.lower() in record]


def listed(*words):
    return [each["id"] for each in command("labelling", "unsure", *words)["patients"]]


def test_answers_are_queued_for_the_unlabelled_and_the_least_sure_come_first(unlabelled, browse, curator):
    client = browse(curator)
    assert "No unlabelled patient has answers yet" in client.get(PAGE).text
    assert "on their way: 3" in client.post(f"{PAGE}answers/", {"patients": 3}, follow=True).text
    assert command("labelling", "queue", "--wait")["queued"] == 1
    asked = Job.objects.filter(purpose=Job.Purpose.CHART)
    assert set(asked.values_list("key", "priority")) == {("CQ3", Job.Priority.BATCH)}
    assert (asked.count(), command("labelling", "queue")["queued"]) == (4, 0)
    assert listed() == ["torn1", "torn2", "sure1", "sure2"]
    page = client.get(f"{PAGE}?count=2")
    assert [(each.patient.identifier, each.confidence) for each in page.context["doubts"]] == [
        ("torn1", None),
        ("torn2", None),
    ]
    assert AuditEvent.objects.filter(action="view_unsure", username="curator").count() == 2
    assert browse(Actor(factories.user("far", "curator", "Elsewhere"))).get(PAGE).context["doubts"] == []
    factories.patient("torn1", "A later note.")
    assert listed("--count", "1") == ["torn2"]


def test_picked_patients_get_a_project_and_stay_out_of_figures(unlabelled, study, annotators, browse, curator):
    command("labelling", "queue", "--wait")
    torn = Patient.objects.filter(identifier__startswith="torn")
    form = {"name": "Hard", "design": "panel", "gap_days": 0, "annotators": [each.pk for each in annotators]}
    ticked, client = {"patient": [each.public_id for each in torn]}, browse(curator)
    for wrong, message in [
        ({"patient": []}, "Tick at least one"),
        ({"patient": ["x"]}, "valid UUID"),
        ({"patient": [uuid.uuid4()]}, "Choose again"),
        ({"annotators": [annotators[0].pk]}, "two annotators"),
    ]:
        assert message in client.post(f"{PAGE}project/", form | ticked | wrong).text
    assert not Pick.objects.exists()
    assert client.post(f"{PAGE}project/", form | ticked).status_code == 302
    assert "Choose again" in client.post(f"{PAGE}project/", form | ticked).text
    project = Project.objects.get()
    assert ({each.patient for each in project.picks.all()}, listed()) == (set(torn), ["sure1", "sure2"])

    for annotator in map(Actor, annotators):
        for task in annotation.waiting_tasks(annotator):
            annotation.save_label(annotator, task.public_id, "Left")
    assert projects.publish(curator, project) == 2
    run = study.run()
    assert (study.report(run)["n"], study.report(run)["left_out"]) == (10, {PICKED: 2})
    assert command("calibrate", str(run.pk))["left_out"] == {PICKED: 2}
    assert not torn.filter(calibrators=calibrate_run(SYSTEM, run.pk)).exists()


def test_the_command_starts_a_project_or_says_why_not(unlabelled, annotators):
    for words, message in [
        (["project", "--annotators", "ann,bea"], "nobody to pick"),
        (["project", "--annotators", "ann,cid"], "no active user named cid"),
        (["project"], "Name the annotators"),
        (["unsure", "--count", "0"], "from 1 to 500"),
        (["queue", "--keys", "XX"], "no question 'XX'"),
        (["curve"], "20 labelled patients or more"),
    ]:
        with pytest.raises(CommandError, match=message):
            command("labelling", *words)
    command("labelling", "queue", "--wait")
    assert command("labelling", "project", "--annotators", "ann", "--count", "1")["patients"] == 1
    assert (Pick.objects.get().patient.identifier, Project.objects.get().design) == ("torn1", "repeat")
    with pytest.raises(CommandError, match="--design single"):
        command("labelling", "project", "--annotators", "ann,bea", "--design", "panel", "--doubled-percent", "10")
    made = command("labelling", "project", "--annotators", "ann,bea", "--doubled-percent", "10")
    project = Project.objects.get(pk=made["project"])
    assert (project.design, project.doubled_percent, project.gap_days) == ("single", 10, 3)


def test_a_curve_is_drawn_from_stored_scores_and_kept(site, browse, curator):
    site.patients("C", 20)
    site.study.run(model="tuned")
    site.study.label({"C0": "Ductal"}, key="CQ5")
    command("models", "use", "tuned")
    asked, client = Job.objects.count(), browse(curator)
    assert "No curve has been drawn" in client.get(PAGE).text
    page = client.post(f"{PAGE}curve/", follow=True)
    figures = page.context["curve"].figures
    points = figures["per_question"]["CQ3"]["points"]
    assert [(each["patients"], each["accuracy"]) for each in points] == [(8, 1), (16, 1)]
    assert all(each["without_model"] < 0.8 for each in points)
    assert (figures["left_out"], Job.objects.count(), page.context["stale"]) == ({LEARNT_FROM: 4}, asked, False)
    assert "No rise shown" in page.text
    assert command("labelling", "curve")["per_question"] == figures["per_question"]
    assert "CQ3 Side: 8: 100.0" in printed("labelling", "curve")
    site.patients("D", 1)
    assert "There are newer labels" in client.get(PAGE).text
    assert browse(Actor(factories.user("far", "curator", "Elsewhere"))).get(PAGE).context["curve"] is None


def test_the_page_refuses_bad_input_and_other_roles(model, browse, curator, clinician):
    for query, message in [("keys=XX", "no question"), ("count=9999", "500"), ("set=none", "valid choice")]:
        assert message in browse(curator).get(f"{PAGE}?{query}").text
    client = browse(clinician)
    responses = [client.get(PAGE), *(client.post(f"{PAGE}{step}/") for step in ("curve", "answers", "project"))]
    assert {each.status_code for each in responses} == {403}


def test_a_tuned_model_has_a_curve_from_its_cross_fitted_scores_and_one_of_its_own(site, browse, curator):
    run, tuned = site.study.run(site.patients("C", 20), model="tuned"), site.tuned
    point = {"patients": 7, "questions": {"CQ3": {"right": 3, "n": 4}}}
    fields = {"recipe": "stem", "question_set": "breast", "set_digest": run.set_digest, "max_epochs": 1}
    tuning = Tuning.objects.create(name="tuned", base=site.base, model=tuned, curve=[point], status="done", **fields)
    for item in run.items.all():
        tuning.taught.create(label=item.label, scores=item.job.answer.scores)
        tuned.learnt_from.add(item.label.version.patient)
    tuned.tuned_for = {"CQ3": taught_prompts(recipe("stem"), run.questions.question("CQ3"))}
    tuned.save(update_fields=["tuned_for"])
    found = command("labelling", "curve", "--model", "tuned")
    assert (found["runs"], found["cross_fitted"], found["adapter_curve"]) == ([], 20, [point])
    command("models", "use", "tuned")
    assert "75.0" in browse(curator).get(PAGE).text
    far = browse(Actor(factories.user("far", "curator", "Elsewhere"))).get(PAGE).context
    assert (far["curve"], far["tuning"]) == (None, None)


def test_a_large_curve_is_drawn_as_a_task(site, browse, curator, monkeypatch):
    site.study.run(site.patients("C", 24))
    monkeypatch.setattr(runs, "MOST_SMALL_ITEMS", 0)
    assert "Working out the figures" in browse(curator).post(f"{PAGE}curve/", follow=True).text
    follow_ups.work_here()
    assert browse(curator).get(PAGE).context["curve"].figures["patients"] == 24
