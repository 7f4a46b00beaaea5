import pytest

from ccqa_core import progress
from ccqa_core.progress import signs
from ccqa_site.worker import watchdog
from ccqa_site.worker.watchdog import Watch
from qa.engine.runtime_settings import Workload, decode_weight
from qa.pipeline import submission
from tests.factories import drain

PATIENCE = 5


def looks_until_stalled(between=lambda: None, pulsing=True, watch=None):
    watch = watch or Watch(PATIENCE)
    for look in range(200):
        if watch.finds_stalled(signs):
            return look
        signs.pulses += pulsing
        between()
    return None


def test_an_idle_worker_is_left_alone_unless_it_is_frozen():
    assert looks_until_stalled() is None
    assert looks_until_stalled(pulsing=False) == PATIENCE + 1


def test_work_that_advances_may_take_any_time():
    with progress.watched():
        assert looks_until_stalled(progress.advance) is None


@pytest.mark.parametrize(("weight", "looks"), [(0.1, PATIENCE + 1), (1, PATIENCE + 1), (8, 8 * PATIENCE + 1)])
def test_a_step_is_given_time_by_its_weight_though_the_heart_beats(weight, looks):
    with progress.watched(30):
        with progress.watched(weight):
            assert looks_until_stalled() == looks
        assert looks_until_stalled() == 30 * PATIENCE + 1


def test_a_large_model_on_few_cores_weighs_more():
    small, large = Workload(135_000_000, 11_520, 34_560), Workload(70_000_000_000, 163_840, 1_310_720)
    assert decode_weight(small, 64, 8192, 2) < 1 < 30 < decode_weight(large, 64, 8192, 2)


def test_a_question_is_watched_for_as_long_as_it_is_answered(reader, patient, clinician):
    found = []
    reader.while_reading = lambda: found.append(looks_until_stalled())
    submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    drain()
    assert (found, looks_until_stalled()) == ([PATIENCE + 1], None)


def test_a_step_that_is_only_slow_is_not_ended_for_ever(monkeypatch):
    monkeypatch.setattr(watchdog, "LEEWAY_LOOKS", 100)
    watch, allowed = Watch(PATIENCE), []
    for _replaced in range(5):
        with progress.watched():
            allowed.append(looks_until_stalled(watch=watch) // PATIENCE)
        watch.give_leeway()
    assert allowed == [1, 2, 4, 8, 8]
    assert looks_until_stalled(watch=watch) is None
    with progress.watched():
        assert looks_until_stalled(watch=watch) == PATIENCE + 1
