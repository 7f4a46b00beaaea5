"""What a token may be used for. A scope only narrows: the user's roles and units still decide."""

from collections.abc import Collection

from django.db import models
from django.utils.translation import gettext_lazy as _

from patients.models import User
from patients.roles import ASKS_QUESTIONS, EVALUATES, IMPORTS_RECORDS, READS_RECORDS


class TokenScope(models.TextChoices):
    PATIENTS_READ = "patients:read", _("Find patients by identifier")
    IMPORTS_WRITE = "imports:write", _("Import files")
    QUESTIONS_READ = "questions:read", _("Read questions and answers")
    QUESTIONS_WRITE = "questions:write", _("Ask, read and cancel questions")
    FLAGS_WRITE = "flags:write", _("Flag answers")
    LABELS_READ = "labels:read", _("Read gold labels")
    LABELS_WRITE = "labels:write", _("Read and write gold labels")
    RUNS_READ = "runs:read", _("Read evaluation runs")
    RUNS_WRITE = "runs:write", _("Start, read and cancel evaluation runs")
    LAUNCHES_WRITE = "launches:write", _("Make links that open a chart")


# A link to a chart gives nothing to whoever makes it, so that scope needs no role.
_ROLES = {
    TokenScope.PATIENTS_READ: READS_RECORDS,
    TokenScope.IMPORTS_WRITE: IMPORTS_RECORDS,
    TokenScope.QUESTIONS_READ: READS_RECORDS,
    TokenScope.QUESTIONS_WRITE: ASKS_QUESTIONS,
    TokenScope.FLAGS_WRITE: READS_RECORDS,
    TokenScope.LABELS_READ: EVALUATES,
    TokenScope.LABELS_WRITE: EVALUATES,
    TokenScope.RUNS_READ: EVALUATES,
    TokenScope.RUNS_WRITE: EVALUATES,
}


def scopes_for(user: User) -> list[TokenScope]:
    return [scope for scope in TokenScope if scope not in _ROLES or user.has_role(_ROLES[scope])]


def reach_records(scopes: Collection[str]) -> bool:
    return any(scope in _ROLES for scope in scopes)


def cover(scopes: Collection[str], needed: TokenScope) -> bool:
    """Writing includes reading."""
    return needed in scopes or needed.replace(":read", ":write") in scopes
