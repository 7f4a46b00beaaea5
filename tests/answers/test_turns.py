"""Who goes first, and what long work does while shorter work passes it."""

import datetime as dt
from contextlib import contextmanager

import pytest
from django.db.models.functions import Now

from ccqa_core import tasks
from patients.models import Patient
from qa.answers.language_models import engines
from qa.answers.models import Answer, Job
from qa.answers.queue import jobs, turns
from qa.answers.scope import Scope
from qa.engine.errors import OutOfMemory
from qa.inference import gathering
from qa.pipeline import submission
from tests import factories
from tests.factories import drain

VISIT = "She sleeps well, and the wound has healed. " * 30


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(turns, "time", Clock())
    return turns.time


def record(name, notes):
    rows = [{"patient_id": name, "date": f"{1900 + n}-01-01", "text": f"{name} {n}. {VISIT}"} for n in range(notes)]
    factories.load(rows)
    return Patient.objects.get(identifier=name)


@pytest.fixture
def heavy(reader):
    """Of some ten parts."""
    reader.limit = 4000
    return record("Heavy", 120)


def ask(actor, patient, *keys, **options):
    return submission.ask_standard(actor, patient.public_id, keys or ["CQ3"], **options)[0]


def order():
    return [answer.job for answer in Answer.objects.order_by("pk")]


def at_reading(reader, *steps):
    """Runs each step during one reading, from the second on."""
    pending = [lambda: None, *steps]
    reader.while_reading = lambda: pending and pending.pop(0)()


@pytest.mark.parametrize("long_priority", Job.Priority)
@pytest.mark.parametrize("short_priority", [Job.Priority.WAITING_PERSON, Job.Priority.SUMMARY])
def test_a_short_question_passes_a_long_reading_which_reads_nothing_twice(
    reader, heavy, patient, clinician, colleague, long_priority, short_priority
):
    long, seen = ask(clinician, heavy, priority=long_priority), []
    at_reading(
        reader,
        lambda: seen.append(ask(colleague, patient, priority=short_priority)),
        lambda: seen.append(Job.objects.get(pk=long.pk)),
    )
    drain()
    short, meanwhile = seen
    assert order() == [short, long]
    assert "penicillin" in reader.readings[2].record
    assert len(set(reader.readings)) == len(reader.readings)
    assert (meanwhile.status, meanwhile.paused, meanwhile.tokens_read > 0) == ("running", True, True)


def test_a_short_question_goes_before_a_long_one_that_has_not_begun(reader, heavy, patient, clinician):
    long, short = ask(clinician, heavy), ask(clinician, patient)
    drain()
    assert order() == [short, long]
    assert "penicillin" in reader.readings[0].record


def test_a_question_about_a_short_period_of_a_long_record_is_short(heavy, clinician, colleague):
    long, short = ask(clinician, heavy), ask(colleague, heavy, scope=Scope(until=dt.date(1901, 1, 1)))
    drain()
    assert order() == [short, long]


def test_work_of_about_one_size_is_not_interleaved(heavy, clinician, colleague):
    asked = [ask(clinician, heavy), ask(colleague, record("Other", 60))]
    drain()
    assert order() == asked


def test_people_take_turns(reader, clinician, colleague):
    patients = [factories.patient(f"P{n}") for n in range(5)]
    many, few = [ask(clinician, each) for each in patients[:3]], [ask(colleague, each) for each in patients[3:]]
    assert [jobs.jobs_ahead(job) for job in few] == [1, 3]
    drain()
    assert order() == [many[0], few[0], many[1], few[1], many[2]]


@pytest.mark.slow
def test_an_endless_stream_of_short_questions_does_not_starve_the_long_one(reader, heavy, clinician, colleague, clock):
    long = ask(clinician, heavy)

    def read_for_a_second():
        clock.now += 1
        if "Heavy" not in reader.readings[-1].record and Job.objects.get(pk=long.pk).is_pending:
            assert len(reader.readings) < 60
            ask(colleague, factories.patient(f"S{len(reader.readings)}"))

    reader.while_reading = read_for_a_second
    ask(colleague, factories.patient())
    drain()
    assert set(Job.objects.values_list("status", flat=True)) == {"done"}
    long_ones = ["Heavy" in reading.record for reading in reader.readings[:16]]
    assert long_ones == [False, True] * 8


def test_after_a_long_turn_far_shorter_work_still_passes(reader, heavy, patient, clinician, colleague, clock):
    long, middling = ask(clinician, heavy), record("Middling", 10)
    asked = [ask(colleague, middling), ask(colleague, record("Alike", 10))]

    def take_an_hour():
        clock.now += 3600

    steps = [take_an_hour, lambda: asked.append(ask(colleague, patient))]
    reader.while_reading = lambda: steps and steps.pop(0)()
    drain()
    assert order() == [asked[0], asked[2], long, asked[1]]


