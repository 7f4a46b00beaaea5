import pytest
from django.core.management import CommandError

from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent, Patient
from qa.answers.calibrators import stop_question
from qa.answers.language_models import engines
from qa.answers.models import Calibrator, Job
from qa.catalog.recipes import Variant
from qa.evaluation import follow_ups, runs
from qa.evaluation.models import Run
from qa.pipeline import worker
from qa.promotion.concerns import concerns_of
from qa.promotion.contests import CALIBRATED_ON, TUNED_ON
from qa.promotion.measurable import SYNTHETIC
from qa.promotion.models import Switch
from tests import factories
from tests.promotion.helpers import calibrate, codes, command, in_use, printed

pytestmark = pytest.mark.slow


def address(site, step="compare/"):
    return f"/models/{site.tuned.pk}/{step}"


def test_a_curator_calibrates_compares_and_promotes(site, browse, curator):
    site.patients("C", 40)
    client = browse(curator)
    assert "on 20 patients, which leaves 20" in client.get(address(site)).text
    for _click in range(2):
        waiting = client.post(address(site, "compare/start/"), {"calibrate": ""}, follow=True).text
    assert (Run.objects.count(), "0 of 60 questions done" in waiting, "No worker" in waiting) == (3, True, True)
    factories.drain()
    assert address(site, "compare/fit/") in client.get(address(site, "compare/progress/")).text
    page = client.post(address(site, "compare/fit/"), follow=True)
    comparison = page.context["comparison"]
    assert (comparison["n"], comparison["left_out"]) == (20, {TUNED_ON: 4, CALIBRATED_ON: 20})
    wins = Job.objects.filter(model=site.base, item__label__value="Right").count()
    test = comparison["against_current"]
    assert (test["wins"], test["losses"], test["p"]) == (wins, 0, pytest.approx(2 * 0.5**wins))

    promote = address(site, "promote/")
    assert "has changed since" in client.post(promote, {"seen": "other", "anyway": "on"}).text
    assert "Tick the box" in client.post(promote, {"seen": page.context["seen"]}).text
    assert in_use() == "scripted"
    done = client.post(promote, {"seen": page.context["seen"], "anyway": "on"}, follow=True)
    switch = Switch.objects.get()
    assert (in_use(), switch.created_by, switch.comparison) == ("tuned", curator.user, comparison)
    assert "Go back to scripted" in done.text
    assert AuditEvent.objects.filter(action="promote_model", username="curator").count() == 1
    assert "is the model in use" in client.post(promote, {"seen": page.context["seen"], "anyway": "on"}).text

    site.study.label({"C0": "Right", "C1": "Left"})
    assert client.get(f"/models/changes/{switch.pk}/").context["comparison"] == comparison
    outsider = browse(Actor(factories.user("outsider", "curator", "Elsewhere")))
    assert outsider.get(f"/models/changes/{switch.pk}/").status_code == 404


def test_the_figures_are_on_patients_that_neither_has_seen(site, browse, curator):
    calibrate(site, "scripted", site.patients("A", 10))
    calibrate(site, "tuned", site.patients("B", 30))
    site.patients("C", 16)
    site.patients("S", 2, synthetic="yes")
    found = command("models", "compare", "tuned")
    assert (found["patients"], found["left_out"]) == (16, {TUNED_ON: 4, CALIBRATED_ON: 40, SYNTHETIC: 2})
    assert [found[side]["accuracy"] for side in ("candidate", "current", "without_model")] == [1, 0.5, 0.5]
    assert found["per_question"]["CQ3"]["against_current"]["p_holm"] == pytest.approx(2 * 0.5**8)
    assert (found["candidate"]["coverage"], found["candidate"]["error_when_accepted"], codes(found)) == (1, 0, set())
    assert "better (won 8, lost 0" in printed("models", "compare", "tuned")
    assert "tuned is more accurate than scripted" in browse(curator).get(address(site)).text
    assert command("models", "promote", "tuned")["comparison"] == found


