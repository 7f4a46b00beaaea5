from django.db import models
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    CLINICIAN = "clinician", _("Clinician")
    ANNOTATOR = "annotator", _("Annotator")
    CURATOR = "curator", _("Curator")
    REVIEWER = "reviewer", _("Reviewer")
    ANALYST = "analyst", _("Analyst")
    PRIVACY_OFFICER = "privacy_officer", _("Privacy officer")
    ADMINISTRATOR = "administrator", _("Administrator")


# These roles read the records of their own care units. An administrator reads none by that role.
READS_RECORDS = frozenset({Role.CLINICIAN, Role.CURATOR, Role.REVIEWER})
ASKS_QUESTIONS = frozenset({Role.CLINICIAN, Role.CURATOR})
IMPORTS_RECORDS = frozenset({Role.CLINICIAN, Role.CURATOR})
WITHDRAWS_DOCUMENTS = IMPORTS_RECORDS
MERGES_PATIENTS = IMPORTS_RECORDS
REVIEWS = frozenset({Role.REVIEWER})
# Confirms or corrects an answer on its card.
VERIFIES = frozenset({Role.CLINICIAN, Role.REVIEWER})
# Pins answers to a tumour-board sheet, and writes its question.
PREPARES_BOARD = frozenset({Role.CLINICIAN})
ANNOTATES = frozenset({Role.ANNOTATOR})
EVALUATES = frozenset({Role.CURATOR})
SEES_STATUS = frozenset({Role.ADMINISTRATOR, Role.CURATOR})
ASKS_COHORTS = frozenset({Role.ANALYST})
OPENS_IN_EMERGENCY = frozenset({Role.CLINICIAN})
ADMINISTERS = frozenset({Role.ADMINISTRATOR})
# Reads the audit log, reviews emergency access, and exports or erases one patient's data, in any care unit.
OVERSEES = frozenset({Role.PRIVACY_OFFICER})
