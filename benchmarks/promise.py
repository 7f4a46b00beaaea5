"""How often a site's certificate breaks its promise, when each simulated site fits the real calibrator anew.

    python -m benchmarks.promise [--sites 100] [--seed 1]

A question has a population of cases. A site labels a random sample of them, fits and cross-fits the calibrator, and
certifies. Its calibrator then answers the whole population, so its true error is counted, not estimated.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.special import log_softmax

from qa.stats.calibration import Example, Observation, OptionCalibrator, Prediction, cross_fit, fit
from qa.stats.certificate import MAX_MISSED, Certificate, Outcome, certify_question
from qa.stats.intervals import clopper_pearson

MAX_ERROR = 0.05
POPULATION = 1000
ALL_CLEAR = "none"
# Words that tell nothing, for the calibrator to overfit.
VOCABULARY, WORDS = 30, 5


@dataclass(frozen=True)
class Question:
    name: str
    shares: dict[str, float]
    # The model's lead for the option that the record points to, in standard deviations of its noise.
    skill: float
    # How often the record names that option, and each other one.
    named: float
    stray: float
    # How often the record points to a wrong option. No confidence can foresee these errors.
    misleading: float

    @property
    def has_all_clears(self) -> bool:
        return ALL_CLEAR in self.shares


QUESTIONS = (
    Question("easy", {"a": 0.5, "b": 0.5}, 1.8, 0.9, 0.15, 0.01),
    Question("skewed", {"a": 0.75, "b": 0.2, "c": 0.05}, 1.8, 0.9, 0.12, 0.01),
    Question("hard", {"a": 0.5, "b": 0.25, "c": 0.15, "d": 0.1}, 1.2, 0.65, 0.08, 0.02),
    Question("nodes", {ALL_CLEAR: 0.48, "few": 0.34, "many": 0.18}, 1.2, 0.6, 0.05, 0.02),
    # The worst case: it looks sure of everything, and errs just too often at every confidence.
    Question("deceptive", {"a": 0.5, "b": 0.5}, 3.0, 0.95, 0.02, 0.055),
)
# Labelled patients, the share of labels that are wrong, and the share of `--sites` to simulate.
SITES = ((120, 0.0, 0.6), (350, 0.0, 1.0), (800, 0.02, 0.3))


@dataclass(frozen=True)
class Result:
    """One question at one site: its cross-fitted accuracy on the labels, and the rest over the population."""

    accuracy: float
    accepted: float = 0.0
    error: float = 0.0
    missed: float = 0.0


def population(question: Question, random: np.random.Generator) -> list[tuple[Observation, str]]:
    options, cases = tuple(question.shares), []
    for number in range(POPULATION):
        truth = pointed = random.choice(len(options), p=list(question.shares.values()))
        if number < question.misleading * POPULATION:
            pointed = (truth + int(random.integers(1, len(options)))) % len(options)
        is_pointed = np.arange(len(options)) == pointed
        # The wordings share most of their noise, favour the first option, and are too sure of themselves.
        logits = question.skill * is_pointed + random.normal(size=len(options)) + 0.5 * (np.arange(len(options)) == 0)
        scores = log_softmax(2 * (logits + 0.5 * random.normal(size=(2, len(options)))), axis=1)
        is_named = random.random(len(options)) < np.where(is_pointed, question.named, question.stray)
        mentions = is_named * (1 + random.poisson(is_pointed))
        words = " ".join(f"w{n}" for n in random.choice(VOCABULARY, WORDS, replace=False))
        rows = tuple(map(tuple, scores.tolist()))
        cases.append((Observation(question.name, options, rows, tuple(mentions.tolist()), words=words), options[truth]))
    return cases


def labelled(
    cases: Sequence[tuple[Observation, str]], patients: int, noise: float, random: np.random.Generator
) -> Iterator[Example]:
    for patient, at in enumerate(random.integers(len(cases), size=patients)):
        observation, label = cases[at]
        if random.random() < noise:
            label = str(random.choice([option for option in observation.options if option != label]))
        yield Example(observation, label, str(patient))


def outcome(question: Question, example: Example, prediction: Prediction) -> Outcome:
    all_clear = prediction.answer == ALL_CLEAR
    spoken_against = all_clear and any(example.observation.mentions[1:])
    return Outcome(
        prediction.confidence,
        prediction.answer == example.truth,
        not (prediction.guarded or spoken_against),
        example.patient,
        all_clear,
        question.has_all_clears and example.truth != ALL_CLEAR,
    )


def in_use(
    question: Question, cases: Sequence[tuple[Observation, str]], calibrator: OptionCalibrator, certificate: Certificate
) -> dict[str, float]:
    if certificate.threshold is None:
        return {}
    outcomes = [outcome(question, Example(seen, truth, ""), calibrator.predict(seen)) for seen, truth in cases]
    accepted = [
        each
        for each in outcomes
        if each.acceptable and each.confidence >= (certificate.threshold_for(each.all_clear) or np.inf)
    ]
    findings = sum(each.finding for each in outcomes)
    return {
        "accepted": len(accepted) / len(outcomes),
        "error": sum(not each.right for each in accepted) / max(len(accepted), 1),
        "missed": sum(each.all_clear and each.finding for each in accepted) / max(findings, 1),
    }


def site(
    populations: dict[str, list[tuple[Observation, str]]], patients: int, noise: float, random: np.random.Generator
) -> Iterator[Result]:
    """For each question. One calibrator is fitted on them all, as at a real site."""
    examples = [each for cases in populations.values() for each in labelled(cases, patients, noise, random)]
    calibrator, cross_fitted = fit(examples), list(zip(examples, cross_fit(examples), strict=True))
    for question in QUESTIONS:
        own = [outcome(question, *pair) for pair in cross_fitted if pair[0].observation.question == question.name]
        certificate = certify_question(own, MAX_ERROR, max_missed=MAX_MISSED if question.has_all_clears else None)
        found = in_use(question, populations[question.name], calibrator, certificate)
        yield Result(fmean(each.right for each in own), **found)


def share_of_sites(hits: Sequence[bool]) -> str:
    low, high = clopper_pearson(sum(hits), len(hits))
    return f"{fmean(hits) * 100:.1f} % ({low * 100:.1f}–{high * 100:.1f})"


def row(question: Question, results: Sequence[Result]) -> list[str]:
    accepted = [each.accepted * 100 for each in results]
    margin = 1.96 * np.std(accepted) / len(accepted) ** 0.5
    return [
        question.name,
        f"{fmean(each.accuracy for each in results) * 100:.0f} %",
        f"{fmean(each.accepted > 0 for each in results) * 100:.0f} %",
        f"{fmean(accepted):.0f} ± {margin:.0f} %",
        share_of_sites([each.error > MAX_ERROR for each in results]),
        share_of_sites([each.missed > MAX_MISSED for each in results]) if question.has_all_clears else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sites", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    populations = {question.name: population(question, random) for question in QUESTIONS}
    print("| Sites | Question | Right | Sites certified | Accepted | Sites over 5 % wrong | Sites over 2 % missed |")
    print("| --- " * 7 + "|")
    for patients, noise, share in SITES:
        sites = [list(site(populations, patients, noise, random)) for _ in range(max(1, round(options.sites * share)))]
        title = f"{len(sites)} of {patients:,} patients" + (f", {noise * 100:g} % of labels wrong" if noise else "")
        for question, results in zip(QUESTIONS, zip(*sites, strict=True), strict=True):
            print("|", " | ".join([title, *row(question, results)]), "|", flush=True)
            title = ""
    print(f"{time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