def test_only_what_is_missing_is_run(site):
    first, second = site.patients("A", 2), site.patients("B", 3)
    kept = site.study.run(first)
    site.study.run(second, variant=Variant(guidance=True))
    runs.cancel_run(SYSTEM, runs.start_run(SYSTEM, runs.RunOptions("tuned")))
    found = command("models", "compare", "tuned")
    assert found["current"]["runs"][0] == kept.pk
    assert Run.objects.get(pk=found["current"]["runs"][1]).items.count() == 3
    before = Run.objects.count()
    assert (command("models", "compare", "tuned"), Run.objects.count()) == (found, before)
    site.study.label({"A0": "Right"})
    assert command("models", "compare", "tuned")["candidate"]["accuracy"] == 0.8


def test_the_bases_calibrator_does_not_count(site, browse, curator):
    spent = site.patients("A", 12)
    calibrate(site, "scripted", spent)
    site.patients("C", 4)
    found = command("models", "compare", "tuned")
    assert (found["calibrated_afresh"], found["candidate"]["calibrated"]) == (False, 0)
    assert {"not_calibrated", "not_shown"} <= codes(found)
    assert "Promote tuned" not in browse(curator).get(address(site)).text
    with pytest.raises(CommandError, match="calibrator of its own"):
        command("models", "promote", "tuned", "--anyway")

    found = command("models", "compare", "tuned", "--calibrate")
    own = Calibrator.objects.get(model_sha256=site.tuned.sha256)
    assert (found["calibrated_afresh"], found["patients"]) == (True, 4)
    assert set(own.patients.all()) == set(Patient.objects.filter(public_id__in=spent))


def test_a_worse_candidate_is_called_so_and_needs_insisting(site, browse, curator):
    site.skills["scripted"], site.skills["tuned"] = site.skills["tuned"], site.skills["scripted"]
    fitted = site.patients("A", 10)
    calibrate(site, "tuned", fitted)
    site.study.label({f"A{n}": "Ductal" for n in range(10)}, key="CQ5")
    calibrate(site, "scripted", fitted)
    site.patients("C", 16)
    found = command("models", "compare", "tuned")
    assert {"worse", "worse_on_questions", "no_model_not_beaten", "loses_calibration"} <= codes(found)
    assert found["loses_calibration"] == ["CQ5"]
    assert "The candidate is worse" in browse(curator).get(address(site)).text
    with pytest.raises(CommandError, match=r"less accurate than scripted.*--anyway"):
        command("models", "promote", "tuned")
    assert command("models", "promote", "tuned", "--anyway")["model"] == in_use() == "tuned"


def test_a_gain_that_only_calibration_gives_is_not_put_down_to_the_model(site):
    site.skills["tuned"] = site.skills["scripted"]
    calibrate(site, "tuned", site.study.patients("A", 10))
    site.study.patients("C", 12)
    found = command("models", "compare", "tuned")
    assert (found["against_current"]["verdict"], found["models_alone"]["verdict"]) == ("better", "not_shown")
    assert "gain_by_calibration" in codes(found)


def test_false_all_clears_are_held_against_a_candidate(site, browse, curator):
    site.patients("C", 2)
    site.study.label({"C0": "N1a", "C1": "N0"}, key="CQ10")
    site.skills.update(scripted=lambda _: "N1a", tuned=lambda _: "N0")
    found = command("models", "compare", "tuned")
    assert [found["per_question"]["CQ10"][side]["false_all_clears"]["n"] for side in ("candidate", "current")] == [1, 0]
    assert "more_all_clears" in codes(found)
    assert "Answered as clear" in browse(curator).get(address(site)).text


def test_a_model_that_fails_makes_no_other_look_better(site, browse, curator):
    site.patients("C", 2)
    site.broken.add("scripted")
    with pytest.raises(CommandError, match=r"scripted answered no question.*damaged"):
        command("models", "compare", "tuned")
    client = browse(curator)
    page = client.get(address(site))
    assert ("comparison" in page.context, "is damaged" in page.text) == (False, True)
    site.broken.clear()
    client.post(address(site, "compare/start/"))
    factories.drain()
    assert client.get(address(site)).context["comparison"]["current"]["failed"] == 0


