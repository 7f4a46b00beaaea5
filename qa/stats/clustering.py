"""How much evidence a set of answers holds, when one patient's answers can go wrong together."""

from dataclasses import astuple, dataclass, replace

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ErrorTally:
    """Sums, over patients, of each one's numbers of answers and errors and of their products."""

    answers: float
    errors: float
    answers_squared: float
    errors_squared: float
    answers_by_errors: float

    @classmethod
    def of(cls, wrong: NDArray[np.bool_], patients: NDArray[np.intp]) -> "ErrorTally":
        answers, errors = np.bincount(patients), np.bincount(patients, weights=wrong)
        sums = answers.sum(), errors.sum(), answers @ answers, errors @ errors, answers @ errors
        return cls(*map(float, sums))

    def times(self, factor: float) -> "ErrorTally":
        """The tally of more patients like these."""
        return ErrorTally(*(value * factor for value in astuple(self)))

    def with_lone_errors(self, count: float) -> "ErrorTally":
        return replace(
            self,
            errors=self.errors + count,
            errors_squared=self.errors_squared + count,
            answers_by_errors=self.answers_by_errors + count * self.answers_squared / self.answers,
        )

    def design_effect(self, rate: float) -> float:
        """How many answers are worth one independent answer, in a test of the true error being `rate`.

        A sample flatters most when it happens to miss the patients on whom everything goes wrong, and then
        it shows little clustering too. So the errors that `rate` implies but the sample lacks are all put on
        such patients. With no errors seen, a patient counts as one answer.
        """
        seen = self.errors / self.answers
        spread = self.errors_squared - 2 * seen * self.answers_by_errors + seen**2 * self.answers_squared
        per_patient = self.answers_squared / self.answers
        unseen = max(0.0, rate * self.answers - self.errors)
        if_independent = self.errors * (1 - seen) + unseen
        return max(1.0, (spread + unseen * per_patient) / if_independent) if if_independent else per_patient
