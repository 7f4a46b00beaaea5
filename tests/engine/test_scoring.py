from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.engine.distribution import Distribution, TokenGroup
from qa.engine.fresh_pass import fresh_score
from qa.engine.reader import carry_on
from qa.engine.requests import Choice, Prompt, Reading
from qa.engine.scoring import Search, run_searches

READING = Reading("Answer from the record.", "Left breast: invasive carcinoma, 18 mm, pT1c N0. ER 90 %. " * 6)
WORDINGS = (Prompt("\n\nWhich T class?", "Stage:"), Prompt("\n\nWhat is the T category?", "pT:"))
STAGES = {stage: (f" p{stage}",) for stage in ("T1", "T1a", "T1c", "T2")}


@pytest.mark.parametrize(("scorer", "ending"), [("mean", "word"), ("sum", "word"), ("sum", "turn")])
def test_tree_scores_equal_a_fresh_pass(tiny, scorer, ending):
    reader = tiny()
    reader.read(READING, WORDINGS, carry_on)
    (scores,) = reader.score([Choice(WORDINGS, STAGES, scorer, ending)])
    for prompt, wording in zip(WORDINGS, scores, strict=True):
        fresh = {o: fresh_score(reader, READING, prompt, text, scorer, ending) for o, (text,) in STAGES.items()}
        assert wording.options == pytest.approx(fresh, abs=0.01)
        assert wording.unexplored is None


def test_tree_scores_equal_a_fresh_pass_on_a_real_model(smol):
    reading = Reading("Answer from the record.", "Left breast: invasive carcinoma, 18 mm. Stage: pT1c N0.")
    smol.read(reading, WORDINGS, carry_on)
    ((scores,),) = smol.score([Choice(WORDINGS[:1], STAGES, "mean")])
    fresh = {o: fresh_score(smol, reading, WORDINGS[0], t, "mean") for o, (t,) in STAGES.items()}
    # Q8_0 rounds activations too, so another kernel or shape of batch moves a score by tenths.
    assert scores.options == pytest.approx(fresh, abs=0.3)
    assert max(scores.options, key=scores.options.get) == "T1c"


def test_more_options_than_sequences_and_cells_are_scored_in_waves(tiny):
    reader = tiny()
    spellings = {str(n): (f" {n * 7919} long enough to fill the cells",) for n in range(200)}
    reader.read(READING, WORDINGS, carry_on)
    (scores,) = reader.score([Choice(WORDINGS, spellings)])
    for option in ("0", "77", "199"):
        fresh = fresh_score(reader, READING, WORDINGS[1], spellings[option][0])
        assert scores[1].options[option] == pytest.approx(fresh, abs=0.02)


def test_questions_in_one_batch_do_not_see_each_other(tiny):
    reader = tiny()
    reader.read(READING, WORDINGS, carry_on)
    stage = Choice(WORDINGS, STAGES)
    side = Choice((Prompt("\n\nWhich side?"),), {"Left": ("left",), "Right": ("right",)})
    assert reader.score([side, stage])[1][0].options == pytest.approx(reader.score([stage])[0][0].options, abs=0.01)


def test_spellings_of_one_option_add_up(tiny):
    reader = tiny()
    reader.read(READING, WORDINGS, carry_on)
    ((scores,),) = reader.score([Choice(WORDINGS[:1], {"Left": (" left", " Left", " left")})])
    parts = [fresh_score(reader, READING, WORDINGS[0], text) for text in (" left", " Left")]
    assert scores.options["Left"] == pytest.approx(np.logaddexp(*parts), abs=0.01)


def test_numbers_explored_best_first_are_exact_and_account_for_the_rest(tiny):
    reader = tiny()
    numbers = {str(n): (f" {n}",) for n in range(300)} | {"Unknown": (" unknown",)}
    reader.read(READING, WORDINGS, carry_on)
    (explored,) = reader.score([Choice(WORDINGS, numbers, certain=("Unknown", "287"))])
    (whole,) = reader.score([Choice(WORDINGS, numbers)])
    for found, everything in zip(explored, whole, strict=True):
        assert {"Unknown", "287", max(everything.options, key=everything.options.get)} <= set(found.options)
        assert len(found.options) < len(numbers)
        assert found.options == pytest.approx(
            {option: everything.options[option] for option in found.options}, abs=0.01
        )
        missed = [score for option, score in everything.options.items() if option not in found.options]
        assert found.unexplored >= np.logaddexp.reduce(missed)


