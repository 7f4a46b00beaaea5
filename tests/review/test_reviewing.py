import datetime as dt
import io
import json
import threading

import pytest
from django.core.management import call_command
from django.db import connection
from django.http import Http404
from django.utils import timezone

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM, Actor
from qa.answers import sets
from qa.evaluation import gold_labels, runs
from qa.facts.models import Case, Verification
from qa.pipeline import submission
from qa.review import claims, flags, review_queue
from qa.review.models import GoldLabel, Notice
from qa.review.verifications import Decision
from tests import factories
from tests.factories import answered

CORRECTION = Decision("left", "significant", comment="See the resection.")


@pytest.fixture(autouse=True)
def wrong_model(reader):
    reader.favours = ["Right"]


def ask(actor, patient, key="CQ3"):
    return answered(submission.ask_standard(actor, patient.public_id, [key])[0])


def flag(actor, answer, **options):
    flags.flag_answer(actor, answer.job.version.patient.public_id, answer.job.public_id, "Wrong side.", **options)
    return answer.cases.get(closed_at=None)


def decide(reviewer, case, decision=CORRECTION):
    review_queue.take_case(reviewer, case.public_id)
    return review_queue.decide(reviewer, case.public_id, decision)


def chart(client, patient):
    return client.get(f"/patients/{patient.public_id}/").text


def test_the_queue_runs_by_urgency_and_then_age(clinician, reviewer, patient, browse):
    old, new, flagged, urgent = (ask(clinician, patient, key) for key in ("CQ3", "CQ5", "CQ7", "CQ16"))
    flag(clinician, flagged)
    flag(clinician, urgent, urgent=True)
    assert [case.answer for case in review_queue.queue_for(reviewer)] == [urgent, flagged, old, new]
    client = browse(reviewer)
    assert "2 waiting" in client.get("/review/?urgency=0").text
    assert client.post("/review/next/?key=CQ5").url == f"/review/{new.cases.get().public_id}/?key=CQ5"


def test_nobody_reviews_their_own_flag_or_another_units_patient(clinician, reviewer, second_reviewer, patient):
    case = flag(reviewer, ask(clinician, patient))
    assert (list(review_queue.queue_for(reviewer)), list(review_queue.queue_for(second_reviewer))) == ([], [case])
    for own in (case, flag(clinician, ask(clinician, patient))):
        with pytest.raises(Refusal, match="another reviewer"):
            review_queue.take_case(reviewer, own.public_id)
    outsider = Actor(factories.user("outsider", "reviewer", "Elsewhere"))
    assert not review_queue.queue_for(outsider)
    with pytest.raises(Http404):
        review_queue.take_case(outsider, case.public_id)


def test_a_claim_keeps_others_out_until_it_expires(clinician, reviewer, second_reviewer, patient):
    case = flag(clinician, ask(clinician, patient))
    review_queue.take_case(reviewer, case.public_id)
    assert claims.claim_first(second_reviewer, review_queue.queue_for(second_reviewer)) is None
    with pytest.raises(Refusal, match="Nothing was saved"):
        review_queue.decide(second_reviewer, case.public_id, CORRECTION)
    Case.objects.update(claimed_until=timezone.now() - dt.timedelta(seconds=1))
    decide(second_reviewer, case)
    for late, message in ((reviewer, "Nothing was saved"), (second_reviewer, "saved this item already")):
        with pytest.raises(Refusal, match=message):
            review_queue.decide(late, case.public_id, Decision("Left"))
    assert Verification.objects.get().reviewer == second_reviewer.user


def test_a_double_enter_saves_once_and_goes_on(clinician, reviewer, patient, browse):
    case, following = flag(clinician, ask(clinician, patient)), ask(clinician, patient, "CQ5").cases.get()
    review_queue.take_case(reviewer, case.public_id)
    form = {"value": "Left", "significance": "significant", "comment": "See it.", "state": review_queue.state_of(case)}
    client = browse(reviewer)
    went_to = [client.post(f"/review/{case.public_id}/", form).url for _ in range(2)]
    assert went_to == [f"/review/{following.public_id}/"] * 2
    assert Verification.objects.count() == Notice.objects.count() == 1
    changed = client.post(f"/review/{case.public_id}/", form | {"significance": "insignificant"})
    assert "This change was not saved" in changed.text


