"""Computes a criterion from facts. It needs no model, so it is done anew whenever the criterion is shown."""

from qa.catalog.criteria import laboratory
from qa.catalog.criteria.computations import AGE, Computation, Limit
from qa.inference.criteria import limits, timings
from qa.inference.criteria.results import Facts, Result


def compute(computation: Computation, facts: Facts) -> list[Result]:
    return [
        limits.check(test, facts) if isinstance(test, Limit) else timings.check(test, facts)
        for test in computation.tests
    ]


def needs_course(computation: Computation) -> bool:
    return any(test.subject not in (AGE, *laboratory.analytes()) for test in computation.tests)
