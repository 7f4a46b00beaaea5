"""A short check of a model on built-in records with known answers. It chooses the recipe."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

from qa.catalog.definitions import build_set, builtin_definition
from qa.catalog.questions import DEFAULT_SET
from qa.catalog.recipes import Variant, recipe
from qa.engine.errors import RecordTooLong
from qa.engine.requests import Reader
from qa.inference.checks import Checker
from qa.inference.evidence import SUPPORTS_ITS_WORDS
from qa.inference.standard import choice_for, observe, raw_probabilities

PASS_SHARE = 0.9
LEAST_GAP = 0.2


@dataclass(frozen=True)
class Result:
    """`asked` is less than `n` where the recipe was given up, as it could no longer be the best."""

    recipe: str
    n: int
    asked: int
    right: int
    false_all_clears: int

    @property
    def passed(self) -> bool:
        return self.right >= PASS_SHARE * self.n and not self.false_all_clears


def check_model(reader: Reader, recipes: Sequence[str], whole: str = "") -> list[Result]:
    """The best first. Of two that do equally well, that is the earlier. The recipe `whole` is never given up."""
    n = sum(len(each["answers"]) for each in _stored()["records"])
    results: list[Result] = []
    # From the last, so that the recipes with the long prompts come when there is a result to beat.
    for name in reversed(recipes):
        allowed = n if name == whole else min((each.n - each.right for each in results), default=n)
        asked = right = cleared = 0
        for is_right, is_false_all_clear in _answers(reader, name):
            asked, right, cleared = asked + 1, right + is_right, cleared + is_false_all_clear
            if asked - right > max(allowed, n - PASS_SHARE * n):
                break
        results.insert(0, Result(name, n, asked, right, cleared))
    return sorted(results, key=lambda each: (not each.passed, each.asked < n, -each.right, each.false_all_clears))


def judges_passages(reader: Reader) -> bool:
    """Whether the model tells an answer that a passage gives from one that it does not."""
    checker, cases = Checker(reader, lambda: None, {}), _stored()["passages"]
    try:
        right, wrong = (
            fmean(checker.support(each["question"], each[kind], each["text"])["Yes"] for each in cases)
            for kind in ("right", "wrong")
        )
    except RecordTooLong:
        return False
    return right >= SUPPORTS_ITS_WORDS and right - wrong >= LEAST_GAP


def _answers(reader: Reader, name: str) -> Iterator[tuple[bool, bool]]:
    """Each question is asked in one wording, and the two take turns."""
    questions, prompts, turns = build_set(DEFAULT_SET, builtin_definition(DEFAULT_SET)), recipe(name), count()
    for record in _stored()["records"]:
        for key, truth in record["answers"].items():
            question, text = questions.question(key), record["text"]
            choice = choice_for(prompts, question, Variant(wordings=(1 + next(turns) % 2,)), text)
            try:
                reader.read(prompts.reading(text), choice.wordings, lambda *_: None)
            except RecordTooLong:
                yield False, False
                continue
            shares = raw_probabilities(observe(question, choice, reader.score([choice])[0], text))
            answer = max(shares, key=shares.__getitem__)
            yield answer == truth, question.misses(truth, answer)


def _stored() -> dict[str, list[dict[str, Any]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