@pytest.mark.parametrize(
    ("key", "typed", "stored"),
    [
        ("CQ9", "43 mm", "43"),
        ("CQ9", "not documented", "Unknown"),
        ("CQ9", "Ei kirjattu", "Unknown"),
        ("CQ3", "Vasen", "Left"),
    ],
)
def test_a_value_can_be_typed_as_it_is_shown(clinician, reviewer, patient, key, typed, stored):
    case = flag(clinician, ask(clinician, patient, key))
    assert decide(reviewer, case, Decision(typed, "significant")).value == stored


@pytest.mark.django_db(transaction=True)
def test_of_reviewers_who_race_for_an_item_one_saves(clinician, patient):
    case = flag(clinician, ask(clinician, patient))
    racers = [Actor(factories.user(f"racer{n}", "reviewer")) for n in range(6)]
    start, refused = threading.Barrier(len(racers)), []

    def race(actor):
        start.wait()
        try:
            decide(actor, case)
        except Refusal:
            refused.append(actor)
        connection.close()

    threads = [threading.Thread(target=race, args=[actor]) for actor in racers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (Verification.objects.count(), len(refused)) == (1, 5)


def test_a_dispute_shows_wherever_the_question_does(browse, clinician, colleague, patient):
    flag(clinician, ask(clinician, patient))
    ask(colleague, patient)
    assert chart(browse(colleague), patient).count("Disputed by clinician") == 2


@pytest.mark.parametrize(
    ("decision", "message"),
    [(Decision("Left"), "clinically significant"), (Decision("Right", passage="1:0:3"), "not in this record")],
)
def test_an_incomplete_decision_saves_nothing(clinician, reviewer, patient, decision, message):
    with pytest.raises(Refusal, match=message):
        decide(reviewer, flag(clinician, ask(clinician, patient)), decision)
    assert Case.objects.get().closed_at is None


def test_everyone_who_saw_the_wrong_answer_is_told(browse, clinician, colleague, curator, reviewer, patient):
    first, _ = ask(clinician, patient), ask(colleague, patient)
    chart(browse(colleague), patient)
    decide(reviewer, flag(clinician, first))
    chart(browse(curator), patient)
    assert {notice.user.username for notice in Notice.objects.all()} == {"clinician", "colleague"}
    client = browse(colleague)
    assert "<s>Right</s> to <strong>Left</strong>" in client.get("/notices/").text
    client.post("/notices/", {"notice": Notice.objects.get(user=colleague.user).pk})
    assert 'class="count"' not in client.get("/patients/").text
    assert not review_queue.queue_for(reviewer)


def test_a_confirmation_is_told_only_to_whoever_flagged(browse, clinician, colleague, reviewer, patient):
    answer = ask(clinician, patient)
    chart(browse(colleague), patient)
    decide(reviewer, flag(clinician, answer), Decision("Right"))
    assert Notice.objects.get().user == clinician.user
    assert "Verified by reviewer" in chart(browse(colleague), patient)


def test_a_second_review_keeps_the_first_and_tells_people_again(browse, clinician, colleague, reviewer, patient):
    answer = ask(clinician, patient)
    chart(browse(colleague), patient)
    decide(reviewer, flag(clinician, answer))
    decide(reviewer, flag(clinician, answer), Decision("Right", "insignificant"))
    assert [each.seen_value for each in Notice.objects.filter(user=colleague.user).order_by("pk")] == ["Right", "Left"]
    assert chart(browse(clinician), patient).count("corrected it to") == 2
    answer.refresh_from_db()
    assert answer.value == "Right"


def test_the_model_never_replaces_what_a_person_verified(browse, clinician, reviewer, patient):
    decide(reviewer, flag(clinician, ask(clinician, patient)))
    assert not ask(clinician, patient).cases.exists()
    factories.patient(text="A later note.", date="2022-01-01")
    assert ask(clinician, patient).cases.get().flags.get().cause == "record_changed"
    page = chart(browse(clinician), patient)
    assert page.count('<p class="value">Left</p>') == page.count('class="card ') == 3
    output = io.StringIO()
    call_command("ask", "P1", key=["CQ3"], json=True, stdout=output)
    (result,) = json.loads(output.getvalue())
    assert [result[key] for key in ("answer", "model_answer", "verified_by", "confidence")] == [
        "Left",
        "Right",
        "reviewer",
        None,
    ]


def test_a_free_answer_is_corrected_in_words_with_its_passage(browse, clinician, reviewer, patient):
    answer = answered(submission.ask_free(clinician, patient.public_id, "What is she allergic to?"))
    case, client = flag(clinician, answer), browse(reviewer)
    page = client.post("/review/next/", follow=True).text
    passage = page.split('">She is allergic')[0].rpartition('"')[2]
    client.post(
        f"/review/{case.public_id}/",
        {
            "value": "Penicillin",
            "significance": "significant",
            "passage": passage,
            "state": review_queue.state_of(case),
        },
    )
    marked = browse(clinician).get(f"/patients/{patient.public_id}/questions/{answer.job.public_id}/quotes/verified/")
    assert "<mark>She is allergic to penicillin.</mark>" in marked.text
    assert not GoldLabel.objects.exists()


def test_labels_born_in_review_stay_out_of_accuracy_and_displace_no_blind_label(study, clinician, reviewer, patient):
    study.patients("Q", 2)
    study.reader.favours = ["Right"]
    decide(reviewer, flag(clinician, ask(clinician, patient)))
    report = study.report(study.run())
    assert (report["n"], report["left_out"]) == (2, {gold_labels.BORN_IN_REVIEW: 1})
    assert study.report(study.run(review_labels=True))["n"] == 3
    study.label({"P1": "Right"})
    run = runs.start_run(SYSTEM, runs.RunOptions(patients=[patient.public_id], review_labels=True))
    assert run.items.get().label.origin == "import"
    assert GoldLabel.objects.filter(version__patient=patient, current=True).count() == 2


def test_a_verification_does_not_answer_a_changed_question(browse, clinician, reviewer, patient):
    decide(reviewer, flag(clinician, ask(clinician, patient)))
    definition = sets.current_version().definition
    definition["questions"]["CQ3"]["wordings"] = ["Which side was operated on first?", "Which side came first?"]
    sets.save_set(SYSTEM, "breast", definition)
    assert ask(clinician, patient).cases.exists()
    assert chart(browse(clinician), patient).count("Corrected by") == 1


def test_a_flag_on_an_old_card_corrects_what_the_card_shows(browse, clinician, reviewer, second_reviewer, patient):
    old = ask(clinician, patient)
    factories.patient(text="A later note.", date="2022-01-01")
    decide(reviewer, ask(clinician, patient).cases.get(), Decision("Right"))
    decide(second_reviewer, flag(clinician, old))
    assert chart(browse(clinician), patient).count('<p class="value">Left</p>') == 2
    assert {(each.user.username, each.seen_value) for each in Notice.objects.all()} == {
        ("clinician", "Right"),
        ("reviewer", "Right"),
    }


def test_where_the_model_and_an_earlier_review_differ_nothing_is_chosen_beforehand(
    browse, clinician, reviewer, patient
):
    decide(reviewer, flag(clinician, ask(clinician, patient)))
    factories.patient(text="A later note.", date="2022-01-01")
    case = ask(clinician, patient).cases.get()
    assert " checked" not in browse(reviewer).post("/review/next/", follow=True).text
    assert review_queue.decide(reviewer, case.public_id, Decision("Right")).significance == ""


def test_a_flag_that_comes_while_the_page_is_open_must_be_read(clinician, reviewer, patient):
    answer = ask(clinician, patient)
    state = review_queue.state_of(answer.cases.get())
    with pytest.raises(Refusal, match="has come since"):
        decide(reviewer, flag(clinician, answer, urgent=True), Decision("Right", state=state))
    assert Case.objects.get().closed_at is None


def test_a_follow_up_builds_on_the_correction(reader, clinician, reviewer, patient):
    answer = ask(clinician, patient)
    decide(reviewer, flag(clinician, answer))
    reader.prompts.clear()
    answered(submission.ask_free(clinician, patient.public_id, "Why?", follows=answer.job.public_id))
    assert "Earlier answer: Left" in reader.prompts[0].question


def test_a_skipped_case_waits_for_the_others(browse, clinician, reviewer, patient):
    first, second, third = (
        f"/review/{ask(clinician, patient, key).cases.get().public_id}/" for key in ("CQ3", "CQ5", "CQ7")
    )
    client = browse(reviewer)
    assert client.post("/review/next/").url == first
    assert client.post(first + "skip/").url == second
    state = review_queue.state_of(Case.objects.get(answer__job__key="CQ5"))
    assert client.post(second, {"value": "Ductal", "significance": "significant", "state": state}).url == third
