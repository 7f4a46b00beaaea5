"""Who is learnt from and who is set aside, in each of the trainings that make one tuned model."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from qa.tuning.learning.lessons import Lesson

FOLDS = 3
# Shares of the first fold's patients from which the learning curve's other points are learnt.
CURVE_SHARES = (0.25, 0.5)
CURVE_LEAST_PATIENTS = 20

Kind = Literal["fold", "curve", "final"]


@dataclass(frozen=True)
class Round:
    """Each starts from the base model."""

    kind: Kind
    taught: tuple[Lesson, ...]
    set_aside: tuple[Lesson, ...]

    @property
    def patients(self) -> int:
        return len({lesson.patient for lesson in self.taught})


def plan_rounds(lessons: Sequence[Lesson]) -> list[Round]:
    """The folds score each patient by an adapter that never saw them. The last round learns from all."""
    patients = sorted({lesson.patient for lesson in lessons})
    random.Random(0).shuffle(patients)
    picked = {lesson.patient for lesson in lessons if lesson.picked}
    sample = [patient for patient in patients if patient not in picked]

    def of(chosen: Sequence[int]) -> tuple[Lesson, ...]:
        among = set(chosen)
        return tuple(lesson for lesson in lessons if lesson.patient in among)

    folds = [sample[number::FOLDS] for number in range(FOLDS)]
    others = [[patient for patient in patients if patient not in aside] for aside in map(set, folds)]
    sizes = [size for share in CURVE_SHARES if (size := round(share * len(others[0]))) >= CURVE_LEAST_PATIENTS]
    return [
        *(Round("fold", of(taught), of(aside)) for taught, aside in zip(others, folds, strict=True)),
        *(Round("curve", of(others[0][:size]), of(folds[0])) for size in sizes),
        Round("final", of(patients), ()),
    ]
