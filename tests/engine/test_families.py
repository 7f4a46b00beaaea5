"""Every architecture, on a tiny file of random weights: a forked or restored state scores as a fresh pass does."""

from dataclasses import replace

import gguf
import pytest

from qa.catalog.definitions import build_set, builtin_definition
from qa.catalog.recipes import Variant, recipe
from qa.engine.errors import BadModelFile
from qa.engine.fresh_pass import fresh_logprobs, fresh_score
from qa.engine.gguf_file import sha256_of
from qa.engine.random_models.families import FAMILIES, write_random_model
from qa.engine.random_models.vocabulary import Vocabulary
from qa.engine.reader import carry_on
from qa.engine.requests import Choice, Prompt, Reading
from qa.engine.self_test import self_test
from tests.engine.conftest import EXACT
from tests.engine.test_reading import Stop, stop_after

pytestmark = pytest.mark.slow

NOTES = "Left breast: carcinoma, 18 mm, pT1c N0. " * 12  # several times the sliding window
RECORD = Reading("Answer.", NOTES + "End.")
OTHER = Reading("Answer.", "Oikea rinta poistettiin. " * 12)
WORDINGS = (Prompt("\n\nWhich T class?", "Stage:"), Prompt("\n\nWhat is the T category?", "pT:"))
STAGE = Choice(WORDINGS, {stage: (f" p{stage}",) for stage in ("T1", "T1a", "T1c", "T2")})

every_family = pytest.mark.parametrize("family", FAMILIES)


def assert_as_fresh(reader, reading, choice=STAGE, options=("T1", "T1c")):
    (scores,) = reader.score([choice])
    for prompt, found in zip(choice.wordings, scores, strict=True):
        for option in options:
            fresh = fresh_score(reader, reading, prompt, choice.spellings[option][0])
            assert found.options[option] == pytest.approx(fresh, abs=0.01)
    return scores[0].options


@every_family
@pytest.mark.parametrize("attention", ["blas", "flash"])
def test_forked_and_restored_states_equal_a_fresh_pass(tiny, family, attention):
    reader = tiny(family, keep_bytes=2**24, overrides=replace(EXACT, attention=attention))
    reader.read(RECORD, WORDINGS, carry_on, keep=True)
    forked = assert_as_fresh(reader, RECORD)
    reader.read(OTHER, WORDINGS, carry_on)
    # Were the scores blind to the record, the comparison would show nothing.
    assert assert_as_fresh(reader, OTHER, options=["T2"]) != pytest.approx(forked, abs=0.05)
    restored = reader.read(RECORD, WORDINGS, stop_after(99))
    assert restored.reused == restored.tokens
    assert reader.score([STAGE])[0][0].options == pytest.approx(forked, abs=1e-3)


@every_family
@pytest.mark.parametrize("another_between", [False, True])
def test_a_new_note_is_read_from_near_the_old_end(tiny, family, another_between):
    reader = tiny(family, keep_bytes=2**24)
    before = reader.read(RECORD, WORDINGS, carry_on, keep=True)
    reader.score([STAGE])
    if another_between:
        reader.read(OTHER, WORDINGS, carry_on)
    longer = Reading("Answer.", NOTES + "A new note. End.")
    assert reader.read(longer, WORDINGS, carry_on).reused >= before.tokens - 32
    assert_as_fresh(reader, longer, options=["T1c"])


@every_family
def test_a_note_changed_in_the_middle_leaves_no_trace(tiny, family):
    reader = tiny(family, keep_bytes=2**24)
    reader.read(RECORD, WORDINGS, carry_on, keep=True)
    changed = Reading("Answer.", NOTES[:300] + "Right side.")
    reader.read(changed, WORDINGS, carry_on)
    assert_as_fresh(reader, changed, options=["T1c"])


@every_family
def test_an_interrupted_read_is_taken_up_again(tiny, family):
    reader = tiny(family, keep_bytes=2**24)
    with pytest.raises(Stop):
        reader.read(RECORD, WORDINGS, stop_after(1))
    reader.read(OTHER, WORDINGS, carry_on)
    assert reader.read(RECORD, WORDINGS, carry_on).reused == 256
    assert_as_fresh(reader, RECORD, options=["T1c"])


