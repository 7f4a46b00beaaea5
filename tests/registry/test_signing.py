import pytest
from django.http import Http404
from django.urls import reverse

from ccqa_core.errors import Refusal
from qa.pipeline import submission
from qa.registry import batches, sign_offs
from qa.review import flags
from tests import factories
from tests.registry.helpers import (
    calibrate_and_accept,
    decide,
    dispute,
    groups_of,
    line_of,
    logged,
    sign,
    start,
    work,
)


def change_record():
    factories.patient(text="A lump in the right breast.", date="2024-01-01")


def test_a_row_is_signed_only_when_it_is_whole_and_reviewed(clinician, reviewer, stranger, patient):
    table = start(clinician, [patient])
    with pytest.raises(Refusal, match="needs an answer"):
        sign(clinician, table, patient)
    work()
    assert groups_of(table, patient) == {"review"}
    with pytest.raises(Refusal, match="2 answers need review"):
        sign(clinician, table, patient)
    decide(reviewer, table, patient, "Right")
    decide(reviewer, table, patient, "Ductal", "CQ5")
    assert groups_of(table, patient) == {"ready"}
    with pytest.raises(Http404):
        sign(stranger, table, patient)
    assert sign(clinician, table, patient).answers == {"CQ3": "Right", "CQ5": "Ductal"}
    assert groups_of(table, patient) == {"signed"}
    assert logged("sign_off") == [patient.public_id]
    with pytest.raises(Refusal, match="Withdraw"):
        batches.remove_patient(clinician, table, patient.public_id)
    sign_offs.withdraw(clinician, table, patient.public_id)
    assert groups_of(table, patient) == {"ready"}


def test_nobody_signs_what_they_have_not_seen(verified_table, clinician, colleague, reviewer, patient):
    seen = line_of(verified_table, patient).fingerprint
    dispute(colleague, verified_table, patient)
    decide(reviewer, verified_table, patient, "Right")
    with pytest.raises(Refusal, match="changed since you opened"):
        sign_offs.sign_off(clinician, verified_table, patient.public_id, seen)


def test_a_changed_record_ends_a_sign_off_even_if_the_answers_stay(verified_table, clinician, patient):
    table = verified_table
    sign(clinician, table, patient)
    change_record()
    assert (line_of(table, patient).lapse, groups_of(table, patient)) == ("record_changed", {"lapsed", "unfinished"})
    with pytest.raises(Refusal, match="Ask again"):
        sign(clinician, table, patient)
    batches.resume(clinician, table)
    work()
    line = line_of(table, patient)
    assert (line.lapse, line.cells[0].state) == ("record_changed", "verified_earlier")
    assert sign(clinician, table, patient).version.number == 2
    assert groups_of(table, patient) == {"signed"}


def test_a_dispute_suspends_a_sign_off_and_a_correction_ends_it(verified_table, clinician, reviewer, patient):
    table = verified_table
    sign(clinician, table, patient)
    dispute(clinician, table, patient)
    assert (line_of(table, patient).lapse, groups_of(table, patient)) == ("answer_doubted", {"lapsed", "review"})
    decide(reviewer, table, patient, "Left")
    assert groups_of(table, patient) == {"signed"}
    for value in ("Right", "Left"):
        dispute(clinician, table, patient)
        decide(reviewer, table, patient, value)
        line = line_of(table, patient)
        assert (line.lapse, line.changed_keys) == ("answer_changed", ["CQ3"])
        assert groups_of(table, patient) == {"lapsed", "ready"}


def test_a_dispute_and_a_correction_in_the_chart_reach_the_table(table, clinician, reviewer, patient):
    in_chart = factories.answered(submission.ask_standard(clinician, patient.public_id, ["CQ3"])[0])
    calibrate_and_accept()
    sign(clinician, table, patient)
    flags.flag_answer(clinician, patient.public_id, in_chart.job.public_id, "Wrong side.")
    assert groups_of(table, patient) == {"lapsed", "review"}
    decide(reviewer, table, patient, "Right")
    line = line_of(table, patient)
    assert (line.values["CQ3"], line.lapse) == ("Right", "answer_changed")


def test_a_verified_value_that_the_new_record_contradicts_goes_back_to_review(
    verified_table, clinician, reviewer, patient, reader
):
    change_record()
    reader.favours = ["Bilateral", "Ductal"]
    batches.resume(clinician, verified_table)
    work()
    cell = line_of(verified_table, patient).cells[0]
    assert (cell.value, cell.state, cell.fact.confidence) == ("Left", "needs_review", None)
    assert cell.quotes == cell.fact.verification.answer.quotes
    decide(reviewer, verified_table, patient, "Bilateral")
    assert sign(clinician, verified_table, patient).answers["CQ3"] == "Bilateral"


def test_a_late_correction_of_an_older_answer_can_be_reviewed(table, clinician, reviewer, patient):
    old = line_of(table, patient).cells[0].job
    change_record()
    batches.resume(clinician, table)
    work()
    calibrate_and_accept()
    flags.flag_answer(clinician, patient.public_id, old.public_id, "Wrong side.")
    decide(reviewer, table, patient, "Right")
    assert line_of(table, patient).cells[0].state == "needs_review"
    assert groups_of(table, patient) == {"review"}
    decide(reviewer, table, patient, "Left")
    assert line_of(table, patient).cells[0].state == "verified"


def address(name, table, patient):
    return reverse(name, args=[table.public_id, patient.public_id])


def test_withdrawing_a_sign_off_asks_first_and_can_be_undone(verified_table, browse, clinician, colleague, patient):
    withdraw, restore = (address(f"{each}-sign-off", verified_table, patient) for each in ("withdraw", "restore"))
    signed, client = sign(clinician, verified_table, patient), browse(colleague)
    assert "Withdraw the sign-off by clinician?" in client.post(withdraw).text
    assert "signed off anew" in client.post(withdraw, {"confirmed": "1", "sign_off": signed.pk + 1}).text
    assert groups_of(verified_table, patient) == {"signed"}
    for _click in range(2):
        page = client.post(withdraw, {"confirmed": "1", "sign_off": signed.pk}, follow=True).text
    assert ("colleague withdrew the sign-off by clinician" in page, "Restore the sign-off" in page) == (True, True)
    assert groups_of(verified_table, patient) == {"ready"}
    for _click in range(2):
        client.post(restore)
    assert (line_of(verified_table, patient).valid_sign_off, logged("restore_sign_off")) == (
        signed,
        [patient.public_id],
    )


def test_a_sign_off_is_not_restored_against_its_signer_or_over_a_change(verified_table, clinician, colleague, patient):
    sign(clinician, verified_table, patient)
    sign_offs.withdraw(clinician, verified_table, patient.public_id)
    with pytest.raises(Refusal, match="cannot be restored"):
        sign_offs.restore(colleague, verified_table, patient.public_id)
    change_record()
    with pytest.raises(Refusal, match="cannot be restored"):
        sign_offs.restore(clinician, verified_table, patient.public_id)
