from qa.review.models.annotation import Project, ProjectItem, Task
from qa.review.models.gold import GoldLabel
from qa.review.models.notices import Notice

__all__ = ["GoldLabel", "Notice", "Project", "ProjectItem", "Task"]