@pytest.mark.parametrize("family", ["gemma3", "hybrid", "recurrent"])
def test_many_options_after_a_question_longer_than_the_window(tiny, family):
    reader = tiny(family)
    prompts = (Prompt("\n\nHow large, in millimetres? " * 5, "Size:"),)
    sizes = Choice(prompts, {str(n): (f" {n} mm",) for n in range(40)}, certain=("7", "39"))
    reader.read(RECORD, prompts, carry_on)
    found = reader.score([sizes])[0][0].options
    assert_as_fresh(reader, RECORD, sizes, [*found][:: len(found) // 3])
    assert_as_fresh(reader, RECORD, replace(sizes, certain=None), ["0", "17", "39"])


@every_family
def test_a_check_sees_no_record_and_leaves_it_read(tiny, family):
    reader, choice = tiny(family), Choice(WORDINGS[:1], {"left": (" left",), "right": (" right",)})
    tasks = [Reading("Sort these.", "", ((f"Is {n} odd?", "Yes"), ("Is 4 odd?", "No"))) for n in (1, 3)]
    reader.read(OTHER, WORDINGS, carry_on)
    before = reader.score([choice])[0][0].options
    apart = [reader.score_apart(task, [choice], lambda: None)[0][0].options for task in (*tasks, tasks[0])]
    assert reader.score([choice])[0][0].options == pytest.approx(before, abs=0.01)
    assert apart[2] == pytest.approx(apart[0], abs=0.01)
    reader.read(tasks[0], WORDINGS, carry_on)
    assert reader.score([choice])[0][0].options == pytest.approx(apart[0], abs=0.05)


@every_family
def test_a_reply_is_the_greedy_one(tiny, family):
    reader = tiny(family)
    reader.read(OTHER, WORDINGS, carry_on)
    tokens = reader.chat.prefix(OTHER) + reader.chat.suffix(WORDINGS[0])
    for logprob in reader.write(WORDINGS[0], 4).logprobs:
        (row,) = fresh_logprobs(reader, tokens, 1)
        assert logprob == pytest.approx(row.max(), abs=0.01)
        tokens += (int(row.argmax()),)


@every_family
def test_the_self_test_tells_what_kind_of_model_it_is(tiny, family):
    found = self_test(tiny(family, keep_bytes=2**24)).findings
    assert found["memory"] == {"gemma3": "window", "hybrid": "hybrid", "recurrent": "recurrent"}.get(family, "full")
    assert found["system_role"] == (family != "gemma3")
    assert found["thinking_skipped"] == (family in ("qwen3", "reasoning", "hybrid"))
    assert max(found["forked_difference"], found["restored_difference"]) < 0.01


def test_the_self_test_refuses_a_model_whose_state_is_not_restored(tiny, monkeypatch):
    reader = tiny(keep_bytes=2**24)
    monkeypatch.setattr("qa.engine.bindings.context.Context.restore", lambda context, *_: context.clear() or True)
    with pytest.raises(BadModelFile, match="restored state"):
        self_test(reader)


@pytest.mark.parametrize("family", ["qwen3", "reasoning"])
def test_a_reasoning_model_answers_after_an_empty_thought(tiny, family):
    chat = tiny(family).chat
    assert chat.decode(chat.suffix(Prompt("Q", "A:"))).endswith("assistant\n<think>\n\n</think>\n\nA:")


def test_so_does_one_that_opens_its_thoughts_by_itself(tiny, tmp_path):
    path = write_random_model(tmp_path / "thinker.gguf", "llama", Vocabulary())
    plain = tiny(path=path)
    assert "<think>" not in plain.chat.decode(plain.chat.suffix(Prompt("Q")))
    (think,) = plain.model.tokenize("<think>", special=True)
    weights = {tensor.name: tensor.data for tensor in gguf.GGUFReader(path, "r+").tensors}
    weights["token_embd.weight"][:, 0], weights["output.weight"][think, 0] = 100, 50
    chat = tiny(path=path).chat
    assert chat.decode(chat.suffix(Prompt("Q"))).endswith("assistant\n<think>\n\n</think>\n\n")


def test_a_split_file_is_the_same_model_from_any_part(tiny, tmp_path):
    first = write_random_model(tmp_path / "split.gguf", "llama", Vocabulary(), tensors_a_part=8)
    parts = sorted(tmp_path.glob("split-*"))
    assert (len(parts), parts[0]) == (3, first)
    scores = []
    for reader in (tiny(), tiny(path=parts[1])):
        reader.read(OTHER, WORDINGS, carry_on)
        scores.append(reader.score([STAGE]))
    assert scores[0] == scores[1]

    digest = sha256_of(first)
    with parts[2].open("ab") as file:
        file.write(b"\0")
    assert sha256_of(first) != digest
    parts[2].unlink()
    with pytest.raises(BadModelFile, match=r"00003-of-00003\.gguf is missing"):
        tiny(path=first)


@pytest.mark.parametrize("recipe_name", ["stem", "study"])
def test_branches_that_outgrow_the_window_spoil_no_later_ones(tiny, recipe_name):
    questions = build_set("breast", builtin_definition("breast")).questions.values()
    choices = [recipe(recipe_name).choice(question, Variant()) for question in questions]
    reader = tiny("gemma3")
    reader.read(RECORD, WORDINGS, carry_on)
    reader.score(choices)
    assert_as_fresh(reader, RECORD)
