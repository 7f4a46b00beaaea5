import math

import pytest

from qa.engine.errors import BadModelFile, OutOfMemory, RecordTooLong
from qa.engine.fresh_pass import fresh_logprobs
from qa.engine.reader import LlamaReader, carry_on
from qa.engine.requests import Choice, Prompt, Reading

PROMPT = Prompt("\n\nWhich side?", "Side:")
SIDES = Choice((PROMPT,), {"Left": (" left",), "Right": (" right",)})
FIRST = Reading("Answer.", "The left breast was resected. " * 30)
SECOND = Reading("Answer.", "Oikea rinta poistettiin. " * 100)


class Stop(Exception):
    pass


def stop_after(count):
    calls = iter(range(count))

    def checkpoint(*_):
        if next(calls, None) is None:
            raise Stop

    return checkpoint


def scores_of(reader, reading, **options):
    result = reader.read(reading, [PROMPT], carry_on, **options)
    return result, reader.score([SIDES])[0][0].options


def test_a_second_question_reads_nothing_again(tiny):
    reader = tiny()
    (first, before), (second, after) = scores_of(reader, FIRST), scores_of(reader, FIRST)
    assert (first.reused, second.reused) == (0, first.tokens)
    assert after == before


def test_nothing_of_one_patient_reaches_the_next(tiny):
    reader = tiny()
    scores_of(reader, SECOND)
    assert scores_of(reader, FIRST)[1] == pytest.approx(scores_of(tiny(), FIRST)[1], abs=1e-3)


def test_a_kept_record_is_restored_with_the_same_scores(tiny):
    reader = tiny(keep_bytes=2**24)
    first, before = scores_of(reader, FIRST, keep=True)
    scores_of(reader, SECOND)
    again, after = scores_of(reader, FIRST)
    assert again.reused == first.tokens
    assert after == pytest.approx(before, abs=1e-3)


def test_spare_is_the_test_that_read_makes(tiny):
    spare = tiny().spare(FIRST, [PROMPT])
    tiny(max_context=4096 - spare).read(FIRST, [PROMPT], carry_on)
    tight = tiny(max_context=4096 - spare - 1)
    assert tight.spare(FIRST, [PROMPT]) == -1
    with pytest.raises(RecordTooLong):
        tight.read(FIRST, [PROMPT], carry_on)


def test_readings_that_were_read_ahead_are_held_and_cost_no_decode(tiny):
    reader = tiny(keep_bytes=2**24)
    parts = [FIRST, SECOND, Reading("Answer.", "Short.")]
    for part in parts:
        assert not reader.holds(part)
        reader.read(part, [], carry_on, keep=True)
    for part in parts * 2:
        assert reader.holds(part)
        result = reader.read(part, [PROMPT], stop_after(0))
        assert result.reused == result.tokens


def test_of_a_record_with_a_new_note_only_the_end_is_read(tiny):
    reader = tiny(keep_bytes=2**24)
    before, _ = scores_of(reader, FIRST, keep=True)
    scores_of(reader, SECOND)
    longer = Reading(FIRST.system, FIRST.record + "A new note. " * 40)
    result, scores = scores_of(reader, longer)
    assert result.reused == before.tokens
    assert scores == pytest.approx(scores_of(tiny(), longer)[1], abs=1e-3)


def test_no_more_is_kept_than_the_budget_allows(tiny):
    reader = tiny(keep_bytes=1000)
    scores_of(reader, FIRST, keep=True)
    scores_of(reader, SECOND)
    assert scores_of(reader, FIRST)[0].reused == 0


def test_an_interrupted_read_goes_on_where_it_stopped(tiny):
    reader = tiny(keep_bytes=2**24)
    with pytest.raises(Stop):
        reader.read(SECOND, [PROMPT], stop_after(3))
    scores_of(reader, FIRST)
    resumed, scores = scores_of(reader, SECOND)
    assert resumed.reused == 3 * 256
    assert scores == pytest.approx(scores_of(tiny(), SECOND)[1], abs=1e-3)


def test_interrupted_scoring_leaves_no_trace(tiny):
    reader = tiny()
    _, before = scores_of(reader, FIRST)
    reader.read(FIRST, [PROMPT], stop_after(0))
    with pytest.raises(Stop):
        reader.score([SIDES])
    assert scores_of(reader, FIRST)[1] == before


def test_progress_runs_through_the_whole_record(tiny):
    reader, seen = tiny(), []
    total = reader.read(FIRST, [PROMPT], lambda *progress: seen.append(progress)).tokens
    reader.score([SIDES])
    assert list(dict.fromkeys(seen)) == [(read, total) for read in [*range(0, total, 256), total]]


def test_a_record_that_does_not_fit_is_refused_with_both_counts(tiny):
    reader = tiny(max_context=2000)
    with pytest.raises(RecordTooLong) as refusal:
        reader.read(SECOND, [PROMPT], stop_after(0))
    assert refusal.value.needed > len(SECOND.record)
    assert f"{refusal.value.needed:,}" in str(refusal.value)
    assert "2,000" in str(refusal.value)


