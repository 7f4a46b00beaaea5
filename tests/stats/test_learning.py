import random
from statistics import fmean

import pytest

from qa.stats.calibration import Example, Observation
from qa.stats.calibration.folds import split_by_patient
from qa.stats.learning import FOLDS, learning_steps, sizes_for


def example(patient, favoured, truth, options=("A", "B")):
    scores = tuple(-0.3 if option == favoured else -1.5 for option in options)
    return Example(Observation("Q", options, (scores, scores), (0,) * len(options), None, False), truth, str(patient))


@pytest.mark.parametrize("patients", random.Random(1).sample(range(20, 3000), 12))
def test_every_fold_can_supply_every_size_and_each_doubles_the_last(patients):
    sizes = sizes_for(patients)
    assert sizes[-1] == min(len(fitting) for fitting, _ in split_by_patient(list(map(str, range(patients))), FOLDS))
    assert len(sizes) >= 2
    assert [size // 2 for size in sizes[1:]] == sizes[:-1]


def test_the_curve_rises_where_labels_mend_the_model_and_repeats_itself():
    examples = [example(n, "AB"[n % 2], "BA"[n % 2]) for n in range(40)]
    examples += [example(n, "A", "A") for n in range(40, 50)]
    steps = learning_steps(examples)
    assert [(step.patients, round(step.labels["Q"])) for step in steps] == [(10, 10), (20, 20), (40, 40)]
    assert fmean(steps[-1].right) == 0.8
    assert steps == learning_steps(examples)


def test_no_patient_is_judged_by_a_fit_that_saw_them():
    """Each has a label of their own, thrice, which only a fit on that patient could learn."""
    options = ("none", *(f"O{n}" for n in range(20)))
    steps = learning_steps([example(n // 3, "none", f"O{n // 3}", options) for n in range(60)])
    assert not any(right for step in steps for right in step.right)