def test_a_real_model_finds_a_stated_number(smol):
    prompt = Prompt("\n\nWhat is the Ki-67?", "Ki-67:")
    smol.read(Reading("Answer from the record.", "ER: 90%. Ki-67: 37%."), [prompt], carry_on)
    ((scores,),) = smol.score([Choice((prompt,), {str(n): (f" {n}%",) for n in range(101)}, certain=())])
    assert max(scores.options, key=scores.options.get) == "37"


class Peaked:
    """A model whose every next token has seeded odds, most of them small."""

    def __init__(self, seed):
        self.seed, self.asked = seed, 0

    def following(self, path):
        return Distribution(np.random.default_rng([self.seed, *path]).normal(0, 5, 12).astype(np.float32))

    def after(self, paths):
        self.asked += len(paths)
        return ((path, self.following(path)) for path in list(paths))

    def exact(self, text):
        path = (11, *map(int, text))
        return (
            sum(self.following(path[:at]).of([path[at]])[0] for at in range(1, len(path)))
            + self.following(path).of([10])[0]
        )


DIGITS = SimpleNamespace(
    suffix=lambda _: (11,), spell=lambda text: tuple(map(int, text)), ends_word=TokenGroup(np.arange(12) == 10)
)
SPELLINGS = st.lists(st.text("0123", min_size=1, max_size=4), min_size=4, max_size=30, unique=True)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(texts=SPELLINGS, options=st.integers(2, 4), seed=st.integers(0, 999))
def test_branches_are_left_only_where_that_hardly_changes_a_share(texts, options, seed):
    model, spellings = Peaked(seed), {str(n): tuple(texts[n::options]) for n in range(options)}
    search = Search(DIGITS, Choice(WORDINGS[:1], spellings))
    run_searches(model, [search])
    (scores,) = search.scores()
    exact = np.array([np.logaddexp.reduce([model.exact(text) for text in own]) for own in spellings.values()])
    found = np.array([scores.options[option] for option in spellings])
    assert np.exp(found - np.logaddexp.reduce(found)) == pytest.approx(
        np.exp(exact - np.logaddexp.reduce(exact)), abs=0.03
    )
    assert scores.mass == pytest.approx(np.exp(exact).sum(), rel=0.1)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(seed=st.integers(0, 999), stated=st.integers(0, 999))
def test_a_number_that_the_model_is_sure_of_is_found_and_the_rest_is_accounted_for(seed, stated):
    model, numbers = Peaked(seed), {str(n): (str(n),) for n in range(1000)}
    search = Search(DIGITS, Choice(WORDINGS[:1], numbers, certain=(str(stated),)))
    run_searches(model, [search])
    (scores,) = search.scores()
    likely = [text for text in numbers if len(text) < 3 and model.exact(text) > np.log(0.3)]
    assert {str(stated), *likely[:1] * (len(likely) == 1)} <= set(scores.options)
    assert scores.options[str(stated)] >= model.exact(str(stated)) - 1e-4
    assert model.asked < 40


def test_prompts_that_do_not_fit_together_are_still_decoded_only_once(tiny):
    reader = tiny()
    choices = [
        Choice((Prompt(f"{n} A long question, with its guidance. " * 6),), STAGES | {"X": (" not stated",)})
        for n in range(24)
    ]
    reader.read(READING, choices[0].wordings, carry_on)
    before = reader.cache.context.decoded_tokens
    reader.score(choices)
    prompts = sum(len(reader.chat.suffix(each.wordings[0])) for each in choices)
    assert reader.cache.context.cells < prompts < reader.cache.context.decoded_tokens - before < 1.1 * prompts
