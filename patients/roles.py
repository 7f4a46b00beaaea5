from django.db import models


class Role(models.TextChoices):
    CLINICIAN = "clinician"
    ANNOTATOR = "annotator"
    CURATOR = "curator"
    REVIEWER = "reviewer"
    ANALYST = "analyst"
    PRIVACY_OFFICER = "privacy_officer"
    ADMINISTRATOR = "administrator"


# These roles read the records of their own care units. An administrator reads none by that role.
READS_RECORDS = frozenset({Role.CLINICIAN, Role.CURATOR, Role.REVIEWER})
ASKS_QUESTIONS = frozenset({Role.CLINICIAN, Role.CURATOR})
IMPORTS_RECORDS = frozenset({Role.CLINICIAN, Role.CURATOR})
WITHDRAWS_DOCUMENTS = IMPORTS_RECORDS
REVIEWS = frozenset({Role.REVIEWER})
ANNOTATES = frozenset({Role.ANNOTATOR})
EVALUATES = frozenset({Role.CURATOR})
SEES_STATUS = frozenset({Role.ADMINISTRATOR, Role.CURATOR})
ASKS_COHORTS = frozenset({Role.ANALYST})
