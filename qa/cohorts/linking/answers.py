"""Finds the abstracted answers that a question speaks of, by their questions' titles and their values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from qa.cohorts.linking.units import symbol
from qa.cohorts.linking.wording import WORD, normalise

_YES_OR_NO = {"Yes", "No", "Unknown"}
# These mean nothing without their question's title beside them.
_PLAIN_VALUES = {"unknown", "other", "none", "positive", "negative", "normal", "high", "low"}
_ALIKE = (
    "therapy|treatment", "hormonal|hormone|endocrine", "radiotherapy|radiation therapy|radiation",
    "metastasis|metastases", "oestrogen|estrogen", "histological|histologic", "chemotherapy|chemo",
    "class|category|stage", "side|laterality", "neoadjuvant|neo-adjuvant",
)  # fmt: skip


@dataclass(frozen=True)
class Answer:
    """A question of the table abstracted_answer; with `values` or `bounds`, the patients who have such an answer."""

    key: str
    sets: tuple[str, ...]
    title: str
    values: tuple[str, ...] = ()
    bounds: tuple[tuple[str, float], ...] = ()
    unit: str = ""


def answers_in(text: str, rows: Iterable[Mapping[str, Any]]) -> dict[tuple[int, int], list[Answer]]:
    """By span of the normalised text. A span may fit several questions."""
    sets: dict[tuple[str, str], set[str]] = defaultdict(set)
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    units: dict[tuple[str, str], str] = {}
    for row in rows:
        units[row["question_key"], row["question_title"]] = symbol(normalise(row.get("unit") or ""))
        sets[row["question_key"], row["question_title"]].add(row["question_set"])
        values[row["question_key"], row["question_title"]].add(row["value"])
    found: dict[tuple[int, int], list[Answer]] = defaultdict(list)
    for (key, title), names in sorted(sets.items()):
        sites = "|".join(re.escape(name.partition("-")[0]) for name in names)
        disease = rf"(?:[ -]sided)?(?: (?:(?:{sites}) )?(?:cancer|carcinoma|tumou?r|disease)s?)?"
        question = Answer(key, tuple(sorted(names)), title, unit=units[key, title])
        for pattern, answer in _phrases(question, values[key, title]):
            for match in re.finditer(rf"(?<!\w)(?:{pattern}){disease}(?!\w)", text):
                if answer not in found[match.span()]:
                    found[match.span()].append(answer)
    return found


def _phrases(question: Answer, values: set[str]) -> Iterator[tuple[str, Answer]]:
    title = normalise(question.title)
    plain = re.sub(r" \(.*\)", "", title)
    names = {title, plain, re.sub(r"^histological | status$", "", plain), *re.findall(r"\((.+)\)", title)}
    if not (named := "|".join(filter(None, map(_loosely, sorted(names, key=len, reverse=True))))):
        return
    if values <= _YES_OR_NO and values != {"Unknown"}:
        yield named, replace(question, values=("Yes",))
        return
    yield named, question
    # T1 takes in T1a, T1b and T1c.
    classes = {found[0] for value in values if (found := re.match(r"(yp)?[TNM]\d", value))}
    for value in sorted(values | classes):
        if not re.search(r"[^\W\d]", value) or value in ("Yes", "No"):
            continue
        spelt = _loosely(normalise(value))
        members = {each for each in values if each.startswith(value)} if value in classes else {value}
        answer = replace(question, values=tuple(sorted(members)))
        yield rf"(?:{named})(?: is| was| of)?[ -]{spelt}|{spelt} (?:for )?(?:{named})", answer
        if value.lower() not in _PLAIN_VALUES:
            yield rf"(?:histological |stage |p(?=[tn]\d))?{spelt}", answer


def _loosely(phrase: str) -> str:
    words = (next((f"(?:{alike})" for alike in _ALIKE if word in alike.split("|")), re.escape(word))
             for word in WORD.findall(phrase))  # fmt: skip
    return r"[ (-]{0,2}".join(words) + (r"\)?" if phrase.endswith(")") else "")