def test_a_written_reply_is_the_greedy_one(tiny):
    reader = tiny()
    reader.read(FIRST, [PROMPT], carry_on)
    reply = reader.write(PROMPT, 150)
    tokens = reader.chat.prefix(FIRST) + reader.chat.suffix(PROMPT)
    for logprob in reply.logprobs[:8]:
        (row,) = fresh_logprobs(reader, tokens, 1)
        assert logprob == pytest.approx(row.max(), abs=0.01)
        tokens += (int(row.argmax()),)
    assert reply.finished or len(reply.logprobs) == 150


def test_what_falls_outside_the_options_is_kept(tiny):
    reader = tiny()
    reader.read(FIRST, [PROMPT], carry_on)
    spellings = {"1": (" 1",), "12": (" 12",)}
    ((whole,), (open_ended,)) = reader.score([Choice((PROMPT,), spellings, ending=end) for end in ("word", "any")])
    assert whole.mass == pytest.approx(sum(map(math.exp, whole.options.values())))
    # Whatever begins as the shorter option is one of the two.
    start = reader.chat.text(" 1")
    rows = fresh_logprobs(reader, reader.chat.prefix(FIRST) + reader.chat.suffix(PROMPT) + start[:-1], len(start))
    begun = math.exp(sum(row[token] for row, token in zip(rows, start, strict=True)))
    assert sum(map(math.exp, open_ended.options.values())) == pytest.approx(begun, rel=0.05)
    assert whole.mass < open_ended.mass == pytest.approx(begun, rel=0.05)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "is missing"), (b"<html>", "not a GGUF"), (b"GGUF\x03\0\0\0\1", "could not be loaded")],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "bad.gguf").write_bytes(content)
    with pytest.raises(BadModelFile, match=f"bad.gguf.*{message}"):
        LlamaReader(tmp_path / "bad.gguf")


def test_work_interrupted_while_scoring_keeps_its_reading_and_its_scores(tiny):
    many = [Choice((Prompt(f"\n\nQuestion {n}? " * 8, "A:"),), {"L": (" l",), "R": (" r",)}) for n in range(12)]
    whole = tiny()
    whole.read(FIRST, [], carry_on)
    decodes = []
    whole.read(FIRST, [], lambda *progress: decodes.append(progress))
    expected = whole.score(many)

    reader = tiny(keep_bytes=2**24)
    reader.read(FIRST, [], carry_on)
    reader.read(FIRST, [], stop_after(4))
    with pytest.raises(Stop):
        reader.score(many)
    scores_of(reader, Reading("Answer.", "An urgent patient."))
    assert reader.holds(FIRST)
    result = reader.read(FIRST, [], stop_after(len(decodes) - 3))  # a question cut in two is asked again
    assert result.reused == result.tokens
    for (found,), (wanted,) in zip(reader.score(many), expected, strict=True):
        assert found.options == pytest.approx(wanted.options, abs=1e-3)

    scores_of(reader, SECOND)
    assert not reader.holds(FIRST)


def test_a_patient_who_begins_alike_does_not_use_up_an_interrupted_read(tiny):
    reader = tiny(keep_bytes=2**24)
    with pytest.raises(Stop):
        reader.read(SECOND, [PROMPT], stop_after(4))
    scores_of(reader, FIRST)
    alike = Reading(SECOND.system, SECOND.record[:400] + "Another patient.")
    result, scores = scores_of(reader, alike)
    assert (result.reused, scores) == (256, scores_of(tiny(), alike)[1])
    assert scores_of(reader, SECOND)[0].reused == 4 * 256


def test_the_record_used_longest_ago_is_given_up_first(tiny):
    readings = [Reading("Answer.", f"{n} " * 200) for n in range(4)]
    reader = tiny(keep_bytes=2**24)
    reader.read(readings[0], [], carry_on, keep=True)
    reader.cache.kept.budget = reader.cache.context.state_size(0) * 3
    for index in (1, 2, 0, 3):
        reader.read(readings[index], [], carry_on, keep=True)
    reader.read(FIRST, [], carry_on)
    assert [reader.holds(reading) for reading in readings] == [True, False, True, True]
    assert reader.facts()["kept_bytes"] <= reader.cache.kept.budget


def test_a_record_that_needs_more_memory_than_there_is_fails_alone(tiny, monkeypatch):
    reader = tiny()
    short = Reading("Answer.", "Short.")
    _, before = scores_of(reader, short)
    monkeypatch.setattr("qa.engine.machine.available_bytes", lambda: 2_200_000)
    with pytest.raises(OutOfMemory, match="not enough memory to hold 6,144 tokens"):
        reader.read(SECOND, [PROMPT], carry_on)
    assert scores_of(reader, short)[1] == before
