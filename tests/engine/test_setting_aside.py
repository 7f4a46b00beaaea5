"""Another record is read and scored within a checkpoint, and neither is the worse for it."""

import pytest

from qa.engine.reader import carry_on
from qa.engine.requests import Reading
from tests.engine.test_reading import FIRST, PROMPT, SECOND, SIDES, Stop, scores_of

RULES, OTHER_RULES = Reading("Judge.", "Say which side. " * 30), Reading("Judge.", "Name the organ. " * 30)


def everything(reader, reading, rules, checkpoint, keep=False):
    reader.read(reading, [PROMPT], checkpoint, keep)
    context = reader.cache.context
    scored = reader.score([SIDES])[0][0].options
    apart = reader.score_apart(rules, [SIDES], lambda: checkpoint(0, 0))[0][0].options
    written = reader.write(PROMPT, 3)
    return [*scored.values(), *apart.values(), *written.logprobs], context.decoded_tokens


@pytest.mark.parametrize("family", [None, pytest.param("hybrid", marks=pytest.mark.slow)])
def test_work_that_is_set_aside_at_every_checkpoint_scores_the_same_and_decodes_nothing_twice(tiny, family):
    reader, passed = tiny(family, keep_bytes=2**24), []

    def let_another_pass(*_):
        with reader.set_aside():
            passed.append(everything(reader, FIRST, OTHER_RULES, carry_on)[0])

    scores, decoded = everything(reader, SECOND, RULES, let_another_pass)
    alone, decoded_alone = everything(tiny(family), SECOND, RULES, carry_on)
    assert (scores, decoded) == (pytest.approx(alone, abs=1e-3), decoded_alone)
    assert len(passed) > 6
    assert passed == [pytest.approx(everything(tiny(family), FIRST, OTHER_RULES, carry_on)[0], abs=1e-3)] * len(passed)


def test_a_record_that_was_read_meanwhile_is_kept_for_its_next_question(tiny):
    reader = tiny(keep_bytes=2**24)
    with reader.set_aside():
        first, before = scores_of(reader, FIRST, keep=True)
    again, after = scores_of(reader, FIRST)
    assert (again.reused, after) == (first.tokens, pytest.approx(before, abs=1e-3))


def test_the_record_is_back_after_an_error_meanwhile(tiny):
    reader = tiny()
    _, before = scores_of(reader, FIRST)
    with pytest.raises(Stop), reader.set_aside():
        scores_of(reader, SECOND)
        raise Stop
    assert reader.score([SIDES])[0][0].options == before


def test_what_can_be_kept_goes_by_the_budget(tiny):
    reader = tiny(keep_bytes=2**20)
    assert (reader.can_keep(100), reader.can_keep(1_000_000)) == (True, False)
