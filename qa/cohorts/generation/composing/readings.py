"""Every way in which a question can be read with all its words accounted for."""

from collections.abc import Sequence

from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing.measures import Question
from qa.cohorts.generation.composing.parts import Plan
from qa.cohorts.generation.composing.tokens import Token

MOST_READINGS = 4


def readings(tokens: Sequence[Token]) -> list[Plan]:
    """Reads the question anew for each path through its forks. If any path fails, the question is declined."""
    plans: list[Plan] = []
    paths: list[list[int]] = [[]]
    while paths:
        given = paths.pop(0)
        taken: list[int] = []

        def fork(ways: int, given: list[int] = given, taken: list[int] = taken) -> int:
            if len(taken) < len(given):
                taken.append(given[len(taken)])
            else:
                paths.extend([*taken, way] for way in range(1, ways))
                taken.append(0)
            return taken[-1]

        plans.append(Question(list(tokens), fork).plan())
        if len(plans) + len(paths) > MOST_READINGS:
            raise Declined("The question can be read in too many ways. Ask it in shorter parts.")
    return plans