def test_a_summary_that_is_passing_gives_way_only_to_what_may_pass_too(reader, heavy, patient, clinician, colleague):
    long, other, asked = ask(clinician, heavy), record("Other", 100), []
    at_reading(
        reader,
        lambda: asked.append(ask(colleague, patient, priority=Job.Priority.SUMMARY)),
        lambda: asked.extend([ask(colleague, other), ask(colleague, factories.patient("P2"))]),
    )
    drain()
    assert order() == [asked[2], asked[0], long, asked[1]]


def test_a_question_about_the_record_of_a_running_summary_shares_its_context(reader, patient, clinician):
    summary = ask(clinician, patient, *(f"CQ{n}" for n in range(3, 12)), priority=Job.Priority.SUMMARY)
    typed, reader.set_aside = [], None
    reader.while_reading = lambda: typed or typed.append(ask(clinician, patient, "CQ13"))
    drain()
    assert order()[0] == typed[0]
    assert Job.objects.get(pk=summary.pk).status == "done"


def test_with_no_memory_beside_the_long_reading_a_question_passes_between_two_parts(
    reader, heavy, patient, clinician, colleague
):
    @contextmanager
    def cramped():
        reader.read, read = no_memory, reader.read
        try:
            yield
        finally:
            reader.read = read

    def no_memory(*_):
        raise OutOfMemory("hold it")

    long, short, reader.set_aside = ask(clinician, heavy), [], cramped
    at_reading(reader, lambda: short.append(ask(colleague, patient)))
    drain()
    assert order() == [short[0], long]
    assert "penicillin" in reader.readings[2].record


def test_an_error_in_a_passing_question_leaves_the_long_one_its_model(
    reader, heavy, patient, clinician, colleague, monkeypatch
):
    monkeypatch.setattr(engines, "unload", None)
    long = ask(clinician, heavy)
    at_reading(reader, lambda: ask(colleague, patient), lambda: 1 / 0)
    drain()
    assert order() == [long]
    assert "ZeroDivisionError" in Job.objects.get(status="failed").failure


def test_a_crash_is_held_against_the_passing_question_alone(reader, heavy, patient, clinician, colleague):
    def die():
        Job.objects.update(lease_until=Now() - dt.timedelta(milliseconds=2))
        jobs.sweep()

    ask(clinician, heavy)
    at_reading(reader, lambda: ask(colleague, patient), die)
    drain()
    assert list(Job.objects.order_by("pk").values_list("status", "crashes", "paused")) == [
        ("done", 0, False),
        ("done", 1, False),
    ]


def test_cancelling_the_long_question_leaves_the_passing_one(reader, heavy, patient, clinician, colleague):
    long, short = ask(clinician, heavy), []
    at_reading(
        reader, lambda: short.append(ask(colleague, patient)), lambda: tasks.cancel(Job.objects.filter(pk=long.pk))
    )
    drain()
    assert (order(), len(reader.readings)) == (short, 3)


def test_a_question_for_another_model_waits(reader, heavy, patient, clinician, colleague):
    asked = [ask(clinician, heavy), ask(colleague, patient, model_name=factories.model("other").name)]
    drain()
    assert order() == asked


def test_a_follow_up_on_a_short_period_does_not_overtake_its_question(heavy, clinician, colleague):
    running = ask(colleague, record("Other", 100))
    first = submission.ask_free(clinician, heavy.public_id, "Has the wound healed?")
    early = Scope(until=dt.date(1901, 1, 1))
    then = submission.ask_free(clinician, heavy.public_id, "And then?", follows=first.public_id, scope=early)
    drain()
    assert order() == [running, first, then]


def test_a_long_question_keeps_what_it_has_gathered_whatever_passes_it(
    reader, heavy, clinician, colleague, monkeypatch
):
    def passing():
        ask(colleague, middling)

    def extract(self, key, room):
        gathered[key] = (len(self._own_picks[key]), len(self.parts))
        return whole(self, key, room)

    middling, gathered, whole = record("Middling", 24), {}, gathering.Gathering.extract
    monkeypatch.setattr(gathering, "REMEMBERED_QUESTIONS", 1)
    monkeypatch.setattr(gathering.Gathering, "extract", extract)
    long = ask(clinician, heavy)
    at_reading(reader, passing)
    drain()
    assert (order()[1:], len(gathered)) == ([long], 2)
    assert all(read == parts for read, parts in gathered.values())
