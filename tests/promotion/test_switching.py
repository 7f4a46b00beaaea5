import pytest
from django.core.management import CommandError

from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent
from qa.answers.models import Answer, LanguageModel
from qa.pipeline import submission
from tests import factories
from tests.promotion.helpers import CODED, calibrate, command, in_use, printed
from tests.registry.helpers import line_of, run_table

pytestmark = pytest.mark.slow


def ask(patient):
    return submission.ask_standard(SYSTEM, patient.public_id, ["CQ3"])[0]


@pytest.fixture
def right_sided(site):
    return factories.patient("new", CODED.format("right"), date="")


def test_going_back_is_one_click_and_finds_the_calibration_intact(site, right_sided, browse):
    fitted = site.patients("A", 10)
    calibrators = [calibrate(site, name, fitted) for name in ("scripted", "tuned")]
    before = factories.answered(ask(right_sided))
    command("models", "use", "tuned")
    during = factories.answered(ask(right_sided))
    client = browse(Actor(factories.user("administrator")))
    change = client.get("/models/").context["last_change"].pk
    assert "Went back" in client.post(f"/models/changes/{change}/undo/", follow=True).text
    assert "has changed meanwhile" in client.post(f"/models/changes/{change}/undo/").text
    after = factories.answered(ask(right_sided))
    stored = Answer.objects.filter(pk__in=[before.pk, during.pk, after.pk]).order_by("pk")
    assert [(each.job.model.name, each.calibrator) for each in stored] == [
        ("scripted", calibrators[0]),
        ("tuned", calibrators[1]),
        ("scripted", calibrators[0]),
    ]
    assert (after.confidence, during.value) == (before.confidence, "Right")
    assert AuditEvent.objects.filter(action="revert_model", username="administrator").count() == 1


def test_a_question_in_flight_is_answered_by_the_model_that_it_was_put_to(site, right_sided):
    running, queued = ask(right_sided), ask(factories.patient("other", CODED.format("right")))
    site.study.reader.while_reading = lambda: command("models", "use", "tuned")
    answers = [factories.answered(job) for job in (running, queued)]
    assert {(each.value, each.model_sha256) for each in answers} == {("Left", site.base.sha256)}
    assert (in_use(), factories.answered(ask(right_sided)).value) == ("tuned", "Right")


def test_summaries_and_tables_keep_the_model_that_made_them(site, right_sided, browse, clinician):
    table = run_table(clinician, [right_sided], ["CQ3"])
    command("models", "use", "tuned")
    summary = browse(clinician).get(f"/patients/{right_sided.public_id}/summary/").context["summary"]
    assert (summary.models, summary.by_another_model) == ([site.base], True)
    later = run_table(clinician, [right_sided], ["CQ3"])
    command("models", "back")
    assert [line_of(each, right_sided).values["CQ3"] for each in (table, later)] == ["Left", "Right"]
    assert [each.rows.get().jobs.get(key="CQ3").model.name for each in (table, later)] == ["scripted", "tuned"]


def test_going_back_twice_never_returns_to_the_rejected_model(site, browse, clinician):
    factories.model("third", file=LanguageModel.objects.first().file)
    for name in ("tuned", "tuned", "third"):
        command("models", "use", name)
    assert browse(clinician).post("/models/changes/2/undo/").status_code == 403
    assert [command("models", "back")["model"] for _ in range(2)] == ["tuned", "scripted"]
    with pytest.raises(CommandError, match="no earlier model"):
        command("models", "back")
    history = command("models", "history")
    assert [(each["kind"], each["by"]) for each in history] == [("chosen", "system")] * 2 + [
        ("went_back", "system")
    ] * 2


def test_it_does_not_go_back_to_a_missing_file(site, browse, curator):
    command("models", "use", "tuned")
    LanguageModel.objects.filter(name="scripted").update(file="gone.gguf")
    client = browse(curator)
    change = client.get("/models/").context["last_change"].pk
    assert "gone.gguf is missing" in client.post(f"/models/changes/{change}/undo/").text
    assert (in_use(), len(command("models", "history"))) == ("tuned", 1)


def test_choosing_a_tuned_model_warns_of_what_was_skipped(site):
    assert "Warning: tuned was not compared" in printed("models", "use", "tuned")
    assert "not calibrated for CQ3" in command("models", "use", "tuned")["warnings"][1]
    assert command("models", "use", "scripted")["warnings"] == []
    calibrate(site, "tuned", site.patients("A", 30))
    site.patients("C", 16)
    command("models", "compare", "tuned")
    assert command("models", "use", "tuned")["warnings"] == []
    assert command("models", "history")[-1]["comparison"]["n"] == 16


def test_a_tuned_model_is_listed_as_patient_data(site, browse, curator):
    assert "erased patient" not in browse(curator).get("/models/").text
    site.tuned.learnt_from.remove(site.tuned.learnt_from.first())
    LanguageModel.objects.filter(name="tuned").update(erased_patients=1)
    base, tuned = command("models", "list")
    names = ("base", "tuned_for", "patients", "erased_patients", "patient_data")
    assert [[each[name] for name in names] for each in (base, tuned)] == [
        [None, [], 0, 0, False],
        ["scripted", ["CQ3"], 4, 1, True],
    ]
    assert "scripted tuned for CQ3 on 4 patients. Patient data" in printed("models", "list")
    page = browse(curator).get("/models/").text
    assert "Patient data" in page
    assert "Learnt from an erased patient" in page
    assert "has been erased" in command("models", "use", "tuned")["warnings"][-1]
