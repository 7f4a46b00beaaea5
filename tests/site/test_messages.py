import copy
import json
import pickle

import pytest
from django.db.models import Max
from django.utils import translation
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message, joined, packed, unpacked
from ccqa_core.stored_messages import localised
from ccqa_site.operations.backup import database, rows
from patients.audit import SYSTEM
from patients.importers.rows import at_line
from patients.imports.models import ImportNote
from patients.models import ImportRun
from patients.privacy.erasure import erase_patient
from qa.answers.models import Answer, Job
from qa.facts.models import Case, Flag
from qa.pipeline import submission
from qa.review.flags import raise_flag
from tests import factories

TEXTS = st.text('aä1,. \n{}%"\\$\x1e🩺') | st.sampled_from(["The file is empty.", "\x1e1", "\x1e" + '{"$code": "x"}'])
MESSAGES = st.recursive(
    TEXTS,
    lambda inner: st.one_of(
        st.builds(at_line, inner, st.integers()),
        st.builds(
            Message, st.just("{code}: {share:g} of {most:,}"), code=inner, share=st.floats(0, 1), most=st.integers()
        ),
        st.builds(joined, inner, inner),
    ),
    max_leaves=5,
)
seeded = settings(
    derandomize=True, deadline=None, max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def job(clinician, patient, reader):
    (job,) = submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    factories.answered(job)
    return job


def assert_same(found, message):
    assert found == message and packed(found) == packed(message)
    with translation.override("fi"):
        assert localised(found) == localised(message)


@seeded
@given(MESSAGES)
def test_a_message_outlives_copies_errors_and_json(message):
    assert_same(copy.deepcopy(message), message)
    assert_same(str(pickle.loads(pickle.dumps(Refusal(message)))), message)
    assert_same(unpacked(json.loads(json.dumps(packed(message)))), message)
    assert json.loads(json.dumps(message)) == localised(message) == f"{message}"


@seeded
@given(message=MESSAGES)
def test_a_message_comes_back_from_the_database(job, message):
    Job.objects.update(failure=message)
    Answer.objects.update(review_reasons=[{"code": "any", "message": message}])
    assert_same(Job.objects.get(failure=message).failure, message)
    assert_same(Job.objects.aggregate(last=Max("failure"))["last"], message)
    assert_same(Answer.objects.values_list("review_reasons", flat=True).get()[0]["message"], message)


@pytest.mark.parametrize("stored", ["notes.csv line 3", "\x1e", "\x1e[1]", "\x1e{not JSON"])
def test_what_an_earlier_release_stored_is_shown_whole(job, stored):
    database.tables_after(database.applied_migrations())[Job._meta.db_table].objects.update(failure=stored)
    assert Job.objects.get().failure == stored


def test_a_backup_gives_english_and_restores_the_codes(job):
    message, models = at_line("notes.csv", 3), database.tables_after(database.applied_migrations())
    Job.objects.update(failure=message)
    Answer.objects.update(review_reasons=[message])
    for model, column, english in ((Job, "failure", message), (Answer, "review_reasons", f'["{message}"]')):
        dump = rows.Dump(models[model._meta.db_table])
        (line,), columns = dump, dump.facts["columns"]
        assert json.loads(line)[columns.index(column)] == english
        model.objects.all()._raw_delete("default")
        rows.load(models[model._meta.db_table], columns, [line])
    assert_same(Job.objects.get().failure, message)
    assert_same(Answer.objects.get().review_reasons[0], message)


def test_erasure_reaches_what_was_put_in_a_message(job):
    other, kept = factories.patient("Ä-12345"), at_line("notes.csv", 3)
    for where in (at_line("Ä-12345.csv", 2), kept):
        ImportRun.objects.first().notes.create(kind="rejected", where=where, reason="")
    reason = joined("Judged a clinically significant error.", "It is about Ä-12345.")
    raise_flag(Answer.objects.get(), None, "judged_wrong", reason, Case.Urgency.URGENT)
    erase_patient(SYSTEM, other.public_id, "A request")
    models = database.tables_after(database.applied_migrations())
    assert not any(
        "Ä-12345" in line.decode() for model in (Flag, ImportNote) for line in rows.Dump(models[model._meta.db_table])
    )
    assert_same(ImportRun.objects.first().rejected[1]["where"], kept)