def test_with_too_few_patients_it_says_what_is_lacking(site, browse, curator):
    assert "Nobody to compare on" in browse(curator).get(address(site)).text
    with pytest.raises(CommandError, match=f"4 because {TUNED_ON}"):
        command("models", "compare", "tuned")
    site.patients("C", 10)
    for words, message in [
        (["compare", "tuned", "--calibrate"], "takes 10 labelled patients"),
        (["promote", "tuned"], "has not been compared"),
        (["compare", "scripted"], "is the model in use"),
        (["compare", "tuned", "--set", "none"], "no question set"),
        (["compare", "none"], "No model named"),
    ]:
        with pytest.raises(CommandError, match=message):
            command("models", *words)
    assert not Run.objects.exists()


@pytest.mark.parametrize("role", ["clinician", "administrator"])
def test_only_a_curator_compares_and_promotes(site, browse, role):
    client = browse(Actor(factories.user(role)))
    responses = [client.get(address(site, step)) for step in ("compare/", "compare/progress/")]
    responses += [client.post(address(site, step)) for step in ("compare/start/", "compare/fit/", "promote/")]
    assert {each.status_code for each in responses} == {403}


def test_a_large_comparison_is_a_task_and_is_never_promoted_on_stale_figures(site, browse, curator, monkeypatch):
    monkeypatch.setattr(runs, "MOST_SMALL_ITEMS", 0)
    site.patients("C", 40)
    client = browse(curator)

    def worked_out():
        assert "Working out the figures" in client.get(address(site)).text
        follow_ups.work_here()
        return client.get(address(site))

    assert "on 20 patients, which leaves 20" in worked_out().text
    client.post(address(site, "compare/start/"), {"calibrate": ""})
    assert "0 of 60 questions done" in worked_out().text
    worker.work_once(Job.objects.all())
    assert "1 of 60 questions done" in client.get(address(site, "compare/progress/")).text
    factories.drain()
    assert "Fitting" in worked_out().text
    assert client.post(address(site, "compare/fit/"), headers={"HX-Request": "true"}).status_code == 204
    follow_ups.work_here()
    client.post(address(site, "compare/fit/"))
    seen = worked_out().context["seen"]
    assert Calibrator.objects.count() == 1

    far = Actor(factories.user("far", "curator", "Elsewhere"))
    client = browse(far)
    assert "Nobody to compare on" in worked_out().text
    client = browse(curator)
    site.study.label({f"C{n}": "Left" for n in range(40)})
    assert "has changed since" in client.post(address(site, "promote/"), {"seen": seen, "anyway": "on"}).text
    assert in_use() == "scripted"


def test_a_gain_on_a_few_patients_is_not_taken_for_many(site, monkeypatch):
    site.patients("C", 3)
    for key, label in {"CQ3": "Right", "CQ5": "Lobular", "CQ8": "T2"}.items():
        site.study.label({f"C{n}": label for n in range(3)}, key=key)
    right = {"tuned": ["Right", "Lobular", "T2"], "scripted": ["Left", "Ductal", "T3"]}

    def reader_for(model):
        site.study.reader.favours = right[model.name]
        return site.study.reader

    monkeypatch.setattr(engines, "reader_for", reader_for)
    found = command("models", "compare", "tuned")
    assert (found["against_current"]["verdict"], found["by_patient"]["wins"]) == ("better", 3)
    assert "few_patients" in codes(found)


def test_a_candidate_that_is_not_certified_where_the_current_model_is_says_so(site, browse, curator):
    site.skills["scripted"] = site.skills["tuned"]
    fitted = site.patients("A", 24)
    for name in ("scripted", "tuned"):
        calibrate(site, name, fitted)
    stop_question(Calibrator.objects.get(model_sha256=site.tuned.sha256), "CQ3", "Too many errors.")
    site.patients("C", 4)
    found = command("models", "compare", "tuned")
    assert (found["loses_certificate"], "loses_certificate" in codes(found)) == (["CQ3"], True)
    assert "Not certified" in browse(curator).get(address(site)).text


def test_one_question_over_the_limit_is_not_hidden_by_the_others(site):
    calibrate(site, "tuned", site.patients("A", 24))
    site.patients("C", 4)
    found = command("models", "compare", "tuned")
    own = found["per_question"]["CQ3"]
    found["per_question"]["CQ8"] = own | {"candidate": own["candidate"] | {"error_when_accepted": 0.5}}
    (over,) = (each["message"] for each in concerns_of(found) if each["code"] == "error_over_limit")
    assert ("CQ8 50.0" in over, "CQ3" in over) == (True, False)
