from qa.review.models.annotation import Project, ProjectItem, Task
from qa.review.models.cases import Case, Claimable, Flag, Notice, ShownAnswer, Verification
from qa.review.models.gold import GoldLabel

__all__ = [
    "Case",
    "Claimable",
    "Flag",
    "GoldLabel",
    "Notice",
    "Project",
    "ProjectItem",
    "ShownAnswer",
    "Task",
    "Verification",
]
