"""How the calibrator's accuracy on unseen patients grows with the number of patients that it is fitted on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from qa.stats.calibration import Example, fit
from qa.stats.calibration.folds import split_by_patient

FOLDS = 5
LEAST_PATIENTS = 8
MOST_STEPS = 6


@dataclass(frozen=True)
class Step:
    patients: int
    # For each example in order, whether a fit on that many other patients answered it rightly.
    right: list[bool]
    # By question, how many of the patients of a fit had a label for it, on average.
    labels: dict[str, float]


def sizes_for(patients: int) -> list[int]:
    """Halvings of the most that every fold can be fitted on, so that the last step is a doubling."""
    most = patients * (FOLDS - 1) // FOLDS
    return [size for halvings in reversed(range(MOST_STEPS)) if (size := most >> halvings) >= LEAST_PATIENTS]


def learning_steps(examples: Sequence[Example], use_model: bool = True, seed: int = 0) -> list[Step]:
    """Every step is judged on all the examples, and each fit's patients include those of the smaller ones."""
    sizes = sizes_for(len({example.patient for example in examples}))
    questions = {example.observation.question for example in examples}
    steps = [Step(size, [False] * len(examples), dict.fromkeys(questions, 0.0)) for size in sizes]
    draw = random.Random(seed)
    for fitting, held_out in split_by_patient([example.patient for example in examples], FOLDS):
        patients = sorted({examples[at].patient for at in fitting})
        draw.shuffle(patients)
        for step in steps:
            chosen = set(patients[: step.patients])
            subset = [examples[at] for at in fitting if examples[at].patient in chosen]
            calibrator = fit(subset, use_model)
            for example in subset:
                step.labels[example.observation.question] += 1 / FOLDS
            for at in held_out:
                step.right[at] = calibrator.predict(examples[at].observation).answer == examples[at].truth
    return steps
