import threading
from types import SimpleNamespace

import pytest
from django.db import connection

from ccqa_site.api import rate_limit
from ccqa_site.api.application import openapi_document
from ccqa_site.api.errors import ApiError
from patients.audit import Actor
from tests import factories
from tests.api.helpers import Caller, failure, logged


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when someone sleeps."""
    clock = SimpleNamespace(now=1_800_000_000.0, time=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(rate_limit, "time", clock)
    return clock


def test_a_users_tokens_share_a_limit_and_are_told_when_to_come_back(clinician, colleague, settings, clock):
    settings.CCQA_API_REQUESTS_A_MINUTE = 4
    callers = [Caller(clinician), Caller(clinician)]
    assert [each.get("/token").status_code for each in callers * 3] == [200] * 4 + [429] * 2
    refused = callers[0].get("/token")
    assert "4 requests a minute" in failure(refused, 429)
    assert (refused["Retry-After"], Caller(colleague).get("/token").status_code) == ("15", 200)
    assert logged(subject="rate limit", token=callers[0].token.public_id) == [("use_token", None)]
    clock.sleep(15)
    assert [callers[0].get("/token").status_code for _ in range(2)] == [200, 429]
    settings.CCQA_API_REQUESTS_A_MINUTE = 0
    assert callers[0].get("/token").status_code == 200


def test_polls_are_counted_apart(clinician, patient, model, settings, clock):
    settings.CCQA_API_REQUESTS_A_MINUTE = settings.CCQA_API_MAX_PENDING = 1
    caller = Caller(clinician)
    question = caller.ask(patient, keys=["CQ3"])
    assert [caller.get(question).status_code for _ in range(62)] == [200] * 61 + [429]
    reads = {each["get"]["operationId"] for each in openapi_document()["paths"].values() if "get" in each}
    assert reads >= rate_limit.POLLS


@pytest.mark.slow
def test_by_default_one_request_at_a_time_is_slowed_and_never_refused(clinician, settings, clock):
    began = clock.now
    for _ in range(settings.CCQA_API_REQUESTS_A_MINUTE + 100):
        rate_limit.take_turn(clinician, is_poll=False)
    assert clock.now - began == pytest.approx(5, abs=0.01)


def test_polling_every_waiting_question_each_second_never_waits(clinician, settings, clock):
    settings.CCQA_API_REQUESTS_A_MINUTE, settings.CCQA_API_MAX_PENDING, began = 1, 3, clock.now
    for _second in range(100):
        for _question in range(3):
            rate_limit.take_turn(clinician, is_poll=True)
        clock.sleep(1)
    assert clock.now - began == 100


def test_the_limit_holds_over_several_connections(transactional_db, settings, clock):
    settings.CCQA_API_REQUESTS_A_MINUTE = 10
    actor, together, admitted = Actor(factories.user("clinician")), threading.Barrier(4), []

    def flood():
        together.wait()
        for _ in range(10):
            try:
                rate_limit.take_turn(actor, is_poll=False)
                admitted.append(True)
            except ApiError:
                admitted.append(False)
        connection.close()

    threads = [threading.Thread(target=flood) for _ in range(4)]
    [each.start() for each in threads], [each.join() for each in threads]
    assert (len(admitted), sum(admitted)) == (40, 10)
