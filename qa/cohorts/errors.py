"""Failures whose messages are fit to show."""

from typing import Literal

Stage = Literal["parse", "names", "privacy", "plan", "run"]


class CohortError(Exception):
    pass


class Rejected(CohortError):
    """A query failed, at one stage of its checks."""

    def __init__(self, stage: Stage, message: str) -> None:
        super().__init__(message)
        self.stage = stage


class Declined(CohortError):
    """No query that can be vouched for fits the question."""
