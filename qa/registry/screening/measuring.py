"""Measures met, not met and not documented against known answers, by the jobs and the verdicts that a screen has."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import SYSTEM
from qa.answers.models import Job
from qa.catalog import data
from qa.catalog.fields import CRITERION, Field
from qa.inference import grading
from qa.inference.criteria.results import FRESH_DAYS
from qa.registry.asking import ask_criteria
from qa.registry.models import Criterion
from qa.registry.screening.drafts import Draft
from qa.registry.screening.verdicts import (
    BY_OPTION,
    COMPUTED,
    MET,
    NOT_DOCUMENTED,
    NOT_MET,
    OPTIONS,
    UNANSWERED,
    Verdict,
    verdicts_of,
)
from qa.stats.intervals import clopper_pearson

HALVES = ("tuning", "held-out")


@dataclass(frozen=True)
class Known:
    identifier: str
    criterion: str
    verdict: str
    evidence: Sequence[str] = ()

    @classmethod
    def of(cls, identifier: str, criterion: str, answers: Sequence[str], evidence: Sequence[str]) -> "Known":
        option = Field(CRITERION).read(answers[0]) if len(answers) == 1 else None
        if option is None:
            raise Refusal("Its answer is not Yes, No or Not documented.")
        return cls(identifier, criterion, BY_OPTION[option], evidence)


@dataclass(frozen=True)
class Asked:
    """What is known of each patient, and the jobs that were made of it."""

    known: dict[int, list[tuple[Known, Criterion]]]
    jobs: QuerySet[Job]


def sampled(known: Sequence[Known], half: str | None, each: int | None, seed: int) -> list[Known]:
    """The halves are of patients, and go by their identifiers alone. A larger sample holds a smaller of its seed."""
    own = [one for one in known if half in (None, HALVES[int(data.fingerprint(one.identifier), 16) % 2])]
    if each is None:
        return own
    random.Random(seed).shuffle(own)
    by_verdict = {verdict: [one for one in own if one.verdict == verdict] for verdict in OPTIONS}
    if short := [f"{len(some)} {verdict}" for verdict, some in by_verdict.items() if len(some) < each]:
        raise Refusal(f"There are not {each} of each answer, but only {' and '.join(short)}.")
    return [one for some in by_verdict.values() for one in some[:each]]


def ask(known: Sequence[Known], source: str | None, computes: bool = True) -> Asked:
    """Each criterion is computed or read as the page proposes, where nobody changes that."""
    by_identifier = defaultdict(list)
    for each in known:
        by_identifier[each.identifier].append(each)
    # All are found before any is asked about.
    ids = {identifier: access.identify(SYSTEM, identifier, source) for identifier in by_identifier}
    asked: dict[int, list[tuple[Known, Criterion]]] = defaultdict(list)
    jobs = []
    for identifier, own in by_identifier.items():
        patient = access.open_patient(SYSTEM, ids[identifier], "evaluate")
        drafts = [Draft.proposed(each.criterion, False) if computes else Draft(each.criterion) for each in own]
        criteria = [Criterion(exclusion=False, number=1, text=d.text, way=d.way, formula=d.formula) for d in drafts]
        jobs += ask_criteria(SYSTEM, patient, criteria, Job.Purpose.EVALUATION)
        asked[patient.pk] += zip(own, criteria, strict=True)
    return Asked(asked, Job.objects.filter(pk__in=[job.pk for job in jobs]))


def graded(asked: Asked) -> list[tuple[Known, Verdict]]:
    jobs = list(asked.jobs.select_related("answer", "model", "version").order_by("pk"))
    criteria = {patient: [criterion for _, criterion in own] for patient, own in asked.known.items()}
    verdicts = verdicts_of(criteria, jobs, FRESH_DAYS, as_answered=True)
    return [
        (known, verdict)
        for patient, own in asked.known.items()
        for (known, _), verdict in zip(own, verdicts[patient], strict=True)
    ]


def report(items: Sequence[tuple[Known, Verdict]]) -> dict[str, Any]:
    pairs, n = Counter((known.verdict, verdict.value) for known, verdict in items), len(items)
    right, opposite = sum(pairs[each, each] for each in OPTIONS), pairs[MET, NOT_MET] + pairs[NOT_MET, MET]
    evidenced = [(k, v) for k, v in items if k.evidence and k.verdict == v.value != NOT_DOCUMENTED]
    return {
        "n": n,
        "patients": len({known.identifier for known, _ in items}),
        "right": right,
        "accuracy": right / n,
        "ci": clopper_pearson(right, n),
        "opposite": opposite,
        "opposite_ci": clopper_pearson(opposite, n),
        "invented": pairs[NOT_DOCUMENTED, MET] + pairs[NOT_DOCUMENTED, NOT_MET],
        "withheld": pairs[MET, NOT_DOCUMENTED] + pairs[NOT_MET, NOT_DOCUMENTED],
        "failed": sum(pairs[each, UNANSWERED] for each in OPTIONS),
        "computed": sum(verdict.source == COMPUTED for _, verdict in items),
        "with_evidence": len(evidenced),
        "evidence_right": sum(any(grading.is_evidence(q["text"], k.evidence) for q in v.quotes) for k, v in evidenced),
        "confusion": {known: {given: pairs[known, given] for given in OPTIONS} for known in OPTIONS},
    }


def detail(known: Known, verdict: Verdict) -> dict[str, Any]:
    """With the shares that the verdict came of, by which other limits can be tried with no model."""
    scores = verdict.fact.answer.scores if verdict.fact else {}
    return {
        "patient_id": known.identifier,
        "criterion": known.criterion,
        "known": known.verdict,
        "verdict": verdict.value,
        "by": verdict.source,
        "computation": verdict.criterion.formula,
        "evidence": [quote["text"] for quote in verdict.quotes],
        "overall": scores.get("overall"),
        "passages": scores.get("passages", []),
    }
